"""Observations from a CSV or NumPy file, a block of rows at a time."""

import csv
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from xrl_rules.errors import InputError
from xrl_rules.files import reading
from xrl_rules.ir.features import Feature
from xrl_rules.runner.arrays import archive
from xrl_rules.runner.observations import absence, wrong_length
from xrl_rules.runner.spreadsheet import Cells, is_value, unprotected

CELLS_A_BLOCK = 500_000
HEADER_LINES = 50  # how far down a header may be
_SEPARATORS = (",", ";", "\t", "|", " ")


class Block(NamedTuple):
    """Rows for `Runner.predict`, and how to call one of them in an error."""

    rows: Any
    place: Callable[[int], str]


class Columns(dict[str, Any]):
    """Columns by name, in the shape of a data frame."""

    def __init__(self, columns: dict[str, Any], length: int) -> None:
        super().__init__(columns)
        self.columns, self._length = list(columns), length

    def __len__(self) -> int:
        return self._length


def blocks(path: Path, features: Sequence[Feature], needed: Sequence[int], decimal: str | None) -> Iterator[Block]:
    """`needed` has the positions of the features that the policy can read; a CSV file may lack the others."""
    if path.suffix.lower() in (".npy", ".npz"):
        array = rows_array(path)
        rows = Columns({name: array[name] for name in array.dtype.names}, len(array)) if array.dtype.names else array
        yield Block(rows, lambda row: f"{path}: row {row}")
        return
    optional = all(features[at].missing for at in needed)
    for layout, cells, lines, texts in text_blocks(
        path, lambda head: _layout(path, head, features, needed), decimal, optional
    ):
        found = {features[at]: [row[column] for row in texts] for at, column in layout.columns.items()}
        yield Block(Columns(cells.values(found, lines), len(lines)), partial(_line, path, lines))


def text_blocks(
    path: Path, layout_of: Callable[[list[str]], "Layout"], decimal: str | None, all_optional: bool
) -> Iterator[tuple["Layout", Cells, list[int], list[list[str]]]]:
    with reading(path) as file:
        head = list(islice(file, HEADER_LINES))
        layout = layout_of(head)
        reader = csv.reader(chain(head, file), delimiter=layout.separator, skipinitialspace=True, strict=True)
        cells = Cells(path, layout.separator, decimal)
        try:
            numbered = _data_rows(path, reader, layout, all_optional)
            while block := list(islice(numbered, CELLS_A_BLOCK // layout.width + 1)):
                yield layout, cells, [line for line, _ in block], [row for _, row in block]
        except csv.Error as error:
            raise InputError(f"{path}:{reader.line_num}: not CSV: {error}") from None


def _line(path: Path, lines: list[int], row: int) -> str:
    return f"{path}:{lines[row]}"


def rows_array(path: Path) -> Any:
    with archive(path) as arrays:
        names = list(arrays) if len(arrays) == 1 else [name for name in ("observations", "X") if name in arrays]
        if not names:
            raise InputError(f"it holds {', '.join(arrays) or 'nothing'}; call the rows 'observations' or 'X'")
        array = arrays[names[0]]
        if array.dtype.names and any(array[name].ndim != 1 for name in array.dtype.names):
            raise InputError("a structured array needs one row an observation, and one value a field")
        return array


class Layout(NamedTuple):
    separator: str
    header: int  # the line that ends the header, or 0
    width: int
    columns: dict[int, int]  # the column of each feature that is needed


def loosely(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", unprotected(name)).casefold().replace("_", " ").split())


def _layout(path: Path, head: list[str], features: Sequence[Feature], needed: Sequence[int]) -> Layout:
    """The header is the row that names the most features. Without one, columns are in declared order."""
    candidates = first_rows(path, head)
    names = {loosely(feature.name) for feature in features}
    separator, line, row = max(candidates, key=lambda found: len(names.intersection(map(loosely, found[2]))))
    if names.intersection(map(loosely, row)):
        columns = {at: _column(f"{path}:{line}", row, features[at].name, features) for at in needed}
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
        for row in (row for row in reader if "".join(row).strip(" \t,;|")):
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


def _data_rows(path: Path, reader: Any, layout: Layout, all_optional: bool) -> Iterator[tuple[int, list[str]]]:
    unclear = 0
    for row in reader:
        if (line := reader.line_num) <= layout.header:
            continue
        if not any(map(str.strip, row)):
            if all_optional and layout.columns and max(len(row), 1) >= layout.width:
                unclear = unclear or line
            if not (unclear and row):  # blank lines at the very end are surely padding
                continue
        if unclear:
            raise InputError(f"{path}:{unclear}: an empty row, or every value missing? Delete it, or write NA")
        if len(row) < layout.width or any(map(str.strip, row[layout.width :])):
            raise InputError(f"{path}:{line}: this row has {len(row)} cells, and the first has {layout.width}")
        yield line, row
