"""The subcommands of `xrl`, one module each.

Every run imports all of these modules, so each imports NumPy and the other heavy libraries only inside its functions.
"""

import click

from xrl_rules.cli.commands import (
    convert,
    demo,
    diff,
    distill,
    evaluate,
    lint,
    mine,
    record,
    repair,
    report,
    rules,
    run,
    study,
    train,
    verify,
)

_COMMANDS = (
    demo.demo,
    convert.convert,
    rules.rules,
    run.run,
    verify.verify,
    lint.lint,
    repair.repair,
    diff.diff,
    report.report,
    train.train,
    record.record,
    distill.distill,
    mine.mine,
    evaluate.evaluate,
    study.study,
)


class _Group(click.Group):
    """Lists the commands in the order in which they were added, each with its whole summary."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, command.help or "") for name, command in self.commands.items()])


app = _Group(
    commands=_COMMANDS,
    help="Learned policies as rules, behavior trees, pictures and proofs that mean the same thing.",
    epilog="Exit status: 0 done or all proved, 1 refuted or different, 2 bad input, 3 unknown or vacuous.",
    context_settings={"help_option_names": ["-h", "--help"]},
)
