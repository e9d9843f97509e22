"""A written world is tested against its environment, and counterexamples are replayed there."""

import re
from pathlib import Path

import gymnasium
import pytest
from gymnasium import spaces
from gymnasium.envs.toy_text import FrozenLakeEnv

import xrl_rules as xrl
from xrl_rules import gym
from xrl_rules.envs.gym import conformance, replay
from xrl_rules.envs.worlds import load_closed_loop
from xrl_rules.errors import InputError, LimitError

WORLDS = Path(__file__).parents[1] / "data/worlds"
ENVS = {"lake": "FrozenLake-v1", "taxi": next(name for name in gymnasium.registry if name.startswith("Taxi-"))}


@pytest.fixture(autouse=True)
def short_tests(monkeypatch):
    monkeypatch.setattr(conformance, "EPISODE_STEPS", 3000)
    monkeypatch.setattr(conformance, "JUMP_STEPS", 200)
    monkeypatch.setattr(conformance, "RESETS", 200)
    monkeypatch.setattr(replay, "BUDGET", 3000)


def verify_case(name, old="", new="", spec=None):
    world = (WORLDS / f"{name}_world.xrl").read_text(encoding="utf-8")
    assert old in world
    return xrl.verify(xrl.load(WORLDS / f"{name}.xrl"), spec, world.replace(old, new, 1), env=ENVS[name])


@pytest.mark.parametrize("name", ENVS)
def test_a_right_world_keeps_its_verdicts_and_the_seed_gives_its_counterexample(name):
    policy = xrl.load(WORLDS / f"{name}.xrl")
    results = verify_case(name)
    alone = xrl.verify(policy, world=WORLDS / f"{name}_world.xrl")
    assert [(result.verdict, result.warnings) for result in results] == [(result.verdict, ()) for result in alone]
    assert any(text.startswith(f"the world admits what {ENVS[name]}") for text in results.assumptions)

    (refuted,) = (result for result in results if result.counterexample)
    seed = int(re.search(r"(?<!not )reproduced in \S+ with seed (\d+)", refuted.reason)[1])
    played = gym.play(policy, ENVS[name], [seed])
    wanted = [tick.action for tick in refuted.counterexample]
    assert played.lengths[0] >= len(wanted) - 1
    assert [played.actions[action] for action in played.taken] == wanted[: played.lengths[0]]


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("taxi", " or row <= 1 and col == 1", "", r"the action east leads from row = ., col = 1.* to row = ., col = 1"),
        (
            "taxi",
            "start passenger < 4",
            "start passenger < 3",
            "the reset with seed .* passenger = 3, .* no such start",
        ),
        ("lake", "start row == 0", "start row == 1", "the reset with seed 0 gives cell = 0"),
        ("lake", "in [-1, 1]", "in [0, 0]", r"in step \d+ of the episode with seed 0.* admits only cell = 0$"),
        ("lake", " and row > 0", "", "but the world (admits only|has no next tick)"),
        ("lake", "in [-1, 1]", "in [-1, 1] weights 1 18 1", "tries, and the world gives that a chance of at most 0.05"),
        ("lake", "world lake", "state terminated: bool", "terminated = true, but the world admits only"),
    ],
)
def test_a_fault_in_the_world_is_shown_and_nothing_is_proved(name, old, new, message):
    *others, fits = verify_case(name, old, new)
    assert (fits.name, fits.verdict) == ("fits", "refuted")
    assert re.search(message, fits.reason), fits.reason
    assert not any(result or result.chance for result in others)


def test_a_fault_that_no_episode_gets_to_is_found_by_way_of_the_table():
    def make():
        return FrozenLakeEnv(desc=["H" * 30, "S" + "F" * 29, "H" * 30], is_slippery=False)

    policy = xrl.parse("actions left, down, right, up; feature cell: int in [0, 89]; left")
    world = """
        state cell: int in [0, 89]; start cell == 30; never cell == 59
        next cell = cell when cell < 30 or cell > 59
        next cell = cell + 30 when action == down; next cell = cell - 30 when action == up
        next cell = cell - 1 when action == left and cell > 30
        next cell = cell + 1 when action == right and cell < {}
    """
    assert xrl.verify(policy, world=world.format(59), env=make)
    assert "put in its state 58" in xrl.verify(policy, world=world.format(58), env=make)[-1].reason
    with pytest.raises(InputError, match="put in its state 58"):
        load_closed_loop(world.format(58), policy, make)


def test_a_proof_may_not_count_on_ticks_after_the_end_of_an_episode():
    spec = "property sure: chance(eventually goal) >= 0.83"
    results = verify_case("lake", "next row = row when hole or goal\nnext col = col when hole or goal\n", "", spec)
    assert results[-2].verdict == "unknown"
    assert "terminates after" in results[-2].reason
    assert results.assumptions[-1] == "the world goes on where an episode has terminated"


def test_a_world_that_lacks_one_of_the_ends_gets_a_warning():
    reach, *_ = verify_case("lake", " or row == 3 and col == 0")
    assert reach.warnings == ("the world stops where some episodes terminate, but not at cell = 12",)


class Drifting(gymnasium.Env):
    """It has no table. A hidden wind, which is drawn at the reset, moves it in every step in which it does not hold."""

    feature_names = ("x",)
    action_names = ("hold", "drift")
    observation_space = spaces.Discrete(7, start=-3)
    action_space = spaces.Discrete(2)

    def __init__(self, turns=0.0):
        self.turns = turns

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = 0
        self.wind = 1 if self.np_random.random() < 0.5 else -1
        return self.x, {}

    def step(self, action):
        self.x += self.wind * action
        self.wind *= -1 if self.np_random.random() < self.turns else 1
        return self.x, 0.0, abs(self.x) == 3, False, {}


DRIFT = """
    state x: int in [-3, 3]; state wind: int in [-1, 1]; input turns: bool
    start x == 0 and wind != 0
    next x = x + wind when action == drift and x > -3 and x < 3
    next wind = 0 - wind when turns
"""
CAUTIOUS = xrl.parse("feature x: int in [-3, 3]; if x > -2 and x < 2 { drift } else { hold }")


@pytest.mark.parametrize(
    ("turns", "assumption", "fits"), [(0.2, "", True), (0, "assume not turns", True), (0.2, "assume not turns", False)]
)
def test_hidden_states_and_free_inputs_are_tracked(turns, assumption, fits):
    results = xrl.verify(CAUTIOUS, "never x == 3", DRIFT + assumption, env=lambda: Drifting(turns))
    assert (bool(results), results[-1].name) == (fits, "ranges" if fits else "fits")


def test_a_counterexample_that_only_the_world_has_is_said_to_be_so():
    spurious, real, _ = xrl.verify(CAUTIOUS, "never x == 0 and previously x == 1; never x == 2", DRIFT, env=Drifting)
    assert spurious.verdict == "refuted"
    assert re.fullmatch(r"not reproduced in the environment: none of .* gives 2 ticks of it", spurious.reason)
    assert real.reason.startswith("reproduced in the environment with seed")


def test_an_unlikely_counterexample_is_replayed_step_by_step():
    (result,) = xrl.verify(
        xrl.parse("right"), "never reward > 0", env=lambda: FrozenLakeEnv(desc=["S" + "F" * 20 + "G"])
    )
    assert result.reason.startswith("reproduced in the environment step by step")


def test_a_time_limit_is_named_where_it_cuts_a_counterexample():
    environment = gym.Environment("FrozenLake-v1", time_limit=2)
    (result,) = xrl.verify(xrl.parse("up"), "never cell == 3", env=environment)
    assert result.reason.endswith("the time limit cuts the episode after 2 steps")


def test_a_tick_without_an_action_proves_nothing():
    policy = xrl.parse("actions hold, drift; feature x: int in [-3, 3]; if x == 0 { drift }")
    assert xrl.verify(policy, "never x == 2", DRIFT)
    doubted, can_act = xrl.verify(policy, "never x == 2", DRIFT, env=Drifting)
    assert (doubted.verdict, can_act.name, len(can_act.counterexample)) == ("unknown", "can_act", 2)


@pytest.mark.parametrize("spec", ["never x == 2", "never x == 1"])
def test_a_shield_gives_an_action_to_each_tick_that_had_none(spec):
    policy = xrl.parse("actions hold, drift; feature x: int in [-3, 3]; if x == 0 { drift }")
    assert xrl.verify(xrl.repair(policy, spec, DRIFT, env=Drifting), world=DRIFT, env=Drifting)


def test_a_repair_names_the_wrong_weight_that_a_chance_would_rest_on():
    world = (WORLDS / "lake_world.xrl").read_text(encoding="utf-8").replace("[-1, 1]", "[-1, 1] weights 1 20 1")
    with pytest.raises(InputError, match="does not fit the environment: the action .* a chance of at most"):
        xrl.repair(xrl.load(WORLDS / "lake.xrl"), world=world, env="FrozenLake-v1")


def test_a_repair_does_not_count_on_ticks_after_the_end_of_an_episode(cli):
    Path("policy.xrl").write_text("actions left, down, right, up; feature cell: int in [0, 15]; down")
    world = re.sub(r"next .* when hole or goal|property .*", "", (WORLDS / "lake_world.xrl").read_text("utf-8"))
    Path("world.xrl").write_text(world + "chance(eventually goal) >= 0.9")
    arguments = "repair", "policy.xrl", "--world", "world.xrl", "-o", "safe.xrl"
    assert "proved  chance" in cli(*arguments)[1]
    out = cli(*arguments, "--env", "FrozenLake-v1")[1]
    assert "unknown  chance" in out and "assumes  the world admits what FrozenLake-v1 does" in out


def test_a_world_that_shares_no_value_with_the_environment_gets_a_warning():
    result, _ = xrl.verify(CAUTIOUS, "never place == 3", "state place: int in [-3, 3]; start place == 0", env=Drifting)
    assert "its test says nothing of its states" in result.warnings[0]


def test_a_world_with_too_much_hidden_is_refused():
    with pytest.raises(LimitError, match="the world cannot be tested"):
        xrl.verify(CAUTIOUS, "never x == 3", DRIFT + "state fuel: int in [0, 1000000000]", env=Drifting)


def test_the_commands_show_a_misfit(cli):
    Path("world.xrl").write_text("state cell: int in [0, 15]; start cell == 0; never cell == 5")
    arguments = WORLDS / "lake.xrl", "--world", "world.xrl", "--env", "FrozenLake-v1"
    status, out, _ = cli("verify", *arguments, "--picture", "tree.dot")
    assert status == 1
    assert "unknown  never cell == 5" in out
    assert "the action left leads from cell = 0 to cell = 4, but the world admits only cell = 0" in out
    assert cli("report", *arguments)[0] == 0
    assert "but the world admits only" in Path("report.html").read_text(encoding="utf-8")
