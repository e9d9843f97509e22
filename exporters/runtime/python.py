"""The base class of the controller in every "python" export. This source is copied into the export."""

import operator
from collections.abc import Callable, Mapping
from functools import partial
from math import inf, isnan, nan  # noqa: F401
from threading import RLock
from typing import Any

from xrl_rules.exporters.runtime.values import VIEWS, Domain, by_position, checked, is_by_name, require_row
from xrl_rules.runner.splitmix import draw, start

FAILURE, SUCCESS, RUNNING, SKIPPED, ERROR = range(5)
STATUSES = "failure", "success", "running", "skipped", "error"
_DRAWING = RLock()  # threads may share a controller without state, and each tick has a draw of its own


class ByName:
    """An observation that is a mapping by name, made to give each feature's value by its position."""

    def __init__(self, names: list[str], observation: Any) -> None:
        self.names, self.observation = names, observation

    def __getitem__(self, at: int) -> Any:
        try:
            return self.observation[self.names[at]]
        except KeyError:
            raise ValueError(f"the observation has no value for the feature {self.names[at]!r}") from None


class BaseController:
    """Runs the policy, one `tick` at a time.

    `bindings` maps an action to a function, which is called in every tick that gives the action.
    A seed gives the same draws as in every other executor, and each `stream` has draws of its own.
    """

    features: Mapping[str, Domain]
    actions: tuple[Any, ...]
    decide: Callable[..., tuple[int, int]]
    status: str | None = None  # of the root, in the last tick

    def __init__(self, seed: int = 0, bindings: Mapping[Any, Any] | None = None, stream: int = 0) -> None:
        self.names, self.domains, self.width = list(self.features), list(self.features.values()), len(self.features)
        self.ticked: list[str] = []  # the tasks of the last tick, in order
        self.halted: list[str] = []
        self._array: Any = None
        self._type: Any = None
        self._start = start(operator.index(seed), operator.index(stream))
        self._bound = {self._key(label): function_for(label, bound) for label, bound in (bindings or {}).items()}
        if self._bound:
            self.tick = partial(self._tick_and_act, self.tick)  # type: ignore[method-assign]
        self.reset()

    def reset(self) -> None:
        """Go back to the state before the first tick, draws included."""
        with _DRAWING:
            self._ticks = 0

    def tick(self, observation: Any = None, tasks: Any = None, halts: Any = None, timers: Any = None) -> Any:
        """The action for a mapping by name or a sequence in declared order; None if the policy gives none."""
        with _DRAWING:
            return self.conclude(*self.decide(self.row(observation)))

    def conclude(self, status: int, action: int) -> Any:
        self.status = STATUSES[status]
        self._ticks += 1
        return None if action < 0 else self.actions[action]

    def row(self, observation: Any) -> Any:
        """The observation as something to index by position."""
        if observation.__class__ is self._array and observation.dtype is self._type and observation.ndim == 1:
            if len(observation) == self.width and (view := observation.data).format in VIEWS:
                return view
        elif observation.__class__ is tuple and len(observation) == self.width:
            return observation
        if observation is None or is_by_name(observation):
            return ByName(self.names, {} if observation is None else observation)
        require_row(observation, self.width)
        if isinstance(row := by_position(observation), memoryview) and row is not observation:
            self._array, self._type = type(observation), observation.dtype  # to know the next at a glance
        return row

    def read(self, row: Any, at: int) -> float:
        return checked(self.names[at], row[at], self.domains[at])

    def choose(self, offers: list[tuple[int, int]]) -> int:
        """Draw an action from pairs of an action and its weight, with this tick's random number."""
        remaining = draw(self._start, self._ticks + 1) % sum(weight for _, weight in offers)
        return next(action for action, weight in offers if (remaining := remaining - weight) < 0)

    def _tick_and_act(self, tick: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        action = tick(*arguments, **options)
        if bound := self._bound.get((type(action), action)):
            bound()
        return action

    def _key(self, label: Any) -> tuple[type, Any]:
        equal = [action for action in self.actions if action == label]
        if not equal:
            raise ValueError(f"cannot bind {label!r}: it is no task, and the actions are {list(self.actions)}")
        action = next((action for action in equal if type(action) is type(label)), equal[0])
        return type(action), action


def function_for(label: Any, bound: Any) -> Any:
    if not callable(bound):
        raise ValueError(f"bind {label!r} to a function that takes no arguments")
    return bound
