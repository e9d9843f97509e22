"""Putting the parts of the report together."""

from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from typing import TYPE_CHECKING

from markupsafe import Markup

from xrl_rules.analysis.size import size
from xrl_rules.exporters.fingerprint import policy_hash
from xrl_rules.garbage_collection import collector_paused
from xrl_rules.ir.policy import Policy
from xrl_rules.language.printer import Printer
from xrl_rules.reporting.counterexamples import Stepper
from xrl_rules.reporting.figures import Evaluation
from xrl_rules.reporting.rules import rules_of
from xrl_rules.reporting.templates import filled, source
from xrl_rules.reporting.tree import Tree
from xrl_rules.verification.results import Result, Results, Verdict

if TYPE_CHECKING:
    from xrl_rules.reporting.measuring import Importance

FEW_ASSUMPTIONS = 6  # more than these, if every property has them, are listed once
MEANINGS = {
    Verdict.PROVED: "It holds for every input, random draw and task outcome that the assumptions admit, in every tick.",
    Verdict.REFUTED: "It does not hold. This counterexample has been replayed.",
    Verdict.BOUNDED: "No violation was found in a limited search. It is not proved.",
    Verdict.UNKNOWN: "It is neither proved nor refuted.",
    Verdict.VACUOUS: "No run meets the assumptions for ever, so nothing is proved.",
}
PROVED_EVENTUALLY = (
    "It holds at least once in every run that the assumptions admit, whatever the inputs, random draws and task "
    "outcomes. This says nothing about later ticks: it may stop holding again."
)


@collector_paused()
def page(
    policy: Policy,
    title: str | None,
    results: Results,
    texts: Mapping[str, str],
    evaluations: list[Evaluation],
    importance: "Importance | None",
    is_mapf: bool,
) -> str:
    """`texts` has what the verdicts were reached from besides the policy, by heading."""
    printer, tree, script = Printer(policy), Tree(policy), source("report.js")
    stepper = Stepper(policy, tree)
    shared = [text for text in results.assumptions if all(text in result.assumptions for result in results)]
    return filled(
        "report.html",
        title=title or policy.name or "Policy",
        hash=policy_hash(policy),
        policy=policy,
        size=size(policy),
        results=results,
        meanings=list(map(_meaning, results)),
        is_mapf=is_mapf,
        shared=shared if len(shared) > FEW_ASSUMPTIONS and len(results) > 1 else [],
        runs=[stepper.run(result) for result in results],
        texts=texts,
        rules=rules_of(policy),
        guards=[*map(printer.forbid, policy.forbids), *printer.default()],
        defines=list(map(printer.define, policy.defines)),
        actions=printer.labels,
        declarations=[*printer.groups(), *printer.declarations()],
        tree=tree,
        evaluations=evaluations,
        importance=importance,
        style=Markup(source("report.css")),
        script=Markup(script),
        script_hash=Markup(b64encode(sha256(script.encode()).digest()).decode()),
    )


def _meaning(result: Result) -> str:
    return PROVED_EVENTUALLY if result and result.is_eventually else MEANINGS[result.verdict]
