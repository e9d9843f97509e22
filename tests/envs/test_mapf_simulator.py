"""The rules of path finding, its observations and its maps."""

from collections import Counter
from pathlib import Path

import networkx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pettingzoo.test import parallel_api_test, parallel_seed_test

import xrl_rules as xrl
from xrl_rules import mapf
from xrl_rules.envs.mapf.parallel_env import MapfEnv
from xrl_rules.testing import mapf_instances

MOVES = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])


def by_the_rules(obstacles, positions, actions):
    """The rules of the game, word for word: the new positions, and who bumped."""
    here = list(map(tuple, positions))
    asked = list(map(tuple, positions + MOVES[actions]))
    free = set(map(tuple, np.argwhere(~obstacles)))
    targets = [target if target in free else place for place, target in zip(here, asked, strict=True)]
    while True:
        wanted, moves = Counter(targets), set(zip(here, targets, strict=True))
        after = [p if wanted[t] > 1 or (t, p) in moves else t for p, t in zip(here, targets, strict=True)]
        if after == targets:
            return np.array(targets), np.array([target not in free for target in asked])
        targets = after


@given(mapf_instances(), st.integers(0, 2**32))
def test_steps_follow_the_rules_in_any_order_of_agents(instance, seed):
    random, obstacles, goals = np.random.default_rng(seed), instance.obstacles[0], instance.goals[0]
    order = random.permutation(instance.agents)
    simulator = mapf.Simulator(instance)
    shuffled = mapf.Simulator(mapf.make_instances(obstacles, instance.starts[0, order], goals[order]))
    for _ in range(12):
        if not len(simulator.active):
            assert simulator.on_goal.all()
            break
        assert np.array_equal(simulator.observe()[order], shuffled.observe())
        before, actions = simulator.positions[0], random.integers(0, 5, instance.agents)
        outcome, _ = simulator.step(actions), shuffled.step(actions[order])
        after, (expected, bumped) = simulator.positions[0], by_the_rules(obstacles, before, actions)
        assert np.array_equal(after, expected) and np.array_equal(after[order], shuffled.positions[0])
        assert len(set(map(tuple, after))) == instance.agents and not obstacles[tuple(after.T)].any()
        moves = {(tuple(a), tuple(b)) for a, b in zip(before, after, strict=True) if (a != b).any()}
        assert not any((b, a) in moves for a, b in moves)
        moved, home = (after != before).any(axis=1), (after == goals).all(axis=1)
        assert np.array_equal(outcome.rewards[0], np.where(home, moved, -1))
        assert np.array_equal(outcome.bumps[0], bumped)
        assert np.array_equal(outcome.conflicts[0], (actions > 0) & ~moved & ~bumped)
        fresh = mapf.Simulator(mapf.make_instances(obstacles, after, goals))
        assert np.array_equal(fresh.observe([0]), simulator.observe([0]))


def test_agents_may_rotate():
    square = [(0, 0), (0, 1), (1, 1), (1, 0)]
    simulator = mapf.Simulator(mapf.make_instances(np.zeros((2, 2)), square, np.roll(square, -1, axis=0)))
    assert simulator.step([4, 2, 3, 1]).rewards.tolist() == [[1] * 4] and not len(simulator.active)


@pytest.mark.parametrize("actions", [[5], [-1], [0, 0], [0.5]])
def test_a_bad_action_is_refused(actions):
    with pytest.raises(xrl.InputError):
        mapf.Simulator(mapf.make_instances(np.zeros((2, 2)), [(0, 0)], [(1, 1)])).step(actions)


def test_observations_match_the_reference_environment(shared):
    with np.load(shared / "data/cactus/observations.npz") as data:
        simulator = mapf.Simulator(mapf.make_instances(data["obstacles"], data["positions"], data["goals"]))
        assert np.abs(simulator.observe(np.arange(200)) - data["observations"].reshape(-1, 245)).max() < 1e-6


def test_the_names_of_the_features_say_what_they_hold():
    obstacles = np.zeros((9, 9))
    obstacles[2, 5] = 1
    simulator = mapf.Simulator(mapf.make_instances(obstacles, [(4, 4), (4, 5)], [(1, 4), (5, 2)]))
    seen = {feature.name: value for feature, value in zip(mapf.FEATURES, simulator.observe()[0], strict=True) if value}
    assert seen == {
        "distance": 3,
        "heading[north]": 1,
        "goal_3n": 1,
        "blocked_2n_1e": 1,
        "blocked[east]": 1,
        "agent[east]": 5,
        "claimed_3n": 3,
        "claimed_1s_2w": 5,
    }
    assert len({feature.name for feature in mapf.FEATURES}) == 245


@given(mapf_instances())
def test_generated_goals_are_reachable_and_path_lengths_match_networkx(instance):
    mapf.make_instances(instance.obstacles, instance.starts, instance.goals)
    graph, pairs = mapf.to_networkx(instance.obstacles[0]), zip(instance.starts[0], instance.goals[0], strict=True)
    lengths = [networkx.shortest_path_length(graph, tuple(start), tuple(goal)) for start, goal in pairs]
    assert mapf.Simulator(instance).path_lengths().tolist() == [lengths]


def test_a_radius_keeps_goals_near_and_a_seed_repeats():
    made = mapf.generate(20, 30, [0, 0.2], 8, seed=1, radius=3)
    assert np.abs(made.starts - made.goals).max() == 3 and made.obstacles[20:].mean() == pytest.approx(0.2)
    assert np.array_equal(made.goals, mapf.generate(20, 30, [0, 0.2], 8, seed=1, radius=3).goals)


@pytest.mark.filterwarnings("error")
def test_the_pettingzoo_environment():
    parallel_api_test(MapfEnv(6, 0.1, 3, horizon=30), num_cycles=100)
    parallel_seed_test(lambda: MapfEnv(6, 0.1, 3))
    env = MapfEnv(instances=mapf.make_instances([[0, 0, 1]], [(0, 0)], [(0, 1)]))
    observations, infos = env.reset()
    assert env.observation_space("agent_0").contains(observations["agent_0"]) and env.render() == "A a #"
    assert infos["agent_0"]["action_mask"].tolist() == [1, 0, 0, 0, 1]
    assert env.step({"agent_0": 4})[1:4] == ({"agent_0": 1}, {"agent_0": True}, {"agent_0": False}) and not env.agents


MAP = "type octile\nheight 2\nwidth 3\nmap\n.G@\nST.\n"
SCENARIO = "version 1\n0\tyard.map\t3\t2\t0\t1\t1\t0\t2.0\n0\tyard.map\t3\t2\t2\t1\t2\t1\t0\n"


def loaded(folder, map_text=MAP, scenario=SCENARIO, **options):
    (folder / "yard.map").write_bytes(map_text.encode())
    (folder / "yard.scen").write_bytes(scenario.encode())
    return mapf.load_instances(folder / "yard.scen", **options)


@pytest.mark.parametrize(
    "resave",
    [str, str.upper, str.strip, lambda t: "\ufeff" + t.replace("\n", " \r\n\r\n"), lambda t: t.replace("\t", "  ")],
)
def test_movingai_files_as_people_save_them(tmp_path, resave):
    instance = loaded(tmp_path, resave(MAP), resave(SCENARIO), map=tmp_path / "yard.map")
    assert instance.obstacles.tolist() == [[[0, 0, 1], [0, 1, 0]]]
    assert (instance.starts.tolist(), instance.goals.tolist()) == ([[[1, 0], [1, 2]]], [[[0, 1], [1, 2]]])


def test_the_marked_cells_of_a_warehouse_are_free(tmp_path):
    (tmp_path / "warehouse.map").write_text("type octile\nheight 2\nwidth 3\nmap\nE.e\nS@.\n")
    instances = mapf.load_instances(tmp_path / "warehouse.map", agents=2, count=1)
    assert instances.obstacles.tolist() == [[[0, 0, 0], [0, 1, 0]]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"map_text": MAP[:-5]}, r"yard.map:5: the map is cut short: it has 1 rows"),
        ({"map_text": MAP[:-2]}, r"yard.map:6: this row is cut short"),
        ({"map_text": MAP[:15]}, "a map starts with"),
        ({"map_text": MAP.replace("G", "x")}, "yard.map:5: unknown terrain 'x'"),
        ({"scenario": SCENARIO.replace("\t3\t2", "\t2\t3")}, "yard.scen:2: this scenario is for another map"),
        ({"scenario": SCENARIO.replace("yard", "maze")}, "its map is not at .*maze.map"),
        (
            {"scenario": SCENARIO.replace("2\t1\t2\t1", "1\t1\t2\t1")},
            "yard.scen:3: the start at row 1, column 1 is on a wall",
        ),
        ({"scenario": SCENARIO.replace("2\t1\t2\t1", "2\t1\t1\t0")}, "yard.scen:3: .* is another agent's goal too"),
        ({"scenario": SCENARIO.replace("2\t1\t2\t1", "3\t1\t2\t1")}, "yard.scen:3: .* is outside the 2x3 map"),
        ({"scenario": SCENARIO[:-6]}, "yard.scen:3: expected nine fields"),
        ({"agents": 3}, "it lists 2 agents, not 3"),
    ],
)
def test_a_fault_in_a_movingai_file_is_named(tmp_path, options, message):
    with pytest.raises(xrl.InputError, match=message):
        loaded(tmp_path, **options)


def test_the_movingai_benchmarks_load(shared):
    for path in (shared / "data/movingai").glob("*.scen"):
        instance = mapf.load_instances(path, agents=40)
        listed = [float(line.split()[-1]) for line in path.read_text().splitlines()[1:41]]
        assert (mapf.Simulator(instance).path_lengths()[0] >= np.array(listed) - 1e-6).all()  # diagonals only shorten
    with pytest.raises(xrl.InputError, match="for another map: room-32-32-4.map"):
        mapf.load_instances(path.with_name("room-32-32-4-even-10.scen"), map=path.with_name("maze-32-32-2.map"))


GOOD = {"obstacles": [[[0, 1], [0, 0]]], "starts": [[(0, 0)]], "goals": [[(1, 1)]]}


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"starts": [[(0, 1)]]}, "maps.npz: instance 0, agent 0: the start at row 0, column 1 is on a wall"),
        ({"goals": [[(-1, 0)]]}, "outside"),
        ({"goals": [[(0.5, 0)]]}, "whole numbers"),
        ({"goals": [[(1, 1), (1, 0)]]}, "goals has the shape"),
        ({"obstacles": [[[0, -1], [0, 0]]]}, "only 0 and 1"),
        ({"density": [0, 1]}, "one number for each"),
        ({"starts": np.zeros((1, 4, 2)), "goals": np.zeros((1, 4, 2))}, r"more agents \(4\) than free cells \(3\)"),
        ({"goals": None}, "no array 'goals'"),
    ],
)
def test_a_fault_in_an_archive_is_named(cli, arrays, message):
    np.savez("maps.npz", **{name: array for name, array in (GOOD | arrays).items() if array is not None})
    with pytest.raises(xrl.InputError, match=message):
        mapf.load_instances("maps.npz")


def test_agents_are_generated_on_a_map_that_has_room(cli):
    Path("yard.map").write_text(MAP)
    assert mapf.load_instances("yard.map", agents=4, count=3).starts.shape == (3, 4, 2)
    assert (
        "more agents (5) than free cells (4)" in cli("evaluate", "teacher", "--instances", "yard.map", "--agents", 5)[2]
    )
    assert "limit" in cli("evaluate", "teacher", "--size", 100_000)[2]
