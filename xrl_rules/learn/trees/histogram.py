"""Short thresholds to split on, chosen before fitting, so that the text of a tree is exactly the tree."""

import math
from collections.abc import Sequence
from decimal import ROUND_CEILING, Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.floats import round32
from xrl_rules.runner.kernel import kernel

MOST_BINS = 64
SAMPLE = 50_000


class Bins:
    """A value's bin is the number of its feature's thresholds that are below it."""

    def __init__(self, features: Sequence[Feature], rows: NDArray[Any]) -> None:
        sample = rows[:: len(rows) // SAMPLE + 1]
        self.thresholds = [_thresholds(feature, sample[:, at]) for at, feature in enumerate(features)]
        self._table = np.full((len(features), MOST_BINS), np.inf)
        for at, thresholds in enumerate(self.thresholds):
            self._table[at, : len(thresholds)] = thresholds

    def of(self, rows: NDArray[Any]) -> NDArray[np.uint8]:
        bins = np.empty(rows.shape, np.uint8)
        _fill(rows, self._table, bins)
        return bins


@kernel
def _fill(rows: Any, table: Any, bins: Any) -> None:
    """Most values are below the first threshold, and many of the rest below the second."""
    firsts, seconds = table[:, 0].copy(), table[:, 1].copy()
    for row in range(len(rows)):
        values, own = rows[row], bins[row]
        for feature in range(len(own)):  # without a branch, so that it runs on many features at once
            own[feature] = (firsts[feature] < values[feature]) + (seconds[feature] < values[feature])
        for feature in range(len(own)):
            if own[feature] > 1:
                own[feature] = np.searchsorted(table[feature], values[feature])


def _thresholds(feature: Feature, values: NDArray[Any]) -> list[float]:
    """The shortest number between each two neighbours among the values, or among their quantiles if they are many."""
    if feature.kind is FeatureType.BOOL:
        return [0.0]
    marks = np.unique(values)
    if len(marks) > MOST_BINS:
        above_least = values[values > marks[0]]  # sensors often rest at their least value
        quantiles = np.quantile(above_least, np.linspace(0, 1, MOST_BINS - 1), method="lower")
        marks = np.unique([marks[0], *quantiles])
    stored = round32 if feature.kind is FeatureType.FLOAT32 else float
    return sorted({stored(shortest(low, high)) for low, high in zip(marks.tolist(), marks[1:].tolist(), strict=False)})


def shortest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, but not including, `high`."""
    if low <= 0 < high:
        return 0.0
    coarsest = math.ceil(math.log10(max(abs(low), abs(high))))
    for exponent in range(coarsest, coarsest - 17, -1):
        candidate = float(Decimal(low).quantize(Decimal(1).scaleb(exponent), ROUND_CEILING))
        if low <= candidate < high:
            return candidate
    return low
