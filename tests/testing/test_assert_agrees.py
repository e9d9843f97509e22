"""`assert_agrees` fails a subject that differs from its policy, and passes one that does not."""

import operator

import numpy as np
import pytest
from harness_cases import DOOR, FEW, ROVER, WAREHOUSE, changed, failure
from hypothesis import given
from oracles.semantics import behavior
from py_trees import behaviours, composites
from py_trees.common import ComparisonExpression
from sklearn.datasets import load_digits
from sklearn.tree import DecisionTreeClassifier

import xrl_rules as xrl
from xrl_rules import testing
from xrl_rules.exporters.codegen.python_source import controller_class
from xrl_rules.testing import assert_agrees
from xrl_rules.testing.strategies.inputs import writers
from xrl_rules.testing.strategies.policy_text import SMALL


@FEW
@given(writers)
def test_a_mutant_fails_just_if_the_oracle_says_that_it_differs(writer):
    text = writer.policy(SMALL)
    old, new = writer.pick(
        [
            pair
            for pair in [("<", ">"), ("==", "!="), (" and ", " or "), ("if ", "if not "), ("not ", ""), ("", "")]
            if pair[0] in text
        ]
    )
    policy, mutant = xrl.parse(text), xrl.parse(text.replace(old, new, 1))
    pairs = zip(behavior(policy), behavior(mutant), strict=True)
    if all(ours[0] == theirs[0] and theirs[1].keys() <= ours[1].keys() for ours, theirs in pairs):
        assert_agrees(policy, mutant, ticks=100)
    else:
        failure(assert_agrees, policy, mutant)


@pytest.mark.filterwarnings("error")
def test_a_model_agrees_with_its_rules_but_not_if_one_threshold_moves():
    model = DecisionTreeClassifier(max_leaf_nodes=12, random_state=0).fit(*load_digits(return_X_y=True))
    policy = xrl.from_sklearn(model)

    def predict(row):
        return model.predict(row[None].astype(np.float32), check_input=False)

    assert assert_agrees(policy, predict, rows=True, ticks=50).rules == (12, 12)
    for node in np.flatnonzero(model.tree_.children_left > 0):
        threshold = model.tree_.threshold[node]
        model.tree_.threshold[node] = np.nextafter(np.float32(threshold), np.float32(99))
        if not xrl.diff(policy, xrl.from_sklearn(model)).equivalent:
            failure(assert_agrees, policy, predict, rows=True, ticks=0)
        model.tree_.threshold[node] = threshold


def test_a_failure_is_shrunk_and_says_what_differs():
    found = failure(
        assert_agrees, ROVER, lambda seen: "stop" if np.float32(seen["gap"]) < 1.9 or seen["gap"] > 42.5 else "go"
    )
    assert str(found).startswith("the subject gives stop, and the policy go, by rule 2\n  gap = ")
    assert found.observations in ([{"gap": gap, "wet": False}] for gap in (50, 60, 70, 80, 90))
    unrounded = failure(assert_agrees, ROVER, lambda seen: "stop" if seen["gap"] < 1.9 else "go")
    assert np.float32(unrounded.observations[0]["gap"]) == np.float32(1.9)
    assert isinstance(failure(assert_agrees, ROVER, lambda seen: seen["gpa"]).__cause__, KeyError)
    assert "gives 'halt'" in str(failure(assert_agrees, ROVER, lambda _: "halt"))


def test_a_threshold_on_a_sum_is_tried_on_both_sides():
    policy = xrl.parse("feature x, y: float64 in [0, 9]; if x - 1.5 * y < 0.5 { a } else { b }")
    failure(assert_agrees, policy, changed(policy, "< 0.5", "<= 0.5"))


def test_draws_are_compared_only_with_a_seed():
    other = changed(WAREHOUSE, "weight 4", "weight 3")
    assert_agrees(WAREHOUSE, other, ticks=200)
    failure(assert_agrees, WAREHOUSE, other, seed=7)
    assert_agrees(WAREHOUSE, controller_class(xrl.export(WAREHOUSE, "python")), seed=7, ticks=200)


def test_only_what_is_assumed_is_tried():
    text = xrl.export(ROVER, "xrl")
    gaps = []
    assert_agrees(xrl.parse(text + "assume gap > 70 and gap < 70.001"), lambda seen: gaps.append(seen["gap"]) or "go")
    failure(assert_agrees, xrl.parse(text + "assume gap > 70"), lambda seen: gaps.append(seen["gap"]) or "stop")
    assert min(gaps) > 70
    assert_agrees(xrl.parse(text + "assume gap > 5 and not previously wet"), lambda _: "go", ticks=50)
    with pytest.raises(AssertionError, match="nothing was tested"):
        assert_agrees(xrl.parse(text + "assume gap > 100"), lambda _: "go", ticks=50)


def test_a_subject_that_accepts_anything_fails_only_with_refusals():
    def lax(seen):
        return "stop" if np.float32(seen["gap"] or 0) < 1.9 else "go"

    assert_agrees(ROVER, lax, ticks=50)
    assert "refuses the value of 'gap'" in str(failure(assert_agrees, ROVER, lax, refusals=True))


def test_a_dropped_memory_shows_in_two_ticks():
    found = failure(assert_agrees, DOOR, changed(DOOR, " memory", ""))
    assert len(found.observations) == 2 and "tick 1: gap = 1; Open " in str(found)
    with pytest.raises(xrl.UnsupportedError, match="tasks="):
        assert_agrees(DOOR, lambda _: None)


def test_the_end_of_a_long_sequence_is_reached():
    steps = "; ".join(f"task t{at}; check x{at} > 0.9" for at in range(15))
    policy = xrl.parse(f"feature {', '.join(f'x{at}' for at in range(15))}: float64; sequence {{ {steps} }}")
    assert failure(assert_agrees, policy, changed(policy, "x14 > 0.9", "x14 >= 0.9")).observations[0]["x14"] == 0.9


def test_keys_that_tasks_write_and_timers_are_tried():
    policy = xrl.parse("key ok: bool; sequence { task Plan; check ok; timeout seconds=5 { task Drive } }")
    stale = xrl.parse("""key ok: bool; variable was: bool = false
        sequence { set was = ok; task Plan; check was; timeout seconds=5 { task Drive } }""")
    assert "sets ok" in str(failure(assert_agrees, policy, stale))
    assert "timeout expired" in str(failure(assert_agrees, policy, changed(policy, "timeout seconds=5", "pass")))


@pytest.mark.parametrize("memory", [True, False])
def test_a_tree_written_by_hand(memory):
    def make():
        clear = behaviours.CheckBlackboardVariableValue("clear", ComparisonExpression("gap", 0.5, operator.gt))
        return composites.Sequence("enter", memory, [clear, behaviours.Dummy("Open"), behaviours.Dummy("Drive")])

    if memory:
        coverage = assert_agrees(DOOR, testing.HandWritten(DOOR, make), ticks=200)
        assert coverage.compared == ("task calls", "halts", "status")
    else:
        failure(assert_agrees, DOOR, testing.HandWritten(DOOR, make))


def test_a_subject_with_nothing_to_compare_is_refused():
    checks = xrl.parse("feature x: float32; check x > 1")
    assert assert_agrees(checks, checks, ticks=10).compared == ("status",)
    with pytest.raises(xrl.UnsupportedError, match="nothing to compare"):
        assert_agrees(checks, lambda _: None)
