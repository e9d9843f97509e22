"""Reading a saved model. Nothing runs code unless the user trusts the file."""

import bz2
import gzip
import lzma
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from xrl_rules.errors import UnsupportedError, XrlError, optional_import
from xrl_rules.importers import file_kinds
from xrl_rules.importers.file_kinds import refuse_other_kinds
from xrl_rules.importers.sklearn.releases import load_checked

PICKLES = (".pkl", ".pickle", ".joblib", ".sav", ".jbl")
TORCH = (".pt", ".pth")

# The compressions that joblib offers from the standard library, by the first bytes that they write.
_DECOMPRESSORS: dict[bytes, Callable[[bytes], bytes]] = {
    b"\x78": zlib.decompress,
    b"\x1f\x8b": gzip.decompress,
    b"BZh": bz2.decompress,
    b"\xfd7zXZ": lzma.decompress,
    b"\x5d\x00\x00": lzma.decompress,
}


def is_pickle(path: Path) -> bool:
    suffixes = [suffix.lower() for suffix in path.suffixes[-2:]]  # joblib files may end in .gz
    return suffixes[-1:] not in ([".xrl"], [".skops"]) and any(suffix in PICKLES for suffix in suffixes)


def require_trust(trusted: bool, what: str, remedy: str = "") -> None:
    if not trusted:
        raise UnsupportedError(
            f"loading {what} can run any code that its author put in it. "
            f"If you trust it, pass --trust-pickle (trust_pickle=True){remedy}"
        )


@contextmanager
def loading() -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Trying to unpickle estimator")
            yield
    except XrlError:
        raise
    except OSError as error:
        raise XrlError(f"cannot read it: {error.strerror or error}") from None
    except Exception as error:  # a damaged file can make a loader raise anything
        raise XrlError(f"not a model that can be loaded: {type(error).__name__}: {error}") from error


def read_pickle(path: Path, trusted: bool) -> Any:
    """The object in a pickle or joblib file, which the user must trust."""
    refuse_other_kinds(path, file_kinds.PICKLE, file_kinds.COMPRESSED, file_kinds.BINARY)
    require_trust(trusted, "a pickle or joblib file", "; or save the model with skops")
    import joblib

    with loading():
        return load_checked(_decompressed(path.read_bytes()), lambda: joblib.load(path))


def _decompressed(data: bytes) -> bytes:
    for start, decompress in _DECOMPRESSORS.items():
        if data.startswith(start):
            return decompress(data)
    return data


def parts_of(model: Any) -> list[Any]:
    """A scikit-learn model, and the estimators and containers within it."""
    parts, seen = [model], set()
    for part in parts:
        if id(part) not in seen:
            seen.add(id(part))
            if isinstance(part, list | tuple) or getattr(part, "dtype", None) == "object":
                parts += [inner for inner in part if not isinstance(inner, str | float | int)]
            elif isinstance(part, dict) or hasattr(part, "get_params"):
                parts += (part if isinstance(part, dict) else vars(part)).values()
    return parts


def read_runnable(path: Path, trusted: bool) -> Any:
    """A model that is going to be asked for predictions."""
    if path.suffix.lower() == ".skops":
        from xrl_rules.importers.skops_files import read_runnable_skops

        with loading():
            return read_runnable_skops(path, trusted)
    if path.suffix.lower() not in TORCH:
        return read_pickle(path, trusted)
    refuse_other_kinds(path, file_kinds.TORCH, file_kinds.PICKLE)
    require_trust(trusted, "a whole torch module", "; or name a function that builds it, as module:name")
    with optional_import("torch", "train"):
        import torch
    with loading(), warnings.catch_warnings(action="ignore"):
        module = torch.load(path, map_location="cpu", weights_only=False)
    if not isinstance(module, torch.nn.Module):
        raise UnsupportedError(
            "weights alone do not say what the network computes; name a function that builds it, as module:name"
        )
    return module
