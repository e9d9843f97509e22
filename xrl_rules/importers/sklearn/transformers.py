"""What a fitted scaler, imputer or encoder makes of each column that it is given.

The values come from the step's own `transform`, so they round as the installed scikit-learn rounds.
"""

import math
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import sklearn
from scipy.sparse import csc_matrix, csr_matrix

from xrl_rules.errors import XrlError, wrap_errors
from xrl_rules.importers.sklearn.columns import MISSING_VALUES, Column, Special, common_dtype, is_nan, lookup_key
from xrl_rules.importers.sklearn.internals import copy_for_arrays, imputer_dtype
from xrl_rules.importers.sklearn.wrappers import inexact_error, stock_class_name
from xrl_rules.ir.floats import INT_MAX
from xrl_rules.ir.values import NONE, OTHER, is_missing


def require_numbers(step: Any, columns: list[Column]) -> None:
    """Raise `UnsupportedError` if any text reaches this step, which would convert the text to a number."""
    for column in columns:
        has_raw_text = column.raw.is_text and not column.is_discrete
        if has_raw_text or any(isinstance(value, str) for value in column.lookup.values()):
            raise inexact_error(step, f"it reads the text in '{column.raw.name}' as numbers")


def trace_scaler(scaler: Any, columns: list[Column]) -> Iterator[Column]:
    """Yield the output columns of a fitted scaler. Each is its input column with one more scaling."""
    require_numbers(scaler, columns)
    _record_fitted_dtype(columns, _scaler_dtype(scaler))
    dtype = common_dtype(columns)
    for position, column in enumerate(columns):
        scaling = partial(_scale, _scaler_for_column(scaler, position), dtype, column.sparse)
        *values, scaled_zero = scaling(np.array([*column.lookup.values(), 0], float)).tolist()
        lookup = dict(zip(column.lookup, values, strict=True))
        if math.isnan(scaled_zero):  # the column had only missing values in training, so every input gives NaN
            lookup[Special.OTHER] = scaled_zero
        if not column.is_discrete and column.raw.scaler is None:
            column.raw.scaler = scaler
        yield replace(column, dtype=dtype, lookup=lookup, scalings=(*column.scalings, scaling))


def _scaler_for_column(scaler: Any, position: int) -> Any:
    """Return a copy of a fitted scaler that takes only the column at this position."""
    statistics = {
        name: value[position : position + 1]
        for name, value in vars(scaler).items()
        if name.endswith("_") and name != "feature_names_in_" and isinstance(value, np.ndarray) and value.ndim == 1
    }
    single = copy_for_arrays(scaler, n_features_in_=1, **statistics)
    if single.scale_ is not None and (single.scale_ <= 0).any():
        raise XrlError(f"this {stock_class_name(scaler)} is damaged: a scale is not above 0")
    return single


def _scale(scaler: Any, dtype: Any, sparse: bool, values: Any) -> Any:
    """Run values through a scaler of one column, in the type and the kind of matrix that the pipeline would use."""
    rows = values.astype(dtype)[:, None]
    if sparse:  # a sparse matrix is multiplied by the reciprocal where an array is divided, which rounds differently
        return _transform(scaler, csr_matrix(rows)).toarray()[:, 0]
    return _transform(scaler, rows)[:, 0]


def _scaler_dtype(scaler: Any) -> Any:
    """Return the type of the data that a scaler was fitted on, or None if it keeps no statistic in that type."""
    for name in ("data_min_", "max_abs_", "center_"):
        statistic = getattr(scaler, name, None)
        if statistic is not None:
            return statistic.dtype
    return None


def _record_fitted_dtype(columns: list[Column], dtype: Any) -> None:
    """Given that a step was fitted on these columns in this type, record the type on their raw features.

    An earlier scaler may have computed in float32 before its result was joined with wider columns, so a wide type
    after a scaler shows nothing.
    """
    is_narrow = dtype in (np.float16, np.float32)
    for column in columns:
        if not column.is_discrete and column.raw.fitted_dtype is None and (is_narrow or not column.scalings):
            column.raw.fitted_dtype = dtype


def trace_imputer(imputer: Any, columns: list[Column]) -> Iterator[Column]:
    """Yield the output columns of a fitted `SimpleImputer`: the filled columns, and any indicators that it adds."""
    fitted_dtype = imputer_dtype(imputer)
    _record_fitted_dtype(columns, fitted_dtype)
    marker = imputer.missing_values
    works_on_objects = fitted_dtype.kind == "O" or marker is None
    if not works_on_objects:
        columns = [column.with_none_as_nan() for column in columns]
    dtype = np.float64 if works_on_objects else common_dtype(columns)

    # An imputer that looks for pandas' NA also finds NaN, which every strategy accepts.
    example = math.nan if _is_pandas_na(marker) else marker
    row_of_markers = np.full((1, len(columns)), example, object if works_on_objects else dtype)
    if not is_missing(marker):
        marker = row_of_markers.item(0)  # a marker is compared in the type of the data

    # With its inputs named by their positions, the name of each output tells which input it comes from.
    array_imputer = copy_for_arrays(imputer)
    output_names = array_imputer.get_feature_names_out([str(position) for position in range(len(columns))])
    fill_values = _transform(array_imputer, row_of_markers)[0].tolist()
    columns = [_with_marker(imputer, column, marker) for column in columns]
    for name, fill_value in zip(output_names, fill_values, strict=True):
        column = columns[int(name.removeprefix("missingindicator_"))]
        is_replaced = {key: _matches_marker(value, marker) for key, value in column.lookup.items()}
        if name.isdecimal():
            lookup = {key: fill_value if is_replaced[key] else value for key, value in column.lookup.items()}
        else:
            lookup = {Special.OTHER: 0.0} | {key: float(flag) for key, flag in is_replaced.items()}
        yield replace(column, dtype=dtype, lookup=lookup)


def _with_marker(imputer: Any, column: Column, marker: Any) -> Column:
    """Return the column with the imputer's marker in its lookup, and record the marker on the raw feature."""
    raw = column.raw
    if not _matches_marker(math.nan, marker):
        column.refuse_nan(stock_class_name(imputer))
    if is_missing(marker):
        if raw.fitted_missing_kind is None and _matches_marker(column.lookup[lookup_key(marker)], marker):
            raw.fitted_missing_kind = lookup_key(marker)
        return column
    if column.is_discrete:
        return column
    if column.scalings:
        raise inexact_error(imputer, f"it looks for {marker!r} in '{raw.name}' after that has been scaled")
    raw.values[marker] = None
    return replace(column, lookup={marker: marker} | column.lookup)


def _matches_marker(value: Any, marker: Any) -> bool:
    """Whether an imputer whose `missing_values` is this marker replaces the value."""
    if _is_pandas_na(marker):
        return is_missing(value)
    if is_nan(marker):
        return is_nan(value)
    return bool(value == marker)


def _is_pandas_na(value: object) -> bool:
    return is_missing(value) and value is not None and not is_nan(value)


def trace_encoder(encoder: Any, columns: list[Column]) -> Iterator[Column]:
    """Yield the output columns of a fitted `OneHotEncoder` or `OrdinalEncoder`, each as a table of its values."""
    sparse = getattr(encoder, "sparse_output", False)
    array_encoder = copy_for_arrays(encoder, sparse_output=True, feature_name_combiner="concat")
    # With its inputs named by their positions, the name of each output starts with the input that it comes from.
    output_names = array_encoder.get_feature_names_out(np.arange(len(columns)).astype(str))
    input_of_output = np.array([name.partition("_")[0] for name in output_names])
    valid_row = [categories.tolist()[0] for categories in encoder.categories_]
    for position, column in enumerate(columns):
        if encoder.categories_[position].dtype.kind in "biuf":
            column = column.with_none_as_nan()
        categories = _checked_categories(encoder, position, column)
        category_indexes = _category_indexes(encoder, column, categories)

        # Encode one row for each category, and one for an unknown category if the encoder takes that.
        inputs = list(categories)
        if encoder.handle_unknown != "error":
            inputs.append(_unknown_category(categories))
        rows = np.array([valid_row] * len(inputs), object)
        rows[:, position] = inputs
        encoded = csc_matrix(_transform(array_encoder, rows), dtype=float)
        for output in np.flatnonzero(input_of_output == str(position)):
            values = np.append(encoded[:, [output]].toarray(), 0.0)  # the last stands in where the encoder raises
            yield Column(column.raw, encoder.dtype, _encoded_lookup(values, category_indexes), sparse=sparse)


def _encoded_lookup(values: Any, category_indexes: dict[Any, int]) -> dict[Any, Any]:
    """Build the lookup of an encoder's output column from its value for each category.

    An input that gives the same value as an unknown category is left out, which keeps a one-hot column's lookup short.
    """
    keys = list(category_indexes)
    value_by_key = values[list(category_indexes.values())]
    unknown_value = values[category_indexes[Special.OTHER]]
    lookup = {keys[index]: value_by_key[index].item() for index in np.flatnonzero(value_by_key != unknown_value)}
    return lookup | {special: values[category_indexes[special]].item() for special in Special}


def _checked_categories(encoder: Any, position: int, column: Column) -> list[Any]:
    """Return an encoder's categories for one column as Python values, or raise if a policy cannot test for them."""
    name = column.raw.name
    array = encoder.categories_[position]
    if column.is_scaled:
        raise inexact_error(encoder, f"it encodes '{name}' after that has been scaled")
    categories = [value.item() if isinstance(value, np.generic) else value for value in array.tolist()]
    are_times = array.dtype.kind in "mM"
    for value in categories:
        is_number = isinstance(value, int | float) and abs(value) <= INT_MAX
        is_text = type(value) is str and value not in (OTHER, NONE)
        if are_times or not (is_number or is_text or is_missing(value)):
            raise inexact_error(encoder, f"a policy has no way to write the category {value!r} of '{name}'")
    missing_kinds = MISSING_VALUES.keys() & {*map(lookup_key, categories), column.raw.fitted_missing_kind}
    if array.dtype.kind == "O" and any(map(is_missing, categories)) and len(missing_kinds) > 1:
        raise inexact_error(encoder, f"'{name}' has both None and NaN, which it tells apart; fit it with only NaN")
    return categories


def _category_indexes(encoder: Any, column: Column, categories: list[Any]) -> dict[Any, int]:
    """Map each raw input to the index of the category that it reaches the encoder as, or to one past the last index.

    This also records on the raw feature which categories it has, and on which inputs the encoder raises.
    """
    raw = column.raw
    unknown = len(categories)
    index_of = {lookup_key(value): index for index, value in enumerate(categories)}
    indexes = {}
    if not column.is_discrete:  # the raw values themselves reach the encoder
        indexes = index_of | {Special.OTHER: unknown}
        raw.is_encoded = True
        raw.values |= {value: None for value in index_of if value not in MISSING_VALUES}
    indexes |= {key: index_of.get(lookup_key(value), unknown) for key, value in column.lookup.items()}
    for kind in MISSING_VALUES:
        if raw.fitted_missing_kind is None and is_missing(column.lookup[kind]) and indexes[kind] != unknown:
            raw.fitted_missing_kind = kind
    if encoder.handle_unknown == "error":
        raw.refused |= {key: stock_class_name(encoder) for key, index in indexes.items() if index == unknown}
    return indexes


def _unknown_category(categories: list[Any]) -> Any:
    """Make up a value of the same type as the categories that is none of them."""
    known = [value for value in categories if not is_missing(value)]
    if known and isinstance(known[0], str):
        return max(known) + "?"
    return max(known, default=0) + 1


def _transform(step: Any, rows: Any) -> Any:
    """Call a step's `transform` without its warnings, and without its check for infinite values."""
    unchecked = sklearn.config_context(assume_finite=True)
    with wrap_errors(f"the model's {stock_class_name(step)}"), unchecked, warnings.catch_warnings(action="ignore"):
        return step.transform(rows)
