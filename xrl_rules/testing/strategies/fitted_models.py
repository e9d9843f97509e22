"""Fitted scikit-learn trees, and rows at their thresholds. Neither looks at a policy, so they can test the import."""

from collections.abc import Callable
from typing import Any

import numpy as np
from hypothesis import strategies as st
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

_LABEL_SETS: list[list[Any]] = [[0, 1, 2], [5, -3], ["10", "9", "a b"], [False, True], [1.0, 2.0], [b"x", b"\xff"]]
_LARGE_FLOAT32 = 3e38  # stands in for the infinite threshold of a split that only sets missing values apart


@st.composite
def fitted_trees(draw: st.DrawFn) -> Any:
    """Return a strategy for small fitted scikit-learn trees that are hard to import exactly.

    They are fitted on numbers that round badly, with and without missing values, and with labels of every type.

    >>> from hypothesis import find
    >>> from xrl_rules.testing import fitted_trees
    >>> find(fitted_trees(), lambda model: True).n_features_in_
    1
    """
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    row_count = draw(st.integers(2, 40))
    feature_count = draw(st.integers(1, 4))
    shape = (row_count, feature_count)
    generators: list[Callable[[], Any]] = [
        lambda: random.integers(-20, 20, shape) / 10,  # decimals that no float holds exactly
        lambda: random.normal(size=shape) * 10.0 ** random.integers(-6, 30, feature_count),
        lambda: 1.7e9 + 128.0 * random.integers(0, 9, shape),  # timestamps that are neighbours in float32
        lambda: random.integers(-1, 2, shape) * 1.0,
    ]
    rows = draw(st.sampled_from(generators))()
    if draw(st.booleans()):
        rows[random.random(shape) < 0.2] = np.nan
    labels = random.choice(draw(st.sampled_from(_LABEL_SETS)), row_count)
    weights = random.choice([0.1, 0.2, 0.3], row_count)
    model_class = draw(st.sampled_from([DecisionTreeClassifier, ExtraTreeClassifier]))
    model = model_class(random_state=0, max_leaf_nodes=draw(st.sampled_from([None, 3, 8])))
    return model.fit(rows, labels, sample_weight=weights)


def boundary_rows(model: Any, missing: bool, limit: int | None = None) -> NDArray[np.float64]:
    """Return rows that reach each split of a fitted tree, with its feature at, just below and just above the threshold.

    With `missing`, each split also gets a row with NaN. No more splits are visited once there are `limit` rows.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from xrl_rules.testing import boundary_rows
    >>> model = DecisionTreeClassifier().fit([[0], [1]], ["low", "high"])
    >>> boundary_rows(model, missing=False)[:3].tolist()
    [[0.49999999999999994], [0.5], [0.5000000000000001]]
    """
    tree = model.tree_
    origin = np.zeros(model.n_features_in_)
    rows: list[NDArray[np.float64]] = []
    pending: list[tuple[int, NDArray[np.float64]]] = [(0, origin)]
    while pending and (limit is None or len(rows) < limit):
        node, row = pending.pop()
        if tree.children_left[node] < 0:
            continue
        feature = tree.feature[node]
        threshold = min(tree.threshold[node], _LARGE_FLOAT32)
        below, nearest, above = _with_neighbours(np.float32(threshold))
        # scikit-learn rounds inputs to float32, so the answer can also change halfway between two of those.
        centres = [threshold, below, nearest, above, (below + nearest) / 2, (nearest + above) / 2]
        values = [value for centre in centres for value in _with_neighbours(centre)]
        if missing:
            values.append(np.nan)
        rows += [_with_value(row, feature, value) for value in values]
        goes_right = np.nan if missing and tree.threshold[node] == np.inf else above
        pending.append((tree.children_left[node], _with_value(row, feature, below)))
        pending.append((tree.children_right[node], _with_value(row, feature, goes_right)))
    return np.array(rows or [origin])


def _with_neighbours(value: float | np.float32) -> list[float]:
    """Return the float below the value, the value, and the float above it, in the value's own precision."""
    return [float(np.nextafter(value, -np.inf)), float(value), float(np.nextafter(value, np.inf))]


def _with_value(row: NDArray[np.float64], feature: int, value: float) -> NDArray[np.float64]:
    changed = row.copy()
    changed[feature] = value
    return changed
