"""The sides of a tree's splits as tests on the original features."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from xrl_rules.analysis.intervals import opposite
from xrl_rules.importers.sklearn.columns import Column, Rest, Source
from xrl_rules.importers.sklearn.tree_arrays import Split
from xrl_rules.ir.conditions import FALSE, TRUE, Compare, Condition, Flag, IsMissing, Not, Ref, all_of, any_of
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.floats import cut32, floor32
from xrl_rules.ir.values import NONE


class Splits:
    """Writes either side of any of the given splits as a test on the feature that its column comes from."""

    def __init__(self, columns: list[Column], features: Iterable[Feature], splits: Iterable[Split]) -> None:
        named = {feature.name: feature for feature in features}
        self.columns, self.features = columns, [named[column.source.name] for column in columns]
        self.plain = {
            at: Ref(feature.name)
            for at, (column, feature) in enumerate(zip(columns, self.features, strict=True))
            if feature.kind is FeatureType.FLOAT32
            and not (feature.missing or column.steps or column.source.values or column.discrete)
        }
        self.scaled: defaultdict[int, dict[float, float]] = defaultdict(dict)
        scaled = {at for at, column in enumerate(columns) if column.is_scaled}
        for split in splits:
            if split.column in scaled:
                self.scaled[split.column][split.threshold] = math.nan
        for at, cuts in self.scaled.items():
            cuts.update(zip(list(cuts), columns[at].cuts(list(cuts)), strict=True))

    def side(self, split: Split, left: bool) -> Condition:
        """The test that holds for the inputs which go to the left child, or else for those which go to the right.

        scikit-learn rounds what it compares to float32, whatever the feature's kind.
        """
        at, threshold = split.column, split.threshold
        if at in self.plain and math.isfinite(cut := floor32(threshold)):
            return Compare(self.plain[at], "<=" if left else ">", cut)
        column, feature = self.columns[at], self.features[at]

        def here(value: float | None) -> bool:
            return split.goes_left(value) == left

        with_missing = here(column.points[column.source.gap])
        if column.discrete:
            others = here(column.points[Rest.OTHER])
            apart = (key for key, value in column.points.items() if here(value) != others)
            listed = _among(feature, _numbers(feature, apart), with_missing != others)
            return _unless(feature, listed) if others else listed
        if at in self.scaled:
            cut = feature.floor(self.scaled[at][threshold])
        else:
            cut = floor32(threshold) if feature.kind is FeatureType.FLOAT32 else feature.floor(cut32(threshold))
        test = _beside(feature, cut, left, with_missing)
        for marker in _numbers(feature, column.points) if column.source.values else ():  # such as -1 for "missing"
            if (comes := here(column.points[marker])) != ((marker <= cut) == left):
                equal = _among(feature, [marker], False)
                test = any_of([test, equal]) if comes else all_of([test, _unless(feature, equal)])
        return test


def known_category(feature: Feature, source: Source) -> Condition:
    """Where an encoder raises on a number that the feature's domain cannot leave out, this does not hold."""
    if source.is_text or Rest.OTHER not in source.refused:
        return TRUE
    numbers = _numbers(feature, source.accepted)
    complete = feature.whole and len(numbers) > feature.most - feature.least
    return TRUE if complete else _among(feature, numbers, True)


def _numbers(feature: Feature, values: Iterable[Any]) -> list[float]:
    """The values that are in the feature's domain, as it stores them."""
    given = [NONE if value is Rest.NONE else value for value in values if value not in (Rest.NAN, Rest.OTHER)]
    numbers = [feature.members.index(v) if isinstance(v, str) else v for v in given if _could_be(feature, v)]
    return sorted(map(float, numbers))


def _could_be(feature: Feature, value: Any) -> bool:
    if isinstance(value, str):
        return value in feature.members
    return bool(feature.least <= value <= feature.most and feature.floor(float(value)) == value)


def _among(feature: Feature, numbers: list[float], with_missing: bool) -> Condition:
    if feature.kind is FeatureType.BOOL and len(numbers) == 1:
        return _beside(feature, 0.0, numbers == [0], with_missing)
    return any_of([*(Compare(Ref(feature.name), "==", number) for number in numbers), _missing(feature, with_missing)])


def _unless(feature: Feature, test: Condition) -> Condition:
    return opposite(test, {feature.name: feature})


def _beside(feature: Feature, cut: float, left: bool, with_missing: bool) -> Condition:
    """The values up to the cut, or those above it."""
    ref = Ref(feature.name)
    if feature.kind is FeatureType.ENUM:
        return _among(feature, [float(at) for at in range(len(feature.members)) if (at <= cut) == left], with_missing)
    if math.isinf(cut):
        if (cut > 0) != left:
            return _missing(feature, with_missing)
        return TRUE if with_missing else Not(IsMissing(ref))
    if feature.kind is FeatureType.BOOL and cut == 0:
        right = any_of([Flag(ref), _missing(feature, with_missing != left)])
        return _unless(feature, right) if left else right
    return any_of([Compare(ref, "<=" if left else ">", cut), _missing(feature, with_missing)])


def _missing(feature: Feature, goes_here: bool) -> Condition:
    return IsMissing(Ref(feature.name)) if goes_here and feature.missing else FALSE
