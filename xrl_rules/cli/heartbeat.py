"""Telling what a long proof is working on."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

FIRST_SECONDS, LATER_SECONDS = 5.0, 10.0


class _Activity(logging.Handler):
    """Keeps the library's latest message about a job, and the latest about a step within that job."""

    def __init__(self) -> None:
        super().__init__()
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        job = self.messages[:1] if record.levelno < logging.INFO else []
        self.messages = [*job, record.getMessage()[:200]]


@contextmanager
def heartbeat() -> Iterator[None]:
    """While the block runs long, print a line now and then to standard error. A quick block prints nothing."""
    logger, activity, done, start = logging.getLogger("xrl_rules"), _Activity(), Event(), time.monotonic()

    def beat() -> None:
        pause = FIRST_SECONDS
        while not done.wait(pause):
            print(f"{time.monotonic() - start:.0f} s: {'; '.join(activity.messages) or 'working'}", file=sys.stderr)
            pause = LATER_SECONDS

    level, thread = logger.level, Thread(target=beat, daemon=True)
    logger.setLevel(logging.DEBUG)
    logger.addHandler(activity)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        logger.removeHandler(activity)
        logger.setLevel(level)
