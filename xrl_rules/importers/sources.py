"""Loading a policy from any kind of file."""

import re
import runpy
import sys
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any

from xrl_rules.errors import UnsupportedError, XrlError, located
from xrl_rules.files import AnyPath, read_text
from xrl_rules.importers.behaviours import from_py_trees
from xrl_rules.importers.scikit_learn import from_sklearn
from xrl_rules.ir.policy import Policy
from xrl_rules.language.reader import read_policy

_FACTORY = re.compile(r"(.+\.py|[\w.]+):(\w+)")
PICKLES = (".pkl", ".pickle", ".joblib", ".sav", ".jbl")


def parse(text: str) -> Policy:
    """The policy that `.xrl` text or rule text describes."""
    return read_policy(text, "<text>")


def load(path: AnyPath, dialect: str | None = None, *, trust_pickle: bool = False, **options: Any) -> Policy:
    """The policy in a text or XML file, in a saved scikit-learn model, or from a py_trees factory, `module:name`.

    XML takes a `dialect`, `nodes`, `stable`, `tree` and `constants`; a factory takes `stable`; and a model takes the
    options of `from_sklearn`. Loading a pickle runs code, so it needs `trust_pickle`.
    """
    given = {name: value for name, value in (options | {"dialect": dialect}).items() if value is not None}
    suffixes = [suffix.lower() for suffix in Path(path).suffixes[-2:]]  # joblib files may end in .gz

    def taking(what: str, *names: str) -> dict[str, Any]:
        for name in given.keys() - names:
            raise XrlError(f"{path}: {name} does not apply to {what}")
        return given

    if suffixes[-1:] == [".xml"]:
        from xrl_rules.importers.btcpp import read_xml

        return read_xml(Path(path), **taking("XML", "dialect", "nodes", "stable", "tree", "constants"))
    if not Path(path).exists() and (factory := _FACTORY.fullmatch(str(path))):
        with located(path):
            return from_py_trees(_built(*factory.groups()), **taking("a py_trees tree", "stable"))
    pickled = suffixes[-1:] not in ([".xrl"], [".skops"]) and any(suffix in PICKLES for suffix in suffixes)
    if pickled and not trust_pickle:
        raise UnsupportedError(
            f"{path}: loading a pickle or joblib file can run any code that its author put in it. "
            "If you trust it, pass --trust-pickle (trust_pickle=True); or save the model with skops"
        )
    if pickled or suffixes[-1:] == [".skops"]:
        options = taking("a model", "feature_names", "action_names", "missing", "features")
        return _from_model(path, _read_pickle if pickled else _read_skops, options)
    taking("policy text, which has its own declarations")
    return read_policy(read_text(path), str(path))


def files_read(path: AnyPath) -> list[Path]:
    """The files that loading this source reads, so that no output takes their place."""
    if Path(path).suffix.lower() == ".xml":
        from xrl_rules.importers.btcpp.document import Document

        return Document(Path(path)).files
    module = factory[1] if (factory := _FACTORY.fullmatch(str(path))) else ""
    return [Path(path), Path(module), Path(module.replace(".", "/") + ".py")] if module else [Path(path)]


def _built(module: str, name: str) -> Any:
    """The tree that a user's function makes. It is imported because the user named it."""
    sys.path.insert(0, str(Path(module).parent) if module.endswith(".py") else "")
    try:
        with redirect_stdout(sys.stderr):
            found = (runpy.run_path(module) if module.endswith(".py") else vars(import_module(module))).get(name)
            tree = found() if callable(found) else found
    except (Exception, SystemExit) as error:  # it is the user's own code
        raise XrlError(f"{type(error).__name__}: {error}") from error
    finally:
        sys.path.pop(0)
    if found is None:
        raise XrlError(f"{module} has no '{name}'")
    return tree


def _from_model(path: AnyPath, read: Callable[[Path], Any], options: dict[str, Any]) -> Policy:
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
    from xrl_rules.importers.skops_files import read_skops

    return read_skops(path)


def _read_pickle(path: Path) -> Any:
    import joblib

    return joblib.load(path)
