"""Why a tick gave its action."""

from dataclasses import dataclass
from fractions import Fraction

from xrl_rules.analysis.flat import flat_rules
from xrl_rules.analysis.state import state_of
from xrl_rules.ir.features import FeatureType, Value
from xrl_rules.ir.floats import round32
from xrl_rules.ir.nodes import leaves
from xrl_rules.ir.policy import Label, Policy
from xrl_rules.language.rule_text import RulePrinter
from xrl_rules.language.spelling import label_text, value_text
from xrl_rules.lowering.program import NO_RULE


@dataclass(frozen=True, slots=True)
class Explanation:
    """Why a tick gave its action. Printing it gives a few lines of text.

    `rule` counts the policy's leaves from 1, and is None where no rule gave the action. `inputs` has the features that
    the tick read, and `chances` each action that it could have drawn, with its probability.
    """

    action: Label | None
    rule: int | None
    rule_text: str
    inputs: dict[str, Value]
    chances: tuple[tuple[Label | None, Fraction], ...]

    def __str__(self) -> str:
        lines = [f"action: {action_text(self.action)}", f"by {self.reason}"]
        if len(self.chances) > 1:
            lines.append("drawn from: " + ", ".join(f"{action_text(a)} {chance}" for a, chance in self.chances))
        if self.inputs:
            lines.append("read: " + ", ".join(f"{name} = {value_text(v)}" for name, v in self.inputs.items()))
        return "\n".join(lines)

    @property
    def reason(self) -> str:
        """The rule's text, after its number if it has one."""
        return self.rule_text if self.rule is None else f"rule {self.rule}: {self.rule_text}"


def action_text(action: Label | None) -> str:
    """An action as the language spells it, or "none"."""
    return "none" if action is None else label_text(action)


class Explainer:
    """Puts the interpreter's results into the words of one policy."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.printer = RulePrinter(policy)
        self.leaves = leaves(policy.root)
        self.flat = None if state_of(policy) else flat_rules(policy)

    def explain(self, read: dict[int, float], action: int, rule: int, chances: dict[int, Fraction]) -> Explanation:
        """The explanation of a tick that read these numbers, by position, and ended as the other arguments say."""
        inputs = {}
        for at, number in read.items():
            feature = self.policy.features[at]
            inputs[feature.name] = feature.decode(round32(number) if feature.kind is FeatureType.FLOAT32 else number)
        label = self.policy.label
        drawn = tuple((label(candidate), chance) for candidate, chance in chances.items())
        if rule == NO_RULE:
            text = "no rule" if self.policy.default is None else "the default, as no rule gives an action"
            return Explanation(label(action), None, text, inputs, drawn)
        at = len(self.leaves) + rule
        text = self.printer.line(self.flat[at]) if self.flat else self.printer.outcome(self.leaves[at])
        return Explanation(label(action), at + 1, text, inputs, drawn)
