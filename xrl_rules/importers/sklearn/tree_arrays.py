"""Reading the arrays of a fitted tree. They may have been edited, or come from a damaged file."""

import math
from typing import Any, NamedTuple

from xrl_rules.ir.features import is_missing
from xrl_rules.ir.floats import round32

LEAF = -1


class Split(NamedTuple):
    """The question that an inner node asks about one column.

    A categorical split has `left_codes`, the codes of the categories that go left, and its threshold means nothing.
    """

    column: int
    threshold: float
    missing_left: bool
    left_codes: frozenset[int] | None = None

    def goes_left(self, value: float | None) -> bool:
        """Whether the tree sends this value of the column to the left child."""
        if value is None or is_missing(value):
            return self.missing_left
        if self.left_codes is not None:
            return value in self.left_codes
        return round32(value) <= self.threshold


def reachable_nodes(estimator: Any) -> list[int] | None:
    """The nodes that `predict` can reach, each after its parent, or None if they are no tree over the features.

    Pruning by hand turns a split into a leaf and leaves the nodes below it in the arrays. Those are left out.
    """
    tree = estimator.tree_
    left, right, feature = tree.children_left.tolist(), tree.children_right.tolist(), tree.feature.tolist()
    nodes = [0]
    seen = set()
    for node in nodes:
        if node in seen or not 0 <= node < len(left):
            return None
        seen.add(node)
        if left[node] == LEAF:
            continue
        if not 0 <= feature[node] < estimator.n_features_in_:
            return None
        nodes += left[node], right[node]
    return nodes


def splits_of(tree: Any, nodes: list[int]) -> dict[int, Split]:
    """The split of each of these nodes that is not a leaf, by the node's number."""
    left, feature = tree.children_left.tolist(), tree.feature.tolist()
    missing_left = tree.missing_go_to_left.astype(bool).tolist()
    # Some releases fit a threshold of NaN on data with gaps. No number is at most that.
    threshold = [-math.inf if math.isnan(value) else value for value in tree.threshold.tolist()]
    return {node: Split(feature[node], threshold[node], missing_left[node]) for node in nodes if left[node] != LEAF}


def columns_with_gaps(tree: Any, splits: dict[int, Split]) -> set[int]:
    """The columns in which the tree shows that it met NaN in training.

    Without NaN, every threshold is finite and missing values go to the larger child.
    """
    sizes = tree.n_node_samples
    larger_left = (sizes.take(tree.children_left, mode="clip") > sizes.take(tree.children_right, mode="clip")).tolist()
    return {
        split.column
        for node, split in splits.items()
        if split.missing_left != larger_left[node] or (math.isinf(split.threshold) and split.left_codes is None)
    }
