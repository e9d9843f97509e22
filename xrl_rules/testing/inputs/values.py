"""Choosing values of one feature where mistakes are likely to show: at zero, at thresholds and outside the domain."""

import math
import struct
from collections.abc import Callable
from random import Random

from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.floats import cut32, shortest32
from xrl_rules.ir.values import OTHER
from xrl_rules.runner.interpreter import accepted
from xrl_rules.verification.engines.boxes import Range

_SCALES = (1.0, 1.0, 10.0, 1000.0)

# One of these is drawn for each value. A kind that does not apply to the range counts as "any".
_KINDS = (
    "nearest to zero",
    *["lower threshold"] * 4,
    *["upper threshold"] * 4,
    *["any"] * 4,
    "upper end",
    "lower end",
    "missing",
)


def values_just_at_most(feature: Feature, threshold: float) -> tuple[float, ...]:
    """Return the largest value that is at most the threshold; for a float32, also the largest that rounds to it."""
    if feature.kind is FeatureType.FLOAT32:
        return shortest32(threshold), cut32(threshold)
    return (threshold,)


def values_just_above(feature: Feature, threshold: float) -> tuple[float, ...]:
    """Return the smallest value that is above the threshold; for a float32, also the smallest that rounds to it."""
    first = feature.above(threshold)
    if feature.kind is FeatureType.FLOAT32:
        return shortest32(first), 0.0 - cut32(-first)
    return (first,)


def invalid_values(feature: Feature) -> list[float]:
    """Return values that the feature is likely to refuse: NaN, those just outside its domain, and a fraction."""
    if OTHER in feature.members:  # this member stands for any value that is not listed
        return [math.nan]
    least, most = accepted(feature)
    values = [math.nan, math.nextafter(least, -math.inf), math.nextafter(most, math.inf)]
    if feature.whole:
        values.append(least + 0.5)
    return values


def draw_value(feature: Feature, values: Range, random: Random) -> float:
    """Draw a value of the feature from a range, with NaN for a missing one.

    An end of the range is likely if a threshold made it, and rare if it is just the end of the feature's domain.
    """
    low, high, missing = values
    if low >= high:
        return math.nan
    least = feature.above(low)
    nearest_to_zero = min(max(0.0, least), high)
    kind = random.choice(_KINDS)
    if kind == "nearest to zero":
        return nearest_to_zero
    if kind == "missing" and missing:
        return math.nan
    if kind == "lower end" or (kind == "lower threshold" and least > feature.least):
        return random.choice(values_just_above(feature, low))
    if kind == "upper end" or (kind == "upper threshold" and high < feature.most):
        return random.choice(values_just_at_most(feature, high))
    radius = random.choice(_SCALES) * max(1.0, abs(nearest_to_zero))
    start = max(least, nearest_to_zero - radius)
    end = min(high, nearest_to_zero + radius)
    if feature.whole:
        return float(random.randint(int(start), int(end)))
    share = random.random()
    return min(max(start * (1 - share) + end * share, start), end)


def find_turning_point(feature: Feature, first: float, last: float, holds: Callable[[float], bool]) -> float:
    """Bisect between two values of a feature on which `holds` differs, and return the last value before it changes."""
    holds_at_first = holds(first)
    while feature.above(first) < last:
        halfway = _float_of_rank((_rank(first) + _rank(last)) // 2)
        middle = max(feature.floor(halfway), feature.above(first))
        if holds(middle) == holds_at_first:
            first = middle
        else:
            last = middle
    return first


def _rank(value: float) -> int:
    """Return the position of a float among all floats. Bisecting by rank takes at most 64 steps."""
    bits: int = struct.unpack("<q", struct.pack("<d", abs(value)))[0]
    return -bits if value < 0 else bits


def _float_of_rank(rank: int) -> float:
    return math.copysign(struct.unpack("<d", struct.pack("<q", abs(rank)))[0], rank)
