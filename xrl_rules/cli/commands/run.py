"""`xrl run`: run a policy on the rows of a table."""

import sys
from contextlib import nullcontext
from pathlib import Path

import click

from xrl_rules.cli import options
from xrl_rules.cli.loader import Loader
from xrl_rules.files import atomic_write, refuse_overwriting
from xrl_rules.runner.runner import Runner


@click.command()
@options.source
@click.argument("data", type=options.PATH, help="Observations, one a row: CSV, .npy or .npz.")
@options.output("A CSV file to write; else standard output.")
@click.option("--seed", default=0, show_default=True, help="The seed for 'choose'.")
@click.option(
    "--period", type=float, metavar="SECONDS", help="The time from one row to the next, for a policy with timers."
)
@options.decimal
@options.loader
def run(
    source: Path, data: Path, output: Path | None, seed: int, period: float | None, decimal: str | None, loader: Loader
) -> None:
    """Print the action for each row of a table."""
    from xrl_rules.tables.cells import action_lines
    from xrl_rules.tables.observations import read_row_blocks

    runner = Runner(loader.load(source), seed)
    if output:
        refuse_overwriting(output, source, data)
    with atomic_write(output) if output else nullcontext(sys.stdout.buffer) as file:
        header = b"action\n"  # it waits for the first block, so that a table that is refused prints nothing
        for rows, place in read_row_blocks(data, runner.policy.features, runner.features_read, decimal):
            actions = runner.run(rows, period=period, place=place)
            file.write(header + action_lines(actions))
            header = b""
        file.write(header)
