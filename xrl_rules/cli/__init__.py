"""The `xrl` command. Each subcommand parses its arguments, calls the library and prints.

The subcommands are in `commands/`, one file each. This module turns their errors into messages and exit statuses.
"""

import errno
import io
import os
import sys
import traceback
from contextlib import suppress
from typing import NoReturn

import click

from xrl_rules.cli import exit_status
from xrl_rules.cli.commands import app
from xrl_rules.errors import XrlError

_NO_SPACE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def main() -> None:
    """Run the command line in `sys.argv`, and exit with a status from `exit_status`.

    No failure ends with Python's own status, 1, which would read as "refuted".
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        status = _run_command()
        print(end="", flush=True)  # an error in writing must be raised here, and not as Python exits
    except XrlError as error:
        _fail(exit_status.BAD_INPUT, f"error: {error}\n")
    except MemoryError as error:
        error.__traceback__ = error.__context__ = None  # lets go of what filled the memory
        _fail(exit_status.BAD_INPUT, "error: out of memory; the input is too large for what this process may use\n")
    except BrokenPipeError:
        _fail(exit_status.CLOSED_PIPE, "")
    except KeyboardInterrupt:
        _fail(exit_status.INTERRUPTED, "")
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _NO_SPACE_ERRORS:
            _fail(exit_status.BAD_INPUT, f"error: cannot write {error.filename or 'the output'}: {error.strerror}\n")
        _fail(exit_status.INTERNAL_ERROR, traceback.format_exc())
    sys.exit(status)


def _run_command() -> int | str | None:
    """Parse the arguments, run the subcommand, and return its exit status.

    This stands in for Click's `main`, which would answer both Ctrl-C and a closed pipe with the status 1.
    """
    try:
        with app.make_context("xrl", sys.argv[1:]) as context:
            app.invoke(context)
    except click.ClickException as error:
        error.show()
        return exit_status.BAD_INPUT
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except SystemExit as stop:
        if isinstance(stop.__context__, BrokenPipeError):  # Rich turns that into the status 1
            raise stop.__context__ from None
        return stop.code
    return exit_status.DONE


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
