"""The names that an environment has for its features and actions, as far as its wrappers leave them true.

A wrapper may reorder or rescale what passes through it, and the names from inside would then mislead. So each unknown
wrapper is played for a few steps, to see whether it passes actions and observations on unchanged.
"""

import math
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

from gymnasium import ActionWrapper, Env, ObservationWrapper, Wrapper
from gymnasium.spaces import Discrete
from gymnasium.utils.env_checker import data_equivalence

TRIAL_STEPS = 50

_BUILT_IN_FEATURES = {
    "CartPole": "position velocity angle angular_velocity",
    "Acrobot": "cos_upper sin_upper cos_lower sin_lower upper_velocity lower_velocity",
    "LunarLander": "x y vx vy angle angular_velocity left_leg right_leg",
    "MountainCar": "position velocity",
    "FrozenLake": "cell",
    "CliffWalking": "cell",
}
_BUILT_IN_ACTIONS = {
    "CartPole": "left right",
    "Acrobot": "negative zero positive",
    "LunarLander": "coast left_engine main_engine right_engine",
    "MountainCar": "left coast right",
    "FrozenLake": "left down right up",
    "CliffWalking": "up right down left",
    "Taxi": "south north east west pickup dropoff",
}
_TAXI_DIGITS = {"row": 5, "col": 5, "passenger": 5, "dest": 4}

# These wrappers pass actions and observations on unchanged. They get no trial, which some of them would record.
_TRANSPARENT_WRAPPERS = {
    "gymnasium": (
        "Autoreset",
        "HumanRendering",
        "OrderEnforcing",
        "PassiveEnvChecker",
        "RecordEpisodeStatistics",
        "RecordVideo",
        "RenderCollection",
        "TimeLimit",
    ),
    "stable_baselines3": ("Monitor",),
}


def package_of(env: Env[Any, Any]) -> str:
    """Return the name of the package that defines the class of an environment or a wrapper."""
    return type(env).__module__.partition(".")[0]


def is_transparent(wrapper: Env[Any, Any]) -> bool:
    """Whether this is a library's wrapper that is known to pass actions and observations on unchanged."""
    return type(wrapper).__name__ in _TRANSPARENT_WRAPPERS.get(package_of(wrapper), ())


def toy_text_class(env: Env[Any, Any]) -> type[Env[Any, Any]] | None:
    """Return the class of Gymnasium's toy text environments that this one has or inherits from, if there is one."""
    return next((kind for kind in type(env).__mro__ if kind.__module__.startswith("gymnasium.envs.toy_text")), None)


def digits_of(env: Env[Any, Any]) -> dict[str, int]:
    """Return the name and the base of each digit, if the observation is one number that packs several, as Taxi's is."""
    if isinstance(env, Wrapper):
        digits = digits_of(env.env)
        return digits if digits and _keeps_observations(env) else {}
    is_taxi = _built_in_name(env) == "Taxi" and env.observation_space == Discrete(math.prod(_TAXI_DIGITS.values()))
    return _TAXI_DIGITS if is_taxi else {}


def feature_names_of(env: Env[Any, Any]) -> Sequence[str] | None:
    """Return the names of the observation's values, or None if there are none or a wrapper may change the values."""
    return _find_names(env, "feature_names", _BUILT_IN_FEATURES, _keeps_observations)


def action_names_of(env: Env[Any, Any]) -> Sequence[str] | None:
    """Return the names of the actions, or None if there are none or a wrapper may change the actions."""
    return _find_names(env, "action_names", _BUILT_IN_ACTIONS, _keeps_actions)


def _find_names(
    env: Any, attribute: str, built_in: dict[str, str], keeps: Callable[[Any], bool]
) -> Sequence[str] | None:
    """Look for the attribute from the outermost wrapper inwards, but only through wrappers that `keeps` accepts."""
    if hasattr(env, attribute):
        return list(getattr(env, attribute))
    if isinstance(env, Wrapper):
        inner_names = _find_names(env.env, attribute, built_in, keeps)
        return inner_names if inner_names and keeps(env) else None
    return built_in.get(_built_in_name(env), "").split() or None


def _built_in_name(env: Any) -> str:
    """Return the name of one of Gymnasium's own environments, such as "CartPole", or else an empty string.

    A toy text environment is known by its class, as it has several ids, and users derive their own maps from it.
    """
    if kind := toy_text_class(env):
        name = kind.__name__.removesuffix("Env")
        has_its_actions = getattr(env.action_space, "n", None) == len(_BUILT_IN_ACTIONS.get(name, "").split())
        return name if has_its_actions and isinstance(env.observation_space, Discrete) else ""
    return env.spec.name if package_of(env) == "gymnasium" and env.spec else ""


def _keeps_actions(wrapper: Any) -> bool:
    if isinstance(wrapper, ActionWrapper) or wrapper.action_space != wrapper.env.action_space:
        return False
    return _probe_wrapper(wrapper).actions


def _keeps_observations(wrapper: Any) -> bool:
    if isinstance(wrapper, ObservationWrapper) or wrapper.observation_space != wrapper.env.observation_space:
        return False
    return _probe_wrapper(wrapper).observations


class _Unchanged(NamedTuple):
    """Whether a wrapper passed on the actions, and the observations, as it got them."""

    actions: bool
    observations: bool


def _probe_wrapper(wrapper: Any) -> _Unchanged:
    """Play a short trial, and compare what goes in and out of the wrapper with what the environment within gets."""
    if is_transparent(wrapper):
        return _Unchanged(actions=True, observations=True)
    inner = _Recorder(wrapper.env)
    wrapper.env = inner
    wrapper.action_space.seed(0)
    same_actions = True
    same_observations = True
    needs_reset = True
    try:
        for seed in range(TRIAL_STEPS):
            if needs_reset:
                observation, _ = wrapper.reset(seed=seed)
                needs_reset = False
            else:
                action = wrapper.action_space.sample()
                observation, _, terminated, truncated, _ = wrapper.step(action)
                same_actions &= bool(action == inner.action)
                needs_reset = terminated or truncated
            same_observations &= bool(data_equivalence(observation, inner.observation))
    except Exception:  # the user's own code may reject a random action, and then nothing is known
        return _Unchanged(actions=False, observations=False)
    finally:
        wrapper.env = inner.env
    return _Unchanged(same_actions, same_observations)


class _Recorder(Wrapper[Any, Any, Any, Any]):
    """A wrapper that keeps the latest action that its environment got, and the latest observation that it gave."""

    action: Any = None
    observation: Any = None

    def reset(self, **options: Any) -> Any:
        result = self.env.reset(**options)
        self.observation = deepcopy(result[0])
        return result

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        self.action = action
        self.observation = deepcopy(result[0])
        return result

    def __getattr__(self, name: str) -> Any:
        return getattr(self.env, name)
