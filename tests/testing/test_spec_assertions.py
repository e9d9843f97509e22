"""`assert_holds` and `assert_obeys` fail just when a property is broken."""

import pytest
from harness_cases import DOOR, DOOR_TEXT, FEW, ROVER, WAREHOUSE, failure
from hypothesis import given
from oracles.semantics import Oracle, every_input

import xrl_rules as xrl
from xrl_rules.testing import assert_holds, assert_obeys
from xrl_rules.testing.strategies.inputs import writers
from xrl_rules.testing.strategies.policy_text import SMALL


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


def test_a_subject_that_misses_a_deadline_is_caught():
    policy = xrl.parse("feature asked: bool; if asked { serve } else { idle }")

    class Slow:
        def reset(self):
            self.queue = [False, False]

        def tick(self, seen):
            self.queue.append(seen["asked"])
            return "serve" if self.queue.pop(0) else "idle"

    assert_obeys(policy, Slow, "whenever asked then action == serve within 2", ticks=300)
    assert_obeys(policy, Slow, "always count(action == serve) <= count(asked)", ticks=300)
    assert len(failure(assert_obeys, policy, Slow, "whenever asked then action == serve within 1").observations) == 2
    assert len(failure(assert_obeys, policy, Slow, "eventually always action == idle within 4").observations) == 5
    for spec in ("whenever asked then action == serve", "eventually asked within 64"):
        with pytest.raises(xrl.UnsupportedError, match="prove this with assert_holds"):
            assert_obeys(policy, Slow, spec)
