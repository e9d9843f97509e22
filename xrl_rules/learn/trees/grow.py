"""Growing a decision tree, best split first, that minimises cross-entropy against a teacher's probabilities.

A leaf has a weight for each action, and draws among the actions that a row's mask allows. The fit takes that into
account, so no split is spent on what the mask already settles. Without masks, this is CART with the entropy criterion
on soft labels.
"""

import heapq
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrl_rules.ir.policy import MAX_NESTING
from xrl_rules.learn.trees.columns import Split
from xrl_rules.learn.trees.histogram import Bins, Histograms

LEAVES = 16  # unless the user says otherwise
ZERMELO_ROUNDS = 12
EPSILON = 1e-12

RowIndices = NDArray[np.intp]


class Examples(NamedTuple):
    """Training data with one row for each decision.

    `bins` has the bin of each feature's value, `targets` the teacher's probability for each action, and `masks` the
    position of the action mask that applied.
    """

    bins: NDArray[np.uint8]
    targets: NDArray[np.float32]
    masks: NDArray[np.uint8]


@dataclass(slots=True, eq=False)
class TreeNode:
    """A node of a decision tree that is being fitted. It is a leaf if it has no children.

    Otherwise the rows for which `split` holds go to the second child, and the rest to the first. `gain` is the loss
    that the split removes. `totals` describes the node's training rows: the sum of their targets for each action,
    followed by their number for each action mask. A tree without masks has one such number.
    """

    totals: NDArray[np.float64]
    split: Split | None = None
    gain: float = 0.0
    children: list["TreeNode"] = field(default_factory=list)

    @property
    def action(self) -> int:
        """The position of the teacher's likeliest action at this node, in a tree without masks."""
        return int(self.totals[:-1].argmax())


Splitter = Callable[[RowIndices], tuple[TreeNode, Any]]
"""From the positions of some rows to a leaf for them, with its best split, and whether that holds for each row."""


def grow(splitter: Splitter, row_count: int, leaves: int | None, depth: int | None) -> TreeNode:
    """Grow a tree from `row_count` rows by always splitting the leaf that gains most, and return its root.

    Growth ends at `leaves` leaves, at `depth` levels of splits, or when no split gains anything. None is no limit.
    """
    max_depth = min(depth or MAX_NESTING, MAX_NESTING)
    frontier: list[Any] = []

    def add_leaf(rows: RowIndices, level: int) -> TreeNode:
        leaf, above = splitter(rows)
        if level < max_depth and leaf.gain > 1e-9 * len(rows):
            # No two leaves share their first row, so that breaks every tie.
            heapq.heappush(frontier, (-leaf.gain, int(rows[0]), level, leaf, rows, above))
        return leaf

    root = add_leaf(np.arange(row_count), 0)
    leaf_count = 1
    while frontier and (leaves is None or leaf_count < leaves):
        _, _, level, node, rows, above = heapq.heappop(frontier)
        node.children = [add_leaf(rows[~above], level + 1), add_leaf(rows[above], level + 1)]
        leaf_count += 1
    return root


def histogram_splitter(examples: Examples, bins: Bins, allowed: NDArray[np.bool_]) -> Splitter:
    """Return a splitter for `grow` that finds the best test on one feature, at the edge of one of its bins.

    `allowed[mask, action]` says whether a mask allows an action.
    """
    histograms = Histograms(examples.bins, examples.targets, examples.masks, len(allowed))

    def splitter(rows: RowIndices) -> tuple[TreeNode, Any]:
        totals = histograms.totals(rows)
        gain, feature, edge = _best_bin_edge(totals, allowed)
        split = Split.on_column(feature, bins.thresholds[feature][edge]) if gain > 0 else None
        return TreeNode(totals[0].sum(axis=0), split, gain), examples.bins[rows, feature] > edge

    return splitter


def _best_bin_edge(totals: NDArray[np.float64], allowed: NDArray[np.bool_]) -> tuple[float, int, int]:
    """Return the best split's gain, its feature, and the last bin below it. `totals` is [features, bins, totals]."""
    actions = allowed.shape[1]
    cumulative = totals.cumsum(axis=1)
    parent = cumulative[0, -1]
    counts = totals[..., actions:].sum(axis=2)
    has_rows_above = counts.cumsum(axis=1) < parent[actions:].sum()
    features, bins = np.nonzero((counts > 0) & has_rows_above)
    if not len(features):
        return 0.0, -1, -1
    below = cumulative[features, bins]
    nodes = np.stack([below, np.maximum(parent - below, 0), np.broadcast_to(parent, below.shape)])
    loss_below, loss_above, loss_parent = cross_entropy(nodes, best_weights(nodes, allowed), allowed)
    gains = loss_parent - loss_below - loss_above
    best = int(np.argmax(gains >= gains.max() - 1e-9 * abs(loss_parent[0])))  # the first of equals, despite rounding
    return float(gains[best]), int(features[best]), int(bins[best])


def best_weights(totals: Any, allowed: NDArray[np.bool_], rounds: int = ZERMELO_ROUNDS) -> Any:
    """Return the action weights, summing to 1, that give a leaf with these totals the least cross-entropy.

    They are found by Zermelo's iteration. With a single mask, its first round is exact.
    """
    action_totals, mask_counts = np.split(totals, [allowed.shape[1]], axis=-1)
    weights = np.ones_like(action_totals)
    masks = allowed.astype(float)
    for _ in range(rounds if len(allowed) > 1 else 1):
        allowed_weight = weights @ masks.T
        weights = (action_totals + EPSILON) / ((mask_counts / allowed_weight) @ masks + EPSILON)
        weights /= weights.sum(axis=-1, keepdims=True)
    return weights


def cross_entropy(totals: Any, weights: Any, allowed: NDArray[np.bool_]) -> Any:
    """Return the cross-entropy of a leaf that draws by these weights, summed over the rows that `totals` describes."""
    action_totals, mask_counts = np.split(totals, [allowed.shape[1]], axis=-1)
    allowed_weight = weights @ allowed.T.astype(float)
    return (mask_counts * np.log(allowed_weight)).sum(axis=-1) - (action_totals * np.log(weights)).sum(axis=-1)


def feature_importances(root: TreeNode, feature_count: int) -> NDArray[np.float64]:
    """Return each feature's share of the cross-entropy that a tree's splits removed. All are 0 for a single leaf."""
    gains = np.zeros(feature_count)
    pending = [root]
    while pending:
        node = pending.pop()
        pending += node.children
        if node.children and node.split:
            gains[node.split.first_column] += node.gain
    return gains / (gains.sum() or 1)
