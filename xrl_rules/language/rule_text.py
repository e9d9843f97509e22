"""The text of one rule of a policy's flat view, in the form `IF ... THEN ...`."""

from xrl_rules.analysis.flat import Rule
from xrl_rules.analysis.intervals import Interval
from xrl_rules.ir.conditions import Condition, conjuncts
from xrl_rules.ir.nodes import Act, Check, Leaf
from xrl_rules.ir.policy import Policy
from xrl_rules.language.condition_text import NOT
from xrl_rules.language.printer import Printer


class RulePrinter(Printer):
    """Prints the rules that `flat_rules` gives for one policy, with keywords in upper case."""

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy, capitals=True)
        # A condition near the root stands in thousands of rules, so each interval is printed once.
        self._interval_texts: dict[tuple[str, float, float, bool], list[str]] = {}

    def line(self, rule: Rule) -> str:
        """A rule on one line, without notes: `IF ... THEN ...`, or `ELSE ...` if it has no conditions."""
        premise = " AND ".join(self.conditions(rule))
        outcome = self.outcome(rule.outcome)
        return f"IF {premise} THEN {outcome}" if premise else f"ELSE {outcome}"

    def conditions(self, rule: Rule) -> list[str]:
        """The text of each condition of a rule, ready to be joined with `AND`."""
        texts: list[str] = []
        for condition in rule.conditions():
            if isinstance(condition, Interval):
                key = (condition.feature.name, condition.low, condition.high, condition.missing)
                if key not in self._interval_texts:
                    self._interval_texts[key] = self._conjunct_texts(condition.test())
                texts += self._interval_texts[key]
            else:
                texts += self._conjunct_texts(condition)
        return texts

    def outcome(self, outcome: Leaf | Check) -> str:
        """The text that follows `THEN`, such as `action = stop`, without notes."""
        if isinstance(outcome, Check):
            return f"CHECK {self.test(outcome.test)}"
        if isinstance(outcome, Act):
            return f"action = {self.leaf(outcome)}"
        return self.leaf(outcome)

    def _conjunct_texts(self, condition: Condition) -> list[str]:
        return [self.test(conjunct, within=NOT) for conjunct in conjuncts(condition)]
