"""The policy as the reference in a test: what it does in a tick, and what its spec says about that tick."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from xrl_rules.analysis.usage import violation
from xrl_rules.ir.conditions import NO_ACTION, all_of
from xrl_rules.ir.nodes import Task, leaves
from xrl_rules.ir.policy import Policy, Property
from xrl_rules.lowering.program import NO_RULE, SUCCESS, Ask, Halted, code_of
from xrl_rules.lowering.reads import reads_ahead
from xrl_rules.lowering.stateful import EVENTS, caller_name, lower_timed
from xrl_rules.runner import splitmix
from xrl_rules.runner.interpreter import REFUSED
from xrl_rules.runner.stepper import Driver, Ending
from xrl_rules.testing.inputs.steps import Outcomes, Step

Calls = list[tuple[str, str]]
"""Tasks by name, each with its outcome."""


class Expected(NamedTuple):
    """`rule` counts from 1. If the status is `REFUSED`, `action` is the feature whose value was."""

    status: int
    action: int
    chances: dict[int, Fraction]
    rule: int | None
    calls: Calls
    halted: list[str]


class _RefusedAhead(Exception):
    """A value that the rest of the tick could read is outside its domain."""

    def __init__(self, feature: int) -> None:
        self.feature = feature


class Model:
    """It drives the same machine as a `Runner`. `values` has every slot.

    A `tick` that is refused changes nothing. Any other is followed by a `judge`.
    """

    def __init__(self, policy: Policy, claims: Sequence[Property] = (), seed: int = 0) -> None:
        self.policy, self.claims, self.rules = policy, claims, len(leaves(policy.root))
        self.timed = timed = lower_timed(policy, list(map(violation, claims)), all_of(policy.spec.assumptions))
        self._tick, self._monitor = Driver(timed.tick, timed.answer), Driver(timed.monitor, timed.answer)
        asked = {step.place for step in timed.tick.code if isinstance(step, Ask)}
        self.tasks = {p.number: caller_name(timed, p.number) for p in timed.places if isinstance(p.node, Task)}
        self.timers = {place: caller_name(timed, place) for place in asked - self.tasks.keys()}
        self.keys = [at for at, feature in enumerate(policy.features) if feature.role != "feature"]
        self._reads_ahead = reads_ahead(policy, timed)
        self._start = splitmix.start(seed, 0)
        self._first = [timed.state.get(at, 0.0) for at in range(len(timed.tick.features))]
        self.reset()

    def reset(self) -> None:
        self.values, self.ticks = list(self._first), 0

    def tick(self, step: Step) -> Expected:
        values, outcomes, calls, halted = list(self.values), Outcomes(step.outcomes), Calls(), list[str]()

        def outside(_: int, event: Ask | Halted) -> int:
            if event.place in self.timers:
                return self.timers[event.place] in step.expired
            name = self.tasks[event.place]
            if not calls and not halted:
                self._check_ahead(event, values)
            if isinstance(event, Halted):
                halted.append(name)
                return 0
            for key, value in step.writes.get(name, {}).items():
                values[key] = value
            calls.append((name, outcomes(name)))
            return code_of(calls[-1][1])

        for flag in self.timed.flags.values():
            values[flag] = 0
        self._observed = list(step.inputs)
        for key in step.kept:
            self._observed[key] = values[key]
        values[: len(step.inputs)] = self._observed
        try:
            ending = self._tick.run(values, outside, splitmix.draw(self._start, self.ticks + 1))
        except _RefusedAhead as refused:
            ending = Ending(REFUSED, refused.feature, NO_RULE, {})
        status, action, rule, chances = ending
        if status != REFUSED:
            self.values = values
            self.ticks += 1
        return Expected(status, action, chances, None if rule == NO_RULE else self.rules + rule + 1, calls, halted)

    def _check_ahead(self, event: Ask | Halted, values: list[float]) -> None:
        for at in self._reads_ahead.after(event):
            is_unset_key = self.policy.features[at].role == "key" and math.isnan(values[at])
            if not is_unset_key and not self._tick.machine.accepts(at, values[at]):
                raise _RefusedAhead(at)

    def overrule(self, calls: Calls, halted: list[str]) -> None:
        """Let the spec see these tasks in place of the policy's own."""
        events = {(name, event) for name, outcome in calls for event in ("ticked", EVENTS[code_of(outcome)])}
        events |= {(name, "halted") for name in halted}
        for (place, event), flag in self.timed.flags.items():
            if place in self.tasks:
                self.values[flag] = (self.tasks[place], event) in events

    def admits(self) -> bool:
        """Whether the tick so far meets the assumptions. It does not end the tick."""
        before, self.values = self.values, list(self.values)
        admitted = self.judge(NO_ACTION) is not None
        self.values = before
        return admitted

    def judge(self, action: int) -> list[Property] | None:
        """End the tick with this action, and give the claims that it breaks; None if it breaks an assumption."""
        timed, values = self.timed, self.values
        keys = [values[key] for key in self.keys]
        values[: len(self._observed)], values[timed.action] = self._observed, action
        assumed = self._monitor.run(values, lambda *_: 0).status == SUCCESS
        values[timed.last_action] = action
        for key, value in zip(self.keys, keys, strict=True):
            values[key] = value
        return [c for c, flag in zip(self.claims, timed.results, strict=True) if values[flag]] if assumed else None
