"""The small language in which the tick of a control node is defined.

Steps run in order until a `Return`. The lowering turns them into instructions, and the py_trees export prints
them as Python. A register belongs to one node, starts at 0, and keeps its value from tick to tick.

In BehaviorTree.CPP every node has a status, and a parent that resets a child halts it only if that status is running.
For most nodes this needs no register: they run exactly while a task below them does, and halting an idle one changes
nothing. The others keep their status in the register `STATE`. A node that is skipped is one of those, as its status
stays what it was, and most nodes have set theirs to running before they tick a child.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from xrl_rules.ir.conditions import Operator
from xrl_rules.lowering.program import ERROR, FAILURE, RUNNING, SKIPPED, SUCCESS

STATE, CHILD_STATE = "state", "child.state"  # the second is the first child's, which then has to have one
IDLE, ACTIVE, FINISHED = range(3)


class Step:
    __slots__ = ()


Steps = Sequence[Step]


@dataclass(frozen=True, slots=True)
class Tick(Step):
    """Tick a child, and go on with the steps for its status.

    A child that finishes starts afresh when it is next ticked, unless it is kept: then only a `Halt` does that.
    """

    child: int
    success: Steps = ()
    failure: Steps = ()
    running: Steps = ()
    skipped: Steps = ()


@dataclass(frozen=True, slots=True)
class Halt(Step):
    """Reset these children in order, and stop whichever are running."""

    start: int
    stop: int


@dataclass(frozen=True, slots=True)
class Let(Step):
    """Set a register to `value`, plus another register if `source` names one."""

    register: str
    value: int
    source: str | None = None


@dataclass(frozen=True, slots=True)
class Load(Step):
    """Copy a key into a register. If it is missing or beyond the register's range, take the other steps instead."""

    register: str
    key: str
    otherwise: Steps


@dataclass(frozen=True, slots=True)
class Return(Step):
    status: int


@dataclass(frozen=True, slots=True)
class Restart(Step):
    """Start the node's timer."""


@dataclass(frozen=True, slots=True)
class Run(Step):
    """Run one of the node's scripts."""

    script: int


class Is(NamedTuple):
    """A register compared with a number, or with the register that `value` names."""

    register: str
    operator: Operator
    value: int | str


class Holds(NamedTuple):
    """One of the node's tests."""

    test: int


class Expired(NamedTuple):
    """The node's timer has run out. To a proof it may, whenever it is asked."""


@dataclass(frozen=True, slots=True)
class Branch(Step):
    question: Is | Holds | Expired
    yes: Steps
    no: Steps = ()


@dataclass(frozen=True, slots=True)
class Definition:
    """What a node does when it is ticked, when its parent stops or resets it, and `before` each tick of the tree.

    `ranges` has the least and the largest value of each register that is not just 0 or 1. `needs_state` says that the
    node has to know its own status, even if it is never skipped.
    """

    tick: Steps
    halt: Steps
    ranges: dict[str, tuple[int, int]] = field(default_factory=dict)
    needs_state: bool = False
    before: Steps = ()


class Context(NamedTuple):
    """Where a node stands. For each child, whether it can be skipped and whether it has a `STATE`.

    A node is `kept` if its parent may tick it again after it has finished, without resetting it.
    """

    skips: Sequence[bool]
    states: Sequence[bool]
    kept: bool


THROW: Steps = (Return(ERROR),)
SKIP_WHILE_ACTIVE: Steps = (Let(STATE, ACTIVE), Return(SKIPPED))


def with_state(definition: Definition, kept: bool, on_reset: Steps = ()) -> Definition:
    """The definition of a node that keeps its status in `STATE`, and is halted only while that is `ACTIVE`."""
    finished = FINISHED if kept else IDLE
    states = {RUNNING: ACTIVE, SUCCESS: finished, FAILURE: finished}

    def noted(steps: Steps) -> Iterator[Step]:
        for step in steps:
            match step:
                case Return(status) if status in states:
                    yield from (Let(STATE, states[status]), step)
                case Tick(child):
                    blocks = (step.success, step.failure, step.running, step.skipped)
                    yield Tick(child, *(list(noted(block)) for block in blocks))
                case Branch(question, yes, no):
                    yield Branch(question, list(noted(yes)), list(noted(no)))
                case _:
                    yield step

    halt = [when(STATE, "==", ACTIVE, definition.halt), Let(STATE, IDLE), *on_reset]
    ranges = definition.ranges | {STATE: (IDLE, max(ACTIVE, finished))}
    return replace(definition, tick=list(noted(definition.tick)), halt=halt, ranges=ranges, needs_state=True)


def reachable(steps: Steps, skips: Sequence[bool]) -> Iterator[Step]:
    """Every step, but for those that follow a skip which the child cannot give."""
    for step in steps:
        yield step
        if isinstance(step, Tick):
            blocks = (step.success, step.failure, step.running, step.skipped if skips[step.child] else ())
            yield from (inner for block in blocks for inner in reachable(block, skips))
        elif isinstance(step, Branch):
            yield from reachable([*step.yes, *step.no], skips)
        elif isinstance(step, Load):
            yield from reachable(step.otherwise, skips)


def may_return(status: int, definition: Definition, skips: Sequence[bool]) -> bool:
    return any(isinstance(step, Return) and step.status == status for step in reachable(definition.tick, skips))


def passing_on(child: int, finished: Steps = (), running: Steps = ()) -> Tick:
    """Tick the child and return its status, after some more steps."""
    success, failure = ([*finished, Return(status)] for status in (SUCCESS, FAILURE))
    return Tick(child, success, failure, [*running, Return(RUNNING)], [*finished, *SKIP_WHILE_ACTIVE])


def when(register: str, operator: Operator, value: int | str, yes: Steps, no: Steps = ()) -> Branch:
    return Branch(Is(register, operator, value), yes, no)


def only_if(condition: bool, *steps: Step) -> list[Step]:
    """The steps, or none. The condition is known when the node is defined."""
    return list(steps) if condition else []


def add_one(register: str) -> Let:
    return Let(register, 1, register)


def clear(*registers: str) -> list[Step]:
    return [Let(register, 0) for register in registers]
