"""The text of one rule of the flat view."""

from xrl_rules.analysis.flat import Rule
from xrl_rules.analysis.intervals import Bound
from xrl_rules.ir.conditions import Condition, conjuncts
from xrl_rules.ir.nodes import Act, Check, Leaf
from xrl_rules.ir.policy import Policy
from xrl_rules.language.printer import NOT, Printer


class RulePrinter(Printer):
    def __init__(self, policy: Policy) -> None:
        super().__init__(policy, capitals=True)
        self._texts: dict[tuple[str, float, float, bool], list[str]] = {}

    def line(self, rule: Rule) -> str:
        """`IF ... THEN ...` on one line, without notes."""
        conditions = " AND ".join(self.conditions(rule))
        return (
            f"IF {conditions} THEN {self.outcome(rule.outcome)}" if conditions else f"ELSE {self.outcome(rule.outcome)}"
        )

    def conditions(self, rule: Rule) -> list[str]:
        texts: list[str] = []
        for condition in rule.conditions():
            if not isinstance(condition, Bound):
                texts += self._parts(condition)
                continue
            # A test near the root is in thousands of rules, so it is printed once.
            key = (condition.feature.name, condition.low, condition.high, condition.missing)
            if key not in self._texts:
                self._texts[key] = self._parts(condition.test())
            texts += self._texts[key]
        return texts

    def outcome(self, outcome: Leaf | Check) -> str:
        if isinstance(outcome, Check):
            return f"CHECK {self.test(outcome.test)}"
        return "action = " * isinstance(outcome, Act) + self.leaf(outcome)

    def _parts(self, test: Condition) -> list[str]:
        return [self.test(part, within=NOT) for part in conjuncts(test)]
