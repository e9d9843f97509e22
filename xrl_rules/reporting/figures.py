"""Laying out any mapping of named figures, such as an evaluation's result, as tables.

The figures `NAME_low` and `NAME_high` are taken as the ends of the 95% interval of `NAME`. Without those,
`NAME_margin` is taken as half the interval's width.
"""

import json
import math
import os
from collections.abc import Iterator, Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any, NamedTuple

from xrl_rules.errors import InputError, LimitError, errors_at
from xrl_rules.files import AnyPath, read_text

MAX_DEPTH = 8
MAX_COLUMNS = 6
NO_VALUE = "–"
_GIVEN_ORIGIN = "These figures were given to the report. It has not checked that they are of this policy."


class FigureTable(NamedTuple):
    """A table of texts. The first cell of each row is the row's name, and the header may be empty."""

    caption: str
    header: list[str]
    rows: list[list[str]]


class FigureSection(NamedTuple):
    """The tables of one evaluation, with a title and a sentence that says where the figures came from."""

    title: str
    origin: str
    tables: list[FigureTable]


def given_sections(given: Any) -> list[FigureSection]:
    """Return a section of the report for each evaluation that the user gave.

    `given` is None, a mapping of figures, an object with a method `as_dict`, the path of a JSON file, or a list of
    these. Raises InputError for anything else, and LimitError for figures that are nested too deeply.
    """
    evaluations = given if isinstance(given, list | tuple) else [given]
    return [_given_section(evaluation) for evaluation in evaluations if evaluation is not None]


def _given_section(given: Any) -> FigureSection:
    if isinstance(given, str | os.PathLike):
        title = Path(given).name
        location = given
        figures = _read_json(given)
    else:
        title = "Given figures"
        location = "evaluation"
        figures = given.as_dict() if hasattr(given, "as_dict") else given
    with errors_at(location):
        if not isinstance(figures, Mapping) or not figures:
            raise InputError("expected an object of named figures, such as xrl evaluate --json prints")
        return FigureSection(title, _GIVEN_ORIGIN, list(tables(figures)))


def _read_json(path: AnyPath) -> object:
    text = read_text(path)
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}:{error.colno}: not JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise LimitError(f"{path}: it is nested too deeply, or has a number that is too long") from None


def tables(figures: Mapping[Any, Any], path: tuple[str, ...] = ()) -> Iterator[FigureTable]:
    """Yield a table of the mapping's plain figures, and then the tables of the mappings and lists nested in it.

    A collection of flat mappings becomes one table that sets them side by side. `path` has the names under which the
    mapping is itself nested, for the captions. Raises LimitError if the nesting is too deep.
    """
    if len(path) > MAX_DEPTH:
        raise LimitError(f"the figures are nested more than {MAX_DEPTH} deep")
    if plain := _plain_figures(figures):
        yield FigureTable(" / ".join(path), [], [[name, text] for name, text in plain.items()])
    for name, value in figures.items():
        if not _is_nested(value):
            continue
        inner_path = (*path, _with_spaces(name))
        has_names = isinstance(value, Mapping)
        members = dict(value) if has_names else dict(enumerate(value, 1))
        if all(map(_is_flat_mapping, members.values())):
            yield _side_by_side(" / ".join(inner_path), members, has_names)
        else:
            yield from tables(members, inner_path)


def _side_by_side(caption: str, members: dict[Any, Mapping[Any, Any]], has_names: bool) -> FigureTable:
    """Return a table with a column for each member, or with a row for each if there are many.

    Members that have no names of their own, because they come from a list, are headed by their first figure.
    """
    columns = {str(key): _plain_figures(member) for key, member in members.items()}
    names = dict.fromkeys(name for column in columns.values() for name in column)
    rows = [[name, *(column.get(name, NO_VALUE) for column in columns.values())] for name in names]
    if has_names or len(rows) < 2:
        rows.insert(0, ["", *columns])
    if len(columns) > MAX_COLUMNS:
        rows = [list(column) for column in zip(*rows, strict=True)]
    return FigureTable(caption, header=rows[0], rows=rows[1:])


def _is_nested(value: object) -> bool:
    """Return whether a value needs a table of its own. A list of numbers, like an empty mapping, fits in one cell."""
    if isinstance(value, list | tuple):
        return any(isinstance(item, Mapping | list | tuple) for item in value)
    return isinstance(value, Mapping) and bool(value)


def _is_flat_mapping(value: object) -> bool:
    return isinstance(value, Mapping) and not any(map(_is_nested, value.values()))


def _plain_figures(figures: Mapping[Any, Any]) -> dict[str, str]:
    """Return the text of each figure that is not nested, by its name for display. An interval joins its figure."""
    texts = {}
    interval_names = set()
    for name, value in figures.items():
        if not _is_nested(value):
            texts[name], names_used = _text_with_interval(name, figures)
            interval_names.update(names_used)
    shown = {}
    for name, text in texts.items():
        if name not in interval_names:
            would_clash = _with_spaces(name) in figures
            shown[str(name) if would_clash else _with_spaces(name)] = text
    return shown


def _text_with_interval(name: Any, figures: Mapping[Any, Any]) -> tuple[str, list[str]]:
    """Return the text of one figure with its interval, and the names of the figures that describe the interval."""
    value = figures[name]
    if not _is_finite(value):
        return _value_text(value), []
    margin: Any = figures.get(f"{name}_margin")
    has_margin = _is_finite(margin) and margin >= 0
    margin_is_unknown = margin is None  # as after a single episode
    names_used = [f"{name}_margin"] if has_margin or margin_is_unknown else []
    low: Any = figures.get(f"{name}_low")
    high: Any = figures.get(f"{name}_high")
    if _is_finite(low) and _is_finite(high) and low <= value <= high:
        wider_side = max(value - low, high - value)
        text = f"{_round(value, wider_side)} ({_round(low, wider_side)} to {_round(high, wider_side)})"
        return text, [*names_used, f"{name}_low", f"{name}_high"]
    if has_margin:
        return f"{_round(value, margin)} ± {_round(margin, margin)}", names_used
    return _value_text(value), names_used


def _is_finite(value: object) -> bool:
    """Return whether a value is a number that is safe to compute with as a float."""
    return isinstance(value, Real) and not isinstance(value, bool) and abs(value) < 1e300  # type: ignore[operator]


def _round(number: float, margin: float) -> str:
    """Return a number's text, with as many decimals as it takes to show two significant digits of the margin."""
    if not 1e-9 <= margin < 1e12:
        return _value_text(number)
    decimals = max(1 - math.floor(math.log10(margin)), 0)
    return f"{float(number):,.{decimals}f}"


def _value_text(value: Any) -> str:
    if hasattr(value, "tolist"):  # a NumPy scalar or array
        value = value.tolist()
    if value is None or isinstance(value, Mapping):
        return NO_VALUE
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.6g}"
    if isinstance(value, list | tuple):
        return ", ".join(map(_value_text, value)) or NO_VALUE
    return str(value)


def _with_spaces(name: object) -> str:
    return str(name).replace("_", " ")
