"""Tests on one feature as intervals, so that they can be merged and negated without a `not`."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from xrl_rules.ir import conditions as c
from xrl_rules.ir.conditions import OPPOSITE, Compare, Condition, Flag, IsMissing, Not, Or, Ref
from xrl_rules.ir.features import Feature, FeatureType

Features = Mapping[str, Feature]


class Bound(NamedTuple):
    """The values above `low` and up to `high`, and a missing one if `missing`.

    `lower` and `upper` are the tests that gave the two ends, kept so that numbers print as they were written.
    """

    feature: Feature
    low: float
    high: float
    missing: bool
    lower: Compare | None = None
    upper: Compare | None = None

    @property
    def has_values(self) -> bool:
        return self.low < self.high and self.low < self.feature.most and self.high >= self.feature.least

    def intersection(self, other: Self) -> "Bound":
        lower, upper = self if self.low >= other.low else other, self if self.high <= other.high else other
        missing = self.missing and other.missing
        return Bound(self.feature, lower.low, upper.high, missing, lower.lower, upper.upper)

    def covers(self, other: "Bound") -> bool:
        feature = self.feature
        above = self.low <= other.low or self.low < feature.least
        below = self.high >= other.high or self.high >= feature.most
        return self.missing >= other.missing and ((above and below) or not other.has_values)

    def complement(self) -> "Bound | None":
        """Everything else in the domain, if that is one interval."""
        feature, missing = self.feature, self.feature.missing and not self.missing
        if self.low >= self.high:
            return Bound(feature, -math.inf, math.inf, missing)
        if self.lower and self.upper:
            return None
        if end := self.lower or self.upper:
            return _compared(feature, Compare(end.feature, OPPOSITE[end.operator], end.value), missing)
        return Bound(feature, math.inf, math.inf, missing)

    def test(self) -> Condition:
        feature, ref = self.feature, Ref(self.feature.name)
        if not self.has_values:
            return IsMissing(ref) if self.missing else c.FALSE
        ends = [self.lower] if self.lower is self.upper else [self.lower, self.upper]
        values = c.all_of(end for end in ends if end)
        if feature.kind is FeatureType.BOOL:
            if self.high < 1 and self.missing == feature.missing:
                return Not(Flag(ref))
            values = Flag(ref) if self.low >= 0 else Compare(ref, "==", 0.0) if self.high < 1 else c.TRUE
        if values == c.TRUE and feature.missing and not self.missing:
            return Not(IsMissing(ref))
        return c.any_of([values, IsMissing(ref)]) if self.missing else values


def everything(feature: Feature) -> Bound:
    return Bound(feature, -math.inf, math.inf, feature.missing)


def bound_of(test: Condition, features: Features) -> Bound | None:
    """The test as an interval, if it is one."""
    match test:
        case Compare(Ref(name, None), operator) if operator != "!=":
            return _compared(features[name], test, missing=False)
        case Flag(Ref(name, None) as ref):
            return _compared(features[name], Compare(ref, ">", 0.0), missing=False)
        case IsMissing(Ref(name, None)):
            return Bound(features[name], math.inf, math.inf, features[name].missing)
        case Not(operand):
            inner = bound_of(operand, features)
            return inner and inner.complement()
        case Or((values, IsMissing(Ref(name, None)))):
            inner = bound_of(values, features)
            if inner and inner.feature.name == name:
                return inner._replace(missing=inner.feature.missing)
    return None


def opposite(test: Condition, features: Features) -> Condition:
    """The negation, without a `not` where a comparison can say it."""
    if (bound := bound_of(test, features)) and (complement := bound.complement()):
        return complement.test()
    if isinstance(test, Compare) and test.feature.variable is None and not features[test.feature.name].missing:
        return Compare(test.feature, OPPOSITE[test.operator], test.value)
    return c.negation(test)


def merged(conditions: Iterable[Condition | Bound]) -> list[Condition | Bound]:
    """The conditions, with all bounds on one feature merged into the first."""
    found: dict[object, Condition | Bound] = {}
    for condition in conditions:
        if isinstance(condition, Bound):
            earlier = found.get(condition.feature.name)
            found[condition.feature.name] = earlier.intersection(condition) if isinstance(earlier, Bound) else condition
        else:
            found[condition] = condition
    return list(found.values())


def _compared(feature: Feature, test: Compare, missing: bool) -> Bound:
    low, high = -math.inf, math.inf
    if test.operator[0] != "<":
        low = feature.floor(test.value) if test.operator == ">" else feature.below(test.value)
    if test.operator[0] != ">":
        high = feature.below(test.value) if test.operator == "<" else feature.floor(test.value)
    lower, upper = None if test.operator[0] == "<" else test, None if test.operator[0] == ">" else test
    return Bound(feature, low, high, missing, lower, upper)
