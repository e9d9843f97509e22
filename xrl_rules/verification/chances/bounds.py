"""Bounds in floats that are sure to enclose a chance."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.errors import Undecided
from xrl_rules.verification.chances.elimination import Elimination
from xrl_rules.verification.chances.process import START, WON
from xrl_rules.verification.chances.sweeps import HIGH, LOW, WINDOW, Equations, solve_components, step_back

Bounds = NDArray[np.float64]
"""A row for each node, with a lower and an upper bound on its chance."""

SLACKS = (1e-12, 1e-18, 1e-30, 1e-280)  # each gives bounds about so much apart for every tick that a run takes
FIRST_SWEEPS = 2 * WINDOW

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
    equations: Equations, first_node: NDArray[np.int32], will_do: Callable[[Bounds], bool], deadline: float
) -> Bounds:
    """Bounds on the chance to win at all, in the equations of a `Reduction`.

    They are made closer until they `will_do`, or floats allow no more. Raises `Undecided` if there are none in time.
    """
    bounds = _solve(equations, first_node, _first_bounds(equations), SLACKS[0], deadline)
    with suppress(Undecided):
        for slack in SLACKS[1:]:
            if will_do(bounds):
                break
            bounds = _solve(equations, first_node, bounds.copy(), slack, deadline)
    return bounds


def _first_bounds(equations: Equations) -> Bounds:
    bounds = np.zeros((len(equations.first_choice) - 1, 2))
    bounds[WON, [LOW, HIGH]] = 1
    return bounds


def _solve(
    equations: Equations, first_node: NDArray[np.int32], bounds: Bounds, slack: float, deadline: float
) -> Bounds:
    """Turn a guess at the bounds into certified ones. A component that takes many sweeps is given more attention."""
    search = np.array([1.0, np.inf])
    solved = 0
    while True:
        solved += solve_components(equations, first_node[solved:], bounds, slack, search, FIRST_SWEEPS)
        if solved == len(first_node) - 1:
            return bounds
        _solve_slow_component(equations, first_node[solved : solved + 2], bounds, slack, search, deadline)
        solved += 1


def _solve_slow_component(
    equations: Equations, ends: NDArray[np.int32], bounds: Bounds, slack: float, search: Any, deadline: float
) -> None:
    """Sweep on. Once that has cost as much as an elimination would, try one between each two rounds of sweeps."""
    start, stop = ends.tolist()
    elimination = Elimination(equations, start, stop)
    sweeps = FIRST_SWEEPS
    while not solve_components(equations, ends, bounds, slack, search, WINDOW):
        sweeps += WINDOW
        _log.debug("sweep %d over %s states", sweeps, f"{stop - start:,}")
        _check(deadline)
        if sweeps >= elimination.cost:
            elimination.improve(bounds, slack)
            search[0] = 0.0  # what is left is rounding, which a boost would only stir up


def _check(deadline: float) -> None:
    if time.monotonic() > deadline:
        raise Undecided("the computation of the chance ran out of time")
