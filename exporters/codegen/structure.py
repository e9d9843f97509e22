"""A program as nested statements, as a person would write it, and in size linear in the program.

Code that several ways lead to is written once, after the last fork that they all pass: its dominator. Most ways get
there by running off the end of an `if`. The others jump, always forwards.
"""

from collections import defaultdict
from typing import NamedTuple

from xrl_rules.exporters.codegen.control_flow import ControlFlowGraph, Do, Fork, Guard, Return, Simple, negated, targets

DEEPEST = 12  # from here on only the smaller side of a fork is nested, which adds at most log2(size) levels


class If(NamedTuple):
    condition: Guard
    yes: list["Statement"]
    no: list["Statement"]


class Jump(NamedTuple):
    vertex: int


class Label(NamedTuple):
    number: int


Statement = Simple | Return | If | Jump | Label


class Structure:
    """`labels` numbers the vertices that are jumped to, from 1, in the order in which they stand in `body`."""

    def __init__(self, forks: ControlFlowGraph) -> None:
        self._vertices = forks.vertices
        self._joins = {at for at, vertex in forks.vertices.items() if forks.entries[at] > 1 and targets(vertex)}
        self._joins_below: defaultdict[int, list[int]] = defaultdict(list)
        self._sizes = {at: 1 + len(targets(vertex)) for at, vertex in forks.vertices.items()}
        for at, dominator in reversed(self._dominators().items()):
            self._sizes[dominator] += self._sizes[at]
            if at in self._joins:
                self._joins_below[dominator].append(at)
        self._jumped: set[int] = set()
        self.labels: dict[int, int] = {}
        self.body = self._block(forks.entry, None, 0)

    def _dominators(self) -> dict[int, int]:
        sources: defaultdict[int, list[int]] = defaultdict(list)
        found: dict[int, int] = {}
        for at, vertex in self._vertices.items():
            if not (after := targets(vertex)):
                continue
            for other in reversed(sources.pop(at, ())):  # from the nearest, so that the climb is made once
                common = found.get(at, other)
                while common != other:
                    common, other = (found[common], other) if common < other else (common, found[other])
                found[at] = common
            for target in after:
                sources[target].append(at)
        return found

    def _block(self, start: int, follows: int | None, depth: int) -> list[Statement]:
        """The way to a vertex, and all that it dominates. Running off the end leads to `follows`."""
        body: list[Statement] = []
        waiting: list[int] = []
        at = self._towards(start, follows, body)
        while at is not None or waiting:
            at = waiting.pop() if at is None else at
            if at in self._jumped:
                body.append(Label(self.labels.setdefault(at, len(self.labels) + 1)))
            waiting += self._joins_below.get(at, ())
            vertex, after = self._vertices[at], waiting[-1] if waiting else follows
            if isinstance(vertex, Fork):
                at = self._fork(vertex, after, depth, body)
            elif isinstance(vertex, Do):
                body.append(vertex.statement)
                at = self._towards(vertex.then, after, body)
            else:
                body.append(vertex)
                at = None
        return body

    def _towards(self, target: int, after: int | None, body: list[Statement]) -> int | None:
        """The target, if it is to be written right here."""
        if target not in self._joins:
            return target
        if target != after:
            body.append(self._jump(target))
        return None

    def _jump(self, target: int) -> Jump:
        self._jumped.add(target)
        return Jump(target)

    def _fork(self, fork: Fork, after: int | None, depth: int, body: list[Statement]) -> int | None:
        """Nest the smaller side. If that returns, or the nesting is deep, give the larger side to go on with."""
        condition, small, large = fork
        if (self._weight(small), -small) > (self._weight(large), -large):
            condition, small, large = negated(condition), large, small
        nested = self._block(small, after, depth + 1)
        if after is not None and not (nested and isinstance(nested[-1], Return)):
            if depth < DEEPEST:
                body += _either(condition, nested, self._block(large, after, depth + 1))
                return None
            if not (nested and isinstance(nested[-1], Jump)):
                nested.append(self._jump(after))
        body.append(If(condition, nested, []))
        return self._towards(large, after, body)

    def _weight(self, target: int) -> int:
        return 0 if target in self._joins else self._sizes[target]


def _either(condition: Guard, yes: list[Statement], no: list[Statement]) -> list[Statement]:
    """A jump that ends both sides is written once, and an empty side not at all."""
    if yes and no and isinstance(yes[-1], Jump) and isinstance(no[-1], Jump) and yes[-1] == no[-1]:
        return [*_either(condition, yes[:-1], no[:-1]), yes[-1]]
    return [If(condition, yes, no) if yes else If(negated(condition), no, [])]
