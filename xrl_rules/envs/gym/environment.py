"""A Gymnasium environment, with names for its features and actions. Importing this registers the `xrl/` ids."""

import warnings
from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any

import gymnasium

from xrl_rules.envs.gym.atari_games import GAMES
from xrl_rules.envs.gym.names import action_names_of, digits_of, feature_names_of, package_of
from xrl_rules.envs.gym.spaces import Layout, action_count
from xrl_rules.errors import InputError, XrlError, errors_at
from xrl_rules.importers.user_code import import_object, is_object_reference
from xrl_rules.ir.policy import Label, Policy, require_distinct_labels

Env = gymnasium.Env[Any, Any]

LEARNED_IN = "learned in "  # starts the name of a policy that declares an environment's features and actions in order
SEEDS_OF_31_BITS = range(2**30, 2**31)

for _game in GAMES:
    gymnasium.register(f"xrl/{_game}-v0", "xrl_rules.envs.gym.atari:Atari", kwargs={"game": _game})
for _task in ("DoorKey", "DoorOrDetour"):
    gymnasium.register(f"xrl/{_task}-v0", f"xrl_rules.envs.gym.key_and_door:{_task}")


class Environment:
    """A way to make a Gymnasium environment with discrete actions, together with its `features` and `actions`.

    `source` is a Gymnasium id, a function that makes an environment, or the `module:name` of such a function.
    Names come from the caller, or else from the environment's `feature_names` and `action_names`. A `time_limit`
    takes the place of the limit on an episode's steps that an id is registered with.

    The attribute `repeatable` says that an episode depends on its seed alone, and not on earlier episodes, so that
    workers can share the episodes. That is known of Gymnasium's own environments and of this package's. A user's
    function says so by an attribute of the same name.

    Raises `XrlError` if the environment cannot be made, or has actions or observations that rules cannot express.

    >>> from xrl_rules import gym
    >>> environment = gym.Environment("CartPole-v1", action_names=["push_left", "push_right"])
    >>> [feature.name for feature in environment.features]
    ['position', 'velocity', 'angle', 'angular_velocity']
    >>> environment.actions
    ('push_left', 'push_right')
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
        self.is_id = isinstance(source, str) and not is_object_reference(source)
        self.policy_name = LEARNED_IN + self.name if feature_names or action_names else None
        self._factory: Any = source
        if self.is_id:
            self._factory = partial(_make_registered, source, time_limit)
        elif isinstance(source, str):
            with errors_at(self.name):
                self._factory = import_object(source)

        with self.make() as env, self.make() as other, errors_at(self.name):
            if env.unwrapped is other.unwrapped:
                raise InputError("this gives the same environment each time, and it must make a new one")
            self.takes_64_bit_seeds = _is_stock(env)
            self.repeatable = bool(getattr(self._factory, "repeatable", False))
            if self.is_id and _is_stock(env):
                self.repeatable = True
                self._factory = partial(_make_registered, env.spec, time_limit)  # a worker may not know the id
            self.has_masks = env.has_wrapper_attr("action_masks") and callable(env.get_wrapper_attr("action_masks"))

            count = action_count(env.action_space)
            self.layout = Layout(env.observation_space, feature_names or feature_names_of(env) or None)
            self.features = self.layout.features
            self.digits = digits_of(env)
            self.first_action = int(getattr(env.action_space, "start", 0))
            action_numbers = range(self.first_action, self.first_action + count)
            self.actions = require_distinct_labels(action_names or action_names_of(env) or action_numbers, count)

    def make(self) -> Env:
        """Return a new instance of the Gymnasium environment, or raise `XrlError` if the source does not give one."""
        with errors_at(self.name):
            if not callable(self._factory):
                raise InputError("expected a Gymnasium id, or a function that makes the environment")
            try:
                env = self._factory()
            except Exception as error:  # it is the user's own code
                raise XrlError(f"{type(error).__name__}: {error}") from error
            if not isinstance(env, gymnasium.Env):
                raise InputError(f"this gives a {type(env).__name__}, and not one Gymnasium environment")
        return env

    def learning_seed(self, drawn: int) -> int:
        """Turn a large number that learning has drawn into a seed that this environment takes.

        Users' code may hand its seed to NumPy's legacy generator or to a C `int`, so it gets one of 31 bits.
        """
        if self.takes_64_bit_seeds:
            return drawn
        return SEEDS_OF_31_BITS[drawn % len(SEEDS_OF_31_BITS)]

    def named_as(self, policy: Policy) -> "Environment":
        """Return the environment under the names that the user gave its features and actions when learning the policy.

        Such a policy is named "learned in" this environment, and declares all the features and actions in their order.
        For any other policy, and if the caller has given names already, the environment is returned as it is.
        """
        learned_here = policy.name == LEARNED_IN + self.name
        complete = len(policy.features) == len(self.features) and len(policy.actions) == len(self.actions)
        if self.policy_name or not learned_here or not complete:
            return self
        return self._renamed([feature.name for feature in policy.features], policy.actions, policy.name)

    def numbered(self) -> "Environment":
        """Return the environment with the features `feat0`, `feat1`, and so on, and with numbers for its actions."""
        feature_names = [f"feat{column}" for column in range(len(self.features))]
        actions = range(self.first_action, self.first_action + len(self.actions))
        return self._renamed(feature_names, tuple(actions), None)

    def _renamed(self, feature_names: list[str], actions: tuple[Label, ...], policy_name: str | None) -> "Environment":
        renamed = copy(self)
        renamed.layout = Layout(self.layout.space, feature_names)
        renamed.features = renamed.layout.features
        renamed.actions = actions
        renamed.policy_name = policy_name
        return renamed


EnvironmentSource = str | Callable[[], Env] | Environment
"""An `Environment`, or anything that its constructor takes as a source."""


def as_environment(source: EnvironmentSource) -> Environment:
    """Return an `Environment` for a Gymnasium id or a function. An `Environment` is returned as it is."""
    return source if isinstance(source, Environment) else Environment(source)


def _is_stock(env: Env) -> bool:
    """Whether this is one of Gymnasium's or this package's environments, just as its id makes it."""
    is_known = package_of(env.unwrapped) in ("gymnasium", "xrl_rules")
    return is_known and env.spec is not None and not env.spec.additional_wrappers


def _make_registered(id_or_spec: Any, time_limit: int | None) -> Env:
    with warnings.catch_warnings(action="ignore"):  # Box2D's bindings warn as they load
        return gymnasium.make(id_or_spec, max_episode_steps=time_limit, disable_env_checker=True)
