"""Reading and checking the arrays of a fitted tree. They may have been edited, or come from a damaged file."""

import math
from typing import Any, NamedTuple

from xrl_rules.errors import LimitError, UnsupportedError, XrlError
from xrl_rules.importers.sklearn.internals import LEAF, unknown_node_fields
from xrl_rules.importers.sklearn.wrappers import TREES, inexact_error, stock_class_name, unfitted_error
from xrl_rules.ir.floats import round32
from xrl_rules.ir.policy import MAX_NODES
from xrl_rules.ir.values import is_missing


class Split(NamedTuple):
    """The test that an inner node makes on one column: values up to the threshold go to its left child.

    `missing_left` says where a missing value goes. A categorical split has `left_codes`, the codes of the categories
    that go left, and its threshold means nothing.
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


def importable_nodes(estimator: Any) -> list[int]:
    """Check that an estimator is a tree that can be imported, and list the numbers of its nodes, parents first.

    Raises `XrlError` unless it is a single, fitted, undamaged classification tree with one output, within the limit
    on nodes.
    """
    class_name = stock_class_name(estimator)
    if class_name not in TREES:
        raise inexact_error(
            estimator,
            "that takes a single DecisionTreeClassifier or ExtraTreeClassifier, and one taken out of an ensemble or "
            "of this kind of wrapper does not predict what the whole does",
        )
    if not hasattr(estimator, "tree_"):
        raise unfitted_error(estimator)
    if estimator.n_outputs_ != 1:
        raise UnsupportedError(f"this {class_name} has {estimator.n_outputs_} outputs, and a policy gives one action")
    tree = estimator.tree_
    if unknown := unknown_node_fields(tree):
        raise UnsupportedError(
            "the installed scikit-learn stores trees in a way that this release of xrl-rules does not "
            f"know ({', '.join(unknown)}); upgrade xrl-rules, or use an earlier scikit-learn"
        )
    if tree.node_count > MAX_NODES:
        raise LimitError(f"the tree has {tree.node_count:,} nodes, and the limit is {MAX_NODES:,}")
    nodes = reachable_nodes(estimator)
    if nodes is None or tree.value.shape[2] != len(estimator.classes_):
        raise XrlError(f"this {class_name} is damaged: its nodes do not form a tree over its features and classes")
    return nodes


def reachable_nodes(estimator: Any) -> list[int] | None:
    """List the numbers of the nodes that `predict` can reach, parents first. Return None if the arrays are damaged.

    They are damaged if a node is reached twice, or names a child or a feature that does not exist. Pruning by hand
    turns a split into a leaf and leaves the nodes below it in the arrays; those nodes are not listed.
    """
    left = estimator.tree_.children_left.tolist()
    right = estimator.tree_.children_right.tolist()
    feature = estimator.tree_.feature.tolist()
    node_count = len(left)
    feature_count = estimator.n_features_in_
    seen = bytearray(node_count)
    nodes = [0]
    for node in nodes:  # the list grows as it is read
        if not 0 <= node < node_count or seen[node]:
            return None
        seen[node] = True
        if left[node] == LEAF:
            continue
        if not 0 <= feature[node] < feature_count:
            return None
        nodes += left[node], right[node]
    return nodes


def read_splits(tree: Any, nodes: list[int]) -> dict[int, Split]:
    """Map the number of each of these nodes that is not a leaf to its split, in the same order."""
    import numpy as np

    numbers = np.array(nodes)
    inner = numbers[tree.children_left[numbers] != LEAF]
    columns = tree.feature[inner].tolist()
    # Some releases fit a threshold of NaN on data with missing values. No number is at most that.
    thresholds = np.where(np.isnan(tree.threshold), -math.inf, tree.threshold)[inner].tolist()
    missing_left = tree.missing_go_to_left[inner].astype(bool).tolist()
    return dict(zip(inner.tolist(), map(Split, columns, thresholds, missing_left), strict=True))


def columns_trained_with_nan(tree: Any, splits: dict[int, Split]) -> set[int]:
    """Return the columns for which the tree's splits show that the training data had NaN.

    Without NaN, every threshold is finite and every split sends missing values to its larger child.
    """
    left_sizes = tree.n_node_samples.take(tree.children_left, mode="clip")
    right_sizes = tree.n_node_samples.take(tree.children_right, mode="clip")
    left_is_larger = (left_sizes > right_sizes).tolist()
    return {
        split.column
        for node, split in splits.items()
        if split.missing_left != left_is_larger[node] or (math.isinf(split.threshold) and split.left_codes is None)
    }
