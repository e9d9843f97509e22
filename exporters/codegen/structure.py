"""Turning a control flow graph into nested `if` statements, as a person would write them.

A join is a vertex that several edges lead to. Its code is written once, after that of its immediate dominator, which
is the last vertex that every path to the join passes. Most paths get there by running off the end of an `if`. The
others need a goto, which always leads forwards.
"""

from collections import defaultdict
from typing import NamedTuple

from xrl_rules.exporters.codegen.control_flow import (
    ControlFlowGraph,
    EndTick,
    Fork,
    Operation,
    SimpleStatement,
    targets,
)
from xrl_rules.exporters.codegen.guards import Guard, negate

MAX_NESTING = 12  # from this depth on only the smaller side of a fork is nested, which adds at most log2(size) levels


class IfStatement(NamedTuple):
    """Execute the block `yes` if the guard holds, and else the block `no`. Either block may be empty."""

    guard: Guard
    yes: "Block"
    no: "Block"


class Goto(NamedTuple):
    """Jump forwards to the label of a vertex."""

    vertex: int


class GotoLabel(NamedTuple):
    """The point that gotos jump to. Labels are numbered from 1, in the order in which they stand in the code."""

    number: int


Block = list[SimpleStatement | EndTick | IfStatement | Goto | GotoLabel]


class StructuredCode(NamedTuple):
    """The statements of one tick, and the number of the label of each vertex that a goto jumps to."""

    body: Block
    labels: dict[int, int]


def structure_control_flow(graph: ControlFlowGraph) -> StructuredCode:
    """Return nested statements that do what the graph does. Their size is linear in the size of the graph."""
    builder = _BlockBuilder(graph)
    body = builder.block(graph.entry, fall_through=None, depth=0)
    return StructuredCode(body, builder.labels)


def _immediate_dominators(graph: ControlFlowGraph) -> dict[int, int]:
    """Return the immediate dominator of each vertex but the entry and the exits, in topological order."""
    predecessors: defaultdict[int, list[int]] = defaultdict(list)
    dominators: dict[int, int] = {}
    for number, vertex in graph.vertices.items():
        successors = targets(vertex)
        if not successors:
            continue
        # The dominator is the common ancestor of the predecessors. Starting at the nearest climbs each path only once.
        for other in reversed(predecessors.pop(number, ())):
            ancestor = dominators.get(number, other)
            while ancestor != other:
                if ancestor < other:
                    ancestor = dominators[ancestor]
                else:
                    other = dominators[other]
            dominators[number] = ancestor
        for successor in successors:
            predecessors[successor].append(number)
    return dominators


class _BlockBuilder:
    """Writes the blocks of one graph. `fall_through` is always the vertex that running off a block's end leads to."""

    def __init__(self, graph: ControlFlowGraph) -> None:
        self._vertices = graph.vertices
        # An exit is a single statement, so it is repeated wherever it is needed and does not count as a join.
        self._joins = {
            number for number, vertex in graph.vertices.items() if graph.in_degree[number] > 1 and targets(vertex)
        }
        self._dominated_joins: defaultdict[int, list[int]] = defaultdict(list)
        # The size of a vertex is about the number of statements that it dominates.
        self._sizes = {number: 1 + len(targets(vertex)) for number, vertex in graph.vertices.items()}
        for number, dominator in reversed(_immediate_dominators(graph).items()):
            self._sizes[dominator] += self._sizes[number]
            if number in self._joins:
                self._dominated_joins[dominator].append(number)
        self._goto_targets: set[int] = set()
        self.labels: dict[int, int] = {}

    def block(self, start: int, fall_through: int | None, depth: int) -> Block:
        """Return the statements for an edge to the vertex `start`, with all the code that only this edge leads to."""
        block: Block = []
        pending_joins: list[int] = []
        number = self._follow_edge(start, fall_through, block)
        while number is not None or pending_joins:
            if number is None:
                number = pending_joins.pop()
            if number in self._goto_targets:
                label = self.labels.setdefault(number, len(self.labels) + 1)
                block.append(GotoLabel(label))
            pending_joins += self._dominated_joins.get(number, ())
            following = pending_joins[-1] if pending_joins else fall_through
            vertex = self._vertices[number]
            if isinstance(vertex, Fork):
                number = self._add_fork(vertex, following, depth, block)
            elif isinstance(vertex, Operation):
                block.append(vertex.statement)
                number = self._follow_edge(vertex.then, following, block)
            else:
                block.append(vertex)
                number = None
        return block

    def _follow_edge(self, target: int, fall_through: int | None, block: Block) -> int | None:
        """Return the target if its code belongs right here. For a join, add a goto if one is needed and return None."""
        if target not in self._joins:
            return target
        if target != fall_through:
            block.append(self._goto(target))
        return None

    def _goto(self, target: int) -> Goto:
        self._goto_targets.add(target)
        return Goto(target)

    def _add_fork(self, fork: Fork, fall_through: int | None, depth: int, block: Block) -> int | None:
        """Add an `if` for a fork, and return the vertex to write next in the same block, if there is one.

        The smaller side is nested. The larger side becomes an `else` only if the smaller side would run on into it,
        and the nesting is not yet deep.
        """
        guard, smaller, larger = fork
        if (self._inline_size(smaller), -smaller) > (self._inline_size(larger), -larger):
            guard = negate(guard)
            smaller, larger = larger, smaller
        nested = self.block(smaller, fall_through, depth + 1)
        last = nested[-1] if nested else None
        if fall_through is not None and not isinstance(last, EndTick):
            if depth < MAX_NESTING:
                block += _if_else(guard, nested, self.block(larger, fall_through, depth + 1))
                return None
            if not isinstance(last, Goto):
                nested.append(self._goto(fall_through))
        block.append(IfStatement(guard, nested, []))
        return self._follow_edge(larger, fall_through, block)

    def _inline_size(self, target: int) -> int:
        """Return how much code an edge to the target brings with it. The code of a join stands elsewhere."""
        return 0 if target in self._joins else self._sizes[target]


def _if_else(guard: Guard, yes: Block, no: Block) -> Block:
    """Return an `if` with two sides. A goto that ends both is written once after it, and an empty side is left out."""
    if yes and no and isinstance(yes[-1], Goto) and isinstance(no[-1], Goto) and yes[-1] == no[-1]:
        return [*_if_else(guard, yes[:-1], no[:-1]), yes[-1]]
    if yes:
        return [IfStatement(guard, yes, no)]
    return [IfStatement(negate(guard), no, [])]
