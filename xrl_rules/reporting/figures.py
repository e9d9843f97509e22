"""Any object of named figures as tables.

`NAME_low` and `NAME_high` are the ends of the 95% interval of `NAME`. Without them, `NAME_margin` is half its width.
"""

import json
import math
import os
from collections.abc import Iterator, Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any, NamedTuple

from xrl_rules.errors import InputError, LimitError, located
from xrl_rules.files import AnyPath, read_text

DEEPEST = 8
MOST_COLUMNS = 6
NOTHING = "–"
_GIVEN = "These figures were given to the report. It has not checked that they are of this policy."


class Table(NamedTuple):
    """Each row starts with its name."""

    caption: str
    header: list[str]
    rows: list[list[str]]


class Evaluation(NamedTuple):
    title: str
    origin: str
    tables: list[Table]


def given_evaluations(given: Any) -> list[Evaluation]:
    """From a mapping, anything with `as_dict`, or a JSON file; or from a list of these."""
    return [_evaluation(item) for item in (given if isinstance(given, list | tuple) else [given]) if item is not None]


def _evaluation(given: Any) -> Evaluation:
    if isinstance(given, str | os.PathLike):
        title, place, figures = Path(given).name, given, _read(given)
    else:
        title, place, figures = "Given figures", "evaluation", given.as_dict() if hasattr(given, "as_dict") else given
    with located(place):
        if not isinstance(figures, Mapping) or not figures:
            raise InputError("expected an object of named figures, such as xrl evaluate --json prints")
        return Evaluation(title, _GIVEN, list(tables(figures)))


def _read(path: AnyPath) -> object:
    text = read_text(path)
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}:{error.colno}: not JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise LimitError(f"{path}: it is nested too deeply, or has a number that is too long") from None


def tables(figures: Mapping[Any, Any], path: tuple[str, ...] = ()) -> Iterator[Table]:
    """The plain figures first. Then each group of like objects is one table, and any other object has its own."""
    if len(path) > DEEPEST:
        raise LimitError(f"the figures are nested more than {DEEPEST} deep")
    if plain := _texts(figures):
        yield Table(" / ".join(path), [], [[name, text] for name, text in plain.items()])
    for name, value in figures.items():
        if not _is_nested(value):
            continue
        inner = (*path, _spaced(name))
        members = dict(value) if isinstance(value, Mapping) else dict(enumerate(value, 1))
        if all(
            isinstance(member, Mapping) and not any(map(_is_nested, member.values())) for member in members.values()
        ):
            yield _side_by_side(" / ".join(inner), {str(key): _texts(member) for key, member in members.items()}, value)
        else:
            yield from tables(members, inner)


def _side_by_side(caption: str, members: dict[str, dict[str, str]], source: object) -> Table:
    """A column for each member, or a row for each if they are many. Those of a list go by their first figure."""
    names = dict.fromkeys(name for texts in members.values() for name in texts)
    rows = [[name, *(texts.get(name, NOTHING) for texts in members.values())] for name in names]
    rows = [["", *members], *rows] if isinstance(source, Mapping) or len(rows) < 2 else rows
    header, *rest = rows if len(members) <= MOST_COLUMNS else map(list, zip(*rows, strict=True))
    return Table(caption, header, rest)


def _is_nested(value: object) -> bool:
    if isinstance(value, list | tuple):
        return any(isinstance(item, Mapping | list | tuple) for item in value)
    return isinstance(value, Mapping) and bool(value)


def _texts(figures: Mapping[Any, Any]) -> dict[str, str]:
    """The figures that are not nested, each with its interval."""
    texts, margins = {}, set()
    for name, value in figures.items():
        if _is_nested(value):
            continue
        margin = figures.get(key := f"{name}_margin", "")
        paired = _is_finite(value) and (margin is None or (_is_finite(margin) and margin >= 0))
        margins |= {key} if paired else set()
        low, high = figures.get(f"{name}_low", ""), figures.get(f"{name}_high", "")
        if _is_finite(value) and _is_finite(low) and _is_finite(high) and low <= value <= high:
            margins |= {f"{name}_low", f"{name}_high"}
            texts[name] = _with_ends(value, low, high)
        else:
            texts[name] = _with_margin(value, margin) if paired and margin is not None else _text(value)
    shown: dict[str, str] = {}
    for name in (name for name in texts if name not in margins):
        shown[str(name) if _spaced(name) in figures else _spaced(name)] = texts[name]
    return shown


def _is_finite(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and abs(value) < 1e300  # type: ignore[operator]


def _with_margin(value: float, margin: float) -> str:
    return f"{_rounded(value, margin)} ± {_rounded(margin, margin)}"


def _with_ends(value: float, low: float, high: float) -> str:
    margin = max(value - low, high - value)
    return f"{_rounded(value, margin)} ({_rounded(low, margin)} to {_rounded(high, margin)})"


def _rounded(number: float, margin: float) -> str:
    """Two digits of the margin decide how many of the number are worth showing."""
    if not 1e-9 <= margin < 1e12:
        return _text(number)
    decimals = max(1 - math.floor(math.log10(margin)), 0)
    return f"{float(number):,.{decimals}f}"


def _text(value: Any) -> str:
    value = value.tolist() if hasattr(value, "tolist") else value
    if value is None or isinstance(value, Mapping):
        return NOTHING
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.6g}"
    return ", ".join(map(_text, value)) or NOTHING if isinstance(value, list | tuple) else str(value)


def _spaced(name: object) -> str:
    return str(name).replace("_", " ")
