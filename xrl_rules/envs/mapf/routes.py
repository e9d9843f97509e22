"""The route sensor: which moves shorten an agent's way on the bare map.

Neighbours are one step apart in distance, and cells alternate between odd and even like a chessboard. So the second
bit of each distance tells which of two neighbours is nearer, and an agent needs one bit for each cell.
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
    def __init__(
        self, cells: NDArray[np.uint8], goals: NDArray[np.int32], starts: NDArray[np.int32], stride: int
    ) -> None:
        if goals.size * cells.shape[1] > MAX_AGENT_CELLS:
            raise LimitError(f"to sense routes, agents times cells must stay under {MAX_AGENT_CELLS:,}")
        bits, connected = np.zeros((*goals.shape, cells.shape[1] // 8 + 1), np.uint8), np.zeros(goals.shape, bool)
        self._state = cells, goals, stride, bits, connected
        _map(*self._state, starts)

    def sense(self, active: NDArray[np.intp], positions: NDArray[np.int32], out: NDArray[np.float32]) -> None:
        _sense(*self._state, active, positions, out)


@kernel
def _map(cells: Any, goals: Any, stride: int, bits: Any, connected: Any, starts: Any) -> None:
    """Breadth-first search from each goal, a distance at a time."""
    queue, closed = np.empty(cells.shape[1] + 1, np.uint32), np.empty(cells.shape[1], np.uint8)
    for at in range(len(cells)):
        walls = cells[at] & np.uint8(WALL)
        for agent in range(goals.shape[1]):
            for cell in range(len(walls)):
                closed[cell] = walls[cell]
            own, queue[0], head, tail, distance = bits[at, agent], goals[at, agent], 0, 1, 0
            closed[queue[0]] = 1
            while head < tail:
                ring, head = range(head, tail), tail
                for place in ring:
                    here = queue[place]
                    own[here >> 3] |= (distance >> 1 & 1) << (here & 7)
                    for move in (-stride, stride, -1, 1):  # without a branch, which would often be mispredicted
                        queue[np.uint32(tail)] = neighbour = np.uint32(here + move)
                        tail += 1 - closed[neighbour]
                        closed[neighbour] = 1
                distance += 1
            connected[at, agent] = closed[starts[at, agent]]


@kernel
def _sense(
    cells: Any, goals: Any, stride: int, bits: Any, connected: Any, active: Any, positions: Any, out: Any
) -> None:
    agents, moves = positions.shape[1], (-stride, stride, -1, 1)
    for slot in range(len(active)):
        at = active[slot]
        for agent in range(agents):
            own, here, goal = bits[at, agent], positions[at, agent], goals[at, agent]
            odd = (here // stride + here % stride + goal // stride + goal % stride) & 1
            nearer = (own[here >> 3] >> (here & 7) & 1) ^ odd ^ 1  # the second bit of the distance less one
            for move in range(4):
                there = here + moves[move]
                is_open = connected[at, agent] and not cells[at, there] & WALL
                out[slot * agents + agent, ROUTE + move] = is_open and own[there >> 3] >> (there & 7) & 1 == nearer
