"""Compiled algorithms on graphs.

A graph is given as `first`, the first edge of each state followed by the number of edges, and `targets`, the state
after each edge. Only the edges that are `usable` count. Each algorithm takes time in proportion to the graph's size.
"""

from typing import Any, NamedTuple

import numpy as np

from xrl_rules.runner.kernel import kernel

NONE = -1
ENDLESS = 2**31 - 1


@kernel
def components(first: Any, targets: Any, usable: Any, roots: Any) -> Any:
    """The number of each state's strongly connected component, or `NONE` for a state that the roots do not reach.

    No edge leads to a component with a higher number. This is Tarjan's algorithm, with its own stack.
    """
    count = len(first) - 1
    component = np.full(count, NONE, np.int32)
    lowest = np.zeros(count, np.int32)  # the earliest open state that it reaches; 0 before its visit, ENDLESS after
    open_states = np.empty(count, np.int32)
    path = np.empty((count, 3), np.int32)  # of the search: a state, its next edge, and its place among the open states
    open_count = 0
    found = 0
    for root in roots:
        depth = 0
        entering = root if lowest[root] == 0 else NONE
        while depth or entering != NONE:
            if entering != NONE:
                open_states[open_count] = entering
                open_count += 1
                lowest[entering] = open_count
                path[depth, 0] = entering
                path[depth, 1] = first[entering]
                path[depth, 2] = open_count
                depth += 1
                entering = NONE
            state = path[depth - 1, 0]
            for edge in range(path[depth - 1, 1], first[state + 1]):
                if usable[edge]:
                    if lowest[targets[edge]] == 0:
                        entering = targets[edge]
                        path[depth - 1, 1] = edge
                        break
                    lowest[state] = min(lowest[state], lowest[targets[edge]])
            if entering == NONE:
                depth -= 1
                if lowest[state] == path[depth, 2]:
                    for member in open_states[path[depth, 2] - 1 : open_count]:
                        component[member] = found
                        lowest[member] = ENDLESS
                    open_count = path[depth, 2] - 1
                    found += 1
    return component


@kernel
def shortest_path(first: Any, targets: Any, usable: Any, source: int, goal: int) -> Any:
    """The edges of a shortest path from one state to another, which it must be able to reach."""
    count = len(first) - 1
    arrival = np.full(count, NONE, np.int32)  # the edge by which each state was first reached
    previous = np.empty(count, np.int32)
    queue = np.empty(count, np.int32)
    queue[0] = source
    searched = 0
    queued = 1
    while goal != source and arrival[goal] == NONE:
        state = queue[searched]
        searched += 1
        for edge in range(first[state], first[state + 1]):
            target = targets[edge]
            if usable[edge] and arrival[target] == NONE and target != source:
                arrival[target] = edge
                previous[target] = state
                queue[queued] = target
                queued += 1
    length = 0
    while goal != source:
        queue[length] = arrival[goal]
        length += 1
        goal = previous[goal]
    return queue[:length][::-1]


@kernel
def longest_paths(first: Any, targets: Any, usable: Any, component: Any, order: Any) -> Any:
    """For each state, the most edges that a path from it can have, or `ENDLESS`. `order` sorts them by component."""
    longest = np.zeros(len(order), np.int32)
    for state in order:
        for edge in range(first[state], first[state + 1]):
            if usable[edge]:
                target = targets[edge]
                is_endless = component[target] == component[state] or longest[target] == ENDLESS
                longest[state] = max(longest[state], ENDLESS if is_endless else longest[target] + 1)
    return longest


@kernel
def grouped(keys: Any, count: int) -> tuple[Any, Any]:
    """A counting sort of the positions of keys below `count`. Negative keys are left out.

    It gives `first` and `order`, so that the positions with the key k are `order[first[k] : first[k + 1]]`.
    """
    first = np.zeros(count + 2, np.int32)
    for key in keys:
        if key >= 0:
            first[key + 2] += 1
    for key in range(2, count + 2):
        first[key] += first[key - 1]
    order = np.empty(first[-1], np.int32)
    for position in range(len(keys)):
        if keys[position] >= 0:
            order[first[keys[position] + 1]] = position
            first[keys[position] + 1] += 1
    return first[:-1], order


@kernel
def owners(first: Any) -> Any:
    """For each item, the group that it is in, given the first item of each group followed by the number of items."""
    owner = np.empty(first[-1], np.int32)
    for group in range(len(first) - 1):
        for item in range(first[group], first[group + 1]):
            owner[item] = group
    return owner


class Backwards(NamedTuple):
    """States with choices, and choices with edges, arranged to be followed backwards.

    The choices with an edge to the state s are `choices[first[s] : first[s + 1]]`. `owner` has each choice's state.
    """

    first: Any
    choices: Any
    owner: Any

    @classmethod
    def of(cls, first_choice: Any, first_edge: Any, targets: Any) -> "Backwards":
        """Arrange a graph that is given by each state's first choice, each choice's first edge, and their targets."""
        first, choices = grouped(targets, len(first_choice) - 1)
        _look_up(choices, owners(first_edge))
        return cls(first, choices, owners(first_choice))


@kernel
def _look_up(keys: Any, table: Any) -> None:
    """Replace each key by its entry in the table. NumPy would make two copies of the keys for that."""
    for position in range(len(keys)):
        keys[position] = table[keys[position]]


@kernel
def attractor(graph: Backwards, seeds: Any, is_hit: Any, needs_all: bool) -> Any:
    """Which states are drawn into the set of `seeds`.

    A choice is hit if any of its edges leads into the set. A state joins the set when one of its choices is hit or,
    with `needs_all`, when all are. One without choices is in it only as a seed. `is_hit` marks the choices that count
    as hit from the start, and is updated.
    """
    count = len(seeds)
    lacking = np.ones(count, np.int32)  # hits, until the state joins
    for choice in range(len(is_hit)):
        is_further_choice = choice > 0 and graph.owner[choice] == graph.owner[choice - 1]
        lacking[graph.owner[choice]] += int(needs_all and is_further_choice) - int(is_hit[choice])
    is_in = np.zeros(count, np.bool_)
    queue = np.empty(count, np.int32)
    queued = 0
    for state in range(count):
        if seeds[state] or lacking[state] <= 0:
            is_in[state] = True
            queue[queued] = state
            queued += 1
    searched = 0
    while searched < queued:
        target = queue[searched]
        searched += 1
        for choice in graph.choices[graph.first[target] : graph.first[target + 1]]:
            if not is_hit[choice]:
                is_hit[choice] = True
                state = graph.owner[choice]
                lacking[state] -= 1
                if lacking[state] == 0 and not is_in[state]:
                    is_in[state] = True
                    queue[queued] = state
                    queued += 1
    return is_in
