"""The control flow graph of a `Program`. This is the only code in the exporters that follows a program's jumps.

Lowering breaks each `and`, `or` and `==` into single threshold splits. The graph joins those up again, so that
generated code has conditions like the ones that the policy's author wrote.
"""

import math
from collections import Counter
from collections.abc import Container
from typing import NamedTuple

from xrl_rules.exporters.codegen.guards import (
    EqualityTest,
    Guard,
    HasCandidates,
    ThresholdTest,
    TimerExpired,
    combine,
    negate,
)
from xrl_rules.lowering.program import (
    NO_RULE,
    NOWHERE,
    Ask,
    Draw,
    Emit,
    Halted,
    Less,
    Offer,
    Program,
    Split,
    Stop,
    Write,
)

MAX_ATOMS = 8  # simple tests in one guard

# These stand in place of an action's index.
DRAWN_ACTION = -2  # one that is drawn now from the candidates
CURRENT_ACTION = -3  # the one emitted earlier in the tick, or else the default


class SetAction(NamedTuple):
    """Emit an action and carry on with the tick. `rule` identifies the leaf, as in the instruction `Emit`."""

    action: int
    rule: int


class EndTick(NamedTuple):
    """Return a status and an action. `rule` identifies the leaf that gives the action, or is `NO_RULE`."""

    status: int
    action: int
    rule: int


SimpleStatement = SetAction | Offer | Write | Ask | Halted


class Operation(NamedTuple):
    """A vertex that executes one statement and goes on to the vertex `then`."""

    statement: SimpleStatement
    then: int


class Fork(NamedTuple):
    """A vertex that goes on to the vertex `yes` if its guard holds, and else to `no`."""

    guard: Guard
    yes: int
    no: int


Vertex = Operation | Fork | EndTick


def targets(vertex: Vertex) -> tuple[int, ...]:
    """Return the numbers of the vertices that can come directly after this one."""
    if type(vertex) is Fork:
        return vertex.yes, vertex.no
    if type(vertex) is Operation:
        return (vertex.then,)
    return ()


class ControlFlowGraph:
    """The reachable part of a program as an acyclic graph of two-way forks, operations and exits.

    `vertices` maps numbers to vertices in topological order, starting at `entry`. Every edge leads to a lower number.
    `in_degree` counts the edges into each vertex. The argument `timers` has the numbers of the nodes at which an `Ask`
    instruction consults a timer, and not a task.
    """

    def __init__(self, program: Program, timers: Container[int] = ()) -> None:
        self._program = program
        self._timers = timers
        self.entry = _vertex_number(program.entry)
        self.vertices: dict[int, Vertex] = {}
        self.in_degree = Counter([self.entry])
        for position in range(program.entry, -1, -1):
            if _vertex_number(position) in self.in_degree:
                self._translate(position)
        for number in reversed(list(self.vertices)):
            while self._merge_with_next_fork(number):
                pass

    def statuses(self) -> set[int]:
        """Return the statuses with which a tick can end."""
        return {vertex.status for vertex in self.vertices.values() if isinstance(vertex, EndTick)}

    def sets_action(self) -> bool:
        """Return whether a tick can carry on after it emits an action, so that the action needs a variable."""
        operations = (vertex for vertex in self.vertices.values() if isinstance(vertex, Operation))
        return any(isinstance(operation.statement, SetAction) for operation in operations)

    def has_draws(self) -> bool:
        """Return whether the program has an instruction that draws an action at random."""
        return any(isinstance(instruction, Draw) for instruction in self._program.code)

    def split_counts(self) -> Counter[int]:
        """Return how many of the program's instructions compare each feature with a threshold."""
        return Counter(instruction.feature for instruction in self._program.code if isinstance(instruction, Split))

    def _add(self, number: int, vertex: Vertex) -> None:
        self.vertices[number] = vertex
        for target in targets(vertex):
            self.in_degree[target] += 1

    def _translate(self, position: int) -> None:
        """Add the vertex for one instruction. A three-way split and a draw each need a second vertex."""
        number = _vertex_number(position)
        instruction = self._program.code[position]
        match instruction:
            case Split():
                self._translate_split(number, instruction)
            case Emit(action, rule, then):
                self._add(number, self._emission(action, rule, then))
            case Less():
                self._add(number, _fork(instruction, instruction.yes, instruction.no))
            case Draw(rule, then, empty):
                self._add(number, Fork(HasCandidates(), number - 1, _vertex_number(empty)))
                self._add(number - 1, self._emission(DRAWN_ACTION, rule, then))
            case Stop():
                self._add(number, EndTick(position, CURRENT_ACTION, NO_RULE))  # a stop's position is its status
            case Ask(place, then) if place in self._timers:
                split_on_answer = self._program.code[then]
                assert isinstance(split_on_answer, Split)
                self._add(number, _fork(TimerExpired(place), split_on_answer.high, split_on_answer.low))
            case _:
                self._add(number, Operation(instruction, _vertex_number(instruction.then)))

    def _translate_split(self, number: int, split: Split) -> None:
        if equality := self._equality_fork(split):
            self._add(number, equality)
            return
        feature, threshold, low, high, missing = split
        at_most = ThresholdTest(feature, above=False, threshold=threshold, if_missing=missing == low)
        if missing in (NOWHERE, low, high):
            self._add(number, _fork(at_most, low, high))
            return
        is_missing = ThresholdTest(feature, above=True, threshold=math.inf, if_missing=True)
        if threshold == math.inf:
            self._add(number, _fork(is_missing, missing, low))
        else:
            self._add(number, Fork(is_missing, _vertex_number(missing), number - 1))
            self._add(number - 1, _fork(at_most, low, high))

    def _equality_fork(self, split: Split) -> Fork | None:
        """Recognize a lowered `==`, which is a split just below the value and then a split at the value."""
        second = self._program.code[split.high]
        if not isinstance(second, Split) or second.feature != split.feature or second.high != split.low:
            return None
        next_value = self._program.features[split.feature].above(split.threshold)
        if second.threshold != next_value or split.missing not in (NOWHERE, split.low):
            return None
        return _fork(EqualityTest(split.feature, second.threshold), second.low, split.low)

    def _emission(self, action: int, rule: int, then: int) -> Vertex:
        """Return the vertex that emits an action. If the tick stops right afterwards, the vertex also ends the tick."""
        if isinstance(self._program.code[then], Stop):
            return EndTick(then, action, rule)
        return Operation(SetAction(action, rule), _vertex_number(then))

    def _merge_with_next_fork(self, number: int) -> bool:
        """Join a fork and a following one into an `and` or an `or`, and return whether that was possible.

        The two forks must share a target, and no other edge may lead to the second.
        """
        fork = self.vertices[number]
        if type(fork) is not Fork:
            return False
        for is_and, next_number, shared in ((True, fork.yes, fork.no), (False, fork.no, fork.yes)):
            second = self.vertices[next_number]
            if type(second) is not Fork or self.in_degree[next_number] > 1 or shared not in (second.yes, second.no):
                continue
            if shared != (second.no if is_and else second.yes):
                second = Fork(negate(second.guard), second.no, second.yes)
            guard = combine(fork.guard, second.guard, is_and=is_and)
            if guard.atoms <= MAX_ATOMS:
                self.vertices[number] = Fork(guard, second.yes, second.no)
                self.in_degree[shared] -= 1
                del self.vertices[next_number]
                return True
        return False


def _vertex_number(position: int) -> int:
    """Number the vertex of the instruction at a position. The number just below stays free for a second vertex."""
    return 2 * position + 1


def _fork(guard: Guard, yes: int, no: int) -> Fork:
    """Return a fork to the instructions at two positions."""
    return Fork(guard, _vertex_number(yes), _vertex_number(no))
