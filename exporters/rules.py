"""Rule text: one `IF ... THEN ...` a leaf, with the declarations that let it parse back."""

from collections.abc import Iterator
from dataclasses import replace

from xrl_rules.analysis.flat import Rule, flat_rules
from xrl_rules.analysis.state import state_of
from xrl_rules.errors import LimitError
from xrl_rules.exporters.fingerprint import stamped
from xrl_rules.exporters.outline import outline
from xrl_rules.files import MAX_TEXT_BYTES
from xrl_rules.ir.nodes import FAIL, Check
from xrl_rules.ir.policy import Policy
from xrl_rules.language.printer import Printer, notes_text
from xrl_rules.language.rule_text import RulePrinter
from xrl_rules.language.spelling import RULES_HEADING

WIDTH = 100


def export(policy: Policy) -> str:
    if state_of(policy):
        return stamped(Printer(policy).document(outline(policy), subtrees=False), policy)
    return stamped(Printer(policy).document(rule_lines(policy)), policy)


def rule_lines(policy: Policy) -> Iterator[str]:
    """The rules alone, each numbered as explanations and counterexamples number it."""
    printer, length = RulePrinter(policy), 0
    rules = flat_rules(policy) or [Rule(None, FAIL)]
    yield RULES_HEADING
    for number, rule in enumerate(rules, 1):
        outcome, conditions = printer.outcome(rule.outcome), printer.conditions(rule)
        notes = None if isinstance(rule.outcome, Check) else rule.outcome.notes
        ending = outcome + notes_text(notes and replace(notes, shares=())) + f".  # rule {number}"
        if conditions or number < len(rules):
            first, *others = conditions or ["TRUE"]
            text = _wrapped([f"IF {first}", *(f"AND {other}" for other in others), f"THEN {ending}"])
        else:
            text = f"ELSE {ending}"
        if (length := length + len(text)) > MAX_TEXT_BYTES:
            raise LimitError("the rule text would pass the limit of 200 MB; simplify the policy, or export it as xrl")
        yield text


def _wrapped(phrases: list[str]) -> str:
    lines = phrases[:1]
    for phrase in phrases[1:]:
        if len(lines[-1]) + len(phrase) < WIDTH:
            lines[-1] += " " + phrase
        else:
            lines.append("  " + phrase)
    return "\n".join(lines)
