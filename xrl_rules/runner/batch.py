"""Many rows at once: arrays and data frames in, an array of labels out."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.errors import InputError
from xrl_rules.ir.conditions import NO_ACTION
from xrl_rules.ir.policy import Policy
from xrl_rules.runner import splitmix
from xrl_rules.runner.columns import encode_column, unmasked
from xrl_rules.runner.interpreter import Interpreter
from xrl_rules.runner.observations import absence, no_action, refusal, wrong_length
from xrl_rules.runner.sweep import Sweep

_NO_WEIGHTS = np.zeros((0, 0))


class Batch:
    def __init__(self, policy: Policy, machine: Interpreter, *, compiled: bool = False) -> None:
        self.features, self.machine = machine.features, machine
        alike = len(set(map(type, policy.actions))) == 1
        self.labels = np.array(policy.actions, dtype=None if alike else object)
        if self.labels.tolist() != list(policy.actions):  # NumPy drops trailing NULs, and rounds huge ints
            self.labels = np.array(policy.actions, dtype=object)
        self._sweep = Sweep(machine, compiled)

    def predict(self, table: Any, state: int, ticks: int, place: Callable[[int], str]) -> NDArray[Any]:
        """The label for each row, as if the rows were the ticks that follow the first `ticks`."""
        rows, given = self._rows(table)
        draws = np.zeros(0, np.int64)
        if self.machine.most_offers:
            numbers = np.arange(ticks + 1, ticks + 1 + len(rows), dtype=np.uint64)
            draws = splitmix.draw(state, numbers).astype(np.int64)
        return self.labels.take(self.actions(rows, draws, place, given))

    def actions(
        self,
        rows: NDArray[Any],
        draws: NDArray[np.int64],
        place: Callable[[int], str],
        given: Callable[[int, int], Any] | None = None,
        weights: NDArray[np.float64] = _NO_WEIGHTS,
    ) -> NDArray[np.int32]:
        """The position of each row's action. `weights`, if given as zeros, gets the weight of each action."""
        actions = np.empty(len(rows), np.int32)
        self._sweep.run(rows, draws, actions, weights)
        if len(actions) and actions.min() <= NO_ACTION:
            row = int(np.argmax(actions <= NO_ACTION))
            if actions[row] == NO_ACTION:
                raise no_action(f"{place(row)}: ")
            feature = NO_ACTION - 1 - int(actions[row])
            raise refusal(
                self.features[feature], given(row, feature) if given else rows[row, feature], f"{place(row)}: "
            )
        return actions

    def _rows(self, table: Any) -> tuple[NDArray[Any], Callable[[int, int], Any]]:
        """The table as a float array in declared order, and a way to look up a value as it was given."""
        if (
            hasattr(table, "columns")
            and any(isinstance(name, str) for name in table.columns)
            and not self._is_rows(table)
        ):
            columns = self._columns(table)
            return self._stacked(columns, len(table)), lambda row, at: columns[at][row]
        if hasattr(table, "toarray"):
            raise InputError("predict takes dense rows; call .toarray() on a sparse matrix")
        array = unmasked(table)
        if array.shape == (0,):
            array = array.reshape(0, len(self.features))
        if array.ndim != 2:
            raise InputError(f"predict takes rows of equal length, not the shape {array.shape}; act takes one row")
        if array.shape[1] != len(self.features):
            raise wrong_length(self.features, array.shape[1], "each row")
        native = array.dtype in (np.float32, np.float64) and not self.machine.has_other
        return array if native else self._stacked(dict(enumerate(array.T)), len(array)), lambda row, at: array[row, at]

    def _is_rows(self, frame: Any) -> bool:
        """Whether a data frame is just the features in order, as floats of one type. That needs no copy."""
        kinds = set(map(str, set(getattr(frame, "dtypes", ()))))
        return kinds in ({"float32"}, {"float64"}) and list(frame.columns) == [f.name for f in self.features]

    def _columns(self, frame: Any) -> dict[int, NDArray[Any]]:
        """The columns that the policy can read, found by name."""
        names, columns = list(frame.columns), {}
        for at in self.machine.features_read:
            name = self.features[at].name
            if name not in names:
                raise absence(name, names, "the table")
            if names.count(name) > 1:
                raise InputError(f"the table has {names.count(name)} columns called '{name}'")
            columns[at] = unmasked(frame[name])
        return columns

    def _stacked(self, columns: dict[int, NDArray[Any]], length: int) -> NDArray[np.float64]:
        rows = np.zeros((length, len(self.features)), order="F")  # columns that are never written take no memory
        for at in self.machine.features_read:
            rows[:, at] = encode_column(self.features[at], columns[at])
        return rows
