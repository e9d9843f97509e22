"""Spreading jobs over all cores, or over a Dask cluster. Results do not depend on where they are computed."""

import logging
import os
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache, cached_property
from itertools import chain, islice
from operator import length_hint
from time import perf_counter
from typing import Any, TypeVar

from xrl_rules.errors import InputError, wrap_errors
from xrl_rules.executors import Cluster, Processes

WARM_UP = 1.0  # seconds of work that say little about the rest, as libraries load
START_UP = 3.0  # seconds of work ahead that pay for starting processes
HANDOVER = 0.03  # and that pay for sending it to processes that are running
QUEUED = 2  # items for each worker at a time
UNKNOWN_LENGTH = 8  # taken to be left in an iterator that does not say

Item = TypeVar("Item")
Result = TypeVar("Result")


@contextmanager
def workers(count: int | None = None, *, cluster: str | None = None) -> Iterator[None]:
    """Within the block, work runs on at most `count` processes, or on the Dask cluster with that address.

    With neither, an enclosing block holds, or else all cores. All calls in a block share their processes.
    """
    if count is not None and cluster is not None:
        raise InputError("give a number of workers or a cluster, not both")
    if count is not None and count < 1:
        raise InputError(f"the number of workers must be at least 1, not {count}")
    with _joined() if count is None and cluster is None else closing(_Pool(count, cluster)) as pool:
        token = _POOL.set(pool)
        try:
            yield
        finally:
            _POOL.reset(token)


def parallel_map(job: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`. The job may run on a copy of itself, more than once, and on a few more items than the caller asks for."""
    with _joined() as pool:
        yield from pool.map(job, iter(items))


def width() -> int:
    """About how many jobs can run at once."""
    with _joined() as pool:
        return pool.executor.count if pool.executor else pool.count or os.cpu_count() or 1


def held_back(cause: str) -> None:
    """Tell a user who asked for workers, once, why some work does not use them."""
    if (pool := _POOL.get()) and (pool.on_cluster or (pool.count or 1) > 1) and cause not in pool.told:
        pool.told.add(cause)
        logging.getLogger(__name__).warning("note: %s", cause)


class _Pool:
    """It works in this process, and times that, until other processes are worth their cost. A cluster gets it all."""

    def __init__(self, count: int | None = None, cluster: str | None = None) -> None:
        self.count, self.on_cluster = count, cluster is not None
        self.executor: Cluster | Processes | None = None if cluster is None else Cluster(cluster)
        self.spent, self.paces, self.told = 0.0, dict[str, float](), set[str]()

    def map(self, job: Callable[[Item], Result], items: Iterator[Item]) -> Iterator[Result]:
        kind = getattr(job, "func", job).__qualname__
        for item in items:
            if executor := self._worthwhile(self.paces.get(kind, 0), length_hint(items, UNKNOWN_LENGTH)):
                yield from self._sent(executor, kind, job, chain([item], items))
                return
            with self._threads.limit(limits=1):  # the last digits of a product of matrices depend on its threads
                result, self.paces[kind] = _timed(job, item)
            self.spent += self.paces[kind]
            yield result

    def close(self) -> None:
        if self.executor:
            self.executor.close()

    def _worthwhile(self, pace: float, further: int) -> Cluster | Processes | None:
        """Many short calls also pay for starting processes, in the end."""
        if self.on_cluster:
            return self.executor
        least = HANDOVER if self.spent >= 2 * START_UP or self.executor else START_UP
        if self.count == 1 or not further or self.spent < WARM_UP or pace * (1 + further) < least:
            return None
        self.executor = self.executor or Processes(self.count)
        return self.executor if self.executor.count > 1 else None

    def _sent(self, executor: Cluster | Processes, kind: str, job: Any, items: Iterator[Any]) -> Iterator[Any]:
        packed, pending = _packed(job), deque[Any]()
        while True:
            for item in islice(items, max(QUEUED * executor.count - len(pending), 0)):
                pending.append(executor.submit(_in_worker, packed, _packed(item)))
            if not pending:
                return
            result, self.paces[kind] = executor.result(pending.popleft())
            yield result

    @cached_property
    def _threads(self) -> Any:
        from threadpoolctl import ThreadpoolController

        return ThreadpoolController()


_POOL = ContextVar[_Pool | None]("pool", default=None)


def _joined() -> "nullcontext[_Pool] | closing[_Pool]":
    return nullcontext(pool) if (pool := _POOL.get()) else closing(_Pool())


def _timed(job: Callable[[Item], Result], item: Item) -> tuple[Result, float]:
    start = perf_counter()
    return job(item), perf_counter() - start


def _packed(value: object) -> bytes:
    """Packed here and unpacked in the job, so that each has a copy of its own, and a failure is the job's."""
    import cloudpickle

    with wrap_errors("sending a job to the workers"):
        packed: bytes = cloudpickle.dumps(value)
    return packed


def _in_worker(job: bytes, item: bytes) -> tuple[Any, float]:
    unpacked = pickle.loads(job), pickle.loads(item)
    _one_thread()
    with workers(1):
        return _timed(*unpacked)


@cache
def _one_thread() -> None:
    """For good, as a worker may run several jobs at once."""
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)
