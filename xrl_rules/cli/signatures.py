"""Options that several commands share, without repeating them in each signature."""

from collections.abc import Callable
from inspect import Parameter, Signature


def showing(command: Callable[..., None], parameters: list[Parameter]) -> Callable[..., None]:
    """The command, which Typer now takes to have these parameters."""
    vars(command)["__signature__"] = Signature(parameters)
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command
