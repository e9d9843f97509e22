"""The errors that users see. Each one names the place and the cause."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

EXCERPT_WIDTH = 100
LONGEST_CAUSE = 2000  # it may quote a name of any length


class XrlError(ValueError):
    """The root of every error that xrl-rules raises on purpose."""


class InputError(XrlError):
    """An observation or a data file does not fit the policy."""


class UnsupportedError(XrlError):
    """A step could not keep the meaning of its input, so it refused."""


class LimitError(XrlError):
    """The input is past a documented limit."""


class Undecided(Exception):
    """A search ended with neither a counterexample nor a proof. Users see its message as a verdict's reason."""


class DialectNeeded(XrlError):
    """A file reads differently in several dialects. `readings` has the policy of each."""

    def __init__(self, message: str, readings: list[Any]) -> None:
        super().__init__(message)
        self.readings = readings


class ParseError(XrlError):
    """A mistake in policy or spec text. Lines and columns count from 1."""

    def __init__(self, cause: str, text: str, offset: int, file: str, hint: str = "") -> None:
        start = text.rfind("\n", 0, offset) + 1
        end = text.find("\n", offset)
        cause, hint = cause[:LONGEST_CAUSE], hint[:LONGEST_CAUSE]
        self.cause, self.file, self.hint = cause, file, hint
        self.line = text.count("\n", 0, offset) + 1
        self.column = offset - start + 1
        start = max(start, offset - EXCERPT_WIDTH // 2) if self.column > EXCERPT_WIDTH else start
        end = min(len(text) if end < 0 else end, start + EXCERPT_WIDTH + 20)
        excerpt = "".join(c if c.isprintable() else " " for c in text[start:end])
        lines = [f"{file}:{self.line}:{self.column}: {cause}", f"  {excerpt}", f"  {' ' * (offset - start)}^"]
        super().__init__("\n".join([*lines, f"hint: {hint}"] if hint else lines))


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A question that offers the closest known word, or nothing if none is close."""
    folded = {candidate.casefold(): candidate for candidate in known}
    close = get_close_matches(word.casefold()[:200], folded, n=1)
    return f"did you mean '{folded[close[0]]}'?" if close else ""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put the place, a file for example, in front of any error from the block."""
    try:
        yield
    except XrlError as error:
        error.args = (f"{place}: {error}",)
        raise


@contextmanager
def wrap_errors(culprit: str) -> Iterator[None]:
    """Around code that is not ours, and can raise anything."""
    try:
        yield
    except XrlError:
        raise
    except Exception as error:
        raise InputError(f"{culprit} failed: {type(error).__name__}: {error}") from error


@contextmanager
def optional_import(library: str, extra: str) -> Iterator[None]:
    """Around the import of an optional library."""
    try:
        yield
    except ImportError:
        raise UnsupportedError(
            f"this needs {library}; in the xrl-rules folder, run: pip install '.[{extra}]'"
        ) from None


def require_type(value: object, kind: type, wanted: str) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"expected {wanted}, not a {type(value).__name__}")
