"""Conditions on one feature as intervals, so that they can be merged, and negated without a `not`."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from xrl_rules.ir.conditions import (
    FALSE,
    OPPOSITE,
    TRUE,
    Compare,
    Condition,
    Flag,
    IsMissing,
    Not,
    Or,
    Ref,
    all_of,
    any_of,
    negation,
)
from xrl_rules.ir.features import Feature, FeatureType

Features = Mapping[str, Feature]
"""Features by name."""


class Interval(NamedTuple):
    """The values of one feature that are above `low` and at most `high`, and also a missing value if `missing`.

    `lower` and `upper` are the comparisons that gave the two ends, kept so that numbers print as they were written.
    """

    feature: Feature
    low: float
    high: float
    missing: bool
    lower: Compare | None = None
    upper: Compare | None = None

    @property
    def has_values(self) -> bool:
        """Whether some value of the feature's domain, other than a missing one, lies in the interval."""
        return self.low < self.high and self.low < self.feature.most and self.high >= self.feature.least

    def intersection(self, other: Self) -> "Interval":
        """The values that are in both this interval and another one on the same feature."""
        from_below = self if self.low >= other.low else other
        from_above = self if self.high <= other.high else other
        missing = self.missing and other.missing
        return Interval(self.feature, from_below.low, from_above.high, missing, from_below.lower, from_above.upper)

    def covers(self, other: "Interval") -> bool:
        """Whether every value of the feature's domain that is in the other interval is in this one too."""
        if other.missing and not self.missing:
            return False
        covers_low_end = self.low <= other.low or self.low < self.feature.least
        covers_high_end = self.high >= other.high or self.high >= self.feature.most
        return (covers_low_end and covers_high_end) or not other.has_values

    def complement(self) -> "Interval | None":
        """The rest of the feature's domain, or None if that is two intervals."""
        feature = self.feature
        missing = feature.missing and not self.missing
        if self.low >= self.high:
            return Interval(feature, -math.inf, math.inf, missing)
        if self.lower and self.upper:
            return None
        end = self.lower or self.upper
        if end:
            return _from_comparison(feature, _negate_operator(end), missing)
        return Interval(feature, math.inf, math.inf, missing)

    def test(self) -> Condition:
        """The condition that holds for exactly the values in the interval, in the form that reads best."""
        feature = self.feature
        ref = Ref(feature.name)
        if not self.has_values:
            return IsMissing(ref) if self.missing else FALSE
        if feature.kind is FeatureType.BOOL and self.high < 1 and self.missing == feature.missing:
            return Not(Flag(ref))
        in_range = self._range_condition(ref)
        if self.missing:
            return any_of([in_range, IsMissing(ref)])
        if in_range == TRUE and feature.missing:
            return Not(IsMissing(ref))
        return in_range

    def _range_condition(self, ref: Ref) -> Condition:
        """The condition that a value which is not missing lies between the two ends."""
        if self.feature.kind is FeatureType.BOOL:
            if self.low >= 0:
                return Flag(ref)
            return Compare(ref, "==", 0.0) if self.high < 1 else TRUE
        ends = [self.lower] if self.lower is self.upper else [self.lower, self.upper]  # one `==` gives both ends
        return all_of(end for end in ends if end)


def full_interval(feature: Feature) -> Interval:
    """The interval that holds the whole domain of a feature."""
    return Interval(feature, -math.inf, math.inf, feature.missing)


def interval_of(condition: Condition, features: Features) -> Interval | None:
    """A condition as an interval on one feature, or None if it is not one."""
    match condition:
        case Compare(Ref(name, None), operator) if operator != "!=":
            return _from_comparison(features[name], condition, missing=False)
        case Flag(Ref(name, None) as ref):
            return _from_comparison(features[name], Compare(ref, ">", 0.0), missing=False)
        case IsMissing(Ref(name, None)):
            return Interval(features[name], math.inf, math.inf, features[name].missing)
        case Not(operand):
            inner = interval_of(operand, features)
            return None if inner is None else inner.complement()
        case Or((values, IsMissing(Ref(name, None)))):
            inner = interval_of(values, features)
            if inner and inner.feature.name == name:
                return inner._replace(missing=inner.feature.missing)
    return None


def opposite(condition: Condition, features: Features) -> Condition:
    """The negation of a condition, written without a `not` where a comparison can say it: `x <= 1` for `x > 1`."""
    interval = interval_of(condition, features)
    complement = None if interval is None else interval.complement()
    if complement:
        return complement.test()
    match condition:
        case Compare(Ref(name, None)) if not features[name].missing:
            return _negate_operator(condition)
    return negation(condition)


def merge_intervals(conditions: Iterable[Condition | Interval]) -> list[Condition | Interval]:
    """The conditions without repeats, and with all intervals on one feature intersected in the place of the first."""
    found: dict[object, Condition | Interval] = {}
    for condition in conditions:
        if isinstance(condition, Interval):
            earlier = found.get(condition.feature.name)
            found[condition.feature.name] = (
                earlier.intersection(condition) if isinstance(earlier, Interval) else condition
            )
        else:
            found[condition] = condition
    return list(found.values())


def _negate_operator(comparison: Compare) -> Compare:
    return Compare(comparison.feature, OPPOSITE[comparison.operator], comparison.value)


def _from_comparison(feature: Feature, comparison: Compare, missing: bool) -> Interval:
    """The interval for a comparison other than `!=`."""
    value = comparison.value
    match comparison.operator:
        case "<=":
            return Interval(feature, -math.inf, feature.floor(value), missing, upper=comparison)
        case ">":
            return Interval(feature, feature.floor(value), math.inf, missing, lower=comparison)
        case "<":
            return Interval(feature, -math.inf, feature.below(value), missing, upper=comparison)
        case ">=":
            return Interval(feature, feature.below(value), math.inf, missing, lower=comparison)
    return Interval(feature, feature.below(value), feature.floor(value), missing, lower=comparison, upper=comparison)
