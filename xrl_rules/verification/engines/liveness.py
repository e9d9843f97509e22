"""Deciding `eventually`: it is proved by a measure that falls or by a bound on all runs, and refuted by a loop."""

import time
from contextlib import suppress

from xrl_rules.analysis.usage import FreeVariables
from xrl_rules.errors import Undecided
from xrl_rules.ir.conditions import Condition, Linear, Not, Past, all_of
from xrl_rules.ir.policy import Policy, Property
from xrl_rules.verification.engines.model_checker import ModelChecker
from xrl_rules.verification.results import Bounded
from xrl_rules.verification.worlds.base import Counterexample, Limits
from xrl_rules.verification.worlds.dynamics import AFTER_FIRST_TICK, previous_value

LONGEST_LOOP_SEARCH = 40


def find_endless_run(
    policy: Policy, claim: Property, assumed: Condition, shown: set[str], limits: Limits
) -> Counterexample | None:
    """A run that can go on for ever without meeting the claim, or None if it is proved that there is none.

    The policy must be `with_history` of the features in the claim's measure. The counterexample shows the features
    that the claim mentions, and those in `shown`. Raises `Bounded` if there is neither a loop nor a proof.
    """
    deadline = time.monotonic() + limits.timeout
    not_yet = Not(Past("since", claim.test))
    remark = "a decreases measure may give one"
    if claim.measure:  # it is a whole number with bounds, so it cannot fall for ever
        falls = Linear(claim.measure, "<", previous_value(claim.measure))
        checker = ModelChecker(policy, [all_of([not_yet, AFTER_FIRST_TICK, Not(falls)])], assumed)
        with suppress(Undecided):
            stall = checker.shortest_run({0}, limits.timeout / 2, limits.ticks)
            if not stall:
                return None
            remark = f"the measure can fail to fall at tick {len(stall)}"

    checker = ModelChecker(policy, [not_yet], assumed)
    try:
        run, loop_start, length = checker.lasso({0}, deadline, min(limits.ticks, LONGEST_LOOP_SEARCH))
    except Bounded as error:
        raise Bounded(f"{error}, and no proof; {remark}") from None
    if not run:
        return None  # every run meets the claim within this many ticks
    ticks = checker.replayer.describe(run, FreeVariables(policy, [claim.test]).features | shown)
    loop = f"tick {length}" if loop_start + 1 == length else f"ticks {loop_start + 1} to {length}"
    reason = f"{loop} can repeat for ever"
    if any(tick.chance < 1 for tick in ticks[loop_start:]):
        reason += ", but only with unlucky draws each time"
    return Counterexample(ticks, reason)
