"""Equality of numbers as BehaviorTree.CPP tests it: two numbers are equal if they are within a small tolerance.

The importer writes such a test as two bounds. The exporter recognizes those bounds, to write `==` again.
"""

import math
from collections.abc import Callable, Mapping

from xrl_rules.importers.btcpp.arithmetic import Terms, add, is_finite_sum, is_whole_sum, negate
from xrl_rules.ir.conditions import FALSE, And, Compare, Condition, Constant, Linear, Ref, Sum
from xrl_rules.ir.features import Feature
from xrl_rules.ir.terms import make_comparison
from xrl_rules.ir.values import TOLERANCE

Rounding = Callable[[float], float]
"""What a node does to a key's value before it compares it. A script takes the value as it is."""


def as_switch_reads(value: float) -> float:
    """Round a real to six decimals. A Switch sees that value, because it converts the real to text first."""
    return float(f"{value:.6f}")


def key_equals(feature: Feature, value: float, read: Rounding = float) -> Condition:
    """Return the condition that a key equals a constant, within the tolerance, after `read` has rounded the key."""
    if not feature.whole:
        return _tolerance_bounds(Ref(feature.name), value, read)
    nearest = float(round(value))
    return Compare(Ref(feature.name), "==", nearest) if abs(nearest - value) <= TOLERANCE else FALSE


def sums_equal(left: Terms, right: Terms, features: Mapping[str, Feature]) -> Condition:
    """Return the condition that two sums of keys are equal within the tolerance. Whole numbers are compared exactly."""
    match left, right:
        case [(first, None)], [(second, None)]:
            return Constant(abs(first - second) <= TOLERANCE)
        case [(1.0, Ref(name))], [(value, None)]:
            return key_equals(features[name], value)
    if all(is_whole_sum(side, features) and is_finite_sum(side, features) for side in (left, right)):
        return make_comparison(left, "==", right)
    longer, shorter = (left, right) if len(left) >= len(right) else (right, left)
    return _within_tolerance(Sum(tuple(add(longer, negate(shorter)))))


def recognize_constant_equality(test: Condition, read: Rounding = float) -> Compare | None:
    """Recognize the two bounds that stand for a test such as `x == 3` on a real key, and return that comparison.

    `read` is the rounding that the key undergoes before the test. Returns None for any other condition.
    """
    match test:
        case And((Compare(ref, ">=", low), Compare(_, "<=", high))):
            middle = low / 2 + high / 2
            for decimals in range(25):
                value = float(f"{middle:.{decimals}f}")
                if _tolerance_bounds(ref, value, read) == test:
                    return Compare(ref, "==", value + 0.0)  # the addition turns -0.0 into 0.0
    return None


def recognize_sum_equality(test: Condition) -> Sum | None:
    """Recognize the two bounds that stand for the equality of two sums, and return the difference of the sums.

    Returns None for any other condition.
    """
    match test:
        case And((Linear(difference), _)) if test == _within_tolerance(difference) and len(difference.parts) > 1:
            return difference
    return None


def _within_tolerance(difference: Sum) -> Condition:
    low = Sum(((-TOLERANCE, None),))
    high = Sum(((TOLERANCE, None),))
    return And((Linear(difference, ">=", low), Linear(difference, "<=", high)))


def _tolerance_bounds(ref: Ref, value: float, read: Rounding) -> Condition:
    """Return the condition that a real key lies in the range of floats that count as equal to the value."""
    if abs(read(value) - value) > TOLERANCE:
        return FALSE
    low = _last_equal_float(value, -math.inf, read)
    high = _last_equal_float(value, math.inf, read)
    return And((Compare(ref, ">=", low), Compare(ref, "<=", high)))


def _last_equal_float(value: float, direction: float, read: Rounding) -> float:
    """Find, by bisection, the furthest float in this direction that counts as equal to the value."""
    inside = value
    outside = math.nextafter(value + math.copysign(1e-5, direction), direction)
    while True:
        middle = inside + (outside - inside) / 2
        if middle in (inside, outside) or not math.isfinite(middle):
            return inside
        if abs(read(middle) - value) <= TOLERANCE:
            inside = middle
        else:
            outside = middle
