"""`xrl rules`: print a policy as rule text."""

from pathlib import Path

import click

from xrl_rules.cli import options
from xrl_rules.cli.commands.convert import simplify_with_progress
from xrl_rules.cli.loader import Loader
from xrl_rules.cli.output import print_policy


@click.command()
@options.source
@options.simplify
@options.loader
def rules(source: Path, simplify_first: bool, loader: Loader) -> None:
    """Print a policy as IF ... THEN rules, or a tree with state as an outline."""
    policy = loader.load(source)
    if simplify_first:
        policy = simplify_with_progress(policy)
    print_policy(policy, "rules")
