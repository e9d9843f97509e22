"""`simplify`, against brute force."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles.semantics import Oracle, behavior, every_input
from sklearn import datasets
from sklearn.tree import DecisionTreeClassifier

import xrl_rules as xrl
from xrl_rules.ir import conditions as c
from xrl_rules.ir import nodes as n
from xrl_rules.smt.approximation import RealApproximation
from xrl_rules.smt.solver import Solver
from xrl_rules.testing import policies


def with_less(item):
    """Every copy of a tree, a test or a tuple of them with one atom made constant, or one rule made to fail."""
    if isinstance(item, tuple):
        for at, part in enumerate(item):
            yield from ((*item[:at], less, *item[at + 1 :]) for less in with_less(part))
    elif isinstance(item, c.Atom):
        yield from () if isinstance(item, c.Constant) else (c.TRUE, c.FALSE)
    elif hasattr(item, "__dataclass_fields__"):
        yield from [n.FAIL] * isinstance(item, n.Leaf)
        for field in item.__dataclass_fields__.keys() - {"spec", "features", "_label_types"}:
            yield from (replace(item, **{field: less}) for less in with_less(getattr(item, field)))


def assert_simplified(policy):
    smaller, expected = xrl.simplify(policy), behavior(policy)
    assert behavior(smaller) == expected
    assert xrl.size(smaller).rules <= xrl.size(policy).rules
    assert xrl.size(smaller).conditions <= xrl.size(policy).conditions
    assert xrl.parse(xrl.export(smaller, "xrl")) == smaller
    inputs = every_input(policy)
    for less in with_less(smaller):
        changed = any(Oracle(less, row).outcome() != outcome for row, outcome in zip(inputs, expected, strict=True))
        assert changed, xrl.export(smaller, "xrl") + xrl.export(less, "xrl")
    return smaller


@given(policies())
def test_any_policy_keeps_its_behavior_and_nothing_else(policy):
    assert_simplified(policy)


@given(st.integers(0, 2**32), st.integers(2, 60), st.booleans())
def test_a_fitted_tree_keeps_its_behavior_and_true_supports(seed, count, missing):
    random = np.random.default_rng(seed)
    rows = random.integers(0, 4, (count, 3)).astype(float)
    rows[random.random(rows.shape) < 0.15 * missing] = np.nan
    model = DecisionTreeClassifier(random_state=0).fit(rows, random.integers(0, 3, count))
    declared = {f"feat{at}": "int in [0, 3]" for at in range(3)}
    smaller = assert_simplified(xrl.from_sklearn(model, missing=missing, features=declared))
    fired = [xrl.Runner(smaller).explain(row).rule for row in rows]
    for number, leaf in enumerate(n.leaves(smaller.root), 1):
        assert leaf.notes is None or leaf.notes.support == fired.count(number)


def assert_short(model):
    policy = xrl.from_sklearn(model)
    plain = (model.tree_.compute_node_depths() - 1)[model.tree_.children_left < 0].sum()
    smaller = xrl.simplify(policy)
    text = xrl.parse(xrl.export(smaller, "rules"))
    assert 100 * xrl.size(text).conditions <= 40 * plain
    assert xrl.size(smaller).conditions <= xrl.size(policy).conditions
    assert xrl.diff(policy, smaller).equivalent and xrl.diff(policy, text).equivalent


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("load", [datasets.load_wine, datasets.load_breast_cancer, datasets.load_digits])
def test_rule_text_has_at_most_40_percent_of_the_plain_conditions(load, criterion):
    assert_short(DecisionTreeClassifier(criterion=criterion, random_state=0).fit(*load(return_X_y=True)))


@pytest.mark.parametrize("depth", [4, 8])
def test_so_has_that_of_a_path_finding_tree(path_finding_tree, depth):
    assert_short(path_finding_tree(depth))


def test_a_list_replaces_a_tree_where_it_is_no_larger():
    tree = xrl.parse("if x > 1 { if y > 1 { a } else { b } } elif x > 5 { c } else { b }")
    assert xrl.simplify(tree).root == xrl.parse("IF x > 1 AND y > 1 THEN action = a. ELSE action = b.").root


def test_what_the_spec_relies_on_is_left_alone():
    policy = xrl.parse("""
        feature x, y: bool; define either = x or y; forbid b when y
        if x { a } elif either { c } else { a }
        never either and not x and not y; always y implies b is forbidden""")
    smaller = xrl.simplify(policy)
    assert (smaller.defines, smaller.forbids, smaller.spec) == (policy.defines, policy.forbids, policy.spec)


@pytest.mark.parametrize(
    "text",
    [
        "feature e: {p, q, r} or missing; define t = true; selector { when T: a; when not T: b }",
        "feature e: {p, q, r} or missing; if T or e is missing { a } elif not not T { b }",
    ],
)
def test_a_test_on_a_missing_member_and_its_negation(text):
    assert_simplified(xrl.parse(text.replace("T", "(e == p or e is missing)")))


@pytest.mark.parametrize("name", ["gym/lunarlander.xrl", "atari/pong.xrl"])
def test_a_learned_tree_of_sums_needs_no_reasoning_about_rounding(monkeypatch, name):
    policy = xrl.load(Path(__file__).parents[2] / "examples" / name)
    asked, model = set(), Solver.model
    monkeypatch.setattr(Solver, "model", lambda self, *a, **k: asked.add(type(self.encoding)) or model(self, *a, **k))
    smaller, rows = xrl.simplify(policy), np.random.default_rng(0).normal(0, 1, (2000, len(policy.features)))
    rows = np.where([feature.whole for feature in policy.features], np.round(100 * rows), rows)
    rows = np.clip(rows, *np.transpose([(feature.least, feature.most) for feature in policy.features]))
    assert xrl.Runner(smaller).predict(rows).tolist() == xrl.Runner(policy).predict(rows).tolist()
    assert xrl.lint(policy) == [] and asked == {RealApproximation}


@pytest.mark.parametrize("wrong", ["if x > 2 { a } else { b }", "if x > 1 { a } else { check true }"])
def test_a_result_that_is_not_equivalent_is_never_returned(monkeypatch, wrong):
    head = "actions a, b; feature x: int in [0, 5]; default b; "
    monkeypatch.setattr("xrl_rules.transforms.simplify.api.tidy", lambda _: xrl.parse(head + wrong))
    with pytest.raises(xrl.UnsupportedError, match="would act differently"):
        xrl.simplify(xrl.parse(head + "if x > 1 { a } elif x > 0 { b } else { b }"))
