"""Questions about the runs of one policy. Each goes to the engine that suits it."""

from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING

from xrl_rules.analysis.state import spans_ticks
from xrl_rules.analysis.usage import FreeVariables, violation
from xrl_rules.errors import Undecided, UnsupportedError
from xrl_rules.ir.conditions import TRUE, Condition, all_of
from xrl_rules.ir.policy import Policy, Property
from xrl_rules.ir.world import WorldDescription
from xrl_rules.language.printer import Printer
from xrl_rules.lowering.stateless import HasState
from xrl_rules.verification.engines.one_tick import OneTickSearch
from xrl_rules.verification.results import Vacuous
from xrl_rules.verification.warnings import WARNING_TIMEOUT
from xrl_rules.verification.worlds.base import Counterexample, Limits, Obligation

if TYPE_CHECKING:
    from xrl_rules.verification.engines.symbolic import SymbolicEngine


class PolicyRuns:
    """The runs of a policy, in a `world` or in none, that meet its spec's assumptions in every tick."""

    def __init__(self, policy: Policy, limits: Limits, world: WorldDescription | None = None) -> None:
        self.policy = policy
        self.printer = Printer(policy)
        self.limits = limits
        self.world = world
        self.assumed = all_of(policy.spec.assumptions)

    def obligation(self, claim: Property, assumptions: tuple[str, ...]) -> Obligation:
        """The obligation to prove a property of these runs. `assumptions` are listed with its result."""
        text = self.printer.claim(claim)
        search = partial(self.find_tick, violation(claim)) if claim.is_invariant else partial(self._find_run, claim)
        return Obligation(claim.name or text, text, search, self, assumptions, stated=claim)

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
            if not self.can_hold(TRUE, self.limits.timeout):
                return Vacuous("no input meets the assumptions")
            if not self._one_tick_search(TRUE):
                self._symbolic.require_endless_run(self.limits)
        except Undecided as error:
            return error
        return None

    def can_hold(self, condition: Condition, timeout: float) -> bool:
        """Whether the condition holds in some tick of some run. Raises `Undecided` if that stays open."""
        if search := self._one_tick_search(condition):
            return search.find(all_of([self.assumed, condition])) is not None
        return self._symbolic.can_hold(condition, self.limits._replace(timeout=timeout))

    def can_hold_soon(self, condition: Condition) -> bool:
        """`can_hold`, within the short time that a warning is worth."""
        return self.can_hold(condition, min(self.limits.timeout, WARNING_TIMEOUT))

    @cached_property
    def _search(self) -> OneTickSearch | None:
        with suppress(HasState):
            return OneTickSearch(self.policy, self.limits.timeout)
        return None

    def _one_tick_search(self, condition: Condition) -> OneTickSearch | None:
        """The search that looks at one tick, if neither the policy nor this question involves any other."""
        return None if self.world or spans_ticks(self.policy, [self.assumed, condition]) else self._search

    def find_tick(self, broken: Condition) -> Counterexample | None:
        if search := self._one_tick_search(broken):
            tick = search.counterexample(self.assumed, broken)
            return Counterexample([tick]) if tick else None
        return self._symbolic.find_tick(broken, self.limits)

    def _find_run(self, claim: Property) -> Counterexample | None:
        measured = FreeVariables(self.policy, [claim.measure]).features if claim.measure else set()
        if any(variable.name in measured for variable in self.policy.variables):
            raise UnsupportedError(
                "a measure is made of features and of the world's state, not of the policy's variables"
            )
        return self._symbolic.find_run(claim, self.limits)

    @cached_property
    def _symbolic(self) -> "SymbolicEngine":
        from xrl_rules.verification.engines.symbolic import SymbolicEngine

        return SymbolicEngine(self.policy, self.world)
