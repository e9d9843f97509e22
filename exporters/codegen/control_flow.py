"""A program as two-way forks, in which the splits that came from an `and` or an `or` are one condition again."""

import math
from collections import Counter
from collections.abc import Container
from typing import NamedTuple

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

MOST_ATOMS = 8
DRAWN, KEPT = -2, -3  # in place of an action: one that is drawn now, and the one emitted earlier or else the default


class Side(NamedTuple):
    """The feature is above the threshold, or at most that. `or_missing` is the answer for a missing value."""

    feature: int
    above: bool
    threshold: float
    or_missing: bool


class Equal(NamedTuple):
    feature: int
    value: float


class Expired(NamedTuple):
    place: int


class Offered(NamedTuple):
    """There is a candidate to draw."""


class Not(NamedTuple):
    operand: Equal | Less | Expired | Offered


class Joined(NamedTuple):
    """With `every`, an `and`; else an `or`. Both stop at the first part that decides."""

    every: bool
    parts: tuple["Guard", ...]
    atoms: int


Guard = Side | Equal | Less | Expired | Offered | Not | Joined


class Give(NamedTuple):
    """Emit an action, and go on."""

    action: int
    rule: int


class Return(NamedTuple):
    status: int
    action: int
    rule: int


Simple = Give | Offer | Write | Ask | Halted


class Do(NamedTuple):
    statement: Simple
    then: int


class Fork(NamedTuple):
    condition: Guard
    yes: int
    no: int


Vertex = Do | Fork | Return


def negated(condition: Guard) -> Guard:
    match condition:
        case Side(feature, above, threshold, or_missing):
            return Side(feature, not above, threshold, not or_missing)
        case Joined(every, parts, atoms):
            return Joined(not every, tuple(map(negated, parts)), atoms)
        case Not(operand):
            return operand
    return Not(condition)


def targets(vertex: Vertex) -> tuple[int, ...]:
    return (vertex.yes, vertex.no) if type(vertex) is Fork else (vertex.then,) if type(vertex) is Do else ()


class ControlFlowGraph:
    """`vertices` has what can be reached from `entry`, each before its targets, which have lower numbers.

    `timers` are the places at which an `Ask` looks at a timer.
    """

    def __init__(self, program: Program, timers: Container[int] = ()) -> None:
        self.program, self.timers = program, timers
        self.entry = _vertex(program.entry)
        self.vertices: dict[int, Vertex] = {}
        self.entries = Counter([self.entry])
        for at in range(program.entry, -1, -1):
            if _vertex(at) in self.entries:
                self._translate(at)
        for number in reversed(list(self.vertices)):
            while type(fork := self.vertices[number]) is Fork and (joined := self._joined(fork)):
                self.vertices[number] = joined

    def _add(self, number: int, vertex: Vertex) -> None:
        self.vertices[number] = vertex
        for target in targets(vertex):
            self.entries[target] += 1

    def _translate(self, at: int) -> None:
        """An instruction becomes a vertex, and sometimes a second one just below it."""
        first, second = _vertex(at), _vertex(at) - 1
        match step := self.program.code[at]:
            case Split() if equality := self._equality(step):
                self._add(first, equality)
            case Split(feature, threshold, low, high, missing):
                if missing in (NOWHERE, low, high):
                    self._add(first, Fork(Side(feature, False, threshold, missing == low), _vertex(low), _vertex(high)))
                    return
                present = _vertex(low) if threshold == math.inf else second
                self._add(first, Fork(Side(feature, True, math.inf, True), _vertex(missing), present))
                if present == second:
                    self._add(second, Fork(Side(feature, False, threshold, False), _vertex(low), _vertex(high)))
            case Emit(action, rule, then):
                self._add(first, self._giving(action, rule, then))
            case Less():
                self._add(first, Fork(step, _vertex(step.yes), _vertex(step.no)))
            case Draw(rule, then, empty):
                self._add(first, Fork(Offered(), second, _vertex(empty)))
                self._add(second, self._giving(DRAWN, rule, then))
            case Stop():
                self._add(first, Return(at, KEPT, NO_RULE))
            case Ask(place, then) if place in self.timers:
                answer = self.program.code[then]
                assert isinstance(answer, Split)
                self._add(first, Fork(Expired(place), _vertex(answer.high), _vertex(answer.low)))
            case _:
                self._add(first, Do(step, _vertex(step.then)))

    def _equality(self, split: Split) -> Fork | None:
        """An `==` is two splits, one just below the value and one at it."""
        after = self.program.code[split.high]
        if not isinstance(after, Split) or after.feature != split.feature or after.high != split.low:
            return None
        lone = after.threshold == self.program.features[split.feature].above(split.threshold)
        if not lone or split.missing not in (NOWHERE, split.low):
            return None
        return Fork(Equal(split.feature, after.threshold), _vertex(after.low), _vertex(split.low))

    def _giving(self, action: int, rule: int, then: int) -> Vertex:
        ends = isinstance(self.program.code[then], Stop)
        return Return(then, action, rule) if ends else Do(Give(action, rule), _vertex(then))

    def _joined(self, fork: Fork) -> Fork | None:
        """The fork together with a next one that nothing else leads to, if the two share a target."""
        for every, near, shared in ((True, fork.yes, fork.no), (False, fork.no, fork.yes)):
            after = self.vertices[near]
            if type(after) is not Fork or self.entries[near] > 1 or shared not in (after.yes, after.no):
                continue
            if shared != (after.no if every else after.yes):
                after = Fork(negated(after.condition), after.no, after.yes)
            both = fork.condition, after.condition
            if (atoms := sum(c.atoms if isinstance(c, Joined) else 1 for c in both)) <= MOST_ATOMS:
                parts = (p for c in both for p in (c.parts if isinstance(c, Joined) and c.every == every else (c,)))
                self.entries[shared] -= 1
                del self.vertices[near]
                return Fork(Joined(every, tuple(parts), atoms), after.yes, after.no)
        return None


def _vertex(position: int) -> int:
    return 2 * position + 1
