"""`xrl diff`: compare two policies."""

import sys
from dataclasses import asdict
from pathlib import Path

import click

import xrl_rules as xrl
from xrl_rules.cli import exit_status, options
from xrl_rules.cli.heartbeat import heartbeat
from xrl_rules.cli.loader import Loader
from xrl_rules.cli.output import print_verdicts_as_json


@click.command()
@click.argument("first", type=options.PATH, help=options.SOURCE_HELP)
@click.argument("second", type=options.PATH, help="Likewise.")
@options.as_json
@options.timeout
@options.loader
def diff(first: Path, second: Path, as_json: bool, timeout: float, loader: Loader) -> None:
    """Prove that two policies act alike, or show where they part."""
    first_policy = loader.load_one_of_two(first, other=second)
    second_policy = loader.load_one_of_two(second, other=first)
    with heartbeat():
        result = xrl.diff(first_policy, second_policy, timeout=timeout)

    if as_json:
        print_verdicts_as_json(asdict(result))
    else:
        print(result)

    if not result.equivalent:
        sys.exit(exit_status.REFUTED if result.differences else exit_status.UNDECIDED)
