"""Finding the best split among single columns and short weighted sums of columns."""

from collections.abc import Callable
from itertools import combinations, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.learn.trees.columns import Columns, Cut
from xrl_rules.runner.kernel import kernel

ROWS, SLOTS = 6000, 48  # sums are compared on a sample, at this many thresholds
PAIRED, MOVES = 14, 8  # the most columns to try in pairs, and the most changes to a sum
TERM_COST = 0.04  # a further term must raise the gain by this share
SLACK = 0.002  # a shorter threshold may lower it by this one
ROUNDING = 1e-11  # numbers that differ by no more than this share are one number, with rounding errors
_NEW, _CHANGED = (0.15, 0.3, 0.6, 1.0, 1.8), (0, 0.5, 0.7, 0.85, 1.2, 1.4, 2)

Gain = Callable[[Any, Any], Any]
"""From the summed targets below each threshold, and those of all the rows, to what each split gains."""


def best_cut(
    columns: Columns, values: NDArray[Any], targets: NDArray[Any], gain: Gain, terms: int, start: Cut | None = None
) -> tuple[float, Cut | None]:
    """The gain, and a cut of at most `terms` terms. The search for a sum goes on from `start`, if given."""
    stride, units = len(values) // ROWS + 1, np.eye(values.shape[1])
    sample, wanted = values[::stride], targets[::stride]
    spread = np.nan_to_num(sample).std(axis=0)

    def gains(sums: Any) -> Any:
        """Each row of `sums` has a coefficient for each column."""
        totals = np.zeros((len(sums), SLOTS, targets.shape[1]))
        _slots(np.asfortranarray(sample), sums, np.ascontiguousarray(wanted), totals)
        below = totals.cumsum(axis=1)
        return gain(below[:, :-1], below[0, -1]).max(axis=1) / (1 + TERM_COST) ** np.count_nonzero(sums, axis=1)

    singles = gains(units)
    ranked = np.argsort(-singles, kind="stable").tolist()
    tried, free = [units[at] for at in ranked[:2]], [at for at in ranked if at in columns.numbers and spread[at] > 0]
    if terms > 1 and len(free) > 1:
        if start and start.terms[0][1] in free:
            sums = sum(coefficient * units[column] for coefficient, column in start.terms)[None]  # type: ignore[index]
        else:
            pairs = product(combinations(free[:PAIRED], 2), (-2.5, -1, -0.4, 0.4, 1, 2.5))
            sums = np.array([units[a] + _short(ratio * spread[a] / spread[b], 1) * units[b] for (a, b), ratio in pairs])
        best, reached = sums[0], -np.inf
        for _ in range(MOVES):
            if (found := gains(sums)).max() <= reached:
                break
            best, reached = sums[found.argmax()], found.max()
            sums = _neighbours(best, free, spread, np.nan_to_num(sample), terms)
        tried.append(best)
    cuts = [_placed(columns, values, targets, gain, coefficients) for coefficients in tried]
    return max(cuts, key=lambda pair: pair[0] / (1 + TERM_COST) ** len(pair[1].terms) if pair[1] else -np.inf)


def _neighbours(best: Any, free: list[int], spread: Any, sample: Any, terms: int) -> Any:
    """One coefficient changed, or one term added or put in another's place."""
    used, scale, made = np.flatnonzero(best).tolist(), (sample @ best).std(), []
    for column, factor in product(used, _CHANGED):
        made.append(best.copy())
        made[-1][column] *= factor
    for column, share, sign in product(free[: 2 * PAIRED], _NEW, (-1, 1)):
        if column not in used:
            made.append(best.copy())
            made[-1][column] = sign * share * scale / spread[column]
            made[-1][min(used, key=lambda at: abs(best[at]) * spread[at])] *= len(used) < terms
    return np.array([tidied(coefficients) for coefficients in made if coefficients.any()])


def tidied(coefficients: Any) -> Any:
    """The first is 1, and the others have two digits."""
    first = coefficients[np.flatnonzero(coefficients)[0]]
    return np.array([_short(number, 2) for number in (coefficients / first).tolist()])


def _short(number: float, digits: int) -> float:
    return float(f"{number:.{digits}g}")


def central(low: float, high: float) -> float:
    """The shortest number in the middle half of the range.

    If the ends differ only by rounding errors, it is the number that they stand for, provided that it parts them.
    """
    middle = low / 2 + high / 2
    if high - low <= ROUNDING * abs(middle) and low <= _short(middle, 10) < high:
        return _short(middle, 10)
    options = 0.0, *(_short(middle, digits) for digits in range(1, 18))
    return next(number for number in options if abs(number - middle) <= high / 4 - low / 4)


def _placed(columns: Columns, values: Any, targets: Any, gain: Gain, coefficients: Any) -> tuple[float, Cut | None]:
    """The best threshold for one sum, on all the rows."""
    terms = tuple((float(coefficients[at]), at) for at in np.flatnonzero(coefficients).tolist())
    sums = np.nan_to_num(Cut(terms, 0).sums(values), nan=-np.inf)
    order = np.argsort(sums)
    sums, below = sums[order], targets[order].cumsum(axis=0, dtype=np.float64)
    if not len(edges := np.flatnonzero((sums[:-1] < sums[1:]) & np.isfinite(sums[:-1]))):
        return 0.0, None
    edges = edges[:: len(edges) // 2000 + 1]
    gains = gain(below[edges], below[-1])
    best = int(gains.argmax())
    worse = np.flatnonzero(np.r_[True, gains < gains[best] - SLACK * abs(gains[best]), True])
    low, high = sums[edges[worse[worse <= best].max()]], sums[edges[worse[worse > best + 1].min() - 2] + 1]
    threshold = central(low, high)
    if len(terms) == 1:
        feature = columns.features[terms[0][1]]
        threshold = feature.floor(threshold) if feature.whole else feature.stored(threshold)
    return (float(gains[best]), Cut(terms, threshold)) if sums[0] <= threshold < sums[-1] else (0.0, None)


@kernel
def _slots(values: Any, sums: Any, targets: Any, totals: Any) -> None:
    """Add up the targets in even slots of each sum's value, over three deviations each side of its mean."""
    for at in range(len(sums)):
        value = np.zeros(len(values))
        for column in np.flatnonzero(sums[at]):
            for row in range(len(values)):
                value[row] += sums[at, column] * values[row, column]
        mean, reach = np.nanmean(value), 3 * np.nanstd(value)
        low = max(mean - reach, np.nanmin(value))
        scale = SLOTS / (min(mean + reach, np.nanmax(value)) - low)
        for row in range(len(values)):
            position = (value[row] - low) * scale
            slot = int(min(position, SLOTS - 1)) if position > 0 else 0
            for action in range(targets.shape[1]):
                totals[at, slot, action] += targets[row, action]
