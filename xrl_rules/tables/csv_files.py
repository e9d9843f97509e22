"""The rows of a CSV file, in bounded memory."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from xrl_rules.errors import InputError
from xrl_rules.files import MAX_TEXT_BYTES
from xrl_rules.ir.features import Feature
from xrl_rules.tables.cells import Cells
from xrl_rules.tables.header import Layout

HEADER_LINES = 50  # how far down a header may be
CHARACTERS_A_BLOCK = 1_000_000
_OTHER_MARK = str.maketrans(".,", ",.")

Values = dict[str, Any]


class CsvFile:
    """With `all_optional`, a row of empty cells could be an observation, so it is refused and not skipped."""

    def __init__(
        self,
        path: Path,
        file: TextIO,
        layout_of: Callable[[list[str]], Layout],
        decimal: str | None,
        all_optional: bool,
    ) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_BYTES))  # NumPy's reader takes long cells too
        head = list(islice(file, HEADER_LINES))
        self.path, self.layout, self._all_optional = path, layout_of(head), all_optional
        self.cells = Cells(path, self.layout.separator, decimal)
        self._file, self._head = file, iter(head[self.layout.header :])
        self._line, self._unclear = self.layout.header, 0

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """The line and the cells of each row."""
        return chain.from_iterable(map(self._rows, self._chunks()))

    def blocks(self, columns: Mapping[Feature, int]) -> Iterator[tuple[Sequence[int], Values]]:
        """The lines of some rows, and the values in these columns."""
        for texts in self._chunks():
            lines = range(self._line + 1, self._line + 1 + len(texts))
            if values := self._at_once(texts, lines, columns):
                self._line = lines[-1]
                yield lines, values
            elif rows := list(self._rows(texts)):
                numbers = [line for line, _ in rows]
                cells = {feature: [row[column] for _, row in rows] for feature, column in columns.items()}
                yield numbers, self.cells.values(cells, numbers)

    def _chunks(self) -> Iterator[list[str]]:
        while texts := [*self._head, *self._file.readlines(CHARACTERS_A_BLOCK)]:
            yield texts

    def _rows(self, texts: list[str]) -> Iterator[tuple[int, list[str]]]:
        """The rows that start in these lines. The last may go on in the file."""
        before, separator = self._line, self.layout.separator
        reader = csv.reader(chain(texts, self._file), delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for row in reader:
                self._line = before + reader.line_num
                if self._counts(row):
                    yield self._line, row
                if reader.line_num >= len(texts):
                    return
        except csv.Error as error:
            raise InputError(f"{self.path}:{before + reader.line_num}: not CSV: {error}") from None

    def _counts(self, row: list[str]) -> bool:
        width = self.layout.width
        if not any(map(str.strip, row)):
            if self._all_optional and max(len(row), 1) >= width:
                self._unclear = self._unclear or self._line
            if not (self._unclear and row):  # blank lines at the very end are surely padding
                return False
        if self._unclear:
            raise InputError(
                f"{self.path}:{self._unclear}: an empty row, or every value missing? Delete it, or write NA"
            )
        if len(row) < width or any(map(str.strip, row[width:])):
            raise InputError(f"{self.path}:{self._line}: this row has {len(row)} cells, and the first has {width}")
        return True

    def _at_once(self, texts: list[str], lines: range, columns: Mapping[Feature, int]) -> Values | None:
        """The same values as by `_rows`, from NumPy's faster reader; None unless each line is plainly one row."""
        cells, separator, text = self.cells, self.layout.separator, "".join(texts)
        padded = " " in text and any(f"{before} " in "\n" + text for before in (separator, "\n", "\r"))
        if (
            self._unclear
            or not columns
            or text.isspace()
            or len(text) > MAX_TEXT_BYTES
            or cells.decimal == separator
            or not _is_plain(text, separator, padded)
        ):
            return None
        unsettled = cells.decimal is None and any(mark in text for mark in ".," if mark != separator or '"' in text)
        # Where a column has more than numbers, its texts are numbered, and each is read once.
        worded = {
            f: defaultdict[str, int](count().__next__) for f in columns if unsettled or f.members or f in cells.worded
        }
        swap = _OTHER_MARK if cells.decimal == "," else {}
        try:
            found = self._loaded(io.StringIO(text.translate(swap), newline="") if swap else texts, columns, worded)
            words = {f: [word.translate(swap).lstrip(" " * padded) for word in worded[f]] for f in worded}
            if any(len(column) < len(texts) for column in found.values()) or _has_empty_row(found, words):
                return None
            values = cells.values(words, lines)
        except ValueError:  # `_rows` finds the place
            return None
        return {f.name: values[f.name][column] if f in words else column for f, column in found.items()}

    def _loaded(
        self, texts: Iterable[str], columns: Mapping[Feature, int], worded: Mapping[Feature, Mapping[str, int]]
    ) -> dict[Feature, Any]:
        kinds = {column: np.intp if feature in worded else float for feature, column in columns.items()}
        table = np.loadtxt(
            texts,
            [(str(column), kinds.get(column, "U1")) for column in range(self.layout.width)],
            delimiter=self.layout.separator,
            converters={columns[feature]: numbers.__getitem__ for feature, numbers in worded.items()},
            quotechar='"',
            comments=None,
            ndmin=1,
        )
        return {feature: table[str(column)] for feature, column in columns.items()}


def _has_empty_row(found: dict[Feature, Any], words: dict[Feature, list[str]]) -> bool:
    """A column of plain numbers has a value in every row."""
    filled = (np.array([bool(word.strip()) for word in words[feature]])[found[feature]] for feature in words)
    return len(words) == len(found) and not np.any(list(filled), axis=0).all()


def _is_plain(text: str, separator: str, padded: bool) -> bool:
    """Whether quotes only stand around whole cells on one line, and spaces before a cell cannot move its edges."""
    if '"' not in text:
        return not (padded and separator == " ")
    inside = f"[^{re.escape(separator)}\r\n]"
    return not padded and 2 * len(re.findall(f'"(?<!{inside}")[^"\r\n]*"(?!{inside})', text)) == text.count('"')
