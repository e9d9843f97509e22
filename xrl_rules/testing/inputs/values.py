"""Values from a range of a feature, drawn where mistakes are likely to show."""

import math
import struct
from collections.abc import Callable
from random import Random

from xrl_rules.ir.features import Feature
from xrl_rules.testing.inputs.steps import first_values, last_values
from xrl_rules.verification.engines.boxes import Range

_SCALES = (1.0, 1.0, 10.0, 1000.0)


def value_in(feature: Feature, part: Range, random: Random) -> float:
    """The value nearest to zero, one at an end that a test made, or any; rarely one at an end of the type."""
    low, high, missing = part
    if low >= high:
        return math.nan
    least = feature.above(low)
    neutral, kind = min(max(0.0, least), high), random.randrange(16)
    if kind == 0:
        return neutral
    if kind == 15 and missing:
        return math.nan
    if kind == 14 or (kind in (1, 2, 3, 4) and least > feature.least):
        return random.choice(first_values(feature, low))
    if kind == 13 or (kind in (5, 6, 7, 8) and high < feature.most):
        return random.choice(last_values(feature, high))
    reach = random.choice(_SCALES) * max(1.0, abs(neutral))
    start, end = max(least, neutral - reach), min(high, neutral + reach)
    if feature.whole:
        return float(random.randint(int(start), int(end)))
    share = random.random()
    return min(max(start * (1 - share) + end * share, start), end)


def turning_point(feature: Feature, first: float, last: float, truth: Callable[[float], bool]) -> float:
    """A value at which the truth is still that of `first`, and just above which it is that of `last`."""
    before = truth(first)
    while (following := feature.above(first)) < last:
        middle = max(feature.floor(_float((_rank(first) + _rank(last)) // 2)), following)
        first, last = (middle, last) if truth(middle) == before else (first, middle)
    return first


def _rank(value: float) -> int:
    """The position of a float among all floats, so that halving takes at most 64 steps."""
    bits: int = struct.unpack("<q", struct.pack("<d", abs(value)))[0]
    return -bits if value < 0 else bits


def _float(rank: int) -> float:
    return math.copysign(struct.unpack("<d", struct.pack("<q", abs(rank)))[0], rank)
