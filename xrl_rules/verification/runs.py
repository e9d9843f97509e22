"""Questions about the runs of one policy. Each goes to the engine that suits it."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from xrl_rules.analysis.state import spans_ticks
from xrl_rules.analysis.usage import FreeVariables, violation
from xrl_rules.errors import Undecided, UnsupportedError
from xrl_rules.ir.conditions import TRUE, Condition, all_of
from xrl_rules.ir.policy import Policy, Property
from xrl_rules.ir.world import WorldDescription
from xrl_rules.language.printer import Printer
from xrl_rules.lowering.stateless import HasState
from xrl_rules.verification.assumptions import require_endless_run
from xrl_rules.verification.engines.one_tick import OneTickSearch
from xrl_rules.verification.results import CounterexampleTick, Vacuous
from xrl_rules.verification.warnings import WARNING_TIMEOUT
from xrl_rules.verification.worlds.base import Counterexample, Limits, Obligation
from xrl_rules.verification.worlds.dynamics import PLACES_ADDED, with_history


class PolicyRuns:
    """The runs of a policy that meet its spec's assumptions in every tick and, in a `world`, that world's `laws`.

    A question that involves no state goes to `OneTickSearch`, and any other to `ModelChecker`. That is imported only
    then, because it loads Z3.
    """

    def __init__(
        self, policy: Policy, limits: Limits, world: WorldDescription | None = None, laws: Condition = TRUE
    ) -> None:
        self.policy = policy
        self.printer = Printer(policy)
        self.limits = limits
        self.world = world
        self.laws = laws
        self.assumed = all_of([laws, *policy.spec.assumptions])
        self._world_names = [declared.name for declared in world.states + world.inputs] if world else []

    def obligation(self, claim: Property, assumptions: tuple[str, ...]) -> Obligation:
        """The obligation to prove a property of these runs. `assumptions` are listed with its result."""
        text = self.printer.claim(claim)
        search = self._find_endless_run if claim.mode == "eventually" else self._find_violation
        return Obligation(claim.name or text, text, partial(search, claim), self, assumptions, stated=claim)

    @property
    def is_stateless(self) -> bool:
        """Whether each tick of the policy depends on its observation alone."""
        return self._search is not None

    @cached_property
    def vacuity(self) -> Undecided | None:
        """Why there may be no run that meets the assumptions for ever, or None if there is one."""
        if self.assumed == TRUE:
            return None
        try:
            if not self.can_hold(TRUE, self.limits.timeout):
                return Vacuous("no input meets the assumptions")
            if not self._one_tick_search(TRUE):
                require_endless_run(self._with_history(), self.world, self.laws, self.limits)
        except Undecided as error:
            return error
        return None

    def can_hold(self, condition: Condition, timeout: float) -> bool:
        """Whether the condition holds in some tick of some run. Raises `Undecided` if that stays open."""
        if search := self._one_tick_search(condition):
            return search.find(all_of([self.assumed, condition])) is not None
        from xrl_rules.verification.engines.model_checker import ModelChecker

        checker = ModelChecker(self._with_history(), [condition], self.assumed)
        return bool(checker.shortest_run({0}, timeout, self.limits.ticks))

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
        return None if spans_ticks(self.policy, [self.assumed, condition]) else self._search

    def _find_violation(self, claim: Property) -> Counterexample | None:
        broken = violation(claim)
        if search := self._one_tick_search(broken):
            tick = search.counterexample(self.assumed, broken)
            return Counterexample([tick]) if tick else None
        from xrl_rules.verification.engines.model_checker import ModelChecker

        policy = self._with_history()
        checker = ModelChecker(policy, [broken], self.assumed)
        run = checker.shortest_run({0}, self.limits.timeout, self.limits.ticks)
        if not run:
            return None
        shown = FreeVariables(self.policy, [broken]).features.union(self._world_names)
        return Counterexample(self._renumber_nodes(checker.describe(run, 0, shown), policy))

    def _find_endless_run(self, claim: Property) -> Counterexample | None:
        from xrl_rules.verification.engines.liveness import find_endless_run

        measured = [ref.name for _, ref in claim.measure.parts if ref] if claim.measure else []
        if any(variable.name in measured for variable in self.policy.variables):
            raise UnsupportedError(
                "a measure is made of features and of the world's state, not of the policy's variables"
            )
        policy = self._with_history(*measured)
        found = find_endless_run(policy, claim, self.assumed, set(self._world_names), self.limits)
        return None if found is None else found._replace(ticks=self._renumber_nodes(found.ticks, policy))

    def _with_history(self, *more: str) -> Policy:
        """The policy, made to remember the world's values and these further features from the tick before."""
        names = [*self._world_names, *more]
        return with_history(self.policy, names) if names else self.policy

    def _renumber_nodes(self, ticks: list[CounterexampleTick], searched: Policy) -> list[CounterexampleTick]:
        """The ticks of a run of the `searched` policy, with their nodes numbered as in the user's own."""
        shift = 0 if searched is self.policy else PLACES_ADDED
        return [
            replace(tick, nodes={place - shift: events for place, events in tick.nodes.items() if place >= shift})
            for tick in ticks
        ]
