"""The flat view of a policy: a list of rules in which the first match decides."""

from collections.abc import Iterator
from typing import NamedTuple

from xrl_rules.analysis.intervals import Interval, interval_of, merge_intervals, opposite
from xrl_rules.garbage_collection import collector_paused
from xrl_rules.ir.conditions import (
    FALSE,
    TRUE,
    Atom,
    Condition,
    Each,
    IsAllowed,
    Quantified,
    all_of,
    any_of,
    conjuncts,
    negation,
)
from xrl_rules.ir.nodes import (
    FAIL,
    Act,
    Check,
    Choose,
    Control,
    If,
    Leaf,
    Node,
    Option,
    Prefer,
    Selector,
    Sequence,
    Set,
    Task,
    When,
    branches,
    descendants,
)
from xrl_rules.ir.policy import Policy


class _PathStep(NamedTuple):
    """One condition on the way from the root to a node, linked to the one before it.

    Rules share the steps that they have in common, so they take little memory. `interval` is the same condition as an
    interval, if it is one.
    """

    before: "_PathStep | None"
    test: Condition
    interval: Interval | None


class Rule(NamedTuple):
    """One rule of a flat view: if all the conditions on `path` hold, `outcome` decides. A path of None always holds."""

    path: _PathStep | None
    outcome: Leaf | Check

    def steps(self) -> list[_PathStep]:
        """The steps of the path, from the root down. Each has one condition as its `test`."""
        backwards = []
        step = self.path
        while step is not None:
            backwards.append(step)
            step = step.before
        return backwards[::-1]

    def conditions(self) -> list[Condition | Interval]:
        """The conditions that must all hold, from the root down, with all thresholds on one feature as one interval."""
        return merge_intervals(step.interval or step.test for step in self.steps())


@collector_paused()
def flat_rules(policy: Policy) -> list[Rule]:
    """A policy without state as a list of rules, of which the first that matches decides.

    There is one rule for each leaf, in reading order, and a last one if the tree can succeed without acting.
    In a decision tree each rule has its whole path and stands alone. In a selector, or an `if` chain that is
    flat already, a rule leaves out what the rules before it have ruled out.
    """
    flattener = _Flattener(policy)
    rules = list(flattener.rules(policy.root, None, is_last=True))
    succeeds = _success_condition(policy.root)
    if succeeds != FALSE:
        rules.append(Rule(flattener.extend(None, succeeds), Check(TRUE)))
    return rules


def emit_condition(policy: Policy, leaf: Leaf) -> Condition:
    """The condition under which a leaf gives an action: one of its options qualifies, and is not forbidden."""
    if isinstance(leaf, Act) and not policy.forbids:
        return TRUE
    forbidden = {action for forbid in policy.forbids for action in policy.members(forbid.action)}
    options = (Option(leaf.action),) if isinstance(leaf, Act) else leaf.options
    ways = []
    for option in options:
        target = option.action
        allowed: Condition = TRUE
        if not forbidden.isdisjoint(policy.members(target)):
            allowed = IsAllowed(target.variable if isinstance(target, Each) else target)
        qualifies = all_of([option.where, allowed])
        if isinstance(target, Each) and qualifies != TRUE:
            qualifies = Quantified("exists", target, qualifies)
        ways.append(qualifies)
    return any_of(ways)


def always_emits(policy: Policy, node: Node) -> bool:
    """Whether the shape of a subtree alone shows that every tick of it gives an action. No solver is asked."""
    match node:
        case Check() | When() | If(_, None):
            return False
        case If():
            return all(always_emits(policy, child) for child in branches(node))
        case Selector(nodes):
            return bool(nodes) and always_emits(policy, nodes[-1]) and not any(map(_may_succeed, nodes[:-1]))
        case Sequence(nodes):
            return bool(nodes) and always_emits(policy, nodes[0])
    return isinstance(node, Leaf) and emit_condition(policy, node) == TRUE


class _Flattener:
    """Lists the rules of a tree. A rule is tried only if no earlier one matched, so every earlier leaf has failed."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.features = {feature.name: feature for feature in policy.features}

    def extend(self, path: _PathStep | None, condition: Condition) -> _PathStep | None:
        """The path with one more step for each conjunct of the condition."""
        for conjunct in conjuncts(condition):
            path = _PathStep(path, conjunct, interval_of(conjunct, self.features))
        return path

    def rules(self, node: Node, path: _PathStep | None, is_last: bool) -> Iterator[Rule]:
        """The rules for the leaves of a node that is reached by `path`.

        `is_last` says that the tick ends if this node fails, so that a rule may match although its leaf fails.
        """
        match node:
            case When(condition, child):
                yield from self.rules(child, self.extend(path, condition), is_last)
            case If(arms, otherwise):
                is_flat = path is None and all(isinstance(child, Leaf | Check) for child in branches(node))
                for arm in arms:
                    yield from self.rules(arm, path, is_last)
                    if self._needs_negation(arm, is_flat, is_last):
                        path = self.extend(path, opposite(arm.test, self.features))
                if otherwise is not None:
                    yield from self.rules(otherwise, path, is_last)
            case Selector(nodes):
                for position, child in enumerate(nodes):
                    yield from self.rules(child, path, is_last and position == len(nodes) - 1)
                    path = self.extend(path, opposite(_success_condition(child), self.features))
            case Sequence(nodes):
                for child in nodes:
                    yield from self.rules(child, path, is_last)
                    path = self.extend(path, _success_condition(child))
            case Act() | Choose() | Prefer():
                if not is_last:
                    path = self.extend(path, emit_condition(self.policy, node))
                yield Rule(path, node)

    def _needs_negation(self, arm: When, is_flat: bool, is_last: bool) -> bool:
        """Whether the rules that follow an arm of an `if` say that the arm's condition is false.

        They must, unless the arm's own rules match whenever its condition holds. In a decision tree they also do if
        the negation is short, so that each rule stands alone.
        """
        is_short = isinstance(arm.test, Atom) or interval_of(arm.test, self.features) is not None
        if is_short and not is_flat:
            return True
        always_matches = (is_last and isinstance(arm.child, Leaf)) or always_emits(self.policy, arm.child)
        return not always_matches


def _success_condition(node: Node) -> Condition:
    """The condition under which a node succeeds, given that no leaf in it gives an action."""
    match node:
        case Check(condition):
            return condition
        case When(condition, child):
            return all_of([condition, _success_condition(child)])
        case Selector(nodes):
            return any_of([_success_condition(child) for child in nodes])
        case Sequence(nodes):
            return all_of([_success_condition(child) for child in nodes])
        case If(arms, otherwise):
            ways = []
            earlier: list[Condition] = []
            for arm in (*arms, When(TRUE, otherwise or FAIL)):
                arm_succeeds = _success_condition(arm)
                if arm_succeeds != FALSE:
                    ways.append(all_of([*map(negation, earlier), arm_succeeds]))
                earlier.append(arm.test)
            return any_of(ways)
    return FALSE


def _may_succeed(root: Node) -> bool:
    """Whether a subtree has a node that can succeed without giving an action."""
    return any(
        isinstance(node, Check | Task | Set | Control) or (isinstance(node, Sequence) and not node.children)
        for node in descendants(root)
    )
