"""Rendering this package's Jinja templates. Every value is escaped, so a user's names can only ever be text."""

from functools import cache
from importlib.resources import files

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from xrl_rules.analysis.size import count_text


def read_resource(name: str) -> str:
    """Return the text of one of this package's HTML, CSS or JavaScript files."""
    return (files("xrl_rules.reporting") / name).read_text(encoding="utf-8")


def render_template(name: str, /, **values: object) -> str:
    """Return the HTML that the template of this file name makes of the values."""
    return _environment().get_template(name).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FunctionLoader(read_resource),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_replace_control_characters,
    )
    environment.filters["counted"] = count_text
    return environment


def _replace_control_characters(value: object) -> object:
    """Put a visible mark in place of each control character, which could hide or reorder the text around it."""
    if not isinstance(value, str) or isinstance(value, Markup) or value.isprintable():
        return value
    text = value.replace("\r\n", "\n")
    return "".join(character if character.isprintable() or character in "\n\t" else "\ufffd" for character in text)
