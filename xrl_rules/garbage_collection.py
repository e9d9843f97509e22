"""Pausing Python's garbage collector while many small objects are built."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Switch off the cyclic garbage collector for a `with` block, or for each call of a decorated function.

    Trees and programs hold no cycles, yet the collector would spend over half of the time looking for some.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
