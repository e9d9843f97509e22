"""The ticks of a counterexample, and the table in which users read them."""

from dataclasses import dataclass, field
from fractions import Fraction
from itertools import zip_longest

from xrl_rules.ir.features import Value
from xrl_rules.ir.policy import Label
from xrl_rules.language.spelling import value_text
from xrl_rules.lowering.program import Status
from xrl_rules.runner.explanation import action_text

MOST_ROWS = 200  # of a table; a longer run is shown without its middle
ROWS_AT_EACH_END = 50


def inputs_text(inputs: dict[str, Value], notable: tuple[str, ...]) -> str:
    """The notable inputs with their values, and a few words on the rest."""
    shown = [f"{name} = {value_text(inputs[name])}" for name in notable]
    if len(notable) < len(inputs):
        rest = [value for name, value in inputs.items() if name not in notable]
        subject = "every other feature" if shown else "every feature"
        plain = "at its first value, or the one nearest to 0" if any(rest) else "0 or false"
        shown.append(f"{subject} {plain}")
    return ", ".join(shown) or "any"


@dataclass(frozen=True, slots=True)
class Event:
    """Something that a task or a timer did in a tick.

    A task gave "success", "failure" or "running", or was "halted"; or a timer was "expired" or "waiting".
    `writes` has the blackboard keys that the task changed.
    """

    name: str
    outcome: str
    writes: dict[str, Value]

    def __str__(self) -> str:
        writes = ", ".join(f"{key} = {value_text(value)}" for key, value in self.writes.items())
        return f"{self.name} {self.outcome}" + (f" (sets {writes})" if writes else "")


@dataclass(frozen=True, slots=True)
class CounterexampleTick:
    """One tick of a counterexample.

    `inputs` has every feature; `notable` names those that the property mentions or that had to be set.
    `chance` is how likely the policy is to draw `action` on these inputs. `rule` counts from 1. In a run over time,
    a tick also has the root's `status`, its `events` in order, and what became of the `nodes`, by their place.
    """

    inputs: dict[str, Value]
    notable: tuple[str, ...]
    action: Label | None
    chance: Fraction
    rule: int | None
    rule_text: str
    status: Status | None = None
    events: tuple[Event, ...] = ()
    nodes: dict[int, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"inputs: {inputs_text(self.inputs, self.notable)}\naction: {self.outcome}\nby {self.reason}"

    @property
    def outcome(self) -> str:
        """The action in words, with its chance if it was drawn."""
        return action_text(self.action) + ("" if self.chance == 1 else f" (drawn with chance {self.chance})")

    @property
    def reason(self) -> str:
        """The rule's text, after its number if it has one."""
        return self.rule_text if self.rule is None else f"rule {self.rule}: {self.rule_text}"


def tick_columns(ticks: list[CounterexampleTick]) -> dict[str, list[list[str]]]:
    """A run as the columns of a table, by title. A column has a cell for each tick, and a cell is a list of lines.

    A column with nothing to say is left out.
    """
    shown = dict.fromkeys(name for tick in ticks for name in tick.notable)
    columns = {
        "tick": [[str(number + 1)] for number in range(len(ticks))],
        "inputs": [[f"{name} = {value_text(tick.inputs[name])}" for name in shown] for tick in ticks],
        "tasks and timers": [list(map(str, tick.events)) for tick in ticks],
        "action": [[] if tick.action is None else [action_text(tick.action)] for tick in ticks],
        "status": [[str(tick.status)] for tick in ticks],
    }
    return {title: cells for title, cells in columns.items() if any(cells)}


def table(ticks: list[CounterexampleTick]) -> list[str]:
    """A run as the lines of a text table, with a row for each tick."""
    columns = {title: [[title], *cells] for title, cells in tick_columns(ticks).items()}
    if len(ticks) > MOST_ROWS:
        for cells in columns.values():
            cells[1 + ROWS_AT_EACH_END : -ROWS_AT_EACH_END] = [["..."]]
    widths = [max(len(line) for cell in cells for line in cell) for cells in columns.values()]
    lines = (line for row in zip(*columns.values(), strict=True) for line in zip_longest(*row, fillvalue=""))
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
