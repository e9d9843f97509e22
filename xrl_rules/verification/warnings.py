"""Signs that a property holds for a reason that its author did not intend."""

from collections.abc import Iterator

from xrl_rules.analysis.places import places
from xrl_rules.analysis.usage import FreeVariables, premises, violation
from xrl_rules.errors import Undecided
from xrl_rules.ir.conditions import NO_ACTION, ActionIs, Condition
from xrl_rules.ir.policy import Property
from xrl_rules.language.printer import Printer
from xrl_rules.lowering.controls.definitions import Definitions
from xrl_rules.lowering.stateful import THREW
from xrl_rules.verification.worlds.base import Runs

WARNING_TIMEOUT = 10.0


def vacuity_warnings(runs: Runs, claim: Property) -> Iterator[str]:
    """A warning for each premise of the claim that never holds, and for each of its actions that never occurs.

    Where that cannot be decided quickly, the warning says so.
    """
    printer = Printer(runs.policy)
    for premise in premises(claim.test, claim.forall):
        text = printer.test(premise)
        yield from _unless_possible(
            runs, premise, f"the premise can never hold: {text}", f"the premise can hold: {text}"
        )
    for action in sorted(FreeVariables(runs.policy, [violation(claim)]).actions - {NO_ACTION}):
        subject = f"the action {printer.action(action)}"
        yield from _unless_possible(runs, ActionIs(action), f"{subject} never occurs", f"{subject} ever occurs")


def _unless_possible(runs: Runs, condition: Condition, warning: str, question: str) -> Iterator[str]:
    try:
        if not runs.can_hold_soon(condition):
            yield warning
    except Undecided:
        yield f"it is not known whether {question}"


def throw_warnings(runs: Runs) -> tuple[str, ...]:
    """A warning if a tick can end with an error, because BehaviorTree.CPP then leaves its nodes half way."""
    if runs.is_stateless or not Definitions(places(runs.policy.root)).errs[0]:
        return ()
    consequence = "(the status error), and the proof does not cover the ticks after that"
    try:
        return (f"the tree can throw {consequence}",) if runs.can_hold_soon(THREW) else ()
    except Undecided:
        return (f"it is not known whether the tree can throw {consequence}",)
