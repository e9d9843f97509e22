"""Opening users' NumPy files."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from xrl_rules.errors import InputError, XrlError, located


@contextmanager
def archive(path: Path) -> Iterator[Mapping[str, Any]]:
    """The arrays of an `.npz` file, read as they are asked for; of an `.npy` file, one called "array".

    Errors in the block get the file's name in front.
    """
    with located(path):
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
    if name in arrays and not np.array_equal(arrays[name], known):
        raise InputError(f"format version {arrays[name]} is not known to this release, which reads {known}")
