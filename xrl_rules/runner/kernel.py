"""Compiling a function with numba. Importing this module takes a moment, so it waits until that pays."""

from collections.abc import Callable
from functools import partial

import numba


def kernel(function: Callable[..., None]) -> Callable[..., None]:
    """Compile on first use, and let other threads run meanwhile. The result is kept on disk, if it can be."""
    compiler = partial(numba.njit, function, nogil=True, error_model="numpy")
    try:
        compiled: Callable[..., None] = compiler(cache=True)
    except RuntimeError:  # numba may write neither beside the package nor in the home folder
        compiled = compiler()
    return compiled
