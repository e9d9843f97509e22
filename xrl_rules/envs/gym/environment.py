"""An environment, with names for what it shows and what can be done in it."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import gymnasium

from xrl_rules.envs.gym.atari_games import GAMES
from xrl_rules.envs.gym.spaces import Layout, action_count
from xrl_rules.errors import InputError, XrlError, located
from xrl_rules.importers.named import is_name, named
from xrl_rules.ir.policy import distinct

Env = gymnasium.Env[Any, Any]

_KNOWN = {
    "CartPole": ("position velocity angle angular_velocity", "left right"),
    "Acrobot": ("cos_upper sin_upper cos_lower sin_lower upper_velocity lower_velocity", "negative zero positive"),
    "LunarLander": (
        "x y vx vy angle angular_velocity left_leg right_leg",
        "coast left_engine main_engine right_engine",
    ),
    "MountainCar": ("position velocity", "left coast right"),
}

for _game in GAMES:
    gymnasium.register(f"xrl/{_game}-v0", "xrl_rules.envs.gym.atari:Atari", kwargs={"game": _game})
for _task in ("DoorKey", "DoorOrDetour"):
    gymnasium.register(f"xrl/{_task}-v0", f"xrl_rules.envs.gym.key_and_door:{_task}")


class Environment:
    """`source` is a Gymnasium id, a function that makes an environment, or the `module:name` of one.

    Names come from the caller, or else from the environment's `feature_names` and `action_names`.
    It is `repeatable` if an episode depends on its seed alone, and not on those before it. That is known of Gymnasium's
    own environments and of this package's. A user's function says so by an attribute of that name.
    """

    def __init__(
        self,
        source: str | Callable[[], Env],
        feature_names: Sequence[str] | None = None,
        action_names: Sequence[str] | None = None,
    ) -> None:
        self.name = source if isinstance(source, str) else "the environment"
        with located(self.name):
            self._maker = (
                source if not isinstance(source, str) else named(source) if is_name(source) else partial(_made, source)
            )
        with self.make() as env, self.make() as other, located(self.name):
            if env.unwrapped is other.unwrapped:
                raise InputError("this gives the same environment each time, and it must make a new one")
            self.repeatable = bool(getattr(self._maker, "repeatable", False))
            if isinstance(source, str) and not is_name(source) and env.spec and _is_stock(env):
                self.repeatable, self._maker = True, partial(_made, env.spec)  # a worker may not know the id
            count, self.first_action = action_count(env.action_space), int(getattr(env.action_space, "start", 0))
            unchanged = env.observation_space == env.unwrapped.observation_space
            known = [words.split() for words in _KNOWN.get(env.spec.name if env.spec and unchanged else "", ())]
            own = [_attribute(env, name) for name in ("feature_names", "action_names")]
            features, actions = (mine or usual for mine, usual in zip(own, known or [[], []], strict=True))
            self.layout = Layout(env.observation_space, feature_names or features or None)
            self.features = self.layout.features
            numbers = range(self.first_action, self.first_action + count)
            self.actions = distinct(action_names or actions or numbers, count)

    def make(self) -> Env:
        with located(self.name):
            if not callable(self._maker):
                raise InputError("expected a Gymnasium id, or a function that makes the environment")
            try:
                env = self._maker()
            except Exception as error:  # it is the user's own code
                raise XrlError(f"{type(error).__name__}: {error}") from error
            if not isinstance(env, gymnasium.Env):
                raise InputError(f"this gives a {type(env).__name__}, and not one Gymnasium environment")
        return env


def _is_stock(env: Env) -> bool:
    package = type(env.unwrapped).__module__.partition(".")[0]
    return package in ("gymnasium", "xrl_rules") and not (env.spec and env.spec.additional_wrappers)


def _made(name: Any) -> Any:
    with warnings.catch_warnings(action="ignore"):  # Box2D's bindings warn as they load
        return gymnasium.make(name, disable_env_checker=True)


def _attribute(env: Env, name: str) -> Any:
    return list(env.get_wrapper_attr(name)) if env.has_wrapper_attr(name) else None


Source = str | Callable[[], Env] | Environment


def as_environment(source: Source) -> Environment:
    return source if isinstance(source, Environment) else Environment(source)
