"""The "rules" export: one `IF ... THEN ...` for each leaf, after the declarations that let the text parse back."""

from collections.abc import Iterator
from itertools import chain

from xrl_rules.analysis.flat import Rule, flat_rules
from xrl_rules.analysis.state import state_of
from xrl_rules.errors import LimitError
from xrl_rules.exporters.fingerprint import with_stamp
from xrl_rules.exporters.node_views import short_notes_text
from xrl_rules.exporters.outline import outline
from xrl_rules.files import MAX_TEXT_BYTES
from xrl_rules.ir.nodes import FAIL, Check
from xrl_rules.ir.policy import Policy
from xrl_rules.language.printer import Printer
from xrl_rules.language.rule_text import RulePrinter
from xrl_rules.language.spelling import RULES_HEADING

WIDTH = 100
_OUTLINE_HEADING = "# This tree has state, so it has no flat list of rules. To load it again, export it as xrl."


def export(policy: Policy) -> str:
    """Return the policy as rule text. A policy with state has no flat list of rules, and gets an outline instead."""
    printer = Printer(policy)
    if state_of(policy):
        text = printer.document(chain([_OUTLINE_HEADING], outline(policy)), subtrees=False)
    else:
        text = printer.document(rule_lines(policy))
    return with_stamp(text, policy)


def rule_lines(policy: Policy) -> Iterator[str]:
    """Yield a heading and then the text of each rule of a stateless policy, without the declarations.

    Rules are numbered as in explanations and counterexamples. Raises LimitError if the text grows too long to load.
    """
    printer = RulePrinter(policy)
    rules = flat_rules(policy) or [Rule(None, FAIL)]
    yield RULES_HEADING
    length = 0
    for number, rule in enumerate(rules, 1):
        text = _rule_text(printer, rule, is_last=number == len(rules), comment=f"rule {number}")
        length += len(text)
        if length > MAX_TEXT_BYTES:
            raise LimitError("the rule text would pass the limit of 200 MB; simplify the policy, or export it as xrl")
        yield text


def _rule_text(printer: RulePrinter, rule: Rule, *, is_last: bool, comment: str) -> str:
    notes = "" if isinstance(rule.outcome, Check) else short_notes_text(rule.outcome.notes)
    ending = f"{printer.outcome(rule.outcome)}{notes}.  # {comment}"
    conditions = printer.conditions(rule)
    if is_last and not conditions:
        return f"ELSE {ending}"
    first, *others = conditions or ["TRUE"]
    return _wrap([f"IF {first}", *(f"AND {other}" for other in others), f"THEN {ending}"])


def _wrap(phrases: list[str]) -> str:
    """Join the phrases into lines of about `WIDTH` characters, without breaking any phrase."""
    lines = phrases[:1]
    for phrase in phrases[1:]:
        if len(lines[-1]) + len(phrase) < WIDTH:
            lines[-1] += " " + phrase
        else:
            lines.append("  " + phrase)
    return "\n".join(lines)
