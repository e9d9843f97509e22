"""The nodes of a policy's tree."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from xrl_rules.errors import XrlError
from xrl_rules.ir.conditions import FALSE, TRUE, Condition, Each, Ref, Require, Sum


@dataclass(frozen=True, slots=True)
class Notes:
    """What the training data said about a leaf. Notes have no meaning at run time.

    `support` is the number of samples that reached the leaf, `purity` the share of them that have its action, and
    `shares` the share of each action.
    """

    support: int | None = None
    purity: float | None = None
    shares: tuple[float, ...] = ()


@dataclass(frozen=True, slots=True)
class Act:
    """A leaf that emits the action at this position in `Policy.actions`. It fails if the action is forbidden."""

    action: int
    notes: Notes | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Option:
    """An option of a `Choose` or a `Prefer`: one action, or each action of a group.

    An action qualifies if `where` holds for it and it is not forbidden. Only a `Choose` looks at the `weight`.
    """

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
    """A leaf that draws one of the actions that qualify, at random and by weight. It fails if none does."""


@dataclass(frozen=True, slots=True)
class Prefer(_Options):
    """A leaf that emits the first action that qualifies. It fails if none does."""


@dataclass(frozen=True, slots=True)
class Check:
    """A node that succeeds if its condition holds, and otherwise fails. It emits no action."""

    test: Condition


@dataclass(frozen=True, slots=True)
class When:
    """A node that ticks its child if its condition holds, and otherwise fails."""

    test: Condition
    child: Node


@dataclass(frozen=True, slots=True)
class If:
    """A node that ticks the first arm whose condition holds, or else `otherwise`. It fails if there is neither."""

    arms: tuple[When, ...]
    otherwise: Node | None = None


@dataclass(frozen=True, slots=True)
class Selector:
    """A node that ticks its children in order until one does not fail. It starts at the first in every tick."""

    children: tuple[Node, ...]
    name: str | None = None


@dataclass(frozen=True, slots=True)
class Sequence:
    """A node that ticks its children in order until one does not succeed. It starts at the first in every tick."""

    children: tuple[Node, ...]
    name: str | None = None


Ports = tuple[tuple[str, str], ...]
"""Attributes that a node had in another tool. They are kept for the way back, and mean nothing here."""

Setting = bool | int | float | str
"""The value of a setting of a control node, such as `times=3`."""


@dataclass(frozen=True, slots=True)
class Task:
    """A node that the user's own code implements. To the policy, the status of each call is a new input."""

    type: str
    name: str | None = None
    ports: Ports = ()


@dataclass(frozen=True, slots=True)
class Either:
    """The value `(test) ? yes : no` in an assignment: `yes` if the condition holds, and otherwise `no`."""

    test: Condition
    yes: AssignedValue
    no: AssignedValue


AssignedValue = float | Sum | Either | None
"""What a key or a variable is set to: a constant, a term, a choice between two values, or None for missing."""


@dataclass(frozen=True, slots=True)
class Assignment:
    """A statement that sets the key or the variable called `target`."""

    target: str
    value: AssignedValue


Script = tuple[Assignment | Require, ...]
"""Statements that run in order."""


@dataclass(frozen=True, slots=True)
class Set:
    """A node that runs a script. It fails at an assignment whose value is missing or outside the target's domain."""

    script: Script


@dataclass(frozen=True, slots=True)
class Control:
    """A control node of one of the kinds in `controls.SHAPES`, such as `parallel` or `retry`.

    Make one with `controls.control`, which checks it. `settings` has only those that differ from their default, and
    `tests` and `scripts` have each condition and script after its role.
    """

    kind: str
    children: tuple[Node, ...]
    settings: tuple[tuple[str, Setting], ...] = ()
    tests: tuple[tuple[str, Condition], ...] = ()
    scripts: tuple[tuple[str, Script], ...] = ()
    name: str | None = None
    ports: Ports = ()


Leaf = Act | Choose | Prefer
"""A node that emits an action. Each leaf is one rule of its policy."""

Node = Leaf | Check | When | If | Selector | Sequence | Task | Set | Control

FAIL = Check(FALSE)


def children(node: Node) -> tuple[Node, ...]:
    """The nodes directly below a node. The arms of an `If` count as `When` nodes."""
    match node:
        case When():
            return (node.child,)
        case If():
            return node.arms if node.otherwise is None else (*node.arms, node.otherwise)
        case Selector() | Sequence() | Control():
            return node.children
    return ()


def statements(node: Node) -> Script:
    """The statements of a `Set`, or of all the scripts of a control node. Any other node has none."""
    if isinstance(node, Control):
        return tuple(statement for _, script in node.scripts for statement in script)
    return node.script if isinstance(node, Set) else ()


def parts_of(value: AssignedValue) -> Iterator[AssignedValue]:
    """An assigned value, followed by both branches of every `Either` in it."""
    yield value
    if isinstance(value, Either):
        yield from parts_of(value.yes)
        yield from parts_of(value.no)


def copied_feature(value: AssignedValue) -> str | None:
    """The name of the feature if an assigned value is just a copy of one, and otherwise None."""
    match value:
        case Sum(((1.0, Ref() as ref),)):
            return ref.name
    return None


def branches(node: If) -> list[Node]:
    """The nodes that an `if` chooses between: the child of each arm, and then the `else` if there is one."""
    nodes = [arm.child for arm in node.arms]
    if node.otherwise is not None:
        nodes.append(node.otherwise)
    return nodes


def descendants(root: Node) -> Iterator[Node]:
    """The root and every node below it, in reading order."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(children(node))


def leaves(root: Node) -> list[Leaf]:
    """The leaves of a tree that emit an action, in reading order. Rule 1 is the first of them."""
    return [node for node in descendants(root) if isinstance(node, Leaf)]


def with_leaves(node: Node, new: Iterator[Node]) -> Node:
    """A copy of a tree in which each leaf that emits, in reading order, is replaced by the next node from `new`."""
    if isinstance(node, Leaf):
        return next(new)
    match node:
        case When(condition, child):
            return When(condition, with_leaves(child, new))
        case If(arms, otherwise):
            new_arms = tuple([When(arm.test, with_leaves(arm.child, new)) for arm in arms])
            return If(new_arms, None if otherwise is None else with_leaves(otherwise, new))
        case Selector() | Sequence() | Control():
            return replace(node, children=tuple([with_leaves(child, new) for child in node.children]))
    return node
