"""A column that a tree splits on, as a function of the one original feature that it comes from."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np

from xrl_rules.ir.floats import FLOAT32_MAX

LARGEST = 3.4028235e38  # scikit-learn's trees refuse what float32 cannot hold
PROBES = 4096  # values that a search tries at once, as each call of a transformer has a high fixed cost
_SIGN = np.uint64(1 << 63)


class Rest(Enum):
    MISSING = "a missing value"
    OTHER = "any value that is not listed"


@dataclass(slots=True, eq=False)
class Source:
    """An original feature, and what the steps have shown about it.

    `values` are those that a step singles out. `refused` names the step that raises on a value, or on a `Rest`.
    """

    name: str
    values: dict[Any, None] = field(default_factory=dict)
    refused: dict[Any, str] = field(default_factory=dict)
    encoded: bool = False
    scaled: bool = False
    expects_missing: bool = False

    @property
    def is_text(self) -> bool:
        return any(isinstance(value, str) for value in self.values)

    @property
    def accepted(self) -> list[Any]:
        return [value for value in self.values if value not in self.refused]


@dataclass(frozen=True, slots=True)
class Column:
    """`points` gives the column's value for single values of the source, and for a missing one.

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

    def cuts(self, thresholds: list[float]) -> list[float]:
        """For each threshold, the largest float64 that the tree sends left; infinite if that is all or none.

        Undoing the steps by algebra would miss their rounding, so this searches the floats, with the steps themselves.
        """
        limits = np.array(thresholds)
        least, most = self._seen(np.array([-LARGEST, LARGEST]))
        found, inside = np.where(limits >= most, math.inf, -math.inf), (least <= limits) & (limits < most)
        low, high = (np.full((inside.sum(), 1), rank) for rank in _ranks(np.array([-LARGEST, LARGEST])))
        parts = max(PROBES // max(len(low), 1), 2)
        while (high - low > 1).any():
            probes = np.minimum(
                low + (high - low + parts - 1) // parts * np.arange(1, parts, dtype=np.uint64), high - 1
            )
            left = (self._seen(_floats(probes)) <= limits[inside, None]).sum(axis=1, keepdims=True)
            edges = np.hstack([low, probes, high])
            low, high = np.take_along_axis(edges, left, 1), np.take_along_axis(edges, left + 1, 1)
        found[inside] = _floats(low[:, 0]) + 0.0
        return list(found.tolist())

    def extent(self) -> tuple[float, float]:
        """The inputs beyond which the scaled value overflows, and the model raises."""
        if self.discrete or not self.steps:
            return -math.inf, math.inf
        low, high = self.cuts([-math.inf, FLOAT32_MAX])
        return math.nextafter(low, math.inf) if low > -math.inf else low, high

    def _seen(self, inputs: Any) -> Any:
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
