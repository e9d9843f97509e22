"""Testing a transition table against the environment that it belongs to, which may not follow it."""

from contextlib import closing
from typing import Any

from xrl_rules.envs.gym.binding import Binding, Reading, values_text
from xrl_rules.envs.gym.conformance import Findings, Situation, conformance
from xrl_rules.envs.gym.session import Session
from xrl_rules.envs.gym.table import WRITE_A_WORLD, Outcome, Table, read_table, require_table
from xrl_rules.errors import UnsupportedError, wrap_errors


def load_table(binding: Binding) -> Table:
    """Return the table of a new instance of the environment. Raises `XrlError` if it has none that can be used."""
    with closing(binding.environment.make()) as env:
        require_table(env)
        return read_table(env, binding)


def require_followed(table: Table, binding: Binding) -> Findings:
    """Test the table against another instance of the environment. Raises `UnsupportedError` if that strays from it."""
    known = [
        Situation(table.states[state], frozenset([state]), table.reading(Outcome(state, 0.0, False)))
        for state in table.rows
    ]
    with binding.environment.make() as env, wrap_errors("the environment"):
        findings = conformance(Session(env, binding, table), _TableTracker(table, binding), known)
        is_constant = read_table(env, binding) == table
    if not is_constant:
        cause = "its transition table differs from one instance or episode to the next"
        raise UnsupportedError(f"{cause}; give it a fixed map, or {WRITE_A_WORLD}")
    if fault := findings.misfit or findings.wrong_weight:
        raise UnsupportedError(f"it does not follow its transition table: {fault}; {WRITE_A_WORLD}")
    return findings


class _TableTracker:
    """A `Tracker` whose belief is a set of the table's states."""

    name = "the table"
    is_exhausted = False

    def __init__(self, table: Table, binding: Binding) -> None:
        self._table = table
        self._binding = binding
        self._starts: dict[Reading, set[int]] = {}
        for start in table.starts:
            self._starts.setdefault(table.reading(Outcome(start, 0.0, False)), set()).add(start)

    def start(self, reading: Reading) -> frozenset[int] | None:
        return frozenset(self._starts.get(reading, ())) or None

    def step(self, belief: Any, action: int, reading: Reading) -> frozenset[int] | None:
        outcomes = self._outcomes(belief, action)
        return frozenset(outcome.state for outcome in outcomes if self._table.reading(outcome) == reading) or None

    def chance(self, belief: Any, action: int, reading: Reading) -> float:
        rows = (zip(*self._table.rows[state][action], strict=True) for state in belief)
        return max(sum(float(chance) for to, chance in row if self._table.reading(to) == reading) for row in rows)

    def expected(self, belief: Any, action: int, reading: Reading) -> list[str]:
        readings = {self._table.reading(outcome) for outcome in self._outcomes(belief, action)}
        return [self.text(expected) for expected in sorted(readings)]

    def text(self, reading: Reading) -> str:
        return values_text(self._binding.features, reading)

    def _outcomes(self, belief: frozenset[int], action: int) -> list[Outcome]:
        return [outcome for state in belief for outcome in self._table.rows[state][action].outcomes]
