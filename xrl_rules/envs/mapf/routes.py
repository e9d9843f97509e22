"""The route sensor: which moves shorten an agent's shortest path, on the map without agents.

The distances of two neighbouring cells to a goal differ by exactly one, and distances alternate between odd and even
like the squares of a chessboard. So the second-lowest bit of each distance tells which of two neighbours is nearer,
and an agent needs only that bit for each cell. Maps and cells are laid out as in `kernels`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.envs.mapf.kernels import WALL
from xrl_rules.envs.mapf.sensors import ROUTE
from xrl_rules.errors import LimitError
from xrl_rules.runner.kernel import kernel

MAX_AGENT_CELLS = 16_000_000_000


class Routes:
    """For every agent, enough of each cell's distance to the agent's goal to tell which moves lead nearer.

    Raises `LimitError` if the number of agents times the number of cells exceeds `MAX_AGENT_CELLS`.
    """

    def __init__(
        self, cells: NDArray[np.uint8], goals: NDArray[np.int32], starts: NDArray[np.int32], stride: int
    ) -> None:
        if goals.size * cells.shape[1] > MAX_AGENT_CELLS:
            raise LimitError(f"to sense routes, agents times cells must stay under {MAX_AGENT_CELLS:,}")
        distance_bits = np.zeros((*goals.shape, cells.shape[1] // 8 + 1), np.uint8)
        reachable = np.zeros(goals.shape, bool)
        self._state = (cells, goals, stride, distance_bits, reachable)
        _search_from_goals(*self._state, starts)

    def sense(self, active: NDArray[np.intp], positions: NDArray[np.int32], out: NDArray[np.float32]) -> None:
        """Fill the four `route` columns of `out`, which has a row for each agent of the active instances."""
        _sense_routes(*self._state, active, positions, out)


@kernel
def _search_from_goals(cells: Any, goals: Any, stride: int, distance_bits: Any, reachable: Any, starts: Any) -> None:
    """Fill `distance_bits`, with eight cells to a byte, and `reachable`, by breadth-first search from each goal."""
    queue = np.empty(cells.shape[1] + 1, np.uint32)
    closed = np.empty(cells.shape[1], np.uint8)
    for instance in range(len(cells)):
        walls = cells[instance] & np.uint8(WALL)
        for agent in range(goals.shape[1]):
            for cell in range(len(walls)):
                closed[cell] = walls[cell]
            bits = distance_bits[instance, agent]
            queue[0] = goals[instance, agent]
            closed[queue[0]] = 1
            head = 0
            tail = 1
            distance = 0
            while head < tail:
                frontier = range(head, tail)
                head = tail
                for index in frontier:
                    here = queue[index]
                    bits[here >> 3] |= (distance >> 1 & 1) << (here & 7)
                    # Every neighbour is written, and only a new one is kept: a branch would often be mispredicted.
                    for move in (-stride, stride, -1, 1):
                        neighbour = np.uint32(here + move)
                        queue[np.uint32(tail)] = neighbour
                        tail += 1 - closed[neighbour]
                        closed[neighbour] = 1
                distance += 1
            reachable[instance, agent] = closed[starts[instance, agent]]


@kernel
def _sense_routes(
    cells: Any, goals: Any, stride: int, distance_bits: Any, reachable: Any, active: Any, positions: Any, out: Any
) -> None:
    agents = positions.shape[1]
    moves = (-stride, stride, -1, 1)
    for slot in range(len(active)):
        instance = active[slot]
        for agent in range(agents):
            bits = distance_bits[instance, agent]
            here = positions[instance, agent]
            goal = goals[instance, agent]
            is_odd = (here // stride + here % stride + goal // stride + goal % stride) & 1
            bit_here = bits[here >> 3] >> (here & 7) & 1
            bit_if_nearer = bit_here ^ is_odd ^ 1  # taking one from a distance flips the bit only if it is even
            for move in range(4):
                there = here + moves[move]
                is_open = reachable[instance, agent] and not cells[instance, there] & WALL
                bit_there = bits[there >> 3] >> (there & 7) & 1
                out[slot * agents + agent, ROUTE + move] = is_open and bit_there == bit_if_nearer
