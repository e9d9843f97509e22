"""The size of a policy, which is how much of it there is to read, and the conditions that count towards it."""

from collections.abc import Iterator
from dataclasses import dataclass

from xrl_rules.ir.conditions import (
    Compare,
    Condition,
    Constant,
    Flag,
    IsMissing,
    Linear,
    MemoryAtom,
    Require,
    Use,
    atoms,
)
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
from xrl_rules.ir.terms import mentions


@dataclass(frozen=True, slots=True)
class Size:
    """The size of a policy.

    Attributes:
        rules: The number of leaves that emit an action.
        conditions: The number of atomic tests.
        terms: How often a feature or a let is mentioned, in a test or in a let.
    """

    rules: int
    conditions: int
    terms: int = 0

    def __str__(self) -> str:
        return f"{count_text(self.rules, 'rule')}, {count_text(self.conditions, 'condition')}"


def count_text(count: int, noun: str) -> str:
    """A number followed by a noun in the singular or the plural, such as `1 rule` or `1,200 rules`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def size(policy: Policy) -> Size:
    """Count the rules of a policy, which are its leaves that emit an action, and its atomic conditions as written.

    The conditions of a `define` count once, where they are written, however often it is used. The spec does not count.
    A comparison of long terms is one condition, so `terms` also counts each mention of a feature or a let in a test or
    in a `let`.

    >>> import xrl_rules as xrl
    >>> size = xrl.size(xrl.parse("if speed > 2 and not clear { brake } else { cruise }"))
    >>> size.rules, size.conditions
    (2, 2)
    >>> print(size)
    2 rules, 2 conditions
    >>> xrl.size(xrl.parse("let spare = income - 2 * debt; when spare < 10: deny")).terms
    3
    """
    conditions = 0
    terms = 0
    sums = [value for let in policy.lets for value in let.values]
    for atom in (atom for condition in written_conditions(policy) for atom in atoms(condition)):
        conditions += not isinstance(atom, (Use, Constant, MemoryAtom, Require))
        if isinstance(atom, (Compare, Flag, IsMissing)):
            terms += 1
        elif isinstance(atom, Linear):
            sums += (atom.left, atom.right)
    terms += sum(1 for term in sums for _ in mentions(term))
    return Size(rules=len(leaves(policy.root)), conditions=conditions, terms=terms)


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
