"""`diff`: a proof that two policies act alike, or the inputs on which they part."""

from dataclasses import dataclass, replace
from itertools import islice
from typing import NoReturn

from xrl_rules.analysis.state import require_stateless
from xrl_rules.errors import Undecided
from xrl_rules.ir.features import Value
from xrl_rules.ir.policy import Policy, require_policy
from xrl_rules.language.printer import domain_text
from xrl_rules.runner.explanation import Explanation, action_text
from xrl_rules.runner.runner import Runner
from xrl_rules.verification.alignment import aligned
from xrl_rules.verification.counterexamples.shrink import named, notable, plainest
from xrl_rules.verification.engines.comparison import Comparison
from xrl_rules.verification.prover import TIMEOUT
from xrl_rules.verification.results import inputs_text

MOST_DIFFERENCES = 5


@dataclass(frozen=True, slots=True)
class Difference:
    """One input, replayed in both policies."""

    inputs: dict[str, Value]
    notable: tuple[str, ...]
    first: Explanation
    second: Explanation

    def __str__(self) -> str:
        sides = (
            f"  {name}: {_does(side)}, by {side.reason}"
            for name, side in (("first", self.first), ("second", self.second))
        )
        return "\n".join([f"inputs: {inputs_text(self.inputs, self.notable)}", *sides])


@dataclass(frozen=True, slots=True)
class Diff:
    """`equivalent` is true only if that is proved. If there are no `differences` either, `reason` says why."""

    equivalent: bool
    differences: tuple[Difference, ...]
    assumptions: tuple[str, ...]
    reason: str = ""

    def __bool__(self) -> NoReturn:
        raise TypeError("a diff has no truth value; use .equivalent")

    def __str__(self) -> str:
        verdict = "equivalent" if self.equivalent else "different" if self.differences else f"unknown: {self.reason}"
        return "\n".join([verdict, *map(str, self.differences), *(f"assumes  {text}" for text in self.assumptions)])


def diff(first: Policy, second: Policy, *, timeout: float = TIMEOUT) -> Diff:
    """Compare the chance of each action, on every input that both policies accept."""
    require_policy(first, second)
    if replace(first, spec=second.spec, name=second.name) == second:
        return Diff(True, (), ())
    for policy in (first, second):
        require_stateless(policy, "diff")
    programs = aligned(first, second)
    features, comparison = programs[0].features, Comparison(*programs, timeout)
    declared = {feature.name: feature for feature in first.features}
    assumptions = tuple(
        f"{feature.name} is within both {domain_text(declared[feature.name])} and {domain_text(feature)}"
        for feature in second.features
        if declared.get(feature.name, feature) != feature
    )
    if first.features and second.features and len(features) == len(first.features) + len(second.features):
        assumptions += ("the two have no feature name in common, so their inputs are unrelated",)
    try:
        points = list(islice(comparison.points(), MOST_DIFFERENCES))
    except Undecided as error:
        return Diff(False, (), assumptions, str(error))
    if not points:
        return Diff(True, (), assumptions)
    runners, differences = (Runner(first), Runner(second)), {}
    for point in (plainest(features, point, comparison.part_at) for point in points):
        inputs = named(features, point)
        one, other = (runner.explain(inputs) for runner in runners)
        differences[one.rule, other.rule] = Difference(inputs, notable(features, point, set()), one, other)
    return Diff(False, tuple(differences.values()), assumptions)


def _does(explanation: Explanation) -> str:
    if len(explanation.chances) == 1:
        return action_text(explanation.action)
    return " or ".join(f"{action_text(action)} ({chance})" for action, chance in explanation.chances)
