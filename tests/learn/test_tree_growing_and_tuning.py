"""The thresholds and the weights that fitting and tuning give a tree."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.tree import DecisionTreeRegressor

import xrl_rules as xrl
from xrl_rules.ir.nodes import Act
from xrl_rules.learn.spsa import tune_leaf_weights
from xrl_rules.learn.trees import grow, histogram, rounding
from xrl_rules.learn.trees.columns import ColumnEncoder, Split
from xrl_rules.learn.trees.grow import TreeNode
from xrl_rules.learn.trees.leaves import random_choice_leaf
from xrl_rules.learn.trees.rounding import shortest_near_middle
from xrl_rules.learn.trees.tuning import tune_splits


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.integers(1, 4))
def test_without_a_mask_the_fit_is_scikit_learns_least_cross_entropy(seed, depth):
    random = np.random.default_rng(seed)
    rows, targets = (
        random.integers(0, 9, (400, 4)).astype(np.float32),
        random.dirichlet([0.5] * 3, 400).astype(np.float32),
    )
    binned, unmasked = histogram.Bins([xrl.Feature(f"x{at}", "int") for at in range(4)], rows), np.ones((1, 3), bool)
    examples = grow.Examples(binned.encode(rows), targets, np.zeros(400, np.uint8))
    pending, loss = ([grow.grow(grow.histogram_splitter(examples, binned, unmasked), 400, None, depth)], 0)
    for branch in pending:
        pending += branch.children
        loss += (
            0
            if branch.children
            else grow.cross_entropy(branch.totals, grow.best_weights(branch.totals, unmasked), unmasked)
        )
    theirs = DecisionTreeRegressor(criterion="poisson", max_depth=depth).fit(rows, targets + 1e-9).predict(rows)
    assert loss == pytest.approx(-(targets * np.log(theirs)).sum(), rel=1e-5)


def test_with_a_mask_a_leafs_weights_are_those_of_a_general_optimiser():
    allowed = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 0]], bool)
    totals = np.array([9.0, 31, 20, 10, 20, 30])
    best = minimize(lambda logs: grow.cross_entropy(totals, np.exp(logs), allowed), np.zeros(3))
    assert grow.best_weights(totals, allowed, 200) == pytest.approx(np.exp(best.x) / np.exp(best.x).sum(), abs=1e-4)


@pytest.mark.parametrize(("low", "high", "short"), [(0.512, 0.634, 0.6), (-1, 0.5, 0), (3, 4, 3), (118, 131, 120)])
def test_a_threshold_is_the_shortest_number_in_its_gap(low, high, short):
    assert rounding.shortest_between(low, high) == short


def test_tuning_raises_the_score():
    def share_of_a(policy, seed):
        return float(dict(xrl.Runner(policy).explain([]).chances)["a"])

    assert (
        share_of_a(tune_leaf_weights(xrl.parse("choose a, b, c"), share_of_a, 150, np.random.default_rng(0)), 0) > 0.8
    )


def test_a_leaf_never_shuns_its_likeliest_action():
    for share in np.linspace(0.6, 0.999, 60):
        branch = SimpleNamespace(totals=1000 * np.array([share, *[(1 - share) / 2] * 2, 1]))
        leaf = random_choice_leaf(branch, np.ones((1, 3), bool), sharpness=3, shunned=0)
        assert leaf == Act(0) or leaf.options[0].action == 0


@pytest.mark.parametrize("value", [-1.2, 0.07, 4100.3])
def test_a_tuned_threshold_is_short_where_the_rows_hardly_differ(value):
    tree = TreeNode(np.ones(3))
    tree.split, tree.children = Split(((1.0, 0),), value), [TreeNode(np.ones(3)), TreeNode(np.ones(3))]
    values = np.full((1001, 1), value)
    values[0] = np.nextafter(value, 0)
    columns = ColumnEncoder([xrl.Feature("x", "float64")])
    for variant in tune_splits(
        tree, columns, values, 1, lambda tree, _: tree.split.threshold, 9, np.random.default_rng(0)
    ):
        assert variant.split.threshold == round(variant.split.threshold, 2)


def test_a_threshold_between_rounding_errors_is_short():
    assert shortest_near_middle(-1.2, -1.1999999999999922) == -1.2
