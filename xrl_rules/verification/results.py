"""Verdicts and results, and the text in which users read them."""

from collections import Counter
from dataclasses import dataclass, field, replace
from enum import StrEnum
from fractions import Fraction
from typing import Any

from xrl_rules.errors import Undecided
from xrl_rules.ir.display import Displayed
from xrl_rules.verification.counterexamples.ticks import CounterexampleTick, table


class Verdict(StrEnum):
    """What is known of a property. Each member equals its name in lower case.

    `PROVED`: it holds in every run. `REFUTED`: a run breaks it. `BOUNDED`: no run of up to some length breaks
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


@dataclass(frozen=True, slots=True)
class Result(Displayed):
    """The verdict on one property. It is true only if the property is proved.

    `claim` is the property's text, and `assumptions` is all that a proof rests on, in words. A refuted property has
    the ticks of a `counterexample`. That breaks it in its last tick or, if it `ends_in_a_loop`, by repeating its last
    ticks for ever. `reason` says how, or why a property is neither proved nor refuted. `warnings` are signs that a
    proved one holds for a reason that its author did not intend.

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
    ends_in_a_loop: bool = False

    def __bool__(self) -> bool:
        return self.verdict is Verdict.PROVED

    def __str__(self) -> str:
        return str(Results([self]))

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
