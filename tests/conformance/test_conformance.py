"""Every executor and every export gives the same action: against scikit-learn, and against the oracle."""

import itertools
import math
from fractions import Fraction
from functools import lru_cache
from unittest import mock

import numpy as np
import pytest
import z3
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles.semantics import Oracle, every_input
from sklearn.tree import DecisionTreeClassifier

import xrl_rules as xrl
from xrl_rules.exporters.codegen.python_source import controller_class
from xrl_rules.runner import batch_engine, blocks
from xrl_rules.testing import CompiledC, boundary_rows, fitted_trees, policies


def in_a_batch(steps_before_numba):
    def predict(policy, rows, seed):
        with (
            mock.patch.object(batch_engine, "PYTHON_STEPS", steps_before_numba),
            mock.patch.object(blocks, "ROWS_A_THREAD", 4),
        ):
            return xrl.Runner(policy, seed).predict(rows).tolist()

    return predict


def one_by_one(tick, rows):
    return [tick(row) for row in rows]


def reparsed(format):
    return lambda policy, rows, seed: xrl.Runner(xrl.parse(xrl.export(policy, format)), seed).predict(rows).tolist()


def exported(policy, seed):
    return controller_class(xrl.export(policy, "python"))(seed)


@lru_cache(maxsize=1)
def _built(policy, seed):
    return CompiledC(policy, seed, flags=("-O0",))


def built(policy, seed):
    controller = _built(policy, seed)
    controller.reset()
    return controller


EXECUTORS = {
    "predict": lambda policy, rows, seed: xrl.Runner(policy, seed).predict(rows).tolist(),
    "batch in Python": in_a_batch(math.inf),
    "compiled": in_a_batch(-1),
    "act": lambda policy, rows, seed: one_by_one(xrl.Runner(policy, seed).act, rows),
    "xrl text": reparsed("xrl"),
    "rule text": reparsed("rules"),
    "py_trees": lambda policy, rows, seed: one_by_one(xrl.to_py_trees(policy, seed).tick, rows),
    "python": lambda policy, rows, seed: one_by_one(exported(policy, seed).tick, rows),
    "c": lambda policy, rows, seed: one_by_one(built(policy, seed).tick, rows),
}


def z3_value(variable, value):
    if z3.is_fp(variable):
        return z3.simplify(z3.fpToFP(z3.RNE(), z3.RealVal(Fraction(value)), variable.sort()))
    return z3.BoolVal(bool(value)) if z3.is_bool(variable) else variable.sort().cast(str(Fraction(value)))


def z3_actions(policy, rows):
    """For each row, the positions of the actions that the Z3 expressions admit."""
    terms = xrl.to_z3(policy)
    for row in rows:
        known = []
        for name, value in Oracle(policy, dict(zip(terms.inputs, row, strict=True))).values.items():
            missing = value is None or math.isnan(value)
            known += [] if z3.is_false(terms.missing[name]) else [(terms.missing[name], z3.BoolVal(missing))]
            known.append((terms.inputs[name], z3_value(terms.inputs[name], 0 if missing else value)))
        rest = z3.simplify(z3.substitute(terms.constraints, *known))
        codes = range(-1, len(policy.actions))
        yield {code for code in codes if z3.is_true(z3.simplify(z3.substitute(rest, (terms.action, z3.IntVal(code)))))}


def assert_equals_model(model, policy, rows, z3_rows):
    expected = [(type(label), label) for label in model.predict(rows).tolist()]
    for name, execute in EXECUTORS.items():
        assert [(type(label), label) for label in execute(policy, rows, 0)] == expected, name
    admitted = [[policy.actions[a] for a in actions] for actions in z3_actions(policy, rows[z3_rows])]
    assert admitted == [[label] for _, label in expected[z3_rows]]


@given(fitted_trees(), st.booleans())
def test_a_fitted_tree_on_both_sides_of_every_threshold(model, missing):
    policy = xrl.from_sklearn(model, missing=missing)
    rows = boundary_rows(model, missing)
    assert_equals_model(model, policy, rows, slice(None))
    assert xrl.Runner(xrl.simplify(policy)).predict(rows).tolist() == model.predict(rows).tolist()
    single = rows.astype(np.float32)
    expected = model.predict(single).tolist()
    assert in_a_batch(-1)(policy, single, 0) == xrl.Runner(policy).predict(single).tolist() == expected


@given(fitted_trees(), st.sampled_from(["float64", "int", "bool", "{a, b, c}"]))
def test_a_fitted_tree_with_declared_types(model, kind):
    policy = xrl.from_sklearn(model, missing=True, features={f"feat{at}": kind for at in range(model.n_features_in_)})
    rows = boundary_rows(model, missing=True)
    if kind != "float64":
        least, most = {"int": (-(2**52), 2**52), "bool": (0, 1)}.get(kind, (0, 2))
        rows = np.clip(np.vstack([np.floor(rows), np.ceil(rows)]), least, most)
    for name, execute in EXECUTORS.items():
        assert execute(policy, rows, 0) == model.predict(rows).tolist(), name


def float_inputs(random, count):
    def near(numbers, step):
        steps = [step(value, toward) for value in numbers for toward in (-9, value, 9)]
        return [float(value) for value in steps if numbers[0] <= value <= numbers[-1]]

    n = near([0, 0.1, 0.5, 1, 1.9, 2], lambda a, b: np.nextafter(np.float32(a), np.float32(b)))
    k = near([-1, 0, 0.1, 0.5, 1], math.nextafter)
    columns = [[*n, 0.1, 1.9, None], k, ["slow", "fast", "off road"], [False, True], [False, True]]
    return [list(row) for row in random.sample(list(itertools.product(*columns)), count)]


def assert_equals_oracle(policy, rows, seed, z3_rows):
    names = [feature.name for feature in policy.features]
    outcomes = [Oracle(policy, dict(zip(names, row, strict=True))).outcome() for row in rows]
    runner, controller = xrl.Runner(policy, seed), xrl.to_py_trees(policy, seed)
    flat = xrl.Runner(xrl.parse(xrl.export(policy, "rules")), seed)
    deployed = [exported(policy, seed), built(policy, seed)]
    for row, (status, chances) in zip(rows, outcomes, strict=True):
        labelled = {policy.label(action): chance for action, chance in chances.items()}
        assert dict(runner.explain(row).chances) == labelled
        tick = runner.tick(row)
        assert tick.status == status and tick.action in labelled
        assert flat.tick(row) == tick
        assert [(one.tick(row), one.status) for one in deployed] == [(tick.action, status)] * 2
        assert (controller.tick(row), controller.root.status.value.lower()) == (tick.action, status)
    assert list(z3_actions(policy, rows[:z3_rows])) == [set(chances) for _, chances in outcomes[:z3_rows]]
    acting = [row for row, (_, chances) in zip(rows, outcomes, strict=True) if -1 not in chances]
    first, *others = (execute(policy, acting, seed) for execute in EXECUTORS.values())
    assert all(other == first for other in others)


@settings(max_examples=settings.default.max_examples // 2)
@given(policies(), st.integers(-(2**70), 2**70), st.randoms(use_true_random=True))
def test_a_policy_on_its_whole_domain(policy, seed, random):
    rows = [list(inputs.values()) for inputs in every_input(policy)]
    assert_equals_oracle(policy, random.sample(rows, len(rows)), seed, z3_rows=25)


@settings(max_examples=settings.default.max_examples // 2)
@given(policies(floats=True), st.randoms(use_true_random=True))
def test_a_policy_on_floats_next_to_its_thresholds(policy, random):
    assert_equals_oracle(policy, float_inputs(random, 150), seed=3, z3_rows=25)


def test_a_tree_of_one_leaf():
    model = DecisionTreeClassifier().fit([[0], [0]], ["a", "b"])
    policy = xrl.from_sklearn(model)
    assert xrl.size(policy) == xrl.size(xrl.simplify(policy)) == xrl.size(xrl.parse("ELSE action = a."))
    assert_equals_model(model, policy, np.array([[0.0], [5.0]]), slice(None))
    assert xrl.verify(policy, "always action == a")[0]


def assert_works_at_scale(model, rows):
    policy = xrl.from_sklearn(model)
    assert_equals_model(model, policy, rows, slice(0, 2))
    assert xrl.diff(policy, xrl.simplify(policy)).equivalent
    assert [result.verdict for result in xrl.verify(policy, "never action == none; never action == 1")] == [
        "proved",
        "refuted",
    ]
    assert xrl.export(policy, "dot").count("label=") < 150
    assert "(check-sat)" in xrl.export(policy, "smt2")


def test_a_tree_of_depth_1499():
    rows = np.arange(1500.0)[:, None]
    model = DecisionTreeClassifier().fit(rows, rows[:, 0] % 2 == 1)
    model.classes_ = np.array([0, 1])
    assert model.get_depth() == 1499
    assert_works_at_scale(model, np.vstack([rows[::7], rows[::11] + 0.5]))


def test_a_tree_of_50_000_leaves():
    random = np.random.default_rng(0)
    rows = random.random((170_000, 3))
    model = DecisionTreeClassifier(max_leaf_nodes=50_000, random_state=0).fit(rows, random.integers(0, 2, len(rows)))
    assert model.get_n_leaves() == 50_000
    assert_works_at_scale(model, np.vstack([rows[:300], boundary_rows(model, missing=False, limit=300)]))


NAMES = [
    *("Sepal.Length", "name", "and", "a:b", "température", "tempe\u0301rature", "true", "inf", "NOT", "notable"),
    *("x[0]", "x[a]", "a`b", "a\\", 'a"b', "a|b", "/id", "<b>", "a\nb", "\x00\x7f\u2028", "", " ", "1a", "-1"),
    *("# c", "{x}", '"""', "=1+1", "😀", "x", "c", "d", "ſince", "none", "weight", "action", "\\u0041"),
    *("<script>", "*/", "/*", "??/", "??=", "$p", "%s", "a b", "a-b", "int", "\r"),
]  # fmt: skip


@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_any_text_can_be_a_name_or_a_label():
    rows, labels = np.eye(len(NAMES)), np.array([*NAMES[:-1], "a"], dtype=object)
    model = DecisionTreeClassifier(random_state=0).fit(rows, labels)
    policy = xrl.from_sklearn(model, feature_names=NAMES)
    assert xrl.parse(xrl.export(policy, "xrl")) == policy
    assert_equals_model(model, policy, rows, slice(None))
    by_name = [dict(zip(NAMES, row, strict=True)) for row in rows]
    for name in ("act", "py_trees", "python", "c"):
        assert EXECUTORS[name](policy, by_name, 0) == labels.tolist(), name
    assert z3.Z3_eval_smtlib2_string(z3.Context().ref(), xrl.export(policy, "smt2")).split() == ["sat"]
