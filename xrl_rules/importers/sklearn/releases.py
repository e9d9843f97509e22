"""Checking that the installed scikit-learn can stand in for the release that saved a model.

A saved model holds numbers and no code, so the installed release computes with them. Between feature releases the
preprocessing steps change what they store and how they round, and scikit-learn promises nothing. Only a tree on its own
is safe, as its arrays say all that it does.
"""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from xrl_rules.errors import UnsupportedError, XrlError
from xrl_rules.importers.sklearn.internals import saved_release
from xrl_rules.importers.sklearn.wrappers import TREES, flatten_steps, stock_class_name


def load_if_compatible(saved: bytes, load: Callable[[], Any]) -> Any:
    """Call `load` and return the model, provided that the installed scikit-learn can be relied on to run it.

    `saved` is the model's pickle or skops schema, which names the release that wrote it. A model from another feature
    release raises `UnsupportedError`, unless it is a tree on its own.
    """
    release = saved_release(saved)
    if release is None:
        return load()
    installed = version("scikit-learn")
    if release.split(".")[:2] == installed.split(".")[:2]:
        return load()
    try:
        model = load()
    except XrlError:
        raise
    except Exception as error:  # a change of format can make a loader raise anything
        raise _other_release_error(release, installed, "cannot load it") from error
    if any(stock_class_name(step) not in TREES for step in flatten_steps(model)):
        raise _other_release_error(release, installed, "may compute other answers from it")
    return model


def _other_release_error(release: str, installed: str, trouble: str) -> UnsupportedError:
    return UnsupportedError(
        f"it was saved by scikit-learn {release}, and the installed scikit-learn {installed} {trouble}. Use it where "
        f"scikit-learn=={release} is installed, or fit it again with {installed}. Rules that are written as .xrl there "
        "load anywhere"
    )
