"""`xrl run`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from xrl_rules.cli.shared import Decimal, Source
from xrl_rules.cli.source_options import Loader, with_source_options
from xrl_rules.files import refuse_overwriting, replacing
from xrl_rules.runner.runner import Runner


@with_source_options
def run(
    source: Source,
    data: Annotated[Path, Argument(help="Observations, one a row: CSV, .npy or .npz.")],
    output: Annotated[Path | None, Option("--output", "-o", help="A CSV file to write; else standard output.")] = None,
    seed: Annotated[int, Option(help="The seed for 'choose'.")] = 0,
    period: Annotated[
        float | None, Option(metavar="SECONDS", help="The time from one row to the next, for a policy with timers.")
    ] = None,
    decimal: Decimal = None,
    *,
    loader: Loader,
) -> None:
    """Print the action for each row of a table."""
    from xrl_rules.tables.cells import action_lines
    from xrl_rules.tables.observations import blocks

    runner = Runner(loader.load(source), seed)
    if output:
        refuse_overwriting(output, source, data)
    with replacing(output) if output else nullcontext(sys.stdout.buffer) as file:
        header = b"action\n"
        for rows, place in blocks(data, runner.policy.features, runner.features_read, decimal):
            file.write(header + action_lines(runner.run(rows, period=period, place=place)))
            header = b""
        file.write(header)
