"""Signs that a property holds for a reason that its author did not intend."""

from collections.abc import Callable, Iterator

from xrl_rules.analysis.places import places
from xrl_rules.analysis.usage import Mentions, premises, violation
from xrl_rules.errors import Undecided
from xrl_rules.ir.conditions import NO_ACTION, ActionIs, Condition
from xrl_rules.ir.policy import Policy, Property
from xrl_rules.language.printer import Printer
from xrl_rules.lowering.controls.definitions import Definitions
from xrl_rules.lowering.stateful import THREW

WARNING_TIMEOUT = 10.0


def warnings(policy: Policy, claim: Property, can_hold: Callable[[Condition], bool]) -> Iterator[str]:
    """A warning for each premise of the claim that never holds, and for each of its actions that never occurs.

    `can_hold` tells whether a test holds in some tick. Where it raises `Undecided`, the warning says so.
    """
    printer = Printer(policy)
    questions = []
    for premise in premises(claim.test, claim.forall):
        text = printer.test(premise)
        questions.append((premise, f"the premise can never hold: {text}", f"the premise can hold: {text}"))
    for action in sorted(Mentions(policy, [violation(claim)]).actions - {NO_ACTION}):
        text = printer.action(action)
        questions.append((ActionIs(action), f"the action {text} never occurs", f"the action {text} ever occurs"))
    for test, warning, question in questions:
        try:
            if not can_hold(test):
                yield warning
        except Undecided:
            yield f"it is not known whether {question}"


def throw_warning(policy: Policy, can_hold: Callable[[Condition], bool]) -> tuple[str, ...]:
    """A warning if a tick can end with an error, as BehaviorTree.CPP then leaves its nodes half way."""
    if not Definitions(places(policy.root)).errs[0]:
        return ()
    consequence = "(the status error), and the proof does not cover the ticks after that"
    try:
        return (f"the tree can throw {consequence}",) if can_hold(THREW) else ()
    except Undecided:
        return (f"it is not known whether the tree can throw {consequence}",)
