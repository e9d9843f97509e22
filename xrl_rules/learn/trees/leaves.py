"""Turning a fitted tree into the nodes of a policy, with a choice of what its leaves do."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.ir.nodes import Act, Choose, If, Leaf, Node, Notes, Option, When
from xrl_rules.learn.trees.columns import ColumnEncoder
from xrl_rules.learn.trees.grow import TreeNode, best_weights
from xrl_rules.learn.trees.rounding import MAX_WEIGHT, reweight
from xrl_rules.learn.trees.routing import rows_by_node

LARGEST_WEIGHTS = (1, 2, 3, 4, 5, 10, 20, 30, 50, MAX_WEIGHT)  # to try for a leaf, in this order
TOLERANCE = 0.01  # the share of a leaf's draws that rounding may move to another action

LeafMaker = Callable[[TreeNode], Leaf]
"""From a leaf of a fitted tree to the policy node that takes its place."""


def to_policy_nodes(root: TreeNode, columns: ColumnEncoder, make_leaf: LeafMaker) -> Node:
    """Convert a fitted tree to nested `if` chains, with `make_leaf` giving the policy node for each leaf.

    The side of a split with more leaves continues the chain as `elif`, as in an imported tree.
    """

    def convert(node: TreeNode) -> tuple[Node, int]:
        """Return the policy node, and its number of leaves."""
        if not node.children or not node.split:
            return make_leaf(node), 1
        below, leaves_below = convert(node.children[0])
        above, leaves_above = convert(node.children[1])
        if leaves_above <= leaves_below:
            chain = _prepend_arm(When(columns.condition(node.split), above), below)
        else:
            chain = _prepend_arm(When(columns.condition(node.split, holds=False), below), above)
        return chain, leaves_below + leaves_above

    return convert(root)[0]


def _prepend_arm(arm: When, otherwise: Node) -> If:
    if isinstance(otherwise, If):
        return If((arm, *otherwise.arms), otherwise.otherwise)
    return If((arm,), otherwise)


def likeliest_action_leaf(leaf: TreeNode) -> Leaf:
    """Return a node that takes the teacher's likeliest action in a leaf of a tree without masks.

    Its notes give the number of training rows in the leaf, and that action's mean probability among them.
    """
    row_count = round(leaf.totals[-1])
    share = float(leaf.totals[leaf.action]) / row_count
    return Act(leaf.action, Notes(row_count, round(share, 2)))


def leaves_with_support(root: TreeNode, values: NDArray[Any], labels: NDArray[Any]) -> LeafMaker:
    """Return a function that gives each leaf of a tree its likeliest action, with notes counted on other data.

    The notes say how many rows of `values` reach the leaf, and what share of their `labels` is the leaf's action.
    """
    agreements = {node: labels[rows] == node.action for node, rows in rows_by_node(root, values)}

    def make_leaf(leaf: TreeNode) -> Leaf:
        agrees = agreements[leaf]
        share = round(float(agrees.mean()), 2) if len(agrees) else None
        return Act(leaf.action, Notes(len(agrees), share))

    return make_leaf


def random_choice_leaf(
    leaf: TreeNode, allowed: NDArray[np.bool_], sharpness: float, shunned: int | None = None
) -> Leaf:
    """Return a node that draws an action at random, by the smallest whole weights that are close to a leaf's own.

    `allowed[mask, action]` says whether a mask allows an action. The leaf's weights are first raised to the power
    `sharpness`, an inverse temperature. The action `shunned` is left out, unless it is the likeliest.
    """
    mask_counts = leaf.totals[allowed.shape[1] :]
    ever_allowed = mask_counts @ allowed > 0
    ideal = best_weights(leaf.totals, allowed, rounds=200) ** sharpness * ever_allowed
    ideal /= ideal.max()  # the likeliest is exactly 1
    if shunned is not None and ideal[shunned] < 1:
        ideal[shunned] = 0
    for largest in LARGEST_WEIGHTS:
        weights = np.round(ideal * largest)
        total_variation = np.abs(_probabilities(weights, allowed) - _probabilities(ideal, allowed)).sum(axis=1) / 2
        if total_variation @ mask_counts <= TOLERANCE * mask_counts.sum():
            break
    options = reweight([Option(action) for action in range(len(weights))], weights.astype(int).tolist())
    notes = Notes(round(mask_counts.sum()))
    return Choose(options, notes) if len(options) > 1 else Act(int(weights.argmax()), notes)


def _probabilities(weights: Any, allowed: NDArray[np.bool_]) -> Any:
    """Return the probability of each action under each mask."""
    return weights * allowed / np.maximum(allowed @ weights, 1e-300)[:, None]
