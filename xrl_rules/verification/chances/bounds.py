"""Bounds in floats that are sure to enclose a chance."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from xrl_rules.errors import Undecided
from xrl_rules.verification.chances.elimination import CHEAPEST, Elimination
from xrl_rules.verification.chances.equations import HIGH, LOW, Equations, is_certified, step_back
from xrl_rules.verification.chances.process import START, WON
from xrl_rules.verification.chances.sweeps import Search, new_search, solve_components

Bounds = NDArray[np.float64]
"""A row for each node, with a lower and an upper bound on its chance."""

SLACKS = (1e-11, 1e-18, 1e-30, 1e-280)  # each gives bounds about so much apart for every tick that a run takes
SWEEPS = 16  # between two looks at the time
MOST_ELIMINATIONS = 200  # for one component

_log = logging.getLogger(__name__)


def bounds_within(equations: Equations, ticks: int, deadline: float) -> Bounds:
    """Bounds on the chance to win in so many ticks. The nodes must be in breadth-first order.

    Only the bounds of the nodes that follow the start are computed to the end.
    """
    later = _first_bounds(equations)
    earlier = later.copy()
    first = equations.first_edge[equations.first_choice]
    reach = [START + 1]  # by the number of ticks from the start, the end of the nodes that a run can be at
    searched = 0
    while len(reach) <= ticks and reach[-1] < len(later) and searched < first[reach[-1]]:
        reach.append(int(equations.targets[searched : first[reach[-1]]].max(initial=reach[-1] - 1)) + 1)
        searched = first[reach[-2]]
    for tick in range(ticks, 0, -1):
        differs = step_back(equations, START, reach[min(tick, len(reach) - 1)], later, earlier)
        later, earlier = earlier, later
        if not differs:
            break
        _log.debug("%d ticks to go", tick)
        _check(deadline)
    return later


def bounds_for_ever(
    equations: Equations,
    first_node: NDArray[np.int32],
    node: int,
    will_do: Callable[[float, float], bool],
    deadline: float,
) -> Bounds:
    """Bounds on the chance to win at all, in the equations of a `Reduction`. Raises `Undecided` if time runs out.

    They are made closer until those of one `node` `will_do`, or floats or the time allow no more.
    """
    bounds = _first_bounds(equations)
    _solve(equations, first_node, bounds, SLACKS[0], deadline)
    width = math.inf
    with suppress(Undecided):
        for slack in SLACKS[1:]:
            low, high = bounds[node].tolist()
            if will_do(low, high) or high - low > width / 2:
                break
            width = high - low
            guess = bounds.copy()
            _solve(equations, first_node, guess, slack, deadline)
            bounds[:, LOW] = np.maximum(bounds[:, LOW], guess[:, LOW])
            bounds[:, HIGH] = np.minimum(bounds[:, HIGH], guess[:, HIGH])
    return bounds


def _first_bounds(equations: Equations) -> Bounds:
    bounds = np.zeros((len(equations.first_choice) - 1, 2))
    bounds[WON, [LOW, HIGH]] = 1
    return bounds


def _solve(equations: Equations, first_node: NDArray[np.int32], bounds: Bounds, slack: float, deadline: float) -> None:
    """Turn a guess at the bounds into certified ones. A component that takes many sweeps is given more attention."""
    search = new_search(equations, slack)
    solved = solve_components(equations, first_node, bounds, search, SWEEPS)
    while solved < len(first_node) - 1:
        _solve_slow_component(equations, first_node[solved : solved + 2], bounds, search, deadline)
        solved += 1 + solve_components(equations, first_node[solved + 1 :], bounds, search, SWEEPS)


def _solve_slow_component(
    equations: Equations, ends: NDArray[np.int32], bounds: Bounds, search: Search, deadline: float
) -> None:
    """Sweep on. Once that has cost as much as an elimination would, try one between each two rounds of sweeps.

    If runs are so long that floats are too coarse for that too, the component gets the bounds 0 and 1.
    """
    start, stop = ends.tolist()
    progress = search.progress[0]
    elimination = None
    eliminations = 0
    while not solve_components(equations, ends, bounds, search, SWEEPS):
        _log.debug("sweep %d over %s states", progress["sweeps"], f"{stop - start:,}")
        _check(deadline)
        if progress["sweeps"] >= CHEAPEST:
            elimination = elimination or Elimination(equations, start, stop)
        if elimination and progress["sweeps"] >= elimination.cost:
            eliminations += 1
            if eliminations > MOST_ELIMINATIONS or not elimination.improve(bounds, search.slack):
                bounds[start:stop] = 0, 1
            if is_certified(equations, start, stop, bounds):
                progress["sweeps"] = 0
                return


def _check(deadline: float) -> None:
    if time.monotonic() > deadline:
        raise Undecided("the computation of the chance ran out of time")
