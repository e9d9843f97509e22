"""`diff`: a proof that two policies act alike, or inputs on which they differ."""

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
from xrl_rules.verification.alignment import align_programs
from xrl_rules.verification.counterexamples.shrink import inputs_by_name, notable_features, shrink
from xrl_rules.verification.counterexamples.ticks import inputs_text
from xrl_rules.verification.engines.comparison import Comparison
from xrl_rules.verification.worlds.base import TIMEOUT

MAX_DIFFERENCES = 5


@dataclass(frozen=True, slots=True)
class Difference:
    """An input on which two policies differ, with each policy's explanation of what it does there.

    `notable` names the features that are worth showing, which are those not at their value nearest to zero.
    """

    inputs: dict[str, Value]
    notable: tuple[str, ...]
    first: Explanation
    second: Explanation

    def __str__(self) -> str:
        return (
            f"inputs: {inputs_text(self.inputs, self.notable)}\n"
            f"  first: {_actions_text(self.first)}, by {self.first.reason}\n"
            f"  second: {_actions_text(self.second)}, by {self.second.reason}"
        )


@dataclass(frozen=True, slots=True)
class Diff:
    """The result of `diff`. It has no truth value, so that "unknown" cannot be read as an answer.

    `equivalent` is true only if that is proved. If it is false and there are no `differences`, `reason` says why the
    question is open. `assumptions` says how the inputs were limited, where the policies declare them differently.
    """

    equivalent: bool
    differences: tuple[Difference, ...]
    assumptions: tuple[str, ...]
    reason: str = ""

    def __bool__(self) -> NoReturn:
        raise TypeError("a diff has no truth value; use .equivalent")

    def __str__(self) -> str:
        if self.equivalent:
            verdict = "equivalent"
        elif self.differences:
            verdict = "different"
        else:
            verdict = f"unknown: {self.reason}"
        return "\n".join([verdict, *map(str, self.differences), *(f"assumes  {text}" for text in self.assumptions)])


def diff(first: Policy, second: Policy, *, timeout: float = TIMEOUT) -> Diff:
    """Prove that two policies give each action the same chance, or find up to five inputs on which they do not.

    Features are matched by name and actions by label, and the proof covers every input that both policies accept.
    The solver gets `timeout` seconds. Raises `UnsupportedError` for a policy with state, and for a feature whose two
    declarations cannot be compared.

    >>> import xrl_rules as xrl
    >>> old = xrl.parse("feature gap: int; if gap < 3 { stop } else { go }")
    >>> xrl.diff(old, xrl.parse("feature gap: int; if gap > 2 { go } else { stop }")).equivalent
    True
    >>> xrl.diff(old, xrl.parse("feature gap: int; if gap > 3 { go } else { stop }")).differences[0].inputs
    {'gap': 3}
    """
    require_policy(first, second)
    if replace(first, spec=second.spec, name=second.name) == second:
        return Diff(equivalent=True, differences=(), assumptions=())
    require_stateless(first, "diff")
    require_stateless(second, "diff")
    first_program, second_program = align_programs(first, second)
    comparison = Comparison(first_program, second_program, timeout)
    assumptions = _assumptions(first, second)
    try:
        points = list(islice(comparison.differences(), MAX_DIFFERENCES))
    except Undecided as error:
        return Diff(equivalent=False, differences=(), assumptions=assumptions, reason=str(error))
    if not points:
        return Diff(equivalent=True, differences=(), assumptions=assumptions)

    features = first_program.features
    first_runner = Runner(first)
    second_runner = Runner(second)
    by_rules = {}  # shrinking may move two inputs into the same pair of rules
    for point in points:
        point = shrink(features, point, comparison.differ_at)
        inputs = inputs_by_name(features, point)
        shown = notable_features(features, point, set())
        difference = Difference(inputs, shown, first_runner.explain(inputs), second_runner.explain(inputs))
        by_rules[difference.first.rule, difference.second.rule] = difference
    return Diff(equivalent=False, differences=tuple(by_rules.values()), assumptions=assumptions)


def _assumptions(first: Policy, second: Policy) -> tuple[str, ...]:
    """Return, in words, what a comparison assumes about features that the two policies do not declare alike."""
    declared = {feature.name: feature for feature in first.features}
    shared = [feature for feature in second.features if feature.name in declared]
    if first.features and second.features and not shared:
        return ("the two have no feature name in common, so their inputs are unrelated",)
    return tuple(
        f"{feature.name} is within both {domain_text(declared[feature.name])} and {domain_text(feature)}"
        for feature in shared
        if declared[feature.name] != feature
    )


def _actions_text(explanation: Explanation) -> str:
    if len(explanation.chances) == 1:
        return action_text(explanation.action)
    return " or ".join(f"{action_text(action)} ({chance})" for action, chance in explanation.chances)
