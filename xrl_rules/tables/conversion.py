"""Converting the text of CSV cells to numbers, bools, members of enumerations and missing values."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.errors import InputError
from xrl_rules.ir.features import Feature
from xrl_rules.ir.values import OTHER
from xrl_rules.tables.cells import unescape_formula

# How programs write a missing value. An enumeration with `(other)` takes any text, so there only these exact spellings
# are missing. Elsewhere letter case does not count.
MISSING_WORDS = frozenset({"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "-nan", "NULL", "null", "None"})
BOOL_WORDS = {"true": True, "yes": True, "false": False, "no": False}
NUMBER_WITH_THOUSANDS = re.compile(r"[+-]?\d{1,3}([ ,.'\xa0\u202f]\d{3})+([.,]\d+)?")

_LOWERCASE_MISSING = {word.lower() for word in MISSING_WORDS}
# What each lowercase word stands for in a column of numbers. Policies write a missing value as `missing`.
_WORD_VALUES = dict.fromkeys([*_LOWERCASE_MISSING, "missing"], math.nan) | {
    word: float(truth) for word, truth in BOOL_WORDS.items()
}
_USUAL_SPELLINGS = {
    spell(word): value for word, value in _WORD_VALUES.items() for spell in (str.lower, str.upper, str.title)
}
_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?")
_FRACTION_OR_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")  # such as 1.234


def is_missing_label(text: str) -> bool:
    """Return whether a cell in a column of text marks a missing value. Among words, "none" is an ordinary word."""
    return text.lower() in _LOWERCASE_MISSING and text.lower() != "none"


def is_value(text: str, feature: Feature | None = None) -> bool:
    """Return whether a cell holds a number, a bool, a missing value or, if a feature is given, one of its members."""
    text = text.strip()
    if text.lower() in _WORD_VALUES or _NUMBER.fullmatch(_normalize_number(text)):
        return True
    return feature is not None and _find_member(feature, text) is not None


class CellConverter:
    """Converts the cells of one CSV file, and keeps the whole file to one decimal mark.

    `decimal` is that mark. Unless the user gave it, it is None until a number with a point or a comma has been seen.
    """

    def __init__(self, path: Path, separator: str, decimal: str | None) -> None:
        self.path = path
        self.decimal = decimal
        self._default_decimal = "," if separator == ";" else "."

    def detect_decimal(self, texts: Iterable[str]) -> None:
        """Take the decimal mark from the first of these cells that shows it, unless the mark is already known.

        A number such as 1.234 does not show it, as its mark may separate thousands. If there are only such numbers,
        a file with semicolons is taken to use a comma, and any other file a point.
        """
        if self.decimal is not None:
            return
        marked = (_normalize_number(text) for text in texts if "." in text or "," in text)
        for number in filter(_NUMBER.fullmatch, marked):
            if not _FRACTION_OR_THOUSANDS.fullmatch(number):
                self.decimal = "." if "." in number else ","
                return
            self.decimal = self._default_decimal

    def convert_columns(self, columns: Mapping[Feature, Sequence[str]], lines: Sequence[int]) -> dict[str, Any]:
        """Detect the decimal mark, then convert each feature's cells. Returns the arrays by the features' names."""
        self.detect_decimal(text for feature, texts in columns.items() if not feature.members for text in texts)
        return {feature.name: self.convert_column(feature, texts, lines) for feature, texts in columns.items()}

    def convert_column(self, feature: Feature, texts: Sequence[str], lines: Sequence[int]) -> NDArray[Any]:
        """Return the values in one feature's cells: floats, with NaN where missing, or the names of members.

        Text that is no value stays as it is, so that the runner can quote it when it refuses the row. Raises
        `InputError` for a number with thousands separators or the wrong decimal mark. `lines` has each cell's line.
        """
        if feature.members:
            values = {text: _convert_category(feature, text) for text in set(texts)}
            return np.array(list(map(values.get, texts)), object)
        numbers = self._convert_usual_numbers(texts)
        if numbers is not None:
            return numbers
        values = {}
        for text in dict.fromkeys(texts):
            try:
                values[text] = self._convert_number(text)
            except ValueError as error:
                line = lines[texts.index(text)]
                raise InputError(f"{self.path}:{line}: feature '{feature.name}' is {error}") from None
        return np.array(list(map(values.get, texts)), object)

    def _marks(self) -> tuple[str, str]:
        """Return the file's decimal mark, and then the other mark."""
        return (",", ".") if (self.decimal or self._default_decimal) == "," else (".", ",")

    def _convert_usual_numbers(self, texts: Sequence[str]) -> NDArray[np.float64] | None:
        """Convert a column in one call, or return None if some cell is neither a plain number nor a usual word."""
        mark, wrong_mark = self._marks()
        all_text = "".join(texts)
        if wrong_mark in all_text or "_" in all_text:  # Python would read 1_0 as 10
            return None
        numbers = [text.replace(",", ".") for text in texts] if mark == "," and mark in all_text else texts
        with suppress(ValueError):
            return np.array(numbers, float)
        with suppress(ValueError):
            return np.fromiter(map(_USUAL_SPELLINGS.get, texts, numbers), float, len(texts))
        return None

    def _convert_number(self, text: str) -> float | str:
        """Return the number in a cell, or else its text. Raises `ValueError` for a number with misleading marks."""
        number = _normalize_number(text)
        mark, wrong_mark = self._marks()
        if _NUMBER.fullmatch(number):
            if wrong_mark in number:
                raise ValueError(
                    f"{number}, but this file's decimal mark seems to be '{mark}'. "
                    f"Remove thousands separators, or pass --decimal '{wrong_mark}' if it is not"
                )
            return float(number.replace(",", "."))
        if NUMBER_WITH_THOUSANDS.fullmatch(number):
            raise ValueError(f"{number}; remove thousands separators")
        return _WORD_VALUES.get(number.lower(), text)


def _normalize_number(text: str) -> str:
    return text.strip().replace("\N{MINUS SIGN}", "-")


def _convert_category(feature: Feature, text: str) -> float | str:
    """Return the member of an enumeration that a cell names, NaN if the value is missing, or else the cell's text."""
    member = _find_member(feature, text)
    if member is not None:
        return member
    if OTHER in feature.members:
        missing = text.strip() in MISSING_WORDS
    else:
        missing = math.isnan(_WORD_VALUES.get(text.strip().lower(), 0))
    return math.nan if missing else text


def _find_member(feature: Feature, text: str) -> str | None:
    """Return the one member of the feature's enumeration that a cell names, or None.

    Letter case and spaces do not count, unless the feature has `(other)`: then `X` beside `x` is a value of its own.
    """
    if text in feature.members:
        return text
    text = unescape_formula(text)
    if OTHER in feature.members:
        # A member may start with spaces, as pandas keeps those that follow a comma and this reader drops them.
        matches = [member for member in feature.members if member.lstrip(" ") == text.lstrip(" ")]
    else:
        text = text.strip()
        same_case = [member for member in feature.members if member.strip() == text]
        matches = same_case or [member for member in feature.members if member.strip().casefold() == text.casefold()]
    return matches[0] if len(matches) == 1 else None
