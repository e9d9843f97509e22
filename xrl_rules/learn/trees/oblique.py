"""Finding the best split among single columns and short weighted sums of columns (oblique splits)."""

from collections.abc import Callable
from itertools import combinations, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.learn.trees.columns import ColumnEncoder, Split
from xrl_rules.learn.trees.rounding import round_coefficients, round_significant, round_to_feature, shortest_near_middle
from xrl_rules.runner.kernel import kernel

SAMPLE_ROWS = 6000  # the most rows on which sums are compared
SAMPLE_BINS = 48  # the number of thresholds at which they are compared
MAX_THRESHOLDS = 2000  # to try for a chosen sum, on all the rows
PAIRED_COLUMNS = 14  # the best so many columns are tried in pairs, and twice as many as further terms
CLIMBING_STEPS = 8
TERM_COST = 0.04  # a further term must raise the gain by this share
THRESHOLD_SLACK = 0.002  # a shorter threshold may lower the gain by this share

_PAIR_RATIOS = (-2.5, -1, -0.4, 0.4, 1, 2.5)  # a second term's standard deviation, over the first term's
_NEW_TERM_RATIOS = (0.15, 0.3, 0.6, 1.0, 1.8)  # a further term's standard deviation, over that of the sum so far
_COEFFICIENT_FACTORS = (0, 0.5, 0.7, 0.85, 1.2, 1.4, 2)

Criterion = Callable[[Any, Any], Any]
"""From the summed targets below each threshold, and those of all the rows, to what each split gains."""


def best_split(
    columns: ColumnEncoder,
    values: NDArray[Any],
    targets: NDArray[Any],
    criterion: Criterion,
    terms: int,
    start: Split | None = None,
) -> tuple[float, Split | None]:
    """Return the gain of the best split found with at most `terms` terms, and that split, or None if there is none.

    The two best single columns compete with one sum, which is found by hill climbing from `start` or from the best
    pair of columns.
    """
    sample = _Sample(values, targets, criterion)
    unit_vectors = np.eye(values.shape[1])
    ranking = np.argsort(-sample.gains(unit_vectors), kind="stable").tolist()
    finalists = [unit_vectors[column] for column in ranking[:2]]
    usable = [column for column in ranking if column in columns.numeric and sample.deviations[column] > 0]
    if terms > 1 and len(usable) > 1:
        if start and start.first_column in usable:
            first_sums = np.array([sum(coefficient * unit_vectors[column] for coefficient, column in start.terms)])
        else:
            first_sums = _pairs(usable[:PAIRED_COLUMNS], sample.deviations)
        finalists.append(_climb(first_sums, sample, usable, terms))
    splits = [_best_threshold(columns, values, targets, criterion, coefficients) for coefficients in finalists]
    return max(splits, key=lambda found: _penalize(found[0], len(found[1].terms)) if found[1] else -np.inf)


def _penalize(gain: Any, term_count: Any) -> Any:
    return gain / (1 + TERM_COST) ** term_count


class _Sample:
    """Some of a node's rows, on which many sums can be compared quickly."""

    def __init__(self, values: NDArray[Any], targets: NDArray[Any], criterion: Criterion) -> None:
        stride = len(values) // SAMPLE_ROWS + 1
        self._values = np.asfortranarray(values[::stride])
        self._targets = np.ascontiguousarray(targets[::stride])
        self._criterion = criterion
        self.filled = np.nan_to_num(values[::stride])  # with 0 for each missing value
        self.deviations = self.filled.std(axis=0)

    def gains(self, sums: Any) -> Any:
        """Estimate each sum's best gain, less the cost of its terms. A sum has a coefficient for each column."""
        totals = np.zeros((len(sums), SAMPLE_BINS, self._targets.shape[1]))
        _fill_histograms(self._values, sums, self._targets, totals)
        below = totals.cumsum(axis=1)
        best_gains = self._criterion(below[:, :-1], below[0, -1]).max(axis=1)
        return _penalize(best_gains, np.count_nonzero(sums, axis=1))


def _pairs(usable: list[int], deviations: Any) -> Any:
    """Return the coefficients of sums of each two usable columns, at several slopes."""
    unit_vectors = np.eye(len(deviations))
    sums = []
    for (first, second), ratio in product(combinations(usable, 2), _PAIR_RATIOS):
        slope = round_significant(ratio * deviations[first] / deviations[second], 1)
        sums.append(unit_vectors[first] + slope * unit_vectors[second])
    return np.array(sums)


def _climb(sums: Any, sample: _Sample, usable: list[int], terms: int) -> Any:
    """Take the best of these sums, move to its best neighbour while that gains more, and return the coefficients."""
    best = sums[0]
    best_gain = -np.inf
    for _ in range(CLIMBING_STEPS):
        gains = sample.gains(sums)
        if gains.max() <= best_gain:
            break
        best = sums[gains.argmax()]
        best_gain = gains.max()
        sums = _neighbours(best, sample, usable, terms)
    return best


def _neighbours(current: Any, sample: _Sample, usable: list[int], terms: int) -> Any:
    """Return the sums with one coefficient changed or one term added. A full sum loses its weakest term for that."""
    used = np.flatnonzero(current).tolist()
    neighbours = []
    for column, factor in product(used, _COEFFICIENT_FACTORS):
        changed = current.copy()
        changed[column] *= factor
        neighbours.append(changed)
    with_room = current.copy()
    if len(used) >= terms:
        weakest = min(used, key=lambda column: abs(current[column]) * sample.deviations[column])
        with_room[weakest] = 0
    sum_deviation = (sample.filled @ current).std()
    unused = [column for column in usable[: 2 * PAIRED_COLUMNS] if column not in used]
    for column, ratio, sign in product(unused, _NEW_TERM_RATIOS, (-1, 1)):
        extended = with_room.copy()
        extended[column] = sign * ratio * sum_deviation / sample.deviations[column]
        neighbours.append(extended)
    return np.array([round_coefficients(coefficients) for coefficients in neighbours if coefficients.any()])


def _best_threshold(
    columns: ColumnEncoder, values: Any, targets: Any, criterion: Criterion, coefficients: Any
) -> tuple[float, Split | None]:
    """Return the best gain of one sum on all the rows, and a split at a short threshold that gains nearly as much."""
    terms = tuple((float(coefficients[column]), column) for column in np.flatnonzero(coefficients).tolist())
    sums = np.nan_to_num(Split(terms, 0).sums(values), nan=-np.inf)
    order = np.argsort(sums)
    sums = sums[order]
    below = targets[order].cumsum(axis=0, dtype=np.float64)
    edges = np.flatnonzero((sums[:-1] < sums[1:]) & np.isfinite(sums[:-1]))  # the last row below each gap
    if not len(edges):
        return 0.0, None
    edges = edges[:: len(edges) // MAX_THRESHOLDS + 1]
    gains = criterion(below[edges], below[-1])
    first, last = _plateau(gains)
    threshold = shortest_near_middle(sums[edges[first]], sums[edges[last] + 1])
    if len(terms) == 1:
        _, column = terms[0]
        threshold = round_to_feature(columns.features[column], threshold)
    if not sums[0] <= threshold < sums[-1]:
        return 0.0, None
    return float(gains.max()), Split(terms, threshold)


def _plateau(gains: Any) -> tuple[int, int]:
    """Return the first and last position of the unbroken run of gains around the best that are nearly as good."""
    best = int(gains.argmax())
    worse = np.flatnonzero(gains < gains[best] - THRESHOLD_SLACK * abs(gains[best]))
    return worse[worse < best].max(initial=-1) + 1, worse[worse > best].min(initial=len(gains)) - 1


@kernel
def _fill_histograms(values: Any, sums: Any, targets: Any, totals: Any) -> None:
    """Add up the targets in equal bins of each sum's value, which reach three standard deviations from its mean."""
    for candidate in range(len(sums)):
        projected = np.zeros(len(values))
        for column in np.flatnonzero(sums[candidate]):
            for row in range(len(values)):
                projected[row] += sums[candidate, column] * values[row, column]
        mean = np.nanmean(projected)
        reach = 3 * np.nanstd(projected)
        high = min(mean + reach, np.nanmax(projected))
        low = max(mean - reach, -np.nanmax(-projected))  # not nanmin; see `kernel`
        scale = SAMPLE_BINS / (high - low)
        for row in range(len(values)):
            position = (projected[row] - low) * scale
            slot = int(min(position, SAMPLE_BINS - 1)) if position > 0 else 0
            for action in range(targets.shape[1]):
                totals[candidate, slot, action] += targets[row, action]
