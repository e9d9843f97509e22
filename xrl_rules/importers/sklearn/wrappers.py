"""Unpacking the searches, frozen estimators and pipelines that may stand around a scikit-learn tree."""

from typing import Any

from xrl_rules.errors import UnsupportedError, XrlError

TREES = ("DecisionTreeClassifier", "ExtraTreeClassifier")
SEARCHES = ("GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV")
DISTILL_ADVICE = "To approximate it with rules, use xrl distill MODEL --data TABLE"


def stock_class_name(estimator: object) -> str:
    """Return the name of an estimator's class if scikit-learn itself defines it, and else the empty string.

    A user's subclass is not recognized, because it may behave in any way.
    """
    estimator_class = type(estimator)
    return estimator_class.__name__ if estimator_class.__module__.startswith("sklearn.") else ""


def inexact_error(estimator: object, reason: str) -> UnsupportedError:
    """Build the error for an estimator that no policy can match exactly. It points the user to `xrl distill`."""
    return UnsupportedError(f"cannot convert the {type(estimator).__name__} exactly: {reason}. {DISTILL_ADVICE}")


def unfitted_error(estimator: object) -> XrlError:
    """Build the error for an estimator that has not been fitted."""
    return XrlError(f"this {type(estimator).__name__} is not fitted; call fit first")


def flatten_steps(model: Any) -> list[Any]:
    """List the estimators that an input to the model goes through, in order.

    Pipelines and frozen estimators are unpacked, a search gives its best model, and "passthrough" is left out. Raises
    `XrlError` for a search that holds no fitted model.
    """
    class_name = stock_class_name(model)
    if class_name == "Pipeline":
        return [estimator for _, step in model.steps for estimator in flatten_steps(step)]
    if class_name == "FrozenEstimator":
        return flatten_steps(model.estimator)
    if class_name in SEARCHES:
        if hasattr(model, "best_estimator_"):
            return flatten_steps(model.best_estimator_)
        if model.refit:
            raise unfitted_error(model)
        raise XrlError(f"this {class_name} has refit=False, so it keeps no model")
    if model is None or (isinstance(model, str) and model == "passthrough"):
        return []
    return [model]
