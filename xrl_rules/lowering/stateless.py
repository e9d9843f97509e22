"""Lowers conditions, and the nodes that have no state, to the instructions of a `Program`.

Lowering runs backwards. A node is given the positions of the instructions to go on to when it succeeds and when it
fails, and a condition those for `yes` and `no`. Each adds its own instructions, and returns the position of its first.
"""

import math
from collections.abc import Iterable, Mapping
from typing import assert_never

from xrl_rules.errors import LimitError
from xrl_rules.garbage_collection import collector_paused
from xrl_rules.ir import conditions
from xrl_rules.ir.conditions import MIRRORED, NO_ACTION, ActionRef, Condition, Each, Let, Operator, Ref, Sum
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.nodes import Act, Check, Choose, If, Node, Option, Prefer, Selector, Sequence, When
from xrl_rules.ir.policy import MAX_NODES, Policy, indexed_name
from xrl_rules.ir.terms import HOLDS, written_out_size
from xrl_rules.lowering.program import (
    FAILURE,
    NOWHERE,
    ONE,
    RUNNING,
    STOPS,
    SUCCESS,
    Draw,
    Emit,
    Instruction,
    Less,
    Offer,
    Program,
    Split,
    Term,
    evaluate_term,
    features_of,
)
from xrl_rules.lowering.terms import TermLowering

MAX_STEPS = 5 * MAX_NODES

Bindings = Mapping[str, int]
"""The action that each variable in scope stands for."""


class HasState(Exception):
    """The policy or the condition depends on more than one tick, so it needs the lowering in `lowering.stateful`."""


@collector_paused()
def lower(policy: Policy) -> Program:
    """The program for one tick of a policy. Raises `HasState` if it has state, and `LimitError` if it is too large."""
    return Lowering(policy, policy.features).tick_program()


def lower_with_last_action(policy: Policy) -> Program:
    """The program for one tick of a policy whose only state is `last_action`. Raises `HasState` for any other state.

    The program reads the previous action from one more feature, which follows the policy's own.
    """
    lowering = Lowering(policy, (*policy.features, _action_feature(policy, "last_action")))
    lowering.last_action = len(policy.features)
    return lowering.tick_program()


def lower_condition(policy: Policy, condition: Condition) -> Program:
    """A program that succeeds if a condition holds, and otherwise fails. Raises `HasState` if it is about the past.

    The program reads the tick's action from one more feature, which follows the policy's own.
    """
    features = (*policy.features, _action_feature(policy, "action"))
    lowering = Lowering(policy, features)
    entry = lowering.test(condition, {}, SUCCESS, FAILURE)
    return Program(features, lowering.code, entry, NO_ACTION)


def _action_feature(policy: Policy, name: str) -> Feature:
    return Feature(name, FeatureType.INT, NO_ACTION, len(policy.actions) - 1)


class Lowering:
    """Builds the instructions of one program in `code`. A slot is a position in `features`, which the program reads."""

    def __init__(self, policy: Policy, features: Iterable[Feature]) -> None:
        self.policy = policy
        self.features = list(features)
        self.positions = {feature.name: slot for slot, feature in enumerate(policy.features + policy.variables)}
        self.defines = {define.name: define for define in policy.defines}
        self.terms = TermLowering(self.slot_of_let)
        self.code: list[Instruction] = list(STOPS)
        self.action = len(policy.features)  # the slot of the tick's action
        self.last_action = NOWHERE  # the slot of the previous action, if the program has one
        self.running = RUNNING  # where a leaf goes on to once it has emitted
        self.rules = 0  # the number of leaves lowered so far
        self.steps = 0  # the work done so far, to be kept within `MAX_STEPS`
        self.is_required = False  # within a `require`, a test for a missing value always reads the feature

    def tick_program(self) -> Program:
        """The program for one tick of the whole tree. Raises `HasState` if the policy has state."""
        policy = self.policy
        if policy.variables or any(feature.role != "feature" for feature in policy.features):
            raise HasState
        entry = self.node(policy.root, SUCCESS, FAILURE)
        default = NO_ACTION if policy.default is None else policy.default
        return Program(tuple(self.features), self.code, entry, default)

    def add(self, instruction: Instruction) -> int:
        """Append an instruction to the program, and return its position."""
        self.code.append(instruction)
        return len(self.code) - 1

    def _next_rule(self) -> int:
        """The number of the leaf that is being lowered. Leaves are met from the last, which has the number -1."""
        self.rules += 1
        return -self.rules

    def node(self, node: Node, success: int, failure: int) -> int:
        """Lower a node without state, and return the position of its first instruction."""
        if isinstance(node, Act):
            emit = self.add(Emit(node.action, self._next_rule(), self.running))
            return self.allowed(node.action, emit, failure) if self.policy.forbids else emit
        match node:
            case If():
                rest = failure if node.otherwise is None else self.node(node.otherwise, success, failure)
                for arm in reversed(node.arms):
                    taken = self.node(arm.child, success, failure)
                    rest = self.test(arm.test, {}, taken, rest)
                return rest
            case When(condition, child):
                return self.test(condition, {}, self.node(child, success, failure), failure)
            case Check(condition):
                return self.test(condition, {}, success, failure)
            case Selector(children):
                for child in reversed(children):
                    failure = self.node(child, success, failure)
                return failure
            case Sequence(children):
                for child in reversed(children):
                    success = self.node(child, success, failure)
                return success
            case Choose(options):
                rest = self.add(Draw(self._next_rule(), self.running, failure))
                for option, action in self._candidates(options):
                    offer = self.add(Offer(action, option.weight, rest))
                    rest = self._qualifies(option, action, offer, rest)
                return rest
            case Prefer(options):
                rule = self._next_rule()
                for option, action in self._candidates(options):
                    emit = self.add(Emit(action, rule, self.running))
                    failure = self._qualifies(option, action, emit, failure)
                return failure
            case _:
                raise HasState

    def _candidates(self, options: tuple[Option, ...]) -> list[tuple[Option, int]]:
        """Each action of each option, from the last to the first."""
        return [(option, action) for option in options for action in self.policy.members(option.action)][::-1]

    def _qualifies(self, option: Option, action: int, yes: int, no: int) -> int:
        """Lower the condition that an option's `where` holds for one of its actions, and that this is allowed."""
        bindings = _bind({}, option.action, action)
        return self.test(option.where, bindings, self.allowed(action, yes, no), no)

    def allowed(self, action: int, yes: int, no: int) -> int:
        """Lower the condition that no forbid applies to an action."""
        for forbid in reversed(self.policy.forbids):
            if action in self.policy.members(forbid.action):
                yes = self.test(forbid.test, _bind({}, forbid.action, action), no, yes)
        return yes

    def count_step(self, to_come: int = 0) -> None:
        """Count one step of work. Raises `LimitError` if that and the steps still `to_come` pass `MAX_STEPS`."""
        self.steps += 1
        if self.steps + to_come > MAX_STEPS:
            raise LimitError(
                f"with its defines, lets, groups, forbids and loops written out, this has over {MAX_STEPS:,} steps"
            )

    def timely(self, condition: conditions.StatefulAtom, bindings: Bindings, yes: int, no: int) -> int:
        """Lower an atom that needs state. Only `last_action` is known here; the stateful subclass knows the others."""
        if not isinstance(condition, conditions.LastActionIs) or self.last_action == NOWHERE:
            raise HasState
        return self.compare(self.last_action, "==", _action(condition.action, bindings), yes, no)

    def test(self, condition: Condition, bindings: Bindings, yes: int, no: int) -> int:
        """Lower a condition to instructions that end at `yes` if it holds, else at `no`. Returns their start."""
        self.count_step()
        if isinstance(condition, conditions.Compare):  # by far the most common, and quicker to find than by `match`
            slot = self.position(condition.feature, bindings)
            return self.compare(slot, condition.operator, condition.value, yes, no)
        match condition:
            case conditions.And(operands):
                for operand in reversed(operands):
                    yes = self.test(operand, bindings, yes, no)
                return yes
            case conditions.Or(operands):
                for operand in reversed(operands):
                    no = self.test(operand, bindings, yes, no)
                return no
            case conditions.Not(operand):
                return self.test(operand, bindings, no, yes)
            case conditions.Implies(premise, conclusion):
                return self.test(premise, bindings, self.test(conclusion, bindings, yes, no), yes)
            case conditions.Quantified(quantifier, each, body):
                for action in reversed(self.policy.members(each)):
                    if quantifier == "forall":
                        yes = self.test(body, _bind(bindings, each, action), yes, no)
                    else:
                        no = self.test(body, _bind(bindings, each, action), yes, no)
                return yes if quantifier == "forall" else no
            case conditions.Constant(value):
                return yes if value else no
            case conditions.Flag(ref):
                return self.split(self.position(ref, bindings), 0.0, low=no, high=yes, missing=no)
            case conditions.IsMissing(ref):
                slot = self.position(ref, bindings)
                if self.is_required and not self.features[slot].missing:
                    return self.present(slot, no, yes)
                return self.split(slot, math.inf, low=no, high=no, missing=yes)
            case conditions.Linear(left, operator, right):
                start = self.linear(self.term(left, bindings), operator, self.term(right, bindings), yes, no)
                return self.prepare([left, right], start)
            case conditions.Use(name, argument):
                define = self.defines[name]
                inner = {} if argument is None else _bind({}, define.each, _action(argument, bindings))
                return self.test(define.test, inner, yes, no)
            case conditions.IsAllowed(subject):
                return self.allowed(_action(subject, bindings), yes, no)
            case conditions.ActionIs(subject):
                return self.compare(self.action, "==", _action(subject, bindings), yes, no)
            case conditions.Same(first, second):
                return yes if _action(first, bindings) == _action(second, bindings) else no
            case _ if isinstance(condition, conditions.StatefulAtom):
                return self.timely(condition, bindings, yes, no)
            case _:
                assert_never(condition)

    def position(self, ref: Ref, bindings: Bindings) -> int:
        """The slot of the feature that a reference stands for."""
        if ref.variable is None:
            return self.positions[ref.name]
        return self.positions[indexed_name(ref.name, self.policy.actions[bindings[ref.variable]])]

    def compare(self, slot: int, operator: Operator, value: float, yes: int, no: int) -> int:
        """Lower a comparison of the value in a slot with a number. It is false if the value is missing."""
        feature = self.features[slot]
        match operator:
            case "<=":
                return self.split(slot, feature.floor(value), low=yes, high=no, missing=no)
            case ">":
                return self.split(slot, feature.floor(value), low=no, high=yes, missing=no)
            case "<":
                return self.split(slot, feature.below(value), low=yes, high=no, missing=no)
            case ">=":
                return self.split(slot, feature.below(value), low=no, high=yes, missing=no)
        equal, unequal = (yes, no) if operator == "==" else (no, yes)
        at_least = self.split(slot, feature.floor(value), low=equal, high=unequal, missing=no)
        return self.split(slot, feature.below(value), low=unequal, high=at_least, missing=no)

    def present(self, slot: int, yes: int, no: int) -> int:
        """Lower the condition that a slot is not missing.

        A feature that is never missing is read all the same, so that an executor checks its value.
        """
        return self.split(slot, self.features[slot].most, low=yes, high=no, missing=no)

    def split(self, slot: int, threshold: float, low: int, high: int, missing: int) -> int:
        """Add a `Split`: go to `low` if the slot is at most the threshold, to `high` if above, or else to `missing`."""
        if not self.features[slot].missing:
            return low if threshold == math.inf else self.add(Split(slot, threshold, low, high, NOWHERE))
        # Step over a following `is missing`, so that `x <= 1 or x is missing` is one split, as in the model.
        low = self._skip_missing_test(slot, low)
        high = self._skip_missing_test(slot, high)
        after = self.code[missing]
        if isinstance(after, Split) and after.feature == slot:
            missing = after.missing
        return self.add(Split(slot, threshold, low, high, missing))

    def _skip_missing_test(self, slot: int, target: int) -> int:
        """Where to go in place of `target` if the slot is known to hold a value."""
        after = self.code[target]
        if isinstance(after, Split) and after.feature == slot and after.threshold == math.inf:
            return after.low
        return target

    def term(self, term: Sum, bindings: Bindings) -> Term:
        """A term with its lets written out, and with the slot of each feature in place of its reference."""
        self.steps += written_out_size(term) - 1
        self.count_step()
        return self.terms.term(term, lambda ref: self.position(ref, bindings))

    def slot_of_let(self, let: Let) -> int:
        """The slot for the value of a let with cases. Only a lowering that can write has one."""
        raise HasState

    def prepare(self, terms: list[Sum], then: int) -> int:
        """Compute the lets with cases that the terms use, and go on to `then`, where the terms are read."""
        return then

    def linear(self, left: Term, operator: Operator, right: Term, yes: int, no: int) -> int:
        """Lower a comparison of two terms. It is false if either has a missing value in it, or is not a number."""
        match left, right:  # what a let leaves of a comparison may need no arithmetic
            case ((1.0, int(slot)),), ((number, int(one)),) if one == ONE != slot:
                return self.compare(slot, operator, number + 0.0, yes, no)
            case ((_, int(one)),), ((1.0, int(slot)),) if one == ONE != slot:
                return self.linear(right, MIRRORED[operator], left, yes, no)
        if not features_of(left + right):
            values = evaluate_term(left, float), evaluate_term(right, float)
            return yes if HOLDS[operator](*values) and not any(map(math.isnan, values)) else no
        match operator:
            case "<" | "<=":
                return self.add(Less(left, right, operator == "<", yes, no))
            case ">" | ">=":
                return self.add(Less(right, left, operator == ">", yes, no))
            case "==":
                return self.linear(left, "<=", right, self.linear(left, ">=", right, yes, no), no)
        return self.linear(left, "<", right, yes, self.linear(left, ">", right, yes, no))


def _action(action: ActionRef, bindings: Bindings) -> int:
    return bindings[action] if isinstance(action, str) else action


def _bind(bindings: Bindings, target: int | Each | None, action: int) -> Bindings:
    return {**bindings, target.variable: action} if isinstance(target, Each) else bindings
