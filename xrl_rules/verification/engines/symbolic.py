"""Questions about the runs of a policy, put to the solver. Importing this module loads Z3."""

from xrl_rules.analysis.usage import violation
from xrl_rules.ir.conditions import TRUE, Condition, all_of
from xrl_rules.ir.policy import Policy, Property
from xrl_rules.ir.world import WorldDescription
from xrl_rules.verification.assumptions import require_endless_run
from xrl_rules.verification.engines.liveness import LivenessSearch
from xrl_rules.verification.engines.model_checker import ModelChecker
from xrl_rules.verification.worlds.base import Counterexample, Limits, no_first_tick, shown_features


class SymbolicEngine:
    """Searches the runs that meet the policy's assumptions, in a world or in none.

    Each method raises `Undecided` if it has no answer within its limits. `lemmas` are conditions that are proved to
    hold in every tick; the caller may add more at any time.
    """

    def __init__(self, policy: Policy, world: WorldDescription | None, lemmas: list[Condition]) -> None:
        self._policy = policy
        self._world = world
        self._assumed = all_of(policy.spec.assumptions)
        self._lemmas = lemmas

    def can_hold(self, condition: Condition, limits: Limits) -> bool:
        """Whether the condition holds in some tick of some run."""
        return bool(self._checker(condition).shortest_run({0}, limits.timeout, limits.ticks))

    def find_tick(self, condition: Condition, limits: Limits) -> Counterexample | None:
        """A shortest run in whose last tick the condition holds, or None if it is proved that there is none."""
        checker = self._checker(condition)
        run = checker.shortest_run({0}, limits.timeout, limits.ticks)
        shown = shown_features(self._policy, self._world, condition)
        return Counterexample(checker.describe(run, 0, shown)) if run else None

    def find_run(self, claim: Property, limits: Limits) -> Counterexample | None:
        """A run that breaks an `eventually`, an `eventually always` or a `whenever`, or None if it is proved."""
        shown = shown_features(self._policy, self._world, violation(claim))
        return LivenessSearch(self._policy, self._world, self._lemmas, claim, shown, limits).find_run()

    def require_endless_run(self, limits: Limits) -> None:
        """Raise `Vacuous` if the assumptions end every run."""
        if not self.can_hold(TRUE, limits):
            raise no_first_tick(self._world)
        require_endless_run(self._policy, self._world, limits)

    def _checker(self, condition: Condition) -> ModelChecker:
        return ModelChecker(self._policy, [condition], self._assumed, self._world, self._lemmas)
