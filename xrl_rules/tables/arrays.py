"""Opening users' NumPy files."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from xrl_rules.errors import InputError, XrlError, errors_at


def is_numpy_file(path: Path) -> bool:
    """Return whether the file's name ends in `.npy` or `.npz`."""
    return path.suffix.lower() in (".npy", ".npz")


@contextmanager
def open_arrays(path: Path) -> Iterator[Mapping[str, Any]]:
    """Open an `.npz` file as a mapping from names to arrays, each of which is read when it is asked for.

    An `.npy` file gives one array, called "array". Raises `InputError` if the file is unreadable or damaged, or holds
    pickled objects. Any `XrlError` raised inside the `with` block gets the file's name put in front of its message.
    """
    with errors_at(path):
        try:
            loaded = np.load(path, mmap_mode="r", allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                yield {"array": loaded}
            else:
                with loaded:
                    yield loaded
        except XrlError:
            raise
        except OSError as error:
            raise InputError(f"cannot read it: {error.strerror or error}") from None
        except (ValueError, EOFError, BadZipFile, zlib.error):
            raise InputError("not a whole NumPy file of numbers; arrays of objects are never loaded") from None


def require_version(arrays: Mapping[str, Any], name: str, known: int) -> None:
    """Raise `InputError` if the array called `name` holds a format version other than `known`. It may be absent."""
    if name in arrays and not np.array_equal(arrays[name], known):
        raise InputError(f"format version {arrays[name]} is not known to this release, which reads {known}")


def read_observation_array(path: Path) -> Any:
    """Return the observations in a NumPy file: its only array, or else the one called "observations" or "X".

    Raises `InputError` if there is no such array, or if a field of a structured array is not a single column.
    """
    with open_arrays(path) as arrays:
        names = list(arrays) if len(arrays) == 1 else [name for name in ("observations", "X") if name in arrays]
        if not names:
            raise InputError(f"it holds {', '.join(arrays) or 'nothing'}; call the rows 'observations' or 'X'")
        array = arrays[names[0]]
        if array.dtype.names and any(array[name].ndim != 1 for name in array.dtype.names):
            raise InputError("a structured array needs one row an observation, and one value a field")
        return array
