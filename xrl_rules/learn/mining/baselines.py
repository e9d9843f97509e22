"""What the paper compares with, as far as it can be known. Each sees only the recorded steps."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from xrl_rules.ir.features import Feature
from xrl_rules.ir.nodes import Check, Node, Selector, Sequence
from xrl_rules.ir.policy import Label, Policy
from xrl_rules.learn.data.trajectories import Trajectories
from xrl_rules.learn.trees.columns import Columns
from xrl_rules.learn.trees.grow import Branch
from xrl_rules.learn.trees.leaves import likeliest, nodes
from xrl_rules.learn.trees.tao import fitted

CLONE_STEPS = 2_000_000  # about how many the network is shown


class Clone(NamedTuple):
    """`predict` takes rows of these features, and gives positions in these actions."""

    features: tuple[Feature, ...]
    actions: tuple[Label, ...]
    predict: Callable[[Any], Any]


def flat_tree(data: Trajectories, conditions: int, terms: int = 1) -> Policy:
    """A greedy decision tree with that many tests."""
    return data.policy(nodes(_tree(data, conditions + 1, terms), Columns(data.features), likeliest))


def converted_tree(data: Trajectories, most_nodes: int, terms: int = 1) -> Policy:
    """The largest greedy decision tree that has at most that many nodes as a selector and a sequence for each split."""
    columns = Columns(data.features)

    def converted(branch: Branch) -> Node:
        if not branch.children or not branch.cut:
            return likeliest(branch)
        low, high = map(converted, branch.children)
        return Selector((Sequence((Check(columns.test(branch.cut)), high)), low))

    return data.policy(converted(_tree(data, (most_nodes + 3) // 4, terms)))


def cloned_network(data: Trajectories, seed: int = 0) -> Clone:
    """Two hidden layers of 64, fitted to the recorded actions."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.impute import SimpleImputer
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    passes = min(-(-CLONE_STEPS // len(data.rows)), 300)
    network = MLPClassifier((64, 64), max_iter=passes, random_state=seed % 2**32)  # it takes no wider seed
    model = make_pipeline(SimpleImputer(), StandardScaler(), network)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return Clone(data.features, data.actions, model.fit(data.rows, data.taken).predict)


def _tree(data: Trajectories, leaves: int, terms: int) -> Branch:
    columns = Columns(data.features)
    return fitted(columns, columns.of(data.rows), np.eye(len(data.actions))[data.taken], leaves=leaves, terms=terms)
