"""The models that the benchmarks share."""

from functools import cache

import numpy as np
from sklearn.tree import DecisionTreeClassifier

FEATURES, ACTIONS = 245, 5


def rows(count, seed):
    return np.random.default_rng(seed).random((count, FEATURES), dtype=np.float32)


@cache
def tree(leaves):
    """Fitted to random labels. Then, so that there is a property to prove, no leaf that admits feat0 > 0.75
    keeps action 0. Nearly every leaf admits it, so a proof has to look at nearly the whole tree."""
    data = rows(4 * leaves + 2000, seed=leaves)
    labels = np.random.default_rng(leaves).integers(0, ACTIONS, len(data))
    model = DecisionTreeClassifier(max_leaf_nodes=leaves, max_features=16, splitter="random", random_state=0)
    nodes, pending = model.fit(data, labels).tree_, [0]
    while pending:
        if nodes.children_left[at := pending.pop()] < 0:
            nodes.value[at, 0, :2] = 0, nodes.value[at, 0, :2].sum()
        else:
            pending.append(nodes.children_right[at])
            pending += [nodes.children_left[at]] * bool(nodes.feature[at] != 0 or nodes.threshold[at] > 0.75)
    return model
