"""The machine, compiled by numba. Importing this module takes a moment, so it waits for a large batch."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import overload, register_jitable

from xrl_rules.ir.floats import round32
from xrl_rules.runner.machine import run, step

THREADS: int = numba.config.NUMBA_NUM_THREADS


def kernel(function: Callable[..., None]) -> Callable[..., None]:
    """Compile on first use, keep the result on disk, and let other threads run meanwhile."""
    compiled: Callable[..., None] = numba.njit(cache=True, nogil=True, error_model="numpy")(function)
    return compiled


def _round32(value: Any) -> Callable[[Any], Any]:
    return lambda value: np.float64(np.float32(value))


overload(round32, strict=False)(_round32)
register_jitable(_nrt=False, forceinline=True)(step)
run_compiled: Callable[..., None] = numba.njit(cache=True, nogil=True, _nrt=False)(run)
