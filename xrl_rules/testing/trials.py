"""Ticking a subject beside its policy, and finding the first tick in which the subject is wrong."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from xrl_rules.analysis.usage import FreeVariables, violation
from xrl_rules.errors import UnsupportedError
from xrl_rules.ir.conditions import NO_ACTION
from xrl_rules.ir.features import Feature
from xrl_rules.ir.policy import Policy, Property, label_key
from xrl_rules.language.printer import Printer
from xrl_rules.language.spelling import value_text
from xrl_rules.lowering.program import STOPS
from xrl_rules.runner.interpreter import REFUSED
from xrl_rules.runner.observations import encode
from xrl_rules.testing.inputs.stimuli import Stimulus, user_value
from xrl_rules.testing.reference import Expected, Model
from xrl_rules.testing.subjects.adapters import Response, Subject


class Fault(NamedTuple):
    """What a subject did wrong, in words, and the exception that it raised, if any."""

    text: str
    cause: Exception | None = None


class InvalidRun(Exception):
    """A run cannot go on, through no fault of the subject: for example, a tick breaks an assumption."""


class Trial:
    """Plays runs on a subject and on the policy's reference model, and keeps count of what they cover.

    With `claims`, the subject has to obey those properties. Without, it has to do as the policy does: with a `seed`
    it has to make the same draws, and else only possible ones. With `rows` it gets arrays in place of mappings.
    Raises `UnsupportedError` if the subject does not show what the test needs to see.
    """

    def __init__(
        self,
        policy: Policy,
        subject: Any,
        *,
        claims: Sequence[Property] = (),
        seed: int | None = None,
        rows: bool = False,
    ) -> None:
        self.policy = policy
        self.model = Model(policy, claims, seed or 0)
        self.subject = Subject(subject, self.model, seed=seed, rows=rows)
        self.history: list[tuple[Stimulus, Response | None]] = []  # since the last reset; None where the subject raised
        self.ticks = 0
        self.refusals = 0
        self.rules_reached: set[int] = set()
        self.tasks_reached: set[str] = set()
        self.compared = ["action"] if policy.actions else []
        self._printer = Printer(policy)
        self._compares_draws = seed is not None
        if claims:
            _require_observable(self.model, self.subject)
        elif self.model.tasks and "tasks" not in self.subject.callbacks:
            raise UnsupportedError("the policy calls tasks, so the subject has to take tasks=, as Runner.tick does")

    def reset(self) -> None:
        """Reset the model and the subject, and clear the history. The counts go on."""
        self.model.reset()
        self.subject.reset()
        self.history = []

    def play(self, run: list[Stimulus]) -> Fault | None:
        """Play a run from a reset, and return its first fault, if any. `history` then has the ticks played."""
        self.reset()
        try:
            for step in run:
                if fault := self.tick(step):
                    return fault
        except InvalidRun:
            pass
        return None

    def tick(self, step: Stimulus) -> Fault | None:
        """Play one tick, and return the subject's fault, if any. Raises `InvalidRun` if the tick cannot count."""
        if step.kept and not self.model.ticks:  # a first tick has to give every key
            raise InvalidRun
        if step.expired and "timers" not in self.subject.callbacks:
            step = replace(step, expired=frozenset())
        expected = self.model.tick(step)
        if self.policy.spec.assumptions and expected.status != REFUSED and not self.model.admits():
            raise InvalidRun
        try:
            response = self.subject.tick(step)
        except Exception as error:
            self.history.append((step, None))
            return self._check_exception(error, expected)
        self.history.append((step, response))
        if expected.status == REFUSED:
            name = self.model.system.slots[expected.action].name
            return Fault(f"the policy refuses the value of '{name}', and the subject does not")
        if self.model.claims:
            fault = self._check_claims(response, expected)
        else:
            fault = self._check_action(response, expected) or self._check_effects(response, expected)
        self.ticks += 1
        if expected.rule is not None:
            self.rules_reached.add(expected.rule)
        self.tasks_reached.update(task for task, _ in expected.calls)
        return fault

    def _check_exception(self, error: Exception, expected: Expected) -> Fault | None:
        """A subject may raise only `ValueError`, in a tick that the policy refuses, and before it touches a task."""
        if expected.status != REFUSED or not isinstance(error, ValueError):
            return Fault(f"the subject raised {type(error).__name__}: {error}", error)
        touched = [task for task, _ in self.subject.calls] + self.subject.halts
        if touched and not expected.calls and not expected.halted:
            return Fault(f"the subject calls or halts {touched[0]} before it refuses the input", error)
        self.refusals += 1
        return None

    def _check_claims(self, response: Response, expected: Expected) -> Fault | None:
        action = self._action_position(response.action)
        self.model.overrule(response.calls, response.halted or [])
        broken = self._end_tick(expected.action if action is None else action)
        if action is None:
            return Fault(f"the subject gives {response.action!r}, which is none of the actions")
        if broken:
            return Fault(f"the subject breaks {self._printer.property(broken[0])}")
        return None

    def _check_action(self, response: Response, expected: Expected) -> Fault | None:
        action = self._action_position(response.action)
        possible = [expected.action] if self._compares_draws else list(expected.chances)
        if action in possible:
            self._end_tick(action)
            return None
        self._end_tick(expected.action)
        given = repr(response.action) if action is None else self._printer.action(action)
        wanted = " or ".join(map(self._printer.action, possible))
        by_rule = "" if expected.rule is None else f", by rule {expected.rule}"
        return Fault(f"the subject gives {given}, and the policy {wanted}{by_rule}")

    def _check_effects(self, response: Response, expected: Expected) -> Fault | None:
        """Compare whatever the subject shows of its task calls, halts, status and keys."""
        pairs: dict[str, tuple[Any, Any]] = {}
        if self.model.tasks:
            pairs["task calls"] = [task for task, _ in response.calls], [task for task, _ in expected.calls]
            pairs["halts"] = response.halted, expected.halted
        pairs["status"] = response.status, STOPS[expected.status].status.value
        if self.model.keys and self.subject.has_blackboard:
            pairs["keys"] = self._subject_keys(), self._model_keys()
        for aspect, (found, wanted) in pairs.items():
            if found is None:
                continue
            if aspect not in self.compared:
                self.compared.append(aspect)
            if found != wanted:
                return Fault(f"{aspect}: the subject has {found!r}, and the policy {wanted!r}")
        if not self.compared:
            raise UnsupportedError(
                "there is nothing to compare: the policy has no actions or tasks, so the subject needs a status "
                "or a blackboard, as an exported Controller has"
            )
        return None

    def _end_tick(self, action: int) -> list[Property]:
        """End the model's tick with this action, and return the properties that the tick breaks."""
        broken = self.model.judge(action)
        if broken is None:
            raise InvalidRun
        return broken

    def _action_position(self, label: Any) -> int | None:
        """Return the position of the action with this label, or None. Among 1, 1.0 and True, the same type wins."""
        if label is None:
            return NO_ACTION
        actions = self.policy.actions
        equal = [at for at, action in enumerate(actions) if (action == label) is True]  # an array gives no bool
        if not equal:
            return None
        return next((at for at in equal if label_key(actions[at]) == label_key(label)), equal[0])

    def _subject_keys(self) -> dict[str, str]:
        blackboard = self.subject.instance.blackboard
        keys = [self.policy.features[at] for at in self.model.keys]
        return {key.name: _key_text(key, encode(key, blackboard.get(key.name))) for key in keys}

    def _model_keys(self) -> dict[str, str]:
        features = self.policy.features
        return {features[at].name: _key_text(features[at], self.model.values[at]) for at in self.model.keys}


def _key_text(key: Feature, number: float) -> str:
    return value_text(user_value(key, key.stored(number)))


def _require_observable(model: Model, subject: Subject) -> None:
    """Raise `UnsupportedError` if the spec speaks of more than the subject's inputs, action and tasks."""
    policy = model.policy
    watched = {(place, event) for place, event in model.system.flags if place >= 0}
    for place, event in watched:
        # A subject reports tasks by name, so the spec must not tell two tasks of one name apart.
        namesakes = [other for other, name in model.tasks.items() if name == model.tasks.get(place)]
        if not namesakes or any((other, event) not in watched for other in namesakes):
            raise UnsupportedError("the spec names a node that is not a task with a name of its own; none can be seen")
    mentioned = FreeVariables(policy, [*policy.spec.assumptions, *map(violation, model.claims)]).features
    variables = [variable.name for variable in policy.variables if variable.name in mentioned]
    if variables:
        raise UnsupportedError(f"the spec names the variable '{variables[0]}', which is inside the subject")
    if watched and "tasks" not in subject.callbacks:
        raise UnsupportedError("the spec names tasks, so the subject has to take tasks=, as Runner.tick does")
    reports_halts = "halts" in subject.callbacks or hasattr(subject.instance, "halted")
    if any(event == "halted" for _, event in watched) and not reports_halts:
        raise UnsupportedError("the spec speaks of halts, so the subject has to take halts=, as Runner.tick does")
