"""Any classifier behind one interface: rows of numbers in, a label for each row out."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.errors import InputError, UnsupportedError, optional_import, wrap_errors
from xrl_rules.importers.model_files import nested_objects
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.policy import Label
from xrl_rules.learn.models.loading import is_baselines3, is_torch_module, module_scores, unwrap_predict

MAX_CLASSES = 256


def fitted_column_names(model: Any) -> list[str]:
    """Return the names of the columns that a scikit-learn model was fitted on, or an empty list if it knows none."""
    estimator = getattr(model, "best_estimator_", model)
    return [str(name) for name in getattr(estimator, "feature_names_in_", ())]


def fitted_categories(model: Any) -> Iterator[tuple[str | None, list[str]]]:
    """Yield the text categories of each column that an encoder within a scikit-learn model has been fitted on.

    Each comes as the column's name, or None if the encoder does not know it, and the list of its categories.
    """
    for part in nested_objects(model):
        categories_by_column = getattr(part, "categories_", ())
        names = fitted_column_names(part)[: len(categories_by_column)]
        for name, categories in zip_longest(names, categories_by_column):
            texts = [category for category in categories.tolist() if isinstance(category, str)]
            if texts:
                yield name, texts


class Classifier:
    """A user's classifier, wrapped so that it labels rows of numbers, in which categories are given by position.

    The model is an object with `predict`, a torch module that gives a score for each class, or a function of an array
    of rows. `labels` are the model's `classes_`, or else the distinct labels that it gives for `rows`. Raises
    `InputError` if the model does not fit the features, and `UnsupportedError` unless it gives one of a list of labels.
    """

    def __init__(self, model: Any, features: Sequence[Feature], rows: NDArray[Any] | None = None) -> None:
        if is_baselines3(unwrap_predict(model)):
            raise UnsupportedError("a Stable-Baselines3 model is distilled in its environment, with --env")
        model = getattr(model, "best_estimator_", model)
        if not hasattr(model, "predict") and not callable(model):
            raise InputError(f"expected a fitted classifier or a function, not a {type(model).__name__}")
        expected_columns = getattr(model, "n_features_in_", len(features))
        if expected_columns != len(features):
            raise InputError(
                f"the model takes {expected_columns} columns, and the data has {len(features)}; "
                "name those that it takes with --feature-names"
            )
        self.model = model
        self.features = features
        classes = model.classes_ if rows is None or hasattr(model, "classes_") else np.unique(self.predict(rows))
        if isinstance(classes, list) or np.ndim(classes) != 1:
            raise UnsupportedError("the model has several outputs, and a rule gives one label")
        self.labels: tuple[Label, ...] = tuple(np.asarray(classes).tolist())
        has_fractions = any(isinstance(label, float) and label % 1 for label in self.labels)
        if len(self.labels) > MAX_CLASSES or has_fractions:
            raise UnsupportedError("the model's outputs are continuous, and a rule gives one of a list of labels")

    def predict(self, rows: NDArray[Any]) -> NDArray[Any]:
        """Return the model's label for each row. Raises `InputError` if the model fails or gives the wrong shape."""
        with wrap_errors("the model"):
            answers = np.asarray(self._call_model(rows))
        if answers.ndim == 2:
            if answers.shape[1] == 1 and is_torch_module(self.model):
                raise UnsupportedError("the network gives one number; pass a function that turns it into a label")
            answers = answers[:, 0] if answers.shape[1] == 1 else answers.argmax(axis=1)
        if answers.shape != (len(rows),):
            raise InputError(f"the model gives the shape {answers.shape} for {len(rows)} rows")
        return answers

    def probabilities(self, rows: NDArray[Any]) -> NDArray[np.float64]:
        """Return [rows, labels], with 1 for the predicted label. A label that is not in `labels` gives a row of 0."""
        is_predicted: NDArray[np.bool_] = self.predict(rows)[:, None] == np.array(self.labels, object)
        return is_predicted.astype(float)

    def _call_model(self, rows: NDArray[Any]) -> Any:
        if is_torch_module(self.model):
            are_integers = all(feature.whole and not feature.missing for feature in self.features)
            return module_scores(self.model, rows.astype(np.int64) if are_integers else rows)
        predict = getattr(self.model, "predict", self.model)
        return predict(self._as_model_input(rows))

    def _as_model_input(self, rows: NDArray[Any]) -> Any:
        """Return the rows as a data frame if the model knows the names of its columns, and else as an array."""
        columns = {feature.name: _decode_column(feature, rows[:, index]) for index, feature in enumerate(self.features)}
        names = fitted_column_names(self.model)
        if not names:
            return np.column_stack(list(columns.values()))
        with optional_import("pandas", "tables"):
            import pandas

        frame = pandas.DataFrame(columns)
        if set(names) <= set(columns):
            return frame[names]
        return frame.set_axis(names, axis=1)  # the user has renamed the features, so they go by position


def _decode_column(feature: Feature, numbers: NDArray[Any]) -> Any:
    """Turn a column of numbers back into the feature's own type: categories, bools, integers or floats."""
    if feature.members:
        positions = np.nan_to_num(numbers, nan=-1).astype(int)  # a missing value picks the NaN at the end
        return np.array([*feature.members, np.nan], object).take(positions)
    if feature.kind is FeatureType.FLOAT32:
        return numbers.astype(np.float32)
    if feature.kind is FeatureType.BOOL and not feature.missing:
        return numbers.astype(bool)
    if feature.kind is FeatureType.INT and not feature.missing:
        return numbers.astype(np.int64)
    return numbers.astype(float)
