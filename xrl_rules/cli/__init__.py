"""The `xrl` command. Each command parses its arguments, calls the library and prints."""

import errno
import inspect
import io
import os
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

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

CLOSED_PIPE = 141  # what a shell reports for any program whose reader has gone
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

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
    summary = (inspect.getdoc(command) or "").partition("\n\n")[0]
    app.command(short_help=summary)(command)  # a summary that is not given is cut to fit one line


def main() -> None:
    """Run the command. No failure ends with Python's own status, 1, which would read as "refuted"."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        _run_and_flush()
    except XrlError as error:
        _fail(BAD_INPUT, f"error: {error}\n")
    except MemoryError as error:
        error.__traceback__ = error.__context__ = None  # lets go of what filled the memory
        _fail(BAD_INPUT, "error: out of memory; the input is too large for what this process may use\n")
    except BrokenPipeError:
        _fail(CLOSED_PIPE, "")
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            _fail(BAD_INPUT, f"error: cannot write {error.filename or 'the output'}: {error.strerror}\n")
        _fail(INTERNAL_ERROR, traceback.format_exc())


def _run_and_flush() -> None:
    """Run the command, and raise whatever kept its output from being written."""
    try:
        app(prog_name="xrl")
    except SystemExit as stop:
        if isinstance(stop.__context__, BrokenPipeError):  # Typer and Rich turn that into the status 1
            raise stop.__context__ from None
        print(end="", flush=True)
        raise


def _fail(status: int, message: str) -> NoReturn:
    """Print the message if that is possible, and exit with the status."""
    with suppress(OSError):
        print(message, end="", file=sys.stderr)
    for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
        try:
            stream.flush()
        except OSError:  # Python would try again as it exits, and then change the status
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(status)
