"""The policy as the reference in a test: what it does in a tick, and what its spec says about that tick."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from xrl_rules.analysis.temporal import breach
from xrl_rules.ir.conditions import NO_ACTION, all_of
from xrl_rules.ir.nodes import leaves
from xrl_rules.ir.policy import Policy, Property
from xrl_rules.lowering.program import NO_RULE, Ask, Halted, code_of
from xrl_rules.lowering.reads import reads_ahead
from xrl_rules.lowering.stateful import lower_stateful
from xrl_rules.lowering.tree import EVENTS
from xrl_rules.runner import splitmix
from xrl_rules.runner.interpreter import REFUSED
from xrl_rules.runner.stepper import Stepper, TickResult
from xrl_rules.testing.inputs.stimuli import Outcomes, Stimulus

Calls = list[tuple[str, str]]
"""Tasks by name, each with its outcome."""


class Expected(NamedTuple):
    """What the policy does in a tick: its status, action and rule, and the tasks that it calls and halts.

    `rule` counts from 1. If the status is `REFUSED`, an input was outside its domain, and `action` is its position.
    """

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
    """The policy as the reference for a subject under test. It takes its steps with the stepper that a `Runner` uses.

    Each `tick` is followed by a `judge`, unless it is refused, in which case it changes nothing. `values` has every
    slot of the transition system, and `keys` the slots of the keys. `tasks` and `timers` have names by place.
    """

    def __init__(self, policy: Policy, claims: Sequence[Property] = (), seed: int = 0) -> None:
        self.policy = policy
        self.claims = claims
        self.rules = len(leaves(policy.root))
        breaches = [breach(claim) for claim in claims]
        self.system = system = lower_stateful(policy, breaches, all_of(policy.spec.assumptions))
        self._stepper = Stepper(system)
        self.tasks = {place: system.caller_name(place) for place in range(len(system.places)) if system.is_task(place)}
        asked = {instruction.place for instruction in system.tick.code if isinstance(instruction, Ask)}
        self.timers = {place: system.caller_name(place) for place in asked - self.tasks.keys()}
        self.keys = [slot for slot, feature in enumerate(policy.features) if feature.role != "feature"]
        self._reads_ahead = reads_ahead(system)
        self._start = splitmix.start(seed, 0)
        self.reset()

    def reset(self) -> None:
        """Go back to the state before the first tick."""
        self.values = list(self._stepper.initial)
        self.ticks = 0

    def tick(self, step: Stimulus) -> Expected:
        """Run the policy on these inputs, with these outcomes of its tasks and timers."""
        self._observed = list(step.inputs)
        for key in step.kept:
            self._observed[key] = self.values[key]
        slots = self._stepper.begin(tuple(self.values), self._observed)
        outcomes = Outcomes(step.outcomes)
        calls: Calls = []
        halted: list[str] = []

        def respond(_position: int, event: Ask | Halted) -> int:
            if event.place in self.timers:
                return self.timers[event.place] in step.expired
            name = self.tasks[event.place]
            if not calls and not halted:
                self._check_ahead(event, slots)
            if isinstance(event, Halted):
                halted.append(name)
                return 0
            for key, value in step.writes.get(name, {}).items():
                slots[key] = value
            outcome = outcomes(name)
            calls.append((name, outcome))
            return code_of(outcome)

        try:
            result = self._stepper.tick(slots, respond, splitmix.draw(self._start, self.ticks + 1))
        except _RefusedAhead as refused:
            result = TickResult(REFUSED, refused.feature, NO_RULE, {})
        if result.status != REFUSED:
            self.values = slots
            self.ticks += 1
        rule = None if result.rule == NO_RULE else self.rules + result.rule + 1
        return Expected(result.status, result.action, result.chances, rule, calls, halted)

    def _check_ahead(self, event: Ask | Halted, values: list[float]) -> None:
        for at in self._reads_ahead.after(event):
            is_unset_key = self.policy.features[at].role == "key" and math.isnan(values[at])
            if not is_unset_key and not self._stepper.interpreter.accepts(at, values[at]):
                raise _RefusedAhead(at)

    def overrule(self, calls: Calls, halted: list[str]) -> None:
        """Make `judge` see these calls and halts, which are the subject's, in place of the policy's own."""
        events = {(name, event) for name, outcome in calls for event in ("ticked", EVENTS[code_of(outcome)])}
        events |= {(name, "halted") for name in halted}
        for (place, event), flag in self.system.flags.items():
            if place in self.tasks:
                self.values[flag] = (self.tasks[place], event) in events

    def admits(self) -> bool:
        """Whether the tick so far meets the assumptions. It does not end the tick."""
        return self._stepper.finish(self.values, self._observed, NO_ACTION).meets_assumptions

    def judge(self, action: int) -> list[Property] | None:
        """End the tick with this action, and give the claims that it breaks; None if it breaks an assumption."""
        transition = self._stepper.finish(self.values, self._observed, action)
        left_behind = list(self._observed)  # the keys stay on the blackboard as the tick left them
        for key in self.keys:
            left_behind[key] = self.values[key]
        self.values = self._stepper.begin(transition.state, left_behind)
        if not transition.meets_assumptions:
            return None
        return [self.claims[number] for number in transition.true_conditions]
