"""The flat view as the lines of a table."""

from typing import NamedTuple

from xrl_rules.analysis.flat import flat_rules
from xrl_rules.analysis.state import state_of
from xrl_rules.exporters.outline import outline
from xrl_rules.ir.nodes import Check, Notes
from xrl_rules.ir.policy import Policy
from xrl_rules.language.rule_text import RulePrinter


class Line(NamedTuple):
    """The line for a tree that succeeds without acting is no leaf."""

    conditions: list[str]
    outcome: str
    notes: Notes
    is_leaf: bool


class Rules(NamedTuple):
    """A tree with tasks, memory or variables has no flat view, and is an `outline` in plain words instead."""

    lines: list[Line]
    outline: str = ""

    @property
    def supports(self) -> list[int]:
        return [line.notes.support for line in self.lines if line.notes.support is not None]

    @property
    def has_purity(self) -> bool:
        return any(line.notes.purity is not None for line in self.lines)


def rules_of(policy: Policy) -> Rules:
    if state_of(policy) not in ("", "last_action"):
        return Rules([], "\n".join(line for line in outline(policy) if not line.startswith("#")))
    printer, lines = RulePrinter(policy), []
    for rule in flat_rules(policy):
        leaf = None if isinstance(rule.outcome, Check) else rule.outcome
        notes = leaf.notes if leaf and leaf.notes else Notes()
        lines.append(Line(printer.conditions(rule), printer.outcome(rule.outcome), notes, leaf is not None))
    return Rules(lines)
