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
from xrl_rules.ir.values import NONE, is_misleading_position
from xrl_rules.ir.values import OTHER as OTHER
from xrl_rules.ir.values import is_missing as is_missing

Role = Literal["feature", "key", "stable key", "variable"]
Value = bool | int | float | str | None


class FeatureType(StrEnum):
    BOOL = "bool"
    INT = "int"
    FLOAT32 = "float32"
    FLOAT64 = "float64"
    ENUM = "enum"


_KINDS = tuple(FeatureType)
_LARGEST = {FeatureType.INT: INT_MAX, FeatureType.FLOAT32: FLOAT32_MAX, FeatureType.FLOAT64: FLOAT64_MAX}


@dataclass(frozen=True, slots=True)
class Feature:
    """One input. An indexed feature is one `Feature` for each action, named like `blocked[north]`.

    A key lives on a blackboard, where the tree and, unless it is stable, any task may write it. A variable is the
    tree's own. `initial` is the value that either has until it is written or given.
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
        """Users build features too, with the kind as a string and bounds that are not yet rounded."""
        if self.kind not in _KINDS:
            raise XrlError(f"feature '{self.name}': unknown type {self.kind!r}; the types are {', '.join(FeatureType)}")
        object.__setattr__(self, "kind", FeatureType(self.kind))
        object.__setattr__(self, "members", tuple(self.members))
        object.__setattr__(self, "low", self.stored(float(self.low)))
        object.__setattr__(self, "high", self.stored(float(self.high)))
        if fault := self._fault():
            raise XrlError(f"feature '{self.name}': {fault}")

    def _fault(self) -> str:
        names = {member for member in self.members if isinstance(member, str)}
        if len(names) < len(self.members) or bool(names) != (self.kind is FeatureType.ENUM):
            return "an enumeration, and no other type, has members: names or strings, each listed once"
        if not self.has_range:
            return ""
        if self.kind not in _LARGEST:
            return f"a feature of type {self.kind} takes no range"
        if not (self.low <= self.high and self.least <= self.most):
            return "this range is empty; write the lower bound first"
        whole = all(self.floor(end) == end for end in (self.low, self.high))
        return "the bounds of an int are whole numbers" if self.kind is FeatureType.INT and not whole else ""

    def stored(self, literal: float) -> float:
        """A literal that meets a float32 feature is rounded, as the feature is."""
        rounded = round32(literal) if self.kind is FeatureType.FLOAT32 else literal
        return (rounded if math.isfinite(rounded) else literal) + 0.0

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
    def has_range(self) -> bool:
        return self.low != -math.inf or self.high != math.inf

    @property
    def whole(self) -> bool:
        return self.kind not in (FeatureType.FLOAT32, FeatureType.FLOAT64)

    @property
    def has_misleading_positions(self) -> bool:
        """Whether some member is named like the position of another, as in `{"1", "2"}`."""
        numerals = (int(member) for member in self.members if member.isdecimal() and len(member) < 10)
        return any(is_misleading_position(numeral, self.members) for numeral in numerals)

    def floor(self, number: float) -> float:
        """The largest value of this kind that is not above `number`."""
        if self.kind is FeatureType.FLOAT32:
            return floor32(number)
        return number if self.kind is FeatureType.FLOAT64 or math.isinf(number) else number // 1

    def above(self, number: float) -> float:
        """The smallest value of this kind that is above `number`."""
        if self.kind is FeatureType.FLOAT32:
            return next32(floor32(number))
        return math.nextafter(number, math.inf) if self.kind is FeatureType.FLOAT64 else self.floor(number) + 1

    def below(self, number: float) -> float:
        """The largest value of this kind that is below `number`."""
        return 0.0 - self.above(-number)

    def decode(self, number: float) -> Value:
        """The value that a user would write for `number`."""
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
