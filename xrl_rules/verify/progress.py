"""`eventually`: proved by a measure that falls, refuted by a loop, and otherwise bounded."""

import time
from contextlib import suppress

from xrl_rules.ir.claims import Mentions
from xrl_rules.ir.conditions import Linear, Not, Past, Test, all_of
from xrl_rules.ir.policy import Policy, Property
from xrl_rules.ir.size import counted
from xrl_rules.verify.results import Bounded, CounterexampleTick, Undecided
from xrl_rules.verify.timeline import Timeline
from xrl_rules.verify.worlds import LATER, before

LONGEST_LOOP_SEARCH = 40


def endless_run(
    policy: Policy, claim: Property, assumed: Test, shown: set[str], timeout: float, most: int
) -> tuple[list[CounterexampleTick], str]:
    """A run that can go on for ever without meeting the claim, and how; nothing, if there is none.

    The policy must remember the features of the claim's measure.
    """
    deadline, waiting = time.monotonic() + timeout, Not(Past("since", claim.test))
    remark = ""
    if claim.measure:  # it is a whole number with bounds, so it cannot fall for ever
        stalls = all_of([waiting, LATER, Linear(claim.measure, ">=", before(claim.measure))])
        with suppress(Undecided):
            if not (stall := Timeline(policy, [stalls], assumed).shortest({0}, timeout / 2, most)):
                return [], ""
            remark = f"; the measure can fail to fall at tick {len(stall)}"
    timeline, most = Timeline(policy, [waiting], assumed), min(most, LONGEST_LOOP_SEARCH)
    for length in range(1, most + 1):
        try:
            if not timeline.of_length({0}, length, deadline):
                return [], ""  # every run meets it within this many ticks
            run, start = timeline.loop({0}, length, deadline)
        except Undecided:
            most = length - 1
            break
        if run:
            ticks = timeline.replayer.described(run, Mentions(policy, [claim.test]).features | shown, {0}, keep=True)
            span = f"tick {length}" if start + 1 == length else f"ticks {start + 1} to {length}"
            unlucky = any(tick.chance < 1 for tick in ticks[start:])
            return ticks, f"{span} can repeat for ever" + (", but only with unlucky draws each time" if unlucky else "")
    raise Bounded(
        f"no loop within {counted(most, 'tick')}, and no proof{remark or '; a decreases measure may give one'}"
    )
