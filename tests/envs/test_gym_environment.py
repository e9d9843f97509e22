"""The features, actions, names and seeds of a Gymnasium environment."""

from functools import cache

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from hypothesis import given, settings
from hypothesis import strategies as st
from stable_baselines3.common.monitor import Monitor

import xrl_rules as xrl
from xrl_rules import gym
from xrl_rules.envs.gym.spaces import Layout

POLE = "CartPole-v1"


class Dial(gymnasium.Env):
    """It has one random reading, and actions that are numbered from -1. Nothing in it has a name."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.step(0)[0], {}

    def step(self, action):
        return self.np_random.uniform(-1, 1, 1).astype(np.float32), 0.0, False, False, {}


class NamedDial(Dial):
    action_names = ("close", "hold", "open")


@settings(max_examples=30)
@given(st.integers(0, 2**31))
def test_an_observation_comes_back_from_its_row(seed):
    inner = spaces.Tuple([spaces.MultiDiscrete([3, 2], start=[1, 0]), spaces.Box(-5, 5, (2, 2), np.float64)])
    parts = {"place": spaces.Discrete(21, start=-10), "target": spaces.Box(-9, 9, (1,)), "lit": spaces.MultiBinary(2)}
    space = spaces.Dict({**parts, "more": inner}, seed=seed)
    layout, observation = Layout(space), space.sample()
    row = layout.row(observation)
    assert np.array_equal(spaces.flatten(space, layout.observations(row)), spaces.flatten(space, observation))
    assert all(feature.least <= value <= feature.most for feature, value in zip(layout.features, row, strict=True))
    assert xrl.Feature("more_0_0", "int", 1, 3) in layout.features


def test_one_environment_cannot_stand_for_many():
    with pytest.raises(xrl.InputError, match="the same environment each time"):
        gym.Environment(cache(Dial))


class Swapped(gymnasium.ActionWrapper):
    def action(self, action):
        return 1 - action


class Mirrored(gymnasium.Wrapper):
    def __init__(self, env, actions=True, observations=True):
        super().__init__(env)
        self.actions, self.observations = actions, observations

    def step(self, action):
        observation, *rest = self.env.step(1 - action if self.actions else action)
        return -observation if self.observations else observation, *rest


def test_gymnasiums_own_environments_get_the_seeds_that_were_drawn():
    assert gym.Environment(POLE).learning_seed(2**50) == 2**50


@pytest.mark.parametrize(
    ("wrap", "feature", "action"),
    [
        (Swapped, "position", 0),
        (Mirrored, "feat0", 0),
        (lambda env: Mirrored(env, actions=False), "feat0", "left"),
        (lambda env: Mirrored(env, observations=False), "position", 0),
        (wrappers.NormalizeReward, "position", "left"),
        (lambda env: wrappers.TransformObservation(env, np.flip, None), "feat0", "left"),
        (lambda env: wrappers.RecordEpisodeStatistics(Swapped(env)), "position", 0),
        (lambda env: Monitor(wrappers.TransformReward(env, abs)), "position", "left"),
    ],
)
def test_built_in_names_hold_only_where_the_wrappers_leave_them_true(wrap, feature, action):
    environment = gym.Environment(lambda: wrap(gymnasium.make(POLE)))
    assert (environment.features[0].name, environment.actions[0]) == (feature, action)


def test_names_within_a_wrapper_give_way_to_its_own():
    named = type("Named", (Swapped,), {"action_names": ("c", "b", "a")})
    assert gym.Environment(lambda: Swapped(NamedDial())).actions == (-1, 0, 1)
    assert gym.Environment(lambda: named(NamedDial())).actions == ("c", "b", "a")


def test_a_wrapper_gets_no_trial_if_there_are_no_names_to_hide():
    actions = []

    class Logged(gymnasium.Wrapper):
        def step(self, action):
            actions.append(action)
            return super().step(action)

    assert gym.Environment(lambda: Logged(Dial())).actions == (-1, 0, 1)
    assert actions == []
