"""Following each column through scalers, imputers, encoders and column transformers.

The values come from the fitted steps' own `transform`, so they round as the installed scikit-learn rounds.
"""

import math
import warnings
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import sklearn
from scipy.sparse import csc_matrix, csr_matrix

from xrl_rules.errors import XrlError, wrap_errors
from xrl_rules.importers.sklearn.columns import GAPS, Column, Rest
from xrl_rules.importers.sklearn.wrappers import inexact, kind_of, stages, unfitted
from xrl_rules.ir.features import OTHER, is_missing
from xrl_rules.ir.floats import INT_MAX
from xrl_rules.ir.values import NONE

Columns = list[Column]


def through(steps: list[Any], columns: Columns) -> Columns:
    for step in steps:
        if kind_of(step) == "FunctionTransformer" and step.func is None:  # this is how "passthrough" is kept
            continue
        if kind_of(step) not in _STEPS:
            raise inexact(step, f"the steps that can be undone are {', '.join(_STEPS)}")
        if not hasattr(step, "n_features_in_"):
            raise unfitted(step)
        require_width(step, columns)
        columns = list(_STEPS[kind_of(step)](step, columns))
    return columns


def require_width(step: Any, columns: Columns) -> None:
    if step.n_features_in_ != len(columns):
        raise XrlError(f"the {kind_of(step)} takes {step.n_features_in_} columns, and is given {len(columns)}")


def require_numbers(step: Any, columns: Columns) -> None:
    for column in columns:
        as_is = column.source.is_text and not column.discrete
        if as_is or any(isinstance(value, str) for value in column.points.values()):
            raise inexact(step, f"it reads the text in '{column.source.name}' as numbers")


def refuse_blanks(step: Any, column: Column) -> None:
    """Note that the step raises on whatever reaches it as NaN."""
    column.source.refused.update({key: kind_of(step) for key, value in column.points.items() if _is_nan(value)})


def _side_by_side(transformer: Any, columns: Columns) -> Columns:
    if transformer.transformer_weights:
        raise inexact(transformer, "it has transformer_weights")
    made: Columns = []
    for name, step, _ in transformer.transformers_:
        taken = [columns[at] for at in transformer._transformer_to_input_indices[name]]
        if taken and not (isinstance(step, str) and step == "drop"):
            made += through(stages(step), taken)
    output = getattr(transformer, "_sklearn_output_config", {}).get("transform")
    if (output or sklearn.get_config()["transform_output"]) != "default":  # a data frame keeps each column's type
        return made
    dtype = _precision(made)
    return [replace(column, dtype=dtype, sparse=transformer.sparse_output_) for column in made]


def _scaled(scaler: Any, columns: Columns) -> Iterator[Column]:
    require_numbers(scaler, columns)
    _note_fitted_type(columns, _recorded_type(scaler))
    dtype = _precision(columns)
    for at, column in enumerate(columns):
        single = _bare(scaler, n_features_in_=1)
        vars(single).update(
            {name: value[at : at + 1] for name, value in vars(scaler).items() if _per_column(name, value)}
        )
        if single.scale_ is not None and (single.scale_ <= 0).any():
            raise XrlError(f"this {kind_of(scaler)} is damaged: a scale is not above 0")
        step = partial(_scale, single, dtype, column.sparse)
        *values, probe = step(np.array([*column.points.values(), 0], float)).tolist()
        points = dict(zip(column.points, values, strict=True))
        points |= {Rest.OTHER: probe} if math.isnan(probe) else {}  # it was fitted on nothing but missing values
        if not column.discrete and column.source.scaler is None:
            column.source.scaler = scaler
        yield replace(column, dtype=dtype, points=points, steps=(*column.steps, step))


def _recorded_type(scaler: Any) -> Any:
    """The type of the data that the scaler was fitted on, or None if it keeps no statistic in that type."""
    for name in ("data_min_", "max_abs_", "center_"):
        if (statistic := getattr(scaler, name, None)) is not None:
            return statistic.dtype
    return None


def _note_fitted_type(columns: Columns, dtype: Any) -> None:
    """Note what it shows about the features that a step was fitted on these columns in this type.

    An earlier scaler may have computed in float32 before its result was joined with wider columns, so a wide type
    after a scaler shows nothing.
    """
    narrow = dtype in (np.float16, np.float32)
    for column in columns:
        if not column.discrete and column.source.fitted_type is None and (narrow or not column.steps):
            column.source.fitted_type = dtype


def _per_column(name: str, value: object) -> bool:
    return name.endswith("_") and isinstance(value, np.ndarray) and value.ndim == 1 and name != "feature_names_in_"


def _scale(scaler: Any, dtype: Any, sparse: bool, values: Any) -> Any:
    """A sparse matrix is multiplied by the reciprocal where an array is divided, which rounds differently."""
    rows = values.astype(dtype)[:, None]
    return (_transform(scaler, csr_matrix(rows)).toarray() if sparse else _transform(scaler, rows))[:, 0]


def _imputed(imputer: Any, columns: Columns) -> Iterator[Column]:
    fitted_type = imputer._fit_dtype  # the type of `statistics_` depends on the strategy and the release
    _note_fitted_type(columns, fitted_type)
    marker = imputer.missing_values
    on_objects = fitted_type.kind == "O" or marker is None
    if not on_objects:
        columns = [column.as_numbers() for column in columns]
    dtype = np.float64 if on_objects else _precision(columns)
    # A marker is compared in the type of the data. One of pandas' NA also finds NaN, which every strategy accepts.
    marked_row = np.full((1, len(columns)), math.nan if _is_na(marker) else marker, object if on_objects else dtype)
    if not is_missing(marker):
        marker = marked_row.item(0)
    bare = _bare(imputer)
    names = bare.get_feature_names_out([str(at) for at in range(len(columns))])
    fills = _transform(bare, marked_row)[0].tolist()
    marked = [_singling_out(imputer, column, marker) for column in columns]
    for name, fill in zip(names, fills, strict=True):
        column = marked[int(name.removeprefix("missingindicator_"))]
        hits = {key: _is_marked(value, marker) for key, value in column.points.items()}
        if name.isdecimal():
            points = {key: fill if hits[key] else value for key, value in column.points.items()}
        else:
            points = {Rest.OTHER: 0.0} | {key: float(hit) for key, hit in hits.items()}
        yield replace(column, dtype=dtype, points=points)


def _is_marked(value: Any, marker: Any) -> bool:
    """Whether an imputer that looks for this marker replaces the value."""
    if _is_na(marker):
        return is_missing(value)
    return _is_nan(value) if _is_nan(marker) else bool(value == marker)


def _is_nan(value: object) -> bool:
    return isinstance(value, Real) and is_missing(value)


def _is_na(value: object) -> bool:
    """Whether this is pandas' NA."""
    return is_missing(value) and value is not None and not _is_nan(value)


def _key(value: Any) -> Any:
    """A value as the key of a dictionary, in which NaN could not be looked up."""
    if value is None:
        return Rest.NONE
    return Rest.NAN if is_missing(value) else value


def _singling_out(imputer: Any, column: Column, marker: Any) -> Column:
    """The column with a point for the value that the imputer replaces."""
    source = column.source
    if not _is_marked(math.nan, marker):
        refuse_blanks(imputer, column)
    if is_missing(marker):
        if _is_marked(column.points[_key(marker)], marker):
            source.expected_gap = source.expected_gap or _key(marker)
        return column
    if column.discrete:
        return column
    if column.steps:
        raise inexact(imputer, f"it looks for {marker!r} in '{source.name}' after that has been scaled")
    source.values[marker] = None
    return replace(column, points={marker: marker} | column.points)


def _encoded(encoder: Any, columns: Columns) -> Iterator[Column]:
    sparse = getattr(encoder, "sparse_output", False)
    bare = _bare(encoder, sparse_output=True, feature_name_combiner="concat")
    owners = np.array(
        [name.partition("_")[0] for name in bare.get_feature_names_out(np.arange(len(columns)).astype(str))]
    )
    firsts = [categories.tolist()[0] for categories in encoder.categories_]
    for at, column in enumerate(columns):
        if encoder.categories_[at].dtype.kind in "biuf":
            column = column.as_numbers()
        categories = _categories(encoder, at, column)
        lines = _lines(encoder, column, categories)
        tried = categories + [_unseen(categories)] * (encoder.handle_unknown != "error")
        rows = np.array([firsts] * len(tried), object)
        rows[:, at] = tried
        table = csc_matrix(_transform(bare, rows), dtype=float)
        for output in np.flatnonzero(owners == str(at)):
            values = np.append(table[:, [output]].toarray(), 0.0)  # the last stands in where the encoder raises
            found, other = values[list(lines.values())], values[lines[Rest.OTHER]]
            keys = list(lines)
            points = {keys[line]: found[line].item() for line in np.flatnonzero(found != other)}
            points |= {rest: values[lines[rest]].item() for rest in Rest}
            yield Column(column.source, encoder.dtype, points, sparse=sparse)


def _categories(encoder: Any, at: int, column: Column) -> list[Any]:
    name, categories = column.source.name, encoder.categories_[at]
    if column.is_scaled:
        raise inexact(encoder, f"it encodes '{name}' after that has been scaled")
    listed = [value.item() if isinstance(value, np.generic) else value for value in categories.tolist()]
    for value in listed:
        number = isinstance(value, int | float) and abs(value) <= INT_MAX
        is_writable = number or is_missing(value) or (type(value) is str and value not in (OTHER, NONE))
        if categories.dtype.kind in "mM" or not is_writable:
            raise inexact(encoder, f"a policy has no way to write the category {value!r} of '{name}'")
    gaps = GAPS.keys() & {*map(_key, listed), column.source.expected_gap}
    if categories.dtype.kind == "O" and any(map(is_missing, listed)) and len(gaps) > 1:
        raise inexact(encoder, f"'{name}' has both None and NaN, which it tells apart; fit it with only NaN")
    return listed


def _lines(encoder: Any, column: Column, categories: list[Any]) -> dict[Any, int]:
    """For each value of the source, the position of its category; one past the last if it has none."""
    source, unseen = column.source, len(categories)
    positions = {_key(value): at for at, value in enumerate(categories)}
    lines = {} if column.discrete else positions | {Rest.OTHER: unseen}
    if lines:
        source.encoded = True
        source.values |= {value: None for value in positions if value not in GAPS}
    lines |= {key: positions.get(_key(value), unseen) for key, value in column.points.items()}
    for gap in GAPS:
        if is_missing(column.points[gap]) and lines[gap] != unseen:
            source.expected_gap = source.expected_gap or gap
    if encoder.handle_unknown == "error":
        source.refused |= {key: kind_of(encoder) for key, line in lines.items() if line == unseen}
    return lines


def _unseen(categories: list[Any]) -> Any:
    known = [value for value in categories if not is_missing(value)]
    return max(known) + "?" if known and isinstance(known[0], str) else max(known, default=0) + 1


def _precision(columns: Columns) -> Any:
    """The type in which scikit-learn computes on these columns together."""
    return np.float32 if np.result_type(bool, *{column.dtype for column in columns}) == np.float32 else np.float64


def _bare(step: Any, **changes: Any) -> Any:
    """A copy that takes and gives plain arrays."""
    made = copy(step)
    vars(made).pop("feature_names_in_", None)
    vars(made).update(changes, _sklearn_output_config={"transform": "default"})
    return made


def _transform(step: Any, rows: Any) -> Any:
    unchecked = sklearn.config_context(assume_finite=True)
    with wrap_errors(f"the model's {kind_of(step)}"), unchecked, warnings.catch_warnings(action="ignore"):
        return step.transform(rows)


_STEPS: dict[str, Callable[[Any, Columns], Columns | Iterator[Column]]] = {
    **dict.fromkeys(("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler"), _scaled),
    "SimpleImputer": _imputed,
    **dict.fromkeys(("OneHotEncoder", "OrdinalEncoder"), _encoded),
    "ColumnTransformer": _side_by_side,
}
