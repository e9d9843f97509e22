"""An environment's transition table as the world of a proof. The oracle is arithmetic on the table itself."""

import json
import random
from fractions import Fraction
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.toy_text import FrozenLakeEnv, TaxiEnv
from gymnasium.wrappers import StickyAction, TransformObservation, TransformReward

import xrl_rules as xrl
from xrl_rules import gym
from xrl_rules.envs.gym import conformance, table, table_world
from xrl_rules.envs.gym.probabilities import common_draw
from xrl_rules.errors import InputError, LimitError, UnsupportedError
from xrl_rules.testing import assert_holds

WORLDS = Path(__file__).parents[1] / "data/worlds"
LAKE = xrl.load(WORLDS / "lake.xrl")
TAXI = xrl.load(WORLDS / "taxi.xrl")
TAXI_ID = next(name for name in gymnasium.registry if name.startswith("Taxi-"))


@pytest.fixture(autouse=True)
def short_tests(monkeypatch):
    monkeypatch.setattr(conformance, "EPISODE_STEPS", 600)
    monkeypatch.setattr(conformance, "JUMP_STEPS", 200)
    monkeypatch.setattr(conformance, "RESETS", 30)


class Tabular(gymnasium.Env):
    """A user's environment, which steps by its table."""

    def __init__(self, P, start):
        self.P = P
        self.initial_state_distrib = start
        self.observation_space = spaces.Discrete(len(P))
        self.action_space = spaces.Discrete(len(P[0]))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.s = self.pick(self.initial_state_distrib)
        return self.s, {}

    def step(self, action):
        row = self.P[self.s][action]
        _, self.s, reward, terminated = row[self.pick([entry[0] for entry in row])]
        return self.s, reward, terminated, False, {}

    def pick(self, chances):
        return int(np.argmax(np.cumsum(chances) > self.np_random.random()))


def two_states(row):
    return lambda: Tabular([[row], [[(1.0, 1, 0, True)]]], [1, 0])


def test_the_lake_has_the_chances_of_its_world_file():
    spec = """
        chance(eventually reward > 0) >= 0.82
        chance(eventually cell == 15 within 100) >= 0.75
        chance(eventually terminated and reward == 1 within 100) >= 0.74
    """
    ever, in_time, again = xrl.verify(LAKE, spec, env="FrozenLake-v1")
    written = xrl.verify(LAKE, world=WORLDS / "lake_world.xrl")
    assert [result.verdict for result in (ever, in_time, again)] == ["proved", "refuted", "proved"]
    assert ever.exact_chance == written[0].exact_chance == Fraction(14, 17)
    for result in (in_time, again, written[1]):
        assert result.chance == pytest.approx((0.7401648978, 0.7401648978), abs=1e-9)


def test_a_feature_that_may_be_missing_never_is_in_a_table():
    policy = xrl.parse(xrl.export(LAKE, "xrl").replace("[0, 15]", "[0, 15] or missing"))
    reach, present = xrl.verify(
        policy, "chance(eventually reward > 0) >= 0.82; never cell is missing", env="FrozenLake-v1"
    )
    assert present and reach.exact_chance == Fraction(14, 17)


def test_a_shield_in_a_table_counts_on_a_feature_that_may_be_missing():
    policy = xrl.parse("actions up, right, down, left; feature cell: int in [0, 47] or missing; right")
    runner = xrl.Runner(xrl.repair(policy, "never reward == -100", env="CliffWalking-v1"))
    assert runner.act([24]) == "right" != runner.act([36])


def test_taxi_is_read_by_the_parts_of_its_observation():
    spec = "eventually terminated within 18; eventually terminated within 17; never reward == -10"
    in_time, late, legal = xrl.verify(TAXI, spec, env=TAXI_ID)
    assert [in_time.verdict, late.verdict, legal.verdict] == ["proved", "refuted", "proved"]
    played = gym.evaluate(TAXI, TAXI_ID, seeds=[int(late.reason.split()[-1])])
    assert played.lengths.tolist() == [18]


def test_features_and_actions_may_go_by_number():
    policy = xrl.parse("feature feat0: int; if feat0 == 36 { 0 } elif feat0 == 35 { 2 } else { 1 }")
    assert_holds(policy, "eventually terminated and cell == 47 within 13; never reward == -100", env="CliffWalking-v1")
    with pytest.raises(AssertionError, match="reproduced in CliffWalkingSlippery-v1 with seed"):
        assert_holds(policy, "never reward == -100", env="CliffWalkingSlippery-v1")


def random_table(rng):
    """Its probabilities are fractions in some tables, and any floats in others."""
    count = rng.randint(2, 7)
    weight = rng.choice([lambda: rng.randint(1, 5), rng.random])

    def row():
        weights = [weight() for _ in range(rng.randint(1, 3))]
        rewards = [0, 0, -1.5, 0.1]
        return [(w / sum(weights), rng.randrange(count), rng.choice(rewards), rng.random() < 0.2) for w in weights]

    starts = rng.sample(range(count), rng.randint(1, 2))
    return [[row(), row(), row()] for _ in range(count)], [(s in starts) / len(starts) for s in range(count)]


@pytest.mark.parametrize("seed", range(15))
def test_chances_and_verdicts_equal_arithmetic_on_the_table(seed):
    rng = random.Random(seed)
    P, start = random_table(rng)
    chosen = [rng.choice([2, 0]) for _ in P]
    rules = "".join(f"if feat0 == {state} {{ {action} }} el" for state, action in enumerate(chosen))
    policy = xrl.parse(f"actions 2, 0; feature feat0: float32; {rules}se {{ 0 }}")

    chances = [[0.0] * len(P)]
    for _ in range(10):
        chances.append(
            [
                sum(p * (1 if reward > 0 else 0 if ends else chances[-1][to]) for p, to, reward, ends in rows[action])
                for rows, action in zip(P, chosen, strict=True)
            ]
        )
    soon, ever = ([chances[steps][state] for state in range(len(P)) if start[state]] for steps in (3, 10))

    spec = "chance(eventually reward > 0 within 3) >= 0.5; chance(eventually reward > 0 within 3) <= 0.5"
    least, most, never = xrl.verify(policy, f"{spec}; never reward > 0", env=lambda: Tabular(P, start))
    assert least.chance == pytest.approx((min(soon), min(soon)), abs=1e-9)
    assert most.chance == pytest.approx((max(soon), max(soon)), abs=1e-9)
    assert never.verdict == ("refuted" if max(ever) else "proved")
    assert never or never.reason.startswith("reproduced")


def test_a_tick_sees_the_step_before_it_and_nothing_changes_after_the_end():
    P = [[[(1.0, 1, 0.1, False)]], [[(1.0, 2, np.float32(0.3), True)]], [[(1.0, 0, 5, False)]]]
    spec = "never previously previously terminated"
    (result,) = xrl.verify(xrl.parse("0"), spec, env=lambda: Tabular(P, [1, 0, 0]))
    seen = [(tick.inputs["feat0"], tick.inputs["reward"], tick.inputs["terminated"]) for tick in result.counterexample]
    assert seen == [(0, 0, False), (1, 0.1, False), (2, 0.3, True), (2, 0, True), (2, 0, True)]
    assert result.reason == "reproduced in the environment with seed 0"
    assert set(result.counterexample[0].inputs) == {"feat0", "reward", "terminated"}


def test_an_outcome_of_any_chance_counts_and_one_of_none_does_not():
    (rare,) = xrl.verify(xrl.parse("0"), "never terminated", env=two_states([(1.0, 0, 0, False), (1e-30, 1, 0, True)]))
    assert rare.verdict == "refuted"
    assert rare.reason.startswith("not reproduced")
    assert xrl.verify(xrl.parse("0"), "never terminated", env=two_states([(1.0, 0, 0, False), (0.0, 1, 0, True)]))


@pytest.mark.parametrize(
    ("row", "weights"),
    [
        ((0.33333333333333337, 0.3333333333333333, 0.33333333333333337), (1, 1, 1)),
        (((1 - 0.8) / 2, 0.8, (1 - 0.8) / 2), (1, 8, 1)),
        ((np.float32(1 / 3), np.float32(2 / 3)), (1, 2)),
        ((0.9999, 1 - 0.9999), (9999, 1)),
    ],
)
def test_probabilities_become_the_fractions_that_they_stand_for(row, weights):
    draw = common_draw([row])
    assert (draw.weights, draw.is_exact) == (weights, True)


@pytest.mark.parametrize(
    "policy",
    ["feature cell: int; if cell == 0 { left }", "feature cell: int in [0, 3]; if cell < 2 { left } else { up }"],
)
def test_nothing_is_proved_beyond_a_tick_in_which_the_policy_cannot_act(policy):
    stays_dry, can_act = xrl.verify(xrl.parse(policy), "never cell == 12", env="FrozenLake-v1")
    assert (stays_dry.verdict, can_act.name, can_act.verdict) == ("unknown", "can_act", "refuted")


def test_a_value_outside_the_policys_domain_is_named():
    *_, can_act = xrl.verify(xrl.parse("feature cell: int in [0, 3]; left"), "never cell == 2", env="FrozenLake-v1")
    assert can_act.counterexample[-1].inputs["cell"] == 4
    assert can_act.reason.startswith("cell = 4 is outside its domain, int in [0, 3]; reproduced")


def test_the_worst_start_is_given_by_its_observation():
    (result,) = xrl.verify(TAXI, "chance(eventually terminated within 17) >= 0.5", env=TAXI_ID)
    assert result.exact_chance == 0
    assert ", from row = " in result.reason


def test_no_action_is_needed_after_the_end():
    assert xrl.verify(xrl.parse("if feat0 == 0 { 0 }"), "eventually terminated", env=two_states([(1.0, 1, 0, True)]))


def test_waiting_for_an_action_gets_a_warning_as_it_may_come_after_the_end():
    policy = xrl.parse("if cell == 12 { up } else { down }")
    spec = "eventually action == up; eventually cell == 12"
    acts, arrives = xrl.verify(policy, spec, env=lambda: FrozenLakeEnv(is_slippery=False))
    assert (len(acts.warnings), arrives.warnings) == (1, ())


def test_a_policy_may_declare_the_reward_for_its_spec_but_not_act_on_it():
    policy = xrl.parse("feature terminated: bool; feature reward: float64; up; never terminated or reward > 0")
    assert xrl.verify(policy, env="FrozenLake-v1")
    assert gym.evaluate(policy, "FrozenLake-v1", seeds=[0]).lengths.tolist() == [100]
    with pytest.raises(InputError, match="feature 'reward' is not in the observations"):
        xrl.verify(xrl.parse("if reward > 0 { up } else { left }"), "never terminated", env="FrozenLake-v1")


def test_an_observation_wrapper_is_applied_to_each_state():
    def make():
        space = spaces.Dict({"col": spaces.Discrete(4), "row": spaces.Discrete(4)})
        return TransformObservation(FrozenLakeEnv(), lambda cell: {"row": cell // 4, "col": cell % 4}, space)

    stays, moves = xrl.verify(xrl.parse("3"), "always row == 0; always col < 3", env=make)
    assert (stays.verdict, len(moves.counterexample)) == ("proved", 4)


class Teleporting(FrozenLakeEnv):
    def step(self, action):
        return super().step(action)


class LiesInOneState(Tabular):
    """No episode is likely to get to its last state, where it strays from its table."""

    def __init__(self):
        onward = [[[(0.5, state + 1, 0, False), (0.5, 0, 0, False)]] for state in range(40)]
        super().__init__([*onward, [[(1.0, 0, 0, False)]]], [1] + [0] * 40)

    def step(self, action):
        return (0, 0, True, False, {}) if self.s == 40 else super().step(action)


class Biased(Tabular):
    def pick(self, chances):
        return 0


def changing_lake():
    maps = iter(range(100))
    return lambda: FrozenLakeEnv(desc=["SFFF", "FFFF", "FFFF", "FFFF", "FFFG" if next(maps) % 2 else "HFFG"])


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ("CartPole-v1", r"CartPole-v1: it has no transition table .* --world"),
        (lambda: TaxiEnv(fickle_passenger=True), "does not cover the fickle passenger"),
        (lambda: StickyAction(FrozenLakeEnv(), 0.001), "does not cover the wrapper StickyAction"),
        (lambda: TransformReward(FrozenLakeEnv(), lambda reward: -reward), "the wrapper TransformReward"),
        (Teleporting, "takes the place of FrozenLakeEnv's"),
        (LiesInOneState, "put in its state 40, the action 0 leads .* terminated = true, but the table admits only"),
        (lambda: Biased([[[(0.5, 0, 0, False), (0.5, 0, 1, False)]]], [1]), "a chance of at most 0.5"),
        (changing_lake(), "differs from one instance or episode to the next"),
    ],
)
def test_what_the_table_does_not_cover_is_refused(env, message):
    with pytest.raises(UnsupportedError, match=message):
        xrl.verify(xrl.parse("0"), "never terminated", env=env)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([(0.333, 0, 0, False), (0.666, 1, 0, True)], "the probabilities add up to 0.999, and not to 1"),
        ([], "the probabilities add up to 0"),
        ([(1.5, 0, 0, False), (-0.5, 1, 0, True)], "-0.5 is no probability"),
        ([(1.0, 7, 0, False)], "7 is not a state of the table"),
        ([(1.0, 0, np.inf, False)], "a reward is not a finite number"),
        ([(1.0, 0)], "expected a list of"),
    ],
)
def test_a_bad_row_is_named(row, message):
    with pytest.raises(InputError, match=rf"P\[0\]\[0\]: {message}"):
        xrl.verify(xrl.parse("0"), "never terminated", env=two_states(row))


@pytest.mark.parametrize(("module", "limit"), [(table, "MOST_OUTCOMES"), (table_world, "MOST_DRAWS")])
def test_a_table_past_a_limit_is_refused(monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 30)
    with pytest.raises(LimitError, match="over 30"):
        xrl.verify(LAKE, "never terminated", env="FrozenLake-v1")


def test_the_commands_take_an_environment_and_names_for_it(cli):
    Path("my_lakes.py").write_text(
        "import gymnasium\ndef dry(): return gymnasium.make('FrozenLake-v1', is_slippery=False)"
    )
    Path("walk.xrl").write_text("feature at: int; if at < 1 { east } else { south }")
    arguments = ["walk.xrl", "--env", "my_lakes.py:dry", "-p", "never terminated", "--feature-names", "at"]
    arguments += ["--action-names", "west,south,east,north"]
    status, out, _ = cli("verify", *arguments, "--json")
    assert (status, [tick["inputs"]["at"] for tick in json.loads(out)[0]["counterexample"]]) == (1, [0, 1, 5])
    assert cli("report", *arguments)[0] == 0
    assert "Reproduced in my_lakes.py:dry with seed 0" in Path("report.html").read_text(encoding="utf-8")
    status, _, err = cli("verify", *arguments, "--world", "mapf")
    assert (status, err) == (2, "error: the world mapf has its own simulator, and takes no environment\n")
