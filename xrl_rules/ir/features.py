"""Features and their domains.

Inside the toolkit every value is a float64: a bool is 0 or 1, a member of an enumeration is its
position, and a missing value is NaN.
"""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from xrl_rules.errors import XrlError
from xrl_rules.ir.floats import FLOAT32_MAX, FLOAT64_MAX, INT_MAX, floor32, next32, round32, shortest32
from xrl_rules.ir.values import NONE, in_domain, is_misleading_position

Role = Literal["feature", "key", "stable key", "variable"]
"""The keyword that declares a `Feature`, which says who may write it."""

Value = bool | int | float | str | None
"""The value of a feature as a user writes it."""


class FeatureType(StrEnum):
    """The type of a feature's values."""

    BOOL = "bool"
    INT = "int"
    FLOAT32 = "float32"
    FLOAT64 = "float64"
    ENUM = "enum"


_TYPES = tuple(FeatureType)
_LARGEST = {FeatureType.INT: INT_MAX, FeatureType.FLOAT32: FLOAT32_MAX, FeatureType.FLOAT64: FLOAT64_MAX}


@dataclass(frozen=True, slots=True)
class Feature:
    """One input of a policy, with its domain: the values that it can have.

    `kind` is "bool", "int", "float32", "float64" or "enum". A number may have a range from `low` to `high`, with both
    ends included, and an enumeration lists its `members`. `missing` says that the value may be absent. An indexed
    feature is one `Feature` for each action, named like `blocked[north]`. Raises `XrlError` for a domain that is empty
    or does not suit the type.

    `role` makes it state in place of an input. A key lives on a blackboard, where the tree may write it, and so may any
    task unless the key is stable. A variable is the tree's own. Either has the value `initial` until it is first set.

    >>> import xrl_rules as xrl
    >>> speed = xrl.Feature("speed", "float32", low=0, high=30, missing=True)
    >>> xrl.parse("feature speed: float32 in [0, 30] or missing; stop").features == (speed,)
    True
    >>> xrl.Feature("mode", "enum", members=("slow", "fast")).decode(1)
    'fast'
    """

    name: str
    kind: FeatureType = FeatureType.FLOAT64
    low: float = -math.inf
    high: float = math.inf
    missing: bool = False
    members: tuple[str, ...] = ()
    role: Role = "feature"
    initial: float | None = None

    def __post_init__(self) -> None:
        # Users build features too, with the type as a string and bounds that are not yet rounded.
        if self.kind not in _TYPES:
            raise XrlError(f"feature '{self.name}': unknown type {self.kind!r}; the types are {', '.join(FeatureType)}")
        object.__setattr__(self, "kind", FeatureType(self.kind))
        object.__setattr__(self, "members", tuple(self.members))
        object.__setattr__(self, "low", self.stored(float(self.low)))
        object.__setattr__(self, "high", self.stored(float(self.high)))
        fault = self._domain_fault()
        if fault:
            raise XrlError(f"feature '{self.name}': {fault}")

    def _domain_fault(self) -> str:
        """What is wrong with the members or the range, or an empty string if nothing is."""
        names = {member for member in self.members if isinstance(member, str)}
        if len(names) < len(self.members) or bool(names) != (self.kind is FeatureType.ENUM):
            return "an enumeration, and no other type, has members: names or strings, each listed once"
        if not self.has_range:
            return ""
        if self.kind not in _LARGEST:
            return f"a feature of type {self.kind} takes no range"
        if not (self.low <= self.high and self.least <= self.most):
            return "this range is empty; write the lower bound first"
        if self.kind is FeatureType.INT and any(self.floor(end) != end for end in (self.low, self.high)):
            return "the bounds of an int are whole numbers"
        return ""

    def stored(self, literal: float) -> float:
        """A number as this feature holds it: rounded for a float32, unless that would overflow, and else unchanged."""
        rounded = round32(literal) if self.kind is FeatureType.FLOAT32 else literal
        return (rounded if math.isfinite(rounded) else literal) + 0.0  # the addition turns -0.0 into 0.0

    @property
    def least(self) -> float:
        """The smallest value in the domain."""
        return max(self.low, -_LARGEST[self.kind]) if self.kind in _LARGEST else 0.0

    @property
    def most(self) -> float:
        """The largest value in the domain."""
        if self.kind in _LARGEST:
            return min(self.high, _LARGEST[self.kind])
        return 1.0 if self.kind is FeatureType.BOOL else len(self.members) - 1.0

    @property
    def nearest_to_zero(self) -> float:
        """The value in the domain that is nearest to 0. It stands in where any value would do."""
        return min(max(0.0, self.least), self.most)

    @property
    def has_range(self) -> bool:
        """Whether a lower or an upper bound was declared."""
        return self.low != -math.inf or self.high != math.inf

    @property
    def whole(self) -> bool:
        """Whether every value is a whole number, as for a bool, an int or an enumeration."""
        return self.kind not in (FeatureType.FLOAT32, FeatureType.FLOAT64)

    @property
    def has_misleading_positions(self) -> bool:
        """Whether some member is named like the position of another member, as in `{"1", "2"}`."""
        numerals = (int(member) for member in self.members if member.isdecimal() and len(member) < 10)
        return any(is_misleading_position(numeral, self.members) for numeral in numerals)

    def contains(self, number: float) -> bool:
        """Whether the number is exactly one of the feature's values: within its range, and of its type."""
        return in_domain(number, self.least, self.most, self.whole, False) and self.floor(number) == number

    def floor(self, number: float) -> float:
        """The largest value of the feature's type that is not above `number`."""
        if self.kind is FeatureType.FLOAT32:
            return floor32(number)
        return number if self.kind is FeatureType.FLOAT64 or math.isinf(number) else number // 1

    def above(self, number: float) -> float:
        """The smallest value of the feature's type that is above `number`."""
        if self.kind is FeatureType.FLOAT32:
            return next32(floor32(number))
        return math.nextafter(number, math.inf) if self.kind is FeatureType.FLOAT64 else self.floor(number) + 1

    def below(self, number: float) -> float:
        """The largest value of the feature's type that is below `number`."""
        return 0.0 - self.above(-number)

    def decode(self, number: float) -> Value:
        """The value that a user would write for a number of this feature: a bool, a member's name, None if missing."""
        if math.isnan(number):
            return math.nan if NONE in self.members else None
        match self.kind:
            case FeatureType.BOOL:
                return bool(number)
            case FeatureType.INT:
                return int(number)
            case FeatureType.ENUM:
                return self.members[int(number)]
            case FeatureType.FLOAT32:
                return shortest32(number)
        return number
