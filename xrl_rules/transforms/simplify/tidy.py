"""The cheap pass: fold constants, merge bounds and equal arms, and drop what the path has already decided."""

from dataclasses import replace

from xrl_rules.analysis.intervals import Bound, bound_of, everything, merged
from xrl_rules.ir import conditions as c
from xrl_rules.ir.conditions import FALSE, TRUE, Condition, all_of, any_of, conjuncts, negation
from xrl_rules.ir.nodes import FAIL, Act, Check, Choose, If, Node, Prefer, Selector, Sequence, When
from xrl_rules.ir.policy import Policy

Known = dict[str, Bound]


def tidied(policy: Policy) -> Policy:
    return replace(policy, root=_Tidy(policy).node(policy.root, {}))


class _Tidy:
    def __init__(self, policy: Policy) -> None:
        self.features = {feature.name: feature for feature in policy.features}

    def node(self, node: Node, known: Known) -> Node:
        match node:
            case Act():
                return node
            case Choose(options) | Prefer(options):
                kept = (replace(option, where=self.test(option.where, known)) for option in options)
                match options := tuple(option for option in kept if option.where != FALSE):
                    case [only] if isinstance(only.action, int) and only.where == TRUE:
                        return Act(only.action)
                return replace(node, options=options) if options else FAIL
            case Check(test):
                return Check(self.test(test, known))
            case When():
                match chain := self.chain(If((node,)), known):
                    case If([arm], None):
                        return FAIL if arm.child == FAIL else arm
                return chain
            case If():
                return self.chain(node, known)
        assert isinstance(node, Selector | Sequence)
        passed_over = FAIL if isinstance(node, Selector) else Check(TRUE)
        children = [child for child in (self.node(child, known) for child in node.children) if child != passed_over]
        if len(children) < 2 and node.name is None:
            return children[0] if children else passed_over
        return replace(node, children=tuple(children))

    def chain(self, node: If, known: Known) -> Node:
        arms, last = [], node.otherwise
        for arm in node.arms:
            if (test := self.test(arm.test, known)) == TRUE:
                last = arm.child
                break
            if test != FALSE:
                arms.append(When(test, self.node(arm.child, self.given(test, known))))
                known = self.given(c.Not(test), known)
        otherwise = FAIL if last is None else self.node(last, known)
        while arms and arms[-1].child == otherwise:
            arms.pop()
        if isinstance(otherwise, If):
            return If((*arms, *otherwise.arms), otherwise.otherwise)
        return If(tuple(arms), None if otherwise == FAIL else otherwise) if arms else otherwise

    def given(self, test: Condition, known: Known) -> Known:
        bounds = [bound for part in conjuncts(test) if (bound := bound_of(part, self.features))]
        known = dict(known) if bounds else known
        for bound in bounds:
            known[bound.feature.name] = bound.intersection(known.get(bound.feature.name, bound))
        return known

    def test(self, test: Condition, known: Known) -> Condition:
        if bound := bound_of(test, self.features):
            context = known.get(bound.feature.name) or everything(bound.feature)
            if bound.covers(context):
                return TRUE
            both = bound.intersection(context)
            if not both.has_values and not both.missing:
                return FALSE
            if isinstance(test, c.Or) and not (both.has_values and both.missing):
                return test.operands[0 if both.has_values else 1]
            return test
        match test:
            case c.And(operands):
                parts = conjuncts(all_of([self.test(operand, known) for operand in operands]))
                bounds = merged(bound_of(part, self.features) or part for part in parts)
                if len(bounds) == len(parts):
                    return all_of(parts)
                return all_of(part.test() if isinstance(part, Bound) else part for part in bounds)
            case c.Or(operands):
                return any_of(dict.fromkeys([self.test(operand, known) for operand in operands]))
            case c.Not(operand):
                return negation(self.test(operand, known))
        return test
