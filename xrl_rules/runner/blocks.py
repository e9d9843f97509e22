"""The interpreter compiled by numba, with a faster way through the splits at the start of a program.

Those splits are all of a decision tree. One row alone waits for memory at each of them and mispredicts a branch, so a
block of rows goes through them side by side. Everything else is left to `interpreter.step`.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from operator import attrgetter
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

from xrl_rules.ir.floats import round32
from xrl_rules.runner.interpreter import EMIT, SPLIT, STOP, Cell, Interpreter, run_rows, step
from xrl_rules.runner.kernel import inlined, kernel

THREADS: int = numba.config.NUMBA_NUM_THREADS
ROWS_A_THREAD = 20_000
PARTS_A_THREAD = 4  # so that one slow core does not hold up the rest
BLOCK = 256  # rows
STREAMED_BLOCK = 48  # rows
CACHE_LINE = 64  # bytes
WIDEST_STREAMED = 2048  # bytes in a row

_NUMPY_TYPES: dict[Any, Any] = {int: np.int32, float: np.float64, bool: np.bool_}
_CELL = np.dtype([(field.name, _NUMPY_TYPES[field.type]) for field in fields(Cell)], align=True)
# A split in little space. Its three ways are those of a low, a high and a missing value.
_FORK = np.dtype([("threshold", np.float64), ("index", np.uint32), ("ways", np.int32, (3,))])
# `fraction` is the most that a value may have after its point: 0 or 1.
_DOMAIN = np.dtype([("least", np.float64), ("most", np.float64), ("fraction", np.float64)])


def cell_array(interpreter: Interpreter) -> NDArray[Any]:
    """The cells of a program as the array of records that the compiled `step` reads."""
    as_record = attrgetter(*(field.name for field in fields(Cell)))
    return np.array([as_record(cell) for cell in interpreter.cells], _CELL)


class CompiledProgram:
    """A program as the arrays that `run_in_blocks` reads."""

    def __init__(self, interpreter: Interpreter) -> None:
        self.interpreter = interpreter
        self._cells = cells = cell_array(interpreter)
        is_split = cells["operation"] == SPLIT
        splits = cells[is_split]

        # What each position is called in a fork. The extra one at the end is for NOWHERE, which is -1: a value that
        # may not be missing sends its row back to the entry, for `step` to refuse.
        ways = np.append(np.arange(len(cells)), interpreter.entry)
        emits = np.flatnonzero(cells["operation"] == EMIT)
        final_emits = emits[cells["operation"][cells["first"][emits]] == STOP]
        ways[final_emits] = ~cells["index"][final_emits]
        ways[np.flatnonzero(is_split)] = len(cells) + np.arange(len(splits))
        self._root = int(ways[interpreter.entry])

        self._forks = np.empty(len(splits), _FORK)
        self._forks["threshold"] = splits["number"]
        self._forks["index"] = splits["index"]
        self._forks["ways"] = ways[np.column_stack([splits["first"], splits["second"], splits["third"]])]

        self._domains = np.zeros(len(interpreter.features), _DOMAIN)
        self._domains["least"][splits["index"]] = splits["least"]
        self._domains["most"][splits["index"]] = splits["most"]
        self._domains["fraction"][splits["index"]] = ~splits["whole"]

    def run(self, rows: NDArray[Any], draws: NDArray[Any], actions: NDArray[Any], weights: NDArray[Any]) -> None:
        """Fill in the actions and the weights, as `interpreter.run_rows` describes. Large batches use all cores."""
        interpreter = self.interpreter
        program = self._cells, self._forks, self._domains, self._root, interpreter.entry, interpreter.default

        def run_part(start: int, stop: int) -> None:
            offers = np.empty(interpreter.most_offers, np.int32)
            scratch = np.empty(interpreter.scratch_size)
            part = slice(start, stop)
            run_in_blocks(*program, offers, scratch, rows[part], draws[part], actions[part], weights[part])

        threads = min(THREADS, len(rows) // ROWS_A_THREAD)
        if threads < 2:
            run_part(0, len(rows))
            return
        parts = min(PARTS_A_THREAD * threads, len(rows) // ROWS_A_THREAD)
        edges = np.linspace(0, len(rows), parts + 1, dtype=int).tolist()
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(run_part, edges, edges[1:]))


def _round32(value: Any) -> Callable[[Any], Any]:
    """What numba compiles in place of `round32`."""
    return lambda value: np.float64(np.float32(value))


overload(round32, strict=False)(_round32)
inlined(step)
inlined(run_rows)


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
    scratch: Any,
    rows: Any,
    draws: Any,
    actions: Any,
    weights: Any,
) -> None:
    """Take each block of rows through the first splits side by side, and leave the rest to `run_rows`.

    `root` and the ways out of a fork are entries for `run_rows`, or else forks, which are numbered on from the last
    cell. A row with a value outside its domain starts again at `entry`.

    Short rows arrive from memory soonest if the whole next block is prefetched in order, one cache line at each split.
    Of long rows, only the values that are needed are prefetched.
    """
    first = np.int32(len(cells))  # the number of the first fork
    down, across = rows.strides
    streams = across == rows.itemsize and 0 < down <= WIDEST_STREAMED
    size = STREAMED_BLOCK if streams else BLOCK
    entries = np.empty(size, np.int32)  # where each row of the block has got to
    lanes = np.empty(size, np.uint32)  # the rows that are still at a fork
    places = np.empty(size, np.int32)  # the fork of each of those
    for start in range(0, len(rows), size):
        stop = min(start + size, len(rows))
        block = rows[start:stop]
        count = np.uint64(stop - start if root >= first else 0)
        address = np.intp(rows.ctypes.data) + start * down
        ahead = address + size * down
        end = ahead + size * down if streams else ahead
        for lane in range(size):
            entries[lane] = places[lane] = root
            lanes[lane] = lane
        while count:
            for at in range(count):
                if ahead < end:
                    _prefetch(ahead)
                    ahead += CACHE_LINE
                fork = forks[np.uint32(places[at] - first)]
                value = np.float64(block[lanes[at], fork.index])
                domain = domains[fork.index]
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
        run_rows(
            cells, entries, default, offers, scratch, block, draws[start:stop], actions[start:stop], weights[start:stop]
        )
