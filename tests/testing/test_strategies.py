"""The Hypothesis strategies and the state machine reach what can be reached, within the assumptions."""

import numpy as np
import pytest
from harness_cases import DOOR, DOOR_TEXT, FEW, ROVER, WAREHOUSE, changed, failure
from hypothesis import Phase, find, given, settings
from hypothesis.stateful import run_state_machine_as_test

import xrl_rules as xrl
from xrl_rules import mapf, testing


def test_the_state_machine():
    quick = settings(max_examples=10, stateful_step_count=20, phases=[Phase.generate])
    run_state_machine_as_test(testing.state_machine(DOOR, xrl.to_py_trees(DOOR)), settings=quick)
    found = failure(
        run_state_machine_as_test, testing.state_machine(DOOR, changed(DOOR, " memory", "")), settings=quick
    )
    assert len(found.observations) == 2


def test_nothing_passes_on_assumptions_that_admit_no_input():
    door = xrl.parse(DOOR_TEXT + "; assume gap > 1 and gap < 0")
    with pytest.raises(AssertionError, match="nothing was tested"):
        testing.state_machine(door, door)()
    with pytest.raises(xrl.XrlError, match="no test vectors"):
        testing.vectors_csv(door)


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
