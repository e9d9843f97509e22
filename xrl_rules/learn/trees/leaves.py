"""A grown tree as policy nodes, with whole-number weights in its leaves."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.ir.nodes import Act, Choose, If, Leaf, Node, Notes, Option, When
from xrl_rules.learn.trees.columns import Columns
from xrl_rules.learn.trees.grow import Branch, best_weights
from xrl_rules.learn.trees.tao import action, reached

SCALES = (1, 2, 3, 4, 5, 10, 20, 30, 50, 99)  # for the largest weight of a leaf
TOLERANCE = 0.01  # the share of a leaf's draws that rounding may move


def nodes(root: Branch, columns: Columns, leaf: Callable[[Branch], Leaf]) -> Node:
    """The larger side of a split continues the chain, as in an imported tree."""

    def build(branch: Branch) -> tuple[Node, int]:
        if not branch.children or not branch.cut:
            return leaf(branch), 1
        (rest, rest_size), (arm, arm_size) = map(build, branch.children)
        test = columns.test(branch.cut, holds=rest_size >= arm_size)
        if rest_size < arm_size:
            arm, rest = rest, arm
        chain = (
            If((When(test, arm), *rest.arms), rest.otherwise) if isinstance(rest, If) else If((When(test, arm),), rest)
        )
        return chain, rest_size + arm_size

    return build(root)[0]


def likeliest(branch: Branch) -> Leaf:
    """The teacher's likeliest action in the leaf of a tree without masks."""
    shares, rows = branch.totals[:-1], round(branch.totals[-1])
    return Act(int(shares.argmax()), Notes(rows, round(float(shares.max()) / rows, 2)))


def supported(root: Branch, values: NDArray[Any], labels: NDArray[Any]) -> Callable[[Branch], Leaf]:
    """The likeliest actions, with notes on these rows in place of those that the tree was fitted to."""
    own = {branch: labels[rows] == action(branch) for branch, rows in reached(root, values)}

    def leaf(branch: Branch) -> Leaf:
        right = own[branch]
        return Act(action(branch), Notes(len(right), round(float(right.mean()), 2) if len(right) else None))

    return leaf


def drawing(branch: Branch, allowed: NDArray[np.bool_], sharpness: float, shunned: int | None = None) -> Leaf:
    """The smallest weights that draw nearly as the fitted ones, raised to the power `sharpness`, would.

    The action `shunned` is left out, unless it is the leaf's likeliest.
    """
    counts = branch.totals[allowed.shape[1] :]
    ideal = best_weights(branch.totals, allowed, rounds=200) ** sharpness * (counts @ allowed > 0)
    ideal /= ideal.max()  # the likeliest is exactly 1
    if shunned is not None and ideal[shunned] < 1:
        ideal[shunned] = 0
    for scale in SCALES:
        weights = np.round(ideal * scale)
        moved = np.abs(_chances(weights, allowed) - _chances(ideal, allowed)).sum(axis=1) / 2
        if moved @ counts <= TOLERANCE * counts.sum():
            break
    whole, notes = weights.astype(int).tolist(), Notes(round(counts.sum()))
    options = [Option(action, weight=weight // math.gcd(*whole)) for action, weight in enumerate(whole) if weight]
    if len(options) == 1:
        return Act(whole.index(max(whole)), notes)
    return Choose(tuple(sorted(options, key=lambda option: -option.weight)), notes)


def _chances(weights: Any, allowed: NDArray[np.bool_]) -> Any:
    return weights * allowed / np.maximum(allowed @ weights, 1e-300)[:, None]
