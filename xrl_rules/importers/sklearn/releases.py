"""Which release of scikit-learn saved a model, and whether the installed one can stand in for it.

A saved model holds numbers and no code, so the installed release computes with them. Between feature releases the
steps change what they store and how they round, and scikit-learn promises nothing. Only a tree on its own is safe, as
its arrays say all that it does.
"""

import re
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from xrl_rules.errors import UnsupportedError, XrlError
from xrl_rules.importers.sklearn.wrappers import TREES, kind_of, stages

# Each estimator saves this key, with the release as its value: a few bytes on in a pickle, a few lines in skops' JSON.
_STAMP = re.compile(rb"_sklearn_version.{1,1000}?(\d+\.\d+(?:\.\d+|\.dev\d+)(?:rc\d+)?)", re.DOTALL)


def load_checked(saved: bytes, load: Callable[[], Any]) -> Any:
    """The model that `load` gives, unless it needs another release. `saved` is its pickle or its skops schema."""
    stamp = _STAMP.search(saved)
    if stamp is None:
        return load()
    release, installed = stamp[1].decode(), version("scikit-learn")
    if release.split(".")[:2] == installed.split(".")[:2]:
        return load()
    try:
        model = load()
    except XrlError:
        raise
    except Exception as error:  # a change of format can make a loader raise anything
        raise _other_release(release, installed, "cannot load it") from error
    if any(kind_of(stage) not in TREES for stage in stages(model)):
        raise _other_release(release, installed, "may compute other answers from it")
    return model


def _other_release(release: str, installed: str, trouble: str) -> UnsupportedError:
    return UnsupportedError(
        f"it was saved by scikit-learn {release}, and the installed scikit-learn {installed} {trouble}. Use it where "
        f"scikit-learn=={release} is installed, or fit it again with {installed}. Rules that are written as .xrl there "
        "load anywhere"
    )
