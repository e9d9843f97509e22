"""`xrl verify`, `xrl lint` and `xrl diff`."""

import json
from dataclasses import asdict
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from xrl_rules.cli.heartbeat import heartbeat
from xrl_rules.cli.shared import REFUTED, UNDECIDED, Json, Properties, Source, Timeout, progress, spec_texts
from xrl_rules.cli.source_options import Loader, with_source_options
from xrl_rules.errors import XrlError
from xrl_rules.exporters import PICTURES, format_of, save
from xrl_rules.language.spelling import label_text
from xrl_rules.proving import verify_texts
from xrl_rules.verification.diff import diff as compared
from xrl_rules.verification.lint import lint as linted
from xrl_rules.verification.prover import TICKS, TIMEOUT
from xrl_rules.verification.results import Verdict


@with_source_options
def verify(
    source: Source,
    spec: Annotated[Path | None, Argument(help="A spec file. Without one or -p, the policy's own spec.")] = None,
    properties: Properties = None,
    world: Annotated[str | None, Option(metavar="NAME_OR_FILE", help="mapf, or a file that describes a world.")] = None,
    as_json: Json = False,
    picture: Annotated[
        Path | None, Option(help="Mark the first counterexample on the tree, in this .svg or .png.")
    ] = None,
    timeout: Timeout = TIMEOUT,
    ticks: Annotated[int, Option(min=1, help="The longest run to search where no proof is found.")] = TICKS,
    *,
    loader: Loader,
) -> None:
    """Prove each property, or show a counterexample."""
    if picture and format_of(picture, None) not in ("dot", *PICTURES):
        raise XrlError(f"{picture}: a picture's name ends in .svg, .png or .dot")
    if picture and world == "mapf" and picture.suffix.lower() != ".png":
        raise XrlError(f"{picture}: the picture of a map is a .png")
    policy = loader.load(source)
    with heartbeat():
        results = verify_texts(policy, spec_texts(spec, properties), world, timeout, ticks)
    print(_json([asdict(result) for result in results]) if as_json else results)
    if as_json and results.unchecked:
        progress("\n".join(results.unchecked_lines()))
    refuted = next((result for result in results if result.verdict is Verdict.REFUTED), None)
    if picture and refuted is not None:
        save(policy, picture, marked=refuted) if refuted.scene is None else refuted.scene.save(picture)
        progress(f"wrote {picture}")
    if not results:
        raise Exit(UNDECIDED if refuted is None else REFUTED)


@with_source_options
def lint(source: Source, as_json: Json = False, timeout: Timeout = TIMEOUT, *, loader: Loader) -> None:
    """Find nodes that are never ticked, conditions that never vary, and guards that memory skips."""
    policy = loader.load(source)
    with heartbeat():
        findings = linted(policy, timeout=timeout)
    print(_json(list(map(asdict, findings))) if as_json else "\n".join(map(str, findings)) or "nothing found")
    if findings:
        raise Exit(UNDECIDED if all(finding.kind == "undecided" for finding in findings) else REFUTED)


@with_source_options
def diff(first: Source, second: Source, as_json: Json = False, timeout: Timeout = TIMEOUT, *, loader: Loader) -> None:
    """Prove that two policies act alike, or show where they part."""
    policies = loader.load_beside(first, second), loader.load_beside(second, first)
    with heartbeat():
        result = compared(*policies, timeout=timeout)
    print(_json(asdict(result)) if as_json else result)
    if not result.equivalent:
        raise Exit(REFUTED if result.differences else UNDECIDED)


def _json(value: object) -> str:
    def plain(item: Any) -> Any:
        return (
            float(item)
            if isinstance(item, Fraction)
            else label_text(item)
            if isinstance(item, bytes)
            else item.tolist()
        )

    without_nan = json.loads(json.dumps(value, default=plain), parse_constant=lambda _: None)
    return json.dumps(without_nan, indent=2)
