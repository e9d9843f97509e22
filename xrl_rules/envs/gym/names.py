"""The names that an environment has for its features and actions, as far as its wrappers leave them true.

A wrapper may reorder or rescale what passes through it, and the names from inside would then mislead. So each unknown
wrapper is played for a few steps, to see whether it passes actions and observations on unchanged.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

from gymnasium import ActionWrapper, Env, ObservationWrapper, Wrapper
from gymnasium.utils.env_checker import data_equivalence

TRIAL_STEPS = 50

_BUILT_IN_FEATURES = {
    "CartPole": "position velocity angle angular_velocity",
    "Acrobot": "cos_upper sin_upper cos_lower sin_lower upper_velocity lower_velocity",
    "LunarLander": "x y vx vy angle angular_velocity left_leg right_leg",
    "MountainCar": "position velocity",
}
_BUILT_IN_ACTIONS = {
    "CartPole": "left right",
    "Acrobot": "negative zero positive",
    "LunarLander": "coast left_engine main_engine right_engine",
    "MountainCar": "left coast right",
}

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
    if package_of(env) == "gymnasium" and env.spec and env.spec.name in built_in:
        return built_in[env.spec.name].split()
    return None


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
    if type(wrapper).__name__ in _TRANSPARENT_WRAPPERS.get(package_of(wrapper), ()):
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
