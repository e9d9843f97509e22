"""Finding a CSV file's separator and header, and the column of each of a policy's features."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from xrl_rules.errors import InputError
from xrl_rules.ir.features import Feature
from xrl_rules.runner.observations import absence, wrong_length
from xrl_rules.tables.cells import unescape_formula
from xrl_rules.tables.conversion import is_value

_SEPARATORS = (",", ";", "\t", "|", " ")


class Candidate(NamedTuple):
    """A row near the top of a file, as one separator would split it. `line` is the row's last line, from 1."""

    separator: str
    line: int
    cells: list[str]


class Layout(NamedTuple):
    """How a CSV file is laid out.

    The data start after `header_lines` lines, and each row has `width` cells. `columns` gives the position of each
    column that is to be read, by its name.
    """

    separator: str
    header_lines: int
    width: int
    columns: dict[str, int]


def normalize_name(name: str) -> str:
    """Return a form of a name in which letter case, spacing, underscores and Unicode composition make no difference."""
    composed = unicodedata.normalize("NFC", unescape_formula(name))
    return " ".join(composed.casefold().replace("_", " ").split())


def count_words(row: Candidate) -> int:
    """Return how many of the row's cells are neither numbers, bools nor missing values."""
    return sum(not is_value(text) for text in row.cells)


def header_candidates(path: Path, first_lines: list[str]) -> list[Candidate]:
    """Split the first lines of a file by each possible separator, and return every row that is not empty.

    Raises `InputError` if all are empty.
    """
    candidates = [row for separator in _SEPARATORS for row in _split_lines(first_lines, separator)]
    if not candidates:
        raise InputError(f"{path}: there are no rows in it")
    return candidates


def _split_lines(lines: list[str], separator: str) -> Iterator[Candidate]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):
        for cells in reader:
            if re.search(r"[^\s,;|]", "".join(cells)):
                yield Candidate(separator, reader.line_num, cells)


def find_header(candidates: list[Candidate], expected: Sequence[str]) -> tuple[Candidate, int]:
    """Return the candidate that is most likely the header, and how many of the expected names it has.

    The header is the first row with the most of those names. If no row has any, it is the row with the most words
    among those of the commonest width.
    """
    wanted = set(map(normalize_name, expected))
    row_counts = Counter(row.separator for row in candidates)
    # Under the wrong separator every row has one cell, so that width is no evidence.
    width_counts = Counter((row.separator, len(row.cells)) for row in candidates if len(row.cells) > 1)

    def count_names(row: Candidate) -> int:
        return len(wanted.intersection(map(normalize_name, row.cells)))

    def rank(row: Candidate) -> tuple[int, ...]:
        equally_wide = width_counts[row.separator, len(row.cells)]
        names = count_names(row)
        if not names:
            return 0, equally_wide, count_words(row)
        # A title above the table may have one of the names too.
        filled = sum(1 for text in row.cells if text.strip())
        is_part_of_table = filled > 1 and 2 * equally_wide > row_counts[row.separator]
        return names, is_part_of_table

    header = max(candidates, key=rank)
    return header, count_names(header)


def policy_layout(path: Path, first_lines: list[str], features: Sequence[Feature], needed: Sequence[int]) -> Layout:
    """Return the layout of a file of observations, with a column for each feature whose position is in `needed`.

    If no row names a feature, the columns are the features in declared order. Raises `InputError` if a needed feature
    has no column or several, or if the first row could be either a header or values.
    """
    names = [feature.name for feature in features]
    candidates = header_candidates(path, first_lines)
    header, names_found = find_header(candidates, names)
    if not names_found:
        first_rows = [row for row in candidates if row.line == candidates[0].line]
        return _positional_layout(path, first_rows, features, needed)

    place = f"{path}:{header.line}"
    columns = {names[at]: _find_column(place, header.cells, names[at], names) for at in needed}
    for column, count in Counter(columns.values()).items():
        if count > 1:
            rivals = [name for name in columns if columns[name] == column]
            raise InputError(f"{place}: the column '{header.cells[column]}' could be {' or '.join(rivals)}")
    width = max(at for at, text in enumerate(header.cells) if text.strip()) + 1
    return Layout(header.separator, header.line, width, columns)


def _find_column(place: str, header: list[str], name: str, feature_names: Sequence[str]) -> int:
    """Return the position of the one column that has a feature's name: exactly, or else once normalized."""
    matches = [at for at, text in enumerate(header) if text == name]
    if not matches:
        declared = set(feature_names)
        unclaimed = {at: text for at, text in enumerate(header) if text not in declared}
        matches = [at for at, text in unclaimed.items() if normalize_name(text) == normalize_name(name)]
        if not matches:
            raise absence(name, unclaimed.values(), f"{place}: the header")
    if len(matches) > 1:
        raise InputError(f"{place}: {len(matches)} columns are called '{name}'")
    return matches[0]


def _positional_layout(
    path: Path, first_rows: list[Candidate], features: Sequence[Feature], needed: Sequence[int]
) -> Layout:
    """Return the layout of a file whose columns are the features in order. `first_rows` are splits of its first row.

    Features that are only numbered (`feat0`, `feat1`, ...) may stand under a header of any words.
    """
    place = f"{path}:{first_rows[0].line}"
    only_numbered = all(feature.name == f"feat{at}" for at, feature in enumerate(features))
    columns = {features[at].name: at for at in needed}
    # The comma is tried last, as it may be the decimal mark.
    for separator, line, cells in sorted(first_rows, key=lambda row: row.separator == ","):
        if len(cells) != len(features):
            continue
        if len(cells) > 1 and cells == [str(at) for at in range(len(cells))]:
            raise InputError(f"{place}: is this a header, as pandas writes, or values? Name the columns")
        are_values = list(map(is_value, cells, features))
        if all(are_values):
            return Layout(separator, 0, len(cells), columns)
        if only_numbered and not any(are_values):
            return Layout(separator, line, len(cells), columns)

    widest = max(first_rows, key=lambda row: len(row.cells))
    if needed and not only_numbered and count_words(widest):
        raise absence(features[needed[0]].name, widest.cells, f"{place}: the header")
    if len(widest.cells) != len(features):
        raise wrong_length(features, len(widest.cells), f"{place}: the row")
    raise InputError(f"{place}: this row is neither a header nor values; name the columns as the policy does")
