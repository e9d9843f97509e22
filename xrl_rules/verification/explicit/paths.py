"""The paths through a graph of states that make counterexamples. Each starts at state 0, and is a list of edges."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrl_rules.verification.explicit import graphs
from xrl_rules.verification.explicit.exploration import Graph

Mask = NDArray[np.bool_]
"""One bool for each edge."""


class Lasso(NamedTuple):
    """A path whose edges from the position `loop_start` on are a loop."""

    edges: list[int]
    loop_start: int


def every_edge(graph: Graph) -> Mask:
    """The mask that leaves out no edge."""
    return np.ones(len(graph.targets), np.bool_)


def path_through(graph: Graph, edge: int) -> list[int]:
    """A shortest path that ends with this edge."""
    return [*_path(graph, every_edge(graph), 0, graph.sources(edge)), edge]


def find_lasso(graph: Graph, usable: Mask, recurring: Mask) -> Lasso | None:
    """A path into a loop of `usable` edges of which one is `recurring`, or None if there is no such loop.

    That edge is as near to the start as it can be, and the loop is the shortest through it.
    """
    component = _components(graph, usable)
    in_a_loop = component[graphs.owners(graph.first_edge_of_state)] == component[graph.targets]
    candidates = in_a_loop & usable & recurring
    if not candidates.any():
        return None
    edge = int(np.argmax(candidates))
    way_in = path_through(graph, edge)
    return Lasso([*way_in, *_path(graph, usable, graph.targets[edge], graph.sources(edge))], len(way_in) - 1)


def longest_paths(graph: Graph, usable: Mask) -> NDArray[np.int32]:
    """For each state, the most usable edges that can follow one another from there. That may be `graphs.ENDLESS`."""
    component = _components(graph, usable)
    _, order = graphs.grouped(component, graph.state_count)
    longest: NDArray[np.int32] = graphs.longest_paths(
        graph.first_edge_of_state, graph.targets, usable, component, order
    )
    return longest


def path_ending_with(graph: Graph, usable: Mask, longest: NDArray[np.int32], length: int) -> list[int]:
    """A shortest path that ends with so many usable edges. `longest_paths` must have found that there is one."""
    state = int(np.argmax(longest >= length))
    edges = _path(graph, every_edge(graph), 0, state)
    for left in reversed(range(length)):
        start, stop = graph.first_edge_of_state[state : state + 2]
        goes_on = usable[start:stop] & (longest[graph.targets[start:stop]] >= left)
        edges.append(int(start + np.argmax(goes_on)))
        state = graph.targets[edges[-1]]
    return edges


def _components(graph: Graph, usable: Mask) -> Any:
    every_state = np.arange(graph.state_count, dtype=np.int32)
    return graphs.components(graph.first_edge_of_state, graph.targets, usable, every_state)


def _path(graph: Graph, usable: Mask, source: int, goal: int) -> list[int]:
    edges = graphs.shortest_path(graph.first_edge_of_state, graph.targets, usable, int(source), int(goal))
    return list(map(int, edges))
