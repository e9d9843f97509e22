"""Deciding `eventually`, `whenever` and `eventually always` with the solver.

With `within`, a single tick can break each of them, so the model checker decides them like any `never`. Without, each
is refuted by a loop, and proved by a bound on the ticks in which it is unmet (k-liveness) or by a measure that falls.
"""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from xrl_rules.analysis.size import count_text
from xrl_rules.analysis.temporal import breach, more_often_than, waiting, watched_for
from xrl_rules.analysis.usage import FreeVariables
from xrl_rules.errors import Undecided
from xrl_rules.ir.conditions import TRUE, Condition, Linear, Not, Sum, all_of
from xrl_rules.ir.policy import Policy, Property
from xrl_rules.ir.world import WorldDescription
from xrl_rules.smt.solver import has_passed
from xrl_rules.verification.engines.history import AFTER_FIRST_TICK, previous_value, with_history
from xrl_rules.verification.engines.model_checker import EARLY_TICKS, Lasso, ModelChecker, Recurrence, halfway_to
from xrl_rules.verification.results import Bounded
from xrl_rules.verification.worlds.base import Counterexample, Limits, looping, missed

LONGEST_LOOP_SEARCH = 40
SHORT_WAIT = 32  # ticks; a longer `within` is slow to reach, so smaller bounds are tried first


class LivenessSearch:
    """Decides one claim about the runs that meet the policy's assumptions. Proofs may use the `lemmas`.

    A counterexample shows the features in `shown`.
    """

    def __init__(
        self,
        policy: Policy,
        world: WorldDescription | None,
        lemmas: Sequence[Condition],
        claim: Property,
        shown: set[str],
        limits: Limits,
    ) -> None:
        self._policy = policy
        self._world = world
        self._lemmas = lemmas
        self._claim = claim
        self._shown = shown
        self._most_ticks = limits.ticks
        self._deadline = time.monotonic() + limits.timeout
        self._loops_searched = 0  # no shorter run ends in a loop that breaks the claim

    def find_run(self) -> Counterexample | None:
        """A run that breaks the claim, or None if it is proved. Raises `Undecided` if there is neither."""
        claim = self._claim
        if claim.within is not None:
            return self._find_late_run(claim.within)
        if claim.mode == "eventually":
            return self._find_endless_wait()
        return self._loop_or_bound(self._most_ticks, self._deadline)

    def _find_late_run(self, within: int) -> Counterexample | None:
        """A shortest run that misses the claim's `within`, or a loop if such a run is longer than may be searched."""
        is_within_reach = within < self._most_ticks
        if self._claim.mode == "eventually" and is_within_reach:  # only the first ticks matter, and need no counter
            checker = self._checker(waiting(self._claim))
            run = checker.run_of_length({0}, within + 1, self._deadline)
        else:
            if within > SHORT_WAIT or not is_within_reach:
                with suppress(Undecided):
                    loop = self._loop_or_bound(min(within, self._most_ticks), halfway_to(self._deadline))
                    if loop is None or not is_within_reach:
                        return loop
            checker = self._checker(breach(self._claim))
            run = checker.shortest_run({0}, self._time_left(), self._most_ticks)
        return missed(checker.describe(run, 0, self._shown), self._claim) if run else None

    def _find_endless_wait(self) -> Counterexample | None:
        """A loop that breaks a plain `eventually`, or None if its measure falls or no run waits beyond some length."""
        remark = "a decreases measure may give one"
        if self._claim.measure:
            with suppress(Undecided):
                stall = self._first_stall(self._claim.measure)
                if stall is None:
                    return None
                remark = f"the measure can fail to fall at tick {stall}"
        checker = self._checker(waiting(self._claim))
        try:
            lasso = checker.lasso({0}, self._deadline, min(self._most_ticks, LONGEST_LOOP_SEARCH))
        except Bounded as error:
            raise Bounded(f"{error}, and no proof; {remark}") from None
        return self._described(checker, lasso) if lasso.run else None

    def _first_stall(self, measure: Sum) -> int | None:
        """The first tick in which the measure can fail to fall during the wait, or None if it is proved to fall.

        A measure is a whole number with bounds, so it cannot fall for ever.
        """
        falls = Linear(measure, "<", previous_value(measure))
        stalls = all_of([waiting(self._claim), AFTER_FIRST_TICK, Not(falls)])
        remembering = with_history(self._policy, FreeVariables(self._policy, [measure]).features)
        checker = self._checker(stalls, policy=remembering)
        return len(checker.shortest_run({0}, self._time_left() / 2, self._most_ticks)) or None

    def _loop_or_bound(self, largest_bound: int, deadline: float) -> Counterexample | None:
        """A shortest loop that breaks the claim, or None once a bound is proved. Raises `Bounded` if there is neither.

        Ever longer loops take turns with ever larger bounds.
        """
        longest_loop = min(self._most_ticks, LONGEST_LOOP_SEARCH)
        bounds = sorted({min(2**power, largest_bound) for power in range(largest_bound.bit_length() + 1)})
        for bound in bounds:
            if loop := self._find_loop(min(EARLY_TICKS + bound // 2, longest_loop), halfway_to(deadline)):
                return loop
            if not has_passed(deadline) and self._has_bound(bound, deadline):
                return None
        if loop := self._find_loop(longest_loop, deadline):
            return loop
        raise Bounded(f"no loop within {count_text(self._loops_searched, 'tick')}, and no proof")

    def _find_loop(self, most_ticks: int, deadline: float) -> Counterexample | None:
        """Go on with the search for a loop, up to this length or until the time is up."""
        checker = self._loop_checker
        recurrence = Recurrence(condition=1, in_every_tick=self._claim.mode != "eventually always")
        with suppress(Undecided):
            while self._loops_searched < most_ticks:
                if lasso := checker.lasso_of_length({0}, self._loops_searched + 1, deadline, recurrence):
                    return self._described(checker, lasso)
                self._loops_searched += 1
        return None

    def _has_bound(self, bound: int, deadline: float) -> bool:
        """Whether it is proved that the claim holds within so many ticks, or is unmet in at most so many."""
        claim = self._claim
        if claim.mode == "eventually always" and claim.within is None:
            exceeded = more_often_than(bound, watched_for(claim))
        else:
            exceeded = breach(replace(claim, within=bound))
        with suppress(Undecided):
            return self._checker(exceeded).spacer_proves({0}, halfway_to(deadline))
        return False

    @cached_property
    def _loop_checker(self) -> ModelChecker:
        """Its system has no counter, which would hide every loop until it had run up."""
        return self._checker(TRUE, watched_for(replace(self._claim, within=None)))

    def _checker(self, *watched: Condition, policy: Policy | None = None) -> ModelChecker:
        assumed = all_of(self._policy.spec.assumptions)
        return ModelChecker(policy or self._policy, watched, assumed, self._world, self._lemmas)

    def _described(self, checker: ModelChecker, lasso: Lasso) -> Counterexample:
        return looping(checker.replayer.describe(lasso.run, self._shown), lasso.loop_start)

    def _time_left(self) -> float:
        return self._deadline - time.monotonic()
