"""The errors that users see. Each one names the place and the cause."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

_EXCERPT_WIDTH = 100
_LONGEST_CAUSE = 2000  # a cause may quote a name of any length


class XrlError(ValueError):
    """The base class of every error that xrl-rules raises on purpose. Its message is written for the user."""


class InputError(XrlError):
    """An observation, a data file or a model that was given does not fit the policy or the job."""


class UnsupportedError(XrlError):
    """A job was refused because it cannot be done for this input without changing the input's meaning."""


class LimitError(XrlError):
    """The input is past a documented limit, such as that on the number of nodes or on the size of a file."""


class Undecided(Exception):
    """A search ended with neither a counterexample nor a proof. Users see its message as a verdict's reason."""


class TooLarge(Undecided):
    """The states of a system cannot all be listed: there are too many of them, or of some input's values."""


class DialectNeeded(XrlError):
    """An XML file means different things in different dialects, and none was chosen. `readings` has each policy."""

    def __init__(self, message: str, readings: list[Any]) -> None:
        super().__init__(message)
        self.readings = readings


class ParseError(XrlError):
    """A mistake in the text of a policy, a spec or a world. The message shows the line, with a caret under the place.

    `file`, `line` and `column` give the place, counted from 1. `cause` says what is wrong, and `hint`, which may be
    empty, what to do about it.
    """

    def __init__(self, cause: str, text: str, offset: int, file: str, hint: str = "") -> None:
        line_start = text.rfind("\n", 0, offset) + 1
        self.cause = cause[:_LONGEST_CAUSE]
        self.hint = hint[:_LONGEST_CAUSE]
        self.file = file
        self.line = text.count("\n", 0, offset) + 1
        self.column = offset - line_start + 1
        lines = [f"{file}:{self.line}:{self.column}: {self.cause}", *_excerpt(text, line_start, offset)]
        if self.hint:
            lines.append(f"hint: {self.hint}")
        super().__init__("\n".join(lines))


def _excerpt(text: str, line_start: int, offset: int) -> tuple[str, str]:
    """Two lines for a message: the text around an offset, cut short if it is long, and a caret under the offset."""
    start = line_start if offset - line_start < _EXCERPT_WIDTH else offset - _EXCERPT_WIDTH // 2
    line, _, _ = text[start : start + _EXCERPT_WIDTH + 20].partition("\n")
    shown = "".join(character if character.isprintable() else " " for character in line)
    return f"  {shown}", f"  {' ' * (offset - start)}^"


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The hint `did you mean 'speed'?` with the known word closest to `word`, or an empty string if none is close."""
    folded = {candidate.casefold(): candidate for candidate in known}
    close = get_close_matches(word.casefold()[:200], folded, n=1)
    return f"did you mean '{folded[close[0]]}'?" if close else ""


@contextmanager
def errors_at(place: object) -> Iterator[None]:
    """Put a place, such as a file's name, in front of the message of any `XrlError` that the `with` block raises."""
    try:
        yield
    except XrlError as error:
        error.args = (f"{place}: {error}",)
        raise


@contextmanager
def wrap_errors(culprit: str) -> Iterator[None]:
    """Turn any exception from a user's or a library's code in the `with` block into an `InputError`.

    The message says that `culprit` failed, and how. An `XrlError` passes unchanged.
    """
    try:
        yield
    except XrlError:
        raise
    except Exception as error:
        raise InputError(f"{culprit} failed: {type(error).__name__}: {error}") from error


@contextmanager
def optional_import(library: str, extra: str) -> Iterator[None]:
    """Turn an `ImportError` in the `with` block into an `UnsupportedError` that says which extra to install."""
    try:
        yield
    except ImportError:
        raise UnsupportedError(
            f"this needs {library}; in the xrl-rules folder, run: pip install '.[{extra}]'"
        ) from None


def require_type(value: object, kind: type, wanted: str) -> None:
    """Raise `TypeError` unless the value is an instance of `kind`. `wanted` says in words what was expected."""
    if not isinstance(value, kind):
        raise TypeError(f"expected {wanted}, not a {type(value).__name__}")
