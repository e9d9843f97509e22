"""Whole columns of users' values as the numbers that the interpreter reads."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.values import EXACT_INTEGERS, OTHER
from xrl_rules.runner.observations import encode


def unmasked(values: Any) -> NDArray[Any]:
    """The values as a plain array, in which each masked element is a missing value.

    The rows of a list keep their own objects, as NumPy would turn the numbers in a row with any text into text.
    """
    if not hasattr(values, "__array__"):
        return np.array(_without_masked_rows(values), dtype=object)
    if not isinstance(values, np.ma.MaskedArray) or values.dtype.names or not np.ma.is_masked(values):
        return np.asarray(values)
    filled = np.array(values, dtype=None if values.dtype.kind == "f" else object)
    filled[values.mask] = np.nan
    return filled


def _without_masked_rows(rows: Any) -> Any:
    if not isinstance(rows, list | tuple):
        return rows
    return [unmasked(row) if isinstance(row, np.ma.MaskedArray) else row for row in rows]


def encode_column(feature: Feature, column: NDArray[Any]) -> NDArray[Any]:
    """The number that `encode` gives for each value of a column."""
    if _stands_for_itself(feature, column):
        return column
    known = {member: encode(feature, member) for member in feature.members}
    return np.array(
        [known[value] if type(value) is str and value in known else encode(feature, value) for value in column]
    )


def _stands_for_itself(feature: Feature, column: NDArray[Any]) -> bool:
    """Whether `encode` would give each value of the column back as it is."""
    if column.dtype.kind not in "biuf" or OTHER in feature.members:
        return False
    if column.dtype.kind in "bf":
        return True
    if feature.kind is FeatureType.FLOAT32:
        return max(int(column.max(initial=0)), -int(column.min(initial=0))) <= EXACT_INTEGERS
    return not feature.has_misleading_positions
