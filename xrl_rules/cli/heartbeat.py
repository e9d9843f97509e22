"""Telling the user what a long proof is working on."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from xrl_rules.cli.output import progress

FIRST_SECONDS = 5.0  # before the first line
LATER_SECONDS = 10.0  # between the later lines
LONGEST_MESSAGE = 200


class _Activity(logging.Handler):
    """Keeps the library's latest message about a job (INFO), and the latest about a step within that job (DEBUG)."""

    def __init__(self) -> None:
        super().__init__()
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        job = self.messages[:1] if record.levelno < logging.INFO else []
        self.messages = [*job, record.getMessage()[:LONGEST_MESSAGE]]


@contextmanager
def heartbeat() -> Iterator[None]:
    """While the block runs, print the library's latest log messages to standard error every few seconds.

    A quick block prints nothing.
    """
    activity = _Activity()
    done = Event()
    start = time.monotonic()

    def print_activity() -> None:
        pause = FIRST_SECONDS
        while not done.wait(pause):
            progress(f"{time.monotonic() - start:.0f} s: {'; '.join(activity.messages) or 'working'}")
            pause = LATER_SECONDS

    logger = logging.getLogger("xrl_rules")
    earlier_level = logger.level
    logger.setLevel(logging.DEBUG)
    logger.addHandler(activity)
    thread = Thread(target=print_activity, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        logger.removeHandler(activity)
        logger.setLevel(earlier_level)
