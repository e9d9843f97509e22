"""A model's raw input features, and the columns that its preprocessing steps compute from them.

Each supported step computes an output column from just one input column. So every column that reaches the tree is a
function of one raw feature, and a split on the column can be written as a condition on that feature.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum
from numbers import Real
from typing import Any

import numpy as np

from xrl_rules.ir.floats import FLOAT32_MAX
from xrl_rules.ir.values import is_missing

LARGEST_INPUT = 3.4028235e38  # scikit-learn's trees refuse what float32 cannot hold
_PROBES = 4096  # values that a search tries at once, as each call of a transformer has a high fixed cost
_SIGN_BIT = np.uint64(1 << 63)


class Special(Enum):
    """Dictionary keys for the inputs that are not listed by value.

    There are two kinds of missing value, because scikit-learn tells None from NaN in a column of objects.
    """

    NAN = "a missing value that is written as NaN"
    NONE = "a missing value that is written as None"
    OTHER = "any value that is not listed"


MISSING_VALUES = {Special.NAN: math.nan, Special.NONE: None}


@dataclass(slots=True, eq=False)
class RawFeature:
    """An input of the model before any preprocessing, with what the steps have shown about it so far."""

    name: str
    # The values that some step treats specially, such as an encoder's categories, as an ordered set.
    values: dict[Any, None] = field(default_factory=dict)
    # For each value or `Special` input on which the model raises, the class name of the step that does.
    refused: dict[Any, str] = field(default_factory=dict)
    # Whether an encoder reads the feature's own values as categories.
    is_encoded: bool = False
    # The kind of missing value that the model was fitted to handle, if any.
    fitted_missing_kind: Special | None = None
    # The first scaler that computes on the feature's own numbers.
    scaler: Any = None
    # The type of the feature's numbers in training, if a step has recorded it.
    fitted_dtype: Any = None
    # Whether the tree sends None another way than NaN, so that the policy's feature has a member for None.
    none_is_a_category: bool = False

    @property
    def missing_kind(self) -> Special:
        """Which of NaN and None the policy's one missing value stands for."""
        if self.none_is_a_category:
            return Special.NAN
        return self.fitted_missing_kind or Special.NAN

    @property
    def is_text(self) -> bool:
        """Whether some step expects strings in this feature."""
        return any(isinstance(value, str) for value in self.values)

    @property
    def accepted_values(self) -> list[Any]:
        """The specially treated values on which no step raises."""
        return [value for value in self.values if value not in self.refused]


@dataclass(frozen=True, slots=True)
class Column:
    """A column at some stage of a pipeline, as a function of the raw feature that it comes from.

    `lookup` gives the column's value for single values of the raw feature, and for both kinds of missing value. Any
    other input gives `lookup[Special.OTHER]` if that exists, and else goes through the `scalings` in turn. No scaling
    swaps the order of two numbers, though rounding may make them equal.
    """

    raw: RawFeature
    dtype: Any
    lookup: dict[Any, Any]
    scalings: tuple[Callable[[Any], Any], ...] = ()
    sparse: bool = False

    @property
    def is_discrete(self) -> bool:
        """Whether `lookup` covers every input, as it does after an encoder."""
        return Special.OTHER in self.lookup

    @property
    def is_scaled(self) -> bool:
        """Whether the raw feature's own numbers reach this column through a scaler."""
        return bool(self.scalings) and not self.is_discrete

    def with_none_as_nan(self) -> "Column":
        """Return the column as a step that works on numbers sees it, with each None turned into NaN."""
        lookup = {key: math.nan if value is None else value for key, value in self.lookup.items()}
        return replace(self, lookup=lookup)

    def refuse_nan(self, step_name: str) -> None:
        """Record on the raw feature that the named step raises on every input that makes this column NaN."""
        self.raw.refused.update({key: step_name for key, value in self.lookup.items() if is_nan(value)})

    def scale(self, inputs: Any) -> Any:
        """Map an array of raw numbers to what the tree compares with its thresholds: scaled, and rounded to float32."""
        values = inputs.ravel()
        with np.errstate(over="ignore"):
            for scaling in self.scalings:
                # The model raises on an overflow, so a later scaler must not clip one back into range.
                values = np.where(np.isinf(values), values, scaling(values))
            return values.astype(np.float32).astype(float).reshape(inputs.shape)

    def raw_thresholds(self, thresholds: list[float]) -> list[float]:
        """For each of the tree's thresholds on this column, find the largest raw float64 that goes left.

        The result is infinity if every input goes left, and minus infinity if none does. Undoing the scalers by algebra
        would miss their rounding, so this searches the floats with the scalers themselves.
        """
        limits = np.array(thresholds)
        least, most = self.scale(np.array([-LARGEST_INPUT, LARGEST_INPUT]))
        found = np.where(limits >= most, math.inf, -math.inf)
        in_range = (least <= limits) & (limits < most)
        found[in_range] = self._search(limits[in_range])
        return list(found.tolist())

    def input_range(self) -> tuple[float, float]:
        """Return the least and the greatest raw input. Beyond them the scaled value overflows, and the model raises."""
        if not self.is_scaled:
            return -math.inf, math.inf
        last_underflow, high = self.raw_thresholds([-math.inf, FLOAT32_MAX])
        low = math.nextafter(last_underflow, math.inf) if last_underflow > -math.inf else -math.inf
        return low, high

    def _search(self, limits: Any) -> Any:
        """Find the largest raw float64 that scales to at most each limit, by a many-way search for all limits at once.

        In each row, the float of rank `low` is known to go left, and that of rank `high` to go right.
        """
        lowest, highest = _to_ranks(np.array([-LARGEST_INPUT, LARGEST_INPUT]))
        low = np.full((len(limits), 1), lowest)
        high = np.full((len(limits), 1), highest)
        parts = max(_PROBES // max(len(limits), 1), 2)
        while (high - low > 1).any():
            stride = (high - low + parts - 1) // parts
            probes = np.minimum(low + stride * np.arange(1, parts, dtype=np.uint64), high - 1)
            going_left = (self.scale(_from_ranks(probes)) <= limits[:, None]).sum(axis=1, keepdims=True)
            edges = np.hstack([low, probes, high])
            low = np.take_along_axis(edges, going_left, 1)
            high = np.take_along_axis(edges, going_left + 1, 1)
        return _from_ranks(low[:, 0]) + 0.0  # the addition turns -0.0 into 0.0


def is_nan(value: object) -> bool:
    """Whether a value is a NaN of any numeric type. None and pandas' NA are not."""
    return isinstance(value, Real) and is_missing(value)


def lookup_key(value: Any) -> Any:
    """Return the key for a value in a column's `lookup`. Missing values get a `Special`, as NaN cannot be looked up."""
    if value is None:
        return Special.NONE
    return Special.NAN if is_missing(value) else value


def common_dtype(columns: list[Column]) -> Any:
    """Return the type, float32 or float64, in which scikit-learn computes on these columns together."""
    promoted = np.result_type(bool, *{column.dtype for column in columns})
    return np.float32 if promoted == np.float32 else np.float64


def _to_ranks(floats: Any) -> Any:
    """Map float64 values to unsigned integers in the same order, such that neighboring floats differ by 1."""
    bits = floats.view(np.uint64)
    return np.where(bits & _SIGN_BIT, ~bits, bits | _SIGN_BIT)


def _from_ranks(ranks: Any) -> Any:
    return np.where(ranks & _SIGN_BIT, ranks ^ _SIGN_BIT, ~ranks).view(float)
