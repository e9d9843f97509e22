"""What BehaviorTree.CPP means by two numbers being equal: that they are within its tolerance."""

import math
from collections.abc import Callable

from xrl_rules.ir.conditions import FALSE, And, Compare, Condition, Linear, Ref, Sum
from xrl_rules.ir.features import Feature
from xrl_rules.ir.values import TOLERANCE

Reading = Callable[[float], float]


def as_switch_reads(value: float) -> float:
    """A Switch gets a real as a text with six decimals."""
    return float(f"{value:.6f}")


def equals(feature: Feature, value: float, read: Reading = float) -> Condition:
    """That a key equals a constant once it is read. For a real this comes to two bounds."""
    if feature.whole:
        nearest = float(round(value))
        return Compare(Ref(feature.name), "==", nearest + 0.0) if abs(nearest - value) <= TOLERANCE else FALSE
    return _between(Ref(feature.name), value, read)


def constant_of(test: Condition, read: Reading = float) -> Compare | None:
    """`x == 3`, if the test is just the bounds that `equals` gives for that."""
    match test:
        case And((Compare(ref, ">=", low), Compare(_, "<=", high))):
            for value in (float(f"{low / 2 + high / 2:.{digits}f}") for digits in range(25)):
                if _between(ref, value, read) == test:
                    return Compare(ref, "==", value + 0.0)
    return None


def is_small(difference: Sum) -> Condition:
    """That the difference of two sums is within the tolerance."""
    low, high = (Sum(((bound, None),)) for bound in (-TOLERANCE, TOLERANCE))
    return And((Linear(difference, ">=", low), Linear(difference, "<=", high)))


def difference_of(test: Condition) -> Sum | None:
    """The inverse of `is_small`."""
    match test:
        case And((Linear(difference), _)) if test == is_small(difference) and len(difference.parts) > 1:
            return difference
    return None


def _between(ref: Ref, value: float, read: Reading) -> Condition:
    if abs(read(value) - value) > TOLERANCE:
        return FALSE
    low, high = (_furthest(value, toward, read) for toward in (-math.inf, math.inf))
    return And((Compare(ref, ">=", low), Compare(ref, "<=", high)))


def _furthest(value: float, toward: float, read: Reading) -> float:
    """The last float in this direction that is taken to equal the value."""
    inside, outside = value, math.nextafter(value + math.copysign(1e-5, toward), toward)
    while (middle := inside + (outside - inside) / 2) not in (inside, outside) and math.isfinite(middle):
        inside, outside = (middle, outside) if abs(read(middle) - value) <= TOLERANCE else (inside, middle)
    return inside
