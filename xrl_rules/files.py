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
_PIECE = 1_000_000  # a read sets aside room for all that it asks for, and a pipe has no size to go by

AnyPath = str | os.PathLike[str]


@contextmanager
def reading(path: AnyPath) -> Iterator[TextIO]:
    try:
        with open(path, encoding="utf-8-sig", newline="") as file:
            yield file
    except OSError as error:
        raise XrlError(f"{path}: cannot read it: {error.strerror}") from None
    except UnicodeDecodeError as error:
        near = error.object[max(error.start - 20, 0) : error.start + 20].decode(errors="replace")
        raise XrlError(f"{path}: not UTF-8 text, near {near!r}; save it with the encoding UTF-8") from None


def read_text(path: AnyPath) -> str:
    with reading(path) as file:
        require_text_size(path, os.fstat(file.fileno()).st_size)
        pieces = iter(partial(file.read, _PIECE), "")
        text = "".join(islice(pieces, MAX_TEXT_BYTES // _PIECE + 1))
        require_text_size(path, len(text))  # a pipe does not tell its size
        return text


def require_text_size(name: AnyPath, size: int) -> None:
    if size > MAX_TEXT_BYTES:
        raise LimitError(f"{name}: larger than the limit of 200 MB of text")


def require_folder(target: Path) -> None:
    """Check before a long job that its result has somewhere to go."""
    if not target.parent.is_dir():
        raise XrlError(f"{target}: cannot write it: there is no folder {target.parent}")


def refuse_overwriting(target: Path, *sources: Path | None) -> None:
    if target.exists() and any(source and source.exists() and source.samefile(target) for source in sources):
        raise XrlError(f"{target}: this is an input, and writing would lose it; give the output another name")


@contextmanager
def replacing(path: AnyPath) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is complete."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        if Path(path).exists() and not Path(path).is_file():  # a pipe or a device must not be replaced
            with open(path, "wb") as file:
                yield file
            return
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
    except OSError as error:
        raise XrlError(f"{path}: cannot write it: {error.strerror}") from None


def write(path: AnyPath, content: str | bytes) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)
