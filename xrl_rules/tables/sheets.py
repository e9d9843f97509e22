"""Reading a CSV file whose columns have no declared types, so that each type is inferred from the cells."""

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
from xrl_rules.files import open_text
from xrl_rules.ir.features import Feature
from xrl_rules.tables.conversion import BOOL_WORDS, NUMBER_WITH_THOUSANDS, is_missing_label, is_value
from xrl_rules.tables.csv_files import CsvFile
from xrl_rules.tables.header import Layout, count_words, find_header, header_candidates, normalize_name

Categories = Sequence[tuple[str | None, Sequence[str]]]
"""The lists of categories that a model knows, each with the name of its column, or None if that is not known."""

_SIGNS = r"[\s()'\"=+\-\u2010-\u2015\u2212%\u2030°$¢£¤¥\u20a0-\u20c0]*"
_DIGITS = r"[.,]?\d[\d.,'\s]*(?<![\s'])(?:[eE][+-]?\d+)?"
_FORMATTED_NUMBER = re.compile(rf"{_SIGNS}{_DIGITS}{_SIGNS}|{_SIGNS}\d+[.,]\d+\s*[^\W\d_][^\d\s]{{0,5}}")
"""A number as a spreadsheet may show it: in brackets, with a trailing minus, a currency, a percent sign or a unit."""
_DATE_OR_VERSION = re.compile(r"\d+\.\d{1,2}\.[\d.]+")
_OPEN_BAND = re.compile(r"\d+\+")  # such as the age 65+
_LONGEST_NUMBER = 60


class Sheet(Mapping[str, NDArray[Any]]):
    """A whole CSV file with a header, as a mapping from the columns' names to arrays of floats, bools or text.

    A column is converted only when it is asked for, so faults in the others do no harm. Raises `InputError` for a
    file without a header or rows, and for a column that mixes numbers with words.

    The `expected` names help to find the header, and columns with such a name get that spelling. A `declared` column
    is read as its feature's type. A column that matches a list of `categories` is text, spelled as in that list.
    """

    def __init__(
        self,
        path: Path,
        expected: Sequence[str] = (),
        decimal: str | None = None,
        declared: Mapping[str, Feature] | None = None,
        categories: Categories = (),
    ) -> None:
        self.path = path
        self._declared = declared or {}
        self._categories = categories
        self._expected = [*expected, *self._declared]
        with open_text(path) as file:
            table = CsvFile(path, file, self._find_layout, decimal)
            self._rows = table.read_all()
        if not self._rows.lines:
            raise InputError(f"{path}: there are no rows below the header")
        self._positions = table.layout.columns
        self._converter = table.converter
        self._converter.detect_decimal(self._rows.cells)

    def __iter__(self) -> Iterator[str]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)

    def __contains__(self, name: object) -> bool:
        return name in self._positions

    def __getitem__(self, name: str) -> NDArray[Any]:
        texts = self._texts(name)
        if name in self._declared:
            return self._converter.convert_column(self._declared[name], texts, self._rows.lines)
        if members := self._match_categories(name, texts):
            return np.array([members.get(text, _label(text)) for text in texts], object)
        counts = {text: count for text, count in Counter(texts).items() if not is_missing_label(text)}
        if counts and all(text.lower() in BOOL_WORDS for text in counts):
            return np.array([BOOL_WORDS.get(text.lower()) for text in texts])
        words = [text for text in counts if not is_value(text) or text.lower() in BOOL_WORDS]
        if not words:
            return self._converter.convert_column(Feature(name), texts, self._rows.lines).astype(float)
        self._require_mostly_words(name, texts, counts, words)
        return self.labels(name)

    def labels(self, name: str) -> NDArray[Any]:
        """Return a column as text, whatever it holds, with None for each missing value.

        Raises `InputError` if two of its texts differ only in letter case.
        """
        labels = [_label(unicodedata.normalize("NFC", text)) for text in self._texts(name)]
        spellings: dict[str, str] = {}
        for label in filter(None, dict.fromkeys(labels)):
            first = spellings.setdefault(label.casefold(), label)
            if first != label:
                place = self.place(labels.index(label))
                raise InputError(f"{place}: '{name}' is both {first!r} and {label!r}; spell it one way")
        return np.array(labels, object)

    def place(self, row: SupportsIndex) -> str:
        """Return `file:line` for the row at this position, to start an error message with."""
        return f"{self.path}:{self._rows.lines[row]}"

    def _texts(self, name: str) -> list[str]:
        return [text.strip() for text in self._rows.column(self._positions[name])]

    def _require_mostly_words(self, name: str, texts: list[str], counts: dict[str, int], words: list[str]) -> None:
        """Raise `InputError` if a column is mostly numbers, however formatted, and so is not to be read as text.

        `counts` says how often each text occurs, and `words` are the texts that are not plain numbers.
        """
        formatted = _formatted_numbers(words)
        word_cells = sum(counts[word] for word in words if word not in formatted)
        filled_cells = sum(count for text, count in counts.items() if text.lower() != "none")
        if word_cells and 2 * word_cells >= filled_cells:
            return
        word = words[0]
        if NUMBER_WITH_THOUSANDS.fullmatch(word):
            cause = f"{word}; remove thousands separators"
        elif word in formatted:
            cause = f"{word!r}; write it as a plain number, such as -1.5, or declare the column as an enumeration"
        else:
            cause = f"{word!r}, among numbers; correct it, or declare the column as an enumeration"
        raise InputError(f"{self.place(texts.index(word))}: '{name}' is {cause}")

    def _match_categories(self, name: str, texts: list[str]) -> dict[str, str]:
        """Return the category that each text stands for, or nothing if no list of categories is this column's.

        A list that names no column must match most of the distinct texts. A text that only resembles a category is not
        taken for it if the column also has that category's exact spelling.
        """
        distinct = set(texts)
        for column, categories in self._categories:
            exact = {category.strip(): category for category in categories}
            similar = {normalize_name(each): each for each in categories if each.strip() not in distinct}
            matches = {text: similar[normalize_name(text)] for text in distinct if normalize_name(text) in similar}
            matches |= {text: exact[text] for text in distinct if text in exact}
            if column == name or (column is None and 2 * len(matches) > len(distinct)):
                return matches
        return {}

    def _find_layout(self, first_lines: list[str]) -> Layout:
        """Return the layout, with every column that has a name. Raises `InputError` if names are absent or repeated."""
        header, names_found = find_header(header_candidates(self.path, first_lines), self._expected)
        place = f"{self.path}:{header.line}"
        spellings = {normalize_name(name): name for name in self._expected}
        names = [
            text if text in self._expected else spellings.get(normalize_name(text), text.strip())
            for text in header.cells
        ]
        name_counts = Counter(filter(None, names))
        if not names_found and count_words(header) < name_counts.total():
            raise InputError(f"{place}: the columns have no names; give the file a header of words")
        for name, count in name_counts.items():
            if count > 1:
                raise InputError(f"{place}: {count} columns are called '{name}'")
        positions = {name: at for at, name in enumerate(names) if name}
        return Layout(header.separator, header.line, max(positions.values()) + 1, positions)


def _label(text: str) -> str | None:
    return None if is_missing_label(text) else text


def _formatted_numbers(words: list[str]) -> set[str]:
    """Return the words that are formatted numbers. One such as `3 kg` counts only beside a fraction in that unit."""
    numbers = set(filter(_is_formatted_number, words))
    units = {number.lstrip(digits + ".,") for number in numbers if "." in number or "," in number}
    return numbers | {word for word in words if word[0] in digits and word.lstrip(digits) in units}


def _is_formatted_number(text: str) -> bool:
    if len(text) > _LONGEST_NUMBER or _DATE_OR_VERSION.fullmatch(text) or _OPEN_BAND.fullmatch(text):
        return False
    return bool(_FORMATTED_NUMBER.fullmatch(text))
