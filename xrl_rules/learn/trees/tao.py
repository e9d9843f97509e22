"""Fitting a tree to rows of any features, and improving it as a whole."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from xrl_rules.learn.trees.columns import Columns
from xrl_rules.learn.trees.grow import Branch, grow
from xrl_rules.learn.trees.oblique import best_cut

PASSES = 3

Rows = NDArray[np.intp]


def fitted(
    columns: Columns,
    values: NDArray[Any],
    targets: NDArray[Any],
    *,
    leaves: int | None,
    depth: int | None = None,
    terms: int = 1,
) -> Branch:
    """The greedy tree of least cross-entropy. Each row of `targets` has the actions' probabilities."""

    def split(rows: Rows) -> tuple[Branch, Any]:
        branch, own = Branch(_totals(targets[rows])), values[rows]
        if np.count_nonzero(branch.totals) > 2:
            branch.gain, branch.cut = best_cut(columns, own, targets[rows], _entropy_gain, terms)
        return branch, branch.cut.holds(own) if branch.cut else None

    return grow(split, len(values), leaves, depth)


def improve(root: Branch, columns: Columns, values: NDArray[Any], targets: NDArray[Any], terms: int) -> None:
    """Choose each split again, given the subtrees below it, to raise the probability of the leaves' actions.

    This is tree alternating optimisation (Carreira-Perpiñán and Tavallali, 2018).
    """
    for _ in range(PASSES):
        _choose_splits(root, columns, values, targets, terms)
        recount(root, values, targets)


def _choose_splits(root: Branch, columns: Columns, values: NDArray[Any], targets: NDArray[Any], terms: int) -> None:
    for branch, rows in reached(root, values):
        if branch.children and branch.cut:
            low, high = (targets[rows, decided(child, values[rows])] for child in branch.children)
            care = np.abs(high - low) > 1e-3
            own, better = values[rows[care]], (high - low)[care]
            if care.any():
                _, cut = best_cut(columns, own, better[:, None], _side_gain, terms, branch.cut)
                above = better[cut.holds(own)].sum() if cut else 0
                if cut and max(above, better.sum() - above) > better[branch.cut.holds(own)].sum():
                    branch.cut, branch.children = cut, branch.children[:: 1 if 2 * above >= better.sum() else -1]


def best_tree(
    columns: Columns, values: NDArray[Any], targets: NDArray[Any], leaves: int | None, depth: int | None, terms: int
) -> Branch:
    tree = fitted(columns, values, targets, leaves=leaves, depth=depth, terms=terms)
    improve(tree, columns, values, targets, terms)
    return tree


def recount(root: Branch, values: NDArray[Any], targets: NDArray[Any]) -> None:
    """Renew the totals, and drop the splits that make no difference."""
    found = list(reached(root, values))
    for branch, rows in found:
        branch.totals = _totals(targets[rows])
    for branch, _ in reversed(found):
        used = [child for child in branch.children if child.totals[-1]]
        if len(used) == 1:
            branch.cut, branch.children = used[0].cut, used[0].children
        elif not any(child.children for child in used) and len({action(child) for child in used}) < 2:
            branch.children = []


def reached(root: Branch, values: NDArray[Any]) -> Iterator[tuple[Branch, Rows]]:
    """Each branch and the rows that reach it, breadth first. A branch may be changed before the walk goes on."""
    pending = [(root, np.arange(len(values)))]
    for branch, rows in pending:
        yield branch, rows
        pending += sides(branch, values, rows)


def sides(branch: Branch, values: NDArray[Any], rows: Rows) -> list[tuple[Branch, Rows]]:
    """The branch's children, each with those of the rows that it gets."""
    if not branch.children or not branch.cut:
        return []
    high = branch.cut.holds(values[rows])
    return [(branch.children[0], rows[~high]), (branch.children[1], rows[high])]


def decided(root: Branch, values: NDArray[Any]) -> NDArray[np.intp]:
    actions = np.zeros(len(values), np.intp)
    for branch, rows in reached(root, values):
        if not branch.children:
            actions[rows] = action(branch)
    return actions


def action(branch: Branch) -> int:
    return int(branch.totals[:-1].argmax())


def leaf_count(branch: Branch) -> int:
    return sum(map(leaf_count, branch.children)) or 1


def _totals(targets: NDArray[Any]) -> NDArray[np.float64]:
    return np.append(targets.sum(axis=0, dtype=np.float64), len(targets))


def _entropy_gain(low: Any, whole: Any) -> Any:
    def entropy(totals: Any) -> Any:
        count = totals.sum(axis=-1)
        return xlogy(count, count) - xlogy(totals, totals).sum(axis=-1)

    return entropy(whole) - entropy(low) - entropy(np.maximum(whole - low, 0))


def _side_gain(low: Any, whole: Any) -> Any:
    """The targets say how much better a row does on one side. Either side may take the rows above."""
    return np.maximum(low, whole - low)[..., 0] - max(whole[0], 0)
