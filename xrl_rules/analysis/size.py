"""The size of a policy, which is how much of it there is to read, and the conditions that count towards it."""

from collections.abc import Iterator
from dataclasses import dataclass

from xrl_rules.ir.conditions import Condition, Constant, Past, Require, Use, atoms
from xrl_rules.ir.nodes import (
    Check,
    Choose,
    Control,
    Either,
    Node,
    Prefer,
    Set,
    When,
    descendants,
    leaves,
    parts_of,
    statements,
)
from xrl_rules.ir.policy import Policy


@dataclass(frozen=True, slots=True)
class Size:
    """The size of a policy: `rules` is the number of leaves that emit an action, and `conditions` of atomic tests."""

    rules: int
    conditions: int

    def __str__(self) -> str:
        return f"{count_text(self.rules, 'rule')}, {count_text(self.conditions, 'condition')}"


def count_text(count: int, noun: str) -> str:
    """A number followed by a noun in the singular or the plural, such as `1 rule` or `1,200 rules`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def size(policy: Policy) -> Size:
    """Count the rules of a policy, which are its leaves that emit an action, and its atomic conditions as written.

    The conditions of a `define` count once, where they are written, however often it is used. The spec does not count.

    >>> import xrl_rules as xrl
    >>> size = xrl.size(xrl.parse("if speed > 2 and not clear { brake } else { cruise }"))
    >>> size.rules, size.conditions
    (2, 2)
    >>> print(size)
    2 rules, 2 conditions
    """
    written = (atom for condition in written_conditions(policy) for atom in atoms(condition))
    conditions = sum(not isinstance(atom, Use | Constant | Past | Require) for atom in written)
    return Size(rules=len(leaves(policy.root)), conditions=conditions)


def written_conditions(policy: Policy) -> Iterator[Condition]:
    """Every condition in the defines, the forbids and the tree of a policy. Those of its spec are left out."""
    yield from (define.test for define in policy.defines)
    yield from (forbid.test for forbid in policy.forbids)
    yield from tree_conditions(policy.root)


def tree_conditions(root: Node) -> Iterator[Condition]:
    """Every condition in a node and in the nodes below it, in reading order."""
    return (condition for node in descendants(root) for condition in own_conditions(node))


def own_conditions(node: Node) -> list[Condition]:
    """The conditions that stand in the node itself, in its options or in its scripts, and not in its children."""
    if isinstance(node, Control):
        return [*(condition for _, condition in node.tests), *_script_conditions(node)]
    if isinstance(node, Set):
        return list(_script_conditions(node))
    if isinstance(node, Choose | Prefer):
        return [option.where for option in node.options]
    return [node.test] if isinstance(node, When | Check) else []


def _script_conditions(node: Node) -> Iterator[Condition]:
    for statement in statements(node):
        if isinstance(statement, Require):
            yield statement
        else:
            yield from (value.test for value in parts_of(statement.value) if isinstance(value, Either))
