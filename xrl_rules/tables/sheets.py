"""A CSV file whose columns nothing has declared yet."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from string import digits
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from xrl_rules.errors import InputError
from xrl_rules.files import reading
from xrl_rules.ir.features import Feature
from xrl_rules.tables.cells import FLAGS, GAPS, GROUPED, is_value
from xrl_rules.tables.csv_files import CsvFile
from xrl_rules.tables.header import Layout, first_rows, loosely

_SIGNS = r"[\s()'\"=+\-\u2010-\u2015\u2212%\u2030°$¢£¤¥\u20a0-\u20c0]*"
_DIGITS = r"[.,]?\d[\d.,'\s]*(?<![\s'])(?:[eE][+-]?\d+)?"
_FORMATTED_NUMBER = re.compile(rf"{_SIGNS}{_DIGITS}{_SIGNS}|{_SIGNS}\d+[.,]\d+\s*[^\W\d_][^\d\s]{{0,5}}")
"""A number as a spreadsheet may show it: in brackets, with a trailing minus, a currency, a percent sign or a unit."""
_DATE_OR_VERSION = re.compile(r"\d+\.\d{1,2}\.[\d.]+")
_OPEN_BAND = re.compile(r"\d+\+")  # such as the age 65+
_LONGEST_NUMBER = 60


class Sheet(Mapping[str, NDArray[Any]]):
    """Its named columns, each read when it is asked for: as floats, as bools if it is TRUE and FALSE, or as text.

    Names that are `expected` get that spelling. A `declared` column is read as its feature. A column whose texts are
    among one list of `categories` is text, spelled as there.
    """

    def __init__(
        self,
        path: Path,
        expected: Sequence[str] = (),
        decimal: str | None = None,
        declared: Mapping[str, Feature] | None = None,
        categories: Sequence[tuple[str | None, Sequence[str]]] = (),
    ) -> None:
        self.path, self._declared, self._categories = path, declared or {}, categories
        self._expected = [*expected, *self._declared]
        with reading(path) as file:
            table = CsvFile(path, file, self._layout, decimal, all_optional=False)
            numbered = dict(table.rows())
        self._cells, self._lines, self._rows = table.cells, list(numbered), list(numbered.values())
        if not self._rows:
            raise InputError(f"{path}: there are no rows below the header")
        self._cells.settle(text for row in self._rows for text in row)

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __getitem__(self, name: str) -> NDArray[Any]:
        texts = self._texts(name)
        if name in self._declared:
            return np.asarray(self._cells.column(self._declared[name], texts, self._lines))
        if spelling := self._spelling(name, texts):
            return np.array([spelling.get(text, None if text.lower() in GAPS else text) for text in texts], object)
        known = {text: count for text, count in Counter(texts).items() if text.lower() not in GAPS}
        if known and all(text.lower() in FLAGS for text in known):
            return np.array([FLAGS.get(text.lower()) for text in texts])
        words = [text for text in known if not is_value(Feature(""), text) or text.lower() in FLAGS]
        if words:
            self._require_text(name, texts, known, words)
        return self.labels(name) if words else self._cells.column(Feature(name), texts, self._lines).astype(float)

    def labels(self, name: str) -> NDArray[Any]:
        """The column as text, with None for a gap."""
        texts, seen = [unicodedata.normalize("NFC", text) for text in self._texts(name)], dict[str, str]()
        for text in (text for text in dict.fromkeys(texts) if text.lower() not in GAPS):
            if (other := seen.setdefault(text.casefold(), text)) != text:
                raise InputError(
                    f"{self.place(texts.index(text))}: '{name}' is both {other!r} and {text!r}; spell it one way"
                )
        return np.array([None if text.lower() in GAPS else text for text in texts], object)

    def place(self, row: SupportsIndex) -> str:
        return f"{self.path}:{self._lines[row]}"

    def _require_text(self, name: str, texts: list[str], counts: dict[str, int], words: list[str]) -> None:
        """Refuse a column that is mostly numbers, however they are formatted. `words` are not plain numbers."""
        numbers = _formatted_numbers(words)
        real_words = [word for word in words if word not in numbers]
        filled = sum(count for text, count in counts.items() if text.lower() != "none")
        if real_words and 2 * sum(counts[word] for word in real_words) >= filled:
            return
        word = words[0]
        if GROUPED.fullmatch(word):
            cause = f"{word}; remove thousands separators"
        elif word in numbers:
            cause = f"{word!r}; write it as a plain number, such as -1.5, or declare the column as an enumeration"
        else:
            cause = f"{word!r}, among numbers; correct it, or declare the column as an enumeration"
        raise InputError(f"{self.place(texts.index(word))}: '{name}' is {cause}")

    def _texts(self, name: str) -> list[str]:
        return [row[self._places[name]].strip() for row in self._rows]

    def _spelling(self, name: str, texts: list[str]) -> dict[str, str]:
        """The member that each text stands for. A list whose column is not known has to hold most of the texts.

        A text that only resembles a member is a category of its own if the column also has that member as it is.
        """
        distinct = set(texts)
        for column, members in self._categories:
            exact = {member.strip(): member for member in members}
            loose = {loosely(member): member for member in members if member.strip() not in distinct}
            spelling = {text: loose[loosely(text)] for text in distinct if loosely(text) in loose}
            spelling |= {text: exact[text] for text in distinct if text in exact}
            if column == name or (column is None and 2 * len(spelling) > len(distinct)):
                return spelling
        return {}

    def _layout(self, head: list[str]) -> Layout:
        """The header has the most expected names, else is as wide as the most rows, and then has the most words."""
        spelling, candidates = {loosely(name): name for name in self._expected}, first_rows(self.path, head)
        widths = Counter((separator, len(row)) for separator, _, row in candidates if len(row) > 1)

        def merit(separator: str, _line: int, row: list[str]) -> tuple[int, int, int]:
            words = sum(not is_value(Feature(""), text) for text in row)
            return len(spelling.keys() & map(loosely, row)), widths[separator, len(row)], words

        separator, line, row = best = max(candidates, key=lambda found: merit(*found))
        names = [text if text in self._expected else spelling.get(loosely(text), text.strip()) for text in row]
        if not merit(*best)[0] and merit(*best)[2] < len(list(filter(None, names))):
            raise InputError(f"{self.path}:{line}: the columns have no names; give the file a header of words")
        for name, count in Counter(filter(None, names)).items():
            if count > 1:
                raise InputError(f"{self.path}:{line}: {count} columns are called '{name}'")
        self._places = {name: at for at, name in enumerate(names) if name}
        return Layout(separator, line, max(self._places.values()) + 1, {})


def _formatted_numbers(words: list[str]) -> set[str]:
    """The words that are numbers. One such as `3 kg` counts only beside a fraction with the same unit."""
    numbers = set(filter(_is_formatted_number, words))
    units = {number.lstrip(digits + ".,") for number in numbers if "." in number or "," in number}
    return numbers | {word for word in words if word[0] in digits and word.lstrip(digits) in units}


def _is_formatted_number(text: str) -> bool:
    if len(text) > _LONGEST_NUMBER or _DATE_OR_VERSION.fullmatch(text) or _OPEN_BAND.fullmatch(text):
        return False
    return bool(_FORMATTED_NUMBER.fullmatch(text))
