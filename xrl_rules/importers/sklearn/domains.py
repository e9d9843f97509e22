"""The features of a scikit-learn model: what the caller declares, and else what its steps take."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from decimal import ROUND_DOWN, Context
from functools import cache
from typing import Any

import numpy as np

from xrl_rules.errors import UnsupportedError, XrlError, did_you_mean
from xrl_rules.importers.sklearn.categorical import with_codes
from xrl_rules.importers.sklearn.columns import GAPS, LARGEST, Column, Rest, Source
from xrl_rules.importers.sklearn.precision import float32_features
from xrl_rules.importers.sklearn.preprocessing import refuse_blanks, require_numbers, require_width, through
from xrl_rules.importers.sklearn.tree_arrays import Split
from xrl_rules.ir.features import OTHER, Feature, FeatureType, is_missing
from xrl_rules.ir.values import NONE
from xrl_rules.language.reader import read_feature

EVERY_OTHER = "*"
_DTYPES = {FeatureType.BOOL: np.bool_, FeatureType.INT: np.int64, FeatureType.FLOAT32: np.float32}


class Inputs:
    """`sources` are the original features in order, and `columns` what the steps make of them for the tree."""

    def __init__(self, steps: list[Any], tree: Any, splits: list[Split], names: list[str], declarations: Any) -> None:
        self.steps, self.tree, self.splits, self.names = steps, tree, splits, names
        self.declared = _declared(declarations, names)
        if EVERY_OTHER not in names and (usual := self.declared.pop(EVERY_OTHER, None)):
            numeric = (source.name for source in self._followed(frozenset())[0] if not source.is_text)
            self.declared = dict.fromkeys(numeric, usual) | self.declared
        followed = cache(self._followed)
        self.float32 = float32_features(lambda narrow: followed(narrow)[1], self.declared, splits)
        self.sources, self.columns = followed(self.float32)
        self._telling_gaps_apart = self._sources_that_tell_gaps_apart()
        for source in self._telling_gaps_apart:
            declared = self.declared.get(source.name)
            source.none_is_a_category = source.is_text and (declared is None or NONE in declared.members)

    def _sources_that_tell_gaps_apart(self) -> set[Source]:
        """Those in which the model takes both None and NaN, and some split sends them different ways."""
        suspects = {at: column for at, column in enumerate(self.columns) if _keeps_gaps_apart(column)}
        splits = (split for split in self.splits if split.column in suspects)
        return {suspects[split.column].source for split in splits if _parts_gaps(split, suspects[split.column])}

    def _followed(self, float32: frozenset[str]) -> tuple[list[Source], list[Column]]:
        """The sources, and the columns that reach the tree's splits if the named features come as float32."""
        sources = list(map(Source, self.names))
        columns = [Column(source, self._dtype(source.name, float32), dict(GAPS)) for source in sources]
        columns = through(self.steps, columns)
        require_width(self.tree, columns)
        columns = [column.as_numbers() for column in with_codes(self.tree, columns)]
        require_numbers(self.tree, columns)
        takes_nan = self.tree.__sklearn_tags__().input_tags.allow_nan
        for column in columns:
            if column.sparse or not takes_nan:
                refuse_blanks(self.tree, column)
        return sources, columns

    def _dtype(self, name: str, float32: frozenset[str]) -> Any:
        """The type of a feature's data. One that is declared whole may still be a column of a float32 array."""
        kind = self.declared[name].kind if name in self.declared else None
        if name in float32 and kind is not FeatureType.FLOAT64:
            return np.float32
        return _DTYPES.get(kind, np.float64) if kind else np.float64

    def features(self, missing: bool | Collection[str] | None, with_gaps: set[int]) -> tuple[Feature, ...]:
        """The policy's features. `with_gaps` has the columns in which the tree shows that it met NaN."""
        optional = self._asked_to_be_optional(missing) | self._optional_by_default(with_gaps)
        extents = dict.fromkeys(self.sources, (-math.inf, math.inf))
        for column in self.columns:
            (low, high), (least, most) = extents[column.source], column.extent()
            extents[column.source] = max(low, least), min(high, most)
        return tuple(self._feature(source, source.name in optional, *extents[source]) for source in self.sources)

    def _asked_to_be_optional(self, missing: bool | Collection[str] | None) -> set[str]:
        if not isinstance(missing, Iterable):
            willing = [source.name for source in self.sources if source.gap not in source.refused]
            missing = (willing or self.names) if missing else ()
        names = {missing} if isinstance(missing, str) else set(missing)
        _require_names(names, self.names)
        return names

    def _optional_by_default(self, with_gaps: set[int]) -> set[str]:
        """The features for which the model was fitted to handle gaps.

        Where None and NaN go different ways, one missing value would be wrong for one of them. So that needs a member
        for None.
        """
        expecting = {source for source in self.sources if source.expected_gap}
        for at in with_gaps:
            column = self.columns[at]
            if is_missing(column.points[column.source.gap]):
                expecting.add(column.source)
        accepting = {source for source in expecting if source.gap not in source.refused}
        ambiguous = {source for source in self._telling_gaps_apart if not source.none_is_a_category}
        return {source.name for source in accepting - ambiguous}

    def _feature(self, source: Source, optional: bool, low: float, high: float) -> Feature:
        declared = self.declared.get(source.name)
        feature = replace(declared, name=source.name) if declared else _usual(source, source.name in self.float32)
        if source.is_text:
            _require_categories(feature, source)
        missing = feature.missing or optional
        if missing and (refuser := source.refused.get(source.gap)):
            raise UnsupportedError(f"this {refuser} refuses missing values, so '{source.name}' cannot be missing")
        low, high = _rounded_inward(low), _rounded_inward(high)
        if feature.kind is FeatureType.FLOAT64:
            low, high = max(low, -LARGEST), min(high, LARGEST)
        if feature.whole or (low <= feature.low and feature.high <= high):
            return feature if missing == feature.missing else replace(feature, missing=missing)
        return replace(feature, low=max(feature.low, low), high=min(feature.high, high), missing=missing)


def _keeps_gaps_apart(column: Column) -> bool:
    """Whether None and NaN are both accepted, and do not both reach the tree as a missing value."""
    return column.source.refused.keys().isdisjoint(GAPS) and not all(is_missing(column.points[gap]) for gap in GAPS)


def _parts_gaps(split: Split, column: Column) -> bool:
    on_none, on_nan = column.points[Rest.NONE], column.points[Rest.NAN]
    return split.goes_left(on_none) != split.goes_left(on_nan)


def _declared(declarations: Any, names: list[str]) -> dict[str, Feature]:
    if not isinstance(declarations, Mapping):
        listed = list(declarations or ())
        if not all(isinstance(feature, Feature) for feature in listed):
            raise XrlError('features maps names to declarations, as in {"age": "int in [0, 120]"}')
        declarations = {feature.name: feature for feature in listed}
    _require_names(set(declarations) - {EVERY_OTHER}, names)
    for name, domain in declarations.items():
        if not isinstance(domain, str | Feature):
            raise XrlError(f"declare '{name}' with text such as \"float32 in [0, 1]\", not {domain!r}")
    return {name: read_feature(name, text) if isinstance(text, str) else text for name, text in declarations.items()}


def _require_names(given: set[str], names: list[str]) -> None:
    for name in sorted(given.difference(names), key=str):
        raise XrlError(f"the model has no feature '{name}'; {did_you_mean(str(name), names)}".strip("; "))


def _usual(source: Source, comes_as_float32: bool) -> Feature:
    """The feature if it is not declared.

    A number is float32 if it comes as one, or if the tree's own rounding is the first thing that happens to it.
    """
    values, closed = source.accepted, Rest.OTHER in source.refused
    if source.is_text:
        members = list(map(str, values))
        if source.none_is_a_category:
            members.append(NONE)
        if not closed:
            members.append(OTHER)
        return Feature(source.name, FeatureType.ENUM, members=tuple(members))
    if source.encoded and values:
        if all(isinstance(value, bool) for value in values):
            return Feature(source.name, FeatureType.BOOL)
        if closed and all(value == int(value) for value in values):
            return Feature(source.name, FeatureType.INT, min(values), max(values))
        if all(isinstance(value, int) for value in values):
            return Feature(source.name, FeatureType.INT)
    untouched = source.scaler is None and not source.values
    return Feature(source.name, FeatureType.FLOAT32 if comes_as_float32 or untouched else FeatureType.FLOAT64)


def _require_categories(feature: Feature, source: Source) -> None:
    """A declared enumeration may list fewer categories or more, if each of its members stands for one outcome."""
    place, members, accepted = f"feature '{source.name}'", set(feature.members) - {NONE}, set(source.accepted)
    if not members:
        raise XrlError(f"{place}: the model takes text there, so declare it as an enumeration, or not at all")
    if (refuser := source.refused.get(Rest.OTHER)) and (unknown := sorted(members - accepted)):
        raise XrlError(f"{place}: the model's {refuser} refuses the category {unknown[0]!r}")
    if OTHER in members and (lost := sorted(accepted - members, key=str)):
        raise XrlError(f"{place}: the model knows the category {lost[0]!r}, so {OTHER} cannot stand for it")


def _rounded_inward(end: float) -> float:
    """To one digit, since nobody's data comes near the point of overflow."""
    return float(Context(prec=1, rounding=ROUND_DOWN).create_decimal(end))
