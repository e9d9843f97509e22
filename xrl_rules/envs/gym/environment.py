"""An environment, with names for what it shows and what can be done in it."""

import warnings
from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any

import gymnasium

from xrl_rules.envs.gym.atari_games import GAMES
from xrl_rules.envs.gym.names import action_names_of, feature_names_of, package_of
from xrl_rules.envs.gym.spaces import Layout, action_count
from xrl_rules.errors import InputError, XrlError, located
from xrl_rules.importers.user_code import is_name, named
from xrl_rules.ir.policy import Policy, distinct

Env = gymnasium.Env[Any, Any]

LEARNED_IN = "learned in "  # starts the name of a policy that declares an environment's features and actions in order
NARROW_SEEDS = range(2**30, 2**31)

for _game in GAMES:
    gymnasium.register(f"xrl/{_game}-v0", "xrl_rules.envs.gym.atari:Atari", kwargs={"game": _game})
for _task in ("DoorKey", "DoorOrDetour"):
    gymnasium.register(f"xrl/{_task}-v0", f"xrl_rules.envs.gym.key_and_door:{_task}")


class Environment:
    """`source` is a Gymnasium id, a function that makes an environment, or the `module:name` of one.

    Names come from the caller, or else from the environment's `feature_names` and `action_names`. A `time_limit`
    takes the place of the limit on an episode's steps that an id is registered with.

    It is `repeatable` if an episode depends on its seed alone, and not on those before it. That is known of Gymnasium's
    own environments and of this package's. A user's function says so by an attribute of that name.
    """

    def __init__(
        self,
        source: str | Callable[[], Env],
        feature_names: Sequence[str] | None = None,
        action_names: Sequence[str] | None = None,
        *,
        time_limit: int | None = None,
    ) -> None:
        self.name = source if isinstance(source, str) else "the environment"
        self.is_id = isinstance(source, str) and not is_name(source)
        with located(self.name):
            if self.is_id:
                self._maker = partial(_made, source, time_limit)
            else:
                self._maker = named(source) if isinstance(source, str) else source  # type: ignore[assignment]
        self.policy_name = LEARNED_IN + self.name if feature_names or action_names else None
        with self.make() as env, self.make() as other, located(self.name):
            if env.unwrapped is other.unwrapped:
                raise InputError("this gives the same environment each time, and it must make a new one")
            self.takes_wide_seeds = _is_stock(env)
            self.repeatable = bool(getattr(self._maker, "repeatable", False))
            if self.is_id and _is_stock(env):
                self.repeatable = True
                self._maker = partial(_made, env.spec, time_limit)  # a worker may not know the id
            self.has_masks = env.has_wrapper_attr("action_masks") and callable(env.get_wrapper_attr("action_masks"))
            count = action_count(env.action_space)
            self.layout = Layout(env.observation_space, feature_names or feature_names_of(env) or None)
            self.features = self.layout.features
            self.first_action = int(getattr(env.action_space, "start", 0))
            numbers = range(self.first_action, self.first_action + count)
            self.actions = distinct(action_names or action_names_of(env) or numbers, count)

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

    def learning_seed(self, drawn: int) -> int:
        """Turn a large number that learning has drawn into a seed that this environment takes.

        Users' code may hand its seed to NumPy's legacy generator or to a C `int`, so it gets one of 31 bits.
        """
        return drawn if self.takes_wide_seeds else NARROW_SEEDS[drawn % len(NARROW_SEEDS)]

    def named_as(self, policy: Policy) -> "Environment":
        """Return the environment under the names that the user gave it when the policy was learned.

        Such a policy's name has this environment's, and it declares all the features and actions in their order.
        For any other policy, and if the caller has given names already, the environment is returned as it is.
        """
        learned_here = policy.name == LEARNED_IN + self.name
        complete = len(policy.features) == len(self.features) and len(policy.actions) == len(self.actions)
        if self.policy_name or not learned_here or not complete:
            return self
        renamed = copy(self)
        renamed.layout = Layout(self.layout.space, [feature.name for feature in policy.features])
        renamed.features = renamed.layout.features
        renamed.actions = policy.actions
        renamed.policy_name = policy.name
        return renamed


def _is_stock(env: Env) -> bool:
    """Whether this is one of Gymnasium's or this package's environments, just as its id makes it."""
    ours = package_of(env.unwrapped) in ("gymnasium", "xrl_rules")
    return ours and env.spec is not None and not env.spec.additional_wrappers


def _made(name: Any, time_limit: int | None) -> Any:
    with warnings.catch_warnings(action="ignore"):  # Box2D's bindings warn as they load
        return gymnasium.make(name, max_episode_steps=time_limit, disable_env_checker=True)


Source = str | Callable[[], Env] | Environment


def as_environment(source: Source) -> Environment:
    return source if isinstance(source, Environment) else Environment(source)
