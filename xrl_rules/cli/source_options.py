"""The options that say how to read a source. Every command that takes a source has them all."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from inspect import signature
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from xrl_rules.cli.shared import Declared, Missing, Names, TrustPickle, declared, listed
from xrl_rules.cli.signatures import showing
from xrl_rules.errors import XrlError
from xrl_rules.importers.sources import kind_of_source, load
from xrl_rules.ir.policy import Policy


@dataclass(frozen=True, slots=True)
class Loader:
    """Loads sources with the options that the user gave."""

    trust_pickle: bool
    options: dict[str, Any]

    def load(self, source: Path) -> Policy:
        return load(source, trust_pickle=self.trust_pickle, **self.options)

    def load_beside(self, source: Path, other: Path) -> Policy:
        """Load one of two sources, without the options that apply only to the other."""
        for_the_other = kind_of_source(other).options - kind_of_source(source).options
        options = {name: value for name, value in self.options.items() if name not in for_the_other}
        return load(source, trust_pickle=self.trust_pickle, **options)


def _loader(
    feature_names: Names = None,
    action_names: Names = None,
    feature: Declared = None,
    missing: Missing = None,
    dialect: Annotated[
        str | None, Option(help="Of XML: btcpp3, btcpp4, nav2, nav2-kilted, nav2-jazzy or nav2-humble.")
    ] = None,
    nodes: Annotated[
        list[str] | None,
        Option(
            "--node",
            metavar="TAG=LIKE",
            help="An unknown XML node behaves like a known one, or 'pass'. Can be repeated.",
        ),
    ] = None,
    stable: Annotated[
        list[str] | None, Option(metavar="KEY", help="A blackboard key that no task writes. Can be repeated.")
    ] = None,
    tree: Annotated[str | None, Option(metavar="ID", help="The main tree, if the XML names none.")] = None,
    constants: Annotated[
        list[str] | None, Option("--constant", metavar="NAME=N", help="A value of a C++ enumeration. Can be repeated.")
    ] = None,
    trust_pickle: TrustPickle = False,
) -> Loader:
    likes = _pairs("--node", nodes, r".+", "GoalUpdater=pass")
    numbers = {name: float(value) for name, value in _pairs("--constant", constants, r"-?\d{1,15}", "IDLE=0").items()}
    options = {
        "feature_names": listed(feature_names),
        "action_names": listed(action_names),
        "features": declared(feature),
        "missing": True if missing == ["all"] else missing or None,
        "dialect": dialect,
        "nodes": likes or None,
        "stable": stable or None,
        "tree": tree,
        "constants": numbers or None,
    }
    return Loader(trust_pickle, options)


def _pairs(option: str, texts: list[str] | None, value: str, example: str) -> dict[str, str]:
    for text in (text for text in texts or () if not re.fullmatch(f"[^=]+={value}", text)):
        raise XrlError(f"{option} {text}: expected something like {example}")
    return dict(text.split("=", 1) for text in texts or ())


def with_source_options(command: Callable[..., None]) -> Callable[..., None]:
    """Typer sees these options in place of the command's keyword `loader`, through which it gets them."""
    options = signature(_loader).parameters
    own = [parameter for parameter in signature(command).parameters.values() if parameter.name != "loader"]

    @wraps(command)
    def gathering(**given: Any) -> None:
        loader = _loader(**{name: given.pop(name) for name in options})
        command(**given, loader=loader)

    return showing(gathering, [*own, *options.values()])
