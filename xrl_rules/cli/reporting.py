"""`xrl report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from xrl_rules.cli.heartbeat import heartbeat
from xrl_rules.cli.shared import Properties, Source, Timeout, progress, spec_texts
from xrl_rules.cli.source_options import Loader, with_source_options
from xrl_rules.cli.world import Map, Seed, instances_from
from xrl_rules.errors import XrlError
from xrl_rules.files import refuse_overwriting
from xrl_rules.importers.sources import files_read
from xrl_rules.reporting import report_texts
from xrl_rules.verification.prover import TICKS, TIMEOUT


@with_source_options
def report(
    source: Source,
    spec: Annotated[Path | None, Argument(help="A spec file. Without one or -p, the policy's own spec.")] = None,
    output: Annotated[Path, Option("--output", "-o", help="The HTML file to write.")] = Path("report.html"),
    properties: Properties = None,
    world: Annotated[str | None, Option(metavar="NAME_OR_FILE", help="mapf, or a file that describes a world.")] = None,
    evaluation: Annotated[
        list[Path] | None, Option(help="A JSON file of figures to show, from xrl evaluate --json. Can be repeated.")
    ] = None,
    instances: Annotated[
        Path | None, Option(help="Measure a path finding policy on this .npz, .scen or .map file.")
    ] = None,
    map: Map = None,
    agents: Annotated[int | None, Option(min=1, help="How many to take from --instances, or to place.")] = None,
    count: Annotated[int | None, Option(min=1, help="How many instances to take from --instances.")] = None,
    measure: Annotated[bool, Option(help="With --world mapf, measure the policy on generated maps.")] = True,
    seed: Seed = 0,
    title: Annotated[str | None, Option(help="By default the policy's name, else the file's.")] = None,
    timeout: Timeout = TIMEOUT,
    ticks: Annotated[int, Option(min=1, help="The longest run to search where no proof is found.")] = TICKS,
    *,
    loader: Loader,
) -> None:
    """Write the rules, the tree, the proofs and the figures as one HTML file, whatever the verdicts."""
    if output.suffix.lower() not in (".html", ".htm"):
        raise XrlError(f"{output}: a report's name ends in .html; for a PDF, print it from a browser")
    if not instances and (map or agents or count):
        raise XrlError("--map, --agents and --count go with --instances")
    if instances and not measure:
        raise XrlError("--instances gives maps to measure on, and --no-measure says not to; give one of them")
    refuse_overwriting(output, spec, Path(world) if world else None, *(evaluation or ()), *files_read(source))
    policy = loader.load(source)
    maps = instances_from(instances, map, agents, count, seed) if instances else None
    specs, title = spec_texts(spec, properties), title or policy.name or source.name
    with heartbeat():
        made = report_texts(policy, output, specs, world, evaluation, maps, measure, seed, title, timeout, ticks)
    progress("\n".join([f"wrote {output}: {made.results.tally()}", *made.results.unchecked_lines()]))
