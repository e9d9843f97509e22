"""What the commands have in common: exit statuses, and the options that say what to load."""

import csv
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from xrl_rules.errors import XrlError
from xrl_rules.files import read_text
from xrl_rules.ir.policy import Policy
from xrl_rules.language.reader import with_given_spec

REFUTED, BAD_INPUT, UNDECIDED, INTERNAL_ERROR = 1, 2, 3, 70

Source = Annotated[Path, Argument(help="A .xrl policy, rule text, XML, a saved scikit-learn tree, or module:factory.")]
TrustPickle = Annotated[bool, Option("--trust-pickle", help="Load a pickle or joblib file, which can run any code.")]
Missing = Annotated[
    list[str] | None, Option(metavar="NAME", help="A model's feature that may be missing, or 'all'. Can be repeated.")
]
Properties = Annotated[
    list[str] | None, Option("--property", "-p", metavar="TEXT", help="A property or an assumption. Can be repeated.")
]
Simplify = Annotated[bool, Option("--simplify", help="Simplify first. The behavior stays the same.")]
Timeout = Annotated[float, Option(min=0.001, max=1e6, metavar="SECONDS", help="The limit for each solver call.")]
Names = Annotated[str | None, Option(metavar="A,B,...", help="Names for a model, in its own order.")]
Declared = Annotated[
    list[str] | None,
    Option(
        "--feature", metavar="'NAME: TYPE'", help="Declare a feature, as in 'age: int in [0, 120]'. Can be repeated."
    ),
]
Decimal = Annotated[Literal[".", ","] | None, Option(help="The decimal mark, if the file does not show it.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def listed(names: str | None) -> list[str] | None:
    if names is None:
        return None
    return [name.strip() for name in next(csv.reader([" ".join(names.splitlines())], skipinitialspace=True))]


def declared(declarations: list[str] | None) -> dict[str, str] | None:
    domains = {}
    for declaration in declarations or ():
        name, colon, domain = declaration.rpartition(":")
        if not colon:
            raise XrlError(f"--feature {declaration}: expected NAME: TYPE, as in 'age: int in [0, 120]'")
        domains[name.strip().strip("`")] = domain
    return domains or None


def given(**options: Any) -> dict[str, Any]:
    """The options that the user set, so that the library's defaults hold for the rest."""
    return {name: value for name, value in options.items() if value is not None and value is not False}


def refuse(where: str, **options: Any) -> None:
    for name in given(**options):
        raise XrlError(f"--{name.replace('_', '-')} does not apply {where}")


def spec_texts(file: Path | None, texts: list[str] | None) -> list[tuple[str, str]]:
    return [*([(read_text(file), str(file))] if file else []), *((text, "--property") for text in texts or ())]


def with_spec(policy: Policy, file: Path | None, texts: list[str] | None) -> Policy:
    """A spec that is given takes the place of the policy's own."""
    return with_given_spec(policy, spec_texts(file, texts))


def progress(message: str) -> None:
    print(message, file=sys.stderr)


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[..., None]]:
    """Gives a function that takes how much is done, and optionally a remark."""
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    remarks = TextColumn("{task.fields[remark]}")
    with Progress(*Progress.get_default_columns(), remarks, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(title, total=total, remark="")
        yield lambda done, remark="": bar.update(task, completed=done, remark=remark)
