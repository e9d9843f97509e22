"""Growing a decision tree that minimises cross-entropy against a teacher's probabilities.

A leaf has a weight for each action, and draws among those that the mask allows. The fit knows that, so no split
is spent on what the mask already settles. Without a mask, this is CART with the entropy criterion on soft labels.
"""

import heapq
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrl_rules.learn.bins import MOST_BINS
from xrl_rules.runner.compiled import kernel

ROUNDS = 12  # of the iteration that fits a leaf's weights
TINY = 1e-12


class Examples(NamedTuple):
    """One row a decision: its features' bins, the teacher's probabilities, and which mask applied."""

    bins: NDArray[np.uint8]
    targets: NDArray[np.float32]
    masks: NDArray[np.uint8]


@dataclass(slots=True, eq=False)
class Branch:
    """`totals` sums the rows' targets by action, and then counts the rows by mask.

    Unless it is a leaf, rows go to the first child if their bin of `feature` is at most `bin`.
    """

    totals: NDArray[np.float64]
    feature: int = -1
    bin: int = -1
    gain: float = 0.0
    children: list["Branch"] = field(default_factory=list)


def grow(examples: Examples, allowed: NDArray[np.bool_], leaves: int | None, depth: int | None) -> Branch:
    """Split the leaf that gains most, until a limit is met. `allowed` is [masks, actions]."""
    width, waiting = examples.targets.shape[1] + len(allowed), list[Any]()

    def leaf(rows: NDArray[np.intp], level: int) -> Branch:
        totals = np.zeros((examples.bins.shape[1], MOST_BINS, width))
        _histogram(*examples, rows, totals)
        branch = Branch(totals[0].sum(axis=0))
        if depth is None or level < depth:
            branch.gain, branch.feature, branch.bin = _best_split(totals, allowed)
            if branch.gain > 1e-9 * len(rows):
                heapq.heappush(waiting, (-branch.gain, int(rows[0]), level, branch, rows))
        return branch

    root, count = leaf(np.arange(len(examples.bins)), 0), 1
    while waiting and (leaves is None or count < leaves):
        _, _, level, branch, rows = heapq.heappop(waiting)
        low = examples.bins[rows, branch.feature] <= branch.bin
        branch.children, count = [leaf(rows[low], level + 1), leaf(rows[~low], level + 1)], count + 1
    return root


@kernel
def _histogram(bins: Any, targets: Any, masks: Any, rows: Any, totals: Any) -> None:
    """Most features rest in bin 0, so that bin is filled last, as what the others leave."""
    actions, whole = targets.shape[1], np.zeros(totals.shape[2])
    for row in rows:
        for feature in range(bins.shape[1]):
            if bins[row, feature]:
                for action in range(actions):
                    totals[feature, bins[row, feature], action] += targets[row, action]
                totals[feature, bins[row, feature], actions + masks[row]] += 1
        for action in range(actions):
            whole[action] += targets[row, action]
        whole[actions + masks[row]] += 1
    for feature in range(len(totals)):
        for column in range(len(whole)):
            rest = whole[column]
            for at in range(1, totals.shape[1]):
                rest -= totals[feature, at, column]
            totals[feature, 0, column] = max(rest, 0)


def _best_split(totals: NDArray[np.float64], allowed: NDArray[np.bool_]) -> tuple[float, int, int]:
    actions, below = allowed.shape[1], totals.cumsum(axis=1)
    whole, counts = below[0, -1], totals[..., actions:].sum(axis=2)
    features, bins = np.nonzero((counts > 0) & (counts.cumsum(axis=1) < whole[actions:].sum()))
    if not len(features):
        return 0.0, -1, -1
    low = below[features, bins]
    sides = np.stack([low, np.maximum(whole - low, 0), np.broadcast_to(whole, low.shape)])
    losses = cross_entropy(sides, best_weights(sides, allowed), allowed)
    gains = losses[2] - losses[0] - losses[1]
    best = int(np.argmax(gains >= gains.max() - 1e-9 * abs(losses[2, 0])))  # the first of equals, whatever the rounding
    return float(gains[best]), int(features[best]), int(bins[best])


def best_weights(totals: Any, allowed: NDArray[np.bool_], rounds: int = ROUNDS) -> Any:
    """The weights of least cross-entropy, by Zermelo's iteration. Without a mask, the first round is exact."""
    chosen, counts = np.split(totals, [allowed.shape[1]], axis=-1)
    weights, matrix = np.ones_like(chosen), allowed.astype(float)
    for _ in range(rounds if len(allowed) > 1 else 1):
        weights = (chosen + TINY) / ((counts / (weights @ matrix.T)) @ matrix + TINY)
        weights /= weights.sum(axis=-1, keepdims=True)
    return weights


def cross_entropy(totals: Any, weights: Any, allowed: NDArray[np.bool_]) -> Any:
    """Summed over the rows that the totals describe."""
    chosen, counts = np.split(totals, [allowed.shape[1]], axis=-1)
    return (counts * np.log(weights @ allowed.T.astype(float))).sum(axis=-1) - (chosen * np.log(weights)).sum(axis=-1)


def importances(root: Branch, features: int) -> NDArray[np.float64]:
    """Each feature's share of the cross-entropy that the splits removed."""
    gains, pending = np.zeros(features), [root]
    while pending:
        branch = pending.pop()
        pending += branch.children
        gains[branch.feature] += branch.gain * bool(branch.children)
    return gains / (gains.sum() or 1)
