"""Turning a first-match list of rules into a tree: flat, or with the tests that neighbours share written once."""

from xrl_rules.analysis.flat import emit_condition
from xrl_rules.analysis.intervals import Features, Interval, interval_of
from xrl_rules.ir.conditions import TRUE, Condition, all_of
from xrl_rules.ir.nodes import FAIL, Check, If, Node, Selector, When
from xrl_rules.ir.policy import MAX_NESTING, Policy
from xrl_rules.transforms.simplify.order import Outcome, Rule

_LEVELS_PER_GROUP = 2  # a selector, and a `when` in it


class _TooDeep(Exception):
    """The tree would be nested more deeply than a policy may be."""


def if_chain(rules: list[Rule]) -> Node:
    """Return the rules as one `if ... elif ... else`. The last rule must have no tests."""
    *earlier, last = rules
    if not earlier:
        return last.outcome
    arms = tuple(When(all_of(rule.tests), rule.outcome) for rule in earlier)
    return If(arms, None if last.outcome == FAIL else last.outcome)


def factor_rules(policy: Policy, rules: list[Rule]) -> Node | None:
    """Return the rules as nested selectors, in which neighbouring rules share their common tests.

    Return None if that would nest too deeply, or if a rule before the last can fail: a selector would then go on to
    the next rule, and a list does not.
    """
    if any(_can_fail(policy, rule.outcome) for rule in rules[:-1]):
        return None
    if rules[-1].outcome == FAIL:
        rules = rules[:-1]
    features = {feature.name: feature for feature in policy.features}
    try:
        return _selector(rules, features, depth=0)
    except _TooDeep:
        return None


def _can_fail(policy: Policy, outcome: Outcome) -> bool:
    if isinstance(outcome, Check):
        return outcome == FAIL
    return emit_condition(policy, outcome) != TRUE


def _selector(rules: list[Rule], features: Features, depth: int) -> Node:
    """Group the rules from the first on, each time under the tests that the most rules in a row can share."""
    if depth + _LEVELS_PER_GROUP > MAX_NESTING:
        raise _TooDeep
    children: list[Node] = []
    start = 0
    while start < len(rules):
        tests, outcome = rules[start]
        ends = {test: _end_of_group(test, rules, start, features) for test in tests}
        end = max(ends.values(), default=start + 1)
        shared = [test for test in tests if ends[test] == end]
        child: Node = outcome
        if end > start + 1:
            group = [_without_tests(rule, shared) for rule in rules[start:end]]
            child = _selector(group, features, depth + _LEVELS_PER_GROUP)
        children.append(When(all_of(shared), child) if shared else child)
        start = end
    if len(children) > 1:
        return Selector(tuple(children))
    return children[0] if children else FAIL


def _end_of_group(test: Condition, rules: list[Rule], start: int, features: Features) -> int:
    """Return the position after the last rule in a row that has the test. Rules that imply it may stand between."""
    bound = interval_of(test, features)
    end = start + 1
    for at in range(start + 1, len(rules)):
        if test in rules[at].tests:
            end = at + 1
        elif bound is None or not _has_tighter_bound(rules[at], bound, features):
            break
    return end


def _has_tighter_bound(rule: Rule, bound: Interval, features: Features) -> bool:
    others = (interval_of(test, features) for test in rule.tests)
    return any(other and other.feature is bound.feature and bound.covers(other) for other in others)


def _without_tests(rule: Rule, dropped: list[Condition]) -> Rule:
    return Rule(tuple(test for test in rule.tests if test not in dropped), rule.outcome)
