"""`eventually`: proved by a measure that falls, refuted by a loop, and otherwise bounded."""

import time
from contextlib import suppress

from xrl_rules.analysis.usage import Mentions
from xrl_rules.errors import Undecided
from xrl_rules.ir.conditions import Condition, Linear, Not, Past, all_of
from xrl_rules.ir.policy import Policy, Property
from xrl_rules.verification.engines.model_checker import ModelChecker
from xrl_rules.verification.results import Bounded, CounterexampleTick
from xrl_rules.verification.worlds import LATER, before

LONGEST_LOOP_SEARCH = 40


def endless_run(
    policy: Policy, claim: Property, assumed: Condition, shown: set[str], timeout: float, most: int
) -> tuple[list[CounterexampleTick], str]:
    """A run that can go on for ever without meeting the claim, and how; nothing, if there is none.

    The policy must remember the features of the claim's measure.
    """
    deadline, waiting = time.monotonic() + timeout, Not(Past("since", claim.test))
    remark = "a decreases measure may give one"
    if claim.measure:  # it is a whole number with bounds, so it cannot fall for ever
        falls = Linear(claim.measure, "<", before(claim.measure))
        with suppress(Undecided):
            stall = ModelChecker(policy, [all_of([waiting, LATER, Not(falls)])], assumed).shortest(
                {0}, timeout / 2, most
            )
            if not stall:
                return [], ""
            remark = f"the measure can fail to fall at tick {len(stall)}"
    timeline = ModelChecker(policy, [waiting], assumed)
    try:
        run, start, length = timeline.lasso({0}, deadline, min(most, LONGEST_LOOP_SEARCH))
    except Bounded as error:
        raise Bounded(f"{error}, and no proof; {remark}") from None
    if not run:
        return [], ""  # every run meets it within this many ticks
    ticks = timeline.replayer.described(run, Mentions(policy, [claim.test]).features | shown, {0}, keep=True)
    span = f"tick {length}" if start + 1 == length else f"ticks {start + 1} to {length}"
    unlucky = any(tick.chance < 1 for tick in ticks[start:])
    return ticks, f"{span} can repeat for ever" + (", but only with unlucky draws each time" if unlucky else "")
