"""The two places where a job can be sent: joblib's processes, and a Dask cluster."""

import logging
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any

from xrl_rules.errors import XrlError, optional_import, wrap_errors

CONNECTING, DESERTED = 5, 30  # seconds to wait for a scheduler, and for a cluster that has no workers
IDLE = 300  # seconds after which a process leaves, even if its parent was killed


class Processes:
    """At most `count`, or one for each core that this process may use."""

    def __init__(self, count: int | None) -> None:
        import joblib
        from joblib.externals.loky import ProcessPoolExecutor

        self.count: int = joblib.effective_n_jobs(count or -1)
        threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
        self._pool = ProcessPoolExecutor(
            self.count, timeout=IDLE, initializer=_prepare, initargs=(_import_folders(),), env=threads
        )

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with wrap_errors("a worker"):
            return self._pool.submit(function, *arguments)

    def result(self, future: Any) -> Any:
        with wrap_errors("a worker"):
            return future.result()

    def close(self) -> None:
        with suppress(Empty):  # loky's manager would fail on a job that is still in line when its workers are killed
            while True:
                self._pool._work_ids.get_nowait()
        self._pool.shutdown(kill_workers=True)


class Cluster:
    """The scheduler gives the jobs of a worker that is lost to the others."""

    def __init__(self, address: str) -> None:
        with optional_import("Dask", "dask"):
            from distributed import Client
            from distributed.comm import get_address_host_port
        try:
            get_address_host_port(address)  # a client that stumbles over its address is slow to leave
            self._client = Client(address, timeout=CONNECTING, set_as_default=False)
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
                self._client.wait_for_workers(1, timeout=DESERTED)
            return future.result()

    def close(self) -> None:
        from distributed.utils import silence_logging_cmgr

        with silence_logging_cmgr(logging.CRITICAL):  # it logs a traceback if the scheduler is gone
            self._client.close()


def _import_folders() -> list[str]:
    """Where this process found its modules. The folder of a user's `module:name` is no longer on the path."""
    files = [getattr(module, "__dict__", {}).get("__file__") for name, module in sys.modules.items() if "." not in name]
    return list(dict.fromkeys(str(Path(file).parents[file.endswith("__init__.py")]) for file in files if file))


def _prepare(folders: list[str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which ends its workers
    sys.path += [folder for folder in folders if folder not in sys.path]
