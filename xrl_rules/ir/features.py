"""Features and their domains.

Inside the toolkit every value is a float64: a bool is 0 or 1, a member of an enumeration is its
position, and a missing value is NaN.
"""

import math
from dataclasses import dataclass
from enum import StrEnum

from xrl_rules.ir.floats import FLOAT32_MAX, FLOAT64_MAX, INT_MAX, floor32, next32, shortest32

Value = bool | int | float | str | None


class Kind(StrEnum):
    BOOL = "bool"
    INT = "int"
    FLOAT32 = "float32"
    FLOAT64 = "float64"
    ENUM = "enum"


_LARGEST = {Kind.INT: INT_MAX, Kind.FLOAT32: FLOAT32_MAX, Kind.FLOAT64: FLOAT64_MAX}


@dataclass(frozen=True, slots=True)
class Feature:
    """One input. An indexed feature is one `Feature` for each action, named like `blocked[north]`."""

    name: str
    kind: Kind = Kind.FLOAT64
    low: float = -math.inf
    high: float = math.inf
    missing: bool = False
    members: tuple[str, ...] = ()

    @property
    def least(self) -> float:
        """The smallest value in the domain."""
        return max(self.low, -_LARGEST[self.kind]) if self.kind in _LARGEST else 0.0

    @property
    def most(self) -> float:
        """The largest value in the domain."""
        if self.kind in _LARGEST:
            return min(self.high, _LARGEST[self.kind])
        return 1.0 if self.kind is Kind.BOOL else len(self.members) - 1.0

    @property
    def has_range(self) -> bool:
        return self.low != -math.inf or self.high != math.inf

    @property
    def whole(self) -> bool:
        return self.kind not in (Kind.FLOAT32, Kind.FLOAT64)

    def floor(self, number: float) -> float:
        """The largest value of this kind that is not above `number`."""
        if self.kind is Kind.FLOAT32:
            return floor32(number)
        return number if self.kind is Kind.FLOAT64 or math.isinf(number) else number // 1

    def above(self, number: float) -> float:
        """The smallest value of this kind that is above `number`."""
        if self.kind is Kind.FLOAT32:
            return next32(floor32(number))
        return math.nextafter(number, math.inf) if self.kind is Kind.FLOAT64 else self.floor(number) + 1

    def below(self, number: float) -> float:
        """The largest value of this kind that is below `number`."""
        return 0.0 - self.above(-number)

    def decode(self, number: float) -> Value:
        """The value that a user would write for `number`."""
        if math.isnan(number):
            return None
        match self.kind:
            case Kind.BOOL:
                return bool(number)
            case Kind.INT:
                return int(number)
            case Kind.ENUM:
                return self.members[int(number)]
            case Kind.FLOAT32:
                return shortest32(number)
        return number
