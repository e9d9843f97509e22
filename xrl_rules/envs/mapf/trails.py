"""The trail sensor: how many steps an agent has spent on each cell.

Each agent has a hash table of its cells, so memory follows the way that it went, and not the size of the map.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from xrl_rules.envs.mapf.sensors import VISITS
from xrl_rules.runner.kernel import kernel

MOST_VISITS = 2**16 - 1
FIRST_SIZE = 64  # a power of two
_ENTRY = np.dtype([("cell", np.int32), ("visits", np.int32)])  # cell 0 is in the border, and marks a free entry


class Trails:
    def __init__(self, shape: tuple[int, ...], stride: int) -> None:
        self._stride = stride
        self._tables, self._used = np.zeros((*shape, FIRST_SIZE), _ENTRY), np.zeros(shape, np.int32)

    def extend(self, active: NDArray[np.intp], positions: NDArray[np.int32]) -> None:
        """Count the step that each agent spent where it stands."""
        if 2 * self._used.max() > (size := self._tables.shape[2]):
            smaller, self._tables = self._tables, np.zeros((*self._used.shape, 2 * size), _ENTRY)
            _copy(smaller, self._tables)
        _count(self._tables, self._used, active, positions)

    def sense(self, active: NDArray[np.intp], positions: NDArray[np.int32], out: NDArray[np.float32]) -> None:
        _sense(self._tables, self._stride, active, positions, out)


@register_jitable(_nrt=False, forceinline=True)  # type: ignore[untyped-decorator]
def _entry(tables: Any, at: int, agent: int, cell: int) -> Any:
    """The cell's entry, or the free one that it would take."""
    place, last = cell * 0x9E3779B1 >> 16, tables.shape[2] - 1
    entry = tables[at, agent, place & last]
    while entry["cell"] * (entry["cell"] ^ cell):  # neither free nor this cell, in one branch that is seldom taken
        place += 1
        entry = tables[at, agent, place & last]
    return entry


@kernel
def _count(tables: Any, used: Any, active: Any, positions: Any) -> None:
    for at in active:
        for agent in range(positions.shape[1]):
            entry = _entry(tables, at, agent, positions[at, agent])
            used[at, agent] += not entry["cell"]
            entry["cell"], entry["visits"] = positions[at, agent], min(entry["visits"] + 1, MOST_VISITS)


@kernel
def _copy(smaller: Any, tables: Any) -> None:
    for at, agent, place in np.ndindex(smaller.shape):
        old = smaller[at, agent, place]
        if old["cell"]:
            entry = _entry(tables, at, agent, old["cell"])
            entry["cell"], entry["visits"] = old["cell"], old["visits"]


@kernel
def _sense(tables: Any, stride: int, active: Any, positions: Any, out: Any) -> None:
    agents, moves = positions.shape[1], (-stride, stride, -1, 1)
    for slot in range(len(active)):
        at = active[slot]
        for agent in range(agents):
            for move in range(4):
                entry = _entry(tables, at, agent, positions[at, agent] + moves[move])
                out[slot * agents + agent, VISITS + move] = entry["visits"]
