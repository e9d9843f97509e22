"""The two places to which `parallel` sends jobs: processes on this machine, and a Dask cluster."""

import logging
import signal
import sys
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Protocol

from xrl_rules.errors import XrlError, optional_import, wrap_errors

JOBS_PER_WORKER = 2  # one that runs, and one that is ready for it
CONNECT_SECONDS = 5  # to wait for a Dask scheduler
NO_WORKERS_SECONDS = 30  # to wait for a cluster that has no workers
IDLE_SECONDS = 300  # after which an idle process exits, even if its parent was killed


class Executor(Protocol):
    """Runs functions in other processes. Every failure, of a function or of a worker, is raised as an `XrlError`."""

    @property
    def count(self) -> int:
        """The number of functions that can run at once."""

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Start `function(*arguments)`, and return a future to pass to `result`."""

    def result(self, future: Any) -> Any:
        """Wait for the function to end, and return its result."""

    def close(self) -> None:
        """Let go of the workers, without waiting for the functions that still run."""


class Processes:
    """An `Executor` with `count` local processes, or with one for each core that this process may use.

    It uses joblib's executor, loky, directly. `joblib.Parallel` restarts its processes whenever a caller leaves results
    unread, and the search for a rule list does that each time it keeps a change.
    """

    def __init__(self, count: int | None) -> None:
        import joblib
        from joblib.externals.loky import ProcessPoolExecutor

        self.count: int = joblib.effective_n_jobs(count or -1)
        self._unfinished: set[Future[Any]] = set()
        self._pool = ProcessPoolExecutor(
            self.count,
            timeout=IDLE_SECONDS,
            initializer=_prepare_worker,
            initargs=(_import_folders(),),
            env=dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
        )

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        # loky starts this many jobs without waiting for any to end, which `close` relies on.
        if len(self._unfinished) >= JOBS_PER_WORKER * self.count:
            self._unfinished = wait(self._unfinished, return_when=FIRST_COMPLETED).not_done
        with wrap_errors("a worker"):
            future = self._pool.submit(function, *arguments)
        self._unfinished.add(future)
        return future

    def result(self, future: Any) -> Any:
        with wrap_errors("a worker"):
            return future.result()

    def close(self) -> None:
        # loky prints a traceback if it kills its workers before it has started every job, which takes a moment.
        while not all(future.running() or future.done() for future in self._unfinished):
            time.sleep(0.001)
        self._pool.shutdown(kill_workers=True)


class Cluster:
    """An `Executor` on the Dask cluster whose scheduler has that address. Other workers redo the jobs of a lost one."""

    def __init__(self, address: str) -> None:
        with optional_import("Dask", "dask"):
            from distributed import Client
            from distributed.comm import get_address_host_port
        try:
            get_address_host_port(address)  # refuses a malformed address at once, where a client would be slow to
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise XrlError(f"cannot reach a Dask scheduler at '{address}': {error}") from None

    @property
    def count(self) -> int:
        with wrap_errors("the cluster"):
            return sum(self._client.nthreads().values()) or 1

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with wrap_errors("the cluster"):
            return self._client.submit(function, *arguments, pure=False)

    def result(self, future: Any) -> Any:
        with wrap_errors("the cluster"):
            while not future.done():
                with suppress(TimeoutError):
                    return future.result(timeout=1)
                self._client.wait_for_workers(1, timeout=NO_WORKERS_SECONDS)  # Dask alone would wait forever
            return future.result()

    def close(self) -> None:
        with ExitStack() as restore:
            for handler in logging.getLogger("distributed").handlers:  # it logs a traceback if the scheduler is gone
                restore.callback(handler.setLevel, handler.level)
                handler.setLevel(logging.CRITICAL)
            self._client.close()


def _import_folders() -> list[str]:
    """Return the folders from which this process imported its top-level modules and packages.

    `sys.path` is not enough for a worker: the folder of a user's `module:name` is on it only during that import.
    """
    folders = []
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")  # a lazy module would load on a plain `getattr`
        if file and "." not in name:
            is_package = file.endswith("__init__.py")
            folders.append(Path(file).parent.parent if is_package else Path(file).parent)
    return [str(folder) for folder in dict.fromkeys(folders)]


def _prepare_worker(import_folders: list[str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which ends its workers
    sys.path += [folder for folder in import_folders if folder not in sys.path]
