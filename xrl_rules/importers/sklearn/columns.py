"""A column that a tree splits on, as a function of the one original feature that it comes from."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any

import numpy as np

from xrl_rules.ir.floats import FLOAT32_MAX

LARGEST = 3.4028235e38  # scikit-learn's trees refuse what float32 cannot hold
PROBES = 4096  # values that a search tries at once, as each call of a transformer has a high fixed cost
_SIGN = np.uint64(1 << 63)


class Rest(Enum):
    """The inputs that are not listed by value. In a column of objects, scikit-learn tells None from NaN."""

    NAN = "a gap that is written as NaN"
    NONE = "a gap that is written as None"
    OTHER = "any value that is not listed"


GAPS = {Rest.NAN: math.nan, Rest.NONE: None}


@dataclass(slots=True, eq=False)
class Source:
    """An original feature, and what the steps have shown about it.

    `values` are those that a step singles out. `refused` names the step that raises on a value, or on a `Rest`.
    `expected_gap` is the kind of gap that the model was fitted to handle, if any. `scaler` is the first scaler that
    computes on the feature's numbers, and `fitted_type` is their type in training, if a step has recorded it.
    """

    name: str
    values: dict[Any, None] = field(default_factory=dict)
    refused: dict[Any, str] = field(default_factory=dict)
    encoded: bool = False
    expected_gap: Rest | None = None
    scaler: Any = None
    fitted_type: Any = None
    none_is_a_category: bool = False  # the tree sends None another way than NaN, so the feature has a member for it

    @property
    def gap(self) -> Rest:
        """The kind of gap that the policy's one missing value stands for."""
        return Rest.NAN if self.none_is_a_category else self.expected_gap or Rest.NAN

    @property
    def is_text(self) -> bool:
        return any(isinstance(value, str) for value in self.values)

    @property
    def accepted(self) -> list[Any]:
        return [value for value in self.values if value not in self.refused]


@dataclass(frozen=True, slots=True)
class Column:
    """`points` gives the column's value for single values of the source, and for each kind of gap.

    Any other value gives the point `Rest.OTHER`, if there is one, and else goes through the `steps`. No step ever
    swaps the order of two numbers, though rounding may make them equal.
    """

    source: Source
    dtype: Any
    points: dict[Any, Any]
    steps: tuple[Callable[[Any], Any], ...] = ()
    sparse: bool = False

    @property
    def discrete(self) -> bool:
        return Rest.OTHER in self.points

    @property
    def is_scaled(self) -> bool:
        """Whether the feature's own numbers reach this column through a scaler."""
        return bool(self.steps) and not self.discrete

    def as_numbers(self) -> "Column":
        """The column as a step sees it that works on numbers, to which None is NaN."""
        return replace(self, points={key: math.nan if value is None else value for key, value in self.points.items()})

    def cuts(self, thresholds: list[float]) -> list[float]:
        """For each threshold, the largest float64 that the tree sends left; infinite if that is all or none.

        Undoing the steps by algebra would miss their rounding, so this searches the floats, with the steps themselves.
        """
        limits = np.array(thresholds)
        least, most = self.seen(np.array([-LARGEST, LARGEST]))
        found, inside = np.where(limits >= most, math.inf, -math.inf), (least <= limits) & (limits < most)
        low, high = (np.full((inside.sum(), 1), rank) for rank in _ranks(np.array([-LARGEST, LARGEST])))
        parts = max(PROBES // max(len(low), 1), 2)
        while (high - low > 1).any():
            probes = np.minimum(
                low + (high - low + parts - 1) // parts * np.arange(1, parts, dtype=np.uint64), high - 1
            )
            left = (self.seen(_floats(probes)) <= limits[inside, None]).sum(axis=1, keepdims=True)
            edges = np.hstack([low, probes, high])
            low, high = np.take_along_axis(edges, left, 1), np.take_along_axis(edges, left + 1, 1)
        found[inside] = _floats(low[:, 0]) + 0.0
        return list(found.tolist())

    def extent(self) -> tuple[float, float]:
        """The inputs beyond which the scaled value overflows, and the model raises."""
        if not self.is_scaled:
            return -math.inf, math.inf
        low, high = self.cuts([-math.inf, FLOAT32_MAX])
        return math.nextafter(low, math.inf) if low > -math.inf else low, high

    def seen(self, inputs: Any) -> Any:
        """What the tree compares with its thresholds."""
        values = inputs.ravel()
        with np.errstate(over="ignore"):
            for step in self.steps:
                values = np.where(np.isinf(values), values, step(values))  # it would raise, not clip an overflow
            return values.astype(np.float32).astype(float).reshape(inputs.shape)


def _ranks(floats: Any) -> Any:
    """Whole numbers in the order of the floats, with no gaps."""
    bits = floats.view(np.uint64)
    return np.where(bits & _SIGN, ~bits, bits | _SIGN)


def _floats(ranks: Any) -> Any:
    return np.where(ranks & _SIGN, ranks ^ _SIGN, ~ranks).view(float)
