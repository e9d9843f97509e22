"""Choosing the type and range of each feature of a model, from the caller's declarations or else from its steps."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from decimal import ROUND_DOWN, Context
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import get_tags

from xrl_rules.errors import UnsupportedError, XrlError, did_you_mean
from xrl_rules.importers.sklearn.categorical import with_category_codes
from xrl_rules.importers.sklearn.columns import LARGEST_INPUT, MISSING_VALUES, Column, RawFeature, Special
from xrl_rules.importers.sklearn.precision import float32_features
from xrl_rules.importers.sklearn.preprocessing import require_width, trace_steps
from xrl_rules.importers.sklearn.transformers import require_numbers
from xrl_rules.importers.sklearn.tree_arrays import Split
from xrl_rules.importers.sklearn.wrappers import stock_class_name
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.values import NONE, OTHER, is_missing
from xrl_rules.language.reader import read_feature

_WILDCARD = "*"  # in the declarations, it stands for every numeric feature that has none of its own
_DTYPES = {FeatureType.BOOL: np.bool_, FeatureType.INT: np.int64, FeatureType.FLOAT32: np.float32}


class _Trace(NamedTuple):
    raw_features: list[RawFeature]
    columns: list[Column]


class ModelInputs:
    """The inputs of a model, traced through its preprocessing steps to its tree.

    `names` are those of the inputs, and `declarations` is the `features` option of `from_sklearn`. Afterwards,
    `raw_features` has the inputs in order, and `columns` has what the steps make of them for the tree's splits.
    """

    def __init__(
        self, steps: list[Any], estimator: Any, splits: list[Split], *, names: list[str], declarations: Any
    ) -> None:
        self._steps = steps
        self._estimator = estimator
        self._names = names
        self._declared = _read_declarations(declarations, names)
        if _WILDCARD in self._declared and _WILDCARD not in names:
            self._expand_wildcard()

        trace = cache(self._trace)
        self._float32 = float32_features(lambda float32: trace(float32).columns, self._declared, splits)
        self.raw_features, self.columns = trace(self._float32)

        self._none_differs_from_nan = _features_where_none_differs_from_nan(self.columns, splits)
        for raw in self._none_differs_from_nan:
            declared = self._declared.get(raw.name)
            raw.none_is_a_category = raw.is_text and (declared is None or NONE in declared.members)

    def features(self, missing: bool | Collection[str] | None, trained_with_nan: set[int]) -> tuple[Feature, ...]:
        """Return the policy's features, in the order of the model's inputs.

        A feature may be missing if the option `missing` says so, or if the model was fitted to handle that.
        `trained_with_nan` has the positions of the tree's columns that had NaN in training. Raises `XrlError` if the
        model contradicts a declaration or the option.
        """
        optional = self._optional_by_request(missing) | self._optional_by_default(trained_with_nan)
        ranges = dict.fromkeys(self.raw_features, (-math.inf, math.inf))
        for column in self.columns:
            low, high = ranges[column.raw]
            least, most = column.input_range()
            ranges[column.raw] = max(low, least), min(high, most)
        return tuple(self._feature(raw, raw.name in optional, *ranges[raw]) for raw in self.raw_features)

    def _expand_wildcard(self) -> None:
        default = self._declared.pop(_WILDCARD)
        numeric = [raw.name for raw in self._trace(frozenset()).raw_features if not raw.is_text]
        self._declared = dict.fromkeys(numeric, default) | self._declared

    def _trace(self, float32: frozenset[str]) -> _Trace:
        """Trace the inputs to the tree's splits, supposing that the named features come as float32."""
        estimator = self._estimator
        raw_features = [RawFeature(name) for name in self._names]
        columns = [Column(raw, self._dtype(raw.name, float32), dict(MISSING_VALUES)) for raw in raw_features]
        columns = trace_steps(self._steps, columns)
        require_width(estimator, columns)
        columns = [column.with_none_as_nan() for column in with_category_codes(estimator, columns)]
        require_numbers(estimator, columns)
        takes_nan = get_tags(estimator).input_tags.allow_nan
        for column in columns:
            if column.sparse or not takes_nan:
                column.refuse_nan(stock_class_name(estimator))
        return _Trace(raw_features, columns)

    def _dtype(self, name: str, float32: frozenset[str]) -> Any:
        """Return the NumPy type of a feature's data. One that is declared int may still be part of a float32 array."""
        kind = self._declared[name].kind if name in self._declared else None
        if name in float32 and kind is not FeatureType.FLOAT64:
            return np.float32
        return _DTYPES.get(kind, np.float64) if kind else np.float64

    def _optional_by_request(self, missing: bool | Collection[str] | None) -> set[str]:
        """Return the names of the features that may be missing according to the option `missing`."""
        if isinstance(missing, Iterable):
            names = {missing} if isinstance(missing, str) else set(missing)
            _require_known_names(names, self._names)
            return names
        if not missing:
            return set()
        accepting = [raw.name for raw in self.raw_features if raw.missing_kind not in raw.refused]
        # If the model accepts no missing value at all, naming every feature leads to an error that says so.
        return set(accepting or self._names)

    def _optional_by_default(self, trained_with_nan: set[int]) -> set[str]:
        """Return the names of the features in which the model was fitted to handle missing values.

        Where None and NaN go different ways, one missing value would be wrong for one of them. Such a feature counts
        only if it has a member for None.
        """
        fitted = {raw for raw in self.raw_features if raw.fitted_missing_kind}
        for position in trained_with_nan:
            column = self.columns[position]
            if is_missing(column.lookup[column.raw.missing_kind]):
                fitted.add(column.raw)
        accepting = {raw for raw in fitted if raw.missing_kind not in raw.refused}
        ambiguous = {raw for raw in self._none_differs_from_nan if not raw.none_is_a_category}
        return {raw.name for raw in accepting - ambiguous}

    def _feature(self, raw: RawFeature, optional: bool, low: float, high: float) -> Feature:
        """Build one of the policy's features. `low` and `high` bound the inputs on which no scaler overflows."""
        if raw.name in self._declared:
            feature = replace(self._declared[raw.name], name=raw.name)
        else:
            feature = _inferred_feature(raw, comes_as_float32=raw.name in self._float32)
        if raw.is_text:
            _check_members(feature, raw)
        if optional and not feature.missing:
            feature = replace(feature, missing=True)
        refusing_step = raw.refused.get(raw.missing_kind)
        if feature.missing and refusing_step:
            raise UnsupportedError(f"this {refusing_step} refuses missing values, so '{raw.name}' cannot be missing")
        return _clip_range(feature, low, high)


def _features_where_none_differs_from_nan(columns: list[Column], splits: list[Split]) -> set[RawFeature]:
    """Return the raw features that may be both None and NaN, where some split sends the two different ways."""
    candidates = {position for position, column in enumerate(columns) if _may_tell_none_from_nan(column)}
    found = set()
    for split in splits:
        if split.column in candidates:
            column = columns[split.column]
            if split.goes_left(column.lookup[Special.NONE]) != split.goes_left(column.lookup[Special.NAN]):
                found.add(column.raw)
    return found


def _may_tell_none_from_nan(column: Column) -> bool:
    accepts_both = column.raw.refused.keys().isdisjoint(MISSING_VALUES)
    return accepts_both and not all(is_missing(column.lookup[kind]) for kind in MISSING_VALUES)


def _read_declarations(declarations: Any, names: list[str]) -> dict[str, Feature]:
    """Check the option `features`, which is a mapping or a list of features, and return the features by name."""
    if not isinstance(declarations, Mapping):
        listed = list(declarations or ())
        if not all(isinstance(feature, Feature) for feature in listed):
            raise XrlError('features maps names to declarations, as in {"age": "int in [0, 120]"}')
        declarations = {feature.name: feature for feature in listed}
    _require_known_names(set(declarations) - {_WILDCARD}, names)
    for name, domain in declarations.items():
        if not isinstance(domain, str | Feature):
            raise XrlError(f"declare '{name}' with text such as \"float32 in [0, 1]\", not {domain!r}")
    return {
        name: read_feature(name, domain) if isinstance(domain, str) else domain for name, domain in declarations.items()
    }


def _require_known_names(given: set[str], names: list[str]) -> None:
    unknown = given.difference(names)
    if unknown:
        name = min(unknown, key=str)
        raise XrlError(f"the model has no feature '{name}'; {did_you_mean(str(name), names)}".strip("; "))


def _inferred_feature(raw: RawFeature, *, comes_as_float32: bool) -> Feature:
    """Infer the type of a feature that is not declared, from what the steps have shown about it.

    A number is float32 if it comes as one, or if the tree's own rounding is the first thing that happens to it.
    """
    values = raw.accepted_values
    refuses_unknown = Special.OTHER in raw.refused
    if raw.is_text:
        members = list(map(str, values))
        if raw.none_is_a_category:
            members.append(NONE)
        if not refuses_unknown:
            members.append(OTHER)
        return Feature(raw.name, FeatureType.ENUM, members=tuple(members))
    if raw.is_encoded and values:
        if all(isinstance(value, bool) for value in values):
            return Feature(raw.name, FeatureType.BOOL)
        if refuses_unknown and all(value == int(value) for value in values):
            return Feature(raw.name, FeatureType.INT, min(values), max(values))
        if all(isinstance(value, int) for value in values):
            return Feature(raw.name, FeatureType.INT)
    is_untouched = raw.scaler is None and not raw.values
    return Feature(raw.name, FeatureType.FLOAT32 if comes_as_float32 or is_untouched else FeatureType.FLOAT64)


def _check_members(feature: Feature, raw: RawFeature) -> None:
    """Raise `XrlError` unless a feature of text is an enumeration in which each member has one outcome in the model.

    A declaration may otherwise list fewer categories than the model knows, or more.
    """
    place = f"feature '{raw.name}'"
    members = set(feature.members) - {NONE}
    accepted = set(raw.accepted_values)
    if not members:
        raise XrlError(f"{place}: the model takes text there, so declare it as an enumeration, or not at all")
    refusing_step = raw.refused.get(Special.OTHER)
    unknown = members - accepted
    if refusing_step and unknown:
        raise XrlError(f"{place}: the model's {refusing_step} refuses the category {min(unknown)!r}")
    unlisted = sorted(accepted - members, key=str)
    if OTHER in members and unlisted:
        raise XrlError(f"{place}: the model knows the category {unlisted[0]!r}, so {OTHER} cannot stand for it")


def _clip_range(feature: Feature, low: float, high: float) -> Feature:
    """Narrow the range of a real feature to these bounds, and to the numbers that scikit-learn's trees accept."""
    low = _round_toward_zero(low)
    high = _round_toward_zero(high)
    if feature.kind is FeatureType.FLOAT64:
        low = max(low, -LARGEST_INPUT)
        high = min(high, LARGEST_INPUT)
    if feature.whole or (low <= feature.low and feature.high <= high):
        return feature
    return replace(feature, low=max(feature.low, low), high=min(feature.high, high))


def _round_toward_zero(bound: float) -> float:
    """Shorten a bound to one significant digit. Nothing is lost, as real data comes nowhere near an overflow."""
    return float(Context(prec=1, rounding=ROUND_DOWN).create_decimal(bound))
