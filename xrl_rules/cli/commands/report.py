"""`xrl report`: write the HTML report for a reviewer."""

from pathlib import Path

import click

from xrl_rules.cli import options
from xrl_rules.cli.heartbeat import heartbeat
from xrl_rules.cli.loader import Loader
from xrl_rules.cli.output import progress
from xrl_rules.cli.specs import GivenSpec
from xrl_rules.errors import XrlError
from xrl_rules.files import refuse_overwriting
from xrl_rules.importers.sources import source_files
from xrl_rules.reporting import report_texts


@click.command()
@options.source
@options.spec_argument
@options.output("The HTML file to write.", default=Path("report.html"))
@options.properties
@options.world
@options.world_env
@click.option(
    "--evaluation",
    "evaluations",
    type=options.PATH,
    multiple=True,
    help="A JSON file of figures to show, from xrl evaluate --json. Can be repeated.",
)
@click.option("--instances", type=options.PATH, help="Measure a path finding policy on this .npz, .scen or .map file.")
@options.scenario_map
@click.option("--agents", type=options.POSITIVE, help="How many to take from --instances, or to place.")
@click.option("--count", type=options.POSITIVE, help="How many instances to take from --instances.")
@click.option(
    "--measure/--no-measure",
    default=True,
    show_default=True,
    help="With --world mapf, measure the policy on generated maps.",
)
@options.seed
@click.option("--title", help="By default the policy's name, else the file's.")
@options.timeout
@options.ticks
@options.loader
def report(
    source: Path,
    spec: Path | None,
    output: Path,
    properties: tuple[str, ...],
    world: str | None,
    env: str | None,
    evaluations: tuple[Path, ...],
    instances: Path | None,
    map: Path | None,
    agents: int | None,
    count: int | None,
    measure: bool,
    seed: int,
    title: str | None,
    timeout: float,
    ticks: int,
    loader: Loader,
) -> None:
    """Write the rules, the tree, the proofs and the figures as one HTML file, whatever the verdicts."""
    if output.suffix.lower() not in (".html", ".htm"):
        raise XrlError(f"{output}: a report's name ends in .html; for a PDF, print it from a browser")
    if not instances and (map or agents or count):
        raise XrlError("--map, --agents and --count go with --instances")
    if instances and not measure:
        raise XrlError("--instances gives maps to measure on, and --no-measure says not to; give one of them")
    refuse_overwriting(output, spec, Path(world) if world else None, *evaluations, *source_files(source))

    policy, environment = loader.load_with_environment(source, env)
    maps = None
    if instances:
        from xrl_rules.envs.mapf.formats import load_instances

        maps = load_instances(instances, map=map, agents=agents, count=count, seed=seed)
    with heartbeat():
        results = report_texts(
            policy,
            output,
            specs=GivenSpec(spec, properties).texts(),
            world=world,
            env=environment,
            evaluation=list(evaluations) or None,
            instances=maps,
            measure=measure,
            seed=seed,
            title=title or policy.name or source.name,
            timeout=timeout,
            ticks=ticks,
        ).results
    progress(f"wrote {output}: {results.tally()}")
    for line in results.unchecked_lines():
        progress(line)
