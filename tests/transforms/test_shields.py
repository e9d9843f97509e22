"""Shields, held to a game solver that works by brute force and shares no code with them."""

import math
import random
import re
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from oracles.safety_games import SolvedGame

import xrl_rules as xrl
from xrl_rules.ir.nodes import Act
from xrl_rules.repairing import Setting, shield_texts
from xrl_rules.transforms.shield import arena, clauses, cover, strategies, synthesis
from xrl_rules.transforms.shield.prices import Prices

WORLDS = Path(__file__).parents[1] / "data/worlds"
MOVES = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}


def shielded(policy, world, spec=None, default=None):
    policy = xrl.parse(policy) if isinstance(policy, str) else policy
    return shield_texts(policy, [(spec, "<spec>")] if spec else [], Setting(world), default, 60)


def added(before, after):
    return len(after.forbids) - len(before.forbids), xrl.size(after).terms - xrl.size(before).terms


def forbid_lines(policy):
    return [line for line in xrl.export(policy, "xrl").splitlines() if line.startswith("forbid")]


def actions_taken(policy, rows):
    """The action for each row, which is "idle" where the policy has none."""
    if policy.default is None:
        policy = replace(policy, actions=(*policy.actions, "idle"), default=len(policy.actions))
    return xrl.Runner(policy).predict(np.array(rows, float)).tolist()


def allowed_actions(policy, rows):
    alone = [replace(policy, root=Act(action), default=None) for action in range(len(policy.actions))]
    return [set(taken) - {"idle"} for taken in zip(*(actions_taken(each, rows) for each in alone), strict=True)]


def check_shield(result, game, observe=lambda state: state):
    """Hold a shield to a solved game, and give the actions that it allows in each state."""
    policy = xrl.parse(xrl.export(result.policy, "xrl"))
    assert policy == result.policy
    states = list(game.moves)
    rows = [observe(state) for state in states]
    allowed = dict(zip(states, allowed_actions(policy, rows), strict=True))
    taken = dict(zip(states, actions_taken(policy, rows), strict=True))
    for state in game.reached(allowed.get):
        assert taken[state] in allowed[state] <= game.safe[state]
    safe = {(observe(state), action) for state in game.reachable for action in game.safe[state]}
    kept = {(observe(state), action) for state in game.reachable for action in game.safe[state] & allowed[state]}
    assert (result.safe_choices, result.kept_choices) == (len(safe), len(kept))
    return allowed


def clip(value, least, most):
    return min(max(value, least), most)


def test_cruise_control_gets_a_short_shield_that_keeps_nearly_every_safe_choice():
    def successors(state, action):
        gap, speed, lead = state
        after = clip(gap + lead - speed, 0, 150), clip(speed + {"brake": -2, "hold": 0, "accelerate": 1}[action], 0, 20)
        return [(*after, clip(lead + change, 0, 20)) for change in (-2, -1, 0, 1)] if gap > 0 else [None]

    policy = xrl.load(WORLDS / "cruise.xrl")
    starts = [(gap, speed, speed) for gap in range(30, 80) for speed in range(21)]
    game = SolvedGame(list(product(range(151), range(21), range(21))), starts, policy.actions, successors)
    result = shielded(policy, WORLDS / "cruise_world.xrl")
    allowed = check_shield(result, game)

    forbids, terms = added(policy, result.policy)
    assert result.results and forbids <= 3 and terms <= 24
    for states in (game.reachable, game.safe):
        kept = sum(len(game.safe[state] & allowed[state]) for state in states)
        assert kept >= 0.95 * sum(len(game.safe[state]) for state in states)
    rows = sorted(game.reachable)
    for state, before, after in zip(rows, actions_taken(policy, rows), actions_taken(result.policy, rows), strict=True):
        assert after == before or before not in allowed[state]


def random_world(seed):
    """A world of two small states, as text and as a solved game. In the text, a wind picks among the successors."""
    rng = random.Random(seed)
    states = list(product(range(4), range(2)))
    bad = set(rng.sample(states[2:], 2))
    table = {}
    lines = ["state x: int in [0, 3]; state y: int in [0, 1]; input wind: bool; start x == 0"]
    for (x, y), action in product(states, "abc"):
        calm = rng.choice(states)
        table[(x, y), action] = [calm, rng.choice([calm, calm, calm, rng.choice(states), (4, 0)])]
        for wind, (next_x, next_y) in zip(("not wind", "wind"), table[(x, y), action], strict=True):
            when = f"when x == {x} and y == {y} and action == {action} and {wind}"
            lines += [f"next x = {next_x} {when}", f"next y = {next_y} {when}"]
    lines += [f"never x == {x} and y == {y}" for x, y in sorted(bad)]

    def successors(state, action):
        return [None if state in bad or after not in states else after for after in table[state, action]]

    return "\n".join(lines), SolvedGame(states, states[:2], "abc", successors)


@pytest.mark.parametrize("sees_y", [True, False])
def test_a_shield_is_found_in_just_those_random_worlds_in_which_some_policy_is_safe(sees_y):
    features = "feature x: int in [0, 3]" + "; feature y: int in [0, 1]" * sees_y
    policy = xrl.parse(f"actions a, b, c; {features}; if x < 2 {{ a }} elif x < 3 {{ b }} else {{ c }}")
    outcomes = set()
    for seed in range(30):
        world, game = random_world(seed)

        def observe(state):
            return state[: 1 + sees_y]

        if None not in game.reached(lambda state: "aabc"[state[0]]):
            assert xrl.repair(policy, world=world) == policy
            outcomes.add("unchanged")
        elif not game.is_won:
            with pytest.raises(xrl.UnsupportedError, match="no policy that acts in every tick can be safe") as error:
                xrl.repair(policy, world=world)
            start = re.search(r"from the start x = (\d), y = (\d),", str(error.value)).groups()
            assert tuple(map(int, start)) in game.starts - game.safe.keys()
            outcomes.add("lost")
        elif sees_y or game.is_won_seeing(observe):
            result = shielded(policy, world)
            check_shield(result, game, observe)
            assert result.kept_choices == result.safe_choices or not sees_y
            outcomes.add("shielded")
        else:
            with pytest.raises(xrl.UnsupportedError, match="no policy without memory can be safe"):
                xrl.repair(policy, world=world)
            outcomes.add("blind")
    assert outcomes >= {"lost", "shielded"} | (set() if sees_y else {"blind"})


# From place 0, left and right lead to places that look alike, and each of those needs another action.
FORK_POLICY = "actions left, right; feature inside: bool; if inside { right } else { left }"
FORK = """
state place: int in [0, 3]
start place == 0
sense inside = place > 0
next place = 1 when place == 0 and action == left
next place = 2 when place == 0
next place = 3 when place == 1 and action == right or place == 2 and action == left
never place == 3
"""


def test_of_two_states_that_look_alike_a_shield_avoids_one():
    runner = xrl.Runner(xrl.repair(xrl.parse(FORK_POLICY), world=FORK))
    assert runner.act([False]) == runner.act([True])


def test_the_error_shows_two_states_that_look_alike():
    with pytest.raises(xrl.UnsupportedError, match="no policy without memory can be safe") as error:
        xrl.repair(xrl.parse(FORK_POLICY), world=FORK.replace("start place == 0", "start place == 1 or place == 2"))
    assert "inside = true in two cases: where place = 1, it may take left; where place = 2, it may" in str(error.value)


def test_a_search_that_gives_up_does_not_claim_that_no_policy_is_safe(monkeypatch):
    monkeypatch.setattr(strategies, "MAX_EDGES", 1)
    with pytest.raises(xrl.UnsupportedError, match="no shield was found .* though one may exist"):
        xrl.repair(xrl.parse(FORK_POLICY), world=FORK)


def grid(size, holes):
    def successors(state, action):
        after = tuple(clip(at + step, 0, size - 1) for at, step in zip(state, MOVES[action], strict=True))
        return [None if state in holes else after]

    policy = (
        f"actions left, right, up, down; feature x, y: int in [0, {size - 1}]; if x > y {{ down }} else {{ right }}"
    )
    world = f"""
        state x, y: int in [0, {size - 1}]; start x == 0 and y == 0
        next x = x - 1 when action == left and x > 0; next x = x + 1 when action == right and x < {size - 1}
        next y = y - 1 when action == up and y > 0; next y = y + 1 when action == down and y < {size - 1}
        never {" or ".join(f"x == {x} and y == {y}" for x, y in sorted(holes))}
    """
    return policy, world, SolvedGame(list(product(range(size), repeat=2)), [(0, 0)], list(MOVES), successors)


def test_a_block_of_holes_gets_boxes_that_lose_nothing():
    policy, world, game = grid(12, set(product(range(4, 8), range(3, 6))))
    result = shielded(policy, world)
    check_shield(result, game)
    assert result.kept_choices == result.safe_choices
    assert forbid_lines(result.policy)[0] == "forbid left when x == 8 and y >= 3 and y <= 5"


@pytest.mark.parametrize("prices", [(0.05, 1e-4), (0.05,)])
def test_a_shield_that_would_wall_off_the_grid_gives_way_to_a_longer_one(monkeypatch, prices):
    monkeypatch.setattr(synthesis, "_TERM_PRICES", prices)
    policy, world, game = grid(12, {(2, 2), *random.Random(0).sample(list(product(range(3, 12), repeat=2)), 8)})
    allowed = check_shield(shielded(policy, world), game)
    assert sum(len(allowed[s]) for s in game.reached(allowed.get)) >= 0.95 * sum(map(len, game.safe.values()))


def test_a_shield_is_right_even_where_a_clause_is_cut_short(monkeypatch):
    monkeypatch.setattr(clauses, "MOST_BOUNDS", 1)
    policy, world, game = grid(12, {(2, 2), (7, 4), (8, 4), (5, 9)})
    check_shield(shielded(policy, world), game)


def test_scattered_exceptions_on_one_feature_are_covered_quickly():
    rows = np.arange(1600)
    is_hole = np.random.default_rng(0).random(len(rows)) < 0.1
    table = cover.Table(xrl.parse("feature cell: int; go").features, rows[:, None].astype(float))
    start = time.process_time()
    found = cover.find_cover(table, is_hole, Prices(np.ones(len(rows)), 0.1))
    assert time.process_time() - start < 5
    assert (clauses.covers(found, rows) == is_hole).all()


def test_a_linear_boundary_is_found_exactly():
    policy = "actions nut, bolt, rest; feature nuts, bolts: int in [0, 70]; if nuts > bolts { bolt } else { nut }"
    world = """
        state nuts, bolts: int in [0, 70]; start nuts + bolts == 0
        next nuts = nuts + 1 when action == nut; next bolts = bolts + 1 when action == bolt
        never 3 * nuts + 7 * bolts > 200
    """
    assert forbid_lines(xrl.repair(xrl.parse(policy), world=world)) == [
        "forbid nut when 3 * nuts + 7 * bolts >= 198",
        "forbid bolt when 3 * nuts + 7 * bolts >= 194",
    ]


def test_a_stopping_distance_is_found_exactly_where_it_applies():
    policy = """
        actions slower, faster; feature gap: int in [0, 120]; feature speed: int in [0, 20]
        feature lane: {free, blocked}; faster
    """
    world = """
        state gap: int in [0, 120]; state speed: int in [0, 20]; state lane: {free, blocked}
        start speed == 0 and gap > 0
        next gap = gap - speed when gap > speed; next gap = 0
        next speed = speed - 1 when action == slower and speed > 0
        next speed = speed + 1 when action == faster and speed < 20
        never gap == 0 and lane == blocked
    """
    assert forbid_lines(xrl.repair(xrl.parse(policy), world=world)) == [
        "forbid faster when lane == blocked and 2 * gap <= speed * (speed + 5) + 2"
    ]


CLIFF = "state gap: int in [0, 9]; start gap == 9; next gap = gap - 1 when action == go; never gap < 3"
DECLARED = "actions go, back, stop; feature gap: int in [0, 9]"


def test_a_sensor_that_can_fail_is_not_trusted_then():
    policy = xrl.parse("actions go, stop; feature seen: float32 in [0, 9] or missing; go")
    runner = xrl.Runner(xrl.repair(policy, world=CLIFF + "; sense seen = gap"))
    assert [runner.act([seen]) for seen in (9, 4, 3, math.nan)] == ["go", "go", "stop", "stop"]


@pytest.mark.parametrize("kind", ["float64", "float32", "int"])
def test_an_input_with_too_many_values_to_list_keeps_its_thresholds(kind):
    policy = xrl.parse(f"{DECLARED}; feature noise: {kind}; go")
    repaired = xrl.repair(policy, "never action == go and noise >= 2 and noise < 500", CLIFF)
    assert forbid_lines(repaired) == [
        f"forbid go when gap == 3 or noise {'> 1' if kind == 'int' else '>= 2'} and noise "
        + ("<= 499" if kind == "int" else "< 500")
    ]


@pytest.mark.parametrize(
    ("tree", "default", "expected"),
    [
        ("go", None, ["go", "go", "back"]),
        ("go", "stop", ["go", "go", "stop"]),
        ("go (support 9, purity 0.5, shares 0.5 0.1 0.4)", None, ["go", "go", "stop"]),
        ("default stop; go", None, ["go", "go", "stop"]),
        ("default go; when gap == 0: stop", None, ["go", "go", "back"]),
        ("default go; check gap > 0", None, ["go", "go", "back"]),
        ("forbid back when gap < 5; go", None, ["go", "go", "stop"]),
        ("forbid go when gap == 0; selector { go; stop }", None, ["go", "go", "stop"]),
        ("forbid go when gap == 0; go", None, ["go", "go", "back"]),
        ("if go is allowed { go } else { stop }", None, ["go", "go", "stop"]),
        ("choose go", None, ["go", "go", "back"]),
    ],
)
def test_a_policy_falls_back_on_an_allowed_action(tree, default, expected):
    policy = xrl.parse(f"{DECLARED}; {tree}")
    repaired = xrl.repair(policy, world=CLIFF, default=default)
    assert actions_taken(repaired, [[9], [4], [3]]) == expected
    assert (repaired.default, repaired.forbids[: len(policy.forbids)]) == (policy.default, policy.forbids)


def test_a_tree_may_read_features_that_the_world_knows_nothing_of():
    policy = xrl.parse(f"{DECLARED}; feature a, b: float64 in [0, 1]; default go; when a + b > 1: stop")
    repaired = xrl.repair(policy, world=CLIFF)
    assert actions_taken(repaired, [[4, 0, 0], [3, 0, 0], [3, 1, 1]]) == ["go", "back", "stop"]


def test_a_tree_may_have_thresholds_between_those_of_the_world():
    policy = xrl.parse(f"{DECLARED}; feature n: float64; default go; if 1 <= n < 2 {{ go }} else {{ stop }}")
    repaired = xrl.repair(policy, "never action == back and n > 5", CLIFF)
    assert actions_taken(repaired, [[4, 1], [3, 1], [3, 6]]) == ["go", "stop", "stop"]


def test_a_policy_that_always_acted_also_acts_on_inputs_that_the_world_never_gives():
    policy = xrl.parse(f"{DECLARED}; feature fog: bool; if fog {{ go }} else {{ choose go, stop }}")
    assert actions_taken(xrl.repair(policy, world=CLIFF + "; sense fog = false"), [[3, 1]]) == ["back"]


def test_a_policy_that_does_nothing_in_some_ticks_goes_on_so_where_that_is_safe():
    policy = xrl.parse("actions fill, drain; feature level: int in [0, 9]; when level < 2: fill")
    world = """
        state level: int in [0, 9]; start level == 0
        next level = 0 when action == drain; next level = level + 1
    """
    repaired = xrl.repair(policy, "never level > 7", world)
    assert actions_taken(repaired, [[1], [2], [6], [7]]) == ["fill", "idle", "idle", "drain"]


def test_existing_forbids_can_leave_no_safe_action():
    policy = xrl.parse(f"{DECLARED}; forbid back when true; forbid stop when true; go")
    with pytest.raises(
        xrl.UnsupportedError, match="obeys this policy's forbids can .* start gap = 9,.* go, back, stop"
    ):
        xrl.repair(policy, world=CLIFF)


def test_ranges_assumptions_and_properties_about_the_past_are_enforced():
    policy = xrl.parse(f"{DECLARED}; go")
    world = CLIFF.replace("; never gap < 3", "")
    for spec, last in [("always true", 0), ("assume gap > 4", 5), ("never previously gap == 6", 7)]:
        assert forbid_lines(xrl.repair(policy, spec, world)) == [f"forbid go when gap == {last}"]


def test_an_own_property_still_holds_for_inputs_that_the_world_never_gives():
    policy = xrl.parse(f"{DECLARED}; feature fog: bool; go; property calm: never action == back and fog")
    world = CLIFF + "; sense fog = false"
    result = shielded(policy, world)
    assert xrl.verify(result.policy) and xrl.verify(result.policy, world=world) and not result.world_only


def test_an_own_property_that_is_lost_outside_the_world_is_named():
    policy = f"{DECLARED}; feature fog: bool; go; property bold: always fog implies action == go"
    result = shielded(policy, CLIFF + "; sense fog = false")
    assert result.results and result.world_only == ("bold",) and not xrl.verify(result.policy)


@pytest.mark.parametrize(
    ("policy", "spec", "world", "message"),
    [
        (f"{DECLARED}; if last_action == go {{ stop }} else {{ go }}", None, CLIFF, "without state"),
        (f"{DECLARED}; selector 'main' {{ go }}".replace("'", '"'), "always ticked(main)", CLIFF, "a tree's nodes"),
        (f"{DECLARED}; go", "never nonsense", CLIFF, "nonsense"),
        ("actions north, east, south, west, wait; wait", None, "mapf", "needs a world that is written in a file"),
    ],
)
def test_what_cannot_be_shielded_is_refused(policy, spec, world, message):
    with pytest.raises(xrl.XrlError, match=message):
        xrl.repair(xrl.parse(policy), spec, world)


def test_a_world_that_is_too_large_is_refused_unless_the_policy_is_safe_in_it(monkeypatch):
    monkeypatch.setattr(arena, "MAX_MOVES", 5000)
    world = "state n: int in [0, 1000000000]; start n == 0; next n = n + 1 when action == go; never n > 999999999"
    with pytest.raises(xrl.LimitError, match="too large for a shield: .* more than 5,000 cases"):
        xrl.repair(xrl.parse("actions go, stop; go"), world=world)
    careful = xrl.parse("actions go, stop; stop")
    assert xrl.repair(careful, world=world) == careful


def test_the_command_writes_a_policy_that_verifies_alone_and_reports_the_cost(cli):
    world = WORLDS / "lake_world.xrl"
    status, out, _ = cli("repair", WORLDS / "lake.xrl", "--world", world, "-p", "never row > 2", "-o", "dry.xrl")
    assert status == 0
    assert "the shield keeps 100% of the safe choices (4 of 4)" in out
    assert "proved  dry" in out and "proved  never row > 2" in out and "refuted  reach" in out
    assert "assumes  the world is lake" in out
    assert not re.search("row|hole|slip", Path("dry.xrl").read_text())
    assert "proved  dry" in cli("verify", "dry.xrl", "--world", world)[1]
    assert "safe already" in cli("repair", "dry.xrl", "--world", world, "-o", "again.xrl")[1]
    assert Path("again.xrl").read_text() == Path("dry.xrl").read_text()


def test_the_command_does_not_write_over_the_world(cli):
    Path("cliff.xrl").write_text(CLIFF)
    Path("go.xrl").write_text(f"{DECLARED}; go")
    assert cli("repair", "go.xrl", "--world", "cliff.xrl", "-o", "cliff.xrl")[0] == 2
    assert Path("cliff.xrl").read_text() == CLIFF


def test_a_policy_that_is_shielded_in_a_table_never_falls_in_the_real_environment():
    gymnasium = pytest.importorskip("gymnasium")
    policy = xrl.load(WORLDS.parents[2] / "examples/cliff.xrl")
    runner = xrl.Runner(xrl.repair(policy, "never reward == -100", env="CliffWalkingSlippery-v1"))
    env = gymnasium.make("CliffWalkingSlippery-v1")
    for seed in range(20):
        cell, _ = env.reset(seed=seed)
        for _ in range(200):
            cell, reward, has_ended, _, _ = env.step(policy.actions.index(runner.act([cell])))
            assert reward != -100
            if has_ended:
                break


def test_distilling_shields_the_tree_in_a_world_and_refuses_a_lost_one_before_learning(cli):
    pytest.importorskip("gymnasium")
    command = ["distill", WORLDS / "lake.xrl", "--env", "FrozenLake-v1", "--rounds", 1, "--rows", 200, "--tuning", 0]
    status, _, err = cli(*command, "-p", "never cell == 1 or cell == 4", "-o", "dry.xrl")
    assert status == 2 and "from the start cell = 0, some run" in err and "distilling" not in err
    status, _, err = cli(*command, "--world", WORLDS / "lake_world.xrl", "-o", "dry.xrl")
    assert status == 0 and "proved  dry" in err
    assert xrl.verify(xrl.load("dry.xrl"), "never terminated", env="FrozenLake-v1")


def test_distilling_takes_a_spec_that_goes_by_numbers(cli):
    pytest.importorskip("gymnasium")
    Path("teacher.xrl").write_text("feature feat0: int in [0, 15]; if feat0 < 4 { 1 } else { 2 }")
    command = ["distill", "teacher.xrl", "--env", "FrozenLake-v1", "--rounds", 1, "--rows", 200, "--tuning", 0]
    assert cli(*command, "-p", "never feat0 == 1 and action == 1", "-o", "tree.xrl")[0] == 0
    tree = xrl.load("tree.xrl")
    assert tree.actions == (0, 1, 2, 3) and xrl.verify(tree)
