"""Any classifier as a source of labels."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.errors import InputError, UnsupportedError, optional_import, wrap_errors
from xrl_rules.importers.model_files import parts_of
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.policy import Label
from xrl_rules.learn.models.loading import behind_predict, is_baselines3, is_module, module_scores

MOST_CLASSES = 256


def inputs_of(model: Any) -> list[str]:
    """The columns that a scikit-learn model was fitted on, if it knows their names."""
    return [str(name) for name in getattr(getattr(model, "best_estimator_", model), "feature_names_in_", ())]


def categories_of(model: Any) -> Iterator[tuple[str | None, list[str]]]:
    """The texts that each encoder within a scikit-learn model knows, with their column if it knows that too."""
    for part in parts_of(model):
        lists = getattr(part, "categories_", ())
        for name, members in zip_longest(inputs_of(part)[: len(lists)], lists):
            if texts := [member for member in members.tolist() if isinstance(member, str)]:
                yield name, texts


class Classifier:
    """A model with `predict`, a torch module that gives a score for each class, or a function of an array of rows.

    Unless it has `classes_`, its labels are those that it gives for `rows`.
    """

    def __init__(self, model: Any, features: Sequence[Feature], rows: NDArray[Any] | None = None) -> None:
        if is_baselines3(behind_predict(model)):
            raise UnsupportedError("a Stable-Baselines3 model is distilled in its environment, with --env")
        model = getattr(model, "best_estimator_", model)
        if not hasattr(model, "predict") and not callable(model):
            raise InputError(f"expected a fitted classifier or a function, not a {type(model).__name__}")
        if (wanted := getattr(model, "n_features_in_", len(features))) != len(features):
            raise InputError(
                f"the model takes {wanted} columns, and the data has {len(features)}; "
                "name those that it takes with --feature-names"
            )
        self.model, self.features = model, features
        classes = model.classes_ if rows is None or hasattr(model, "classes_") else np.unique(self.predict(rows))
        if isinstance(classes, list) or np.ndim(classes) != 1:
            raise UnsupportedError("the model has several outputs, and a rule gives one label")
        self.labels: tuple[Label, ...] = tuple(np.asarray(classes).tolist())
        if len(self.labels) > MOST_CLASSES or any(isinstance(label, float) and label % 1 for label in self.labels):
            raise UnsupportedError("the model's outputs are continuous, and a rule gives one of a list of labels")

    def predict(self, rows: NDArray[Any]) -> NDArray[Any]:
        with wrap_errors("the model"):
            answers = np.asarray(self._ask(rows))
        if answers.ndim == 2:
            if answers.shape[1] == 1 and is_module(self.model):
                raise UnsupportedError("the network gives one number; pass a function that turns it into a label")
            answers = answers[:, 0] if answers.shape[1] == 1 else answers.argmax(axis=1)
        if answers.shape != (len(rows),):
            raise InputError(f"the model gives the shape {answers.shape} for {len(rows)} rows")
        return answers

    def probabilities(self, rows: NDArray[Any]) -> NDArray[np.float64]:
        """1 for the label that it predicts. A label that it is not known to have gets no column."""
        chances: NDArray[np.float64] = (self.predict(rows)[:, None] == np.array(self.labels, object)).astype(float)
        return chances

    def _ask(self, rows: NDArray[Any]) -> Any:
        if is_module(self.model):
            whole = all(feature.whole and not feature.missing for feature in self.features)
            return module_scores(self.model, rows.astype(np.int64) if whole else rows)
        columns = {feature.name: _decoded(feature, rows[:, at]) for at, feature in enumerate(self.features)}
        if names := inputs_of(self.model):
            with optional_import("pandas", "tables"):
                import pandas

            given = pandas.DataFrame(columns)
            given = given[names] if set(names) <= set(columns) else given.set_axis(names, axis=1)
        else:
            given = np.column_stack(list(columns.values()))
        return getattr(self.model, "predict", self.model)(given)


def _decoded(feature: Feature, numbers: NDArray[Any]) -> Any:
    if feature.members:
        return np.array([*feature.members, np.nan], object).take(np.nan_to_num(numbers, nan=-1).astype(int))
    types = {FeatureType.FLOAT32: np.float32} | (
        {} if feature.missing else {FeatureType.BOOL: bool, FeatureType.INT: np.int64}
    )
    return numbers.astype(types.get(feature.kind, float))
