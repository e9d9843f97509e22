"""Printing results to standard output and progress to standard error, and checking the names of output files."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

from xrl_rules.errors import XrlError
from xrl_rules.exporters import export_bytes, format_of
from xrl_rules.files import refuse_overwriting
from xrl_rules.importers.sources import source_files
from xrl_rules.ir.policy import Policy
from xrl_rules.language.spelling import label_text


def progress(message: str) -> None:
    """Print a message to standard error, where it does not mix with the result."""
    print(message, file=sys.stderr)


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[..., None]]:
    """Show a bar on standard error. Yield a function that takes how much is done, and optionally a remark."""
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    remarks = TextColumn("{task.fields[remark]}")
    with Progress(*Progress.get_default_columns(), remarks, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(title, total=total, remark="")
        yield lambda done, remark="": bar.update(task, completed=done, remark=remark)


def print_policy(policy: Policy, format: str = "xrl") -> None:
    """Print an export of the policy, with the same bytes as its file would have."""
    sys.stdout.buffer.write(export_bytes(policy, format))


def print_json(figures: object) -> None:
    """Print dictionaries, lists, numbers and strings as indented JSON."""
    print(json.dumps(figures, indent=2))


def print_verdicts_as_json(verdicts: object) -> None:
    """Print results that may hold fractions, bytes and NumPy values as JSON. NaN and the infinities become null."""
    text = json.dumps(verdicts, default=_json_value)
    print_json(json.loads(text, parse_constant=lambda _: None))


def _json_value(value: Any) -> Any:
    if isinstance(value, Fraction):
        return float(value)
    if isinstance(value, bytes):
        return label_text(value)
    return value.tolist()


def require_suffix(path: Path, suffix: str) -> None:
    """Raise `XrlError` unless the file's name ends in the suffix, in either letter case."""
    if path.suffix.lower() != suffix:
        raise XrlError(f"{path}: this file's name must end in {suffix}")


def protect_source(source: Path, output: Path, format: str | None = None) -> None:
    """Raise `XrlError` if the output would replace a file of the source. Only a `.xrl` file may be rewritten in place.

    The output's `format` follows its suffix, unless it is given.
    """
    format = format or format_of(output, None)
    if format != "xrl" or source.suffix.lower() != ".xrl":
        refuse_overwriting(output, *source_files(source))
