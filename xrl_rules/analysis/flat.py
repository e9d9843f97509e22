"""The flat view of a policy: a list of rules in which the first match decides."""

from collections.abc import Iterator
from typing import NamedTuple

from xrl_rules.analysis.intervals import Bound, bound_of, merged, opposite
from xrl_rules.garbage_collection import collector_paused
from xrl_rules.ir import conditions as c
from xrl_rules.ir.conditions import FALSE, TRUE, Condition, Each, IsAllowed, all_of, any_of, conjuncts, negation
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


class Path(NamedTuple):
    """The conditions on the way to a node. Rules share their common start, so they take little memory."""

    before: "Path | None"
    test: Condition
    bound: Bound | None


class Rule(NamedTuple):
    path: Path | None
    outcome: Leaf | Check

    def steps(self) -> list[Path]:
        steps, step = [], self.path
        while step is not None:
            steps.append(step)
            step = step.before
        return steps[::-1]

    def conditions(self) -> list[Condition | Bound]:
        """What must hold, with the bounds on each feature merged."""
        return merged(step.bound or step.test for step in self.steps())


@collector_paused()
def flat_rules(policy: Policy) -> list[Rule]:
    """One rule for each leaf, in reading order, and a last one if the tree can succeed without acting.

    In a decision tree each rule has its whole path and stands alone. In a selector, or an `if` chain that is
    flat already, a rule leaves out what the rules before it have settled.
    """
    view = _View(policy)
    rules = list(view.rules(policy.root, None, last=True))
    succeeds = view.succeeds(policy.root)
    if succeeds != FALSE:
        rules.append(Rule(view.extend(None, succeeds), Check(TRUE)))
    return rules


def emits(policy: Policy, leaf: Leaf) -> Condition:
    """When the leaf has an action to give."""
    if isinstance(leaf, Act) and not policy.forbids:
        return TRUE
    forbidden = {action for forbid in policy.forbids for action in policy.members(forbid.action)}
    ways = []
    for option in (Option(leaf.action),) if isinstance(leaf, Act) else leaf.options:
        target = option.action
        allowed = IsAllowed(target.variable if isinstance(target, Each) else target)
        test = all_of([option.where, allowed if forbidden.intersection(policy.members(target)) else TRUE])
        ways.append(c.Quantified("exists", target, test) if isinstance(target, Each) and test != TRUE else test)
    return any_of(ways)


def always_emits(policy: Policy, node: Node) -> bool:
    """Whether the shape of the subtree shows that every tick of it gives an action."""
    match node:
        case Check() | When() | If(_, None):
            return False
        case If():
            return all(always_emits(policy, child) for child in branches(node))
        case Selector(nodes):
            return bool(nodes) and always_emits(policy, nodes[-1]) and not any(map(_may_succeed, nodes[:-1]))
        case Sequence(nodes):
            return bool(nodes) and always_emits(policy, nodes[0])
    return isinstance(node, Leaf) and emits(policy, node) == TRUE


class _View:
    """A rule is tried only if no earlier one matched. So wherever it matters, every earlier leaf has failed."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.features = {feature.name: feature for feature in policy.features}

    def extend(self, path: Path | None, test: Condition) -> Path | None:
        for part in conjuncts(test):
            path = Path(path, part, bound_of(part, self.features))
        return path

    def rules(self, node: Node, path: Path | None, last: bool) -> Iterator[Rule]:
        """`last` says that the tick ends if this node fails, so a rule may match although its leaf fails."""
        match node:
            case Check():
                pass
            case When(test, child):
                yield from self.rules(child, self.extend(path, test), last)
            case If(arms, otherwise):
                flat = path is None and all(isinstance(child, Leaf | Check) for child in branches(node))
                for arm in arms:
                    yield from self.rules(arm, path, last)
                    single = bound_of(arm.test, self.features) or isinstance(arm.test, c.Atom)
                    caught = (last and isinstance(arm.child, Leaf)) or always_emits(self.policy, arm.child)
                    if not caught or (single and not flat):
                        path = self.extend(path, opposite(arm.test, self.features))
                if otherwise is not None:
                    yield from self.rules(otherwise, path, last)
            case Selector(nodes) | Sequence(nodes):
                selector = isinstance(node, Selector)
                for at, child in enumerate(nodes):
                    yield from self.rules(child, path, last and (not selector or at == len(nodes) - 1))
                    succeeds = self.succeeds(child)
                    path = self.extend(path, opposite(succeeds, self.features) if selector else succeeds)
            case Act() | Choose() | Prefer():
                yield Rule(path if last else self.extend(path, emits(self.policy, node)), node)

    def succeeds(self, node: Node) -> Condition:
        """When the node succeeds, given that no leaf in it emits."""
        match node:
            case Check(test):
                return test
            case When(test, child):
                return all_of([test, self.succeeds(child)])
            case Selector(nodes):
                return any_of([self.succeeds(child) for child in nodes])
            case Sequence(nodes):
                return all_of([self.succeeds(child) for child in nodes])
            case If(arms, otherwise):
                ways, passed = [], list[Condition]()
                for arm in (*arms, When(TRUE, otherwise or FAIL)):
                    if (inner := self.succeeds(arm)) != FALSE:
                        ways.append(all_of([*map(negation, passed), inner]))
                    passed.append(arm.test)
                return any_of(ways)
        return FALSE


def _may_succeed(node: Node) -> bool:
    return any(
        isinstance(n, Check | Task | Set | Control) or (isinstance(n, Sequence) and not n.children)
        for n in descendants(node)
    )
