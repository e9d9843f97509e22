"""What the commands have in common: exit statuses, and the options that say what to load."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from xrl_rules.errors import XrlError
from xrl_rules.files import read_text
from xrl_rules.importers.sources import load
from xrl_rules.ir.policy import Policy, Spec
from xrl_rules.language.reader import read_spec

REFUTED, BAD_INPUT, UNDECIDED, INTERNAL_ERROR = 1, 2, 3, 70

Source = Annotated[Path, Argument(help="A .xrl policy, rule text, XML, a saved scikit-learn tree, or module:factory.")]
TrustPickle = Annotated[bool, Option("--trust-pickle", help="Load a pickle or joblib file, which can run any code.")]
Missing = Annotated[
    list[str] | None, Option(metavar="NAME", help="A model's feature that may be missing, or 'all'. Can be repeated.")
]
Dialect = Annotated[str | None, Option(help="Of XML: btcpp3, btcpp4, nav2 or nav2-humble.")]
Nodes = Annotated[
    list[str] | None,
    Option(
        "--node", metavar="TAG=LIKE", help="An unknown XML node behaves like a known one, or 'pass'. Can be repeated."
    ),
]
Stable = Annotated[
    list[str] | None, Option(metavar="KEY", help="A blackboard key that no task writes. Can be repeated.")
]
Constants = Annotated[
    list[str] | None, Option("--constant", metavar="NAME=N", help="A value of a C++ enumeration. Can be repeated.")
]
Tree = Annotated[str | None, Option(metavar="ID", help="The main tree, if the XML names none.")]
Properties = Annotated[
    list[str] | None, Option("--property", "-p", metavar="TEXT", help="A property or an assumption. Can be repeated.")
]
Simplify = Annotated[bool, Option("--simplify", help="Simplify first. The behavior stays the same.")]
Timeout = Annotated[float, Option(min=0.001, max=1e6, metavar="SECONDS", help="The limit for each solver call.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def loaded(source: Path, trust_pickle: bool, missing: list[str] | None, **options: Any) -> Policy:
    return load(source, trust_pickle=trust_pickle, missing=True if missing == ["all"] else missing or None, **options)


def tree_options(
    dialect: str | None,
    nodes: list[str] | None,
    stable: list[str] | None,
    tree: str | None,
    constants: list[str] | None,
) -> dict[str, Any]:
    likes = _pairs("--node", nodes, r".+", "GoalUpdater=pass")
    numbers = {name: float(value) for name, value in _pairs("--constant", constants, r"-?\d{1,15}", "IDLE=0").items()}
    return {
        "dialect": dialect,
        "nodes": likes or None,
        "stable": stable or None,
        "tree": tree,
        "constants": numbers or None,
    }


def _pairs(option: str, texts: list[str] | None, value: str, example: str) -> dict[str, str]:
    for text in (text for text in texts or () if not re.fullmatch(f"[^=]+={value}", text)):
        raise XrlError(f"{option} {text}: expected something like {example}")
    return dict(text.split("=", 1) for text in texts or ())


def spec_texts(file: Path | None, texts: list[str] | None) -> list[tuple[str, str]]:
    return [*([(read_text(file), str(file))] if file else []), *((text, "--property") for text in texts or ())]


def with_spec(policy: Policy, file: Path | None, texts: list[str] | None) -> Policy:
    """A spec that is given takes the place of the policy's own."""
    given = spec_texts(file, texts)
    policy = replace(policy, spec=Spec()) if given else policy
    for text, name in given:
        policy = read_spec(policy, text, name)
    return policy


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
