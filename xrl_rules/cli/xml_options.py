"""The options that say how to read a behavior tree, for every command that takes them."""

import re
from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Annotated, Any

from typer import Option

from xrl_rules.cli.signatures import showing
from xrl_rules.errors import XrlError

XmlOptions = dict[str, Any] | None
"""Keywords for `load`."""


def _keywords(
    dialect: Annotated[str | None, Option(help="Of XML: btcpp3, btcpp4, nav2 or nav2-humble.")] = None,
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
) -> XmlOptions:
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


def with_xml_options(command: Callable[..., None]) -> Callable[..., None]:
    """Typer sees these options in place of the parameter `xml`, through which the command gets them."""
    own, options = signature(command), signature(_keywords).parameters

    @wraps(command)
    def gathering(**given: Any) -> None:
        xml = _keywords(**{name: given.pop(name) for name in options})
        command(**given, xml=xml)

    shown = [new for old in own.parameters.values() for new in (options.values() if old.name == "xml" else [old])]
    return showing(gathering, shown)
