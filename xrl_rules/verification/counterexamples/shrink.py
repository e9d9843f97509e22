"""Shrinking the input of one tick to round values, and choosing which of its features to show."""

import math
from collections.abc import Callable, Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from functools import partial

from xrl_rules.ir.features import Feature, FeatureType, Value
from xrl_rules.ir.floats import round32, shortest32
from xrl_rules.verification.engines.boxes import point_in, whole_domain

Point = list[float]
"""One input: a number for each feature, by position, with NaN for a missing value."""

_ROUND_MAGNITUDES = (1, 2, 5, 10, 100, 1000, 1e6, 0.5, 0.1, 0.01, 0.001)
_FLOAT64_DIGITS = 17


def shrink(features: tuple[Feature, ...], point: Point, shows: Callable[[Point], bool]) -> Point:
    """Shrink an input for which `shows` is true, such as a counterexample, and return the shrunk copy.

    One feature at a time moves to zero or to a rounder value, for as long as `shows` stays true.
    """
    point = list(point)
    origin = _origin(features)
    changed = True
    while changed:
        changed = False
        for at, feature in enumerate(features):
            current = point[at]
            for value in _simpler_values(feature, current, origin[at]):
                point[at] = value
                if shows(point):
                    changed = True
                    break
                point[at] = current
    return point


def inputs_by_name(features: tuple[Feature, ...], point: Point) -> dict[str, Value]:
    """Return an input as a user would write it: a mapping from each feature's name to its value."""
    return {feature.name: feature.decode(value) for feature, value in zip(features, point, strict=True)}


def notable_features(features: tuple[Feature, ...], point: Point, mentioned: set[str]) -> tuple[str, ...]:
    """Return the names of the features worth showing: those `mentioned`, and those away from their simplest value."""
    origin = _origin(features)
    return tuple(
        feature.name for at, feature in enumerate(features) if feature.name in mentioned or point[at] != origin[at]
    )


def _origin(features: tuple[Feature, ...]) -> Point:
    """Return the simplest input, in which each feature has its value nearest to zero."""
    return point_in(features, whole_domain(features))


def _simpler_values(feature: Feature, value: float, simplest: float) -> Iterator[float]:
    """Yield values of the feature that are simpler than `value`, the simplest first."""
    if value == simplest:
        return
    yield simplest
    if math.isnan(value):
        return
    as_stored = round32 if feature.kind is FeatureType.FLOAT32 else float
    candidates = {as_stored(number) for number in _round_numbers(value)}
    valid = [number for number in candidates if feature.contains(number)]
    complexity = partial(_complexity, feature)
    limit = complexity(value)
    yield from sorted((number for number in valid if complexity(number) < limit), key=complexity)


def _round_numbers(value: float) -> Iterator[float]:
    """Yield common round numbers with the value's sign, and the value's neighbours at each number of digits."""
    for magnitude in _ROUND_MAGNITUDES:
        yield math.copysign(magnitude, value)
    exact = Decimal(value)
    for digits in range(-1, _FLOAT64_DIGITS):
        unit = Decimal(1).scaleb(exact.adjusted() - digits)
        below = exact.quantize(unit, ROUND_FLOOR)
        above = exact.quantize(unit, ROUND_CEILING)
        yield from map(float, (below, above, below - unit, above + unit))


def _complexity(feature: Feature, value: float) -> tuple[int, float]:
    """Return a sort key by which values with fewer digits come first, and then smaller ones."""
    written = shortest32(value) if feature.kind is FeatureType.FLOAT32 else value
    _, digits, exponent = Decimal(repr(written)).normalize().as_tuple()
    decimal_places = max(-int(exponent), 0)
    excess_zeros = max(int(exponent) - 3, 0)  # 1000 is as simple as 1
    return 2 * len(digits) + decimal_places + excess_zeros, abs(value)
