"""Running a function on many items, on all cores or on a Dask cluster. Results do not depend on where it runs.

Starting processes takes seconds, longer than many whole commands. So work begins in the calling process, where it is
timed, and moves to other processes only when enough of it remains.
"""

import logging
import os
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache, cached_property
from itertools import chain, islice
from operator import length_hint
from time import perf_counter
from typing import Any, TypeVar

from xrl_rules.errors import InputError, wrap_errors
from xrl_rules.executors import JOBS_PER_WORKER, Cluster, Executor, Processes

WARM_UP_SECONDS = 1.0  # the first work says little about the rest, as libraries load
START_UP_SECONDS = 3.0  # the remaining work that pays for starting processes
HANDOVER_SECONDS = 0.03  # the remaining work that pays for sending it to processes that are running
ASSUMED_LENGTH = 8  # the items that are taken to remain in an iterator that does not know its length

Item = TypeVar("Item")
Result = TypeVar("Result")


@contextmanager
def workers(count: int | None = None, *, cluster: str | None = None) -> Iterator[None]:
    """Within the block, play episodes on at most `count` processes, or on the Dask cluster with that address.

    With neither argument, the choice of an enclosing block holds, or else all cores are used. All calls within a block
    share their processes, which end with it. Raise `InputError` if both are given or `count` is below 1, and `XrlError`
    if the cluster cannot be reached.

    >>> import xrl_rules as xrl
    >>> from xrl_rules import gym
    >>> from xrl_rules.parallel import workers
    >>> policy = xrl.load("examples/gym/cartpole.xrl")
    >>> with workers(2):
    ...     result = gym.evaluate(policy, "CartPole-v1", seeds=range(4), horizon=50)
    >>> result.mean
    50.0
    """
    if count is not None and cluster is not None:
        raise InputError("give a number of workers or a cluster, not both")
    if count is not None and count < 1:
        raise InputError(f"the number of workers must be at least 1, not {count}")
    has_choice = count is not None or cluster is not None
    with closing(_Pool(count, cluster)) if has_choice else _current_or_new_pool() as pool:
        token = _CURRENT_POOL.set(pool)
        try:
            yield
        finally:
            _CURRENT_POOL.reset(token)


def parallel_map(job: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `job(item)` for each item, in order, using the workers of the enclosing `workers` block or else all cores.

    The job must not rely on side effects: it may run on a copy of itself, more than once for an item, and on a few more
    items than the caller asks for. A failure in another process is raised as an `XrlError` that names the cause.
    """
    with _current_or_new_pool() as pool:
        yield from pool.map(job, iter(items))


def worker_count() -> int:
    """Return about how many jobs can run at once, so that a caller can divide its work into enough parts."""
    with _current_or_new_pool() as pool:
        if pool.executor:
            return pool.executor.count
        return pool.count or os.cpu_count() or 1


def warn_not_parallel(cause: str) -> None:
    """Log why some work stays in this process, if the user asked for several workers. Each cause is logged once."""
    pool = _CURRENT_POOL.get()
    if pool is None or cause in pool.logged_causes:
        return
    if pool.on_cluster or (pool.count or 1) > 1:
        pool.logged_causes.add(cause)
        logging.getLogger(__name__).warning("note: %s", cause)


class _Pool:
    """Decides where each job runs: on the cluster, or else here until other processes are worth their cost."""

    def __init__(self, count: int | None = None, cluster: str | None = None) -> None:
        self.count = count
        self.on_cluster = cluster is not None
        self.executor: Executor | None = None if cluster is None else Cluster(cluster)
        self.logged_causes: set[str] = set()
        self._seconds_in_this_process = 0.0
        self._seconds_per_item: dict[str, float] = {}  # the latest measurement, by the name of the job's function

    def map(self, job: Callable[[Item], Result], items: Iterator[Item]) -> Iterator[Result]:
        name = getattr(job, "func", job).__qualname__  # a `partial` has its function in `func`
        for item in items:
            executor = self._choose_executor(name, further_items=length_hint(items, ASSUMED_LENGTH))
            if executor:
                yield from self._map_on_executor(executor, name, job, chain([item], items))
                return
            with self._threads.limit(limits=1):  # the last digits of a product of matrices depend on its threads
                result, seconds = _run_timed(job, item)
            self._seconds_per_item[name] = seconds
            self._seconds_in_this_process += seconds
            yield result

    def close(self) -> None:
        if self.executor:
            self.executor.close()

    def _choose_executor(self, name: str, further_items: int) -> Executor | None:
        """Return the executor for the next item and those after it, or None if that item should run here."""
        if self.on_cluster:
            return self.executor
        if self.count == 1 or further_items == 0 or self._seconds_in_this_process < WARM_UP_SECONDS:
            return None
        # Many short calls also pay for starting processes, in the end.
        start_up_is_paid = self.executor is not None or self._seconds_in_this_process >= 2 * START_UP_SECONDS
        seconds_ahead = self._seconds_per_item.get(name, 0) * (1 + further_items)
        if seconds_ahead < (HANDOVER_SECONDS if start_up_is_paid else START_UP_SECONDS):
            return None
        if self.executor is None:
            self.executor = Processes(self.count)
        return self.executor if self.executor.count > 1 else None

    def _map_on_executor(
        self, executor: Executor, name: str, job: Callable[[Item], Result], items: Iterator[Item]
    ) -> Iterator[Result]:
        """Yield the results in order, and keep only a few items ahead of the caller, who may stop at any time."""
        pickled_job = _pickle(job)
        futures: deque[Any] = deque()
        while True:
            room = max(JOBS_PER_WORKER * executor.count - len(futures), 0)
            for item in islice(items, room):
                futures.append(executor.submit(_run_in_worker, pickled_job, _pickle(item)))
            if not futures:
                return
            result, seconds = executor.result(futures.popleft())
            self._seconds_per_item[name] = seconds
            yield result

    @cached_property
    def _threads(self) -> Any:
        from threadpoolctl import ThreadpoolController

        return ThreadpoolController()


_CURRENT_POOL = ContextVar[_Pool | None]("pool", default=None)


def _current_or_new_pool() -> AbstractContextManager[_Pool]:
    """Return a context for the pool of the enclosing `workers` block, or for a new pool that ends with the context."""
    pool = _CURRENT_POOL.get()
    return closing(_Pool()) if pool is None else nullcontext(pool)


def _run_timed(job: Callable[[Item], Result], item: Item) -> tuple[Result, float]:
    """Return the job's result, and the seconds that it took."""
    start = perf_counter()
    result = job(item)
    return result, perf_counter() - start


def _pickle(value: object) -> bytes:
    """Pickle a job or an item here, and not in the executor, so that a failure is an error and no broken worker."""
    import cloudpickle

    with wrap_errors("sending a job to the workers"):
        pickled: bytes = cloudpickle.dumps(value)
    return pickled


def _run_in_worker(pickled_job: bytes, pickled_item: bytes) -> tuple[Any, float]:
    """Run a fresh copy of the job on one thread, without further workers. Return its result and its seconds."""
    job = pickle.loads(pickled_job)
    item = pickle.loads(pickled_item)
    _limit_threads()  # only now, as unpickling may load more libraries
    with workers(1):
        return _run_timed(job, item)


@cache
def _limit_threads() -> None:
    """Limit this process's numerical libraries to one thread.

    The limit is never lifted, because a Dask worker may be running other jobs at the same time.
    """
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)
