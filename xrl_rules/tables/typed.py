"""Users' tables as declared features and rows of numbers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrl_rules.errors import InputError, did_you_mean, located
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.values import in_domain, is_missing
from xrl_rules.language.reader import read_feature
from xrl_rules.runner.columns import encode_column, unmasked
from xrl_rules.runner.observations import refusal, refuse_image
from xrl_rules.tables.observations import rows_array
from xrl_rules.tables.sheets import Sheet

MOST_MEMBERS = 256

Declarations = Mapping[str, str | Feature] | None
"""Types and ranges by name, such as `{"age": "int in [0, 120]"}`."""


class Table(NamedTuple):
    features: tuple[Feature, ...]
    rows: NDArray[np.float64]


def columns_of(data: Any, names: Sequence[str] | None = None) -> dict[str, NDArray[Any]]:
    """From a data frame, a mapping of columns, or an array of rows."""
    if isinstance(data, Mapping) or hasattr(data, "columns"):
        keys = list(data)
        columns = [_array(data[key]) for key in keys]
        own = [key if isinstance(key, str) else f"feat{key}" for key in keys]
    else:
        try:
            array = _array(data.toarray() if hasattr(data, "toarray") else data)
        except ValueError:
            raise InputError("the rows have different lengths") from None
        if array.dtype.names:
            return columns_of({name: data[name] for name in array.dtype.names}, names)
        refuse_image("each observation", array.shape[1:])
        columns = list(array.reshape(len(array), -1).T) if array.ndim and array.size else []
        own = [f"feat{at}" for at in range(len(columns))]
    if not columns or not len(columns[0]):
        raise InputError("there are no rows")
    if names is not None and len(set(names)) != len(columns):
        raise InputError(f"there are {len(set(names))} different feature names, and {len(columns)} columns")
    for name, column in zip(own, columns, strict=True):
        if column.shape != (len(columns[0]),):
            raise InputError(f"'{name}' has the shape {column.shape}, and '{own[0]}' has {len(columns[0])} values")
    return dict(zip(own if names is None else names, columns, strict=True))


def _array(values: Any) -> NDArray[Any]:
    """The values as an array: of numbers if all are numbers, and else of the objects that were given."""
    plain = np.asarray(values)
    has_masked_rows = isinstance(values, list | tuple) and any(isinstance(row, np.ma.MaskedArray) for row in values)
    if hasattr(values, "__array__") or has_masked_rows or plain.dtype.kind not in "biuf":
        return unmasked(values)
    return plain


def selected(columns: Mapping[str, Any], names: Sequence[str] | None, file: str = "") -> dict[str, NDArray[Any]]:
    """Those of these names, in that order; without names, all."""
    for name in (name for name in names or () if name not in columns):
        raise InputError(f"{file}there is no column '{name}'; {did_you_mean(name, columns)}".strip("; "))
    return {name: columns[name] for name in names or columns}


def declarations(given: Declarations) -> dict[str, Feature]:
    return {name: own if isinstance(own, Feature) else read_feature(name, own) for name, own in (given or {}).items()}


def table_of(
    columns: Mapping[str, NDArray[Any]], declared: Declarations = None, place: Callable[[Any], str] = "row {}".format
) -> Table:
    """A feature that is not declared takes its column's type, with no range. Text becomes an enumeration."""
    selected(columns, list(given := declarations(declared)))
    features = tuple(given.get(name) or _feature(name, column) for name, column in columns.items())
    rows = np.empty((len(columns[features[0].name]), len(features)))
    for at, (feature, column) in enumerate(zip(features, columns.values(), strict=True)):
        rows[:, at] = _numbers(feature, column, place)
    return Table(features, rows)


def _numbers(feature: Feature, column: NDArray[Any], place: Callable[[Any], str]) -> NDArray[np.float64]:
    """The column as the runner reads it, rounded to the feature's type. A value outside the domain is refused."""
    numbers = np.asarray(encode_column(feature, column), float)
    with np.errstate(over="ignore", invalid="ignore"):
        if feature.kind is FeatureType.FLOAT32:
            numbers = numbers.astype(np.float32).astype(float)
        fits = in_domain(numbers, feature.least, feature.most, feature.whole, feature.missing)
    if not fits.all():
        row = int(fits.argmin())
        raise refusal(feature, column[row], f"{place(row)}: ")
    return numbers


def _feature(name: str, column: NDArray[Any]) -> Feature:
    if column.dtype.kind in "biuf":
        kinds = {"b": FeatureType.BOOL, "f": FeatureType.FLOAT32 if column.dtype.itemsize <= 4 else FeatureType.FLOAT64}
        return Feature(name, kinds.get(column.dtype.kind, FeatureType.INT), missing=bool((column != column).any()))
    known = [value for value in column.tolist() if not is_missing(value)]
    if not (members := sorted({value for value in known if isinstance(value, str)})):
        if (plain := np.array(known)).dtype.kind not in "biuf":
            raise InputError(f"'{name}' holds a {type(known[0]).__name__}; features are numbers, bools or text")
        return replace(_feature(name, plain), missing=len(known) < len(column))
    if others := [value for value in known if not isinstance(value, str)]:
        raise InputError(
            f"'{name}' holds both text, such as {members[0]!r}, and {others[0]!r}; make it one or the other"
        )
    if len(members) > MOST_MEMBERS:
        raise InputError(
            f"'{name}' holds {len(members):,} different texts, and the limit is {MOST_MEMBERS}; leave it out"
        )
    return Feature(name, FeatureType.ENUM, missing=len(known) < len(column), members=tuple(members))


def read_columns(
    path: Path, names: Sequence[str], decimal: str | None, declared: Declarations, categories: Any
) -> dict[str, NDArray[Any]]:
    """The columns of a CSV, `.npy` or `.npz` file that have these names, or all. `categories` is as for `Sheet`."""
    if path.suffix.lower() not in (".npy", ".npz"):
        return selected(Sheet(path, names, decimal, declarations(declared), categories), names, f"{path}: ")
    array = rows_array(path)
    with located(path):
        return selected(columns_of(array, None if array.dtype.names or not names else names), names)
