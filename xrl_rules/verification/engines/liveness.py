"""Deciding `eventually`: it is proved by a measure that falls or by a bound on all runs, and refuted by a loop."""

import time
from contextlib import suppress

from xrl_rules.analysis.temporal import waiting
from xrl_rules.analysis.usage import FreeVariables
from xrl_rules.errors import Undecided
from xrl_rules.ir.conditions import Condition, Linear, Not, all_of
from xrl_rules.ir.policy import Policy, Property
from xrl_rules.ir.world import WorldDescription
from xrl_rules.verification.engines.history import AFTER_FIRST_TICK, previous_value, with_history
from xrl_rules.verification.engines.model_checker import ModelChecker
from xrl_rules.verification.results import Bounded
from xrl_rules.verification.worlds.base import Counterexample, Limits, looping

LONGEST_LOOP_SEARCH = 40


def find_endless_run(
    policy: Policy, world: WorldDescription | None, claim: Property, assumed: Condition, shown: set[str], limits: Limits
) -> Counterexample | None:
    """A run that can go on for ever without meeting the claim, or None if it is proved that there is none.

    The counterexample shows the features in `shown`. Raises `Bounded` if there is neither a loop nor a proof.
    """
    deadline = time.monotonic() + limits.timeout
    not_yet = waiting(claim)
    remark = "a decreases measure may give one"
    if claim.measure:  # it is a whole number with bounds, so it cannot fall for ever
        falls = Linear(claim.measure, "<", previous_value(claim.measure))
        remembering = with_history(policy, FreeVariables(policy, [claim.measure]).features)
        checker = ModelChecker(remembering, [all_of([not_yet, AFTER_FIRST_TICK, Not(falls)])], assumed, world)
        with suppress(Undecided):
            stall = checker.shortest_run({0}, limits.timeout / 2, limits.ticks)
            if not stall:
                return None
            remark = f"the measure can fail to fall at tick {len(stall)}"

    checker = ModelChecker(policy, [not_yet], assumed, world)
    try:
        run, loop_start, _ = checker.lasso({0}, deadline, min(limits.ticks, LONGEST_LOOP_SEARCH))
    except Bounded as error:
        raise Bounded(f"{error}, and no proof; {remark}") from None
    if not run:
        return None  # every run meets the claim within this many ticks
    return looping(checker.replayer.describe(run, shown), loop_start)
