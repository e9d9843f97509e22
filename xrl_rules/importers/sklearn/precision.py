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
from xrl_rules.importers.sklearn.columns import Column, Source
from xrl_rules.importers.sklearn.tree_arrays import Split
from xrl_rules.importers.sklearn.wrappers import kind_of
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.floats import floor32

MOST_DECIMALS = 4  # data with more places than this is not tried against the thresholds
NEIGHBOURS = 16  # the pairs of round numbers that are tried around each threshold
CLEAR_LEAD = 4  # a type is taken if it explains this many more than twice the thresholds that the other does
SPARE_BITS = 10  # sums of float64 values have this many more unused bits than two a column once in a thousand times
WHOLE_IN_FLOAT32 = 2**24  # beyond this, float32 skips whole numbers
RARE = 1e-3  # a coincidence that is less likely than this counts as a sign


@dataclass(frozen=True, slots=True)
class ScaledColumn:
    """One column as it is computed from float64 data and from float32 data, with the tree's thresholds on it."""

    in_float64: Column
    in_float32: Column
    thresholds: list[float]

    def votes(self) -> tuple[int, int]:
        """How many thresholds only float32 arithmetic explains, and how many only float64 arithmetic does.

        A threshold lies exactly halfway between two scaled training values. If the data consists of round numbers,
        the likely pairs can be listed and scaled both ways.
        """
        pairs = _round_neighbours(np.array(self.in_float64.cuts(self.thresholds)))
        if pairs is None:
            return 0, 0

        def explained(column: Column, values: Any) -> Any:
            return (column.seen(values).mean(axis=0) == self.thresholds).any(axis=0)

        widened = pairs.astype(np.float32).astype(float)
        by_float32 = explained(self.in_float32, pairs)
        by_float64 = explained(self.in_float64, pairs) | explained(self.in_float64, widened)
        return int((by_float32 & ~by_float64).sum()), int((by_float64 & ~by_float32).sum())

    def is_on_float32_grid(self) -> bool:
        """Whether the thresholds lie halfway between float32 values that are far apart, as those of timestamps are.

        Such values are too large for the mean or for round numbers to show their type.
        """
        cuts = np.array(self.in_float32.cuts(self.thresholds))
        is_large = np.isfinite(cuts) & (abs(cuts) >= WHOLE_IN_FLOAT32)
        if not is_large.any():
            return False
        thresholds = np.array(self.thresholds)[is_large]
        lower = np.array([floor32(cut) for cut in cuts[is_large]], np.float32)
        upper = np.nextafter(lower, np.float32(math.inf))
        below, above = self.in_float32.seen(np.stack([lower, upper]))
        distance = abs(np.stack([below, (below + above) / 2, above]) - thresholds).min(axis=0)
        rounding_error = 2 * np.spacing(np.maximum(abs(thresholds), 1 / 4).astype(np.float32))
        telling = 4 * rounding_error < RARE * (above - below)
        return bool(telling.any() and (distance <= rounding_error)[telling].all())

    def depends_on_type(self) -> bool:
        """Whether some float32 value goes another way than the same value as a float64."""
        wide = map(floor32, self.in_float64.cuts(self.thresholds))
        narrow = map(floor32, self.in_float32.cuts(self.thresholds))
        return list(wide) != list(narrow)


def float32_features(
    columns_given: Callable[[frozenset[str]], list[Column]], declared: Mapping[str, Feature], splits: Iterable[Split]
) -> frozenset[str]:
    """The names of the features on which the steps computed in float32 when they were fitted.

    `columns_given(names)` gives the columns that reach the tree if those features come as float32.
    """
    sources = dict.fromkeys(column.source for column in columns_given(frozenset()))
    for source in sources:
        if source.fitted_type == np.float16 and source.name not in declared:
            raise _question(source, "was fitted on float16 data, in which no policy can compute")
    recorded = frozenset(source.name for source in sources if source.fitted_type == np.float32)
    unrecorded = defaultdict(list)
    for source in sources:
        if source.scaler is not None and source.fitted_type is None:
            unrecorded[source.scaler].append(source)
    if not unrecorded:
        return recorded

    candidates = frozenset(source.name for group in unrecorded.values() for source in group)
    scaled = _scaled_columns(columns_given(recorded), columns_given(recorded | candidates), splits)
    found = set(recorded)
    for scaler, group in unrecorded.items():
        columns = [column for source in group for column in scaled[source.name]]
        if _computed_in_float32(scaler, group, columns, declared):
            found.update(source.name for source in group)
    return frozenset(found)


def _scaled_columns(wide: list[Column], narrow: list[Column], splits: Iterable[Split]) -> dict[str, list[ScaledColumn]]:
    """The scaled columns that the tree splits on, by the name of the feature that they come from."""
    thresholds = defaultdict(list)
    for split in splits:
        if wide[split.column].is_scaled and math.isfinite(split.threshold):
            thresholds[split.column].append(split.threshold)
    scaled = defaultdict(list)
    for at, values in thresholds.items():
        scaled[wide[at].source.name].append(ScaledColumn(wide[at], narrow[at], values))
    return scaled


def _computed_in_float32(
    scaler: Any, sources: list[Source], columns: list[ScaledColumn], declared: Mapping[str, Feature]
) -> bool:
    """Whether the scaler was fitted on float32 data. This raises if that is in doubt and changes an answer."""
    kinds = [declared[source.name].kind for source in sources if source.name in declared]
    if FeatureType.FLOAT64 in kinds or kinds.count(FeatureType.FLOAT32) == len(sources):
        return False  # the declarations settle it
    votes = [column.votes() for column in columns]
    for_float32 = sum(count for count, _ in votes)
    for_float64 = sum(count for _, count in votes)
    if for_float32 >= 2 * for_float64 + CLEAR_LEAD:
        return True
    on_grid = any(column.is_on_float32_grid() for column in columns)
    if for_float64 >= 2 * for_float32 + CLEAR_LEAD and not on_grid:
        return False
    in_doubt = on_grid or for_float32 > for_float64 or _summed_float32(scaler)
    undeclared = [source for source in sources if source.name not in declared]
    if in_doubt and undeclared and any(column.depends_on_type() for column in columns):
        cause = f"seems to have been fitted on float32 data, but its {kind_of(scaler)} does not record the type"
        raise _question(undeclared[0], f"{cause}, and values at a threshold go another way in float64")
    return False


def _round_neighbours(middles: Any) -> Any:
    """The closest pairs of round numbers that have these middles, or None if the data does not look round.

    The shape is (2, NEIGHBOURS, len(middles)). The numbers have the fewest decimal places that fit every middle.
    """
    if not np.isfinite(middles).all():
        return None
    for places in range(MOST_DECIMALS + 1):
        sums = 2 * middles * 10**places
        if np.allclose(sums, sums.round(), rtol=0, atol=0.1):
            lower = (sums.round() - 1) // 2 - np.arange(NEIGHBOURS)[:, None]
            return np.stack([lower, sums.round() - lower]) / 10**places
    return None


def _summed_float32(scaler: Any) -> bool:
    """Whether the means look like those of float32 values, whose sums leave the last bits of a float64 unused.

    Sums of whole numbers, halves and the like do that in either type, so those columns do not count.
    """
    if getattr(scaler, "var_", None) is None:
        return False
    sums = scaler.mean_ * scaler.n_samples_seen_
    sizes = np.maximum(abs(sums), np.sqrt(scaler.var_ * scaler.n_samples_seen_))
    rounding_error = 2 * np.spacing(sizes)

    def multiple_of(unit: Any) -> Any:
        with np.errstate(all="ignore"):
            return abs(sums - np.round(sums / unit) * unit) <= rounding_error

    telling = np.isfinite(sums) & ~multiple_of(1 / 16)
    unused_bits = sum(multiple_of(2 * rounding_error * 2**bits) for bits in range(1, SPARE_BITS + 3))
    return bool(np.sum(unused_bits, where=telling) >= 2 * telling.sum() + SPARE_BITS)


def _question(source: Source, cause: str) -> UnsupportedError:
    return UnsupportedError(
        f"feature '{source.name}': the model {cause}. Declare the type of the data that it will be given, float32 or "
        'float64, as in features={"*": "float32"} (xrl: --feature \'*: float32\')'
    )
