"""Reading a policy's observations from a CSV or NumPy file, a block of rows at a time."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from xrl_rules.files import open_text
from xrl_rules.ir.features import Feature
from xrl_rules.tables.arrays import is_numpy_file, read_observation_array
from xrl_rules.tables.csv_files import CsvFile
from xrl_rules.tables.header import policy_layout


class RowBlock(NamedTuple):
    """Some rows in a form that `Runner.predict` takes. `place(i)` says where row `i` is in the file, for errors."""

    rows: Any
    place: Callable[[int], str]


class _Frame(dict[str, Any]):
    """Columns by name, with as much of a data frame's interface as the runner uses. Its length is that of a column."""

    def __init__(self, columns: dict[str, Any], length: int) -> None:
        super().__init__(columns)
        self.columns = list(columns)
        self._length = length

    def __len__(self) -> int:
        return self._length


def read_row_blocks(
    path: Path, features: Sequence[Feature], needed: Sequence[int], decimal: str | None
) -> Iterator[RowBlock]:
    """Yield the observations in a CSV, `.npy` or `.npz` file in blocks of rows. A NumPy file is one block.

    `needed` has the positions in `features` of those that the policy can read; a CSV file may lack the others.
    `decimal` is the decimal mark, or None to detect it. Raises `InputError` if the file does not fit the features.
    """
    if is_numpy_file(path):
        rows = read_observation_array(path)
        if rows.dtype.names:
            rows = _Frame({name: rows[name] for name in rows.dtype.names}, len(rows))
        yield RowBlock(rows, lambda row: f"{path}: row {row}")
        return
    needed_features = [features[at] for at in needed]
    all_may_be_missing = bool(needed) and all(feature.missing for feature in needed_features)
    find_layout = partial(policy_layout, path, features=features, needed=needed)
    with open_text(path) as file:
        table = CsvFile(path, file, find_layout, decimal, empty_is_ambiguous=all_may_be_missing)
        for lines, columns in table.read_blocks(needed_features):
            yield RowBlock(_Frame(columns, len(lines)), partial(_place_in_csv, path, lines))


def _place_in_csv(path: Path, lines: Sequence[int], row: int) -> str:
    return f"{path}:{lines[row]}"
