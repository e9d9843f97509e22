"""Resetting and stepping a real environment in the policy's terms, to test a world or to replay a counterexample."""

from collections.abc import Hashable
from typing import Any

from xrl_rules.envs.gym.binding import Binding, Reading
from xrl_rules.envs.gym.environment import Env
from xrl_rules.envs.gym.table import Table

_STATE_ATTRIBUTES = ("s", "state")


class Session:
    """An environment in use. `is_over` says that the episode has terminated, or was cut by a time limit.

    An environment that follows a `table` has no other state than the table's. If it keeps that in an attribute `s` or
    `state`, then it `can_jump`: it can be put in any state, to try a step that episodes rarely get to.
    """

    def __init__(self, env: Env, binding: Binding, table: Table | None) -> None:
        self.binding = binding
        self.is_over = False
        self._env = env
        self._inner: Any = env.unwrapped
        self._attribute = self._state_attribute(table) if table else ""
        self.can_jump = bool(self._attribute)

    @property
    def state(self) -> Hashable:
        """The environment's own name for the state that it is in, or None unless it `can_jump`."""
        return getattr(self._inner, self._attribute, None)

    def reset(self, seed: int | None) -> Reading:
        """Start an episode. Without a seed, the environment's random numbers go on from where they are."""
        observation, _ = self._env.reset(seed=seed)
        self.is_over = False
        return self.binding.read(observation)

    def step(self, action: int) -> Reading:
        """Take the policy's action at this position."""
        observation, reward, terminated, truncated, _ = self._env.step(self.binding.actions[action])
        self.is_over = bool(terminated or truncated)
        return self.binding.read(observation, reward, terminated)

    def step_from(self, state: Hashable, action: int) -> Reading:
        """Put the environment in a state, and take a step from there."""
        if self.is_over:
            self.reset(None)
        setattr(self._inner, self._attribute, state)
        return self.step(action)

    def _state_attribute(self, table: Table) -> str:
        """Return the name of the attribute that holds the state after a reset, or an empty string if none does."""
        self.reset(0)
        starts = {table.states[start] for start in table.starts}
        for name in _STATE_ATTRIBUTES:
            value = vars(self._inner).get(name)
            if isinstance(value, Hashable) and value in starts:
                return name
        return ""
