"""The `xrl` command. Each command parses its arguments, calls the library and prints."""

import io
import sys
import traceback
from collections.abc import Callable

import typer

from xrl_rules.cli import (
    converting,
    demo,
    distilling,
    evaluating,
    learning,
    mining,
    proving,
    repairing,
    reporting,
    running,
)
from xrl_rules.cli.shared import BAD_INPUT, INTERNAL_ERROR
from xrl_rules.errors import XrlError

app = typer.Typer(
    help="Learned policies as rules, behavior trees, pictures and proofs that mean the same thing.",
    epilog="Exit status: 0 done or all proved, 1 refuted or different, 2 bad input, 3 unknown or vacuous.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # plain help starts faster, and leaves brackets alone
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS: tuple[Callable[..., None], ...] = (
    *(
        demo.demo,
        converting.convert,
        converting.rules,
        running.run,
        proving.verify,
        proving.lint,
        repairing.repair,
        proving.diff,
        reporting.report,
    ),
    *(learning.train, learning.record, distilling.distill, mining.mine, evaluating.evaluate, mining.study),
)
for command in _COMMANDS:
    app.command()(command)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app(prog_name="xrl")
    except XrlError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except MemoryError as error:
        error.__traceback__ = error.__context__ = None  # lets go of what filled the memory
        print("error: out of memory; the input is too large for what this process may use", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except Exception:  # Python's own status, 1, would read as "refuted"
        traceback.print_exc()
        sys.exit(INTERNAL_ERROR)
