"""`xrl verify`: prove the properties of a policy."""

import sys
from dataclasses import asdict
from pathlib import Path

import click

from xrl_rules.cli import exit_status, options
from xrl_rules.cli.heartbeat import heartbeat
from xrl_rules.cli.loader import Loader
from xrl_rules.cli.output import print_verdicts_as_json, progress
from xrl_rules.cli.specs import GivenSpec
from xrl_rules.envs.worlds import has_maps
from xrl_rules.errors import XrlError
from xrl_rules.exporters import PICTURES, format_of, save
from xrl_rules.ir.policy import Policy
from xrl_rules.proving import verify_texts
from xrl_rules.verification.results import Result, Verdict


@click.command()
@options.source
@options.spec_argument
@options.properties
@options.world
@options.world_env
@options.as_json
@click.option("--picture", type=options.PATH, help="Mark the first counterexample on the tree, in this .svg or .png.")
@options.timeout
@options.ticks
@options.loader
def verify(
    source: Path,
    spec: Path | None,
    properties: tuple[str, ...],
    world: str | None,
    env: str | None,
    as_json: bool,
    picture: Path | None,
    timeout: float,
    ticks: int,
    loader: Loader,
) -> None:
    """Prove each property, or show a counterexample."""
    if picture:
        _check_picture_name(picture, world)
    policy, environment = loader.load_with_environment(source, env)
    with heartbeat():
        results = verify_texts(policy, GivenSpec(spec, properties).texts(), world, timeout, ticks, environment)

    if as_json:
        print_verdicts_as_json([_as_json(result) for result in results])
        if results.unchecked:
            progress("\n".join(results.unchecked_lines()))
    else:
        print(results)
    refuted = [result for result in results if result.verdict is Verdict.REFUTED]
    drawable = [result for result in refuted if result.counterexample or result.scene is not None]
    if picture and drawable:
        _draw_counterexample(policy, drawable[0], picture)
    elif picture and refuted:
        progress(f"{picture} was not written, as there is no counterexample to draw")

    if refuted:
        sys.exit(exit_status.REFUTED)
    all_proved = bool(results)
    if not all_proved:
        sys.exit(exit_status.UNDECIDED)


def _as_json(result: Result) -> dict[str, object]:
    """The fields of a result. An exact chance is text, such as "14/17", because no JSON number holds it."""
    return asdict(result) | {"exact_chance": None if result.exact_chance is None else str(result.exact_chance)}


def _check_picture_name(picture: Path, world: str | None) -> None:
    if format_of(picture, None) not in ("dot", *PICTURES):
        raise XrlError(f"{picture}: a picture's name ends in .svg, .png or .dot")
    if has_maps(world) and picture.suffix.lower() != ".png":
        raise XrlError(f"{picture}: the picture of a map is a .png")


def _draw_counterexample(policy: Policy, result: Result, picture: Path) -> None:
    """Draw the map of a path finding counterexample, or else the tree with the nodes that took part marked."""
    if result.scene is None:
        save(policy, picture, marked=result)
    else:
        result.scene.save(picture)
    progress(f"wrote {picture}")
