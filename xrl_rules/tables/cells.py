"""Writing labels as CSV cells that a spreadsheet will not run as formulas."""

import csv
import io
from collections.abc import Iterable
from functools import lru_cache

from xrl_rules.ir.policy import Label
from xrl_rules.language.spelling import label_text


def label_to_cell(label: Label) -> str:
    """Return a label as the text of a CSV cell.

    Text that a spreadsheet would run as a formula, such as `=1+1`, gets a leading apostrophe.
    """
    if isinstance(label, bool):
        return str(label)
    if not isinstance(label, str):
        return label_text(label)
    looks_like_formula = label.lstrip().startswith(("=", "+", "-", "@")) or label.startswith(("\t", "\r"))
    return "'" + label if looks_like_formula else label


def unescape_formula(text: str) -> str:
    """Remove the apostrophe that `label_to_cell` puts before text that looks like a formula. Other apostrophes stay."""
    if text.startswith("'") and label_to_cell(text[1:]) == text:
        return text[1:]
    return text


def csv_line(cells: Iterable[str]) -> str:
    """Return the cells as one line of CSV, quoted where needed and ending in CR LF."""
    text = io.StringIO()
    # The writer quotes a cell only for the line break characters that are in its terminator, so it needs both.
    csv.writer(text, lineterminator="\r\n").writerow(cells)
    return text.getvalue()


def action_lines(labels: list[Label]) -> bytes:
    """Return the labels as a column of CSV in UTF-8, with one label on each line and no header."""
    return "".join(map(_action_line, labels)).encode()


@lru_cache(maxsize=4096, typed=True)
def _action_line(label: Label) -> str:
    return csv_line([label_to_cell(label)]).removesuffix("\r\n") + "\n"
