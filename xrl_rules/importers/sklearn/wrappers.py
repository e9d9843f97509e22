"""What stands around a scikit-learn tree: searches, frozen estimators and pipelines."""

from typing import Any

from xrl_rules.errors import UnsupportedError, XrlError

TREES = ("DecisionTreeClassifier", "ExtraTreeClassifier")
SEARCHES = ("GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV")
DISTILL = "To approximate it with rules, use xrl distill MODEL --data TABLE"


def kind_of(estimator: object) -> str:
    """The name of scikit-learn's own class; for any other nothing, as a subclass may change what it does."""
    return type(estimator).__name__ if type(estimator).__module__.startswith("sklearn.") else ""


def inexact(estimator: object, why: str) -> UnsupportedError:
    return UnsupportedError(f"cannot convert the {type(estimator).__name__} exactly: {why}. {DISTILL}")


def unfitted(estimator: object) -> XrlError:
    return XrlError(f"this {type(estimator).__name__} is not fitted; call fit first")


def stages(model: Any) -> list[Any]:
    """The estimators that an input goes through, in order."""
    match kind_of(model):
        case "Pipeline":
            return [stage for _, step in model.steps for stage in stages(step)]
        case "FrozenEstimator":
            return stages(model.estimator)
        case name if name in SEARCHES:
            if hasattr(model, "best_estimator_"):
                return stages(model.best_estimator_)
            raise unfitted(model) if model.refit else XrlError(f"this {name} has refit=False, so it keeps no model")
    return [] if model is None or (isinstance(model, str) and model == "passthrough") else [model]
