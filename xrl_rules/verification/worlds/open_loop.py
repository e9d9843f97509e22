"""No world at all: every observation can follow every other."""

from collections.abc import Iterator
from contextlib import suppress

from xrl_rules.analysis.usage import FreeVariables
from xrl_rules.errors import Undecided, XrlError
from xrl_rules.ir.conditions import IsMissing, Ref
from xrl_rules.language.missing import require_missing_tests
from xrl_rules.language.printer import domain_text
from xrl_rules.verification.assumptions import stated_assumptions
from xrl_rules.verification.runs import PolicyRuns
from xrl_rules.verification.worlds.base import Limits, Obligation, World

NO_PROPERTY = "there is no property to verify; give one, such as 'never action == none'"
MOST_NAMES = 12  # in the list of features that are never missing


class OpenLoop(World):
    """The inputs are anything within their declared domains and the spec's assumptions."""

    def obligations(self, limits: Limits) -> tuple[list[Obligation], None]:
        if not self.policy.spec.properties:
            raise XrlError(NO_PROPERTY)
        require_missing_tests(self.policy)
        runs = PolicyRuns(self.policy, limits)
        assumptions = (*stated_assumptions(self.policy), *_domains(runs))
        return [runs.obligation(claim, assumptions) for claim in self.policy.spec.properties], None


def _domains(runs: PolicyRuns) -> Iterator[str]:
    """The ranges that the proof takes as given, and the features that it takes to be never missing."""
    features = runs.policy.features
    for feature in features:
        if feature.has_range or feature.role != "feature":
            yield f"{runs.printer.feature(Ref(feature.name))}: {domain_text(feature)}"
    narrowed = FreeVariables(runs.policy, [runs.assumed]).features
    present = [
        feature.name
        for feature in features
        if not feature.missing or (feature.name in narrowed and _is_assumed_present(runs, feature.name))
    ]
    if MOST_NAMES < len(present) == len(features):
        yield f"present (never missing): all {len(present)} features"
    elif present:
        yield "present (never missing): " + ", ".join(runs.printer.feature(Ref(name)) for name in present)


def _is_assumed_present(runs: PolicyRuns, name: str) -> bool:
    with suppress(Undecided):
        return not runs.can_hold_soon(IsMissing(Ref(name)))
    return False
