"""The machine, compiled by numba. Importing this module takes a moment, so it waits for a large batch."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, overload, register_jitable

from xrl_rules.ir.floats import round32
from xrl_rules.runner.interpreter import run, step

THREADS: int = numba.config.NUMBA_NUM_THREADS
BLOCK, STREAMED_BLOCK = 256, 48  # rows
CACHE_LINE, WIDEST_STREAMED = 64, 2048  # bytes


def kernel(function: Callable[..., None]) -> Callable[..., None]:
    """Compile on first use, and let other threads run meanwhile. The result is kept on disk, if it can be."""
    compiler = partial(numba.njit, function, nogil=True, error_model="numpy")
    try:
        compiled: Callable[..., None] = compiler(cache=True)
    except RuntimeError:  # numba may write neither beside the package nor in the home folder
        compiled = compiler()
    return compiled


def _round32(value: Any) -> Callable[[Any], Any]:
    return lambda value: np.float64(np.float32(value))


overload(round32, strict=False)(_round32)
register_jitable(_nrt=False, forceinline=True)(step)
register_jitable(_nrt=False, forceinline=True)(run)


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_typing: Any, address: Any) -> Any:
    """Ask for the memory at an address without waiting for it. Any address will do: nothing is read."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        pointer, flags = cgutils.voidptr_t, [cgutils.int32_t(flag) for flag in (0, 2, 1)]  # read, to keep, as data
        kind = ir.FunctionType(ir.VoidType(), [pointer, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), *flags])

    return numba.void(numba.intp), emit


@kernel
def run_in_blocks(
    cells: Any,
    forks: Any,
    domains: Any,
    root: int,
    entry: int,
    default: int,
    offers: Any,
    rows: Any,
    draws: Any,
    actions: Any,
    weights: Any,
) -> None:
    """`run`, after taking a block of rows through their first splits side by side.

    One row alone waits for memory and mispredicts a branch at each split. `root` and the ways out of a fork are
    entries for `run`, or forks, which are numbered on from the last cell. A value that does not fit is left to `run`.

    Memory gives short rows soonest if the whole next block is asked for in order, a line at each split. Of long
    rows, only the values that are needed are asked for.
    """
    first, (down, across) = np.int32(len(cells)), rows.strides
    streams = across == rows.itemsize and 0 < down <= WIDEST_STREAMED
    size = STREAMED_BLOCK if streams else BLOCK
    entries, places, lanes = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.uint32)
    for start in range(0, len(rows), size):
        stop = min(start + size, len(rows))
        block, count = rows[start:stop], np.uint64((stop - start) * (root >= first))
        address = np.intp(rows.ctypes.data) + start * down
        ahead, end = address + size * down, address + 2 * size * down * streams
        for lane in range(size):
            entries[lane], places[lane], lanes[lane] = root, root, lane
        while count:
            for at in range(count):
                if ahead < end:
                    _prefetch(ahead)
                    ahead += CACHE_LINE
                fork = forks[np.uint32(places[at] - first)]
                value, domain = np.float64(block[lanes[at], fork.index]), domains[fork.index]
                places[at] = fork.ways[np.uint64(value > fork.threshold)]
                if not (domain.least <= value) & (value <= domain.most) & (value - np.floor(value) <= domain.fraction):
                    places[at] = entry if value == value else fork.ways[2]
            kept = np.uint64(0)
            for at in range(count):  # apart, as a store to a place that waits for memory would hold up the rest
                entries[lanes[at]] = places[kept] = places[at]
                lanes[kept] = lanes[at]
                kept += np.uint64(places[kept] >= first)
            count = kept
            if not streams:
                for at in range(count):
                    _prefetch(address + lanes[at] * down + forks[np.uint32(places[at] - first)].index * across)
        for line in range(ahead, end, CACHE_LINE):
            _prefetch(line)
        run(cells, entries, default, offers, block, draws[start:stop], actions[start:stop], weights[start:stop])
