"""A fitted tree's arrays may come from a damaged file, and `predict` follows them unchecked."""

from typing import Any

LEAF = -1


def is_sound(estimator: Any) -> bool:
    """Whether its nodes form one tree over its features, with each node after its parent."""
    import numpy as np

    tree = estimator.tree_
    splits = np.flatnonzero(tree.children_left != LEAF)
    left, right, feature = tree.children_left[splits], tree.children_right[splits], tree.feature[splits]
    is_tree = np.array_equal(np.sort(np.r_[0, left, right]), np.arange(tree.node_count))
    fits = (np.minimum(left, right) > splits) & (feature >= 0) & (feature < estimator.n_features_in_)
    return bool(is_tree and fits.all() and not np.isnan(tree.threshold).any())
