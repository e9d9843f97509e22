"""A first-match list as a tree: flat, or with the tests that neighbouring rules share written once."""

from xrl_rules.analysis.flat import emits
from xrl_rules.analysis.intervals import bound_of
from xrl_rules.ir.conditions import TRUE, Condition, all_of
from xrl_rules.ir.nodes import FAIL, Check, If, Node, Selector, When
from xrl_rules.ir.policy import MAX_NESTING, Policy
from xrl_rules.transforms.simplify.order import Rule


class _TooDeep(Exception):
    pass


def chain(rules: list[Rule]) -> Node:
    *arms, last = rules
    if not arms:
        return last.outcome
    return If(tuple(When(all_of(r.tests), r.outcome) for r in arms), None if last.outcome == FAIL else last.outcome)


def factored(policy: Policy, rules: list[Rule]) -> Node | None:
    """None if a rule before the last can fail: a selector would then go on to the next, and a list does not."""
    for _, outcome in rules[:-1]:
        if outcome == FAIL or not (isinstance(outcome, Check) or emits(policy, outcome) == TRUE):
            return None
    try:
        return _Factoring(policy).selector(rules[:-1] if rules[-1].outcome == FAIL else rules, 0)
    except _TooDeep:
        return None


class _Factoring:
    def __init__(self, policy: Policy) -> None:
        self.features = {feature.name: feature for feature in policy.features}

    def selector(self, rules: list[Rule], depth: int) -> Node:
        if depth + 2 > MAX_NESTING:
            raise _TooDeep
        children: list[Node] = []
        start = 0
        while start < len(rules):
            tests, outcome = rules[start]
            runs = {test: self._run(test, rules, start) for test in tests}
            end = max(runs.values(), default=start + 1)
            shared = [test for test in tests if runs[test] == end]
            inner = [Rule(tuple(t for t in rule.tests if t not in shared), rule.outcome) for rule in rules[start:end]]
            child = outcome if end == start + 1 else self.selector(inner, depth + 2)
            children.append(When(all_of(shared), child) if shared else child)
            start = end
        return Selector(tuple(children)) if len(children) > 1 else children[0] if children else FAIL

    def _run(self, test: Condition, rules: list[Rule], start: int) -> int:
        """Where the rules that need the test end. Between them may stand rules with a tighter bound."""
        end, bound = start + 1, bound_of(test, self.features)
        for at in range(end, len(rules)):
            if test in rules[at].tests:
                end = at + 1
                continue
            others = (bound_of(other, self.features) for other in rules[at].tests)
            if not (
                bound and any(other and other.feature is bound.feature and bound.covers(other) for other in others)
            ):
                break
        return end
