"""One interface for every kind of subject, which is the code under test."""

import inspect
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from xrl_rules.ir.policy import Policy
from xrl_rules.runner.runner import Runner, Tick
from xrl_rules.testing.inputs.stimuli import Outcomes, Stimulus, user_value
from xrl_rules.testing.reference import Calls, Model


class Response(NamedTuple):
    """What a subject did in one tick. `status` and `halted` are None if the subject does not report them."""

    action: Any
    status: str | None
    calls: Calls
    halted: list[str] | None


class Subject:
    """Wraps a policy, a function, an object with `tick`, or a class of such objects, so that all are ticked alike.

    `instance` is the object or function that is called. `callbacks` names those of `tasks`, `halts` and `timers` that
    the policy needs and the subject takes. With `rows`, the subject gets arrays in place of mappings. Raises
    `TypeError` for anything that cannot be ticked.
    """

    def __init__(self, subject: Any, model: Model, *, seed: int | None, rows: bool) -> None:
        self.rows = rows
        self._features = model.policy.features
        self._original = subject
        self._seed = seed
        self.instance = self._instantiate()
        tick = getattr(self.instance, "tick", self.instance)
        if not callable(tick):
            raise TypeError(f"expected a function, an object with tick, or a policy, not a {type(subject).__name__}")
        needed = ["tasks", "halts"] if model.tasks else []
        if model.timers:
            needed.append("timers")
        self.callbacks = {name for name in needed if _takes_keyword(tick, name)}
        self.has_blackboard = isinstance(getattr(self.instance, "blackboard", None), dict)
        self.calls: Calls = []
        self.halts: list[str] = []

    def reset(self) -> None:
        """Call the subject's `reset`. If it has none and was given as a class, make a new instance."""
        if hasattr(self.instance, "reset"):
            self.instance.reset()
        else:
            self.instance = self._instantiate()

    def tick(self, step: Stimulus) -> Response:
        """Tick the subject. Even if it raises, `calls` and `halts` then have the tasks that it called and halted."""
        self.calls = []
        self.halts = []
        outcomes = Outcomes(step.outcomes)

        def call_task(name: str) -> str:
            for key, number in step.writes.get(name, {}).items():
                self._write_key(key, number)
            outcome = outcomes(name)
            self.calls.append((name, outcome))
            return outcome

        callbacks = {"tasks": call_task, "halts": self.halts.append, "timers": step.expired.__contains__}
        tick = getattr(self.instance, "tick", self.instance)
        result = tick(self._observation(step), **{name: callbacks[name] for name in self.callbacks})
        reporter = result if isinstance(result, Tick) else self.instance
        action: Any = result.action if isinstance(result, Tick) else result
        if getattr(action, "size", 0) == 1:  # a NumPy scalar, or an array of one prediction
            action = action.item()
        halted = self.halts if "halts" in self.callbacks else getattr(reporter, "halted", None)
        return Response(action, _status_of(reporter), self.calls, halted)

    def _instantiate(self) -> Any:
        subject = self._original
        if isinstance(subject, Policy):
            return Runner(subject, self._seed or 0)
        if not isinstance(subject, type):
            return subject
        if self._seed is not None and _takes_keyword(subject, "seed"):
            return subject(seed=self._seed)
        return subject()

    def _write_key(self, at: int, number: float) -> None:
        key = self._features[at]
        if math.isnan(number):
            self.instance.blackboard.pop(key.name, None)
        else:
            self.instance.blackboard[key.name] = user_value(key, number)

    def _observation(self, step: Stimulus) -> Any:
        if not self.rows:
            return step.observation(self._features)
        import numpy as np

        return np.array(step.inputs)


def _status_of(reporter: Any) -> str | None:
    """Return the status of an object or of its py_trees root, in this project's words; None if it has none."""
    root = getattr(reporter, "root", None)
    status = getattr(reporter, "status", None) or getattr(root, "status", None)
    if status is None:
        return None
    return str(getattr(status, "value", status)).lower().replace("invalid", "skipped")


def _takes_keyword(function: Callable[..., Any], name: str) -> bool:
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:
        return False
    return name in parameters or any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
