"""The small language in which the tick of a control node is defined.

Steps run in order until a `Return`. The lowering turns them into instructions, and the py_trees export prints
them as Python. A register belongs to one node, starts at 0, and keeps its value from tick to tick.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from xrl_rules.ir.conditions import Operator
from xrl_rules.lowering.program import ERROR, SKIPPED


class Step:
    __slots__ = ()


Steps = Sequence[Step]


@dataclass(frozen=True, slots=True)
class Tick(Step):
    """Tick a child, and go on with the steps for its status.

    A child that finishes starts afresh when it is next ticked, unless the node keeps it: then only a `Halt` does.
    """

    child: int
    success: Steps = ()
    failure: Steps = ()
    running: Steps = ()
    skipped: Steps = ()


@dataclass(frozen=True, slots=True)
class Halt(Step):
    """Stop whichever of these children are running, in order."""

    start: int
    stop: int


@dataclass(frozen=True, slots=True)
class Let(Step):
    """Set a register to `value`, plus another register if `source` names one."""

    register: str
    value: int
    source: str | None = None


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
    register: str
    operator: Operator
    value: int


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
    """`halt` runs when the parent stops or resets the node, whether it was running or not.

    `registers` gives the largest value of each that can exceed 1. `keeps` lists the children that it keeps.
    """

    tick: Steps
    halt: Steps
    registers: dict[str, int] = field(default_factory=dict)
    keeps: Sequence[int] = ()


def reachable(steps: Steps, skips: Sequence[bool]) -> Iterator[Step]:
    """Every step, but for those that follow a skip which the child cannot give."""
    for step in steps:
        yield step
        if isinstance(step, Tick):
            blocks = (step.success, step.failure, step.running, step.skipped if skips[step.child] else ())
            yield from (inner for block in blocks for inner in reachable(block, skips))
        elif isinstance(step, Branch):
            yield from reachable([*step.yes, *step.no], skips)


def may_skip(definition: Definition, skips: Sequence[bool]) -> bool:
    return any(isinstance(step, Return) and step.status == SKIPPED for step in reachable(definition.tick, skips))


def may_err(definition: Definition, skips: Sequence[bool]) -> bool:
    """Whether a child that is skipped can make the node end the whole tick with an error."""
    ticks = (step for step in reachable(definition.tick, skips) if isinstance(step, Tick))
    return any(skips[tick.child] and Return(ERROR) in tick.skipped for tick in ticks)


def when(register: str, operator: Operator, value: int, yes: Steps, no: Steps = ()) -> Branch:
    return Branch(Is(register, operator, value), yes, no)


def add_one(register: str) -> Let:
    return Let(register, 1, register)


def clear(*registers: str) -> list[Step]:
    return [Let(register, 0) for register in registers]
