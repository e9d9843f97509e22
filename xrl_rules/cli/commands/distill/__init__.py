"""`xrl distill`: fit rules to a teacher. This module has the options and picks the job; each job has its own module."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from xrl_rules.cli import options
from xrl_rules.cli.commands.distill.common import LEAVES, Distillation
from xrl_rules.cli.commands.distill.gym import GymDistillation
from xrl_rules.cli.commands.distill.path_finding_tree import PathFindingTreeDistillation
from xrl_rules.cli.commands.distill.plain_tree import PLAIN_DEPTH, PlainTreeDistillation
from xrl_rules.cli.commands.distill.rule_list import RuleListDistillation
from xrl_rules.cli.commands.distill.table import TableDistillation
from xrl_rules.cli.jobs import JobCommand, run_job
from xrl_rules.cli.path_finding import SHIPPED_TEACHER

_JOBS = [PathFindingTreeDistillation, PlainTreeDistillation, RuleListDistillation, GymDistillation, TableDistillation]


@click.command(cls=JobCommand, jobs=_JOBS)
@click.argument("teacher", default=SHIPPED_TEACHER, help=options.AGENT_HELP)
@options.output("The policy to write; else it is printed.")
@click.option("--leaves", type=options.POSITIVE, help=f"The most leaves. Without this or --depth, {LEAVES}.")
@click.option(
    "--depth", type=click.IntRange(1, 100), help=f"The greatest depth. With --plain and no --leaves, {PLAIN_DEPTH}."
)
@click.option("--plain", is_flag=True, help="The paper's tree: one action a leaf, no mask, no DAgger.")
@click.option(
    "--data", type=options.PATH, help="A table to ask a classifier about, or a path finding dataset to start from."
)
@options.env
@options.terms
@click.option("--rounds", type=options.POSITIVE, help="Rounds of DAgger.")
@click.option("--rows", type=options.POSITIVE, help="Steps to play in a round.")
@click.option("--tuning", type=click.IntRange(min=0), help="Steps of tuning in closed loop.")
@click.option("--words", metavar="LEVEL_OR_FILE", help="Learn a rule list: window, trail, route, or a template.")
@click.option("--rules", type=options.POSITIVE, help="The most rules.")
@click.option("--conditions", type=options.POSITIVE, help="The most conditions.")
@click.option("--steps", type=options.POSITIVE, help="Changes to try on a rule list, or the longest episode.")
@click.option("--curve", type=options.PATH, help="Draw size against completion in this .png.")
@options.spec_to_meet
@options.properties
@options.world_to_shield_in
@options.feature_names
@options.action_names
@options.features
@options.decimal
@options.normalization
@options.seed
@options.trust_pickle
@options.workers
def distill(**arguments: Any) -> None:
    """Fit a decision tree, or a list of rules, to a teacher: in an environment, on a table, or for path finding."""
    run_job(_choose_job(arguments), arguments)


def _choose_job(arguments: Mapping[str, Any]) -> type[Distillation]:
    if arguments["env"]:
        return GymDistillation
    if arguments["words"]:
        return RuleListDistillation
    if arguments["data"] and _is_table(arguments["data"], arguments["teacher"]):
        return TableDistillation
    if arguments["plain"]:
        return PlainTreeDistillation
    return PathFindingTreeDistillation


def _is_table(data: Path, teacher: str) -> bool:
    """Tell whether `--data` is a table to ask a classifier about, and not a path finding dataset.

    The names decide, but for one case: a saved model can be either kind of teacher, and an `.npz` file either kind of
    data. Then the file says which it is, and a file that is absent is an error.
    """
    from xrl_rules.learn.mapf.dataset import is_dataset
    from xrl_rules.learn.models.loading import is_model, require_file

    if not is_model(teacher):
        return False
    if data.suffix.lower() != ".npz":
        return True
    require_file(data)
    return not is_dataset(data)
