"""The arguments and options that several commands share, as Click decorators."""

import csv
import math
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Any

import click

from xrl_rules.cli.loader import Loader
from xrl_rules.errors import XrlError
from xrl_rules.verification.worlds.base import TICKS, TIMEOUT

Callback = Callable[..., None]

PATH = click.Path(path_type=Path)
POSITIVE = click.IntRange(min=1)


class NumberRange(click.FloatRange):
    """A range of floats that also refuses NaN, which Click's own range lets through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


FRACTION = NumberRange(0, 1)


def _split_names(context: click.Context, option: click.Parameter, text: str | None) -> list[str] | None:
    """Split a list of names at its commas. A name that holds a comma is in double quotes, as in CSV."""
    if text is None:
        return None
    one_line = " ".join(text.splitlines())
    names = next(csv.reader([one_line], skipinitialspace=True))
    return [name.strip() for name in names]


def _parse_declarations(
    context: click.Context, option: click.Parameter, declarations: tuple[str, ...]
) -> dict[str, str] | None:
    """Turn each `NAME: TYPE` into an entry of a dictionary. Return None if there are no declarations."""
    domains = {}
    for declaration in declarations:
        name, colon, domain = declaration.rpartition(":")
        if not colon:
            raise XrlError(f"--feature {declaration}: expected NAME: TYPE, as in 'age: int in [0, 120]'")
        domains[name.strip().strip("`")] = domain
    return domains or None


def output(help: str, default: Path | None = None) -> Callable[[Callback], Callback]:
    """Make the option `-o`, with the command's own help text and default."""
    return click.option("--output", "-o", type=PATH, default=default, show_default=default is not None, help=help)


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
decimal = click.option("--decimal", type=click.Choice(".,"), help="The decimal mark, if the file does not show it.")
seed = click.option(
    "--seed", type=click.IntRange(0, 2**62), default=0, show_default=True, help="The same seed gives the same result."
)
simplify = click.option(
    "--simplify", "simplify_first", is_flag=True, help="Simplify first. The behavior stays the same."
)

# Proofs

spec_argument = click.argument(
    "spec", type=PATH, required=False, help="A spec file. Without one or -p, the policy's own spec."
)
spec_to_meet = click.option("--spec", type=PATH, help="A spec that the result must meet. It is repaired and proved.")
properties = click.option(
    "--property",
    "-p",
    "properties",
    metavar="TEXT",
    multiple=True,
    help="A property or an assumption. Can be repeated.",
)
world = click.option("--world", metavar="NAME_OR_FILE", help="mapf, or a file that describes a world.")
world_to_shield_in = click.option("--world", metavar="FILE", help="A world in which a shield keeps the result safe.")
world_env = click.option(
    "--env",
    metavar="ID",
    help="A Gymnasium id, or module:name. Its transition table is the world, or --world is tested against it.",
)
timeout = click.option(
    "--timeout",
    type=NumberRange(0.001, 1e6),
    default=TIMEOUT,
    show_default=True,
    metavar="SECONDS",
    help="The limit for each solver call, and for each listing of states.",
)
ticks = click.option(
    "--ticks",
    type=POSITIVE,
    default=TICKS,
    show_default=True,
    help="The longest run to search where no proof is found.",
)

# Models

feature_names = click.option(
    "--feature-names", metavar="A,B,...", callback=_split_names, help="Names for a model's inputs, in its own order."
)
action_names = click.option(
    "--action-names", metavar="A,B,...", callback=_split_names, help="Names for a model's outputs, in its own order."
)
features = click.option(
    "--feature",
    "features",
    metavar="'NAME: TYPE'",
    multiple=True,
    callback=_parse_declarations,
    help="Declare a feature, as in 'age: int in [0, 120]'. Can be repeated.",
)
trust_pickle = click.option(
    "--trust-pickle", is_flag=True, help="Load a pickle or joblib file, which can run any code."
)

# Playing and learning

AGENT_HELP = "A policy, a saved model or its weights, module:name, or 'teacher' for the shipped one."

env = click.option("--env", metavar="ID", help="A Gymnasium id, or module:name. Without it, path finding.")
normalization = click.option(
    "--normalization", type=PATH, help="The VecNormalize file of a Stable-Baselines3 model, or 'none'."
)
terms = click.option("--terms", type=click.IntRange(1, 8), help="The most features that a test may add up.")
instances = click.option("--instances", type=PATH, help="An .npz, .scen or .map file; else maps are generated.")
scenario_map = click.option("--map", type=PATH, help="The map of a .scen file, if it is not beside it.")

# Sources

SOURCE_HELP = "A .xrl policy, rule text, XML, a saved scikit-learn tree, or module:factory."

source = click.argument("source", type=PATH, help=SOURCE_HELP)


def loader(command: Callback) -> Callback:
    """Add the options that say how to read a source. The command gets them as one argument, `loader`."""

    @feature_names
    @action_names
    @features
    @click.option(
        "--missing",
        metavar="NAME",
        multiple=True,
        help="A model's feature that may be missing, or 'all'. Can be repeated.",
    )
    @click.option("--dialect", help="Of XML: btcpp3, btcpp4, nav2, nav2-kilted, nav2-jazzy or nav2-humble.")
    @click.option(
        "--node",
        "nodes",
        metavar="TAG=LIKE",
        multiple=True,
        help="An unknown XML node behaves like a known one, or 'pass'. Can be repeated.",
    )
    @click.option(
        "--stable", metavar="KEY", multiple=True, help="A blackboard key that no task writes. Can be repeated."
    )
    @click.option("--tree", metavar="ID", help="The main tree, if the XML names none.")
    @click.option(
        "--constant",
        "constants",
        metavar="NAME=N",
        multiple=True,
        help="A value of a C++ enumeration. Can be repeated.",
    )
    @trust_pickle
    @wraps(command)
    def run_with_loader(**arguments: Any) -> None:
        settings = {field.name: arguments.pop(field.name) for field in fields(Loader)}
        command(**arguments, loader=Loader(**settings))

    return run_with_loader


def workers(command: Callback) -> Callback:
    """Add `--workers` and `--cluster`, and run the command inside `parallel.workers`. The command sees neither."""

    @click.option("--workers", type=POSITIVE, help="The most processes to use. By default one for each core.")
    @click.option("--cluster", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
    @wraps(command)
    def run_with_workers(workers: int | None, cluster: str | None, **arguments: Any) -> None:
        from xrl_rules import parallel

        with parallel.workers(workers, cluster=cluster):
            command(**arguments)

    return run_with_workers
