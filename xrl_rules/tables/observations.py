"""Observations from a CSV or NumPy file, a block of rows at a time."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from xrl_rules.errors import InputError
from xrl_rules.files import reading
from xrl_rules.ir.features import Feature
from xrl_rules.tables.arrays import archive
from xrl_rules.tables.csv_files import CsvFile
from xrl_rules.tables.header import layout_for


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
    with reading(path) as file:
        optional = bool(needed) and all(features[at].missing for at in needed)
        table = CsvFile(path, file, lambda head: layout_for(path, head, features, needed), decimal, optional)
        for lines, values in table.blocks({features[at]: column for at, column in table.layout.columns.items()}):
            yield Block(Columns(values, len(lines)), partial(_line, path, lines))


def _line(path: Path, lines: Sequence[int], row: int) -> str:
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
