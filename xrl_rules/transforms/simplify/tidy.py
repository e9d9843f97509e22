"""The cheap pass: fold constants, merge bounds and equal arms, and drop what the path has already decided."""

from dataclasses import replace

from xrl_rules.analysis.intervals import Interval, full_interval, interval_of, merge_intervals
from xrl_rules.ir.conditions import FALSE, TRUE, And, Condition, Not, Or, all_of, any_of, conjuncts, negation
from xrl_rules.ir.nodes import FAIL, Act, Check, Choose, If, Node, Prefer, Selector, Sequence, When
from xrl_rules.ir.policy import Policy

_Known = dict[str, Interval]
"""What the tests on the way to a node say about each feature, by name."""


def tidy(policy: Policy) -> Policy:
    """Return an equivalent policy without the tests and arms that one pass down the tree shows to be needless."""
    return replace(policy, root=_Tidier(policy).tidy_node(policy.root, {}))


class _Tidier:
    """Each method returns what is left of one part of a tree, given what is known on the way to that part."""

    def __init__(self, policy: Policy) -> None:
        self._features = {feature.name: feature for feature in policy.features}

    def tidy_node(self, node: Node, known: _Known) -> Node:
        match node:
            case Act():
                return node
            case Choose() | Prefer():
                return self._tidy_options(node, known)
            case Check(test):
                return Check(self._tidy_test(test, known))
            case When():
                chain = self._tidy_chain(If((node,)), known)
                match chain:
                    case If([arm], None):
                        return FAIL if arm.child == FAIL else arm
                return chain
            case If():
                return self._tidy_chain(node, known)
        assert isinstance(node, Selector | Sequence)
        return self._tidy_children(node, known)

    def _tidy_options(self, leaf: Choose | Prefer, known: _Known) -> Node:
        options = [replace(option, where=self._tidy_test(option.where, known)) for option in leaf.options]
        options = [option for option in options if option.where != FALSE]
        match options:
            case []:
                return FAIL
            case [only] if isinstance(only.action, int) and only.where == TRUE:
                return Act(only.action)
        return replace(leaf, options=tuple(options))

    def _tidy_children(self, node: Selector | Sequence, known: _Known) -> Node:
        without_effect = FAIL if isinstance(node, Selector) else Check(TRUE)
        children = [self.tidy_node(child, known) for child in node.children]
        children = [child for child in children if child != without_effect]
        if len(children) < 2 and node.name is None:
            return children[0] if children else without_effect
        return replace(node, children=tuple(children))

    def _tidy_chain(self, node: If, known: _Known) -> Node:
        arms = []
        last = node.otherwise
        for arm in node.arms:
            test = self._tidy_test(arm.test, known)
            if test == TRUE:
                last = arm.child
                break
            if test != FALSE:
                arms.append(When(test, self.tidy_node(arm.child, self._assume(test, known))))
                known = self._assume(Not(test), known)
        otherwise = FAIL if last is None else self.tidy_node(last, known)
        while arms and arms[-1].child == otherwise:
            arms.pop()
        if isinstance(otherwise, If):
            return If((*arms, *otherwise.arms), otherwise.otherwise)
        if not arms:
            return otherwise
        return If(tuple(arms), None if otherwise == FAIL else otherwise)

    def _assume(self, test: Condition, known: _Known) -> _Known:
        """Return what is known once the test holds too."""
        for part in conjuncts(test):
            if bound := interval_of(part, self._features):
                name = bound.feature.name
                known = known | {name: bound.intersection(known.get(name, bound))}
        return known

    def _tidy_test(self, test: Condition, known: _Known) -> Condition:
        if bound := interval_of(test, self._features):
            return _tidy_interval(test, bound, known)
        match test:
            case And(operands):
                parts = conjuncts(all_of([self._tidy_test(operand, known) for operand in operands]))
                merged_parts = merge_intervals(interval_of(part, self._features) or part for part in parts)
                if len(merged_parts) == len(parts):  # nothing was merged, so keep the tests as they are written
                    return all_of(parts)
                return all_of(part.test() if isinstance(part, Interval) else part for part in merged_parts)
            case Or(operands):
                return any_of(dict.fromkeys([self._tidy_test(operand, known) for operand in operands]))
            case Not(operand):
                return negation(self._tidy_test(operand, known))
        return test


def _tidy_interval(test: Condition, bound: Interval, known: _Known) -> Condition:
    """Return what is left of a test on one feature, whose interval is `bound`."""
    possible = known.get(bound.feature.name) or full_interval(bound.feature)
    if bound.covers(possible):
        return TRUE
    passing = bound.intersection(possible)
    if not passing.has_values and not passing.missing:
        return FALSE
    if isinstance(test, Or) and not (passing.has_values and passing.missing):
        on_values, on_missing = test.operands
        return on_values if passing.has_values else on_missing
    return test
