"""What a property over time comes down to, in conditions on one tick and its past. Every engine starts from these."""

from xrl_rules.analysis.usage import violation
from xrl_rules.ir.conditions import Condition, Not, Past, all_of
from xrl_rules.ir.policy import Property


def watched_for(claim: Property) -> Condition:
    """The one condition whose truth in each tick of a run tells whether the run meets the property.

    For the chance of an `eventually` it is the goal. For any other `eventually` and a `whenever`, it is `waiting`. For
    the rest it is the violation, which an `eventually always` allows in finitely many ticks.
    """
    if claim.mode == "eventually" and claim.chance:
        return claim.test
    return waiting(claim) if claim.mode in ("eventually", "whenever") else violation(claim)


def waiting(claim: Property) -> Condition:
    """For an `eventually` or a `whenever`: the condition that its goal is due, and has not held up to this tick.

    The property is broken by a run that waits for ever or, with `within N`, for more than N ticks in a row.
    """
    if claim.trigger is None:
        return Not(Past("since", claim.test))
    not_yet = Not(claim.test)
    return Past("since", all_of([claim.trigger, not_yet]), lasting=not_yet)
