"""The trail sensor: how many steps an agent has spent on each cell.

Each agent has a hash table of the cells that it has been on, with linear probing. So memory grows with the way that it
went, and not with the size of the map. Cells are numbered as in `kernels`.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from xrl_rules.envs.mapf.sensors import VISITS
from xrl_rules.runner.kernel import kernel

MAX_VISITS = 2**16 - 1
INITIAL_CAPACITY = 64  # a power of two
_ENTRY = np.dtype([("cell", np.int32), ("visits", np.int32)])  # cell 0 is in the border, and marks a free entry


class Trails:
    """The count of visits to each cell, for every agent. `shape` is (instances, agents)."""

    def __init__(self, shape: tuple[int, ...], stride: int) -> None:
        self._stride = stride
        self._tables = np.zeros((*shape, INITIAL_CAPACITY), _ENTRY)
        self._entries_used = np.zeros(shape, np.int32)

    def count_visits(self, active: NDArray[np.intp], positions: NDArray[np.int32]) -> None:
        """Count one visit for each agent of the active instances, to the cell that it stands on."""
        capacity = self._tables.shape[2]
        if 2 * self._entries_used.max() > capacity:
            larger = np.zeros((*self._entries_used.shape, 2 * capacity), _ENTRY)
            _rehash(self._tables, larger)
            self._tables = larger
        _count_visits(self._tables, self._entries_used, active, positions)

    def sense(self, active: NDArray[np.intp], positions: NDArray[np.int32], out: NDArray[np.float32]) -> None:
        """Fill the four `visits` columns of `out`, which has a row for each agent of the active instances."""
        _sense_visits(self._tables, self._stride, active, positions, out)


@register_jitable(_nrt=False, forceinline=True)  # type: ignore[untyped-decorator]
def _find_entry(tables: Any, instance: int, agent: int, cell: int) -> Any:
    """Return the cell's entry in the agent's table, or the free entry that the cell would take."""
    index = cell * 0x9E3779B1 >> 16  # Fibonacci hashing
    mask = tables.shape[2] - 1
    entry = tables[instance, agent, index & mask]
    while entry["cell"] * (entry["cell"] ^ cell):  # neither free nor this cell, in one branch that is seldom taken
        index += 1
        entry = tables[instance, agent, index & mask]
    return entry


@kernel
def _count_visits(tables: Any, entries_used: Any, active: Any, positions: Any) -> None:
    for instance in active:
        for agent in range(positions.shape[1]):
            cell = positions[instance, agent]
            entry = _find_entry(tables, instance, agent, cell)
            entries_used[instance, agent] += entry["cell"] == 0
            entry["cell"] = cell
            entry["visits"] = min(entry["visits"] + 1, MAX_VISITS)


@kernel
def _rehash(old_tables: Any, new_tables: Any) -> None:
    for instance, agent, index in np.ndindex(old_tables.shape):
        old = old_tables[instance, agent, index]
        if old["cell"]:
            new = _find_entry(new_tables, instance, agent, old["cell"])
            new["cell"] = old["cell"]
            new["visits"] = old["visits"]


@kernel
def _sense_visits(tables: Any, stride: int, active: Any, positions: Any, out: Any) -> None:
    agents = positions.shape[1]
    moves = (-stride, stride, -1, 1)
    for slot in range(len(active)):
        instance = active[slot]
        for agent in range(agents):
            for move in range(4):
                entry = _find_entry(tables, instance, agent, positions[instance, agent] + moves[move])
                out[slot * agents + agent, VISITS + move] = entry["visits"]
