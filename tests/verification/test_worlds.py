"""Worlds and `eventually`, against exhaustive search."""

import json
from itertools import product
from pathlib import Path

import pytest

import xrl_rules as xrl

EXAMPLES = Path(__file__).parents[2] / "examples"
LIFT, SHAFT = ((EXAMPLES / name).read_text() for name in ("lift.xrl", "lift_world.xrl"))
LINE = """world line
state x: int in [0, 4]
start x == 0
next x = x + 1 when action == up and x < 4
next x = x - 1 when action == down and x > 0
"""


def verdicts(policy, world, spec=None):
    return {result.name: result for result in xrl.verify(xrl.parse(policy), spec, world)}


def walker(table):
    arms = " elif ".join(f"x == {x} {{ {action} }}" for x, action in enumerate(table))
    return f"actions stay, up, down; feature x: int in [0, 4]; if {arms} else {{ stay }}"


@pytest.mark.parametrize("table", list(product(("up", "down", "stay"), repeat=3))[::2])
def test_safety_and_arrival_agree_with_walking(table):
    x, visited = 0, set()
    while x not in visited:
        visited.add(x)
        x = max(0, x + {"up": 1, "down": -1, "stay": 0}[(*table, "stay")[x]])
    results = verdicts(walker(table), LINE, "property avoids: never x == 2; property reaches: eventually x == 3")
    assert results["avoids"].verdict == ("refuted" if 2 in visited else "proved")
    assert results["reaches"].verdict == ("proved" if 3 in visited else "refuted")


def test_the_lift_is_proved_and_a_careless_one_is_not():
    assert all(verdicts(LIFT, SHAFT).values())
    careless = verdicts(LIFT.replace("gap > 0 { up }", "gap > 1 { up }"), SHAFT)
    assert careless["arrives"].verdict == "refuted" and careless["ranges"].verdict == "refuted"


def test_a_loop_that_needs_luck_says_so():
    result = verdicts("actions stay, up, down; choose up, stay", LINE, "property p: eventually x == 4")["p"]
    assert result.verdict == "refuted" and "unlucky" in result.reason


@pytest.mark.usefixtures("solver_alone")
def test_a_long_way_is_bounded_without_a_measure_and_proved_with_one():
    world, policy = LINE.replace("4", "1000"), "actions stay, up, down; up"
    assert verdicts(policy, world, "property p: eventually x == 1000")["p"].verdict == "bounded"
    assert verdicts(policy, world, "property p: eventually x == 1000 decreases 1000 - x")["p"].verdict == "proved"
    assert verdicts(policy, world, "property p: eventually x == 1000 decreases x")["p"].verdict == "bounded"


def test_a_slip_in_a_world_names_its_line(cli):
    Path("world.xrl").write_text(SHAFT.replace("next floor = floor + 1", "next flor = floor + 1"))
    code, _, err = cli("verify", EXAMPLES / "lift.xrl", "--world", "world.xrl")
    assert code == 2 and "world.xrl:12" in err and "flor" in err


def test_results_in_a_world_are_json(cli):
    code, out, _ = cli("verify", EXAMPLES / "lift.xrl", "--world", EXAMPLES / "lift_world.xrl", "--json")
    assert code == 0 and {result["verdict"] for result in json.loads(out)} == {"proved"}
