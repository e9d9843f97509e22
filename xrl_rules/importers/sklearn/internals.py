"""The adapter for everything private to scikit-learn that the importer depends on. No other module touches any of it.

It is known to hold for scikit-learn 1.6 to 1.10. The functions for categorical splits apply from 1.10, which added
such splits. If a later release breaks the importer, look here first.
"""

import re
from copy import copy
from typing import Any

LEAF = -1  # what a leaf has in place of the number of a child

# Private types that skops does not trust by default, and that a saved tree or pipeline needs. None of them runs code.
SAFE_PRIVATE_TYPES = (
    "sklearn.tree._tree.Tree",  # `predict` follows its arrays unchecked, so they must pass `reachable_nodes` first
    "sklearn.compose._column_transformer._RemainderColsList",
)

_KNOWN_NODE_FIELDS = {
    "left_child",
    "right_child",
    "feature",
    "threshold",
    "missing_go_to_left",
    "split_kind",
    "left_cat_bitset",
    "impurity",
    "n_node_samples",
    "weighted_n_node_samples",
}

# Each estimator saves this key with the release as its value: a few bytes later in a pickle, a few lines in skops.
_SAVED_VERSION = re.compile(rb"_sklearn_version.{1,1000}?(\d+\.\d+(?:\.\d+|\.dev\d+)(?:rc\d+)?)", re.DOTALL)


def saved_release(saved: bytes) -> str | None:
    """Return the release of scikit-learn that wrote a pickle or a skops schema, or None if it names none."""
    found = _SAVED_VERSION.search(saved)
    return found[1].decode() if found else None


def unknown_node_fields(tree: Any) -> list[str]:
    """List the fields of the nodes of a `tree_` that the importer does not know, and that may change what they mean."""
    fields = tree.__getstate__()["nodes"].dtype.names
    return sorted(set(fields) - _KNOWN_NODE_FIELDS)


def category_encoder(estimator: Any) -> Any:
    """Return the `OrdinalEncoder` of a tree with categorical features, or None if the tree's ensemble keeps it."""
    return estimator._categorical_encoder


def stump_at(tree: Any, node: int) -> Any:
    """Build a `tree_` that has only the split of this node, with leaf 1 on its left and leaf 2 on its right.

    It is built the way that pickle would, since the class has no public constructor.
    """
    tree_class, arguments, state = tree.__reduce__()
    three_copies = [node, node, node]
    nodes = state["nodes"][three_copies]
    nodes["left_child"] = 1, LEAF, LEAF
    nodes["right_child"] = 2, LEAF, LEAF
    stump = tree_class(*arguments)
    stump.__setstate__({"max_depth": 1, "node_count": 3, "nodes": nodes, "values": state["values"][three_copies]})
    return stump


def input_positions(transformer: Any, branch: str) -> list[int]:
    """List the positions of the input columns that a fitted `ColumnTransformer` gives to the branch of this name."""
    return list(transformer._transformer_to_input_indices[branch])


def configured_output(transformer: Any) -> str | None:
    """Return the container that `set_output` chose for a transformer, such as "pandas", or None if none was chosen."""
    output: str | None = getattr(transformer, "_sklearn_output_config", {}).get("transform")
    return output


def imputer_dtype(imputer: Any) -> Any:
    """Return the type of the data that a `SimpleImputer` was fitted on.

    The public `statistics_` does not show it, as its type depends on the strategy and the release.
    """
    return imputer._fit_dtype


def copy_for_arrays(step: Any, **attributes: Any) -> Any:
    """Return a shallow copy of a fitted step that takes and gives plain arrays, with the given attributes replaced."""
    duplicate = copy(step)
    vars(duplicate).pop("feature_names_in_", None)
    vars(duplicate).update(attributes, _sklearn_output_config={"transform": "default"})
    return duplicate
