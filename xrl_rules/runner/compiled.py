"""The machine, compiled by numba. Importing this module takes a moment, so it waits for a large batch."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import overload, register_jitable

from xrl_rules.ir.floats import round32
from xrl_rules.runner.machine import run, step

THREADS: int = numba.config.NUMBA_NUM_THREADS
BLOCK = 64
CACHE_LINE, WIDEST_STREAMED = 64, 2048  # bytes
_LANES = np.arange(BLOCK, dtype=np.uint32)


def kernel(function: Callable[..., None]) -> Callable[..., None]:
    """Compile on first use, keep the result on disk, and let other threads run meanwhile."""
    compiled: Callable[..., None] = numba.njit(cache=True, nogil=True, error_model="numpy")(function)
    return compiled


def _round32(value: Any) -> Callable[[Any], Any]:
    return lambda value: np.float64(np.float32(value))


overload(round32, strict=False)(_round32)
register_jitable(_nrt=False, forceinline=True)(step)
register_jitable(_nrt=False)(run)


@register_jitable(_nrt=False)  # type: ignore[untyped-decorator]
def _fetched(block: Any) -> bool:
    """Memory gives a block that is read in order several times sooner than the scattered parts that splits ask for."""
    found, stride = 0, np.uint64(CACHE_LINE // block.itemsize)
    for row in range(len(block)):
        column = np.uint64(0)
        while column < np.uint64(block.shape[1]):
            found += block[row, column] > 0
            column += stride
    return found > 0


@kernel
def run_in_blocks(
    cells: Any,
    forks: Any,
    domains: Any,
    entry: int,
    default: int,
    offers: Any,
    rows: Any,
    draws: Any,
    actions: Any,
    weights: Any,
) -> None:
    """`run`, after taking a block of rows through their first splits side by side.

    One row alone waits for memory and mispredicts a branch at each split. A row stops at anything but a plain split of
    a value in its domain, and `step` does the rest.
    """
    entries, moving, moved = np.empty(BLOCK, np.uint32), np.empty(BLOCK, np.uint32), np.empty(BLOCK, np.bool_)
    streams = rows.strides[1] == rows.itemsize and rows.shape[1] * rows.itemsize <= WIDEST_STREAMED
    for start in range(0, len(rows), BLOCK):
        stop = min(start + BLOCK, len(rows))
        block, count = rows[start:stop], (stop - start) * (rows.shape[1] > 0)
        moved[0] = streams and _fetched(block)  # stored only so that the reading is not optimised away
        entries[:], moving[:] = entry, _LANES
        while count:
            for place in range(count):
                lane = moving[place]
                at = entries[lane]
                fork = forks[at]
                value, domain = np.float64(block[lane, fork.index]), domains[fork.index]
                fits = (domain.least <= value) & (value <= domain.most) & (~domain.whole | (value == np.floor(value)))
                target = fork.second + (fork.first - fork.second) * (value <= fork.number)
                entries[lane], moved[place] = at + (target - at) * fits, fits & (target != at)
            kept = np.uint64(0)
            for place in range(count):  # apart, as a store to a place that waits for memory would hold up the rest
                moving[kept] = moving[place]
                kept += np.uint64(moved[place])
            count = int(kept)
        run(cells, entries, default, offers, block, draws[start:stop], actions[start:stop], weights[start:stop])
