"""Making a report: verify the policy, gather its figures, and write the page."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xrl_rules.envs.worlds import has_maps, world_text
from xrl_rules.errors import XrlError
from xrl_rules.files import AnyPath, require_folder, write
from xrl_rules.ir.display import Displayed
from xrl_rules.ir.policy import Policy, require_policy
from xrl_rules.proving import verify_texts
from xrl_rules.reporting.figures import given_sections
from xrl_rules.verification.results import Results
from xrl_rules.verification.worlds.base import TICKS, TIMEOUT

if TYPE_CHECKING:
    from xrl_rules.envs.gym.environment import EnvironmentSource


@dataclass(frozen=True, slots=True, repr=False)
class Report(Displayed):
    """What `report` returns: the page as `html`, and the verdicts on the policy's properties as `results`.

    A report is true only if every property is proved. In a notebook it displays as the whole page.

    >>> import xrl_rules as xrl
    >>> policy = xrl.parse("feature gap: int; if gap < 2 { brake } else { cruise }")
    >>> report = xrl.report(policy, spec="never action == cruise")
    >>> bool(report), report.results.tally()
    (False, '1 refuted')
    >>> "Counterexample" in report.html
    True
    """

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
    env: "EnvironmentSource | None" = None,
    evaluation: Any = None,
    instances: Any = None,
    measure: bool = True,
    seed: int = 0,
    title: str | None = None,
    timeout: float = TIMEOUT,
    ticks: int = TICKS,
) -> Report:
    """Verify the policy, and return a self-contained HTML page with its rules, tree, verdicts and figures.

    If `path` is given, the page is also written there. `spec`, `world`, `env`, `timeout` and `ticks` are those of
    `verify`. `evaluation` adds figures to the page: a mapping of names to figures, the result of an `evaluate`, a JSON
    file, or a list of these.

    A path finding policy is also played on the maps in `instances`, with the given `seed`. In the world "mapf" it is
    played on generated maps by default, unless `measure` is false.

    A refuted property is no error. Raises XrlError for a bad spec, world or evaluation, or an unwritable path.

    >>> import xrl_rules as xrl
    >>> policy = xrl.parse("feature gap: int; if gap < 2 { brake } else { cruise }")
    >>> xrl.report(policy, "follow.html", spec="always gap < 1 implies action == brake")
    <Report: 1 proved>
    """
    require_policy(policy)
    if instances is not None and not measure:
        raise XrlError("instances gives maps to measure on, and measure=False says not to; give one of them")
    return report_texts(
        policy,
        path,
        specs=[] if spec is None else [(spec, "<spec>")],
        world=world,
        env=env,
        evaluation=evaluation,
        instances=instances,
        measure=measure,
        seed=seed,
        title=title,
        timeout=timeout,
        ticks=ticks,
    )


def report_texts(
    policy: Policy,
    path: AnyPath | None,
    *,
    specs: Sequence[tuple[str, str]],
    world: AnyPath | None,
    env: "EnvironmentSource | None",
    evaluation: Any,
    instances: Any,
    measure: bool,
    seed: int,
    title: str | None,
    timeout: float,
    ticks: int,
) -> Report:
    """Make a report as `report` does, from any number of specs. Each is a pair of its text and its name for errors.

    The verdicts are always computed here and never passed in, so none can stand beside the hash of another policy.
    """
    from xrl_rules.reporting.page import render_page

    if path is not None:
        require_folder(Path(path))
    figure_sections = given_sections(evaluation)
    has_claims = specs or world is not None or policy.spec.properties
    results = verify_texts(policy, specs, world, timeout, ticks, env) if has_claims else Results()
    importance = None
    if measure and (has_maps(world) or instances is not None):
        from xrl_rules.reporting.path_finding import measure_policy

        measured_section, importance = measure_policy(policy, instances, seed)
        figure_sections.insert(0, measured_section)
    source_texts = {
        "The spec that was given, in place of the policy's own": "\n".join(text for text, _ in specs),
        "The world": world_text(world),
    }
    html = render_page(
        policy,
        results,
        title=title,
        source_texts=source_texts,
        figure_sections=figure_sections,
        importance=importance,
        is_mapf=has_maps(world),
    )
    if path is not None:
        write(path, html)
    return Report(html, results)
