"""Whatever is under test, behind one way to tick it."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from xrl_rules.ir.policy import Policy
from xrl_rules.runner.runner import Runner, Tick
from xrl_rules.testing.inputs.steps import Outcomes, Step, given
from xrl_rules.testing.reference import Calls, Model


class Seen(NamedTuple):
    """`status` and `halted` are None if the subject does not tell."""

    action: Any
    status: str | None
    calls: Calls
    halted: list[str] | None


class Subject:
    """A policy, a function, an object with `tick`, or a class of such objects."""

    def __init__(self, subject: Any, model: Model, seed: int | None, rows: bool) -> None:
        self.features, self.rows = model.policy.features, rows
        self._class = subject if isinstance(subject, type) else None
        self._options = {"seed": seed} if self._class and seed is not None and _takes(subject, "seed") else {}
        self.instance: Any = Runner(subject, seed or 0) if isinstance(subject, Policy) else subject
        self.instance = self._class(**self._options) if self._class else self.instance
        tick = getattr(self.instance, "tick", self.instance)
        if not callable(tick):
            raise TypeError(f"expected a function, an object with tick, or a policy, not a {type(subject).__name__}")
        wanted = ["tasks", "halts"] * bool(model.tasks) + ["timers"] * bool(model.timers)
        self.takes = {name for name in wanted if _takes(tick, name)}
        self.has_blackboard = isinstance(getattr(self.instance, "blackboard", None), dict)

    def reset(self) -> None:
        if hasattr(self.instance, "reset"):
            self.instance.reset()
        elif self._class:
            self.instance = self._class(**self._options)

    def tick(self, step: Step) -> Seen:
        """Tick the subject. Even if it raises, `calls` and `heard` then have the calls and halts that it made."""
        instance, outcomes, calls, heard = self.instance, Outcomes(step.outcomes), Calls(), list[str]()
        self.calls, self.heard = calls, heard

        def tasks(name: str) -> str:
            for key, number in step.writes.get(name, {}).items():
                instance.blackboard[self.features[key].name] = given(self.features[key], number)
                if number != number:
                    del instance.blackboard[self.features[key].name]
            calls.append((name, outcomes(name)))
            return calls[-1][1]

        hooks = {"tasks": tasks, "halts": heard.append, "timers": step.expired.__contains__}
        result = getattr(instance, "tick", instance)(self._shown(step), **{name: hooks[name] for name in self.takes})
        teller = result if isinstance(result, Tick) else instance
        status = getattr(teller, "status", None) or getattr(getattr(teller, "root", None), "status", None)
        status = status and str(getattr(status, "value", status)).lower().replace("invalid", "skipped")
        halted = heard if "halts" in self.takes else getattr(teller, "halted", None)
        action: Any = result.action if isinstance(result, Tick) else result
        return Seen(action.item() if getattr(action, "size", 0) == 1 else action, status, calls, halted)

    def _shown(self, step: Step) -> Any:
        if not self.rows:
            return step.observation(self.features)
        import numpy as np

        return np.array(step.inputs)


def _takes(function: Callable[..., Any], name: str) -> bool:
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:
        return False
    return name in parameters or any(one.kind is one.VAR_KEYWORD for one in parameters.values())
