"""A Markov decision process for reaching a goal, and what its graph settles without any arithmetic."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrl_rules.runner.kernel import kernel
from xrl_rules.verification.explicit import graphs
from xrl_rules.verification.explicit.exploration import Graph
from xrl_rules.verification.explicit.graphs import NONE, Backwards, attractor

LOST, WON, START = range(3)  # the first nodes of every process; the first two have no choices


class Process(NamedTuple):
    """Nodes with choices, and choices with edges, laid out as in a `Graph`.

    Within a choice, the chances of the edges are in proportion to their `weights`. This module only hands those on.
    """

    first_choice: Any
    first_edge: Any
    targets: Any
    weights: Any

    @property
    def node_count(self) -> int:
        return len(self.first_choice) - 1


@dataclass(frozen=True)
class Reduction:
    """A process in which every run ends at `WON` or `LOST`, whatever is chosen, and no edge leads to its own node.

    So its equations have one solution. Its nodes are sorted by strongly connected component, and edges lead only to the
    same component or an earlier one. `first_node` has the first node of each, followed by the number of nodes. `nodes`
    has the node here that has the same chance as each node of the original process.
    """

    process: Process
    first_node: NDArray[np.int32]
    nodes: NDArray[np.int32]


def process_of(graph: Graph, is_goal: NDArray[np.bool_], weights: NDArray[np.float64]) -> Process:
    """The graph as a process in which the goal's edges lead to `WON`. The state s is the node `START + s`."""
    targets = graph.targets + np.int32(START)
    targets[is_goal] = WON
    first_choice = np.concatenate([np.zeros(START, np.int32), graph.first_choice])
    return Process(first_choice, graph.first_edge, targets, weights)


def reduce(process: Process, maximise: bool) -> Reduction:
    """Merge the nodes whose best chance is 0 into `LOST`, those where it is 1 into `WON`, and sort the rest.

    The best chance is the greatest if `maximise` is set, and else the least.
    """
    has_choices = process.first_choice[-1] > process.node_count - START
    maximise = maximise and has_choices  # without choices the two are equal, and the least needs no end components
    backwards = Backwards.of(process.first_choice, process.first_edge, process.targets)
    is_won = np.arange(process.node_count) == WON
    can_win = _attractor(backwards, is_won, needs_all=not maximise)
    nodes = np.arange(process.node_count, dtype=np.int32)
    if maximise:
        nodes = _end_components(process, backwards, can_win)
        process = _merge(process, nodes, process.node_count)
        backwards = Backwards.of(process.first_choice, process.first_edge, process.targets)
    # Each run that can still win now ends, so the chance is 1 wherever the best choices never lead to a chance of 0.
    can_lose = _attractor(backwards, ~can_win, needs_all=maximise)
    del backwards

    is_open = can_win & can_lose
    first = process.first_edge[process.first_choice]
    # The nodes after the first tick are kept even if the start is settled, as they tell which start is the worst.
    roots = np.append(process.targets[first[START] : first[START + 1]], np.int32(START))
    component = graphs.components(first, process.targets, is_open[process.targets], roots[is_open[roots]])
    # Within a component, the states that were found last come first, as most edges lead away from the start.
    first_node, order = graphs.grouped(np.ascontiguousarray(component[::-1]), component.max() + 1)
    sorted_nodes = np.where(can_lose, LOST, WON).astype(np.int32)
    sorted_nodes[process.node_count - 1 - order] = START + np.arange(len(order))
    return Reduction(_merge(process, sorted_nodes, START + len(order)), first_node + START, sorted_nodes[nodes])


def _attractor(backwards: Backwards, seeds: NDArray[np.bool_], needs_all: bool) -> NDArray[np.bool_]:
    """The nodes from which a run can get to the seeds: by some choices or, with `needs_all`, whatever is chosen."""
    is_in: NDArray[np.bool_] = attractor(backwards, seeds, np.zeros(len(backwards.owner), np.bool_), needs_all)
    return is_in


def _end_components(process: Process, backwards: Backwards, can_win: NDArray[np.bool_]) -> NDArray[np.int32]:
    """For each node, the first node of its maximal end component, or else itself.

    An end component is a set of nodes among which the right choices keep a run for ever. They all have the same
    greatest chance, that of the best way out. It is found by dropping each choice that can leave its strongly
    connected component, until none can.
    """
    first = process.first_edge[process.first_choice]
    choice_of_edge = graphs.owners(process.first_edge)
    every_node = np.arange(process.node_count, dtype=np.int32)
    is_dropped = ~can_win[backwards.owner]
    while True:
        attractor(backwards, ~can_win, is_dropped, True)  # drops the choices that lead to a node which has none left
        is_usable = ~is_dropped[choice_of_edge]
        component = graphs.components(first, process.targets, is_usable, every_node)
        leaves = is_usable & (component[process.targets] != component[backwards.owner][choice_of_edge])
        if not leaves.any():
            break
        is_dropped[choice_of_edge[leaves]] = True
    first_member, members = graphs.grouped(component, process.node_count)
    leaders: NDArray[np.int32] = members[first_member[component]]
    return leaders


def _merge(process: Process, nodes: NDArray[np.int32], count: int) -> Process:
    """The process with each node replaced by the one that `nodes` names, and without edges from a node to itself."""
    owner = nodes[graphs.owners(process.first_choice)]
    owner[owner < START] = NONE
    first, choices = graphs.grouped(owner, count)
    first_edge = np.zeros(len(choices) + 1, np.int32)
    merged = Process(np.zeros_like(first), first_edge, np.empty_like(process.targets), np.empty_like(process.weights))
    _gather(process, nodes, first, choices, merged)
    choice_count = merged.first_choice[-1]
    edges = slice(first_edge[choice_count])
    return Process(merged.first_choice, first_edge[: choice_count + 1], merged.targets[edges], merged.weights[edges])


@kernel
def _gather(process: Process, nodes: Any, first: Any, choices: Any, merged: Process) -> None:
    """Fill the merged process, in which the node n has the old choices `choices[first[n] : first[n + 1]]`."""
    choice_count = 0
    edge_count = 0
    for node in range(len(first) - 1):
        for choice in choices[first[node] : first[node + 1]]:
            for edge in range(process.first_edge[choice], process.first_edge[choice + 1]):
                if nodes[process.targets[edge]] != node:
                    merged.targets[edge_count] = nodes[process.targets[edge]]
                    merged.weights[edge_count] = process.weights[edge]
                    edge_count += 1
            if edge_count > merged.first_edge[choice_count]:
                choice_count += 1
                merged.first_edge[choice_count] = edge_count
        merged.first_choice[node + 1] = choice_count
