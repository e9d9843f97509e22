"""The models that the benchmarks share."""

from functools import cache
from itertools import product

import numpy as np
from sklearn.tree import DecisionTreeClassifier

NARROW, WIDE, ACTIONS = 8, 245, 5
SHAPES = list(product((NARROW, WIDE), (16, 1_000, 50_000)))  # features and leaves
CLAIM = "never action == 0 and feat0 > 0.75"


def rows(count, seed, features=WIDE):
    return np.random.default_rng(seed).random((count, features), dtype=np.float32)


@cache
def tree(leaves, features=WIDE, seed=0):
    """A wide tree has random splits and labels. A narrow one imitates a random network, whose labels are noisy.

    Then, so that `CLAIM` holds, no leaf that admits feat0 > 0.75 keeps action 0.
    """
    data, random = rows(4 * leaves + 2000, leaves + seed, features), np.random.default_rng(leaves + seed)
    labels = random.integers(0, ACTIONS, len(data))
    model = DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=seed)
    if features == WIDE:
        model.set_params(max_features=16, splitter="random")
    else:
        scores = np.tanh((data - 0.5) @ random.normal(0, 2, (features, 32))) @ random.normal(size=(32, ACTIONS))
        labels = np.where(random.random(len(data)) < 0.2, labels, scores.argmax(axis=1))
    nodes, pending = model.fit(data, labels).tree_, [0]
    assert nodes.n_leaves == leaves
    while pending:
        if nodes.children_left[at := pending.pop()] < 0:
            nodes.value[at, 0, :2] = 0, nodes.value[at, 0, :2].sum()
        else:
            pending.append(nodes.children_right[at])
            pending += [nodes.children_left[at]] * bool(nodes.feature[at] != 0 or nodes.threshold[at] > 0.75)
    return model
