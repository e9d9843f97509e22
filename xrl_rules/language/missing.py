"""Checks that a property says what holds when a feature is missing.

A comparison with a missing value is false, so a dead sensor could make a careless property true.
"""

from xrl_rules.analysis.usage import FreeVariables, violation
from xrl_rules.errors import XrlError
from xrl_rules.ir.conditions import IsMissing, Not, Ref, all_of, conjuncts
from xrl_rules.ir.policy import Policy
from xrl_rules.language.printer import Printer


def _never_missing(policy: Policy) -> set[str]:
    """The names of the features that are never missing, by their declaration or by an `assume ... is not missing`."""
    assumed = conjuncts(all_of(policy.spec.assumptions))
    return {
        feature.name
        for feature in policy.features
        if not feature.missing or Not(IsMissing(Ref(feature.name))) in assumed
    }


def require_missing_tests(policy: Policy) -> None:
    """Raise `XrlError` if a property compares a feature that may be missing, and never tests whether it is missing.

    The keys of a tree from XML are let through: their author never declared them, and the result lists what holds.
    """
    declared = {feature.name for feature in policy.features if feature.role == "feature" or not policy.dialect}
    optional = declared - _never_missing(policy)
    if not optional:
        return
    for claim in policy.spec.properties:
        variables = FreeVariables(policy, [violation(claim)])
        untested = (optional & variables.compared) - variables.tested_missing
        if untested:
            printer = Printer(policy)
            name = printer.feature(Ref(min(untested)))
            raise XrlError(
                f"{printer.property(claim)}\n"
                f"This compares {name}, which may be missing, and a comparison with a missing value is false. "
                "Say which you mean:\n"
                f"  (COMPARISON or {name} is missing)       a missing value counts as meeting it\n"
                f"  (COMPARISON and {name} is not missing)  a missing value does not"
            )
