"""The features of a scikit-learn model: what the caller declares, and else what its steps take."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from decimal import ROUND_DOWN, Context
from typing import Any

import numpy as np

from xrl_rules.errors import UnsupportedError, XrlError, did_you_mean
from xrl_rules.importers.columns import LARGEST, Column, Rest, Source
from xrl_rules.importers.preprocessing import refuse_blanks, require_numbers, require_width, through
from xrl_rules.ir.features import OTHER, Feature, Kind, is_missing
from xrl_rules.language.reader import read_feature

EVERY_OTHER = "*"
_DTYPES = {Kind.BOOL: np.bool_, Kind.INT: np.int64, Kind.FLOAT32: np.float32}


class Inputs:
    """`sources` are the original features in order, and `columns` what the steps make of them for the tree."""

    def __init__(self, steps: list[Any], tree: Any, names: list[str], declarations: Any) -> None:
        self.declared = _declared(declarations, names)
        if EVERY_OTHER not in names and (usual := self.declared.pop(EVERY_OTHER, None)):
            numeric = (source.name for source in self._followed(steps, names)[0] if not source.is_text)
            self.declared = dict.fromkeys(numeric, usual) | self.declared
        self.sources, self.columns = self._followed(steps, names)
        require_width(tree, self.columns)
        require_numbers(tree, self.columns)
        takes_nan = tree.__sklearn_tags__().input_tags.allow_nan
        for column in (column for column in self.columns if column.sparse or not takes_nan):
            refuse_blanks(tree, column)

    def _followed(self, steps: list[Any], names: list[str]) -> tuple[list[Source], list[Column]]:
        sources = list(map(Source, names))
        dtypes = {name: _DTYPES.get(feature.kind, np.float64) for name, feature in self.declared.items()}
        columns = [Column(source, dtypes.get(source.name, np.float64), {Rest.MISSING: math.nan}) for source in sources]
        return sources, through(steps, columns)

    def features(self, missing: bool | Collection[str] | None, met_missing: set[int]) -> tuple[Feature, ...]:
        """`met_missing` has the columns in which the tree shows that it met NaN."""
        sources, extents = self.sources, dict.fromkeys(self.sources, (-math.inf, math.inf))
        willing = [source.name for source in sources if Rest.MISSING not in source.refused]
        if not isinstance(missing, Iterable):
            missing = (willing or [source.name for source in sources]) if missing else ()
        optional = {missing} if isinstance(missing, str) else set(missing)
        _require_names(optional, [source.name for source in sources])
        for at, column in enumerate(self.columns):
            column.source.expects_missing |= at in met_missing and is_missing(column.points[Rest.MISSING])
            (low, high), (least, most) = extents[column.source], column.extent()
            extents[column.source] = max(low, least), min(high, most)
        return tuple(self._feature(source, source.name in optional, *extents[source]) for source in sources)

    def _feature(self, source: Source, optional: bool, low: float, high: float) -> Feature:
        declared = self.declared.get(source.name)
        feature = replace(declared, name=source.name) if declared else _usual(source)
        if source.is_text:
            _require_categories(feature, source)
        if (refuser := source.refused.get(Rest.MISSING)) and (optional or feature.missing):
            raise UnsupportedError(f"this {refuser} refuses missing values, so '{source.name}' cannot be missing")
        missing = feature.missing or optional or (source.expects_missing and not refuser)
        low, high = _rounded_inward(low), _rounded_inward(high)
        if feature.kind is Kind.FLOAT64:
            low, high = max(low, -LARGEST), min(high, LARGEST)
        if feature.whole or (low <= feature.low and feature.high <= high):
            return feature if missing == feature.missing else replace(feature, missing=missing)
        return replace(feature, low=max(feature.low, low), high=min(feature.high, high), missing=missing)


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


def _usual(source: Source) -> Feature:
    """float32 is exact only where the tree's own rounding is the first thing that happens to a number."""
    values, closed = source.accepted, Rest.OTHER in source.refused
    if source.is_text:
        return Feature(source.name, Kind.ENUM, members=(*map(str, values), *[OTHER] * (not closed)))
    if source.encoded and values:
        if all(isinstance(value, bool) for value in values):
            return Feature(source.name, Kind.BOOL)
        if closed and all(value == int(value) for value in values):
            return Feature(source.name, Kind.INT, min(values), max(values))
        if all(isinstance(value, int) for value in values):
            return Feature(source.name, Kind.INT)
    return Feature(source.name, Kind.FLOAT64 if source.scaled or source.values else Kind.FLOAT32)


def _require_categories(feature: Feature, source: Source) -> None:
    """A declared enumeration may list fewer categories or more, if each of its members stands for one outcome."""
    place, members, accepted = f"feature '{source.name}'", set(feature.members), set(source.accepted)
    if not members:
        raise XrlError(f"{place}: the model takes text there, so declare it as an enumeration, or not at all")
    if (refuser := source.refused.get(Rest.OTHER)) and (unknown := sorted(members - accepted)):
        raise XrlError(f"{place}: the model's {refuser} refuses the category {unknown[0]!r}")
    if OTHER in members and (lost := sorted(accepted - members, key=str)):
        raise XrlError(f"{place}: the model knows the category {lost[0]!r}, so {OTHER} cannot stand for it")


def _rounded_inward(end: float) -> float:
    """To one digit, since nobody's data comes near the point of overflow."""
    return float(Context(prec=1, rounding=ROUND_DOWN).create_decimal(end))
