"""Ordering a decision tree's leaves as a first-match list with few conditions.

One side of a split is listed first, each of its rules under the split's test. The other side follows without
the test, as the first has caught every input that meets it. Where the side that follows is a single leaf, the
first side may leave inputs to it too, and so omit its own rules for that leaf. The best choice at every split
comes from one pass up the tree.
"""

from typing import NamedTuple

from xrl_rules.analysis.flat import flat_rules
from xrl_rules.analysis.intervals import bound_of, opposite
from xrl_rules.ir import conditions as c
from xrl_rules.ir.conditions import TRUE, Condition, conjuncts
from xrl_rules.ir.nodes import FAIL, Check, If, Leaf, Node, When, descendants
from xrl_rules.ir.policy import Policy

Outcome = Leaf | Check
KEPT_ENDINGS = 8


class Rule(NamedTuple):
    tests: tuple[Condition, ...]
    outcome: Outcome


class _Plan(NamedTuple):
    """The rules of a subtree but for the last, unconditional one: `first` under `test`, and then `second`."""

    conditions: int
    rules: int
    test: Condition = TRUE
    first: "_Plan | None" = None
    closing: Outcome | None = None  # the last rule of `first`, if it is needed
    second: "_Plan | None" = None


_Plans = dict[Outcome, _Plan]  # the best plan for each outcome that can come last


def ordered_rules(policy: Policy) -> list[Rule]:
    """Rules in which the first match decides. The last has no tests."""
    nodes = descendants(policy.root)
    if not all(isinstance(node, If | When | Leaf) or node in (FAIL, Check(TRUE)) for node in nodes):
        rules = [Rule(tuple(step.test for step in rule.steps()), rule.outcome) for rule in flat_rules(policy)]
        return [*rules, Rule((), FAIL)]
    last, plan = _best(_Planner(policy).plans(policy.root))
    rules = []
    pending: list[tuple[tuple[Condition, ...], _Plan | Outcome | None]] = [((), last), ((), plan)]
    while pending:
        tests, item = pending.pop()
        if isinstance(item, _Plan):
            inner = tests + conjuncts(item.test)
            pending += [(tests, item.second), (inner, item.closing), (inner, item.first)]
        elif item is not None:
            rules.append(Rule(tests, item))
    return rules


def _best(plans: _Plans) -> tuple[Outcome, _Plan]:
    return min(plans.items(), key=lambda item: item[1][:2])


class _Planner:
    def __init__(self, policy: Policy) -> None:
        self.features = {feature.name: feature for feature in policy.features}

    def plans(self, node: Node) -> _Plans:
        if isinstance(node, Leaf | Check):
            return {node: _Plan(0, 0)}
        chain = If((node,)) if isinstance(node, When) else node
        assert isinstance(chain, If)
        rest = self.plans(chain.otherwise or FAIL)
        for arm in reversed(chain.arms):
            taken = self.plans(arm.child)
            options = [*_joined(arm.test, taken, rest)]
            if isinstance(arm.test, c.Atom) or bound_of(arm.test, self.features):
                options += _joined(opposite(arm.test, self.features), rest, taken)
            rest = {}
            for last, plan in sorted(options, key=lambda item: item[1][:2]):
                if len(rest) < KEPT_ENDINGS:
                    rest.setdefault(last, plan)
        return rest


def _joined(test: Condition, first: _Plans, second: _Plans) -> list[tuple[Outcome, _Plan]]:
    closing, plan = _best(first)
    cost, options = sum(1 for _ in c.atoms(test)), []
    for last, after in second.items():
        if after.rules == 0 and last in first:
            inner = first[last]
            options.append((last, _Plan(inner.conditions + cost * inner.rules, inner.rules, test, inner)))
        conditions, rules = plan.conditions + cost * (plan.rules + 1), plan.rules + 1
        options.append((last, _Plan(conditions + after.conditions, rules + after.rules, test, plan, closing, after)))
    return options
