"""What a property over time comes down to, in conditions on one tick and its past. Every engine starts from these."""

from xrl_rules.ir.conditions import Condition, Not, Past, all_of
from xrl_rules.ir.policy import Property


def waiting(claim: Property) -> Condition:
    """For an `eventually` or a `whenever`: the condition that its goal is due, and has not held up to this tick.

    The property is broken by a run that waits for ever or, with `within N`, for more than N ticks in a row.
    """
    if claim.trigger is None:
        return Not(Past("since", claim.test))
    not_yet = Not(claim.test)
    return Past("since", all_of([claim.trigger, not_yet]), lasting=not_yet)
