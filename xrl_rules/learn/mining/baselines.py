"""The models that the paper compares a mined tree with, as far as it describes them. Each sees only recorded steps."""

import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

from xrl_rules.ir.features import Feature
from xrl_rules.ir.nodes import Check, Node, Selector, Sequence
from xrl_rules.ir.policy import Label, Policy
from xrl_rules.learn.data.trajectories import Trajectories
from xrl_rules.learn.trees.columns import ColumnEncoder
from xrl_rules.learn.trees.grow import TreeNode
from xrl_rules.learn.trees.leaves import likeliest_action_leaf, to_policy_nodes
from xrl_rules.learn.trees.tao import grow_greedily

CLONING_STEPS = 2_000_000  # about how many steps the network is shown, over all epochs
MAX_EPOCHS = 300


class ClonedNetwork(NamedTuple):
    """A network trained by behavior cloning. `predict` maps rows of `features` to positions in `actions`."""

    features: tuple[Feature, ...]
    actions: tuple[Label, ...]
    predict: Callable[[Any], Any]


def flat_tree(data: Trajectories, conditions: int, terms: int = 1) -> Policy:
    """Fit a greedy decision tree with at most `conditions` tests to the recorded actions, and return it as a policy."""
    columns = ColumnEncoder(data.features)
    tree = _fit_tree(data, columns, leaves=conditions + 1, terms=terms)
    return data.policy(to_policy_nodes(tree, columns, likeliest_action_leaf))


def converted_tree(data: Trajectories, max_nodes: int, terms: int = 1) -> Policy:
    """Fit a greedy decision tree to the recorded actions, and write it as a behavior tree of at most `max_nodes` nodes.

    Each split becomes a selector, a sequence and a check.
    """
    columns = ColumnEncoder(data.features)

    def convert(node: TreeNode) -> Node:
        if not node.children or not node.split:
            return likeliest_action_leaf(node)
        below, above = map(convert, node.children)
        return Selector((Sequence((Check(columns.condition(node.split)), above)), below))

    leaves = (max_nodes + 3) // 4  # n leaves have n - 1 splits, of three nodes each
    return data.policy(convert(_fit_tree(data, columns, leaves=leaves, terms=terms)))


def cloned_network(data: Trajectories, seed: int = 0) -> ClonedNetwork:
    """Train a network with two hidden layers of 64 units to predict the recorded actions."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.impute import SimpleImputer
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    epochs = min(math.ceil(CLONING_STEPS / len(data.rows)), MAX_EPOCHS)
    network = MLPClassifier((64, 64), max_iter=epochs, random_state=seed % 2**32)  # it takes no wider seed
    model = make_pipeline(SimpleImputer(), StandardScaler(), network)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(data.rows, data.taken)
    return ClonedNetwork(data.features, data.actions, model.predict)


def _fit_tree(data: Trajectories, columns: ColumnEncoder, *, leaves: int, terms: int) -> TreeNode:
    return grow_greedily(columns, columns.encode(data.rows), data.one_hot_actions(), leaves=leaves, terms=terms)
