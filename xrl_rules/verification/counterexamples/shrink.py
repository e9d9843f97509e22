"""Making an input that shows something as plain as it can be: few features set, and round values."""

import math
from collections.abc import Callable, Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from fractions import Fraction
from typing import NamedTuple

from xrl_rules.ir.features import Feature, FeatureType, Value
from xrl_rules.ir.floats import round32, shortest32
from xrl_rules.runner.interpreter import Interpreter, step
from xrl_rules.verification.engines.boxes import point_in, whole_domain

Point = list[float]


class Replay(NamedTuple):
    status: int
    chances: dict[int, Fraction]
    rule: int


def replay(machine: Interpreter, point: Point) -> Replay:
    offers = [0] * machine.most_offers
    status, action, rule, offered = step(machine.cells, machine.entry, point, machine.default, 0, offers)
    return Replay(status, machine.chances(action, offers[:offered]), rule)


def plainest(features: tuple[Feature, ...], point: Point, shows: Callable[[Point], bool]) -> Point:
    """Move one feature at a time to a rounder value, for as long as the point still shows the same."""
    point, neutral = list(point), point_in(features, whole_domain(features))
    changed = True
    while changed:
        changed = False
        for at, feature in enumerate(features):
            current = point[at]
            for value in _rounder(feature, current, neutral[at]):
                point[at] = value
                if shows(point):
                    changed = True
                    break
            else:
                point[at] = current
    return point


def named(features: tuple[Feature, ...], point: Point) -> dict[str, Value]:
    return {feature.name: feature.decode(value) for feature, value in zip(features, point, strict=True)}


def notable(features: tuple[Feature, ...], point: Point, mentioned: set[str]) -> tuple[str, ...]:
    """The features worth showing: those mentioned, and those that are not at their value nearest to zero."""
    neutral = point_in(features, whole_domain(features))
    return tuple(f.name for at, f in enumerate(features) if f.name in mentioned or point[at] != neutral[at])


def _rounder(feature: Feature, value: float, neutral: float) -> Iterator[float]:
    """The values in the domain that are plainer than `value`, the plainest first."""
    if value == neutral:
        return
    yield neutral
    if math.isnan(value):
        return
    stored = round32 if feature.kind is FeatureType.FLOAT32 else float
    nearby = {stored(candidate) for candidate in _nearby(value)}
    fitting = (v for v in nearby if feature.least <= v <= feature.most and feature.floor(v) == v)
    yield from sorted(
        (v for v in fitting if _cost(feature, v) < _cost(feature, value)), key=lambda v: _cost(feature, v)
    )


def _nearby(value: float) -> Iterator[float]:
    sign = math.copysign(1, value)
    yield from (sign * small for small in (1, 2, 5, 10, 100, 1000, 1e6, 0.5, 0.1, 0.01, 0.001))
    exact = Decimal(value)
    for digits in range(-1, 17):
        unit = Decimal(1).scaleb(exact.adjusted() - digits)
        below, above = (exact.quantize(unit, rounding) for rounding in (ROUND_FLOOR, ROUND_CEILING))
        yield from map(float, (below, above, below - unit, above + unit))


def _cost(feature: Feature, value: float) -> tuple[int, float]:
    """Fewer digits are plainer, counting those after the point and a long row of zeros; then smaller is."""
    written = shortest32(value) if feature.kind is FeatureType.FLOAT32 else value
    _, digits, exponent = Decimal(repr(written)).normalize().as_tuple()
    return 2 * len(digits) + max(-int(exponent), int(exponent) - 3, 0), abs(value)
