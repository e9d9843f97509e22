"""The reviewer's report: one HTML file with a policy's rules, tree, proofs and figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

from xrl_rules.errors import XrlError
from xrl_rules.files import AnyPath, require_folder, write
from xrl_rules.ir.display import Displayed, views
from xrl_rules.ir.policy import Policy, require_policy
from xrl_rules.proving import verify_texts, world_text
from xrl_rules.reporting import notebook
from xrl_rules.reporting.figures import given_evaluations
from xrl_rules.verification.prover import TICKS, TIMEOUT
from xrl_rules.verification.results import Result, Results


@dataclass(frozen=True, slots=True, repr=False)
class Report(Displayed):
    """The page, and the verdicts in it. Like them, it is true only if every property is proved."""

    html: str
    results: Results

    def __bool__(self) -> bool:
        return bool(self.results)

    def __repr__(self) -> str:
        return f"<Report: {self.results.tally()}>"


def report(
    policy: Policy,
    path: AnyPath | None = None,
    *,
    spec: str | None = None,
    world: AnyPath | None = None,
    evaluation: Any = None,
    instances: Any = None,
    measure: bool = True,
    seed: int = 0,
    title: str | None = None,
    timeout: float = TIMEOUT,
    ticks: int = TICKS,
) -> Report:
    """Verify the policy as `verify` does, and make a page of it all. With a `path`, write it there.

    `evaluation` is an object of named figures, a JSON file of one, or a list of either. A path finding policy is
    measured on `instances`; in the world "mapf" these are by default generated, unless `measure` is false.
    """
    require_policy(policy)
    if instances is not None and not measure:
        raise XrlError("instances gives maps to measure on, and measure=False says not to; give one of them")
    specs = [] if spec is None else [(spec, "<spec>")]
    return report_texts(policy, path, specs, world, evaluation, instances, measure, seed, title, timeout, ticks)


def report_texts(
    policy: Policy,
    path: AnyPath | None,
    specs: Sequence[tuple[str, str]],
    world: AnyPath | None,
    evaluation: Any,
    instances: Any,
    measure: bool,
    seed: int,
    title: str | None,
    timeout: float,
    ticks: int,
) -> Report:
    """It takes no verdicts from outside, so none can stand beside the hash of another policy."""
    from xrl_rules.reporting.page import page

    if path is not None:
        require_folder(Path(path))
    evaluations, importance = given_evaluations(evaluation), None
    claimed = specs or world is not None or policy.spec.properties
    results = verify_texts(policy, specs, world, timeout, ticks) if claimed else Results()
    if measure and (world == "mapf" or instances is not None):
        from xrl_rules.reporting.measuring import measured

        own, importance = measured(policy, instances, seed)
        evaluations.insert(0, own)
    texts = {
        "The spec that was given, in place of the policy's own": "\n".join(text for text, _ in specs),
        "The world": "" if world is None or world == "mapf" else world_text(world)[0],
    }
    made = Report(page(policy, title, results, texts, evaluations, importance, world == "mapf"), results)
    if path is not None:
        write(path, made.html)
    return made


def _framed(shown: Report) -> dict[str, str]:
    """A frame keeps the page's style and script apart from the notebook's."""
    frame = f'<iframe srcdoc="{escape(shown.html)}" sandbox="allow-scripts" style="width:100%;height:42rem;border:0">'
    return {"text/html": frame + "</iframe>"}


views.register(Report, _framed)
views.register(Policy, notebook.policy_views)
views.register(Results, notebook.results_views)
views.register(Result, lambda result: notebook.results_views(Results([result])))
