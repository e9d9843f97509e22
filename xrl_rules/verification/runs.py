"""Questions about the runs of one policy. Each goes to the engines that suit it, until one has an answer."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Protocol, TypeVar

from xrl_rules.analysis.counts import count_assumptions
from xrl_rules.analysis.state import has_count, spans_ticks, world_conditions
from xrl_rules.analysis.temporal import watched_for
from xrl_rules.analysis.usage import FreeVariables
from xrl_rules.errors import LimitError, TooLarge, Undecided, UnsupportedError
from xrl_rules.ir.conditions import TRUE, Condition, Not, all_of
from xrl_rules.ir.policy import Policy, Property
from xrl_rules.ir.world import WorldDescription
from xrl_rules.language.printer import Printer
from xrl_rules.lowering.stateless import HasState
from xrl_rules.verification.chances.chance import Chance
from xrl_rules.verification.engines.one_tick import OneTickSearch
from xrl_rules.verification.results import Vacuous
from xrl_rules.verification.warnings import WARNING_TIMEOUT, doubts
from xrl_rules.verification.worlds.base import Counterexample, Limits, Obligation

if TYPE_CHECKING:
    from xrl_rules.verification.engines.symbolic import SymbolicEngine
    from xrl_rules.verification.explicit.engine import ExplicitEngine

BRIEF_MOVES = 8_000_000  # of the search over states, which take a second or two
BRIEF_SECONDS = 2.0  # for the solver
BRIEF_TICKS = 6
RETRY_SECONDS = 10.0  # for the solver, once there are new lemmas

Answer = TypeVar("Answer")


class Engine(Protocol):
    """A way to search runs of any length. Each method raises `Undecided` if it has no answer within the limits."""

    def can_hold(self, condition: Condition, limits: Limits) -> bool:
        """Whether the condition holds in some tick of some run."""

    def find_tick(self, condition: Condition, limits: Limits) -> Counterexample | None:
        """A shortest run in whose last tick the condition holds, or None if there is none."""

    def find_run(self, claim: Property, limits: Limits) -> Counterexample | None:
        """A run that breaks an `eventually`, an `eventually always` or a `whenever`, or None if there is none."""

    def require_endless_run(self, limits: Limits) -> None:
        """Raise `Vacuous` if the assumptions end every run."""


class PolicyRuns:
    """The runs of a policy, in a `world` or in none, that meet its spec's assumptions in every tick.

    A question that involves no state goes to `OneTickSearch`. Any other goes to `ExplicitEngine`, which lists the
    states, and to `SymbolicEngine`, which asks the solver. They are imported when needed, as they load numba and Z3.
    """

    def __init__(self, policy: Policy, limits: Limits, world: WorldDescription | None = None) -> None:
        self.policy = policy
        self.printer = Printer(policy)
        self.limits = limits
        self.world = world
        self.assumed = all_of(policy.spec.assumptions)
        self._claims: list[Property] = []
        self._lemmas: list[Condition] = []  # they are proved to hold in every tick
        self._open: dict[Property, int] = {}  # each undecided claim, with how many lemmas there were at its last try

    def obligation(self, claim: Property, assumptions: tuple[str, ...]) -> Obligation:
        """The obligation to prove a property of these runs. `assumptions` are listed with its result."""
        self._claims.append(claim)
        text = self.printer.claim(claim)
        search = self._find_chance if claim.chance else self._find_counterexample
        assumptions += self.count_assumptions(*claim.conditions)
        retry = partial(self._is_proved_by_new_lemmas, claim)
        name = claim.name or text
        return Obligation(name, text, partial(search, claim), self, assumptions, stated=claim, is_proved_now=retry)

    def count_assumptions(self, *conditions: Condition) -> tuple[str, ...]:
        """What a proof rests on because of the counts in these conditions, in the assumptions and in the world."""
        of_world = world_conditions(self.policy, self.world)
        return tuple(count_assumptions(self.policy, [*conditions, self.assumed, *of_world]))

    @property
    def is_stateless(self) -> bool:
        """Whether each tick of the policy depends on its observation alone."""
        return self._search is not None

    @cached_property
    def vacuity(self) -> Undecided | None:
        """Why there may be no run that meets the assumptions for ever, or None if there is one."""
        if self.assumed == TRUE and self.world is None:
            return None
        try:
            if search := self._one_tick_search(TRUE):
                return None if search.find(self.assumed) is not None else Vacuous("no input meets the assumptions")
            self._ask(lambda engine, limits: engine.require_endless_run(limits), self.limits)
        except Undecided as error:
            return error
        return None

    def can_hold(self, condition: Condition, timeout: float) -> bool:
        """Whether the condition holds in some tick of some run. Raises `Undecided` if that stays open."""
        if search := self._one_tick_search(condition):
            return search.find(all_of([self.assumed, condition])) is not None
        short = self.limits._replace(timeout=timeout, moves=BRIEF_MOVES)
        return self._ask(lambda engine, limits: engine.can_hold(condition, limits), short)

    def can_hold_soon(self, condition: Condition) -> bool:
        """`can_hold`, within the short time that a warning is worth."""
        return self.can_hold(condition, min(self.limits.timeout, WARNING_TIMEOUT))

    def find_tick(self, condition: Condition) -> Counterexample | None:
        """A shortest run in whose last tick the condition holds, or None if it is proved that there is none."""
        if search := self._one_tick_search(condition):
            tick = search.counterexample(self.assumed, condition)
            return Counterexample([tick]) if tick else None
        is_long = has_count(self.policy, condition)
        return self._ask(lambda engine, limits: engine.find_tick(condition, limits), self.limits, is_long)

    def _find_counterexample(self, claim: Property) -> Counterexample | None:
        try:
            return self._search_for(claim)
        except Undecided:
            self._open[claim] = len(self._lemmas)
            raise

    def _is_proved_by_new_lemmas(self, claim: Property) -> bool:
        """Whether the solver soon proves an open claim. It is asked only if it has more lemmas than the last time."""
        if self._open.get(claim, len(self._lemmas)) == len(self._lemmas):
            return False
        self._open[claim] = len(self._lemmas)
        limits = self.limits._replace(timeout=min(self.limits.timeout, RETRY_SECONDS))
        broken = watched_for(claim)
        try:
            if claim.is_invariant:
                is_proved = not self._symbolic.can_hold(broken, limits._replace(ticks=min(limits.ticks, BRIEF_TICKS)))
            else:
                is_proved = self._symbolic.find_run(claim, limits) is None
        except Undecided:
            return False
        if is_proved:
            del self._open[claim]
            self._lemmas += [Not(broken)] if claim.is_invariant else []
        return is_proved

    def _search_for(self, claim: Property) -> Counterexample | None:
        if claim.is_invariant:
            broken = watched_for(claim)
            counterexample = self.find_tick(broken)
            if counterexample is None:
                self._lemmas.append(Not(broken))
            return counterexample
        measured = FreeVariables(self.policy, [claim.measure]).features if claim.measure else set()
        if any(variable.name in measured for variable in self.policy.variables):
            raise UnsupportedError(
                "a measure is made of features and of the world's state, not of the policy's variables"
            )
        return self._ask(lambda engine, limits: engine.find_run(claim, limits), self.limits, is_about_long_runs=True)

    def _find_chance(self, claim: Property) -> Chance:
        try:
            return self._explicit.chance(claim, self.limits)
        except TooLarge as error:
            text = self.printer.property(claim)
            raise LimitError(f"{text}: too large for a chance, which needs a list of all states: {error}") from None

    def _ask(
        self, question: Callable[[Engine, Limits], Answer], limits: Limits, is_about_long_runs: bool = False
    ) -> Answer:
        """The first answer that an engine has. If none has one, this raises the solver's error, with both reasons.

        Listing states is best in a world, and for loops and counts. But the solver proves some things of huge worlds at
        once, so each has a brief turn before either has a long one. Otherwise inputs are too free to list them first.
        """
        brief = Limits(min(limits.timeout, BRIEF_SECONDS), min(limits.ticks, BRIEF_TICKS))
        turns = [("solver", limits), ("states", limits)]
        if self.world or is_about_long_runs:
            turns = [("states", limits._replace(moves=BRIEF_MOVES)), ("solver", brief), *reversed(turns)]
        errors = {}
        for name, allowed in turns:
            try:
                return question(self._explicit if name == "states" else self._symbolic, allowed)
            except Vacuous:
                raise
            except Undecided as error:
                errors[name] = error
        raise type(errors["solver"])(f"{errors['solver']}; the states cannot all be listed, as {errors['states']}")

    @cached_property
    def _search(self) -> OneTickSearch | None:
        with suppress(HasState):
            return OneTickSearch(self.policy, self.limits.timeout)
        return None

    def _one_tick_search(self, condition: Condition) -> OneTickSearch | None:
        """The search that looks at one tick, if neither a world, the policy nor this question involves any other."""
        return None if self.world or spans_ticks(self.policy, [self.assumed, condition]) else self._search

    @cached_property
    def _explicit(self) -> "ExplicitEngine":
        from xrl_rules.verification.explicit.engine import ExplicitEngine

        expecting = [watched_for(claim) for claim in self._claims]
        expecting += [doubt.condition for claim in self._claims for doubt in doubts(self.policy, claim)]
        has_chances = any(claim.chance for claim in self.policy.spec.properties)
        return ExplicitEngine(self.policy, self.world, expecting, has_chances)

    @cached_property
    def _symbolic(self) -> "SymbolicEngine":
        from xrl_rules.verification.engines.symbolic import SymbolicEngine

        return SymbolicEngine(self.policy, self.world, self._lemmas)
