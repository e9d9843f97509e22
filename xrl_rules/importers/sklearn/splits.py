"""Writing each side of a tree's splits as a condition on a raw feature, in that feature's own units."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from xrl_rules.analysis.intervals import opposite
from xrl_rules.importers.sklearn.columns import Column, RawFeature, Special
from xrl_rules.importers.sklearn.tree_arrays import Split
from xrl_rules.ir.conditions import FALSE, TRUE, Compare, Condition, Flag, IsMissing, Not, Ref, all_of, any_of
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.floats import cut32, floor32
from xrl_rules.ir.values import NONE


class SplitConditions:
    """Writes the splits of one tree as conditions on the policy's features.

    It takes the columns that reach the tree, the policy's features, and all splits that it will be asked about. The
    thresholds on a scaled column are then converted to raw units together, which is much faster than one by one.
    """

    def __init__(self, columns: list[Column], features: Iterable[Feature], splits: Iterable[Split]) -> None:
        feature_by_name = {feature.name: feature for feature in features}
        self._columns = columns
        self._features = [feature_by_name[column.raw.name] for column in columns]
        self._plain_columns = {
            position: Ref(feature.name)
            for position, feature in enumerate(self._features)
            if _is_plain(columns[position], feature)
        }
        self._raw_thresholds = _raw_thresholds(columns, splits)

    def for_side(self, split: Split, left: bool) -> Condition:
        """Return the condition under which an input goes to the split's left child, or else to its right child."""
        position = split.column
        if position in self._plain_columns:
            bound = floor32(split.threshold)
            if math.isfinite(bound):
                return Compare(self._plain_columns[position], "<=" if left else ">", bound)
        if self._columns[position].is_discrete:
            return self._discrete_side(split, left)
        return self._numeric_side(split, left)

    def _discrete_side(self, split: Split, left: bool) -> Condition:
        """Write a side of a split on an encoded column, by listing the values that go another way than unknown ones."""
        column = self._columns[split.column]
        feature = self._features[split.column]
        takes = {key: split.goes_left(value) == left for key, value in column.lookup.items()}
        takes_unknown = takes[Special.OTHER]
        exceptions = _stored_numbers(feature, [key for key in takes if takes[key] != takes_unknown])
        is_exception = _one_of(feature, exceptions, or_missing=takes[column.raw.missing_kind] != takes_unknown)
        return _negate(feature, is_exception) if takes_unknown else is_exception

    def _numeric_side(self, split: Split, left: bool) -> Condition:
        """Write a side of a split as a bound on the feature, with exceptions for values that an imputer replaces."""
        column = self._columns[split.column]
        feature = self._features[split.column]
        bound = self._largest_going_left(split)
        takes_missing = split.goes_left(column.lookup[column.raw.missing_kind]) == left
        condition = _half_line(feature, bound, left=left, or_missing=takes_missing)
        markers = _stored_numbers(feature, column.lookup) if column.raw.values else []  # such as -1 for "missing"
        for marker in markers:
            takes_marker = split.goes_left(column.lookup[marker]) == left
            bound_takes_marker = (marker <= bound) == left
            if takes_marker == bound_takes_marker:
                continue
            is_marker = _one_of(feature, [marker], or_missing=False)
            if takes_marker:
                condition = any_of([condition, is_marker])
            else:
                condition = all_of([condition, _negate(feature, is_marker)])
        return condition

    def _largest_going_left(self, split: Split) -> float:
        """Return the largest value of the feature's type that a split sends left.

        scikit-learn rounds a value to float32 before it compares it, whatever the type of the feature.
        """
        feature = self._features[split.column]
        if split.column in self._raw_thresholds:
            return feature.floor(self._raw_thresholds[split.column][split.threshold])
        if feature.kind is FeatureType.FLOAT32:
            return floor32(split.threshold)
        return feature.floor(cut32(split.threshold))


def is_known_category(feature: Feature, raw: RawFeature) -> Condition:
    """Return the condition that a numeric feature is a category which its encoder knows, or is missing.

    It is just TRUE unless the encoder raises on unknown categories and the feature's domain has some.
    """
    if raw.is_text or Special.OTHER not in raw.refused:
        return TRUE
    numbers = _stored_numbers(feature, raw.accepted_values)
    fills_the_domain = feature.whole and len(numbers) > feature.most - feature.least
    return TRUE if fills_the_domain else _one_of(feature, numbers, or_missing=True)


def _is_plain(column: Column, feature: Feature) -> bool:
    """Whether the column is a float32 feature that is never missing and that no step changes, as most are."""
    is_changed = column.scalings or column.raw.values or column.is_discrete
    return feature.kind is FeatureType.FLOAT32 and not feature.missing and not is_changed


def _raw_thresholds(columns: list[Column], splits: Iterable[Split]) -> dict[int, dict[float, float]]:
    """For the position of each scaled column, map each threshold on it to the largest raw value that goes left."""
    scaled = {position for position, column in enumerate(columns) if column.is_scaled}
    thresholds: defaultdict[int, dict[float, None]] = defaultdict(dict)
    for split in splits:
        if split.column in scaled:
            thresholds[split.column][split.threshold] = None
    return {
        position: dict(zip(distinct, columns[position].raw_thresholds(list(distinct)), strict=True))
        for position, distinct in thresholds.items()
    }


def _stored_numbers(feature: Feature, keys: Iterable[Any]) -> list[float]:
    """Return the sorted numbers that a feature stores for those keys of a column's lookup that are in its domain."""
    numbers = []
    for key in keys:
        if key in (Special.NAN, Special.OTHER):
            continue
        value = NONE if key is Special.NONE else key
        if isinstance(value, str):
            if value in feature.members:
                numbers.append(float(feature.members.index(value)))
        elif feature.contains(float(value)) and float(value) == value:
            numbers.append(float(value))
    return sorted(numbers)


def _one_of(feature: Feature, numbers: list[float], *, or_missing: bool) -> Condition:
    """Return the condition that a feature has one of these values."""
    if feature.kind is FeatureType.BOOL and len(numbers) == 1:
        return _half_line(feature, 0.0, left=numbers == [0], or_missing=or_missing)
    equalities = [Compare(Ref(feature.name), "==", number) for number in numbers]
    return any_of([*equalities, _missing_if(feature, or_missing)])


def _half_line(feature: Feature, bound: float, *, left: bool, or_missing: bool) -> Condition:
    """Return the condition that a feature is at most the bound if `left`, and else that it is above the bound."""
    ref = Ref(feature.name)
    if feature.kind is FeatureType.ENUM:
        members = [float(index) for index in range(len(feature.members)) if (index <= bound) == left]
        return _one_of(feature, members, or_missing=or_missing)
    if math.isinf(bound):
        takes_every_number = (bound > 0) == left
        if not takes_every_number:
            return _missing_if(feature, or_missing)
        return TRUE if or_missing else Not(IsMissing(ref))
    if feature.kind is FeatureType.BOOL and bound == 0:
        goes_right = any_of([Flag(ref), _missing_if(feature, or_missing != left)])
        return _negate(feature, goes_right) if left else goes_right
    return any_of([Compare(ref, "<=" if left else ">", bound), _missing_if(feature, or_missing)])


def _missing_if(feature: Feature, wanted: bool) -> Condition:
    """Return the condition that the feature is missing, or FALSE if that is not wanted or cannot happen."""
    return IsMissing(Ref(feature.name)) if wanted and feature.missing else FALSE


def _negate(feature: Feature, condition: Condition) -> Condition:
    return opposite(condition, {feature.name: feature})
