"""`xrl lint`: run the checks that need no spec."""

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
@options.source
@options.as_json
@options.timeout
@options.loader
def lint(source: Path, as_json: bool, timeout: float, loader: Loader) -> None:
    """Find nodes that are never ticked, conditions that never vary, and guards that memory skips."""
    policy = loader.load(source)
    with heartbeat():
        findings = xrl.lint(policy, timeout=timeout)

    if as_json:
        print_verdicts_as_json([asdict(finding) for finding in findings])
    else:
        print("\n".join(map(str, findings)) or "nothing found")

    if any(finding.kind != "undecided" for finding in findings):
        sys.exit(exit_status.REFUTED)
    if findings:
        sys.exit(exit_status.UNDECIDED)
