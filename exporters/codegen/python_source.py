"""What the "python" and the "py_trees" export share: Python literals, and copying source code into a module."""

import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from xrl_rules.exporters.codegen.source_text import INDENT
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.policy import Label
from xrl_rules.language.spelling import number_text

_IMPORT = re.compile(r"^(?:import|from) .*$", re.MULTILINE)
_LINTER_COMMENT = re.compile(r"  # (noqa|type):.*")
_TYPE_CHECKING_IMPORT = re.compile(r"^if TYPE_CHECKING:\n(?: +.*\n)+|\bTYPE_CHECKING, ", re.MULTILINE)


def string_literal(text: str) -> str:
    """Return a Python literal for any text, in double quotes unless the text needs escapes."""
    is_plain = text.isprintable() and '"' not in text and "\\" not in text
    return f'"{text}"' if is_plain else repr(text)


def label_literal(label: Label | None) -> str:
    """Return a Python literal for an action's label or for None."""
    return string_literal(label) if isinstance(label, str) else repr(label)


def tuple_literal(labels: tuple[Label, ...]) -> str:
    """Return a Python literal for a tuple of labels or texts."""
    items = ", ".join(map(label_literal, labels))
    return f"({items},)" if len(labels) == 1 else f"({items})"


def list_literal(items: Iterable[str]) -> str:
    """Return a Python list of items that are already source code."""
    return f"[{', '.join(items)}]"


def dict_literal(entries: Iterable[tuple[str, str]]) -> str:
    """Return a Python dict of pairs, each a key as plain text and a value that is already source code."""
    return "{" + ", ".join(f"{string_literal(key)}: {value}" for key, value in entries) + "}"


def value_literal(feature: Feature, number: float | None) -> str:
    """Return a Python literal for a feature's value as a user would give it, such as a member's name for its index."""
    if number is None:
        return "None"
    value = number if feature.kind is FeatureType.FLOAT32 else feature.decode(number)
    return number_text(value) if isinstance(value, float) else label_literal(value)


def features_table(features: tuple[Feature, ...]) -> list[str]:
    """Return the lines that define `FEATURES`, the table against which an exported module checks its inputs."""
    lines = ["# name: (type or members, least, most, may be missing)", "FEATURES = {"]
    for feature in features:
        kind = tuple_literal(feature.members) if feature.members else string_literal(feature.kind)
        bounds = f"{number_text(feature.least)}, {number_text(feature.most)}"
        lines.append(f"{INDENT}{string_literal(feature.name)}: ({kind}, {bounds}, {feature.missing}),")
    return [*lines, "}"]


class RuntimeSource(NamedTuple):
    """Source code to copy into an export: one block of all its imports, and each module's code after its imports."""

    imports: str
    bodies: tuple[str, ...]


@cache
def runtime_source(modules: tuple[str, ...]) -> RuntimeSource:
    """Return the source of some modules of xrl_rules, such as "runner.splitmix", ready to be joined into one file.

    The modules may import each other, and nothing else of xrl_rules. Each import must fit on one line.
    """
    sources = [_read_module(module) for module in modules]
    imports = {line for source in sources for line in _IMPORT.findall(source) if "xrl_rules" not in line}
    ordered = sorted(imports, key=lambda line: ("py_trees" in line, line.startswith("from"), line))
    bodies = tuple(_IMPORT.split(source)[-1].strip() for source in sources)
    return RuntimeSource("\n".join(ordered), bodies)


def _read_module(module: str) -> str:
    """Return a module's source, without what is there only for the linter and the type checker."""
    package, _, name = module.rpartition(".")
    source = (files(f"xrl_rules.{package}") / f"{name}.py").read_text("utf-8")
    return _TYPE_CHECKING_IMPORT.sub("", _LINTER_COMMENT.sub("", source))


def controller_class(source: str) -> Any:
    """Execute the text of a "python" or "py_trees" export, and return the class `Controller` that it defines."""
    namespace: dict[str, Any] = {"__name__": "xrl_controller"}
    exec(compile(source, "<export>", "exec"), namespace)
    return namespace["Controller"]
