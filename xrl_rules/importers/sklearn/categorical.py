"""Trees that split on categories themselves, as scikit-learn 1.10 fits them for `categorical_features`.

Such a tree holds an `OrdinalEncoder`, which turns each category into a code, and its splits send sets of codes left.
"""

from typing import Any

import numpy as np

from xrl_rules.importers.sklearn.columns import Column
from xrl_rules.importers.sklearn.preprocessing import through
from xrl_rules.importers.sklearn.tree_arrays import LEAF, Split
from xrl_rules.importers.sklearn.wrappers import inexact


def with_codes(estimator: Any, columns: list[Column]) -> list[Column]:
    """The columns as the tree's splits see them: each categorical one is replaced by its codes."""
    positions = _categorical_columns(estimator)
    if not positions:
        return columns
    codes = through([_encoder(estimator)], [columns[at] for at in positions])
    encoded = dict(zip(positions, codes, strict=True))
    return [encoded.get(at, column) for at, column in enumerate(columns)]


def with_left_codes(estimator: Any, splits: dict[int, Split]) -> dict[int, Split]:
    """The splits, in which each one on a categorical column lists the codes that go left."""
    positions = _categorical_columns(estimator)
    if not positions:
        return splits
    counts = dict(zip(positions, map(len, _encoder(estimator).categories_), strict=True))
    return splits | {
        node: split._replace(left_codes=_left_codes(estimator.tree_, node, counts[split.column]))
        for node, split in splits.items()
        if split.column in counts
    }


def _categorical_columns(estimator: Any) -> list[int]:
    mask = getattr(estimator, "is_categorical_", None)  # releases before 1.10 have no such attribute
    return [] if mask is None else list(np.flatnonzero(mask).tolist())


def _encoder(estimator: Any) -> Any:
    """The tree's own encoder. No public attribute gives its categories."""
    if estimator._categorical_encoder is None:
        raise inexact(estimator, "it was taken out of an ensemble, which keeps the categories that its codes stand for")
    return estimator._categorical_encoder


def _left_codes(tree: Any, node: int, count: int) -> frozenset[int]:
    """Which of the first `count` codes go left at this node.

    A node stores them as a bit set or as the seed of a hash. So that scikit-learn itself decodes either, this builds
    a tree of only that split, the way that pickle would, and asks where each code ends up.
    """
    tree_class, arguments, state = tree.__reduce__()
    nodes = state["nodes"][[node] * 3]
    nodes["left_child"] = 1, LEAF, LEAF
    nodes["right_child"] = 2, LEAF, LEAF
    stump = tree_class(*arguments)
    stump.__setstate__({"max_depth": 1, "node_count": 3, "nodes": nodes, "values": state["values"][[node] * 3]})
    rows = np.zeros((count, tree.n_features), np.float32)
    rows[:, tree.feature[node]] = np.arange(count)
    return frozenset(np.flatnonzero(stump.apply(rows) == 1).tolist())
