"""The mapf world against the simulator, and the rule lists that are proved in it."""

import json
import re
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import z3

import xrl_rules as xrl
from xrl_rules import mapf
from xrl_rules.envs.mapf.abstraction import Agent, Patch
from xrl_rules.envs.mapf.binding import feature_column
from xrl_rules.envs.mapf.fleet_runs import WITHIN_TWO_STEPS
from xrl_rules.envs.mapf.sensors import MOVES, SENSORS, Sensing
from xrl_rules.smt.relaxation import Relaxation

EXAMPLES = Path(__file__).parents[2] / "examples/mapf"
LEVELS = ("window", "trail", "route")


def random_steps(instances, steps):
    simulator, random = mapf.Simulator(instances, Sensing.ROUTE), np.random.default_rng(0)
    for _ in range(steps):
        seen, positions = simulator.observe(), simulator.positions[0]
        actions = random.integers(0, 5, len(seen))
        yield seen, positions, actions, simulator.step(actions)


def admits(patch, facts):
    solver = z3.Solver()
    solver.from_string("\n".join([*patch.encoding.lines, *(f"(assert {fact})" for fact in facts)]))
    return solver.check() == z3.sat


def test_the_world_admits_what_two_real_agents_sense():
    columns, pairs = [at for at in range(len(SENSORS)) if at != len(mapf.FEATURES)], 0
    for seen, positions, *_ in random_steps(mapf.generate(1, 6, 0.2, 8, 3), 12):
        for other in range(1, 8):
            if (offset := tuple((positions[other] - positions[0]).tolist())) in WITHIN_TWO_STEPS:
                patch = Patch(Relaxation(()))
                agents = {0: Agent(patch, (0, 0)), other: Agent(patch, offset)}
                facts = [f"(= {a.sensed(at)} {seen[row, at]:.40f})" for row, a in agents.items() for at in columns]
                assert admits(patch, facts)
                pairs += 1
    assert pairs > 10 and not admits(patch, [*facts, f"(= {agents[0].distance} 99)"])


def test_every_real_conflict_is_a_collision_in_the_world():
    def collide(first, second, places, actions):
        patch = Patch(Relaxation(()))
        pair = [Agent(patch, tuple(places[at].tolist())) for at in (first, second)]
        for agent, at in zip(pair, (first, second), strict=True):
            agent.asks = [str(actions[at] == number).lower() for number in range(5)]
        goal = pair[0].collides(pair[1])
        return admits(
            patch, [goal, *(f"(= {wall} {str(cell not in free).lower()})" for cell, wall in patch.walls.items())]
        )

    instance, outcomes = mapf.generate(1, 4, 0.15, 4, 1), set()
    free = set(map(tuple, np.argwhere(~instance.obstacles[0]).tolist()))
    for _, places, actions, outcome in random_steps(instance, 40):
        modelled = any(collide(a, b, places, actions) for a in range(4) for b in range(4) if a != b)
        assert modelled == outcome.conflicts.any()
        outcomes.add(modelled)
    assert outcomes == {True, False}


def test_a_long_trail_is_kept_and_a_goal_behind_a_wall_has_no_route():
    corridor = np.arange(301)[None] == 299
    simulator = mapf.Simulator(mapf.make_instances(corridor, [[0, 0]], [[0, 300]]), Sensing.ROUTE)
    for move in ["east"] * 298 + ["west"] * 297:
        assert not simulator.observe()[0, feature_column("route[north]") :].any()
        simulator.step([mapf.ACTIONS.index(move)])
    assert simulator.observe()[0, [feature_column("visits[west]"), feature_column("visits[east]")]].tolist() == [1, 2]


def test_trail_and_route_sensors():
    instance, stood = mapf.generate(1, 9, 0.25, 3, 2), np.zeros((3, 11, 11), int)
    grid = nx.grid_2d_graph(9, 9).subgraph(map(tuple, np.argwhere(~instance.obstacles[0]).tolist()))
    ways = [nx.shortest_path_length(grid, tuple(goal)) for goal in instance.goals[0].tolist()]
    for seen, positions, *_ in random_steps(instance, 60):
        for agent, (row, col) in enumerate(positions.tolist()):
            for name, (down, right) in zip(mapf.ACTIONS[1:], MOVES[1:], strict=True):
                shortens = ways[agent].get((row + down, col + right), 999) < ways[agent][row, col]
                assert seen[agent, feature_column(f"route[{name}]")] == shortens
                assert seen[agent, feature_column(f"visits[{name}]")] == stood[agent, row + down + 1, col + right + 1]
            stood[agent, row + 1, col + 1] += 1


@pytest.mark.parametrize("level", LEVELS)
def test_a_shipped_list_is_small_proved_and_never_collides(level):
    policy = xrl.load(EXAMPLES / f"{level}.xrl")
    assert xrl.size(policy).rules <= 8 and xrl.size(policy).conditions <= 50
    assert [r.name for r in xrl.verify(policy, world="mapf") if r] == ["no_obstacle", "no_collision"]
    result = mapf.evaluate(policy, mapf.generate(80, 40, 0.3, 64, 7))
    assert result["conflicts"].mean == result["bumps"].mean == 0 and result["completion"].mean > 0.6


@pytest.mark.parametrize("level", LEVELS)
def test_without_the_right_of_way_a_small_map_collides(level):
    text = re.sub(r"^forbid (south|west|east) .*\n", "", (EXAMPLES / f"{level}.xrl").read_text(), flags=re.MULTILINE)
    safe, colliding = xrl.verify(xrl.parse(text), world="mapf")
    scene = colliding.scene
    assert safe and colliding.verdict == "refuted" and scene.obstacles.size <= 49
    simulator = mapf.Simulator(mapf.make_instances(scene.obstacles[None], scene.positions[:1], scene.goals[None]))
    assert [simulator.step(actions).conflicts.any() for actions in scene.actions][-1]


def test_a_fault_that_no_map_realises_is_unknown():
    policy = xrl.parse(
        "actions wait, north; feature visits[north]: int in [0, inf]; feature agent[north]: int in [0, inf]\n"
        "if visits[north] > 0 and agent[north] > 0 { north } else { wait }"
    )
    assert xrl.verify(policy, world="mapf")[1].verdict == "unknown"


def test_a_collision_that_needs_a_third_agent_is_refuted():
    policy = xrl.parse(
        "actions wait, north, south; feature agent[north]: int in [0, inf]\nif agent[north] > 0 { south } else { wait }"
    )
    bumping, colliding = xrl.verify(policy, world="mapf")
    assert (bumping.verdict, colliding.verdict) == ("refuted", "refuted") and len(colliding.scene.goals) == 3


def test_a_policy_that_can_give_no_action_proves_nothing():
    policy = xrl.parse("actions wait, north; feature distance: int in [0, inf]; when distance < 3: wait")
    results = xrl.verify(policy, "eventually distance > 0 or distance == 0; never action == none", "mapf")
    assert [result.verdict for result in results] == ["unknown", "unknown", "unknown", "refuted", "refuted"]
    last = results[-1]
    assert last.name == "has_action" and "A none" in last.summary()
    assert last.counterexample[-1].action is None and last.counterexample[-1].inputs["distance"] >= 3


def test_a_collision_counts_only_while_every_agent_gives_an_action():
    policy = xrl.parse("actions north; feature blocked[north]: bool; when not blocked[north]: north")
    assert [result.verdict for result in xrl.verify(policy, world="mapf")] == ["unknown", "unknown", "refuted"]


WAITING = "actions wait, north, east; feature distance: int in [0, inf]; feature heading[north]: float32 in [0, 1]\n"


@pytest.mark.parametrize(
    ("tree", "claim", "warnings"),
    [
        ("wait", "always distance < 0 implies action == wait", ("the premise can never hold: distance < 0",)),
        ("wait", "never action == north", ("the action north never occurs",)),
        (
            "sequence { check require(distance > 0); wait }; default wait",
            "always action == wait",
            ("the tree can throw (the status error), and the proof does not cover the ticks after that",),
        ),
        ("wait", "always 0.1 * heading[north] <= 0.1", ()),
        ("wait", "always heading[north] <= 0.5 implies 0.3 * heading[north] <= 0.15", ()),
        ("if last_action == east { north } else { wait }", "never action == north", ("the action north never occurs",)),
    ],
)
def test_what_is_proved_for_any_input_is_proved_on_any_map_with_the_same_warnings(tree, claim, warnings):
    for world in (None, "mapf"):
        result = xrl.verify(xrl.parse(WAITING + tree), claim, world)[-1]
        assert result and result.warnings == warnings


def test_a_premise_that_no_map_meets_is_named():
    result = xrl.verify(
        xrl.parse(WAITING + "wait"), "always distance == 0 and heading[north] > 0 implies false", "mapf"
    )
    assert result[-1] and result[-1].warnings[0].startswith("the premise can never hold")


def test_greed_loops_and_following_the_route_arrives():
    head = "actions wait, north, south, west, east; group moves = north, south, west, east; default wait\n"
    head += "feature distance: int in [0, inf]; feature blocked[moves], route[moves]: bool\n"
    head += "feature heading[moves]: float32 in [0, 1]; forbid d in moves when blocked[d]\n"
    greedy, guided = (
        xrl.verify(xrl.parse(f"{head}prefer d in moves where {word}"), "eventually distance == 0", "mapf")[-1]
        for word in ("heading[d] > 0", "route[d]")
    )
    assert guided and greedy.verdict == "refuted" and greedy.scene.obstacles.any()
    pacing = xrl.parse(f"{head}prefer d in moves where heading[d] > 0, d in moves")
    assert len(np.unique(xrl.verify(pacing, "eventually distance == 0", "mapf")[-1].scene.positions[-2:], axis=0)) == 2


def test_a_scene_is_json_and_a_picture(cli):
    Path("north.xrl").write_text("actions wait, north; north")
    code, out, _ = cli("verify", "north.xrl", "--world", "mapf", "--json", "--picture", "map.png")
    assert code == 1 and json.loads(out)[0]["scene"]["actions"] == [[1]] and Path("map.png").exists()


def test_a_learned_list_is_seeded_proved_and_useful(cli):
    arguments = ("distill", "--words", "route", "--steps", 40, "--rules", 4)
    code, out, _ = cli(*arguments, "--curve", "curve.png")
    policy = xrl.parse(out)
    assert code == 0 and cli(*arguments)[1] == out and Path("curve.png").exists()
    assert xrl.size(policy).rules <= 4 and xrl.verify(policy, world="mapf")
    assert mapf.evaluate(policy, mapf.generate(50, 16, 0.1, 4, 9))["completion"].mean > 0.5


def test_a_search_for_loops_that_was_not_made_is_not_reported():
    *_, arrival = xrl.verify(xrl.load(EXAMPLES / "route.xrl"), "eventually distance == 0", "mapf")
    assert arrival.verdict == "bounded" and "no loop is searched for" in arrival.reason


@pytest.mark.parametrize(
    ("claim", "verdict", "ticks"),
    [
        ("always last_action == wait", "refuted", 1),
        ("never last_action == wait", "refuted", 2),
        ("never last_action == north", "proved", 0),
        ("eventually last_action == north", "refuted", 3),
    ],
)
def test_a_property_may_test_the_last_action_although_the_policy_does_not(claim, verdict, ticks):
    *_, result = xrl.verify(xrl.parse("actions wait, north; wait"), claim, "mapf")
    assert (result.verdict, len(result.counterexample)) == (verdict, ticks)
