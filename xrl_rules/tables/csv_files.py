"""Reading the rows of a CSV file a block at a time, so that a file of any size needs little memory."""

import csv
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
from numpy.typing import NDArray

from xrl_rules.errors import InputError
from xrl_rules.files import MAX_TEXT_BYTES
from xrl_rules.ir.features import Feature
from xrl_rules.tables.conversion import CellConverter
from xrl_rules.tables.header import Layout

HEADER_LINES = 50  # how far down a header may be
CHARACTERS_A_BLOCK = 1_000_000
_PLAIN_CHARACTERS = "0123456789+-eE \r\n"


class TextRows(NamedTuple):
    """Rows of `width` cells each. `lines` has the number of each row's last line.

    `cells` is one flat list, row after row, which is much quicker to build and to slice than a list for each row.
    """

    width: int
    lines: list[int]
    cells: list[str]

    def column(self, position: int) -> list[str]:
        """Return the cell at this position in each row."""
        return self.cells[position :: self.width]


class CsvFile:
    """An open CSV file, whose rows below the header can be read once.

    `find_layout` gets the file's first lines. Empty rows are skipped, unless `empty_is_ambiguous`: where every feature
    may be missing, such a row could be an observation, so it is refused. Reading also raises `InputError` for broken
    quoting, and for a row with too few or too many cells.
    """

    def __init__(
        self,
        path: Path,
        file: TextIO,
        find_layout: Callable[[list[str]], Layout],
        decimal: str | None,
        *,
        empty_is_ambiguous: bool = False,
    ) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_BYTES))  # the default refuses a long note
        first_lines = list(islice(file, HEADER_LINES))
        self.path = path
        self.layout = find_layout(first_lines)
        self.converter = CellConverter(path, self.layout.separator, decimal)
        self._file = file
        self._read_ahead = iter(first_lines[self.layout.header_lines :])
        self._lines_read = self.layout.header_lines
        self._empty_is_ambiguous = empty_is_ambiguous
        self._ambiguous_line: int | None = None  # an empty row, which is an error unless only blank lines follow it

    def read_all(self) -> TextRows:
        """Return every row as text."""
        return self._parse([*self._read_ahead, *self._file])

    def read_blocks(self, features: Sequence[Feature]) -> Iterator[tuple[Sequence[int], dict[str, Any]]]:
        """Yield, for each block of rows, the rows' line numbers and an array of each feature's values, by its name."""
        positions = {feature: self.layout.columns[feature.name] for feature in features}
        all_numeric = not any(feature.members for feature in features)
        while lines := [*self._read_ahead, *self._file.readlines(CHARACTERS_A_BLOCK)]:
            numbers = self._convert_plain_numbers(lines) if all_numeric else None
            if numbers is not None:
                first_line = self._lines_read + 1
                self._lines_read += len(lines)
                columns = {feature.name: numbers[:, at] for feature, at in positions.items()}
                yield range(first_line, self._lines_read + 1), columns
                continue
            rows = self._parse(lines)
            if rows.lines:
                texts = {feature: rows.column(at) for feature, at in positions.items()}
                yield rows.lines, self.converter.convert_columns(texts, rows.lines)

    def _parse(self, lines: list[str]) -> TextRows:
        """Return the rows that start in these lines. A quoted cell may go on further in the file."""
        reader = csv.reader(
            chain(lines, self._file), delimiter=self.layout.separator, skipinitialspace=True, strict=True
        )
        line_numbers = []
        cells = []
        width = self.layout.width
        start = self._lines_read
        end = start + len(lines)
        try:
            for row in reader:
                line = start + reader.line_num
                is_ordinary = len(row) == width and row[0].strip() and self._ambiguous_line is None
                if is_ordinary or self._check_row(row, line):
                    line_numbers.append(line)
                    cells += row if is_ordinary else row[:width]
                if line >= end:
                    break
        except csv.Error as error:
            raise InputError(f"{self.path}:{start + reader.line_num}: not CSV: {error}") from None
        self._lines_read += reader.line_num
        return TextRows(width, line_numbers, cells)

    def _check_row(self, row: list[str], line: int) -> bool:
        """Return True for a row of data and False for an empty row to skip. Raises `InputError` for any other."""
        width = self.layout.width
        is_empty = not any(map(str.strip, row))
        could_be_observation = self._empty_is_ambiguous and max(len(row), 1) >= width
        if is_empty and could_be_observation and self._ambiguous_line is None:
            self._ambiguous_line = line
        if self._ambiguous_line is not None and row:  # blank lines at the very end are surely padding
            raise InputError(
                f"{self.path}:{self._ambiguous_line}: an empty row, or every value missing? Delete it, or write NA"
            )
        if is_empty:
            return False
        if len(row) < width or any(map(str.strip, row[width:])):
            raise InputError(f"{self.path}:{line}: this row has {len(row)} cells, and the first has {width}")
        return True

    def _convert_plain_numbers(self, lines: list[str]) -> NDArray[np.float64] | None:
        """Return the lines as a matrix if each is a full row of plain numbers, and otherwise None.

        This is several times as fast as `_parse`, and decides nothing: it takes only lines without quotes, words or
        empty cells, all of which `_parse` would accept with the same values.
        """
        separator = self.layout.separator
        decimal = self.converter.decimal or ""  # until the mark is known, only whole numbers are plain
        text = "".join(lines)
        other_characters = text.encode().translate(None, (_PLAIN_CHARACTERS + separator + decimal).encode())
        if other_characters or text.isspace() or len(text) > MAX_TEXT_BYTES:
            return None
        if decimal == separator or self._ambiguous_line is not None:
            return None
        if decimal == ",":
            lines = [line.replace(",", ".") for line in lines]
        try:
            numbers = np.loadtxt(lines, delimiter=separator, comments=None, ndmin=2)
        except ValueError:
            return None
        return numbers if numbers.shape == (len(lines), self.layout.width) else None
