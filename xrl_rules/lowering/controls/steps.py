"""The small language in which the tick of a control node is defined.

Steps run in order until a `Return`. The lowering turns them into instructions, and the py_trees export prints
them as Python. A register is a whole number that belongs to one node, starts at 0, and lasts from tick to tick.

In BehaviorTree.CPP every node has a status, and a parent that resets a child halts it only if that status is running.
Most nodes need no register for this: they run exactly while a task below them does, and halting an idle one changes
nothing. The others keep their status in the register `STATE`. A node that can be skipped is one of those: a skip leaves
its status as it was, and most nodes have set theirs to running before they tick a child.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from xrl_rules.ir.conditions import Operator
from xrl_rules.lowering.program import ERROR, FAILURE, RUNNING, SKIPPED, SUCCESS

STATE = "state"
CHILD_STATE = "child.state"  # the `STATE` of the first child, which then has to have one
IDLE, ACTIVE, FINISHED = range(3)  # the values of `STATE`

Settings = dict[str, Any]
"""Every setting of a control node, by name."""


class ControlStep:
    """One statement in the definition of a control node."""

    __slots__ = ()


Steps = Sequence[ControlStep]


@dataclass(frozen=True, slots=True)
class Tick(ControlStep):
    """Tick the child at a position, and go on with the steps for the status that it returns.

    A child that finishes starts afresh when it is next ticked, unless it is kept: then only a `Halt` resets it.
    """

    child: int
    success: Steps = ()
    failure: Steps = ()
    running: Steps = ()
    skipped: Steps = ()


@dataclass(frozen=True, slots=True)
class Halt(ControlStep):
    """Reset the children at the positions from `start` up to, but not including, `stop`. Those that run are stopped."""

    start: int
    stop: int


@dataclass(frozen=True, slots=True)
class Let(ControlStep):
    """Set a register to `value`, plus another register if `source` names one."""

    register: str
    value: int
    source: str | None = None


@dataclass(frozen=True, slots=True)
class Load(ControlStep):
    """Copy a key into a register. If the key is missing or beyond the register's range, take the steps `otherwise`."""

    register: str
    key: str
    otherwise: Steps


@dataclass(frozen=True, slots=True)
class Return(ControlStep):
    """End the node's tick with a status."""

    status: int


@dataclass(frozen=True, slots=True)
class Restart(ControlStep):
    """Start the node's timer."""


@dataclass(frozen=True, slots=True)
class RunScript(ControlStep):
    """Run the node's script at this position."""

    script: int


class Is(NamedTuple):
    """The question whether a register compares so with a number, or with the register that `value` names."""

    register: str
    operator: Operator
    value: int | str


class Holds(NamedTuple):
    """The question whether the node's condition at this position holds."""

    test: int


class Expired(NamedTuple):
    """The question whether the node's timer has run out. A proof allows for both answers, whenever it is asked."""


@dataclass(frozen=True, slots=True)
class Branch(ControlStep):
    """Take the steps `yes` if the answer to the question is yes, and otherwise the steps `no`."""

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
    """What a node's definition needs to know of the nodes around it.

    For each child, `skips` says whether it can be skipped, and `states` whether it has a `STATE` register.
    The node is `kept` if its parent may tick it again after it has finished, without resetting it.
    """

    skips: Sequence[bool]
    states: Sequence[bool]
    kept: bool

    @property
    def child_count(self) -> int:
        return len(self.skips)


THROW: Steps = (Return(ERROR),)  # where BehaviorTree.CPP throws an exception
SKIP_WHILE_ACTIVE: Steps = (Let(STATE, ACTIVE), Return(SKIPPED))


def with_state(definition: Definition, kept: bool, on_reset: Steps = ()) -> Definition:
    """The definition, changed so that the node keeps its status in `STATE` and is halted only while it is `ACTIVE`.

    The steps `on_reset` are taken at every reset, whether the node was running or not.
    """
    finished = FINISHED if kept else IDLE
    tick = _record_state(definition.tick, {RUNNING: ACTIVE, SUCCESS: finished, FAILURE: finished})
    halt = [when(STATE, "==", ACTIVE, definition.halt), Let(STATE, IDLE), *on_reset]
    ranges = definition.ranges | {STATE: (IDLE, max(ACTIVE, finished))}
    return replace(definition, tick=tick, halt=halt, ranges=ranges, needs_state=True)


def _record_state(steps: Steps, states: dict[int, int]) -> list[ControlStep]:
    """The steps, with `STATE` set before each `Return` of a status that `states` has a value for."""
    result: list[ControlStep] = []
    for step in steps:
        match step:
            case Return(status) if status in states:
                result += [Let(STATE, states[status]), step]
            case Tick(child):
                blocks = (step.success, step.failure, step.running, step.skipped)
                result.append(Tick(child, *(_record_state(block, states) for block in blocks)))
            case Branch(question, yes, no):
                result.append(Branch(question, _record_state(yes, states), _record_state(no, states)))
            case _:
                result.append(step)
    return result


def reachable(steps: Steps, skips: Sequence[bool]) -> Iterator[ControlStep]:
    """Every step, nested ones too, that can be taken. `skips` says for each child whether it can be skipped."""
    for step in steps:
        yield step
        if isinstance(step, Tick):
            yield from reachable([*step.success, *step.failure, *step.running], skips)
            if skips[step.child]:
                yield from reachable(step.skipped, skips)
        elif isinstance(step, Branch):
            yield from reachable([*step.yes, *step.no], skips)
        elif isinstance(step, Load):
            yield from reachable(step.otherwise, skips)


def may_return(status: int, definition: Definition, skips: Sequence[bool]) -> bool:
    """Whether a tick of the node can return this status. `skips` says for each child whether it can be skipped."""
    return any(isinstance(step, Return) and step.status == status for step in reachable(definition.tick, skips))


def tick_and_return(child: int, finished: Steps = (), running: Steps = ()) -> Tick:
    """Tick a child and return its status. First take the steps `running` if it runs, and otherwise those `finished`."""
    return Tick(
        child,
        success=[*finished, Return(SUCCESS)],
        failure=[*finished, Return(FAILURE)],
        running=[*running, Return(RUNNING)],
        skipped=[*finished, *SKIP_WHILE_ACTIVE],
    )


def other_outcome(status: int) -> int:
    """`FAILURE` for `SUCCESS`, and `SUCCESS` for `FAILURE`."""
    return FAILURE if status == SUCCESS else SUCCESS


def when(register: str, operator: Operator, value: int | str, yes: Steps, no: Steps = ()) -> Branch:
    """A `Branch` on the comparison of a register with a number, or with the register that `value` names."""
    return Branch(Is(register, operator, value), yes, no)


def only_if(condition: bool, *steps: ControlStep) -> list[ControlStep]:
    """The steps if the condition is true, and otherwise none. This is decided once, when the node is defined."""
    return list(steps) if condition else []


def add_one(register: str) -> Let:
    """The step that adds 1 to a register."""
    return Let(register, 1, register)


def clear(*registers: str) -> list[ControlStep]:
    """The steps that set these registers to 0."""
    return [Let(register, 0) for register in registers]
