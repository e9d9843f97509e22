"""The text of cells as values, and labels as cells that a spreadsheet will not run."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from xrl_rules.errors import InputError
from xrl_rules.ir.features import OTHER, Feature
from xrl_rules.ir.policy import Label
from xrl_rules.language.spelling import label_text

# How programs write a missing value. Where any text is a value, only these very spellings are missing.
_WRITTEN_GAPS = {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "-nan", "NULL", "null", "None"}
GAPS = {gap.lower() for gap in _WRITTEN_GAPS} - {"none"}  # among words, "none" is a word
FLAGS = {"true": True, "yes": True, "false": False, "no": False}
_WORDS = dict.fromkeys([*GAPS, "none", "missing"], math.nan) | {word: float(flag) for word, flag in FLAGS.items()}
_USUAL_WORDS = {spell(word): _WORDS[word] for word in _WORDS for spell in (str.lower, str.upper, str.title)}
_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?")
GROUPED = re.compile(r"[+-]?\d{1,3}([ ,.'\xa0\u202f]\d{3})+([.,]\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def is_value(feature: Feature, text: str) -> bool:
    text = text.strip()
    return text.lower() in _WORDS or bool(_NUMBER.fullmatch(_plain(text))) or _member(feature, text) in feature.members


def action_lines(labels: list[Label]) -> bytes:
    return "".join(map(_action_line, labels)).encode()


@lru_cache(maxsize=4096, typed=True)
def _action_line(label: Label) -> str:
    return csv_line([cell(label)]).removesuffix("\r\n") + "\n"


def csv_line(cells: Iterable[str]) -> str:
    """It ends in both characters of a line break, since the writer quotes a cell only for those that it ends in."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\r\n").writerow(cells)
    return text.getvalue()


def cell(label: Label) -> str:
    """A spreadsheet takes text that starts like a formula for one, unless it starts with an apostrophe."""
    if not isinstance(label, str):
        return str(label) if isinstance(label, bool) else label_text(label)
    return "'" + label if label.lstrip().startswith(("=", "+", "-", "@")) or label.startswith(("\t", "\r")) else label


def unprotected(text: str) -> str:
    """The text without an apostrophe that `cell` would have put there."""
    return text[1:] if text.startswith("'") and cell(text[1:]) == text else text


def _plain(text: str) -> str:
    return text.strip().replace("\N{MINUS SIGN}", "-")


def _member(feature: Feature, text: str) -> str:
    """The member that a cell names, or else the text itself.

    Letter case and spaces do not count, unless the feature has `(other)`: then `X` beside `x` is a value of its own.
    Even so a member may start with spaces, as pandas keeps those that follow a comma and this reader drops them.
    """
    if text in feature.members:
        return text
    if OTHER in feature.members:
        alike = [member for member in feature.members if member.lstrip(" ") == unprotected(text).lstrip(" ")]
    else:
        plain = unprotected(text).strip()
        alike = [member for member in feature.members if member.strip().casefold() == plain.casefold()]
        alike = [member for member in alike if member.strip() == plain] or alike
    return alike[0] if len(alike) == 1 else text


def _category(feature: Feature, text: str) -> float | str:
    """The cell of an enumeration as a member, as NaN if it is missing, or else as the text itself."""
    member = _member(feature, text)
    if member in feature.members:
        return member
    if OTHER in feature.members:
        return math.nan if text.strip() in _WRITTEN_GAPS else text
    return math.nan if math.isnan(_WORDS.get(text.strip().lower(), 0)) else text


class Cells:
    """Reads the cells of one file, which has one decimal mark. Text that is no value is kept, for the error."""

    def __init__(self, path: Path, separator: str, decimal: str | None) -> None:
        self.path, self.decimal = path, decimal
        self.usual = "," if separator == ";" else "."
        self.worded: set[Feature] = set()  # those whose columns have had more than plain numbers

    def values(self, columns: dict[Feature, list[str]], lines: Sequence[int]) -> dict[str, Any]:
        self.settle(text for feature, column in columns.items() if not feature.members for text in column)
        return {feature.name: self.column(feature, column, lines) for feature, column in columns.items()}

    def settle(self, texts: Iterable[str]) -> None:
        """Take the decimal mark from the first number that shows it. If all are like 1.234, it is the usual one."""
        marked = (_plain(text) for text in texts if "." in text or "," in text)
        for number in filter(_NUMBER.fullmatch, marked) if self.decimal is None else ():
            self.decimal = self.usual
            if not _MAYBE_THOUSANDS.fullmatch(number):
                self.decimal = "." if "." in number else ","
                break

    def column(self, feature: Feature, texts: list[str], lines: Sequence[int]) -> Any:
        mark, joined = self.decimal or self.usual, "".join(texts)
        if not feature.members and "_" not in joined and ("," if mark == "." else ".") not in joined:
            numbers = [text.replace(",", ".") for text in texts] if mark == "," else texts
            with suppress(ValueError):
                return np.array(numbers, float)
            self.worded.add(feature)
            with suppress(ValueError):
                return np.array(list(map(_USUAL_WORDS.get, texts, numbers)), float)
        known = {text: self._value(feature, text, mark, texts, lines) for text in dict.fromkeys(texts)}
        return np.array(list(map(known.get, texts)), object)

    def _value(self, feature: Feature, text: str, mark: str, texts: list[str], lines: Sequence[int]) -> float | str:
        if feature.members:
            return _category(feature, text)
        plain = _plain(text)
        if not _NUMBER.fullmatch(plain):
            if not GROUPED.fullmatch(plain):
                return _WORDS.get(plain.lower(), text)
            remedy = "; remove thousands separators"
        elif (other := "," if mark == "." else ".") in plain:
            remedy = (
                f", but this file's decimal mark seems to be '{mark}'. "
                f"Remove thousands separators, or pass --decimal '{other}' if it is not"
            )
        else:
            return float(plain.replace(",", "."))
        raise InputError(f"{self.path}:{lines[texts.index(text)]}: feature '{feature.name}' is {plain}{remedy}")
