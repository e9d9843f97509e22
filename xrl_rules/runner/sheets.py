"""A CSV file whose columns nothing has declared yet."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from xrl_rules.errors import InputError
from xrl_rules.files import reading
from xrl_rules.ir.features import Feature
from xrl_rules.runner.csv_files import CsvFile
from xrl_rules.runner.layouts import Layout, first_rows, loosely
from xrl_rules.runner.spreadsheet import GROUPED, is_value

_GAPS = {"", "na", "n/a", "#n/a", "nan", "null"}  # among words, "none" is a word
_FLAGS = {"true": True, "yes": True, "false": False, "no": False}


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
            return np.array([spelling.get(text, None if text.lower() in _GAPS else text) for text in texts], object)
        known = {text: count for text, count in Counter(texts).items() if text.lower() not in _GAPS}
        if known and all(text.lower() in _FLAGS for text in known):
            return np.array([_FLAGS.get(text.lower()) for text in texts])
        words = [text for text in known if not is_value(Feature(""), text) or text.lower() in _FLAGS]
        if words and all(map(GROUPED.fullmatch, words)):
            raise InputError(
                f"{self.place(texts.index(words[0]))}: '{name}' is {words[0]}; remove thousands separators"
            )
        if words and 2 * sum(known[word] for word in words) < sum(n for t, n in known.items() if t.lower() != "none"):
            raise InputError(
                f"{self.place(texts.index(words[0]))}: '{name}' is {words[0]!r}, among numbers; "
                "correct it, or declare the column as an enumeration"
            )
        return self.labels(name) if words else self._cells.column(Feature(name), texts, self._lines).astype(float)

    def labels(self, name: str) -> NDArray[Any]:
        """The column as text, with None for a gap."""
        texts, seen = [unicodedata.normalize("NFC", text) for text in self._texts(name)], dict[str, str]()
        for text in (text for text in dict.fromkeys(texts) if text.lower() not in _GAPS):
            if (other := seen.setdefault(text.casefold(), text)) != text:
                raise InputError(
                    f"{self.place(texts.index(text))}: '{name}' is both {other!r} and {text!r}; spell it one way"
                )
        return np.array([None if text.lower() in _GAPS else text for text in texts], object)

    def place(self, row: SupportsIndex) -> str:
        return f"{self.path}:{self._lines[row]}"

    def _texts(self, name: str) -> list[str]:
        return [row[self._places[name]].strip() for row in self._rows]

    def _spelling(self, name: str, texts: list[str]) -> dict[str, str]:
        """A list whose column is not known has to hold most of this one's texts."""
        distinct = set(texts)
        for column, members in self._categories:
            known = {loosely(member): member for member in members} | {member.strip(): member for member in members}
            spelling = {
                t: known.get(t, known.get(loosely(t), "")) for t in distinct if t in known or loosely(t) in known
            }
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
