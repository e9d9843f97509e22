"""Sorting each feature's values into bins, and adding up training rows by bin, for a fast search of splits."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.floats import round32
from xrl_rules.learn.trees.rounding import shortest_between
from xrl_rules.runner.kernel import kernel

MAX_BINS = 64
SAMPLE_ROWS = 50_000  # the most from which thresholds are chosen


class Bins:
    """Up to 63 short thresholds for each feature, chosen from a sample of rows, at which a tree may split.

    A value's bin is the number of its feature's thresholds that are below it.
    """

    def __init__(self, features: Sequence[Feature], rows: NDArray[Any]) -> None:
        sample = rows[:: len(rows) // SAMPLE_ROWS + 1]
        self.thresholds = [_choose_thresholds(feature, sample[:, at]) for at, feature in enumerate(features)]
        self._padded_thresholds = np.full((len(features), MAX_BINS), np.inf)
        for at, thresholds in enumerate(self.thresholds):
            self._padded_thresholds[at, : len(thresholds)] = thresholds

    def encode(self, rows: NDArray[Any]) -> NDArray[np.uint8]:
        """Return the bin of every value in the rows."""
        bins = np.empty(rows.shape, np.uint8)
        _assign_bins(rows, self._padded_thresholds, bins)
        return bins


def _choose_thresholds(feature: Feature, values: NDArray[Any]) -> list[float]:
    """Return the shortest number between each two neighbouring values, or quantiles if the values are many."""
    if feature.kind is FeatureType.BOOL:
        return [0.0]
    levels = np.unique(values)
    if len(levels) > MAX_BINS:
        above_least = values[values > levels[0]]  # sensors often rest at their least value
        quantiles = np.quantile(above_least, np.linspace(0, 1, MAX_BINS - 1), method="lower")
        levels = np.unique([levels[0], *quantiles])
    to_type = round32 if feature.kind is FeatureType.FLOAT32 else float
    return sorted({to_type(shortest_between(low, high)) for low, high in pairwise(levels.tolist())})


@kernel
def _assign_bins(rows: Any, thresholds: Any, bins: Any) -> None:
    """Fill `bins`. Most values are in the first two bins, so only the others get a binary search."""
    first = thresholds[:, 0].copy()
    second = thresholds[:, 1].copy()
    for row in range(len(rows)):
        values = rows[row]
        row_bins = bins[row]
        for feature in range(len(row_bins)):  # without a branch, so that it runs on many features at once
            row_bins[feature] = (first[feature] < values[feature]) + (second[feature] < values[feature])
        for feature in range(len(row_bins)):
            if row_bins[feature] > 1:
                row_bins[feature] = np.searchsorted(thresholds[feature], values[feature])


class Histograms:
    """Adds up the targets and masks of any subset of binned rows, for each bin of each feature.

    Most values are in bin 0, so only the others are stored, as in a sparse matrix in compressed row format.
    """

    def __init__(
        self, bins: NDArray[np.uint8], targets: NDArray[np.float32], masks: NDArray[np.uint8], mask_count: int
    ) -> None:
        self._targets = targets
        self._masks = masks
        self._shape = bins.shape[1], MAX_BINS, targets.shape[1] + mask_count
        self._row_starts = np.empty(len(bins) + 1, np.intp)
        self._slots = np.empty(np.count_nonzero(bins) + 1, np.uint32)
        _index_nonzero_bins(bins, self._row_starts, self._slots)

    def totals(self, rows: NDArray[np.intp]) -> NDArray[np.float64]:
        """Return, for each feature and bin, these rows' summed targets by action and then their number by mask."""
        totals = np.zeros(self._shape)
        _add_rows(self._row_starts, self._slots, self._targets, self._masks, rows, totals)
        return totals


@kernel
def _index_nonzero_bins(bins: Any, row_starts: Any, slots: Any) -> None:
    """List, row after row, the slot in the flattened histogram of each value that is not in bin 0."""
    row_starts[0] = count = np.uint64(0)
    for row in range(len(bins)):
        for feature in range(bins.shape[1]):  # without a branch, which would often be mispredicted
            slots[count] = feature * MAX_BINS + bins[row, feature]
            count += np.uint64(bins[row, feature] > 0)
        row_starts[row + 1] = count


@kernel
def _add_rows(row_starts: Any, slots: Any, targets: Any, masks: Any, rows: Any, totals: Any) -> None:
    """Add the rows to `totals`. Each feature's bin 0 is filled last, with what its other bins leave."""
    actions = targets.shape[1]
    overall = np.zeros(totals.shape[2])
    by_slot = totals.reshape(-1, totals.shape[2])
    for row in rows:
        row_slots = slots[row_starts[row] : row_starts[row + 1]]
        mask_column = np.uint32(actions + masks[row])
        for action in range(actions):
            target = np.float64(targets[row, action])
            overall[action] += target
            for at in range(len(row_slots)):
                by_slot[row_slots[at], action] += target
        overall[mask_column] += 1
        for at in range(len(row_slots)):
            by_slot[row_slots[at], mask_column] += 1
    for feature in range(len(totals)):
        for column in range(len(overall)):
            rest = overall[column]
            for at in range(1, totals.shape[1]):
                rest -= totals[feature, at, column]
            totals[feature, 0, column] = max(rest, 0)
