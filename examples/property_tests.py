"""Tests that keep a policy true, for pytest. They need the extra `testing`, and a C compiler for the last one."""

from pathlib import Path

from hypothesis import given

import xrl_rules as xrl
from xrl_rules import testing

policy = xrl.load(Path(__file__).with_name("lift.xrl"))
SPEC = "never door_open and action != hold"


def port(seen):
    """The same controller, as someone wrote it by hand."""
    if seen["door_open"] or seen["gap"] == 0:
        return "hold"
    return "up" if seen["gap"] > 0 else "down"


def test_the_spec_is_proved():
    testing.assert_holds(policy, SPEC)


def test_the_port_is_the_policy():
    testing.assert_agrees(policy, port)


def test_the_port_obeys_the_spec():
    testing.assert_obeys(policy, port, SPEC)


@given(testing.observations(policy))
def test_up_and_down_mirror_each_other(seen):
    mirrored = {"up": "down", "down": "up", "hold": "hold"}
    assert port(seen | {"gap": -seen["gap"]}) == mirrored[port(seen)]


def test_the_compiled_export_is_the_policy():
    testing.assert_export_agrees(policy, "c")
