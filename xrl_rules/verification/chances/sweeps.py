"""The compiled arithmetic on chances. `bounds` has a row for each node, with a lower and an upper bound.

Only `enclose_choice` has to be right for a result to be sound. `relax` merely searches for bounds, which
`is_certified` then checks with it.
"""

from typing import Any, NamedTuple

import numpy as np

from xrl_rules.runner.kernel import inlined, kernel

LOW, HIGH = range(2)
ROUNDING = 2.0**-52  # twice the largest relative error of one operation
UNDERFLOW = 2.0**-960  # more than the absolute error of all the products near zero in one sum
ROOM = 4  # the slack of a search is at least this many times what the check allows for rounding
MOST_OVERRELAXATION = 1.95
WINDOW = 16  # sweeps, after which a search looks whether it is making progress


class Equations(NamedTuple):
    """A process with a chance for each edge, and whether its greatest chance is wanted or its least.

    `roundings` bounds how often each weight was rounded before its chance was computed from it.
    """

    first_choice: Any
    first_edge: Any
    targets: Any
    chances: Any
    roundings: int
    maximise: bool


@kernel
def chances_of(first_edge: Any, edges: Any, fractions: Any) -> Any:
    """The chance of each edge within its choice. `fractions` has the numerator and denominator of each graph edge."""
    chances = np.empty(len(edges))
    for choice in range(len(first_edge) - 1):
        total = 0.0
        for edge in range(first_edge[choice], first_edge[choice + 1]):
            chances[edge] = fractions[edges[edge], 0] / fractions[edges[edge], 1]
            total += chances[edge]
        for edge in range(first_edge[choice], first_edge[choice + 1]):
            chances[edge] /= total
    return chances


@inlined
def relative_error(equations: Equations, choice: Any) -> Any:
    """More than the relative error of a choice's mean value, from rounding its chances, their products and the sum."""
    edge_count = equations.first_edge[choice + 1] - equations.first_edge[choice]
    return (edge_count + equations.roundings + 4) * ROUNDING


@inlined
def enclose_choice(equations: Equations, choice: int, bounds: Any) -> tuple[float, float]:
    """Bounds on the mean value after a choice, rounded outwards. If all its targets have one value, they are exact."""
    low = high = most = 0.0
    least = 1.0
    for edge in _span(equations.first_edge, choice):
        target = np.uint32(equations.targets[edge])
        low += equations.chances[edge] * bounds[target, LOW]
        high += equations.chances[edge] * bounds[target, HIGH]
        least = min(least, bounds[target, LOW])
        most = max(most, bounds[target, HIGH])
    error = relative_error(equations, choice)
    return max(low * (1 - error) - UNDERFLOW, least), min(high * (1 + error) + UNDERFLOW, most)


@inlined
def _enclose_node(equations: Equations, node: Any, bounds: Any) -> tuple[float, float]:
    low = high = 0.0 if equations.maximise else 1.0
    for choice in _span(equations.first_choice, node):
        choice_low, choice_high = enclose_choice(equations, choice, bounds)
        low = _best(equations, low, choice_low)
        high = _best(equations, high, choice_high)
    return low, high


@inlined
def _best(equations: Equations, first: float, second: float) -> float:
    return max(first, second) if equations.maximise else min(first, second)


@inlined
def _span(first: Any, group: Any) -> range:
    """The items of a group. Unsigned numbers spare numba the check for an index from the end."""
    return range(np.uint64(first[group]), np.uint64(first[group + np.uint64(1)]))


@kernel
def step_back(equations: Equations, start: int, stop: int, later: Any, earlier: Any) -> bool:
    """From the `later` bounds, compute those of some nodes with one more tick to go. Gives whether any differs."""
    differs = False
    for node in range(np.uint64(start), np.uint64(stop)):
        low, high = _enclose_node(equations, node, later)
        earlier[node, LOW] = low
        earlier[node, HIGH] = high
        differs |= (low != later[node, LOW]) | (high != later[node, HIGH])
    return differs


@inlined
def is_certified(equations: Equations, start: int, stop: int, bounds: Any) -> bool:
    """Whether the bounds of a component are sure to enclose its values, given that those of earlier nodes do.

    That is so if one step of the equations leaves no value outside its bounds. Further steps then never do, and they
    converge to the only solution.
    """
    for node in range(np.uint64(start), np.uint64(stop)):
        low, high = _enclose_node(equations, node, bounds)
        if not 0 <= bounds[node, LOW] <= low or not high <= bounds[node, HIGH] <= 1:
            return False
    return True


@inlined
def _sweep(equations: Equations, start: int, stop: int, bounds: Any, slack: float, boost: float) -> tuple[float, bool]:
    """One Gauss-Seidel sweep over equations that push each bound outwards by a slack.

    A value moves further than its equation asks, as if the targets that are still to come would follow it. `boost`,
    from 0 to 1, says how much. It gives the sum of the changes, and whether each was within its slack.
    """
    total_change = 0.0
    is_settled = True
    for node in range(np.uint64(start), np.uint64(stop)):
        old_low = bounds[node, LOW]
        old_high = bounds[node, HIGH]
        low = high = 0.0 if equations.maximise else 1.0
        push = 0.0
        for choice in _span(equations.first_choice, node):
            mean_low = mean_high = updated = 0.0
            for edge in _span(equations.first_edge, choice):
                target = np.uint32(equations.targets[edge])
                chance = equations.chances[edge]
                mean_low += chance * bounds[target, LOW]
                mean_high += chance * bounds[target, HIGH]
                updated += chance if target < node else 0.0
            factor = 1 + boost * (min(1 / updated, MOST_OVERRELAXATION) - 1)
            push = slack + ROOM * relative_error(equations, np.int64(choice)) * mean_high
            low = _best(equations, low, old_low + factor * (mean_low - push - old_low))
            high = _best(equations, high, old_high + factor * (mean_high + push - old_high))
        low = min(max(low, 0.0), 1.0)
        high = min(max(high, 0.0), 1.0)
        bounds[node, LOW] = low
        bounds[node, HIGH] = high
        change = max(abs(low - old_low), abs(high - old_high))
        total_change += change
        is_settled &= change <= push
    return total_change, is_settled


@inlined
def _relax(equations: Equations, start: int, stop: int, bounds: Any, slack: float, search: Any, sweeps: int) -> bool:
    for sweep in range(1, sweeps + 1):
        change, is_settled = _sweep(equations, start, stop, bounds, slack, search[0])
        if is_settled and is_certified(equations, start, stop, bounds):
            return True
        if sweep % WINDOW == 0:
            if change >= search[1]:
                search[0] /= 2
            search[1] = change
    return False


@kernel
def solve_components(equations: Equations, first_node: Any, bounds: Any, slack: float, search: Any, sweeps: int) -> int:
    """Find certified bounds for one component after another, with at most so many sweeps for each.

    It gives how many it has solved. `search` has the boost and the latest change of the component that it stopped at,
    to go on with in a further call.
    """
    for component in range(len(first_node) - 1):
        start = first_node[component]
        stop = first_node[component + 1]
        if stop - start == 1:
            bounds[start, LOW], bounds[start, HIGH] = _enclose_node(equations, np.uint64(start), bounds)
        elif not _relax(equations, start, stop, bounds, slack, search, sweeps):
            return component
        search[0] = 1.0
        search[1] = np.inf
    return len(first_node) - 1
