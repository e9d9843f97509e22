"""Tracing columns through a pipeline's preprocessing steps, to learn how each depends on its raw feature."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import sklearn

from xrl_rules.errors import XrlError
from xrl_rules.importers.sklearn.columns import Column, common_dtype
from xrl_rules.importers.sklearn.internals import configured_output, input_positions
from xrl_rules.importers.sklearn.transformers import trace_encoder, trace_imputer, trace_scaler
from xrl_rules.importers.sklearn.wrappers import flatten_steps, inexact_error, stock_class_name, unfitted_error


def trace_steps(steps: list[Any], columns: list[Column]) -> list[Column]:
    """Return the columns that the fitted steps make of these columns, one step after another.

    What the steps show about a raw feature, such as its categories, is recorded on that feature. Raises
    `UnsupportedError` for a step that cannot be traced exactly.
    """
    for step in steps:
        class_name = stock_class_name(step)
        if class_name == "FunctionTransformer" and step.func is None:  # a fitted model keeps "passthrough" like this
            continue
        if class_name not in _TRACERS:
            raise inexact_error(step, f"the steps that can be undone are {', '.join(_TRACERS)}")
        if not hasattr(step, "n_features_in_"):
            raise unfitted_error(step)
        require_width(step, columns)
        columns = list(_TRACERS[class_name](step, columns))
    return columns


def require_width(step: Any, columns: list[Column]) -> None:
    """Raise `XrlError` unless the step was fitted on as many columns as it is given."""
    if step.n_features_in_ != len(columns):
        raise XrlError(f"the {stock_class_name(step)} takes {step.n_features_in_} columns, and is given {len(columns)}")


def _trace_column_transformer(transformer: Any, columns: list[Column]) -> list[Column]:
    if transformer.transformer_weights:
        raise inexact_error(transformer, "it has transformer_weights")
    outputs: list[Column] = []
    for name, branch, _ in transformer.transformers_:
        inputs = [columns[position] for position in input_positions(transformer, name)]
        is_dropped = isinstance(branch, str) and branch == "drop"
        if inputs and not is_dropped:
            outputs += trace_steps(flatten_steps(branch), inputs)
    container = configured_output(transformer) or sklearn.get_config()["transform_output"]
    if container != "default":  # a data frame keeps each column's own type, where an array has one for all
        return outputs
    dtype = common_dtype(outputs)
    return [replace(column, dtype=dtype, sparse=transformer.sparse_output_) for column in outputs]


_TRACERS: dict[str, Callable[[Any, list[Column]], Iterable[Column]]] = {
    "StandardScaler": trace_scaler,
    "MinMaxScaler": trace_scaler,
    "MaxAbsScaler": trace_scaler,
    "RobustScaler": trace_scaler,
    "SimpleImputer": trace_imputer,
    "OneHotEncoder": trace_encoder,
    "OrdinalEncoder": trace_encoder,
    "ColumnTransformer": _trace_column_transformer,
}
