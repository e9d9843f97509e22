"""How much of a policy there is to read."""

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
    rules: int
    conditions: int

    def __str__(self) -> str:
        return f"{counted(self.rules, 'rule')}, {counted(self.conditions, 'condition')}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def size(policy: Policy) -> Size:
    """Count the leaves that emit, and the atomic tests as written.

    The tests of a `define` count once, where they are written; its name counts for nothing.
    """
    written = (atom for test in written_tests(policy) for atom in atoms(test))
    return Size(
        len(leaves(policy.root)), sum(not isinstance(atom, Use | Constant | Past | Require) for atom in written)
    )


def written_tests(policy: Policy) -> Iterator[Condition]:
    """Every test in the policy, apart from its spec."""
    yield from (define.test for define in policy.defines)
    yield from (forbid.test for forbid in policy.forbids)
    yield from tree_tests(policy.root)


def tree_tests(root: Node) -> Iterator[Condition]:
    return (test for node in descendants(root) for test in own_tests(node))


def own_tests(node: Node) -> list[Condition]:
    if isinstance(node, Control):
        return [*(test for _, test in node.tests), *_script_tests(node)]
    if isinstance(node, Set):
        return list(_script_tests(node))
    if isinstance(node, Choose | Prefer):
        return [option.where for option in node.options]
    return [node.test] if isinstance(node, When | Check) else []


def _script_tests(node: Node) -> Iterator[Condition]:
    for statement in statements(node):
        if isinstance(statement, Require):
            yield statement
        else:
            yield from (value.test for value in parts_of(statement.value) if isinstance(value, Either))
