"""Signs that a property holds for a reason that its author did not intend."""

from collections.abc import Iterator
from typing import NamedTuple

from xrl_rules.analysis.places import places
from xrl_rules.analysis.usage import FreeVariables, premises, violation
from xrl_rules.errors import Undecided
from xrl_rules.ir.conditions import NO_ACTION, ActionIs, Condition
from xrl_rules.ir.policy import Policy, Property
from xrl_rules.language.printer import Printer
from xrl_rules.lowering.controls.definitions import Definitions
from xrl_rules.lowering.tree import THREW
from xrl_rules.verification.worlds.base import Runs

WARNING_TIMEOUT = 10.0


class Doubt(NamedTuple):
    """A condition that a property's author expects to hold at some time, with words for if it cannot, and if it can."""

    condition: Condition
    warning: str
    question: str


def doubts(policy: Policy, claim: Property) -> Iterator[Doubt]:
    """Each premise of the claim, which includes the trigger of a `whenever`, and each action that it mentions."""
    printer = Printer(policy)
    triggers = [] if claim.trigger is None else [claim.trigger]
    for premise in [*triggers, *premises(claim.test, claim.forall)]:
        text = printer.test(premise)
        yield Doubt(premise, f"the premise can never hold: {text}", f"the premise can hold: {text}")
    for action in sorted(FreeVariables(policy, [violation(claim)]).actions - {NO_ACTION}):
        subject = f"the action {printer.action(action)}"
        yield Doubt(ActionIs(action), f"{subject} never occurs", f"{subject} ever occurs")


def vacuity_warnings(runs: Runs, claim: Property) -> Iterator[str]:
    """A warning for each of the claim's `doubts` that never holds, or of which that cannot be decided quickly."""
    for doubt in doubts(runs.policy, claim):
        try:
            if not runs.can_hold_soon(doubt.condition):
                yield doubt.warning
        except Undecided:
            yield f"it is not known whether {doubt.question}"


def throw_warnings(runs: Runs) -> tuple[str, ...]:
    """A warning if a tick can end with an error, because BehaviorTree.CPP then leaves its nodes half way."""
    if runs.is_stateless or not Definitions(places(runs.policy.root)).errs[0]:
        return ()
    consequence = "(the status error), and the proof does not cover the ticks after that"
    try:
        return (f"the tree can throw {consequence}",) if runs.can_hold_soon(THREW) else ()
    except Undecided:
        return (f"it is not known whether the tree can throw {consequence}",)
