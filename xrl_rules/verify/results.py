"""What a proof found."""

from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction

from xrl_rules.ir.features import Value
from xrl_rules.ir.policy import Label
from xrl_rules.language.spelling import value_text
from xrl_rules.runner.explanation import action_text


class Undecided(Exception):
    """The solver settled nothing; the message says why."""


class Verdict(StrEnum):
    PROVED = "proved"
    REFUTED = "refuted"
    BOUNDED = "bounded"
    UNKNOWN = "unknown"
    VACUOUS = "vacuous"


def inputs_text(inputs: dict[str, Value], notable: tuple[str, ...]) -> str:
    shown = [f"{name} = {value_text(inputs[name])}" for name in notable]
    if len(notable) < len(inputs):
        rest = [value for name, value in inputs.items() if name not in notable]
        plain = "0 or false" if not any(rest) else "at its first value, or the one nearest to 0"
        shown.append(f"every {'other ' * bool(shown)}feature {plain}")
    return ", ".join(shown) or "any"


@dataclass(frozen=True, slots=True)
class CounterexampleTick:
    """`inputs` has every feature; `notable` names those that the property mentions or that had to be set.

    `chance` is how likely the policy is to draw `action` on these inputs. `rule` counts from 1.
    """

    inputs: dict[str, Value]
    notable: tuple[str, ...]
    action: Label | None
    chance: Fraction
    rule: int | None
    rule_text: str

    def __str__(self) -> str:
        chance = "" if self.chance == 1 else f" (drawn with chance {self.chance})"
        rule = self.rule_text if self.rule is None else f"rule {self.rule}: {self.rule_text}"
        return (
            f"inputs: {inputs_text(self.inputs, self.notable)}\naction: {action_text(self.action)}{chance}\nby {rule}"
        )


@dataclass(frozen=True, slots=True)
class Result:
    """The verdict on one property. It is true only if the property is proved."""

    name: str
    claim: str
    verdict: Verdict
    assumptions: tuple[str, ...]
    counterexample: list[CounterexampleTick] = field(default_factory=list)
    warnings: tuple[str, ...] = ()
    reason: str = ""

    def __bool__(self) -> bool:
        return self.verdict is Verdict.PROVED

    def __str__(self) -> str:
        return str(Results([self]))

    def summary(self) -> str:
        """The text without the assumptions, which all results of one spec share."""
        title = self.claim if self.name == self.claim else f"{self.name}: {self.claim}"
        details = [line for tick in self.counterexample for line in str(tick).splitlines()]
        details += [self.reason] if self.reason else []
        details += [f"warning: {warning}" for warning in self.warnings]
        return "\n  ".join([f"{self.verdict}  {title}", *details])


class Results(list[Result]):
    """True only if every property is proved, so that `assert verify(...)` means what it seems to."""

    def __bool__(self) -> bool:
        return len(self) > 0 and all(self)

    def __str__(self) -> str:
        assumptions = dict.fromkeys(assumption for result in self for assumption in result.assumptions)
        return "\n".join([*(result.summary() for result in self), *(f"assumes  {text}" for text in assumptions)])
