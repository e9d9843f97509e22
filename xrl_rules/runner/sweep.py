"""Takes an array of rows through a machine: in NumPy and Python at first, and compiled once that pays."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.runner.interpreter import SPLIT, Cell, Interpreter, run

PYTHON_STEPS = 1_000_000  # about as many steps as Python takes in the time that numba needs to load
STEPS_IN_NUMPY = 30  # in the time of one of those
FEW_STEPS = 500  # fewer are not worth any preparation
ROWS_A_SLICE, ROWS_A_THREAD = 8_192, 20_000
PARTS_A_THREAD = 4  # so that one slow core does not hold up the rest

_CELL = np.dtype(
    [(field.name, {int: np.int32, float: np.float64, bool: np.bool_}[field.type]) for field in fields(Cell)],  # type: ignore[index]
    align=True,
)
_FORK = np.dtype([("threshold", np.float64), ("index", np.uint32), ("ways", np.int32, (3,))])  # low, high, missing
# `fraction` is the most that a value may have after its point: 0 or 1.
_DOMAIN = np.dtype([("least", np.float64), ("most", np.float64), ("fraction", np.float64)])


class Sweep:
    spent = 0  # steps without numba in this process, which needs to load it only once

    def __init__(self, machine: Interpreter, compiled: bool) -> None:
        self.machine, self.compiled = machine, compiled

    def run(self, rows: NDArray[Any], *others: NDArray[Any]) -> None:
        """As `machine.run`. The others are its `draws`, `actions` and `weights`."""
        if not self.compiled and len(rows) * self.machine.longest_path <= FEW_STEPS:
            self._stepped([self.machine.entry] * len(rows), rows, *others)
            return
        for start in range(0, len(rows), ROWS_A_SLICE):
            if not self._interpreted(*(array[start : start + ROWS_A_SLICE] for array in (rows, *others))):
                self._compiled(*(array[start:] for array in (rows, *others)))
                return

    def _stepped(self, entries: list[int], rows: NDArray[Any], draws: NDArray[Any], *results: NDArray[Any]) -> None:
        machine = self.machine
        run(machine.cells, entries, machine.default, [0] * machine.most_offers, rows, draws.tolist(), *results)

    def _interpreted(self, rows: NDArray[Any], draws: NDArray[Any], actions: NDArray[Any], weights: Any) -> bool:
        """Do the rows without numba, unless it is time to load it."""
        if self.compiled or Sweep.spent > PYTHON_STEPS:
            return False
        entries = self._entries(rows)
        rest = np.flatnonzero((entries >= 0) | bool(len(weights)))
        Sweep.spent += len(rest) * self.machine.longest_path
        if Sweep.spent > PYTHON_STEPS:
            return False
        actions[:], found = ~entries, actions[rest]
        self._stepped(entries[rest].tolist(), rows[rest], draws[rest] if len(draws) else draws, found, weights)
        actions[rest] = found
        return True

    def _entries(self, rows: NDArray[Any]) -> NDArray[Any]:
        """Where plain splits lead each row, a level at a time, as in `run_in_blocks`."""
        (forks, domains, root), first = self._forks, len(self._cells)
        entries, lanes = np.full(len(rows), root), np.arange(len(rows) * (root >= first))
        places, (least, most) = entries[lanes], self._safe_range
        while len(lanes):
            Sweep.spent += (len(lanes) + FEW_STEPS) // STEPS_IN_NUMPY
            fork = forks.take(places - first)
            index, (low, high, missing) = fork["index"].astype(np.intp), fork["ways"].T
            value = rows[lanes, index].astype(float, copy=False)
            places = low + (high - low) * (value > fork["threshold"])
            if not (least <= value.min() and value.max() <= most):
                unfit = np.where(np.isnan(value), missing, self.machine.entry)
                places = np.where(_fit(value, domains.take(index)), places, unfit)
            entries[lanes], moving = places, np.flatnonzero(places >= first)
            lanes, places = lanes.take(moving), places.take(moving)
        return entries

    def _compiled(self, rows: NDArray[Any], *others: NDArray[Any]) -> None:
        from xrl_rules.runner.kernel import THREADS, run_in_blocks

        def run_part(start: int, stop: int) -> None:
            offers, parts = np.empty(machine.most_offers, np.int32), (array[start:stop] for array in (rows, *others))
            run_in_blocks(cells, *forks, machine.entry, machine.default, offers, *parts)

        machine, cells, forks = self.machine, self._cells, self._forks
        if (threads := min(THREADS, len(rows) // ROWS_A_THREAD)) < 2:
            run_part(0, len(rows))
        else:
            parts = min(PARTS_A_THREAD * threads, len(rows) // ROWS_A_THREAD)
            edges = np.linspace(0, len(rows), parts + 1, dtype=int).tolist()
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(run_part, edges, edges[1:]))

    @cached_property
    def _cells(self) -> NDArray[Any]:
        return np.array(list(map(attrgetter(*_CELL.names or ()), self.machine.cells)), _CELL)

    @cached_property
    def _safe_range(self) -> tuple[float, float]:
        """The values that fit every split."""
        splits = self._cells[self._cells["operation"] == SPLIT]
        if splits["whole"].any():
            return np.inf, -np.inf
        return splits["least"].max(initial=-np.inf), splits["most"].min(initial=np.inf)

    @cached_property
    def _forks(self) -> tuple[NDArray[Any], NDArray[Any], int]:
        """The splits alone, in little space; each feature's domain; and where a row starts."""
        split, machine = self._cells["operation"] == SPLIT, self.machine
        splits, ways = self._cells[split], np.array([*map(machine.settled, range(len(split))), machine.entry])
        ways[np.flatnonzero(split)] = len(split) + np.arange(len(splits))
        forks, domains = np.empty(len(splits), _FORK), np.zeros(len(machine.features), _DOMAIN)
        forks["threshold"], forks["index"] = splits["number"], splits["index"]
        forks["ways"] = ways[np.c_[splits["first"], splits["second"], splits["third"]]]  # -1 is the entry, at the end
        for name, values in (("least", splits["least"]), ("most", splits["most"]), ("fraction", ~splits["whole"])):
            domains[name][splits["index"]] = values
        return forks, domains, int(ways[machine.entry])


def _fit(values: NDArray[Any], domains: NDArray[Any]) -> Any:
    with np.errstate(invalid="ignore"):
        whole_enough = values - np.floor(values) <= domains["fraction"]
    return (domains["least"] <= values) & (values <= domains["most"]) & whole_enough
