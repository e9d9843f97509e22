"""Shifting and tilting a tree's splits to raise its closed-loop result."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.learn.evolution import evolved
from xrl_rules.learn.trees.columns import Columns, Cut
from xrl_rules.learn.trees.grow import Branch
from xrl_rules.learn.trees.oblique import ROUNDING, tidied
from xrl_rules.learn.trees.tao import reached

SPREAD, RATE, NEGLIGIBLE = 0.04, 0.004, 0.03  # in deviations of a split's sum
SNAPSHOTS = 15
MOST_NUMBERS = 30  # splits may gain terms only while there are no more than this to tune


def tuned_splits(
    tree: Branch,
    columns: Columns,
    values: NDArray[Any],
    terms: int,
    score: Callable[[Branch, int], float],
    steps: int,
    random: np.random.Generator,
) -> list[Branch]:
    """Trees from along the way to a higher `score(tree, seed)`. Returns are rugged, so the last need not be the best.

    A split tilts about the mean of the rows that reach it.
    """
    tree = deepcopy(tree)
    found = [
        (branch, branch.cut, np.nan_to_num(values[rows]))
        for branch, rows in reached(tree, values)
        if branch.children and branch.cut and branch.cut.terms[0][1] in columns.numbers and len(rows)
    ]
    wide = terms > 1 and len(found) * len(columns.numbers) <= MOST_NUMBERS
    dials = {branch: _Dials(cut, columns, own, terms, wide) for branch, cut, own in found}
    edges = np.cumsum([0, *(1 + len(own.free) for own in dials.values())])

    def moved(position: Any) -> Branch:
        for (branch, own), changes in zip(dials.items(), np.split(position, edges[1:]), strict=False):
            branch.cut = own.cut(changes)
        return tree

    start = np.zeros(edges[-1])
    visited = evolved(start, lambda at, seed: score(moved(at), seed), steps * bool(dials), SPREAD, RATE, random)
    return [deepcopy(moved(position)) for position in visited[:: -max(steps // SNAPSHOTS, 1)][:SNAPSHOTS]]


class _Dials:
    """One split's threshold, and the coefficients of its `free` columns."""

    def __init__(self, cut: Cut, columns: Columns, values: NDArray[Any], terms: int, wide: bool) -> None:
        self.columns, self.terms, self.threshold = columns, terms, cut.threshold
        self.mean = values.mean(axis=0)
        self.spread = _deviation(values)
        self.scale = float(_deviation(cut.sums(values))) or 1.0
        used, self.coefficients = [column for _, column in cut.terms], np.zeros(values.shape[1])
        self.coefficients[used] = [coefficient for coefficient, _ in cut.terms]
        self.first = used[0]
        self.free = [at for at in (columns.numbers if wide else used) if at != self.first and self.spread[at] > 0]

    def cut(self, changes: Any) -> Cut:
        new = self.coefficients.copy()
        new[self.free] += changes[1:] * self.scale / self.spread[self.free]
        shares = np.abs(new) * self.spread / self.scale
        others = sorted((at for at in self.free if shares[at] > NEGLIGIBLE), key=lambda at: -shares[at])
        kept = [self.first, *sorted(others[: self.terms - 1])]
        new, feature = tidied(new[kept]), self.columns.features[self.first]
        threshold = self.threshold + changes[0] * self.scale + new @ self.mean[kept] - self.coefficients @ self.mean
        threshold = round(float(threshold), 2 - int(np.log10(self.scale) // 1)) + 0.0
        if len(kept) == 1:
            threshold = feature.floor(threshold) if feature.whole else feature.stored(threshold)
        return Cut(tuple(zip(new.tolist(), kept, strict=True)), threshold)


def _deviation(values: NDArray[Any]) -> Any:
    """Return the standard deviation of each column, or 0 where its values differ by no more than rounding errors."""
    deviation = values.std(axis=0)
    return np.where(deviation > ROUNDING * np.abs(values).max(axis=0), deviation, 0.0)
