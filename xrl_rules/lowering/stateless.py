"""The truth of every test, and the tick of the nodes that have no state.

Lowering runs backwards: a node is given the places to go on to when it succeeds or fails, and returns the
place where it starts.
"""

import math
from collections.abc import Iterable, Mapping
from typing import assert_never

from xrl_rules.errors import LimitError
from xrl_rules.garbage_collection import collector_paused
from xrl_rules.ir import conditions as c
from xrl_rules.ir.conditions import NO_ACTION, ActionRef, Condition, Each, Operator, Ref, Sum
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.nodes import Act, Check, Choose, If, Node, Option, Prefer, Selector, Sequence, When
from xrl_rules.ir.policy import MAX_NODES, Policy, indexed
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
)

MAX_STEPS = 5 * MAX_NODES

Bindings = Mapping[str, int]
"""The action that each variable in scope stands for."""


class HasState(Exception):
    """The policy or the test needs `timed.lower_timed`."""


@collector_paused()
def lower(policy: Policy) -> Program:
    """One tick of a policy without state."""
    return Lowering(policy, policy.features).tick_program()


def lower_remembering(policy: Policy) -> Program:
    """One tick of a policy whose only state is `last_action`. That is one more feature, the last."""
    features = (*policy.features, Feature("last_action", FeatureType.INT, NO_ACTION, len(policy.actions) - 1))
    lowering = Lowering(policy, features)
    lowering.last_action = len(policy.features)
    return lowering.tick_program()


def lower_test(policy: Policy, test: Condition) -> Program:
    """A program that succeeds where the test holds. It has one more feature, the last: the tick's action."""
    features = (*policy.features, Feature("action", FeatureType.INT, NO_ACTION, len(policy.actions) - 1))
    lowering = Lowering(policy, features)
    return Program(features, lowering.code, lowering.test(test, {}, SUCCESS, FAILURE), NO_ACTION)


class Lowering:
    def __init__(self, policy: Policy, features: Iterable[Feature]) -> None:
        self.policy, self.features = policy, list(features)
        self.action, self.last_action, self.running = len(policy.features), NOWHERE, RUNNING
        self.positions = {feature.name: at for at, feature in enumerate(policy.features + policy.variables)}
        self.defines = {define.name: define for define in policy.defines}
        self.code: list[Instruction] = list(STOPS)
        self.rules = 0
        self.steps = 0
        self.is_required = False  # within a `require`, a test for a missing value always reads the feature

    def tick_program(self) -> Program:
        policy = self.policy
        if policy.variables or any(feature.role != "feature" for feature in policy.features):
            raise HasState
        entry = self.node(policy.root, SUCCESS, FAILURE)
        return Program(tuple(self.features), self.code, entry, NO_ACTION if policy.default is None else policy.default)

    def add(self, instruction: Instruction) -> int:
        self.code.append(instruction)
        return len(self.code) - 1

    def rule(self) -> int:
        """Number the leaves from the last, which is -1, as they are met."""
        self.rules += 1
        return -self.rules

    def node(self, node: Node, success: int, failure: int) -> int:
        if isinstance(node, Act):
            emit = self.add(Emit(node.action, self.rule(), self.running))
            return self.allowed(node.action, emit, failure) if self.policy.forbids else emit
        match node:
            case If():
                rest = failure if node.otherwise is None else self.node(node.otherwise, success, failure)
                for arm in reversed(node.arms):
                    rest = self.test(arm.test, {}, self.node(arm.child, success, failure), rest)
                return rest
            case When(test, child):
                return self.test(test, {}, self.node(child, success, failure), failure)
            case Check(test):
                return self.test(test, {}, success, failure)
            case Selector(children):
                for child in reversed(children):
                    failure = self.node(child, success, failure)
                return failure
            case Sequence(children):
                for child in reversed(children):
                    success = self.node(child, success, failure)
                return success
            case Choose(options):
                rest = self.add(Draw(self.rule(), self.running, failure))
                for option, action in self.candidates(options):
                    rest = self.qualifies(option, action, self.add(Offer(action, option.weight, rest)), rest)
                return rest
            case Prefer(options):
                rule = self.rule()
                for option, action in self.candidates(options):
                    failure = self.qualifies(option, action, self.add(Emit(action, rule, self.running)), failure)
                return failure
            case _:
                raise HasState

    def candidates(self, options: tuple[Option, ...]) -> list[tuple[Option, int]]:
        """Each action of each option, from the last to the first."""
        return [(option, action) for option in options for action in self.policy.members(option.action)][::-1]

    def qualifies(self, option: Option, action: int, yes: int, no: int) -> int:
        return self.test(option.where, _bind({}, option.action, action), self.allowed(action, yes, no), no)

    def allowed(self, action: int, yes: int, no: int) -> int:
        for forbid in reversed(self.policy.forbids):
            if action in self.policy.members(forbid.action):
                yes = self.test(forbid.test, _bind({}, forbid.action, action), no, yes)
        return yes

    def count_step(self, to_come: int = 0) -> None:
        self.steps += 1
        if self.steps + to_come > MAX_STEPS:
            raise LimitError(
                f"with its defines, groups, forbids and loops written out, this has over {MAX_STEPS:,} steps"
            )

    def timely(self, test: c.Timely, bindings: Bindings, yes: int, no: int) -> int:
        if not isinstance(test, c.LastActionIs) or self.last_action == NOWHERE:
            raise HasState
        return self.compare(self.last_action, "==", _action(test.action, bindings), yes, no)

    def test(self, test: Condition, bindings: Bindings, yes: int, no: int) -> int:
        self.count_step()
        if isinstance(test, c.Compare):
            return self.compare(self.position(test.feature, bindings), test.operator, test.value, yes, no)
        match test:
            case c.And(operands):
                for operand in reversed(operands):
                    yes = self.test(operand, bindings, yes, no)
                return yes
            case c.Or(operands):
                for operand in reversed(operands):
                    no = self.test(operand, bindings, yes, no)
                return no
            case c.Not(operand):
                return self.test(operand, bindings, no, yes)
            case c.Implies(premise, conclusion):
                return self.test(premise, bindings, self.test(conclusion, bindings, yes, no), yes)
            case c.Quantified(quantifier, each, body):
                for action in reversed(self.policy.members(each)):
                    start = self.test(body, _bind(bindings, each, action), yes, no)
                    yes, no = (start, no) if quantifier == "forall" else (yes, start)
                return yes if quantifier == "forall" else no
            case c.Constant(value):
                return yes if value else no
            case c.Flag(ref):
                return self.split(self.position(ref, bindings), 0.0, no, yes, no)
            case c.IsMissing(ref):
                at = self.position(ref, bindings)
                if self.is_required and not self.features[at].missing:
                    return self.present(at, no, yes)
                return self.split(at, math.inf, no, no, yes)
            case c.Linear(left, operator, right):
                return self.linear(self.term(left, bindings), operator, self.term(right, bindings), yes, no)
            case c.Use(name, argument):
                define = self.defines[name]
                inner = {} if argument is None else _bind({}, define.each, _action(argument, bindings))
                return self.test(define.test, inner, yes, no)
            case c.IsAllowed(subject):
                return self.allowed(_action(subject, bindings), yes, no)
            case c.ActionIs(subject):
                return self.compare(self.action, "==", _action(subject, bindings), yes, no)
            case c.Same(first, second):
                return yes if _action(first, bindings) == _action(second, bindings) else no
            case c.LastActionIs() | c.Happened() | c.Past() | c.Require():
                return self.timely(test, bindings, yes, no)
            case _:
                assert_never(test)

    def position(self, ref: Ref, bindings: Bindings) -> int:
        if ref.variable is None:
            return self.positions[ref.name]
        return self.positions[indexed(ref.name, self.policy.actions[bindings[ref.variable]])]

    def compare(self, at: int, operator: Operator, value: float, yes: int, no: int) -> int:
        """A comparison with a missing value is false."""
        feature = self.features[at]
        match operator:
            case "<=":
                return self.split(at, feature.floor(value), yes, no, no)
            case ">":
                return self.split(at, feature.floor(value), no, yes, no)
            case "<":
                return self.split(at, feature.below(value), yes, no, no)
            case ">=":
                return self.split(at, feature.below(value), no, yes, no)
        equal, other = (yes, no) if operator == "==" else (no, yes)
        return self.split(at, feature.below(value), other, self.split(at, feature.floor(value), equal, other, no), no)

    def present(self, at: int, yes: int, no: int) -> int:
        """Whether a feature is not missing. One that never is gets read all the same, so that an executor checks it."""
        return self.split(at, self.features[at].most, yes, no, no)

    def split(self, at: int, threshold: float, low: int, high: int, missing: int) -> int:
        if not self.features[at].missing:
            return low if threshold == math.inf else self.add(Split(at, threshold, low, high, NOWHERE))
        # Step over a following `is missing`, so that `x <= 1 or x is missing` is one split, as in the model.
        targets = [low, high, missing]
        for side, target in enumerate(targets):
            after = self.code[target]
            if isinstance(after, Split) and after.feature == at and (side == 2 or after.threshold == math.inf):
                targets[side] = after.missing if side == 2 else after.low
        return self.add(Split(at, threshold, *targets))

    def term(self, term: Sum, bindings: Bindings) -> Term:
        self.steps += len(term.parts)
        return tuple((factor, ONE if ref is None else self.position(ref, bindings)) for factor, ref in term.parts)

    def linear(self, left: Term, operator: Operator, right: Term, yes: int, no: int) -> int:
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
