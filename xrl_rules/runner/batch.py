"""Many rows at once: arrays and data frames in, an array of labels out."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.errors import InputError
from xrl_rules.ir.conditions import NO_ACTION
from xrl_rules.ir.policy import Policy
from xrl_rules.runner import splitmix
from xrl_rules.runner.batch_engine import BatchEngine
from xrl_rules.runner.columns import encode_column, unmasked
from xrl_rules.runner.interpreter import Interpreter
from xrl_rules.runner.observations import absence, encoded_formats, no_action, refusal, wrong_length

_NO_WEIGHTS = np.zeros((0, 0))


class Batch:
    """Gives the actions of a policy without state for many rows at once. With `compiled`, it always uses numba."""

    def __init__(self, policy: Policy, interpreter: Interpreter, *, compiled: bool = False) -> None:
        self.features = interpreter.features
        self.interpreter = interpreter
        alike = len(set(map(type, policy.actions))) == 1
        self.labels = np.array(policy.actions, dtype=None if alike else object)
        if self.labels.tolist() != list(policy.actions):  # NumPy drops trailing NULs, and rounds huge ints
            self.labels = np.array(policy.actions, dtype=object)
        self._takes_floats = "d" in encoded_formats(self.features)
        self._engine = BatchEngine(interpreter, compiled)

    def predict(self, table: Any, state: int, ticks: int, place: Callable[[int], str]) -> NDArray[Any]:
        """The label for each row of an array or a data frame.

        The rows get the draws of the generator `state` that follow its first `ticks`. `place` words the position of a
        row for an error.
        """
        rows, given = self._rows(table)
        draws = np.zeros(0, np.int64)
        if self.interpreter.most_offers:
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
        """The position of each row's action among the policy's, for rows that are numbers already.

        `weights`, if given as zeros, gets the weight of each action. The first row that is refused, or that has no
        action, raises `InputError`; `given(row, feature)` looks up the value to show in it.
        """
        actions = np.empty(len(rows), np.int32)
        self._engine.run(rows, draws, actions, weights)
        if len(actions) and actions.min() <= NO_ACTION:
            row = int(np.argmax(actions <= NO_ACTION))
            if actions[row] == NO_ACTION:
                raise no_action(f"{place(row)}: ")
            feature = NO_ACTION - 1 - int(actions[row])
            value = given(row, feature) if given else rows[row, feature]
            raise refusal(self.features[feature], value, f"{place(row)}: ")
        return actions

    def _rows(self, table: Any) -> tuple[NDArray[Any], Callable[[int, int], Any]]:
        """The table as a float array in declared order, and a way to look up a value as it was given."""
        has_names = hasattr(table, "columns") and any(isinstance(name, str) for name in table.columns)
        if has_names and not self._is_plain_array(table):
            columns = self._columns(table)
            return self._encode_columns(columns, len(table)), lambda row, at: columns[at][row]
        if hasattr(table, "toarray"):
            raise InputError("predict takes dense rows; call .toarray() on a sparse matrix")
        array = unmasked(table)
        if array.shape == (0,):
            array = array.reshape(0, len(self.features))
        if array.ndim != 2:
            raise InputError(f"predict takes rows of equal length, not the shape {array.shape}; act takes one row")
        if array.shape[1] != len(self.features):
            raise wrong_length(self.features, array.shape[1], "each row")
        is_encoded = array.dtype in (np.float32, np.float64) and self._takes_floats
        rows = array if is_encoded else self._encode_columns(dict(enumerate(array.T)), len(array))
        return rows, lambda row, at: array[row, at]

    def _is_plain_array(self, frame: Any) -> bool:
        """Whether a data frame is just the features in order, as floats of one type. That needs no copy."""
        kinds = set(map(str, set(getattr(frame, "dtypes", ()))))
        return kinds in ({"float32"}, {"float64"}) and list(frame.columns) == [f.name for f in self.features]

    def _columns(self, frame: Any) -> dict[int, NDArray[Any]]:
        """The columns that the policy can read, found by name."""
        names = list(frame.columns)
        columns = {}
        for at in self.interpreter.features_read:
            name = self.features[at].name
            if name not in names:
                raise absence(name, names, "the table")
            if names.count(name) > 1:
                raise InputError(f"the table has {names.count(name)} columns called '{name}'")
            columns[at] = unmasked(frame[name])
        return columns

    def _encode_columns(self, columns: dict[int, NDArray[Any]], length: int) -> NDArray[np.float64]:
        rows = np.zeros((length, len(self.features)), order="F")  # columns that are never written take no memory
        for at in self.interpreter.features_read:
            rows[:, at] = encode_column(self.features[at], columns[at])
        return rows
