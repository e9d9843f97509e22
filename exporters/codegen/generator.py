"""What the Python and the C export share: the tick as statements, names for its parts, and its conditions as text."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import assert_never

from xrl_rules.errors import LimitError
from xrl_rules.exporters.codegen.control_flow import (
    ControlFlowGraph,
    Do,
    Equal,
    Expired,
    Give,
    Guard,
    Joined,
    Not,
    Offered,
    Return,
    Side,
)
from xrl_rules.exporters.codegen.structure import Structure
from xrl_rules.ir.features import Feature
from xrl_rules.ir.nodes import Task, leaves
from xrl_rules.ir.policy import Policy
from xrl_rules.language.spelling import label_text
from xrl_rules.lowering.program import NO_RULE, ONE, STOPS, Draw, Less, Term, Write, is_step, total
from xrl_rules.lowering.reads import ReadsAhead, reads_ahead
from xrl_rules.lowering.stateful import Timed, lower_timed
from xrl_rules.lowering.stateless import HasState, lower

INDENT = "    "
WIDTH = 120
MOST_PARTS = 1_000


def identifiers(names: Iterable[str], prefix: str) -> list[str]:
    """A distinct identifier for each name, in Python and in C. The prefix keeps them apart from all others."""
    found: dict[str, None] = {}
    for name in names:
        plain = prefix + re.sub(r"[^A-Za-z0-9]+", "_", name)[:40]
        found[f"{plain}__{len(found)}" if plain in found else plain] = None
    return list(found)


def require_short(parts: int) -> None:
    if parts > MOST_PARTS:
        raise LimitError(f"a compiler cannot take a sum of {parts:,} parts; the limit is {MOST_PARTS:,}")


class Coder(ABC):
    """Slots are numbered as the program's features are: the policy's inputs, then its variables, then registers."""

    AND: str
    OR: str
    INFINITY: str
    NAN: str

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.timed: Timed | None = None
        try:
            program = lower(policy)
        except HasState:
            self.timed = lower_timed(policy, clocks=True)
            program = self.timed.tick
        self.code = program.code
        self.slots, self.default, self.rules = program.features, program.default, len(leaves(policy.root))
        registers = self.timed.registers if self.timed else {}
        self.deadlines = self.timed.deadlines if self.timed else {}
        self.reads_ahead = reads_ahead(policy, self.timed) if self.timed else ReadsAhead({}, {})
        forks = ControlFlowGraph(program, self.deadlines)
        self.structure = Structure(forks)
        vertices = forks.vertices.values()
        self.statuses = {vertex.status for vertex in vertices if isinstance(vertex, Return)}
        self.keeps_action = any(isinstance(v, Do) and isinstance(v.statement, Give) for v in vertices)
        self.draws = any(isinstance(step, Draw) for step in program.code)
        self.tasks = [place for place in (self.timed.places if self.timed else ()) if isinstance(place.node, Task)]

        first = len(policy.features)
        self.memory = dict(enumerate(identifiers((v.name for v in policy.variables), "variable_"), first))
        self.memory |= {at: f"node{place}_{name}" for (place, name), at in registers.items()}
        self.memory |= {self.timed.last_action: "last_action"} if self.timed else {}
        self.inputs = identifiers((feature.name.rstrip("]") for feature in policy.features), self.constant("input_"))
        labels = (label if isinstance(label, str) else label_text(label) for label in policy.actions)
        self.actions = [*identifiers(labels, self.constant("action_")), self.constant("no_action")]
        pairs = [(at, f"{slot.name}_{member}") for at, slot in enumerate(self.slots) for member in slot.members]
        self.members: dict[int, list[str]] = {}
        for (at, _), name in zip(pairs, identifiers((text for _, text in pairs), self.constant("is_")), strict=True):
            self.members.setdefault(at, []).append(name)

    @abstractmethod
    def constant(self, name: str) -> str:
        """The name, or the start of the names, of constants."""

    @abstractmethod
    def read(self, at: int) -> str:
        """An input, checked and rounded."""

    @abstractmethod
    def remembered(self, name: str) -> str: ...

    @abstractmethod
    def now(self) -> str: ...

    @abstractmethod
    def outside(self, question: Expired | Offered) -> str: ...

    @abstractmethod
    def negation(self, text: str) -> str: ...

    @abstractmethod
    def product(self, coefficient: str, value: str) -> str: ...

    def status(self, code: int) -> str:
        return self.constant(STOPS[code].status.value)

    def rule(self, rule: int) -> str:
        return "" if rule == NO_RULE else f"rule {self.rules + rule + 1}"

    def slot(self, at: int) -> str:
        if at < len(self.inputs):
            return self.read(at)
        if at in self.memory:
            return self.remembered(self.memory[at])
        return "answer" if self.timed and at == self.timed.answer else self.now()

    def number(self, value: float) -> str:
        if math.isfinite(value):
            return repr(value + 0.0)
        return self.NAN if math.isnan(value) else "-" * (value < 0) + self.INFINITY

    def literal(self, at: int, value: float) -> str:
        """A value of a slot, by its name if it has one."""
        slot, timed = self.slots[at], self.timed
        if not (slot.whole and slot.least <= value <= slot.most):
            return self.number(value)
        if timed and at in (timed.answer, timed.last_action):
            return self.status(int(value)) if at == timed.answer else self.actions[int(value)]
        return self.members[at][int(value)] if slot.members else str(int(value))

    def assigned(self, write: Write) -> str:
        if not write.sources:
            return self.literal(write.target, total(write.value, float))
        if is_step(write.value, self.slots) and self.slots[write.target].whole:
            (_, source), (step, _) = write.value
            return f"{self.slot(source)} {'-' if step < 0 else '+'} {int(abs(step))}"
        return self.sum(write.value)

    def clause(self, condition: Guard, indent: str) -> str:
        """The condition of an `if`. A long one has a line for each part."""
        text = self.condition(condition)
        return text if len(indent + text) < WIDTH - 8 else self.condition(condition, f"\n{indent}{INDENT}")

    def condition(self, condition: Guard, space: str = " ") -> str:
        match condition:
            case Side():
                return self.side(condition, self.slot(condition.feature))
            case Equal(at, value) | Not(Equal(at, value)):
                return f"{self.slot(at)} {'==' if isinstance(condition, Equal) else '!='} {self.literal(at, value)}"
            case Joined(every, parts):
                texts = (f"({self.condition(p)})" if isinstance(p, Joined) else self.condition(p) for p in parts)
                return f"{space}{self.AND if every else self.OR} ".join(texts)
            case Less(left, right, strict):
                return f"{self.sum(left)} {'<' if strict else '<='} {self.sum(right)}"
            case Not(operand):
                return self.negation(self.condition(operand))
            case Expired() | Offered():
                return self.outside(condition)
            case _:
                assert_never(condition)

    def side(self, side: Side, value: str) -> str:
        """A missing value is NaN, for which only `!=` and a negated comparison hold."""
        at, above, threshold, or_missing = side
        feature = self.slots[at]
        if threshold == math.inf and above == or_missing:
            return f"isnan({value})" if above else self.negation(f"isnan({value})")
        for operator, upper in (("==", above), ("!=", not above)):
            lone = _lone_value(feature, upper, threshold)
            if lone is not None and not (feature.missing and or_missing == (operator == "==")):
                return f"{value} {operator} {self.literal(at, lone)}"
        if or_missing and feature.missing:
            return self.negation(f"{value} {'<=' if above else '>'} {self.literal(at, threshold)}")
        return f"{value} {'>' if above else '<='} {self.literal(at, threshold)}"

    def sum(self, term: Term) -> str:
        require_short(len(term))
        text = ""
        for coefficient, at in term:
            part = self.number(abs(coefficient))
            if at != ONE:
                part = self.slot(at) if abs(coefficient) == 1 else self.product(part, self.slot(at))
            text += f" {'-' if coefficient < 0 else '+'} {part}" if text else "-" * (coefficient < 0) + part
        return text


def _lone_value(feature: Feature, above: bool, threshold: float) -> float | None:
    """The value on one side of a threshold, if there is just one."""
    value = threshold + above
    return value if feature.whole and value == (feature.most if above else feature.least) else None
