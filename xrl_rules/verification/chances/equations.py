"""The equations of a process, evaluated with outward rounding. Every bound on a chance rests on this file alone.

`bounds` has a row for each node, with a lower and an upper bound.
"""

from typing import Any, NamedTuple

import numpy as np

from xrl_rules.runner.kernel import inlined, kernel

LOW, HIGH = range(2)
ROUNDING = 2.0**-52  # twice the largest relative error of one operation
UNDERFLOW = 2.0**-960  # more than the absolute error of all the products near zero in one sum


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
def normalise(first_edge: Any, weights: Any) -> None:
    """Turn the weights of each choice into chances, in place."""
    for choice in range(len(first_edge) - 1):
        total = 0.0
        for edge in span(first_edge, choice):
            total += weights[edge]
        for edge in span(first_edge, choice):
            weights[edge] /= total


@inlined
def relative_error(equations: Equations, choice: Any) -> Any:
    """A bound on the relative error of a choice's mean value.

    Two roundings come with each edge: one in the total that the weights are divided by, and one in the mean. Those in
    the weights count twice too, in the dividend and the divisor. The rest covers the quotient and the outward step.
    """
    edge_count = equations.first_edge[choice + np.uint64(1)] - equations.first_edge[choice]
    return (edge_count + equations.roundings + 4) * ROUNDING


@inlined
def _enclose_choice(equations: Equations, choice: int, bounds: Any) -> tuple[float, float]:
    """Bounds on the mean value after a choice, rounded outwards. If all its targets have one value, they are exact."""
    low = high = most = 0.0
    least = 1.0
    for edge in span(equations.first_edge, choice):
        target = np.uint32(equations.targets[edge])
        low += equations.chances[edge] * bounds[target, LOW]
        high += equations.chances[edge] * bounds[target, HIGH]
        least = min(least, bounds[target, LOW])
        most = max(most, bounds[target, HIGH])
    error = relative_error(equations, choice)
    return max(low * (1 - error) - UNDERFLOW, least), min(high * (1 + error) + UNDERFLOW, most)


@inlined
def enclose_node(equations: Equations, node: Any, bounds: Any) -> tuple[float, float]:
    """Bounds on the mean value after the best choice of a node."""
    low = high = 0.0 if equations.maximise else 1.0
    for choice in span(equations.first_choice, node):
        choice_low, choice_high = _enclose_choice(equations, choice, bounds)
        low = best(equations, low, choice_low)
        high = best(equations, high, choice_high)
    return low, high


@inlined
def best(equations: Equations, first: float, second: float) -> float:
    """The greater or the lesser of two chances, whichever is wanted."""
    return max(first, second) if equations.maximise else min(first, second)


@inlined
def span(first: Any, group: Any) -> range:
    """The items of a group. Unsigned numbers spare numba the check for an index from the end."""
    return range(np.uint64(first[group]), np.uint64(first[np.uint64(group) + np.uint64(1)]))


@kernel
def step_back(equations: Equations, start: int, stop: int, later: Any, earlier: Any) -> bool:
    """From the `later` bounds, compute those of some nodes with one more tick to go. Gives whether any differs."""
    differs = False
    for node in range(np.uint64(start), np.uint64(stop)):
        low, high = enclose_node(equations, node, later)
        earlier[node, LOW] = low
        earlier[node, HIGH] = high
        differs |= (low != later[node, LOW]) | (high != later[node, HIGH])
    return differs


@kernel
def is_certified(equations: Equations, start: int, stop: int, bounds: Any) -> bool:
    """Whether the bounds of a component are sure to enclose its values, given that those of earlier nodes do.

    That is so if one step of the equations leaves no value outside its bounds. Further steps then never do, and they
    converge to the only solution.
    """
    for node in range(np.uint64(start), np.uint64(stop)):
        low, high = enclose_node(equations, node, bounds)
        if not 0 <= bounds[node, LOW] <= low or not high <= bounds[node, HIGH] <= 1:
            return False
    return True
