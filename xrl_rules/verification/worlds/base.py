"""The interface between a world, which says what is to be proved and how, and the prover, which gives verdicts."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from xrl_rules.analysis.usage import FreeVariables
from xrl_rules.errors import Undecided
from xrl_rules.ir.conditions import TRUE, Condition
from xrl_rules.ir.policy import Policy, Property
from xrl_rules.ir.world import WorldDescription
from xrl_rules.verification.chances.chance import Chance
from xrl_rules.verification.counterexamples.ticks import CounterexampleTick
from xrl_rules.verification.results import Result, Vacuous

TIMEOUT = 60.0
TICKS = 100


class Limits(NamedTuple):
    """The seconds that one question may take, and the longest run for the solver to search where it finds no proof.

    `moves` cuts short a search over states, which otherwise goes on to its limits on size.
    """

    timeout: float = TIMEOUT
    ticks: int = TICKS
    moves: float = math.inf


class Counterexample(NamedTuple):
    """A run that breaks a property, and has been replayed. It has no ticks if there is no run to show.

    `reason` says how the run breaks it, where that is not plain from its last tick. `scene` is the run as a world with
    maps draws it.
    """

    ticks: list[CounterexampleTick]
    reason: str = ""
    scene: Any = None
    ends_in_a_loop: bool = False


def no_first_tick(world: WorldDescription | None) -> Vacuous:
    """The error for when not even one tick can happen."""
    has_start = world is not None and world.start != TRUE
    return Vacuous("no input meets the assumptions" + (" together with the world's start" if has_start else ""))


def shown_features(policy: Policy, world: WorldDescription | None, condition: Condition) -> set[str]:
    """The names that a counterexample always shows: those in the condition, and the world's states and inputs."""
    return FreeVariables(policy, [condition]).features.union(world.names if world else ())


def looping(ticks: list[CounterexampleTick], loop_start: int) -> Counterexample:
    """The counterexample whose ticks from `loop_start` on, counted from 0, can repeat for ever.

    If the tick before the loop is the same as the loop's last, the loop starts there, which gives a shorter run.
    """
    while loop_start > 0 and ticks[loop_start - 1] == ticks[-1]:
        ticks = ticks[:-1]
        loop_start -= 1
    loop = f"tick {len(ticks)}" if loop_start + 1 == len(ticks) else f"ticks {loop_start + 1} to {len(ticks)}"
    reason = f"{loop} can repeat for ever"
    if any(tick.chance < 1 for tick in ticks[loop_start:]):
        reason += ", but only with unlucky draws each time"
    return Counterexample(ticks, reason, ends_in_a_loop=True)


def late(ticks: list[CounterexampleTick], within: int) -> Counterexample:
    """The counterexample in whose last tick a goal is overdue, which was to hold `within` so many ticks."""
    if within == 0:
        return Counterexample(ticks, f"it is due in tick {len(ticks)}, and does not hold")
    return Counterexample(ticks, f"it is due in tick {len(ticks) - within}, and has not held by tick {len(ticks)}")


def missed(ticks: list[CounterexampleTick], claim: Property) -> Counterexample:
    """The counterexample in whose last tick a claim with `within` is broken."""
    assert claim.within is not None
    if claim.mode != "eventually always":
        return late(ticks, claim.within)
    reason = f"it is to hold for good from tick {claim.within + 1} on, and does not hold in tick {len(ticks)}"
    return Counterexample(ticks, reason)


class Runs(Hashable, Protocol):
    """The runs that a proof is about. The prover asks these questions to see whether a proof means anything."""

    policy: Policy

    @property
    def is_stateless(self) -> bool:
        """Whether each tick of the policy depends on its observation alone."""

    @property
    def vacuity(self) -> Undecided | None:
        """Why there may be no run that meets the assumptions for ever, or None if there is one."""

    def can_hold_soon(self, condition: Condition) -> bool:
        """Whether the condition holds in some tick of some run. Raises `Undecided` unless that is quick to tell."""


@dataclass(frozen=True, slots=True)
class Obligation:
    """One thing to prove.

    Attributes:
        name: What the result is called.
        claim: What is to be proved, in words.
        find_counterexample: Gives a counterexample, or None if it has proved that there is none. For a claim about a
            chance, it gives that chance. Raises `Undecided` if it can do none of these.
        runs: The runs that the claim is about.
        assumptions: What a proof rests on, in words.
        stated: The property as the user wrote it, or None if it is the world's own. Only the former gets warnings.
        is_assumption: Whether the user wrote it as an `assume`, which this world does not take as given.
        is_proved_now: After a search without an answer: whether what has been proved since then yields a proof.
    """

    name: str
    claim: str
    find_counterexample: Callable[[], Counterexample | Chance | None]
    runs: Runs
    assumptions: tuple[str, ...]
    stated: Property | None = None
    is_assumption: bool = False
    is_proved_now: Callable[[], bool] = lambda: False


@dataclass(frozen=True, slots=True)
class Premise:
    """An obligation on which all the others rest, because the world says nothing of a run after it is broken.

    Unless it is proved, no other is, and `doubt` is given as the reason. One that `is_implicit` is listed among the
    results only in that case.
    """

    obligation: Obligation
    doubt: str
    is_implicit: bool = False


@dataclass(frozen=True)
class World(ABC):
    """Lists what has to be proved of a policy in one kind of environment, and how to search for a counterexample.

    `policy` declares, as further features, whatever else of the world a spec may mention, such as its states.
    """

    policy: Policy

    @abstractmethod
    def obligations(self, limits: Limits) -> tuple[list[Obligation], Premise | None]:
        """All that is to be proved for the policy's spec in this world, and the premise of that, if there is one."""

    def confront(self, result: Result) -> Result:
        """The result with what the real system says of it, if the world stands for one that can be run."""
        return result
