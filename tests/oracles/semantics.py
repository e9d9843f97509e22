"""The documented semantics, read straight off the tree. It shares no code with the lowering."""

import functools
import itertools
import operator
from fractions import Fraction

import numpy as np

from xrl_rules.ir import conditions as c
from xrl_rules.ir import nodes as n

COMPARE = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}


class Oracle:
    def __init__(self, policy, inputs):
        self.policy, self.action, self.values = policy, None, {}
        for feature in policy.features:
            value = inputs[feature.name]
            if value is not None and feature.members:
                value = feature.members.index(value)
            if value is not None:
                value = float(np.float32(value)) if feature.kind == "float32" else float(value)
            self.values[feature.name] = value

    def outcome(self):
        """The status, and the chance of each action by position; -1 is no action."""
        status, weights = self.tick(self.policy.root)
        weights = weights or [(-1 if self.policy.default is None else self.policy.default, 1)]
        total = sum(weight for _, weight in weights)
        return status, {a: Fraction(sum(w for b, w in weights if b == a), total) for a, _ in weights}

    def breaks(self, claim, action):
        self.action = action
        groups = (self.policy.members(each) for each in claim.forall)
        bindings = (dict(zip((e.variable for e in claim.forall), v, strict=True)) for v in itertools.product(*groups))
        return any(self.holds(claim.test, bound) == (claim.mode == "never") for bound in bindings)

    def tick(self, node):
        match node:
            case n.Act(action):
                return self.tick(n.Prefer((n.Option(action),)))
            case n.Choose(options) | n.Prefer(options):
                candidates = [
                    (action, option.weight)
                    for option in options
                    for action, bound in self.instances(option.action)
                    if self.holds(option.where, bound) and self.allowed(action)
                ]
                return "running" if candidates else "failure", candidates[: 1 if type(node) is n.Prefer else None]
            case n.Check(test):
                return "success" if self.holds(test, {}) else "failure", []
            case n.When(test, child):
                return self.tick(child) if self.holds(test, {}) else ("failure", [])
            case n.If(arms, otherwise):
                child = next((arm.child for arm in arms if self.holds(arm.test, {})), otherwise)
                return ("failure", []) if child is None else self.tick(child)
        goes_on = "failure" if type(node) is n.Selector else "success"
        return next((result for result in map(self.tick, node.children) if result[0] != goes_on), (goes_on, []))

    def instances(self, target):
        return [(a, {} if isinstance(target, int) else {target.variable: a}) for a in self.policy.members(target)]

    def allowed(self, action):
        cases = ((f.test, a, bound) for f in self.policy.forbids for a, bound in self.instances(f.action))
        return not any(a == action and self.holds(test, bound) for test, a, bound in cases)

    def value(self, ref, bound):
        if ref is None:
            return 1.0
        if isinstance(ref, c.Let):
            return self.total(ref.value, {})
        if isinstance(ref, c.Product):
            factors = [self.total(factor, bound) for factor in ref.factors]
            return None if None in factors else functools.reduce(operator.mul, factors)
        return self.values[f"{ref.name}[{self.policy.actions[bound[ref.variable]]}]" if ref.variable else ref.name]

    def total(self, term, bound):
        total = 0.0
        for coefficient, ref in term.parts:
            if (value := self.value(ref, bound)) is None:
                return None
            total = total + coefficient * value
        return total

    def holds(self, test, bound):
        def compare(left, sign, right):
            known = left is not None and right is not None and left == left and right == right
            return known and getattr(operator, COMPARE[sign])(left, right)

        match test:
            case c.Constant(value):
                return value
            case c.Flag(ref):
                return self.value(ref, bound) == 1
            case c.Compare(ref, sign, value):
                return compare(self.value(ref, bound), sign, value)
            case c.Linear(left, sign, right):
                return compare(self.total(left, bound), sign, self.total(right, bound))
            case c.IsMissing(ref):
                return self.value(ref, bound) is None
            case c.IsAllowed(action):
                return self.allowed(bound.get(action, action))
            case c.ActionIs(action):
                return self.action == bound.get(action, action)
            case c.Same(left, right):
                return bound.get(left, left) == bound.get(right, right)
            case c.Use(name, argument):
                define = next(define for define in self.policy.defines if define.name == name)
                return self.holds(
                    define.test, {define.each.variable: bound.get(argument, argument)} if define.each else {}
                )
            case c.Not(operand):
                return not self.holds(operand, bound)
            case c.And(operands):
                return all(self.holds(operand, bound) for operand in operands)
            case c.Or(operands):
                return any(self.holds(operand, bound) for operand in operands)
            case c.Implies(premise, conclusion):
                return not self.holds(premise, bound) or self.holds(conclusion, bound)
        results = (self.holds(test.body, bound | more) for _, more in self.instances(test.each))
        return all(results) if test.quantifier == "forall" else any(results)


def every_input(policy):
    """All of a small domain of bools, ints and enumerations."""

    def values(feature):
        whole = range(int(feature.least), int(feature.most) + 1)
        return [*(feature.members or ([False, True] if feature.kind == "bool" else whole)), *[None] * feature.missing]

    names = [feature.name for feature in policy.features]
    return [dict(zip(names, row, strict=True)) for row in itertools.product(*map(values, policy.features))]


def behavior(policy):
    return [Oracle(policy, inputs).outcome() for inputs in every_input(policy)]
