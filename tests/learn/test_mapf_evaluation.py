"""The measures, paths, fidelity and importance of path finding policies."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import xrl_rules as xrl
from xrl_rules import mapf
from xrl_rules.envs.mapf import episodes
from xrl_rules.envs.mapf.binding import BoundPolicy

TREE = Path(__file__).parents[2] / "examples/mapf/tree.xrl"
TEACHER = mapf.load_teacher()
MAPS = mapf.generate(6, 12, [0, 0.2], 4, seed=7)
GREEDY = xrl.parse("""
    IF feat17 > 0 THEN action = 1. IF feat31 > 0 THEN action = 2.
    IF feat23 > 0 THEN action = 3. IF feat25 > 0 THEN action = 4. ELSE action = 0.""")
EXAMPLES = Path(__file__).parents[2] / "examples"


def test_measures_on_a_case_worked_by_hand():
    corridor = [[0, 0, 0, 0, 1, 0]]
    instances = mapf.make_instances([corridor] * 2, [[(0, 0), (0, 3)]] * 2, [[(0, 2), (0, 3)], [(0, 3), (0, 5)]])
    found = {name: values[0].tolist() for name, values in mapf.evaluate(GREEDY, instances, horizon=10).episodes.items()}
    assert found == {
        "completion": [1, 0],
        "success": [1, 0],
        "total_reward": [0, -20],
        "flowtime": [2, 20],
        "flowtime_bound": [2, 13],
        "conflicts": [0, 0],
        "bumps": [0, 10],
    }
    result = mapf.evaluate(GREEDY, instances)
    assert result["completion"] == pytest.approx((0.5, 1 - 0.975**0.5, 0.975**0.5))
    first, second = result.episodes["flowtime"][0]
    assert result["flowtime"] == pytest.approx(((first + second) / 2, 12.706 * abs(first - second) / 2), rel=1e-4)


def test_a_result_does_not_depend_on_batching_and_agents_draw_as_runners_do(monkeypatch):
    tree = xrl.load(TREE)
    played = mapf.paths(tree, MAPS, seed=5)
    monkeypatch.setattr(episodes, "AGENTS_PER_BATCH", 20)
    assert all(map(np.array_equal, played, mapf.paths(tree, MAPS, seed=5)))
    simulator, names = mapf.Simulator(MAPS[[9]]), [feature.name for feature in mapf.FEATURES]
    runners = [xrl.Runner(tree, seed=5, stream=9 * 4 + agent) for agent in range(4)]
    for time in range(played.lengths[9]):
        seen = (dict(zip(names, row, strict=True)) for row in simulator.observe())
        actions = [mapf.ACTIONS.index(runner.act(row)) for runner, row in zip(runners, seen, strict=True)]
        assert actions == played.actions[9, time].tolist()
        simulator.step(actions)


def test_probabilities_are_the_runners_chances():
    tree, seen = xrl.load(TREE), mapf.collect(TEACHER, MAPS, 200).observations
    for row, found in zip(seen, BoundPolicy(tree).probabilities(seen), strict=True):
        chances = dict(xrl.Runner(tree).explain(dict(zip((f.name for f in mapf.FEATURES), row, strict=True))).chances)
        assert found == pytest.approx([float(chances.get(action, 0)) for action in mapf.ACTIONS])


def test_evaluate_writes_paths_that_follow_from_the_actions(cli):
    np.savez("maps.npz", obstacles=MAPS.obstacles, starts=MAPS.starts, goals=MAPS.goals, density=MAPS.density)
    pictures = ["--importance", "maps.png", "--animation", "run.gif", "--episode", 7]
    code, out, _ = cli(
        "evaluate", TREE, "--instances", "maps.npz", "--paths", "out.npz", "--json", "--teacher", "teacher", *pictures
    )
    figures, played, simulator = json.loads(out), np.load("out.npz"), mapf.Simulator(MAPS)
    assert code == 0 and played["positions"].shape == (12, 257, 4, 2) and played["actions"].shape == (12, 256, 4)
    for time in range(256):
        assert not np.delete(played["actions"][:, time], simulator.active, axis=0).any()
        simulator.step(played["actions"][simulator.active, time])
        assert np.array_equal(simulator.positions, played["positions"][:, time + 1])
    assert figures["completion"] == simulator.on_goal.mean() and figures["fidelity"]["accuracy"] > 0.5
    assert [group["density"] for group in figures["by_density"]] == [0, 0.2]
    assert Image.open("run.gif").n_frames > 5 and Image.open("maps.png").width == 1200


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("IF blocked_2x > 0 THEN wait. ELSE north.", "'blocked_2x' is not in the game's observation; did you mean"),
        ("jump", "jump is not one of the game's"),
        ("IF distance > 3 THEN north.", "no rule gives an action"),
        ("feature distance: int in [0, 3]; check distance > 0; default wait", "outside its declared domain"),
    ],
)
def test_a_policy_that_does_not_fit_the_game_is_named(cli, text, message):
    Path("policy.xrl").write_text(text)
    code, _, err = cli("evaluate", "policy.xrl", "--count", 2)
    assert code == 2 and message in err


def test_fidelity_and_importance():
    decisions = mapf.collect(BoundPolicy(GREEDY), MAPS, 500)
    same, idle = mapf.fidelity(GREEDY, decisions), mapf.fidelity(xrl.parse("wait"), decisions)
    waits = decisions.probabilities[:, 0].mean()
    assert (same.accuracy, same.overlap) == (1, 1) and idle.accuracy == pytest.approx(waits)
    assert idle.actions["wait"][:2] == pytest.approx((waits, 1)) and idle.actions["north"].recall == 0
    assert np.flatnonzero(mapf.importance(GREEDY, decisions)).tolist() == [17, 23, 25, 31]


def test_the_distance_has_an_importance_map_of_its_own():
    policy = xrl.parse("feature distance: int; if distance > 3 { choose north, west } else { choose south, east }")
    page = xrl.report(policy, world="mapf", instances=mapf.generate(3, 10, 0, 2)).html
    assert "<b>distance</b> 100.0%" in page and "<b>heading</b> 0.0%" in page


def test_what_is_sensed_beyond_the_window_takes_its_share_of_the_importance():
    route = BoundPolicy(xrl.load(EXAMPLES / "mapf/route.xrl"))
    assert 0 < mapf.importance(route, mapf.collect(route, mapf.generate(3, 12, 0.2, 4), 300)).sum() < 0.9
