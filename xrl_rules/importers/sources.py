"""Loading a policy from any kind of file."""

import warnings
from pathlib import Path
from typing import Any

from xrl_rules.errors import UnsupportedError, XrlError, located
from xrl_rules.files import AnyPath, read_text
from xrl_rules.importers.scikit_learn import from_sklearn
from xrl_rules.ir.policy import Policy
from xrl_rules.language.reader import read_policy

PICKLES = (".pkl", ".pickle", ".joblib", ".sav", ".jbl")
# skops holds this type back because `predict` follows its arrays unchecked. `from_sklearn` checks them.
_TREE_STORAGE = "sklearn.tree._tree.Tree"


def parse(text: str) -> Policy:
    """The policy that `.xrl` text or rule text describes."""
    return read_policy(text, "<text>")


def load(path: AnyPath, *, trust_pickle: bool = False, **options: Any) -> Policy:
    """The policy in a text file, or in a scikit-learn model saved by skops, pickle or joblib.

    The `options` of `from_sklearn` apply to a model. Loading a pickle runs code, so it needs `trust_pickle`.
    """
    suffixes = [suffix.lower() for suffix in Path(path).suffixes[-2:]]  # joblib files may end in .gz
    if suffixes[-1:] == [".skops"]:
        read = _read_skops
    elif suffixes[-1:] != [".xrl"] and any(suffix in PICKLES for suffix in suffixes):
        if not trust_pickle:
            raise UnsupportedError(
                f"{path}: loading a pickle or joblib file can run any code that its author put in it. "
                "If you trust it, pass --trust-pickle (trust_pickle=True); or save the model with skops"
            )
        read = _read_pickle
    elif given := [name for name, value in options.items() if value is not None]:
        raise XrlError(f"{path}: {given[0]} applies to a model; a policy file has its own declarations")
    else:
        return read_policy(read_text(path), str(path))

    from sklearn.exceptions import InconsistentVersionWarning

    with located(path), warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        try:
            return from_sklearn(read(Path(path)), **options)
        except XrlError:
            raise
        except OSError as error:
            raise XrlError(f"cannot read it: {error.strerror or error}") from None
        except Exception as error:  # a damaged file can make a loader raise anything
            raise XrlError(f"not a model that can be loaded: {type(error).__name__}: {error}") from error


def _read_skops(path: Path) -> Any:
    import skops.io

    if untrusted := [name for name in skops.io.get_untrusted_types(file=path) if name != _TREE_STORAGE]:
        raise UnsupportedError(f"it holds {', '.join(untrusted)}, which is no part of a single decision tree")
    return skops.io.load(path, trusted=[_TREE_STORAGE])


def _read_pickle(path: Path) -> Any:
    import joblib

    return joblib.load(path)
