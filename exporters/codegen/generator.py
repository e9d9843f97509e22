"""What the Python and the C export share: the names of a tick's parts, and the text of its conditions and values."""

import math
from abc import ABC, abstractmethod
from typing import assert_never

from xrl_rules.exporters.codegen.control_flow import CURRENT_ACTION, DRAWN_ACTION, ControlFlowGraph
from xrl_rules.exporters.codegen.guards import (
    CompoundTest,
    EqualityTest,
    Guard,
    HasCandidates,
    Negation,
    ThresholdTest,
    TimerExpired,
)
from xrl_rules.exporters.codegen.source_text import INDENT, WIDTH, identifiers, require_short_sum
from xrl_rules.exporters.codegen.structure import structure_control_flow
from xrl_rules.ir.features import Feature
from xrl_rules.ir.nodes import Task, leaves
from xrl_rules.ir.policy import Policy
from xrl_rules.language.spelling import label_text
from xrl_rules.lowering.program import NO_RULE, ONE, STOPS, Less, Multiply, Term, Write, evaluate_term, is_step
from xrl_rules.lowering.reads import ReadsAhead, reads_ahead
from xrl_rules.lowering.stateful import lower_stateful
from xrl_rules.lowering.stateless import HasState, lower
from xrl_rules.lowering.system import TransitionSystem


class CodeGenerator(ABC):
    """Lowers a policy, and prints the expressions of its tick. A subclass gives the syntax of one language.

    A slot is anything that holds a value. Slots are numbered as the program's features are: first the policy's
    inputs, then its variables, then the registers of its nodes. The attributes that end in `_names` hold identifiers
    for the generated code. `system` is None for a policy without state.
    """

    AND: str
    OR: str
    INFINITY: str
    NAN: str

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.system: TransitionSystem | None = None
        try:
            program = lower(policy)
        except HasState:
            self.system = lower_stateful(policy, clocks=True)
            program = self.system.tick
        self.slots = program.features
        self.default_action = program.default
        self.rule_count = len(leaves(policy.root))
        self.deadlines = self.system.deadlines if self.system else {}
        self.reads_ahead = reads_ahead(self.system) if self.system else ReadsAhead({}, {})
        self.tasks = [place for place in self.system.places if isinstance(place.node, Task)] if self.system else []

        self.graph = ControlFlowGraph(program, self.deadlines)
        self.code = structure_control_flow(self.graph)
        self.sets_action = self.graph.sets_action()
        self.has_draws = self.graph.has_draws()

        feature_names = (feature.name.rstrip("]") for feature in policy.features)
        self.input_names = identifiers(feature_names, self.constant("input_"))
        self.action_labels = [label if isinstance(label, str) else label_text(label) for label in policy.actions]
        self.action_names = identifiers(self.action_labels, self.constant("action_"))
        self.action_names.append(self.constant("no_action"))  # so that the index -1 finds it
        self.memory_names = self._name_memory()
        self.member_names = self._name_members()

    def _name_memory(self) -> dict[int, str]:
        """Name each slot that keeps its value from tick to tick."""
        variables = identifiers((variable.name for variable in self.policy.variables), "variable_")
        names = dict(enumerate(variables, len(self.policy.features)))
        if self.system:
            for (place, register), slot in self.system.registers.items():
                names[slot] = f"node{place}_{register}"
            names[self.system.last_action] = "last_action"
        return names

    def _name_members(self) -> dict[int, list[str]]:
        """Name a constant for each member of each slot that is an enumeration."""
        texts = [f"{feature.name}_{member}" for feature in self.slots for member in feature.members]
        names = iter(identifiers(texts, self.constant("is_")))
        return {
            slot: [next(names) for _ in feature.members] for slot, feature in enumerate(self.slots) if feature.members
        }

    @abstractmethod
    def constant(self, name: str) -> str:
        """Spell the name of a constant, or the start of such a name, in the language's style."""

    @abstractmethod
    def read_input(self, slot: int) -> str:
        """Return the expression that reads a feature or a key, checks its domain and rounds it to its type."""

    @abstractmethod
    def memory_field(self, name: str) -> str:
        """Return the expression for a value that lasts from tick to tick. It can be assigned to."""

    @abstractmethod
    def clock(self) -> str:
        """Return the expression for the current time."""

    @abstractmethod
    def timer_expired(self, place: int) -> str:
        """Return the test that the timer of the node with this number has run out."""

    @abstractmethod
    def has_candidates(self) -> str:
        """Return the test that an action has been offered for a random draw."""

    @abstractmethod
    def draw(self) -> str:
        """Return the expression that draws one of the offered actions."""

    @abstractmethod
    def negation(self, test: str) -> str:
        """Return the opposite of a single comparison or call."""

    @abstractmethod
    def product(self, left: str, right: str) -> str:
        """Return a product that is rounded to a double before it is added to anything."""

    def status(self, code: int) -> str:
        """Return the constant for a status."""
        return self.constant(STOPS[code].status.value)

    def action(self, action: int) -> str:
        """Return the expression for an action's index, for `DRAWN_ACTION` or for `CURRENT_ACTION`."""
        if action == DRAWN_ACTION:
            return self.draw()
        if action == CURRENT_ACTION:
            return "action" if self.sets_action else self.action_names[self.default_action]
        return self.action_names[action]

    def rule_comment(self, rule: int) -> str:
        """Return "rule N" for a leaf, numbered from 1 as the reader knows it, or "" for `NO_RULE`."""
        return "" if rule == NO_RULE else f"rule {self.rule_count + rule + 1}"  # a program counts from the end

    def callback_name(self, place: int) -> str:
        """Return the name by which the user's callbacks know the task or the timer at the node with this number."""
        assert self.system
        return self.system.caller_name(place)

    def slot_value(self, slot: int) -> str:
        """Return the expression for the current value of a slot."""
        if slot < len(self.input_names):
            return self.read_input(slot)
        if slot in self.memory_names:
            return self.memory_field(self.memory_names[slot])
        if self.system and slot == self.system.answer:
            return "answer"
        return self.clock()

    def double_value(self, slot: int) -> str:
        """Return the expression for the value of a slot as a double, to compute with."""
        return self.slot_value(slot)

    def number(self, value: float) -> str:
        """Return the literal for any double, infinities and NaN included."""
        if math.isfinite(value):
            return repr(value + 0.0)  # adding zero turns -0.0 into 0.0
        if math.isnan(value):
            return self.NAN
        return f"-{self.INFINITY}" if value < 0 else self.INFINITY

    def literal(self, slot: int, value: float) -> str:
        """Return the literal for a value of a slot. A status, an action or a member is given by its constant."""
        feature = self.slots[slot]
        if not (feature.whole and feature.least <= value <= feature.most):
            return self.number(value)
        if self.system and slot == self.system.answer:
            return self.status(int(value))
        if self.system and slot == self.system.last_action:
            return self.action_names[int(value)]
        return self.member_names[slot][int(value)] if feature.members else str(int(value))

    def written_value(self, write: Write) -> str:
        """Return the right-hand side of an assignment."""
        if not write.sources:
            return self.literal(write.target, evaluate_term(write.value, float))
        if write.copied is not None:
            return self.slot_value(write.copied)
        if is_step(write.value, self.slots) and self.slots[write.target].whole:
            (source,) = write.sources
            step, _ = write.value[1]
            sign = "-" if step < 0 else "+"
            return f"{self.slot_value(source)} {sign} {int(abs(step))}"
        return self.sum(write.value)

    def wrapped_condition(self, guard: Guard, indent: str) -> str:
        """Return the condition of an `if` at this indent. A condition too long for one line gets a line a part."""
        text = self.condition(guard)
        if len(indent + text) < WIDTH - 8:  # the keyword and the brackets need room too
            return text
        return self.condition(guard, separator=f"\n{indent}{INDENT}")

    def condition(self, guard: Guard, separator: str = " ") -> str:
        """Return the text of a guard, with `separator` before each of its outermost `and` or `or` operators."""
        match guard:
            case ThresholdTest():
                return self.threshold_test(guard, self.slot_value(guard.feature))
            case EqualityTest(slot, value):
                return f"{self.slot_value(slot)} == {self.literal(slot, value)}"
            case Negation(EqualityTest(slot, value)):
                return f"{self.slot_value(slot)} != {self.literal(slot, value)}"
            case CompoundTest(is_and, parts):
                operator = self.AND if is_and else self.OR
                return f"{separator}{operator} ".join(map(self._operand, parts))
            case Less(left, right, strict):
                operator = "<" if strict else "<="
                return f"{self.sum(left)} {operator} {self.sum(right)}"
            case Negation(operand):
                return self.negation(self.condition(operand))
            case TimerExpired(place):
                return self.timer_expired(place)
            case HasCandidates():
                return self.has_candidates()
            case _:
                assert_never(guard)

    def _operand(self, guard: Guard) -> str:
        text = self.condition(guard)
        return f"({text})" if isinstance(guard, CompoundTest) else text

    def threshold_test(self, test: ThresholdTest, value: str) -> str:
        """Return the plainest comparison that decides the test, given the expression `value` for its feature.

        A missing value is NaN, for which only `!=` and a negated comparison are true.
        """
        slot, above, threshold, if_missing = test
        feature = self.slots[slot]
        if threshold == math.inf and above == if_missing:
            return f"isnan({value})" if above else self.negation(f"isnan({value})")
        true_for_nan = feature.missing and if_missing
        false_for_nan = feature.missing and not if_missing
        passing = _only_value(feature, above, threshold)
        if passing is not None and not true_for_nan:
            return f"{value} == {self.literal(slot, passing)}"
        failing = _only_value(feature, not above, threshold)
        if failing is not None and not false_for_nan:
            return f"{value} != {self.literal(slot, failing)}"
        bound = self.literal(slot, threshold)
        if true_for_nan:
            return self.negation(f"{value} <= {bound}" if above else f"{value} > {bound}")
        return f"{value} > {bound}" if above else f"{value} <= {bound}"

    def sum(self, term: Term) -> str:
        """Return a weighted sum that is added from left to right. Raises LimitError if it has too many parts."""
        require_short_sum(_count_parts(term))
        return self._sum(term)

    def _sum(self, term: Term) -> str:
        text = ""
        for coefficient, slot in term:
            part = self._summand(abs(coefficient), slot)
            if text:
                text += f" - {part}" if coefficient < 0 else f" + {part}"
            else:
                text = f"-{part}" if coefficient < 0 else part
        return text

    def _summand(self, coefficient: float, slot: int | Multiply) -> str:
        if isinstance(slot, Multiply):
            *leading, last = [self._factor(factor) for factor in slot.factors]
            value = self.product(" * ".join(leading), last) if leading else last
            if coefficient == 1:
                return value
            return self.product(self.number(coefficient), f"({value})" if leading else value)
        if slot == ONE:
            return self.number(coefficient)
        if coefficient == 1:
            return self.double_value(slot)
        return self.product(self.number(coefficient), self.slot_value(slot))

    def _factor(self, term: Term) -> str:
        (coefficient, slot), *others = term
        if not others and isinstance(slot, int) and (coefficient == 1 or slot == ONE):
            return self._sum(term)
        return f"({self._sum(term)})"


def _count_parts(term: Term) -> int:
    """Return how many numbers and features a term has, in brackets or not."""
    return sum(sum(map(_count_parts, slot.factors)) if isinstance(slot, Multiply) else 1 for _, slot in term)


def _only_value(feature: Feature, above: bool, threshold: float) -> float | None:
    """Return the one value that the feature can take on that side of the threshold, or None if there are more."""
    if not feature.whole:
        return None
    if above:
        return threshold + 1 if threshold + 1 == feature.most else None
    return threshold if threshold == feature.least else None
