"""The search for bounds by successive over-relaxation. Nothing rests on it, as `is_certified` checks what it finds.

It solves equations in which each step pushes the lower bound down and the upper bound up by a *slack*. Near their
solution, a step of the true equations leads inwards, and that is what the check requires.
"""

from typing import Any, NamedTuple

import numpy as np

from xrl_rules.runner.kernel import inlined, kernel
from xrl_rules.verification.chances.equations import (
    HIGH,
    LOW,
    Equations,
    best,
    enclose_node,
    is_certified,
    relative_error,
    span,
)

ROOM = 4  # the slack is at least this many times what the check allows for rounding
MOST_OVERSHOOT = 0.95
BLOCK = 64  # nodes, which are swept or left to rest together
ROUND = 4  # sweeps, of which only the last includes the blocks that rest
SWINGING = 0.3  # values swing if their changes have less than this correlation with those of the sweep before
CREEPING = 0.85  # and they creep above this
DYING_DOWN = 0.4  # the boost is right if the squares of the changes shrink to this share in a round
BOOST_STEP = 0.7

_PROGRESS = np.dtype(
    [("sweeps", np.int64), *((name, np.float64) for name in ("boost", "squares", "products", "last_squares"))]
)


class Search(NamedTuple):
    """What a search keeps between calls.

    Attributes:
        slack: How far each step pushes the bounds apart.
        overshoots: For each choice, how much further than its equation asks a value may move, as a share of that.
        changes: How far each node's upper bound moved in its latest sweep.
        is_resting: For the first node of each block, whether the block hardly changed in its latest sweep.
        progress: An array of one record about the present component. Its `boost`, from 1 down to 0, scales the
            overshoots. `squares` adds up the squares of this round's changes, and `products` their products with the
            changes before them. `last_squares` is from the round before.
    """

    slack: float
    overshoots: Any
    changes: Any
    is_resting: Any
    progress: Any


def new_search(equations: Equations, slack: float) -> Search:
    """A search that has not begun."""
    count = len(equations.first_choice)
    return Search(slack, _overshoots(equations), np.zeros(count), np.zeros(count, np.bool_), np.zeros(1, _PROGRESS))


@kernel
def _overshoots(equations: Equations) -> Any:
    """For each choice, by what share a sweep moves a value further than its equation asks.

    The value moves as if the targets that the sweep has not reached yet were going to move by as much.
    Where runs drift in the order of the sweep, that takes a fraction of the sweeps that Gauss-Seidel alone needs.
    """
    overshoots = np.empty(len(equations.first_edge) - 1, np.float32)
    for node in range(len(equations.first_choice) - 1):
        for choice in span(equations.first_choice, node):
            swept = 0.0
            for edge in span(equations.first_edge, choice):
                swept += equations.chances[edge] if equations.targets[edge] < node else 0.0
            overshoots[choice] = min(1 / swept - 1, MOST_OVERSHOOT)
    return overshoots


@kernel
def solve_components(equations: Equations, first_node: Any, bounds: Any, search: Search, sweeps: int) -> int:
    """Find certified bounds for one component after another, with at most so many sweeps for each.

    It gives how many it has solved. A further call with the same search can go on with the one that it stopped at.
    """
    progress = search.progress[0]
    for component in range(len(first_node) - 1):
        start = first_node[component]
        stop = first_node[component + 1]
        if progress.sweeps == 0:
            progress.boost = 1.0
            progress.last_squares = np.inf
        if stop - start == 1:
            bounds[start, LOW], bounds[start, HIGH] = enclose_node(equations, start, bounds)
        elif not _relax(equations, start, stop, bounds, search, sweeps):
            return component
        progress.sweeps = 0
    return len(first_node) - 1


@kernel
def _relax(equations: Equations, start: int, stop: int, bounds: Any, search: Search, sweeps: int) -> bool:
    """Sweep until the bounds are certified, at most so often. Gives whether they are."""
    progress = search.progress[0]
    for _ in range(sweeps):
        progress.sweeps += 1
        ends_round = progress.sweeps % ROUND == 0
        is_settled = True
        for block in range(start, stop, BLOCK):
            if ends_round or not search.is_resting[block]:
                search.is_resting[block] = _sweep(equations, block, min(block + BLOCK, stop), bounds, search)
                is_settled &= search.is_resting[block]
        if ends_round:
            _adjust_boost(progress)
            if is_settled and is_certified(equations, start, stop, bounds):
                return True
    return False


@inlined
def _sweep(equations: Equations, start: int, stop: int, bounds: Any, search: Search) -> bool:
    """Update the bounds of some nodes in place. Gives whether every change was within the slack."""
    progress = search.progress[0]
    boost = progress.boost
    squares = products = 0.0
    is_settled = True
    for node in range(np.uint64(start), np.uint64(stop)):
        old_low = bounds[node, LOW]
        old_high = bounds[node, HIGH]
        low = high = 0.0 if equations.maximise else 1.0
        push = 0.0
        for choice in span(equations.first_choice, node):
            mean_low = mean_high = 0.0
            for edge in span(equations.first_edge, choice):
                target = np.uint32(equations.targets[edge])
                mean_low += equations.chances[edge] * bounds[target, LOW]
                mean_high += equations.chances[edge] * bounds[target, HIGH]
            factor = 1 + boost * search.overshoots[choice]
            push = search.slack + ROOM * relative_error(equations, choice) * mean_high
            low = best(equations, low, old_low + factor * (mean_low - push - old_low))
            high = best(equations, high, old_high + factor * (mean_high + push - old_high))
        low = min(max(low, 0.0), 1.0)
        high = min(max(high, 0.0), 1.0)
        bounds[node, LOW] = low
        bounds[node, HIGH] = high
        change = high - old_high
        squares += change * change
        products += change * search.changes[node]
        search.changes[node] = change
        is_settled &= max(abs(low - old_low), abs(change)) <= push
    progress.squares += squares
    progress.products += products
    return is_settled


@inlined
def _adjust_boost(progress: Any) -> None:
    """Unless the changes die down quickly, lower the boost if the values swing, and raise it if they creep."""
    if progress.squares > DYING_DOWN * progress.last_squares:
        correlation = progress.products / progress.squares
        if correlation < SWINGING:
            progress.boost *= BOOST_STEP
        elif correlation > CREEPING:
            progress.boost += (1 - progress.boost) * (1 - BOOST_STEP) / 3
    progress.last_squares = progress.squares
    progress.squares = progress.products = 0.0
