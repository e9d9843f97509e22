"""The nodes of a policy's tree."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from xrl_rules.errors import XrlError
from xrl_rules.ir.conditions import FALSE, TRUE, Condition, Each, Require, Sum


@dataclass(frozen=True, slots=True)
class Notes:
    """What the training data said about a leaf. Notes have no meaning at run time."""

    support: int | None = None
    purity: float | None = None
    shares: tuple[float, ...] = ()


@dataclass(frozen=True, slots=True)
class Act:
    action: int
    notes: Notes | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Option:
    """One action, or each action of a group, that qualifies where the test holds."""

    action: int | Each
    where: Condition = TRUE
    weight: int = 1


@dataclass(frozen=True, slots=True)
class _Options:
    options: tuple[Option, ...]
    notes: Notes | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if not self.options:
            raise XrlError(f"{type(self).__name__.lower()} takes at least one option; a leaf that fails is a check")


@dataclass(frozen=True, slots=True)
class Choose(_Options):
    pass


@dataclass(frozen=True, slots=True)
class Prefer(_Options):
    pass


@dataclass(frozen=True, slots=True)
class Check:
    test: Condition


@dataclass(frozen=True, slots=True)
class When:
    test: Condition
    child: Node


@dataclass(frozen=True, slots=True)
class If:
    """Ticks the first arm whose test holds, else `otherwise`, and fails if there is neither."""

    arms: tuple[When, ...]
    otherwise: Node | None = None


@dataclass(frozen=True, slots=True)
class Selector:
    children: tuple[Node, ...]
    name: str | None = None


@dataclass(frozen=True, slots=True)
class Sequence:
    children: tuple[Node, ...]
    name: str | None = None


Ports = tuple[tuple[str, str], ...]
"""Attributes that a node had in another tool. They are kept for the way back, and mean nothing here."""

Setting = bool | int | float | str


@dataclass(frozen=True, slots=True)
class Task:
    """A leaf that someone else implements. Its outcome is an input, a new one at each call."""

    type: str
    name: str | None = None
    ports: Ports = ()


@dataclass(frozen=True, slots=True)
class Either:
    """`(test) ? yes : no`."""

    test: Condition
    yes: Assigned
    no: Assigned


Assigned = float | Sum | Either | None
"""What a key or a variable is set to: a constant, a copy or a sum, one of two such, or None for missing."""


@dataclass(frozen=True, slots=True)
class Assignment:
    target: str
    value: Assigned


Script = tuple[Assignment | Require, ...]


@dataclass(frozen=True, slots=True)
class Set:
    script: Script


@dataclass(frozen=True, slots=True)
class Control:
    """Any other node with children. Make one with `controls.control`, which knows the kinds."""

    kind: str
    children: tuple[Node, ...]
    settings: tuple[tuple[str, Setting], ...] = ()
    tests: tuple[tuple[str, Condition], ...] = ()
    scripts: tuple[tuple[str, Script], ...] = ()
    name: str | None = None
    ports: Ports = ()


Leaf = Act | Choose | Prefer
Node = Leaf | Check | When | If | Selector | Sequence | Task | Set | Control

FAIL = Check(FALSE)


def children(node: Node) -> tuple[Node, ...]:
    """The nodes directly below. The arms of an `If` count as `When` nodes."""
    match node:
        case When():
            return (node.child,)
        case If():
            return node.arms if node.otherwise is None else (*node.arms, node.otherwise)
        case Selector() | Sequence() | Control():
            return node.children
    return ()


def statements(node: Node) -> Script:
    """Those of a `set`, or of all the scripts of a control node."""
    if isinstance(node, Control):
        return tuple(statement for _, script in node.scripts for statement in script)
    return node.script if isinstance(node, Set) else ()


def parts_of(value: Assigned) -> Iterator[Assigned]:
    """The value, and every value within it."""
    yield value
    if isinstance(value, Either):
        yield from parts_of(value.yes)
        yield from parts_of(value.no)


def copied_feature(value: Assigned) -> str | None:
    """The name of the feature, if the value is just that."""
    match value:
        case Sum(((1.0, ref),)) if ref:
            return ref.name
    return None


def branches(node: If) -> list[Node]:
    """What each arm, and the `else`, leads to."""
    return [arm.child for arm in node.arms] + ([] if node.otherwise is None else [node.otherwise])


def descendants(root: Node) -> Iterator[Node]:
    """The root and every node below it, in reading order."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(children(node))


def leaves(root: Node) -> list[Leaf]:
    """The leaves that emit, in reading order. Rule 1 is the first of them."""
    return [node for node in descendants(root) if isinstance(node, Leaf)]


def with_leaves(node: Node, new: Iterator[Node]) -> Node:
    """The tree with other nodes in place of its leaves, in reading order."""
    if isinstance(node, Leaf):
        return next(new)
    match node:
        case When(test, child):
            return When(test, with_leaves(child, new))
        case If(arms, otherwise):
            made = tuple([When(arm.test, with_leaves(arm.child, new)) for arm in arms])
            return If(made, otherwise and with_leaves(otherwise, new))
        case Selector() | Sequence() | Control():
            return replace(node, children=tuple([with_leaves(child, new) for child in node.children]))
    return node
