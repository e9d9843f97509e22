"""Turning users' arrays, data frames and files into features and rows of numbers, to learn from."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrl_rules.errors import InputError, did_you_mean, errors_at
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.values import in_domain, is_missing
from xrl_rules.language.reader import read_feature
from xrl_rules.runner.columns import encode_column, unmasked
from xrl_rules.runner.observations import refusal, refuse_image
from xrl_rules.tables.arrays import is_numpy_file, read_observation_array
from xrl_rules.tables.sheets import Categories, Sheet

MAX_MEMBERS = 256  # of an enumeration that is inferred from a column

Declarations = Mapping[str, str | Feature] | None
"""Types and ranges by name, such as `{"age": "int in [0, 120]"}`."""

RowPlace = Callable[[Any], str]
"""A function from a row's position to the words that locate it in an error message."""


class Table(NamedTuple):
    """Features, and a matrix with a column for each. A member is stored as its position, and a missing value as NaN."""

    features: tuple[Feature, ...]
    rows: NDArray[np.float64]


def read_columns(
    path: Path, names: Sequence[str], decimal: str | None, declared: Declarations, categories: Categories
) -> dict[str, NDArray[Any]]:
    """Read the columns with these names from a CSV, `.npy` or `.npz` file, or all columns if `names` is empty.

    A plain array has no names of its own, so it takes `names` in order. The last three arguments apply to a CSV file,
    as they do for `Sheet`. Raises `InputError` if a column is absent or cannot be read.
    """
    if not is_numpy_file(path):
        sheet = Sheet(path, names, decimal, parse_declarations(declared), categories)
        return select_columns(sheet, names, f"{path}: ")
    array = read_observation_array(path)
    new_names = names if names and not array.dtype.names else None
    with errors_at(path):
        return select_columns(columns_of(array, new_names), names)


def columns_of(data: Any, names: Sequence[str] | None = None) -> dict[str, NDArray[Any]]:
    """Return the columns of a data frame, a mapping of columns or an array of rows, by name.

    `names`, if given, replace the data's own. Columns without names are called `feat0`, `feat1` and so on. Raises
    `InputError` if the data are empty or ragged, or if the number of names is wrong.
    """
    if isinstance(data, Mapping) or hasattr(data, "columns"):
        keys = list(data)
        columns = [_as_array(data[key]) for key in keys]
        own_names = [key if isinstance(key, str) else f"feat{key}" for key in keys]
    else:
        try:
            array = _as_array(data.toarray() if hasattr(data, "toarray") else data)
        except ValueError:
            raise InputError("the rows have different lengths") from None
        if array.dtype.names:
            return columns_of({name: data[name] for name in array.dtype.names}, names)
        refuse_image("each observation", array.shape[1:])
        columns = list(array.reshape(len(array), -1).T) if array.ndim and array.size else []
        own_names = [f"feat{at}" for at in range(len(columns))]
    if not columns or not len(columns[0]):
        raise InputError("there are no rows")
    if names is not None and len(set(names)) != len(columns):
        raise InputError(f"there are {len(set(names))} different feature names, and {len(columns)} columns")
    length = len(columns[0])
    for name, column in zip(own_names, columns, strict=True):
        if column.shape != (length,):
            raise InputError(f"'{name}' has the shape {column.shape}, and '{own_names[0]}' has {length} values")
    return dict(zip(own_names if names is None else names, columns, strict=True))


def _as_array(values: Any) -> NDArray[Any]:
    """Return an array of numbers if all the values are numbers, and otherwise an array of the objects as given."""
    plain = np.asarray(values)
    has_masked_rows = isinstance(values, list | tuple) and any(isinstance(row, np.ma.MaskedArray) for row in values)
    if hasattr(values, "__array__") or has_masked_rows or plain.dtype.kind not in "biuf":
        return unmasked(values)
    return plain


def select_columns(
    columns: Mapping[str, Any], names: Sequence[str] | None, prefix: str = ""
) -> dict[str, NDArray[Any]]:
    """Return the columns with these names, in that order, or all columns if there are no names.

    Raises `InputError`, with `prefix` in front of its message, if one is absent.
    """
    for name in names or ():
        if name not in columns:
            raise InputError(f"{prefix}there is no column '{name}'; {did_you_mean(name, columns)}".strip("; "))
    return {name: columns[name] for name in names or columns}


def parse_declarations(declarations: Declarations) -> dict[str, Feature]:
    """Return the declared features by name, parsing those that are given as text such as "int in [0, 9]"."""
    return {
        name: declaration if isinstance(declaration, Feature) else read_feature(name, declaration)
        for name, declaration in (declarations or {}).items()
    }


def table_of(
    columns: Mapping[str, NDArray[Any]], declared: Declarations = None, place: RowPlace = "row {}".format
) -> Table:
    """Return a feature for each column, and the values as the numbers that the runner would read.

    A column that is not declared keeps the type that it is stored in, with no range, and text becomes an enumeration.
    Raises `InputError` if a declared column is absent, or if a value is outside its feature's domain.
    """
    declared_features = parse_declarations(declared)
    select_columns(columns, list(declared_features))  # refuses a declaration without a column
    features = tuple(declared_features.get(name) or _infer_feature(name, column) for name, column in columns.items())
    rows = np.empty((len(columns[features[0].name]), len(features)))
    for at, (feature, column) in enumerate(zip(features, columns.values(), strict=True)):
        rows[:, at] = _encode(feature, column, place)
    return Table(features, rows)


def _encode(feature: Feature, column: NDArray[Any], place: RowPlace) -> NDArray[np.float64]:
    """Return a column as numbers of the feature's type. The encoding, the domain and the error are the runner's."""
    numbers = np.asarray(encode_column(feature, column), float)
    with np.errstate(over="ignore", invalid="ignore"):
        if feature.kind is FeatureType.FLOAT32:
            numbers = numbers.astype(np.float32).astype(float)
        fits = in_domain(numbers, feature.least, feature.most, feature.whole, feature.missing)
    if not fits.all():
        row = int(fits.argmin())
        raise refusal(feature, column[row], f"{place(row)}: ")
    return numbers


def _infer_feature(name: str, column: NDArray[Any]) -> Feature:
    if column.dtype.kind in "biuf":
        return Feature(name, _numeric_type(column.dtype), missing=bool((column != column).any()))
    present = [value for value in column.tolist() if not is_missing(value)]
    has_missing = len(present) < len(column)
    members = sorted({value for value in present if isinstance(value, str)})
    if not members:
        numbers = np.array(present)
        if numbers.dtype.kind not in "biuf":
            raise InputError(f"'{name}' holds a {type(present[0]).__name__}; features are numbers, bools or text")
        return Feature(name, _numeric_type(numbers.dtype), missing=has_missing)
    if others := [value for value in present if not isinstance(value, str)]:
        raise InputError(
            f"'{name}' holds both text, such as {members[0]!r}, and {others[0]!r}; make it one or the other"
        )
    if len(members) > MAX_MEMBERS:
        raise InputError(
            f"'{name}' holds {len(members):,} different texts, and the limit is {MAX_MEMBERS}; leave it out"
        )
    return Feature(name, FeatureType.ENUM, missing=has_missing, members=tuple(members))


def _numeric_type(dtype: np.dtype[Any]) -> FeatureType:
    if dtype.kind == "b":
        return FeatureType.BOOL
    if dtype.kind == "f":
        return FeatureType.FLOAT32 if dtype.itemsize <= 4 else FeatureType.FLOAT64
    return FeatureType.INT
