"""A guess at the bounds of a component by sparse LU decomposition, for runs so long that sweeps get nowhere."""

import math

import numpy as np
from numpy.typing import NDArray

from xrl_rules.verification.chances.equations import HIGH, LOW, Equations, relative_error
from xrl_rules.verification.chances.sweeps import ROOM
from xrl_rules.verification.explicit import graphs

CHEAPEST = 256  # sweeps take about as long as it does to set up an elimination
WIDEST = 4000  # a wider band could fill more memory than is wise
LARGEST_BAND = 3e9  # nodes times width


class Elimination:
    """Policy iteration on the nodes from `start` to `stop`, which are one component of a `Reduction`.

    `cost` is about the number of sweeps that take as long as one round. It is infinite if that may take too much
    memory.
    """

    def __init__(self, equations: Equations, start: int, stop: int) -> None:
        self._equations = equations
        self._nodes = slice(start, stop)
        self._first_choice = equations.first_choice[start : stop + 1] - equations.first_choice[start]
        self._choices = np.arange(equations.first_choice[start], equations.first_choice[stop], dtype=np.uint64)
        first = equations.first_edge[equations.first_choice[start : stop + 1]]
        self._edges = slice(first[0], first[-1])

        # The nodes are in reverse breadth-first order, so most edges stay within a band around their own node.
        targets = equations.targets[self._edges]
        jumps = (graphs.owners(first - first[0]) + start - targets) * (targets >= start)
        band = int(jumps.max())
        width = band + len(np.unique(targets[jumps < -2 * band]))
        self.cost = width if width <= WIDEST and width * (stop - start) <= LARGEST_BAND else math.inf

    def improve(self, bounds: NDArray[np.float64], slack: float) -> bool:
        """Fix the choices that are best by the present bounds, and solve the equations that `sweeps` iterates.

        It gives False if they have no solution, because the chance to leave the component is lost in rounding.
        """
        from scipy import sparse
        from scipy.sparse.linalg import splu

        equations = self._equations
        first_edge = equations.first_edge[int(self._choices[0]) : int(self._choices[-1]) + 2] - self._edges.start
        arrays = equations.chances[self._edges], equations.targets[self._edges], first_edge
        steps = sparse.csr_array(arrays, shape=(len(self._choices), len(bounds)), copy=True)
        errors = ROOM * relative_error(equations, self._choices)
        identity = sparse.eye_array(len(self._first_choice) - 1)
        factored = None
        for side, outwards in ((LOW, -1), (HIGH, 1)):
            means = steps @ bounds[:, side] + outwards * (slack + errors * (steps @ bounds[:, HIGH]))
            best = self._best_choices(means)
            inner = steps[best][:, self._nodes]
            if factored is None or not np.array_equal(best, factored):
                factored = best
                try:
                    decomposition = splu(sparse.csc_array(identity - inner))
                except RuntimeError:
                    return False
            outside = bounds[:, side].copy()
            outside[self._nodes] = 0
            pushes = slack + errors[best] * (steps[best] @ bounds[:, HIGH])
            bounds[self._nodes, side] = np.clip(decomposition.solve(steps[best] @ outside + outwards * pushes), 0, 1)
        return True

    def _best_choices(self, means: NDArray[np.float64]) -> NDArray[np.intp]:
        """For each node, the position of its best choice among those of the component."""
        owner = graphs.owners(self._first_choice)
        order = np.lexsort((-means if self._equations.maximise else means, owner))
        best: NDArray[np.intp] = order[self._first_choice[:-1]]
        return best
