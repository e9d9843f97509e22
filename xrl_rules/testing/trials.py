"""A subject beside the policy, tick by tick."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from xrl_rules.analysis.usage import Mentions, violation
from xrl_rules.errors import UnsupportedError
from xrl_rules.ir.conditions import NO_ACTION
from xrl_rules.ir.policy import Policy, Property, typed
from xrl_rules.language.printer import Printer
from xrl_rules.language.spelling import value_text
from xrl_rules.lowering.program import STOPS
from xrl_rules.runner.interpreter import REFUSED
from xrl_rules.runner.observations import encode
from xrl_rules.testing.inputs.steps import Step, given
from xrl_rules.testing.reference import Expected, Model
from xrl_rules.testing.subjects.adapters import Seen, Subject


class Fault(NamedTuple):
    text: str
    cause: Exception | None = None


class Over(Exception):
    """The run cannot go on, through no fault of the subject."""


class Trial:
    """With `claims`, the subject has to obey those. Without, it has to do as the policy does.

    With a `seed` it has to make the same draws, and else only possible ones. It counts what was compared.
    """

    def __init__(
        self, policy: Policy, subject: Any, claims: Sequence[Property] = (), seed: int | None = None, rows: bool = False
    ) -> None:
        self.policy, self.printer, self.seeded = policy, Printer(policy), seed is not None
        self.model = Model(policy, claims, seed or 0)
        self.subject = Subject(subject, self.model, seed, rows)
        self.ticks = self.refusals = 0
        self.rules: set[int | None] = set()
        self.tasks: set[str] = set()
        self.compared = dict.fromkeys(["action"] * bool(policy.actions))
        self.history: list[tuple[Step, Seen | None]] = []
        if self.model.tasks and "tasks" not in self.subject.takes and not claims:
            raise UnsupportedError("the policy calls tasks, so the subject has to take tasks=, as Runner.tick does")
        if claims:
            self._require_visible(claims)

    def reset(self) -> None:
        self.model.reset()
        self.subject.reset()
        self.history = []

    def play(self, run: list[Step]) -> Fault | None:
        """`history` then has the run as far as it went."""
        self.reset()
        try:
            return next(filter(None, map(self.tick, run)), None)
        except Over:
            return None

    def tick(self, step: Step) -> Fault | None:
        if step.kept and not self.model.ticks:
            raise Over
        step = step if "timers" in self.subject.takes or not step.expired else replace(step, expired=frozenset())
        expected = self.model.tick(step)
        if self.policy.spec.assumptions and expected.status != REFUSED and not self.model.admits():
            raise Over
        try:
            seen = self.subject.tick(step)
        except Exception as error:
            self.history.append((step, None))
            return self._raised(error, expected)
        self.history.append((step, seen))
        if expected.status == REFUSED:
            name = self.model.timed.tick.features[expected.action].name
            return Fault(f"the policy refuses the value of '{name}', and the subject does not")
        action = self._position(seen.action)
        fault = self._breach(seen, action, expected) if self.model.claims else self._difference(seen, action, expected)
        self.ticks += 1
        self.rules.add(expected.rule)
        self.tasks.update(name for name, _ in expected.calls)
        return fault

    def _raised(self, error: Exception, expected: Expected) -> Fault | None:
        """Only a refused tick may raise, and before it calls or halts a task. The run then goes on without it."""
        if expected.status != REFUSED or not isinstance(error, ValueError):
            return Fault(f"the subject raised {type(error).__name__}: {error}", error)
        touched = [name for name, _ in self.subject.calls] + self.subject.heard
        if touched and not expected.calls and not expected.halted:
            return Fault(f"the subject calls or halts {touched[0]} before it refuses the input", error)
        self.refusals += 1
        return None

    def _judged(self, action: int) -> list[Property]:
        if (broken := self.model.judge(action)) is None:
            raise Over
        return broken

    def _position(self, label: Any) -> int | None:
        if label is None:
            return NO_ACTION
        equal = [at for at, action in enumerate(self.policy.actions) if (action == label) is True]
        exact = (at for at in equal if typed(self.policy.actions[at]) == typed(label))
        return next(exact, equal[0] if equal else None)

    def _breach(self, seen: Seen, action: int | None, expected: Expected) -> Fault | None:
        self.model.overrule(seen.calls, seen.halted or [])
        broken = self._judged(expected.action if action is None else action)
        if action is None:
            return Fault(f"the subject gives {seen.action!r}, which is none of the actions")
        return Fault(f"the subject breaks {self.printer.property(broken[0])}") if broken else None

    def _difference(self, seen: Seen, action: int | None, expected: Expected) -> Fault | None:
        possible = [expected.action] if self.seeded else list(expected.chances)
        self._judged(action if action in possible else expected.action)
        if action not in possible:
            gives = repr(seen.action) if action is None else self.printer.action(action)
            wanted = " or ".join(map(self.printer.action, possible))
            by = "" if expected.rule is None else f", by rule {expected.rule}"
            return Fault(f"the subject gives {gives}, and the policy {wanted}{by}")
        pairs: dict[str, tuple[Any, Any]] = {}
        if self.model.tasks:
            pairs["task calls"] = [name for name, _ in seen.calls], [name for name, _ in expected.calls]
            pairs["halts"] = seen.halted, expected.halted
        pairs["status"] = seen.status, STOPS[expected.status].status.value
        if self.model.keys and self.subject.has_blackboard:
            pairs["keys"] = self._keys()
        for what, (found, right) in pairs.items():
            if found is not None:
                self.compared[what] = None
                if found != right:
                    return Fault(f"{what}: the subject has {found!r}, and the policy {right!r}")
        if not self.compared:
            raise UnsupportedError(
                "there is nothing to compare: the policy has no actions or tasks, so the subject needs a status "
                "or a blackboard, as an exported Controller has"
            )
        return None

    def _keys(self) -> tuple[dict[str, str], dict[str, str]]:
        keys, blackboard = {at: self.policy.features[at] for at in self.model.keys}, self.subject.instance.blackboard
        found = {at: encode(key, blackboard.get(key.name)) for at, key in keys.items()}
        theirs, ours = (
            {key.name: value_text(given(key, key.stored(values[at]))) for at, key in keys.items()}
            for values in (found, self.model.values)
        )
        return theirs, ours

    def _require_visible(self, claims: Sequence[Property]) -> None:
        """Of a subject, only its inputs, its action and its tasks can be seen."""
        policy, tasks = self.policy, self.model.tasks
        watched = {(place, event) for place, event in self.model.timed.flags if place >= 0}
        alike = {name: {p for p in tasks if tasks[p] == name} for name in tasks.values()}
        if any(p not in tasks or any((q, event) not in watched for q in alike[tasks[p]]) for p, event in watched):
            raise UnsupportedError("the spec names a node that is not a task with a name of its own; none can be seen")
        mentioned = Mentions(policy, [*policy.spec.assumptions, *map(violation, claims)]).features
        for variable in (variable for variable in policy.variables if variable.name in mentioned):
            raise UnsupportedError(f"the spec names the variable '{variable.name}', which is inside the subject")
        if watched and "tasks" not in self.subject.takes:
            raise UnsupportedError("the spec names tasks, so the subject has to take tasks=, as Runner.tick does")
        tells_halts = "halts" in self.subject.takes or hasattr(self.subject.instance, "halted")
        if any(event == "halted" for _, event in watched) and not tells_halts:
            raise UnsupportedError("the spec speaks of halts, so the subject has to take halts=, as Runner.tick does")
