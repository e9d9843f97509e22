"""Compiling a function with numba. Importing this module takes a moment, so it waits until that pays."""

import inspect
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, and let other threads run meanwhile. The result is kept on disk, if it can be.

    Kernels must not use both of two NumPy functions that numba makes from one template, such as `nanmin` and `nanmax`.
    Their symbols differ only by a counter, so code that another process has left on disk can call the wrong one.
    """
    function.__qualname__ += f"_{_stamp_of_imports(function)}"  # which is part of the name of the file on disk
    compiler = partial(numba.njit, function, nogil=True, error_model="numpy")
    try:
        compiled: Function = compiler(cache=True)
    except RuntimeError:  # numba may write neither beside the package nor in the home folder
        compiled = compiler()
    return compiled


def _stamp_of_imports(function: Callable[..., Any]) -> str:
    """A checksum of the modules from which the function's own module has imported functions of this package.

    numba notices only a change to a kernel's own file. Without this, it would go on running an old `step`.
    """
    imported = filter(inspect.isfunction, function.__globals__.values())
    files = {inspect.getfile(other) for other in imported if other.__module__.startswith("xrl_rules.")}
    return f"{zlib.crc32(b''.join(Path(file).read_bytes() for file in sorted(files))):08x}"


def inlined(function: Function) -> Function:
    """Let kernels call a function that allocates nothing, at no cost. Python can still call it as it is."""
    register_jitable(_nrt=False, forceinline=True, error_model="numpy")(function)
    return function
