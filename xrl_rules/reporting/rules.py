"""The report's table of rules."""

from typing import NamedTuple

from xrl_rules.analysis.flat import flat_rules
from xrl_rules.analysis.state import state_of
from xrl_rules.exporters.outline import outline
from xrl_rules.ir.nodes import Check, Notes
from xrl_rules.ir.policy import Policy
from xrl_rules.language.rule_text import RulePrinter


class RuleLine(NamedTuple):
    """One rule as text. `is_leaf` is false for the line on which the tree finishes without giving an action."""

    conditions: list[str]
    outcome: str
    notes: Notes
    is_leaf: bool


class RuleTable(NamedTuple):
    """A policy's rules in order. A tree with tasks, memory or variables has none, but an `outline` in plain words."""

    lines: list[RuleLine]
    outline: str = ""

    @property
    def supports(self) -> list[int]:
        """The number of training rows that each rule decided, for the rules that record it."""
        return [line.notes.support for line in self.lines if line.notes.support is not None]

    @property
    def has_purity(self) -> bool:
        """Whether any rule records what share of its training rows had its action."""
        return any(line.notes.purity is not None for line in self.lines)


def rule_table(policy: Policy) -> RuleTable:
    """Return the policy's rules as the report shows them, or its outline if it has no flat list of rules."""
    if state_of(policy) not in ("", "last_action"):
        return RuleTable([], "\n".join(outline(policy)))
    printer = RulePrinter(policy)
    lines = []
    for rule in flat_rules(policy):
        leaf = None if isinstance(rule.outcome, Check) else rule.outcome
        notes = leaf.notes if leaf and leaf.notes else Notes()
        lines.append(RuleLine(printer.conditions(rule), printer.outcome(rule.outcome), notes, is_leaf=leaf is not None))
    return RuleTable(lines)
