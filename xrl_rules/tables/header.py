"""Where a CSV file's header is, how its cells are separated, and which column holds which feature."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from xrl_rules.errors import InputError
from xrl_rules.ir.features import Feature
from xrl_rules.runner.observations import absence, wrong_length
from xrl_rules.tables.cells import is_value, unprotected

_SEPARATORS = (",", ";", "\t", "|", " ")


class Layout(NamedTuple):
    separator: str
    header: int  # the line that ends the header, or 0
    width: int
    columns: dict[int, int]  # the column of each feature that is needed


def loosely(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", unprotected(name)).casefold().replace("_", " ").split())


def layout_for(path: Path, head: list[str], features: Sequence[Feature], needed: Sequence[int]) -> Layout:
    """The header is the row that names the most features. Without one, columns are in declared order."""
    candidates = first_rows(path, head)
    names = {loosely(feature.name) for feature in features}
    separator, line, row = max(candidates, key=lambda found: len(names.intersection(map(loosely, found[2]))))
    if names.intersection(map(loosely, row)):
        columns = {at: _column(f"{path}:{line}", row, features[at].name, features) for at in needed}
        for at in columns if len(set(columns.values())) < len(columns) else ():
            if len(alike := [features[other].name for other in columns if columns[other] == columns[at]]) > 1:
                raise InputError(f"{path}:{line}: the column '{row[columns[at]]}' could be {' or '.join(alike)}")
        return Layout(separator, line, max(at for at, text in enumerate(row) if text.strip()) + 1, columns)
    unnamed = all(feature.name == f"feat{at}" for at, feature in enumerate(features))
    tops = [found for found in candidates if found[1] == candidates[0][1]]
    for separator, line, row in sorted(tops, key=lambda found: found[0] == ","):
        if len(row) == len(features):
            values = [is_value(feature, text) for feature, text in zip(features, row, strict=True)]
            if len(row) > 1 and row == [str(at) for at in range(len(row))]:
                raise InputError(f"{path}:{line}: is this a header, as pandas writes, or values? Name the columns")
            if all(values) or (unnamed and not any(values)):
                return Layout(separator, 0 if all(values) else line, len(row), {at: at for at in needed})
    _, line, row = max(tops, key=lambda found: len(found[2]))
    if needed and not unnamed and not all(is_value(Feature(""), text) for text in row):
        raise absence(features[needed[0]].name, row, f"{path}:{line}: the header")
    if len(row) != len(features):
        raise wrong_length(features, len(row), f"{path}:{line}: the row")
    raise InputError(f"{path}:{line}: this row is neither a header nor values; name the columns as the policy does")


def first_rows(path: Path, head: list[str]) -> list[tuple[str, int, list[str]]]:
    """Each row that is not empty, with its line, as each separator would split it."""
    if not (rows := [(separator, line, row) for separator in _SEPARATORS for line, row in _split(head, separator)]):
        raise InputError(f"{path}: there are no rows in it")
    return rows


def _split(head: list[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):
        for row in (row for row in reader if re.search(r"[^\s,;|]", "".join(row))):
            yield reader.line_num, row


def _column(place: str, header: list[str], name: str, features: Sequence[Feature]) -> int:
    others = {feature.name for feature in features}
    found = [at for at, text in enumerate(header) if text == name]
    found = found or [at for at, text in enumerate(header) if loosely(text) == loosely(name) and text not in others]
    if not found:
        raise absence(name, (text for text in header if text not in others), f"{place}: the header")
    if len(found) > 1:
        raise InputError(f"{place}: {len(found)} columns are called '{name}'")
    return found[0]
