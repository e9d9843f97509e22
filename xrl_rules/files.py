"""Reading text within the size limit, and writing files whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO, TextIO

from xrl_rules.errors import LimitError, XrlError

MAX_TEXT_BYTES = 200_000_000
_CHUNK_SIZE = 1_000_000  # a read sets aside room for all that it asks for, and a pipe has no size to go by

AnyPath = str | os.PathLike[str]


@contextmanager
def open_text(path: AnyPath) -> Iterator[TextIO]:
    """Open a UTF-8 file for a `with` block. A byte-order mark is skipped, and line ends are left as they are.

    Raises `XrlError` if the file cannot be read, or is not UTF-8.
    """
    try:
        with open(path, encoding="utf-8-sig", newline="") as file:
            yield file
    except OSError as error:
        raise XrlError(f"{path}: cannot read it: {error.strerror}") from None
    except UnicodeDecodeError as error:
        near = error.object[max(error.start - 20, 0) : error.start + 20].decode(errors="replace")
        raise XrlError(f"{path}: not UTF-8 text, near {near!r}; save it with the encoding UTF-8") from None


def read_text(path: AnyPath) -> str:
    """The whole text of a UTF-8 file or a pipe. Raises `XrlError` if it is unreadable, and `LimitError` past 200 MB."""
    with open_text(path) as file:
        require_text_size(path, os.fstat(file.fileno()).st_size)
        chunks = iter(partial(file.read, _CHUNK_SIZE), "")
        text = "".join(islice(chunks, MAX_TEXT_BYTES // _CHUNK_SIZE + 1))
        require_text_size(path, len(text))  # a pipe does not tell its size
        return text


def require_text_size(name: AnyPath, size: int) -> None:
    """Raise `LimitError` if a text of this size is past the limit. `name` is what the message calls the text."""
    if size > MAX_TEXT_BYTES:
        raise LimitError(f"{name}: larger than the limit of 200 MB of text")


def require_folder(target: Path) -> None:
    """Raise `XrlError` if the folder for an output file does not exist. Call it before a long job."""
    if not target.parent.is_dir():
        raise XrlError(f"{target}: cannot write it: there is no folder {target.parent}")


def refuse_overwriting(target: Path, *sources: Path | None) -> None:
    """Raise `XrlError` if the output file `target` is one of the input files, under whatever name."""
    existing = [source for source in sources if source and source.exists()]
    if target.exists() and any(source.samefile(target) for source in existing):
        raise XrlError(f"{target}: this is an input, and writing would lose it; give the output another name")


@contextmanager
def atomic_write(path: AnyPath) -> Iterator[BinaryIO]:
    """Open a binary file that takes the place of `path` only when the `with` block ends without an error.

    Until then, any old file stays whole. A pipe or a device is written directly. Raises `XrlError` if writing fails.
    """
    is_pipe_or_device = os.path.exists(path) and not os.path.isfile(path)
    try:
        with open(path, "wb") if is_pipe_or_device else _write_then_rename(Path(os.path.realpath(path))) as file:
            yield file
    except OSError as error:
        raise XrlError(f"{path}: cannot write it: {error.strerror}") from None


@contextmanager
def _write_then_rename(target: Path) -> Iterator[BinaryIO]:
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write(path: AnyPath, content: str | bytes) -> None:
    """Write a whole file, or leave the old one as it is. Text is written as UTF-8. Raises `XrlError` on failure."""
    with atomic_write(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)
