"""Putting the parts of the report together into one HTML page."""

import re
from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from typing import TYPE_CHECKING

from markupsafe import Markup

from xrl_rules.analysis.size import count_text, size
from xrl_rules.exporters.fingerprint import policy_hash
from xrl_rules.garbage_collection import collector_paused
from xrl_rules.ir.policy import Policy
from xrl_rules.language.printer import Printer
from xrl_rules.reporting.counterexamples import CounterexampleViewer
from xrl_rules.reporting.figures import FigureSection
from xrl_rules.reporting.rules import rule_table
from xrl_rules.reporting.templates import read_resource, render_template
from xrl_rules.reporting.tree import TreeView
from xrl_rules.verification.results import Result, Results, Verdict

if TYPE_CHECKING:
    from xrl_rules.reporting.path_finding import ImportanceMaps

MAX_REPEATED_ASSUMPTIONS = 6
MEANINGS = {
    Verdict.PROVED: "It holds for every input, random draw and task outcome that the assumptions admit, in every tick.",
    Verdict.REFUTED: "It does not hold. This counterexample has been replayed.",
    Verdict.BOUNDED: "No violation was found in a limited search. It is not proved.",
    Verdict.UNKNOWN: "It is neither proved nor refuted.",
    Verdict.VACUOUS: "No run meets the assumptions for ever, so nothing is proved.",
}
MEANINGS_OF_CHANCE = {
    Verdict.PROVED: "The chance over the random draws is as claimed, for every start and input that is admitted.",
    Verdict.REFUTED: "The chance over the random draws is not as claimed. No single run can show that.",
}
_EVERY_RUN = "in every run that the assumptions admit, whatever the inputs, random draws and task outcomes"
MEANINGS_OF_PROOFS = {  # by the words that a claim starts with
    "eventually always ": f"From some tick on it holds for good, {_EVERY_RUN}. Until then it may hold or not.",
    "eventually ": (
        f"It holds at least once {_EVERY_RUN}. This says nothing about later ticks: it may stop holding again."
    ),
    "whenever ": (
        f"Each tick with the first condition has the second in that tick or a later one, {_EVERY_RUN}. "
        "This does not say that the first ever holds."
    ),
}


@collector_paused()
def render_page(
    policy: Policy,
    results: Results,
    *,
    title: str | None,
    source_texts: Mapping[str, str],
    figure_sections: list[FigureSection],
    importance: "ImportanceMaps | None",
    is_mapf: bool,
) -> str:
    """Return the HTML of the report on a policy and its verdicts, with the style sheet and the script in it.

    `source_texts` maps a heading to the text of a spec or a world that the verdicts rest on. `is_mapf` adds a note on
    what a proof about path finding does and does not cover.
    """
    printer = Printer(policy)
    tree = TreeView(policy)
    viewer = CounterexampleViewer(policy, tree)
    script = read_resource("report.js")
    script_hash = b64encode(sha256(script.encode()).digest()).decode()  # the page allows only this script to run
    return render_template(
        "report.html",
        title=title or policy.name or "Policy",
        hash=policy_hash(policy),
        policy=policy,
        size=size(policy),
        results=results,
        meanings=[_meaning(result) for result in results],
        is_mapf=is_mapf,
        shared=_assumptions_to_list_once(results),
        runs=[viewer.view(result) for result in results],
        texts=source_texts,
        rules=rule_table(policy),
        guards=[*map(printer.forbid, policy.forbids), *printer.default()],
        defines=printer.definitions(),
        actions=printer.labels,
        declarations=[*printer.groups(), *printer.declarations()],
        tree=tree,
        evaluations=figure_sections,
        importance=importance,
        style=Markup(read_resource("report.css")),
        script=Markup(script),
        script_hash=Markup(script_hash),
    )


def _meaning(result: Result) -> str:
    """Explain a verdict to a reviewer."""
    if result.chance and result.verdict in MEANINGS_OF_CHANCE:
        return MEANINGS_OF_CHANCE[result.verdict]
    if result.verdict is Verdict.REFUTED and not result.counterexample:
        return "It does not hold."
    meaning = next((text for start, text in MEANINGS_OF_PROOFS.items() if result.claim.startswith(start)), None)
    if not (result and meaning):
        return MEANINGS[result.verdict]
    if within := re.search(r" within (\d+)$", result.claim):
        return f"{meaning} The wait is at most {count_text(int(within[1]), 'tick')}."
    return meaning


def _assumptions_to_list_once(results: Results) -> list[str]:
    """Return the assumptions that all the properties share, if they are too many to repeat under each property."""
    shared = [text for text in results.assumptions if all(text in result.assumptions for result in results)]
    return shared if len(shared) > MAX_REPEATED_ASSUMPTIONS and len(results) > 1 else []
