"""The prover: the one place where a search becomes a verdict, whatever the world."""

import logging
from dataclasses import replace
from functools import cache

from xrl_rules.errors import Undecided
from xrl_rules.verification.chances.chance import Chance
from xrl_rules.verification.results import Result, Results, Verdict, verdict_of
from xrl_rules.verification.warnings import throw_warnings, vacuity_warnings
from xrl_rules.verification.worlds.base import Limits, Obligation, World

_NOT_GIVEN = "this assume has to be proved: a world takes as given only its own about inputs"

_log = logging.getLogger(__name__)


def prove(world: World, limits: Limits) -> Results:
    """A verdict on each property of the world's policy, and on whatever else the world requires."""
    return Results(map(world.confront, _verdicts(world, limits)))


def _verdicts(world: World, limits: Limits) -> list[Result]:
    obligations, premise = world.obligations(limits)
    throws = cache(throw_warnings)  # obligations share their runs
    results = []
    for obligation, result in zip(obligations, _decide_all(obligations), strict=True):
        if result and obligation.stated:
            warnings = (*vacuity_warnings(obligation.runs, obligation.stated), *throws(obligation.runs))
            result = replace(result, warnings=warnings)
        results.append(result)
    if premise is None:
        return results

    premise_result = _decide(premise.obligation)
    if premise_result.verdict not in (Verdict.PROVED, Verdict.VACUOUS):
        return [*(result.in_doubt(premise.doubt) for result in results), premise_result]
    return results if premise.is_implicit else [*results, premise_result]


def _decide_all(obligations: list[Obligation]) -> list[Result]:
    """A result for each obligation, whatever their order.

    A proved invariant is a lemma for the rest. So invariants go first, and what stays open is tried again with them.
    """
    invariants_first = sorted(enumerate(obligations), key=lambda pair: _is_about_whole_runs(pair[1]))
    results = {number: _decide(obligation) for number, obligation in invariants_first}
    while proved := [(number, obligation) for number, obligation in invariants_first if obligation.is_proved_now()]:
        for number, obligation in proved:
            results[number] = _decide(replace(obligation, find_counterexample=lambda: None))
    return [results[number] for number in range(len(obligations))]


def _is_about_whole_runs(obligation: Obligation) -> bool:
    return obligation.stated is not None and not obligation.stated.is_invariant


def _decide(obligation: Obligation) -> Result:
    """An obligation is proved if it has no counterexample, and some run meets the assumptions for ever."""
    _log.info("deciding %s", obligation.name)
    result = Result(obligation.name, obligation.claim, Verdict.PROVED, obligation.assumptions)
    try:
        counterexample = obligation.find_counterexample()
    except Undecided as error:
        return replace(result, verdict=verdict_of(error), reason=str(error))
    if isinstance(counterexample, Chance):
        return _with_chance(result, obligation, counterexample)
    if counterexample is not None:
        return replace(
            result,
            verdict=Verdict.REFUTED,
            counterexample=counterexample.ticks,
            reason=_NOT_GIVEN if obligation.is_assumption else counterexample.reason,
            scene=counterexample.scene,
            ends_in_a_loop=counterexample.ends_in_a_loop,
        )
    if vacuity := obligation.runs.vacuity:
        return replace(result, verdict=verdict_of(vacuity), reason=str(vacuity))
    return result


def _with_chance(result: Result, obligation: Obligation, chance: Chance) -> Result:
    """The verdict on a claim about a chance. There is one only if every run goes on for ever, so it is not vacuous."""
    assert obligation.stated is not None and obligation.stated.chance is not None
    is_met = chance.meets(obligation.stated.chance)
    verdict = {True: Verdict.PROVED, False: Verdict.REFUTED, None: Verdict.UNKNOWN}[is_met]
    reason = f"{chance}, which does not settle the claim" if is_met is None else str(chance)
    exact = chance.low if chance.low == chance.high else None
    return replace(result, verdict=verdict, reason=reason, chance=chance.enclosure, exact_chance=exact)
