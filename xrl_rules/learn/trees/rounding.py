"""Short numbers for thresholds, coefficients and weights.

Numbers are rounded while a tree is fitted and not afterwards, so the tree that is printed is the one that was measured.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from decimal import ROUND_CEILING, Decimal
from typing import Any

import numpy as np

from xrl_rules.ir.features import Feature
from xrl_rules.ir.nodes import Option

ROUNDING_ERROR = 1e-11  # numbers that differ by no more than this share are taken for one number
MAX_WEIGHT = 99


def round_significant(number: float, digits: int) -> float:
    """Round a number to this many significant decimal digits."""
    return float(f"{number:.{digits}g}")


def round_coefficients(coefficients: Any) -> Any:
    """Scale a sum's coefficients so that the first nonzero one is 1, and round the others to two significant digits."""
    first = coefficients[np.flatnonzero(coefficients)[0]]
    return np.array([round_significant(number, 2) for number in (coefficients / first).tolist()])


def round_to_feature(feature: Feature, threshold: float) -> float:
    """Round a threshold to the feature's type: down to a whole number, or to the nearest float32 or float64."""
    return feature.floor(threshold) if feature.whole else feature.stored(threshold)


def shortest_between(low: float, high: float) -> float:
    """Return the number with the fewest digits from `low` up to, but not including, `high`."""
    if low <= 0 < high:
        return 0.0
    coarsest = math.ceil(math.log10(max(abs(low), abs(high))))
    for exponent in range(coarsest, coarsest - 17, -1):
        candidate = float(Decimal(low).quantize(Decimal(1).scaleb(exponent), ROUND_CEILING))
        if low <= candidate < high:
            return candidate
    return low


def shortest_near_middle(low: float, high: float) -> float:
    """Return the number with the fewest digits in the middle half of a range, which leaves a margin to both ends.

    If the ends differ only by rounding errors, return the number that they stand for, provided that it separates them.
    """
    middle = low / 2 + high / 2
    intended = round_significant(middle, 10)
    if high - low <= ROUNDING_ERROR * abs(middle) and low <= intended < high:
        return intended
    candidates = [0.0, *(round_significant(middle, digits) for digits in range(1, 18))]
    return next(number for number in candidates if abs(number - middle) <= high / 4 - low / 4)


def reweight(options: Sequence[Option], weights: Sequence[int]) -> tuple[Option, ...]:
    """Give the options of a `choose` these weights, in lowest terms and heaviest first. A weight of 0 drops one."""
    divisor = math.gcd(*weights)
    weighted = [
        replace(option, weight=weight // divisor) for option, weight in zip(options, weights, strict=True) if weight
    ]
    return tuple(sorted(weighted, key=lambda option: -option.weight))
