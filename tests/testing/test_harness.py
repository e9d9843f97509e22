"""The harness has to fail what is wrong, pass what is right, and reach what can be reached."""

import csv
import io
import operator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, find, given, settings
from hypothesis.stateful import run_state_machine_as_test
from oracles.semantics import Oracle, behavior, every_input
from py_trees import behaviours, composites
from py_trees.common import ComparisonExpression
from sklearn.datasets import load_digits
from sklearn.tree import DecisionTreeClassifier

import xrl_rules as xrl
from xrl_rules import mapf, testing
from xrl_rules.exporters.codegen.python_source import controller_class
from xrl_rules.tables.cells import action_lines
from xrl_rules.testing import Failure, assert_agrees, assert_holds, assert_obeys
from xrl_rules.testing.strategies.inputs import writers
from xrl_rules.testing.strategies.policy_text import SMALL

WAREHOUSE = xrl.load(Path(__file__).parents[2] / "examples/warehouse.xrl")
ROVER = xrl.parse("feature gap: float32 in [0, 99]; feature wet: bool; if gap < 1.9 { stop } else { go }")
DOOR_TEXT = 'feature gap: float64; sequence memory "enter" { check gap > 0.5; task Open; task Drive }'
DOOR = xrl.parse(DOOR_TEXT)
FEW = settings(max_examples=settings.default.max_examples // 5)


def failure(assertion, *arguments, **options):
    with pytest.raises(Failure) as caught:
        assertion(*arguments, **options)
    return caught.value


def changed(policy, old, new):
    text = xrl.export(policy, "xrl")
    assert old in text
    return xrl.parse(text.replace(old, new))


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


def test_the_state_machine():
    quick = settings(max_examples=10, stateful_step_count=20, phases=[Phase.generate])
    run_state_machine_as_test(testing.state_machine(DOOR, xrl.to_py_trees(DOOR)), settings=quick)
    found = failure(
        run_state_machine_as_test, testing.state_machine(DOOR, changed(DOOR, " memory", "")), settings=quick
    )
    assert len(found.observations) == 2


def test_a_spec_is_proved_or_the_assertion_fails():
    assert_holds(WAREHOUSE, "always range is missing implies action == stop")
    for spec, verdict in [("never action == go", "refuted"), ("assume gap > 100; never wet", "vacuous")]:
        with pytest.raises(AssertionError, match=verdict):
            assert_holds(ROVER, spec)


@FEW
@given(writers)
def test_a_subject_obeys_just_if_the_oracle_finds_no_breach(writer):
    policy = xrl.parse(writer.policy(SMALL) + "\n" + writer.spec())
    action, (claim,) = writer.pick(range(4)), policy.spec.properties
    oracles = [Oracle(policy, inputs) for inputs in every_input(policy)]
    admitted = [oracle for oracle in oracles if all(oracle.holds(test, {}) for test in policy.spec.assumptions)]
    if any(oracle.breaks(claim, action) for oracle in admitted):
        (seen,) = failure(assert_obeys, policy, lambda _: policy.actions[action]).observations
        assert Oracle(policy, seen).breaks(claim, action)
    elif admitted:
        assert_obeys(policy, lambda _: policy.actions[action], ticks=60)


def test_a_spec_over_time_is_watched_on_the_subject():
    spec, swapped = (
        "always ticked(Drive) implies once succeeded(Open)",
        DOOR_TEXT.replace("task Open", "force_success { task Open }"),
    )
    assert_obeys(DOOR, DOOR, spec, ticks=200)
    assert "Open failure; Drive" in str(failure(assert_obeys, DOOR, xrl.parse(swapped), spec))
    assert (
        len(failure(assert_obeys, ROVER, ROVER, "never action == go and previously action == stop").observations) == 2
    )
    with pytest.raises(xrl.UnsupportedError, match="not a task"):
        assert_obeys(DOOR, DOOR, "never failed(enter)")


@pytest.mark.parametrize(
    "spec",
    [
        "never gap == 7.25 and previously gap == 3.5",
        "never action == go and once (gap > 61.7 and gap < 61.701)",
        "never wet and previously gap + gap == 85",
    ],
)
def test_the_thresholds_of_a_spec_over_time_are_tried(spec):
    failure(assert_obeys, ROVER, ROVER, spec)


def test_nothing_passes_on_assumptions_that_admit_no_input():
    door = xrl.parse(DOOR_TEXT + "; assume gap > 1 and gap < 0")
    with pytest.raises(AssertionError, match="nothing was tested"):
        testing.state_machine(door, door)()
    with pytest.raises(xrl.XrlError, match="no test vectors"):
        testing.vectors_csv(door)


def test_a_subject_with_nothing_to_compare_is_refused():
    checks = xrl.parse("feature x: float32; check x > 1")
    assert assert_agrees(checks, checks, ticks=10).compared == ("status",)
    with pytest.raises(xrl.UnsupportedError, match="nothing to compare"):
        assert_agrees(checks, lambda _: None)


def test_observations_reach_each_rule_and_each_side_of_a_threshold():
    runner = xrl.Runner(WAREHOUSE)
    quick = settings(phases=[Phase.generate])
    for rule in (1, 2, 3, None):
        find(testing.observations(WAREHOUSE), lambda seen, rule=rule: runner.explain(seen).rule == rule, settings=quick)
    for gap in (1.9, 1.8999999):
        find(testing.observations(ROVER), lambda seen, gap=gap: seen["gap"] == gap, settings=quick)
    assert find(testing.observations(ROVER), lambda _: True) == {"gap": 0, "wet": False}


@FEW
@given(testing.observations(WAREHOUSE, "assume speed + range < 1 and zone == dock"), testing.task_outcomes(DOOR))
def test_strategies_keep_to_the_assumptions(seen, outcomes):
    assert np.float64(np.float32(seen["speed"])) + np.float32(seen["range"]) < 1 and seen["zone"] == "dock"
    assert xrl.Runner(DOOR).tick([1], outcomes).ticked[0] == "Open"


@settings(max_examples=5)
@given(testing.mapf_instances(max_agents=3))
def test_instances_pass_the_checks_on_users_own(instance):
    assert mapf.make_instances(instance.obstacles, instance.starts, instance.goals).agents <= 3


@FEW
@given(writers)
def test_vectors_fire_each_rule_that_any_input_fires_once(writer):
    policy = xrl.parse(writer.policy(SMALL) + f"\nassume {writer.test()}")
    admitted = [seen for seen in every_input(policy) if Oracle(policy, seen).holds(policy.spec.assumptions[0], {})]
    if not admitted:
        with pytest.raises(xrl.XrlError, match="no test vectors"):
            testing.vectors(policy)
        return
    runner, found = xrl.Runner(policy), testing.vectors(policy)
    assert sorted((v.rule for v in found), key=str) == sorted({runner.explain(seen).rule for seen in admitted}, key=str)
    for vector in found:
        assert vector.inputs in admitted and runner.explain(vector.inputs).rule == vector.rule
        assert {vector.action, *vector.others} == set(map(policy.label, Oracle(policy, vector.inputs).outcome()[1]))


def test_vectors_with_state_are_runs_that_replay():
    policy = xrl.parse("""variable n: int in [0, 3] = 0
        selector { sequence { task Try; set n = n + 1; when n == 3: late }; when n > 5: dead; early }""")
    runner, found = xrl.Runner(policy), testing.vectors(policy)
    assert [(v.run, v.tick, v.rule) for v in found] == [(1, 1, 3), (1, 2, 3), (1, 3, 1)]
    assert [runner.tick(v.inputs, v.outcomes()).action for v in found] == ["early", "early", "late"]


def test_vectors_as_csv_run_and_hold_no_formula(cli):
    Path("p.xrl").write_text(
        'feature rule: float32 or missing; if rule > 0.1 { "=1+1" } elif rule < -3 { b } else { c }'
    )
    assert cli("convert", "p.xrl", "-o", "v.csv")[0] == 0
    rows = list(csv.DictReader(io.StringIO(Path("v.csv").read_text())))
    assert (
        [row["expected action"] for row in rows] == cli("run", "p.xrl", "v.csv")[1].split()[1:] == ["'=1+1", "b", "c"]
    )
    odd = replace(ROVER, features=(ROVER.features[0], replace(ROVER.features[1], name="=1+1")))
    assert testing.vectors_csv(odd).startswith("gap,'=1+1,rule,")


def test_vectors_with_protected_names_and_members_read_back(cli):
    Path("p.xrl").write_text("""feature `=1+1`: {"-", "+", " a", " A", "(other)"}
        if `=1+1` == "-" { w } elif `=1+1` == "+" { x }
        elif `=1+1` == " a" { y } elif `=1+1` == " A" { z } else { v }""")
    assert cli("convert", "p.xrl", "-o", "v.csv")[0] == 0
    assert cli("run", "p.xrl", "v.csv")[1].split()[1:] == ["w", "x", "y", "z", "v"]


def test_a_carriage_return_in_a_label_starts_no_row():
    assert action_lines(["a\r=1+1", 1, True, 1.0, ""]) == b'"a\r=1+1"\n1\nTrue\n1.0\n""\n'
