"""Trees that split on categories themselves, as scikit-learn 1.10 fits them for `categorical_features`.

Such a tree holds an `OrdinalEncoder`, which turns each category into a code, and its splits send sets of codes left.
"""

from typing import Any

import numpy as np

from xrl_rules.importers.sklearn.columns import Column
from xrl_rules.importers.sklearn.internals import category_encoder, stump_at
from xrl_rules.importers.sklearn.preprocessing import trace_steps
from xrl_rules.importers.sklearn.tree_arrays import Split
from xrl_rules.importers.sklearn.wrappers import inexact_error


def with_category_codes(estimator: Any, columns: list[Column]) -> list[Column]:
    """Return the columns as the tree's splits see them, with each categorical column replaced by its codes."""
    positions = _categorical_positions(estimator)
    if not positions:
        return columns
    codes = trace_steps([_encoder(estimator)], [columns[position] for position in positions])
    encoded = dict(zip(positions, codes, strict=True))
    return [encoded.get(position, column) for position, column in enumerate(columns)]


def with_left_codes(estimator: Any, splits: dict[int, Split]) -> dict[int, Split]:
    """Return the splits with `left_codes` filled in for each split on a categorical column."""
    positions = _categorical_positions(estimator)
    if not positions:
        return splits
    category_counts = dict(zip(positions, map(len, _encoder(estimator).categories_), strict=True))
    return splits | {
        node: split._replace(left_codes=_left_codes(estimator.tree_, node, category_counts[split.column]))
        for node, split in splits.items()
        if split.column in category_counts
    }


def _categorical_positions(estimator: Any) -> list[int]:
    mask = getattr(estimator, "is_categorical_", None)  # releases before 1.10 have no such attribute
    return [] if mask is None else list(np.flatnonzero(mask).tolist())


def _encoder(estimator: Any) -> Any:
    encoder = category_encoder(estimator)
    if encoder is None:
        reason = "it was taken out of an ensemble, which keeps the categories that its codes stand for"
        raise inexact_error(estimator, reason)
    return encoder


def _left_codes(tree: Any, node: int, count: int) -> frozenset[int]:
    """Return those of the first `count` category codes that go left at a node.

    A node stores them as a bit set or as the seed of a hash. So that scikit-learn itself decodes either, each code is
    run through a tree that has only this split.
    """
    rows = np.zeros((count, tree.n_features), np.float32)
    rows[:, tree.feature[node]] = np.arange(count)
    leaves = stump_at(tree, node).apply(rows)
    return frozenset(np.flatnonzero(leaves == 1).tolist())
