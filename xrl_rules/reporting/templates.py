"""Filling in the templates. Every value is escaped, so names stay text."""

from functools import cache
from importlib.resources import files

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from xrl_rules.analysis.size import counted


def source(name: str) -> str:
    return (files("xrl_rules.reporting") / name).read_text(encoding="utf-8")


def filled(name: str, /, **values: object) -> str:
    return _environment().get_template(name).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FunctionLoader(source),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_visible,
    )
    environment.filters["counted"] = counted
    return environment


def _visible(value: object) -> object:
    """A control character could hide or reorder the text around it."""
    if not isinstance(value, str) or isinstance(value, Markup) or value.isprintable():
        return value
    return "".join(c if c.isprintable() or c in "\n\t" else "\ufffd" for c in value.replace("\r\n", "\n"))
