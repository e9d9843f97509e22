"""A comparison with a missing value is false, so a dead sensor could make a careless property true."""

from xrl_rules.analysis.usage import Mentions, violation
from xrl_rules.errors import XrlError
from xrl_rules.ir.conditions import IsMissing, Not, Ref, all_of, conjuncts
from xrl_rules.ir.policy import Policy
from xrl_rules.language.printer import Printer


def assumed_present(policy: Policy) -> set[str]:
    """The features with an `assume ... is not missing`."""
    stated = conjuncts(all_of(policy.spec.assumptions))
    return {f.name for f in policy.features if not f.missing or Not(IsMissing(Ref(f.name))) in stated}


def require_missing_tests(policy: Policy) -> None:
    """Refuse a property that compares a feature which may be missing, and never says what then holds.

    The keys of a tree from XML are let through: their author never declared them, and the result lists what holds.
    """
    declared = {feature.name for feature in policy.features if feature.role == "feature" or not policy.dialect}
    optional = declared - assumed_present(policy)
    for claim in policy.spec.properties if optional else ():
        mentions = Mentions(policy, [violation(claim)])
        if careless := sorted(optional & mentions.compared - mentions.tested_missing):
            printer = Printer(policy)
            name = printer.feature(Ref(careless[0]))
            raise XrlError(
                f"{printer.property(claim)}\n"
                f"This compares {name}, which may be missing, and a comparison with a missing value is false. "
                "Say which you mean:\n"
                f"  (COMPARISON or {name} is missing)       a missing value counts as meeting it\n"
                f"  (COMPARISON and {name} is not missing)  a missing value does not"
            )
