"""Growing a decision tree that minimises cross-entropy against a teacher's probabilities.

A leaf has a weight for each action, and draws among those that the mask allows. The fit knows that, so no split
is spent on what the mask already settles. Without a mask, this is CART with the entropy criterion on soft labels.
"""

import heapq
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrl_rules.ir.policy import MAX_NESTING
from xrl_rules.learn.trees.columns import Cut
from xrl_rules.learn.trees.histogram import MOST_BINS, Bins
from xrl_rules.runner.kernel import kernel

LEAVES = 16  # unless the user says otherwise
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

    Unless it is a leaf, rows go to the second child where `cut` holds.
    """

    totals: NDArray[np.float64]
    cut: Cut | None = None
    gain: float = 0.0
    children: list["Branch"] = field(default_factory=list)


Splitter = Callable[[NDArray[np.intp]], tuple[Branch, Any]]
"""From the positions of some rows to their leaf, with its best cut, and whether that holds for each of them."""


def grow(split: Splitter, count: int, leaves: int | None, depth: int | None) -> Branch:
    """Start from `count` rows, and split the leaf that gains most until a limit is met."""
    waiting = list[Any]()

    def leaf(rows: NDArray[np.intp], level: int) -> Branch:
        branch, high = split(rows)
        if level < min(depth or MAX_NESTING, MAX_NESTING) and branch.gain > 1e-9 * len(rows):
            heapq.heappush(waiting, (-branch.gain, int(rows[0]), level, branch, rows, high))
        return branch

    root, made = leaf(np.arange(count), 0), 1
    while waiting and (leaves is None or made < leaves):
        _, _, level, branch, rows, high = heapq.heappop(waiting)
        branch.children, made = [leaf(rows[~high], level + 1), leaf(rows[high], level + 1)], made + 1
    return root


def binned(examples: Examples, bins: Bins, allowed: NDArray[np.bool_]) -> Splitter:
    """Splits on one feature, at the edge of a bin. `allowed` is [masks, actions]."""
    starts = np.empty(len(examples.bins) + 1, np.intp)
    places = np.empty(np.count_nonzero(examples.bins) + 1, np.uint32)
    _list_raised(examples.bins, starts, places)

    def split(rows: NDArray[np.intp]) -> tuple[Branch, Any]:
        totals = np.zeros((examples.bins.shape[1], MOST_BINS, examples.targets.shape[1] + len(allowed)))
        _histogram(starts, places, examples.targets, examples.masks, rows, totals)
        gain, feature, edge = _best_split(totals, allowed)
        cut = Cut(((1.0, feature),), bins.thresholds[feature][edge]) if gain > 0 else None
        return Branch(totals[0].sum(axis=0), cut, gain), examples.bins[rows, feature] > edge

    return split


@kernel
def _list_raised(bins: Any, starts: Any, places: Any) -> None:
    """Most features rest in bin 0. For each row, from its start on, list the places in a histogram of the others."""
    starts[0] = count = np.uint64(0)
    for row in range(len(bins)):
        for feature in range(bins.shape[1]):  # without a branch, which would often be mispredicted
            places[count] = feature * MOST_BINS + bins[row, feature]
            count += np.uint64(bins[row, feature] > 0)
        starts[row + 1] = count


@kernel
def _histogram(starts: Any, places: Any, targets: Any, masks: Any, rows: Any, totals: Any) -> None:
    """Bin 0 is filled last, as what the others leave."""
    actions, whole, sums = targets.shape[1], np.zeros(totals.shape[2]), totals.reshape(-1, totals.shape[2])
    for row in rows:
        own, mask = places[starts[row] : starts[row + 1]], np.uint32(actions + masks[row])
        for action in range(actions):
            target = np.float64(targets[row, action])
            whole[action] += target
            for at in range(len(own)):
                sums[own[at], action] += target
        whole[mask] += 1
        for at in range(len(own)):
            sums[own[at], mask] += 1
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
        if branch.children and branch.cut:
            gains[branch.cut.terms[0][1]] += branch.gain
    return gains / (gains.sum() or 1)
