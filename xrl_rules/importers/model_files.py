"""Reading a saved model from a pickle, joblib, skops or PyTorch file. No code runs unless the user trusts the file."""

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
from xrl_rules.importers.sklearn.releases import load_if_compatible

PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib", ".sav", ".jbl")
TORCH_SUFFIXES = (".pt", ".pth")

# The compressions that joblib offers from the standard library, by the first bytes that they write.
_DECOMPRESSORS: dict[bytes, Callable[[bytes], bytes]] = {
    b"\x78": zlib.decompress,
    b"\x1f\x8b": gzip.decompress,
    b"BZh": bz2.decompress,
    b"\xfd7zXZ": lzma.decompress,
    b"\x5d\x00\x00": lzma.decompress,
}


def is_pickle(path: Path) -> bool:
    """Whether the file's name marks it as a pickle or joblib file, which may be compressed, as in `model.joblib.gz`."""
    suffixes = [suffix.lower() for suffix in path.suffixes[-2:]]
    if suffixes and suffixes[-1] in (".xrl", ".skops"):
        return False
    return any(suffix in PICKLE_SUFFIXES for suffix in suffixes)


def require_trust(trusted: bool, what: str, remedy: str = "") -> None:
    """Raise `UnsupportedError` unless the user has agreed to load a file that can run code.

    `what` describes the file in the message, and `remedy` is appended to offer a safer way.
    """
    if not trusted:
        raise UnsupportedError(
            f"loading {what} can run any code that its author put in it. "
            f"If you trust it, pass --trust-pickle (trust_pickle=True){remedy}"
        )


@contextmanager
def wrap_load_errors() -> Iterator[None]:
    """Turn any exception from a block that loads a saved model into an `XrlError`.

    scikit-learn's warning about a model from another release is silenced, as the readers check the release themselves.
    """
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
    """Load the object in a pickle or joblib file. Raises `UnsupportedError` unless the user trusts the file."""
    refuse_other_kinds(path, file_kinds.PICKLE, file_kinds.COMPRESSED, file_kinds.BINARY)
    require_trust(trusted, "a pickle or joblib file", "; or save the model with skops")
    import joblib

    with wrap_load_errors():
        return load_if_compatible(_decompress(path.read_bytes()), lambda: joblib.load(path))


def _decompress(data: bytes) -> bytes:
    for magic_bytes, decompress in _DECOMPRESSORS.items():
        if data.startswith(magic_bytes):
            return decompress(data)
    return data


def nested_objects(model: Any) -> list[Any]:
    """List a scikit-learn model and the objects nested in it, such as a pipeline's steps and a forest's trees.

    The search goes through estimators, lists, tuples, dictionaries and arrays of objects.
    """
    parts = [model]
    seen = set()
    for part in parts:  # the list grows as it is read
        if id(part) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, list | tuple) or getattr(part, "dtype", None) == "object":
            parts += [item for item in part if not isinstance(item, str | float | int)]
        elif isinstance(part, dict):
            parts += part.values()
        elif hasattr(part, "get_params"):
            parts += vars(part).values()
    return parts


def read_model(path: Path, trusted: bool) -> Any:
    """Load a saved model of any kind, to ask it for predictions. The file's suffix decides how it is read.

    Raises `UnsupportedError` if loading could run code and the user does not trust the file, and `XrlError` if the
    file cannot be loaded.
    """
    suffix = path.suffix.lower()
    if suffix == ".skops":
        from xrl_rules.importers.skops_files import read_skops_model

        with wrap_load_errors():
            return read_skops_model(path, trusted)
    if suffix in TORCH_SUFFIXES:
        return _read_torch_module(path, trusted)
    return read_pickle(path, trusted)


def _read_torch_module(path: Path, trusted: bool) -> Any:
    refuse_other_kinds(path, file_kinds.TORCH, file_kinds.PICKLE)
    require_trust(trusted, "a whole torch module", "; or name a function that builds it, as module:name")
    with optional_import("torch", "train"):
        import torch
    with wrap_load_errors(), warnings.catch_warnings(action="ignore"):
        module = torch.load(path, map_location="cpu", weights_only=False)
    if not isinstance(module, torch.nn.Module):
        raise UnsupportedError(
            "weights alone do not say what the network computes; name a function that builds it, as module:name"
        )
    return module
