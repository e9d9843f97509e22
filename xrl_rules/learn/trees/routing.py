"""Sending rows of data down a fitted tree."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.learn.trees.grow import RowIndices, TreeNode


def rows_by_child(node: TreeNode, values: NDArray[Any], rows: RowIndices) -> list[tuple[TreeNode, RowIndices]]:
    """Return each child of a node, with the positions among `rows` of the rows that go to it. A leaf has none."""
    if not node.children or not node.split:
        return []
    above = node.split.holds(values[rows])
    return [(node.children[0], rows[~above]), (node.children[1], rows[above])]


def rows_by_node(root: TreeNode, values: NDArray[Any]) -> Iterator[tuple[TreeNode, RowIndices]]:
    """Yield each node of a tree, breadth first, with the positions of the rows of `values` that reach it.

    The caller may change a node before asking for the next, and the rows below it then follow the change.
    """
    queue = [(root, np.arange(len(values)))]
    for node, rows in queue:
        yield node, rows
        queue += rows_by_child(node, values, rows)


def predict(root: TreeNode, values: NDArray[Any]) -> NDArray[np.intp]:
    """Return, for each row of `values`, the position of the likeliest action in the leaf that it reaches."""
    actions = np.zeros(len(values), np.intp)
    for node, rows in rows_by_node(root, values):
        if not node.children:
            actions[rows] = node.action
    return actions
