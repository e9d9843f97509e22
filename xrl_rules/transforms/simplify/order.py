"""Ordering a decision tree's leaves as a first-match list with few conditions.

One side of a split is listed first, each of its rules under the split's test. The other side follows without
the test, as the first has caught every input that meets it. Where the side that follows is a single leaf, the
first side may leave inputs to it too, and so omit its own rules for that leaf. The best choice at every split
comes from one pass up the tree, by dynamic programming.
"""

from collections.abc import Iterator
from typing import NamedTuple

from xrl_rules.analysis.flat import flat_rules
from xrl_rules.analysis.intervals import Features, interval_of, opposite
from xrl_rules.ir.conditions import TRUE, Atom, Condition, atoms, conjuncts
from xrl_rules.ir.nodes import FAIL, Check, If, Leaf, Node, When, descendants
from xrl_rules.ir.policy import Policy

Outcome = Leaf | Check
"""What a rule does when it matches: give an action, or just succeed or fail."""

MAX_PLANS = 8  # kept for each subtree


class Rule(NamedTuple):
    """A rule of a first-match list. It matches an input on which all of its tests hold."""

    tests: tuple[Condition, ...]
    outcome: Outcome


class _Plan(NamedTuple):
    """A way to list a subtree, but for its last, unconditional rule: `first` under `test`, and then `second`.

    `conditions` and `rules` count what it writes.
    """

    conditions: int
    rules: int
    test: Condition = TRUE
    first: "_Plan | None" = None
    closing: Outcome | None = None  # the last rule of `first`, if it is needed
    second: "_Plan | None" = None


_Plans = dict[Outcome, _Plan]  # the best plan for each outcome that can come last


def order_rules(policy: Policy) -> list[Rule]:
    """Return the policy's tree as a list of rules in which the first match decides. The last rule has no tests."""
    if not _is_decision_tree(policy.root):
        rules = [Rule(tuple(step.test for step in rule.steps()), rule.outcome) for rule in flat_rules(policy)]
        return [*rules, Rule((), FAIL)]
    features = {feature.name: feature for feature in policy.features}
    last, plan = min(_best_plans(policy.root, features).items(), key=_cost)
    return [*_rules_of(plan), Rule((), last)]


def _is_decision_tree(root: Node) -> bool:
    return all(isinstance(node, If | When | Leaf) or node in (FAIL, Check(TRUE)) for node in descendants(root))


def _cost(entry: tuple[Outcome, _Plan]) -> tuple[int, int]:
    _, plan = entry
    return plan.conditions, plan.rules


def _rules_of(plan: _Plan) -> Iterator[Rule]:
    """Yield the rules that a plan writes, in order. A long chain nests its plans too deeply for recursion."""
    pending: list[tuple[tuple[Condition, ...], _Plan | Outcome | None]] = [((), plan)]
    while pending:
        tests, item = pending.pop()
        if isinstance(item, _Plan):
            inner_tests = tests + conjuncts(item.test)
            pending += [(tests, item.second), (inner_tests, item.closing), (inner_tests, item.first)]
        elif item is not None:
            yield Rule(tests, item)


def _best_plans(node: Node, features: Features) -> _Plans:
    """Return the cheapest plans for a subtree, each with a different last outcome."""
    if isinstance(node, Leaf | Check):
        return {node: _Plan(conditions=0, rules=0)}
    chain = If((node,)) if isinstance(node, When) else node
    assert isinstance(chain, If)
    rest = _best_plans(chain.otherwise or FAIL, features)
    for arm in reversed(chain.arms):
        taken = _best_plans(arm.child, features)
        candidates = _join_plans(arm.test, taken, rest)
        if isinstance(arm.test, Atom) or interval_of(arm.test, features):  # then its opposite is as easy to read
            candidates += _join_plans(opposite(arm.test, features), rest, taken)
        rest = {}
        for last, plan in sorted(candidates, key=_cost):
            if len(rest) < MAX_PLANS:
                rest.setdefault(last, plan)
    return rest


def _join_plans(test: Condition, first: _Plans, second: _Plans) -> list[tuple[Outcome, _Plan]]:
    """Return the ways to list one side of a split under the test, and then the other side."""
    test_size = sum(1 for _ in atoms(test))
    closing, best_first = min(first.items(), key=_cost)
    first_rules = best_first.rules + 1
    first_conditions = best_first.conditions + test_size * first_rules
    candidates = []
    for last, after in second.items():
        if after.rules == 0 and last in first:  # both sides end in the same leaf, so one rule serves for both
            inner = first[last]
            candidates.append((last, _Plan(inner.conditions + test_size * inner.rules, inner.rules, test, inner)))
        plan = _Plan(
            conditions=first_conditions + after.conditions,
            rules=first_rules + after.rules,
            test=test,
            first=best_first,
            closing=closing,
            second=after,
        )
        candidates.append((last, plan))
    return candidates
