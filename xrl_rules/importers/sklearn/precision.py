"""Finding out which features a pipeline was fitted on as float32.

A scaler computes in the type of its data, so a value at a threshold can go one way as float32 and the other as float64.
Most steps record the type that they were fitted on. A `StandardScaler` does not, but its arithmetic leaves traces in
the tree's thresholds, and float32 data leaves one in its mean. Where those are too weak to decide, the user is asked.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from xrl_rules.errors import UnsupportedError
from xrl_rules.importers.sklearn.columns import Column, RawFeature
from xrl_rules.importers.sklearn.tree_arrays import Split
from xrl_rules.importers.sklearn.wrappers import stock_class_name
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.floats import floor32

MOST_DECIMALS = 4  # data with more decimal places than this is not tried against the thresholds
PAIRS_TRIED = 16  # the pairs of round numbers that are tried around each threshold
CLEAR_LEAD = 4  # a type wins if it explains twice as many thresholds as the other type, and this many more
SPARE_BITS = 10  # sums of float64 values exceed two unused bits a column by this many only once in a thousand times
WHOLE_IN_FLOAT32 = 2**24  # beyond this, float32 skips whole numbers
RARE = 1e-3  # a coincidence that is less likely than this counts as evidence


@dataclass(frozen=True, slots=True)
class ScaledColumn:
    """One column as it is computed from float64 data and from float32 data, with the tree's thresholds on it."""

    in_float64: Column
    in_float32: Column
    thresholds: list[float]

    def votes(self) -> tuple[int, int]:
        """Count the thresholds that only float32 arithmetic explains, and those that only float64 arithmetic explains.

        A threshold lies exactly halfway between two scaled training values. If the data consists of round numbers,
        the likely pairs can be listed and scaled both ways.
        """
        midpoints = np.array(self.in_float64.raw_thresholds(self.thresholds))
        pairs = _round_pairs_around(midpoints)
        if pairs is None:
            return 0, 0
        widened_pairs = pairs.astype(np.float32).astype(float)
        by_float32 = self._explained_by(self.in_float32, pairs)
        by_float64 = self._explained_by(self.in_float64, pairs) | self._explained_by(self.in_float64, widened_pairs)
        return int((by_float32 & ~by_float64).sum()), int((by_float64 & ~by_float32).sum())

    def is_on_float32_grid(self) -> bool:
        """Whether the thresholds lie halfway between float32 values that are far apart, as those of timestamps are.

        Such values are too large for the mean or for round numbers to show their type.
        """
        raw_thresholds = np.array(self.in_float32.raw_thresholds(self.thresholds))
        is_large = np.isfinite(raw_thresholds) & (abs(raw_thresholds) >= WHOLE_IN_FLOAT32)
        if not is_large.any():
            return False
        thresholds = np.array(self.thresholds)[is_large]
        lower = np.array([floor32(value) for value in raw_thresholds[is_large]], np.float32)
        upper = np.nextafter(lower, np.float32(math.inf))
        below, above = self.in_float32.scale(np.stack([lower, upper]))
        grid_points = np.stack([below, (below + above) / 2, above])
        distance = abs(grid_points - thresholds).min(axis=0)
        rounding_error = 2 * np.spacing(np.maximum(abs(thresholds), 1 / 4).astype(np.float32))
        is_informative = 4 * rounding_error < RARE * (above - below)
        return bool(is_informative.any() and (distance <= rounding_error)[is_informative].all())

    def depends_on_type(self) -> bool:
        """Whether some float32 value goes another way at a split than the same value does as a float64."""
        wide = map(floor32, self.in_float64.raw_thresholds(self.thresholds))
        narrow = map(floor32, self.in_float32.raw_thresholds(self.thresholds))
        return list(wide) != list(narrow)

    def _explained_by(self, column: Column, pairs: Any) -> Any:
        """Tell for each threshold whether it is the exact midpoint of one of its pairs, as the column scales them."""
        return (column.scale(pairs).mean(axis=0) == self.thresholds).any(axis=0)


def float32_features(
    trace_columns: Callable[[frozenset[str]], list[Column]], declared: Mapping[str, Feature], splits: Iterable[Split]
) -> frozenset[str]:
    """Return the names of the features on which a pipeline's steps computed in float32 when they were fitted.

    `trace_columns(names)` gives the columns that reach the tree if the named features come as float32. Raises
    `UnsupportedError`, asking for a declaration, if the type of a feature is in doubt and would change an answer.
    """
    raw_features = dict.fromkeys(column.raw for column in trace_columns(frozenset()))
    for raw in raw_features:
        if raw.fitted_dtype == np.float16 and raw.name not in declared:
            raise _declaration_needed(raw, "was fitted on float16 data, in which no policy can compute")
    recorded = frozenset(raw.name for raw in raw_features if raw.fitted_dtype == np.float32)
    unrecorded_by_scaler = defaultdict(list)
    for raw in raw_features:
        if raw.scaler is not None and raw.fitted_dtype is None:
            unrecorded_by_scaler[raw.scaler].append(raw)
    if not unrecorded_by_scaler:
        return recorded

    candidates = frozenset(raw.name for group in unrecorded_by_scaler.values() for raw in group)
    scaled = _scaled_columns(trace_columns(recorded), trace_columns(recorded | candidates), splits)
    found = set(recorded)
    for scaler, group in unrecorded_by_scaler.items():
        columns = [column for raw in group for column in scaled[raw.name]]
        if _was_fitted_on_float32(scaler, group, columns, declared):
            found.update(raw.name for raw in group)
    return frozenset(found)


def _scaled_columns(wide: list[Column], narrow: list[Column], splits: Iterable[Split]) -> dict[str, list[ScaledColumn]]:
    """Pair the float64 and float32 forms of each scaled column that the tree splits on, by the name of its feature."""
    thresholds = defaultdict(list)
    for split in splits:
        if wide[split.column].is_scaled and math.isfinite(split.threshold):
            thresholds[split.column].append(split.threshold)
    scaled = defaultdict(list)
    for position, values in thresholds.items():
        scaled[wide[position].raw.name].append(ScaledColumn(wide[position], narrow[position], values))
    return scaled


def _was_fitted_on_float32(
    scaler: Any, raw_features: list[RawFeature], columns: list[ScaledColumn], declared: Mapping[str, Feature]
) -> bool:
    """Whether the evidence shows that a scaler was fitted on float32 data. Raises if doubt would change an answer."""
    kinds = [declared[raw.name].kind for raw in raw_features if raw.name in declared]
    if FeatureType.FLOAT64 in kinds or kinds.count(FeatureType.FLOAT32) == len(raw_features):
        return False  # the declarations settle it
    votes = [column.votes() for column in columns]
    for_float32 = sum(count for count, _ in votes)
    for_float64 = sum(count for _, count in votes)
    if for_float32 >= 2 * for_float64 + CLEAR_LEAD:
        return True
    on_grid = any(column.is_on_float32_grid() for column in columns)
    if for_float64 >= 2 * for_float32 + CLEAR_LEAD and not on_grid:
        return False
    in_doubt = on_grid or for_float32 > for_float64 or _means_suggest_float32(scaler)
    undeclared = [raw for raw in raw_features if raw.name not in declared]
    if in_doubt and undeclared and any(column.depends_on_type() for column in columns):
        raise _declaration_needed(
            undeclared[0],
            f"seems to have been fitted on float32 data, but its {stock_class_name(scaler)} does not record the type, "
            "and values at a threshold go another way in float64",
        )
    return False


def _round_pairs_around(midpoints: Any) -> Any:
    """List the closest pairs of round numbers that have these midpoints, or return None if the data is not round.

    The shape is (2, PAIRS_TRIED, len(midpoints)). The numbers have the fewest decimal places that fit every midpoint.
    """
    if not np.isfinite(midpoints).all():
        return None
    for places in range(MOST_DECIMALS + 1):
        sums = 2 * midpoints * 10**places
        if np.allclose(sums, sums.round(), rtol=0, atol=0.1):
            lower = (sums.round() - 1) // 2 - np.arange(PAIRS_TRIED)[:, None]
            upper = sums.round() - lower
            return np.stack([lower, upper]) / 10**places
    return None


def _means_suggest_float32(scaler: Any) -> bool:
    """Whether a scaler's means look like those of float32 values, whose sums leave the last bits of a float64 unused.

    Sums of whole numbers, halves and the like do that in either type, so those columns do not count.
    """
    if getattr(scaler, "var_", None) is None:
        return False
    sums = scaler.mean_ * scaler.n_samples_seen_
    sizes = np.maximum(abs(sums), np.sqrt(scaler.var_ * scaler.n_samples_seen_))
    rounding_error = 2 * np.spacing(sizes)

    def is_multiple_of(unit: Any) -> Any:
        with np.errstate(all="ignore"):
            return abs(sums - np.round(sums / unit) * unit) <= rounding_error

    is_informative = np.isfinite(sums) & ~is_multiple_of(1 / 16)
    unused_bits = sum(is_multiple_of(2 * rounding_error * 2**bits) for bits in range(1, SPARE_BITS + 3))
    return bool(np.sum(unused_bits, where=is_informative) >= 2 * is_informative.sum() + SPARE_BITS)


def _declaration_needed(raw: RawFeature, cause: str) -> UnsupportedError:
    return UnsupportedError(
        f"feature '{raw.name}': the model {cause}. Declare the type of the data that it will be given, float32 or "
        'float64, as in features={"*": "float32"} (xrl: --feature \'*: float32\')'
    )
