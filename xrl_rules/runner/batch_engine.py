"""Running a program on an array of rows: in plain Python at first, and compiled once that pays."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from xrl_rules.runner.interpreter import Interpreter, run_rows

if TYPE_CHECKING:
    from xrl_rules.runner.blocks import CompiledProgram

PYTHON_STEPS = 1_000_000  # about as many instructions as Python runs in the time that numba needs to load


class BatchEngine:
    """Runs batches in Python until they add up to the time that loading numba takes, and compiled from then on.

    So a small job starts at once, and no job takes more than about twice as long as it has to. With `compiled`, numba
    is used from the start.
    """

    def __init__(self, interpreter: Interpreter, compiled: bool) -> None:
        self.interpreter = interpreter
        self.compiled = compiled
        self._python_steps = 0

    def run(self, rows: NDArray[Any], draws: NDArray[Any], actions: NDArray[Any], weights: NDArray[Any]) -> None:
        """Fill in the actions and the weights, as `interpreter.run_rows` describes."""
        interpreter = self.interpreter
        self._python_steps += len(rows) * interpreter.longest_path
        if self.compiled or self._python_steps > PYTHON_STEPS:
            self._compiled_program.run(rows, draws, actions, weights)
            return
        entries = [interpreter.entry] * len(rows)
        offers = [0] * interpreter.most_offers
        scratch = interpreter.new_scratch()
        run_rows(
            interpreter.cells, entries, interpreter.default, offers, scratch, rows, draws.tolist(), actions, weights
        )

    @cached_property
    def _compiled_program(self) -> "CompiledProgram":
        from xrl_rules.runner.blocks import CompiledProgram

        return CompiledProgram(self.interpreter)
