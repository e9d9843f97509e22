"""What a property over time comes down to, in conditions on one tick and its past. Every engine starts from these."""

from xrl_rules.analysis.usage import violation
from xrl_rules.ir.conditions import FALSE, TRUE, Condition, Count, CountComparison, Linear, Not, Past, all_of, negation
from xrl_rules.ir.policy import Property
from xrl_rules.ir.terms import term_of


def watched_for(claim: Property) -> Condition:
    """The one condition whose truth in each tick of a run tells whether the run meets the property.

    For the chance of an `eventually` it is the goal. For any other `eventually` and a `whenever`, it is `waiting`. For
    the rest it is the violation, which an `eventually always` allows in finitely many ticks, or before its `within`.
    """
    if claim.mode == "eventually" and claim.chance:
        return claim.test
    if claim.mode == "eventually always" and claim.within is not None:
        return breach(claim)
    return waiting(claim) if claim.mode in ("eventually", "whenever") else violation(claim)


def waiting(claim: Property) -> Condition:
    """For an `eventually` or a `whenever`: the condition that its goal is due, and has not held up to this tick.

    The property is broken by a run that waits for ever or, with `within N`, for more than N ticks in a row.
    """
    if claim.trigger is None:
        return Not(Past("since", claim.test))
    not_yet = Not(claim.test)
    return Past("since", all_of([claim.trigger, not_yet]), lasting=not_yet)


def breach(claim: Property) -> Condition:
    """For a property that `is_safety`: the condition that first holds in the tick in which a run breaks it."""
    if claim.within is None:
        return violation(claim)
    if claim.mode == "eventually always":
        return all_of([more_often_than(claim.within, TRUE), violation(claim)])
    return more_often_than(claim.within, TRUE, reset=negation(waiting(claim)))


def more_often_than(limit: int, condition: Condition, reset: Condition = FALSE) -> Condition:
    """The condition `count(condition, reset by reset) > limit`."""
    return CountComparison(((1, Count(condition, reset)),), (), Linear(term_of(0.0), ">", term_of(float(limit))))
