"""Fitted scikit-learn trees, and rows at their thresholds. Neither looks at a policy, so they can test the import."""

from collections.abc import Callable
from typing import Any

import numpy as np
from hypothesis import strategies as st
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

_LABELS: list[list[Any]] = [[0, 1, 2], [5, -3], ["10", "9", "a b"], [False, True], [1.0, 2.0], [b"x", b"\xff"]]


@st.composite
def fitted_trees(draw: st.DrawFn) -> Any:
    """Trees on awkward numbers, with and without missing values, and with labels of every type."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.integers(2, 40)), draw(st.integers(1, 4))
    makers: list[Callable[[], Any]] = [
        lambda: random.integers(-20, 20, shape) / 10,
        lambda: random.normal(size=shape) * 10.0 ** random.integers(-6, 30, shape[1]),
        lambda: 1.7e9 + 128.0 * random.integers(0, 9, shape),
        lambda: random.integers(-1, 2, shape) * 1.0,
    ]
    rows = draw(st.sampled_from(makers))()
    if draw(st.booleans()):
        rows[random.random(shape) < 0.2] = np.nan
    labels = draw(st.sampled_from(_LABELS))
    kind = draw(st.sampled_from([DecisionTreeClassifier, ExtraTreeClassifier]))
    model = kind(random_state=0, max_leaf_nodes=draw(st.sampled_from([None, 3, 8])))
    return model.fit(rows, random.choice(labels, shape[0]), sample_weight=random.choice([0.1, 0.2, 0.3], shape[0]))


def boundary_rows(model: Any, missing: bool, limit: int | None = None) -> NDArray[np.float64]:
    """For each split, rows that reach it with the feature at, just below and just above the threshold."""
    tree, rows = model.tree_, list[Any]()
    pending = [(0, np.zeros(model.n_features_in_))]
    while pending and (limit is None or len(rows) < limit):
        node, row = pending.pop()
        if tree.children_left[node] < 0:
            continue
        threshold, feature = min(tree.threshold[node], 3e38), tree.feature[node]
        near = np.float32(threshold)
        floats = [float(value) for value in (np.nextafter(near, -np.inf), near, np.nextafter(near, np.inf))]
        centres = [threshold, *floats, (floats[0] + floats[1]) / 2, (floats[1] + floats[2]) / 2]
        values = [
            v for centre in centres for v in (np.nextafter(centre, -np.inf), centre, np.nextafter(centre, np.inf))
        ]
        rows += [np.where(np.arange(len(row)) == feature, value, row) for value in values + [np.nan] * missing]
        high = np.nan if missing and tree.threshold[node] == np.inf else floats[2]
        for child, value in ((tree.children_left[node], floats[0]), (tree.children_right[node], high)):
            pending.append((child, np.where(np.arange(len(row)) == feature, value, row)))
    return np.array(rows or [np.zeros(model.n_features_in_)])
