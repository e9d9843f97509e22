"""Compiling a function with numba. Importing this module takes a moment, so it waits until that pays."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, and let other threads run meanwhile. The result is kept on disk, if it can be.

    Kernels must not use both of two NumPy functions that numba makes from one template, such as `nanmin` and `nanmax`.
    Their symbols differ only by a counter, so code that another process has left on disk can call the wrong one.
    """
    compiler = partial(numba.njit, function, nogil=True, error_model="numpy")
    try:
        compiled: Function = compiler(cache=True)
    except RuntimeError:  # numba may write neither beside the package nor in the home folder
        compiled = compiler()
    return compiled


def inlined(function: Function) -> Function:
    """Let kernels call a function that allocates nothing, at no cost. Python can still call it as it is."""
    register_jitable(_nrt=False, forceinline=True, error_model="numpy")(function)
    return function
