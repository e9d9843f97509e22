"""The names that an environment has for its features and actions, as far as its wrappers leave them true."""

from collections.abc import Callable, Sequence
from typing import Any

from gymnasium import ActionWrapper, Env, ObservationWrapper, RewardWrapper, Wrapper

_FEATURES = {
    "CartPole": "position velocity angle angular_velocity",
    "Acrobot": "cos_upper sin_upper cos_lower sin_lower upper_velocity lower_velocity",
    "LunarLander": "x y vx vy angle angular_velocity left_leg right_leg",
    "MountainCar": "position velocity",
}
_ACTIONS = {
    "CartPole": "left right",
    "Acrobot": "negative zero positive",
    "LunarLander": "coast left_engine main_engine right_engine",
    "MountainCar": "left coast right",
}

# These wrappers have a `step` of their own, but they pass actions and observations on unchanged.
_TRANSPARENT = {
    "gymnasium": (
        "Autoreset",
        "HumanRendering",
        "NormalizeReward",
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
    return _names(env, "feature_names", _FEATURES, _keeps_observations)


def action_names_of(env: Env[Any, Any]) -> Sequence[str] | None:
    """Return the names of the actions, or None if there are none or a wrapper may change the actions."""
    return _names(env, "action_names", _ACTIONS, _keeps_actions)


def _names(env: Any, attribute: str, built_in: dict[str, str], keeps: Callable[[Any], bool]) -> Sequence[str] | None:
    """Look for the attribute from the outermost wrapper inwards, but only through wrappers that `keeps` accepts."""
    if hasattr(env, attribute):
        return list(getattr(env, attribute))
    if isinstance(env, Wrapper):
        return _names(env.env, attribute, built_in, keeps) if keeps(env) else None
    if package_of(env) == "gymnasium" and env.spec and env.spec.name in built_in:
        return built_in[env.spec.name].split()
    return None


def _keeps_actions(wrapper: Any) -> bool:
    if wrapper.action_space != wrapper.env.action_space:
        return False
    return _is_transparent(wrapper) or type(wrapper).step in (Wrapper.step, ObservationWrapper.step, RewardWrapper.step)


def _keeps_observations(wrapper: Any) -> bool:
    if wrapper.observation_space != wrapper.env.observation_space:
        return False
    same_step = type(wrapper).step in (Wrapper.step, ActionWrapper.step, RewardWrapper.step)
    same_reset = type(wrapper).reset is Wrapper.reset
    return _is_transparent(wrapper) or (same_step and same_reset)


def _is_transparent(wrapper: Any) -> bool:
    return type(wrapper).__name__ in _TRANSPARENT.get(package_of(wrapper), ())
