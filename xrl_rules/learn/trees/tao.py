"""Fitting a tree to features of any type: greedy growth, then tree alternating optimisation (TAO).

Throughout, `values` has rows that were encoded by `ColumnEncoder`, `targets` has each row's probability for each
action, and `terms` is the most columns that one split may add up.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from xrl_rules.learn.trees.columns import ColumnEncoder
from xrl_rules.learn.trees.grow import RowIndices, TreeNode, grow
from xrl_rules.learn.trees.oblique import best_split
from xrl_rules.learn.trees.routing import predict, rows_by_node

PASSES = 3
NEGLIGIBLE_ADVANTAGE = 1e-3  # a row whose two subtrees differ by no more has no say in a split


def best_tree(
    columns: ColumnEncoder,
    values: NDArray[Any],
    targets: NDArray[Any],
    leaves: int | None,
    depth: int | None,
    terms: int,
) -> TreeNode:
    """Fit a tree to each row's action probabilities in `targets`: grow it greedily, then optimise its splits by TAO.

    The tree has at most `leaves` leaves and `depth` levels of splits, and a split adds up at most `terms` columns.
    """
    tree = grow_greedily(columns, values, targets, leaves=leaves, depth=depth, terms=terms)
    optimize_splits(tree, columns, values, targets, terms)
    return tree


def grow_greedily(
    columns: ColumnEncoder,
    values: NDArray[Any],
    targets: NDArray[Any],
    *,
    leaves: int | None,
    depth: int | None = None,
    terms: int = 1,
) -> TreeNode:
    """Grow a tree by always making the split that most lowers the cross-entropy against the rows' action probabilities.

    The tree has at most `leaves` leaves and `depth` levels of splits, and a split adds up at most `terms` columns.
    """

    def splitter(rows: RowIndices) -> tuple[TreeNode, Any]:
        leaf = TreeNode(_totals(targets[rows]))
        leaf_values = values[rows]
        has_several_actions = np.count_nonzero(leaf.totals[:-1]) > 1
        if has_several_actions:
            leaf.gain, leaf.split = best_split(columns, leaf_values, targets[rows], _information_gain, terms)
        above = leaf.split.holds(leaf_values) if leaf.split else None
        return leaf, above

    return grow(splitter, len(values), leaves, depth)


def optimize_splits(
    root: TreeNode, columns: ColumnEncoder, values: NDArray[Any], targets: NDArray[Any], terms: int
) -> None:
    """Choose each split of a tree again, in place, to raise the teacher's probability of the actions that it takes.

    The subtrees below a split are held fixed while it is chosen. This is tree alternating optimisation
    (Carreira-Perpiñán and Tavallali, 2018).
    """
    for _ in range(PASSES):
        for node, rows in rows_by_node(root, values):
            _optimize_split(node, columns, values[rows], targets[rows], terms)
        recount(root, values, targets)


def _optimize_split(
    node: TreeNode, columns: ColumnEncoder, values: NDArray[Any], targets: NDArray[Any], terms: int
) -> None:
    """Replace one node's split if another sends its rows to better subtrees. The two subtrees may change sides."""
    if not node.children or not node.split:
        return
    rows = np.arange(len(values))
    score_below, score_above = (targets[rows, predict(child, values)] for child in node.children)
    advantage = score_above - score_below
    matters = np.abs(advantage) > NEGLIGIBLE_ADVANTAGE
    if not matters.any():
        return
    values = values[matters]
    advantage = advantage[matters]
    _, split = best_split(columns, values, advantage[:, None], _routing_gain, terms, start=node.split)
    if not split:
        return
    current = advantage[node.split.holds(values)].sum()
    same_sides = advantage[split.holds(values)].sum()
    swapped_sides = advantage.sum() - same_sides
    if max(same_sides, swapped_sides) > current:
        node.split = split
        if 2 * same_sides < advantage.sum():
            node.children = node.children[::-1]


def recount(root: TreeNode, values: NDArray[Any], targets: NDArray[Any]) -> None:
    """Recompute the totals of every node of a tree from these rows, in place.

    A split is removed if all its rows go one way, or if both its sides are leaves with the same action.
    """
    nodes = list(rows_by_node(root, values))
    for node, rows in nodes:
        node.totals = _totals(targets[rows])
    for node, _ in reversed(nodes):
        used = [child for child in node.children if child.totals[-1]]
        if len(used) == 1:
            node.split = used[0].split
            node.children = used[0].children
        elif not any(child.children for child in used) and len({child.action for child in used}) < 2:
            node.children = []


def leaf_count(root: TreeNode) -> int:
    """Return the number of leaves in a fitted tree."""
    return sum(map(leaf_count, root.children)) or 1


def _totals(targets: NDArray[Any]) -> NDArray[np.float64]:
    return np.append(targets.sum(axis=0, dtype=np.float64), len(targets))


def _information_gain(below: Any, parent: Any) -> Any:
    return _total_entropy(parent) - _total_entropy(below) - _total_entropy(np.maximum(parent - below, 0))


def _total_entropy(totals: Any) -> Any:
    """Return the entropy of the actions' shares, times the number of rows."""
    count = totals.sum(axis=-1)
    return xlogy(count, count) - xlogy(totals, totals).sum(axis=-1)


def _routing_gain(below: Any, parent: Any) -> Any:
    """Return what each split gains over sending all rows one way, if the better subtree gets each side.

    Each row has a single target here: how much better it does in the second subtree than in the first.
    """
    return np.maximum(below, parent - below)[..., 0] - max(parent[0], 0)
