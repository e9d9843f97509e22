"""Verdicts, counterexamples, and the text in which users read them."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context
from enum import StrEnum
from fractions import Fraction
from itertools import zip_longest
from typing import Any

from xrl_rules.errors import Undecided
from xrl_rules.ir.display import Displayed
from xrl_rules.ir.features import Value
from xrl_rules.ir.policy import ChanceBound, Label
from xrl_rules.ir.terms import HOLDS
from xrl_rules.language.spelling import value_text
from xrl_rules.lowering.program import Status
from xrl_rules.runner.explanation import action_text

REPEATS = "can repeat for ever"  # what a reason says of a loop
CHANCE_DIGITS = 10
LARGEST_DENOMINATOR_SHOWN = 10**12
MOST_ROWS = 200  # of a counterexample's table; a longer one is printed without its middle


class Verdict(StrEnum):
    """What is known of a property. Each member equals its name in lower case.

    `PROVED`: it holds in every run. `REFUTED`: a replayed run breaks it. `BOUNDED`: no run of up to some length breaks
    it, and longer ones are open. `UNKNOWN`: the search gave up. `VACUOUS`: no run meets the assumptions for ever.

    >>> import xrl_rules as xrl
    >>> (result,) = xrl.verify(xrl.parse("actions go, stop; go"), "never action == stop")
    >>> result.verdict is xrl.Verdict.PROVED, result.verdict == "proved"
    (True, True)
    """

    PROVED = "proved"
    REFUTED = "refuted"
    BOUNDED = "bounded"
    UNKNOWN = "unknown"
    VACUOUS = "vacuous"


class Bounded(Undecided):
    """There is no violation within some ticks, and no proof beyond."""


class Vacuous(Undecided):
    """No run meets the assumptions for ever, so that nothing follows from them."""


def verdict_of(error: Undecided) -> Verdict:
    """The verdict on a question that ended in this error."""
    return {Bounded: Verdict.BOUNDED, Vacuous: Verdict.VACUOUS}.get(type(error), Verdict.UNKNOWN)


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


@dataclass(frozen=True, slots=True)
class Chance:
    """Bounds on the chance that a property speaks of. They are equal if it is known exactly.

    `has_choices` says that there are several starts or inputs, of which this is for the worst. `worst_start` has the
    world's states in the first tick of such a run, in words, or is empty.
    """

    low: Fraction
    high: Fraction
    has_choices: bool = False
    worst_start: str = ""

    def meets(self, bound: ChanceBound) -> bool | None:
        """Whether the chance is as claimed, or None if the bounds leave that open."""
        at_low = HOLDS[bound.operator](self.low, bound.limit)
        return bool(at_low) if at_low == HOLDS[bound.operator](self.high, bound.limit) else None

    @property
    def enclosure(self) -> tuple[float, float]:
        """The bounds, rounded outwards to floats."""
        low = float(self.low)
        high = float(self.high)
        return low if low <= self.low else math.nextafter(low, 0), high if high >= self.high else math.nextafter(
            high, 1
        )

    def __str__(self) -> str:
        if self.low < self.high:
            value = f"between {_decimal(self.low, ROUND_FLOOR)} and {_decimal(self.high, ROUND_CEILING)}"
        elif Fraction(_decimal(self.low)) == self.low:
            value = _decimal(self.low)
        elif self.low.denominator <= LARGEST_DENOMINATOR_SHOWN:
            value = f"{self.low}, about {_decimal(self.low)}"
        else:
            value = f"about {_decimal(self.low)}"
        start = f", from {self.worst_start}" if self.worst_start else ""
        return f"{'at worst, ' if self.has_choices else ''}the chance is {value}{start}"


def _decimal(chance: Fraction, rounding: str = ROUND_HALF_EVEN) -> str:
    """A chance with ten significant digits. One near 1 gets a further digit for each leading 9."""
    nines = int(math.log10(int(1 / (1 - chance)))) if chance < 1 else 0
    context = Context(prec=CHANCE_DIGITS + min(nines, 2 * CHANCE_DIGITS), rounding=rounding)
    return format(context.divide(chance.numerator, chance.denominator).normalize(context), "g")


@dataclass(frozen=True, slots=True)
class Result(Displayed):
    """The verdict on one property. It is true only if the property is proved.

    `claim` is the property's text, and `assumptions` is all that a proof rests on, in words. A refuted property has
    the ticks of a `counterexample`. `reason` says why a property is neither proved nor refuted. `warnings` are signs
    that a proved one holds for a reason that its author did not intend.

    For a property about a chance, `chance` is a lower and an upper bound that enclose it, and `reason` says it in
    words. `exact_chance` is the chance as a fraction, if that was computed.

    >>> import xrl_rules as xrl
    >>> policy = xrl.parse("feature blocked: bool; if blocked { stop } else { go }")
    >>> (result,) = xrl.verify(policy, "never action == stop")
    >>> bool(result), result.counterexample[0].inputs
    (False, {'blocked': True})
    """

    name: str
    claim: str
    verdict: Verdict
    assumptions: tuple[str, ...]
    counterexample: list[CounterexampleTick] = field(default_factory=list)
    warnings: tuple[str, ...] = ()
    reason: str = ""
    scene: Any = None  # in a built-in world, the counterexample as that world draws it
    chance: tuple[float, float] | None = None
    exact_chance: Fraction | None = None

    def __bool__(self) -> bool:
        return self.verdict is Verdict.PROVED

    def __str__(self) -> str:
        return str(Results([self]))

    @property
    def within(self) -> int | None:
        """The number of ticks after `within`, if the claim ends with that."""
        _, keyword, ticks = self.claim.rpartition(" within ")
        return int(ticks) if keyword and ticks.isdecimal() else None

    @property
    def ends_in_a_loop(self) -> bool:
        """Whether the counterexample breaks the claim by repeating its last ticks, and not in its very last tick."""
        is_about_time = self.claim.startswith(("eventually ", "whenever "))
        return bool(self.counterexample) and is_about_time and (self.within is None or REPEATS in self.reason)

    def in_doubt(self, reason: str) -> "Result":
        """The result, given that something which the search rested on is not proved. A counterexample still stands."""
        if self.verdict not in (Verdict.PROVED, Verdict.VACUOUS):
            return self
        return replace(self, verdict=Verdict.UNKNOWN, reason=reason, warnings=(), chance=None, exact_chance=None)

    def summary(self) -> str:
        """The text without the assumptions, which all results of one spec share."""
        title = self.claim if self.name == self.claim else f"{self.name}: {self.claim}"
        return "\n  ".join([f"{self.verdict}  {title}", *self.details()])

    def details(self) -> list[str]:
        """The lines of the counterexample, the reason and the warnings."""
        ticks = self.counterexample
        if self.scene is not None:
            lines = str(self.scene).splitlines()
        elif ticks and ticks[0].status:
            lines = table(ticks)
        else:
            lines = [line for tick in ticks for line in str(tick).splitlines()]
        if self.reason:
            lines.append(self.reason)
        return lines + [f"warning: {warning}" for warning in self.warnings]


class Results(list[Result], Displayed):
    """A list of results. It is true only if all are proved, so that `assert verify(...)` means what it seems to.

    Where a spec was given in place of the policy's own, `unchecked` names the own properties that it left out.
    """

    unchecked: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return len(self) > 0 and all(self)

    def __str__(self) -> str:
        lines = [result.summary() for result in self]
        lines += (f"assumes  {text}" for text in self.assumptions)
        return "\n".join([*lines, *self.unchecked_lines()])

    def unchecked_lines(self) -> list[str]:
        """A line of text for each of the policy's own properties that was not checked."""
        return [f"not checked  the policy's own property {name}" for name in self.unchecked]

    def tally(self) -> str:
        """How many results have each verdict, as in "2 proved, 1 refuted"."""
        counts = Counter(result.verdict for result in self)
        return ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict]) or "no properties"

    @property
    def assumptions(self) -> list[str]:
        """The assumptions of all the results, each once."""
        return list(dict.fromkeys(assumption for result in self for assumption in result.assumptions))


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
            cells[1 + MOST_ROWS // 4 : -(MOST_ROWS // 4)] = [["..."]]
    widths = [max(len(line) for cell in cells for line in cell) for cells in columns.values()]
    lines = (line for row in zip(*columns.values(), strict=True) for line in zip_longest(*row, fillvalue=""))
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
