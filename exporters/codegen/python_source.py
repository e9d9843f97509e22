"""The parts that both Python exports are put together from."""

import re
from importlib.resources import files
from typing import Any

from xrl_rules.exporters.codegen.generator import INDENT
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.policy import Label
from xrl_rules.language.spelling import number_text

_IMPORT = re.compile(r"^(?:import|from) .*$", re.MULTILINE)


def string(text: str) -> str:
    """A Python literal in double quotes where that is simple, so that users' text can only be text."""
    return f'"{text}"' if text.isprintable() and '"' not in text and "\\" not in text else repr(text)


def label_literal(label: Label | None) -> str:
    return string(label) if isinstance(label, str) else repr(label)


def tuple_literal(labels: tuple[Label, ...]) -> str:
    return f"({', '.join(map(label_literal, labels))}{',' * (len(labels) == 1)})"


def value_literal(feature: Feature, number: float | None) -> str:
    value = None if number is None else number if feature.kind is FeatureType.FLOAT32 else feature.decode(number)
    return number_text(value) if isinstance(value, float) else label_literal(value)


def features_table(features: tuple[Feature, ...]) -> list[str]:
    lines = ["# name: (type or members, least, most, may be missing)", "FEATURES = {"]
    for feature in features:
        kind = tuple_literal(feature.members) if feature.members else string(feature.kind)
        ends = f"{number_text(feature.least)}, {number_text(feature.most)}"
        lines.append(f"{INDENT}{string(feature.name)}: ({kind}, {ends}, {feature.missing}),")
    return [*lines, "}"]


def copied(*modules: str) -> tuple[str, list[str]]:
    """What some modules of this package import from outside it, and their sources without the imports."""
    names = (module.rpartition(".") for module in modules)
    texts = ((files(f"xrl_rules.{package}") / f"{name}.py").read_text("utf-8") for package, _, name in names)
    sources = [re.sub(r"  # (noqa|type):.*", "", text) for text in texts]
    imports = {line for source in sources for line in _IMPORT.findall(source) if "xrl_rules" not in line}
    ordered = sorted(imports, key=lambda line: ("py_trees" in line, line.startswith("from"), line))
    return "\n".join(ordered), [_IMPORT.split(source)[-1].strip() for source in sources]


def controller_class(source: str) -> Any:
    """The `Controller` that an exported module defines."""
    module: dict[str, Any] = {"__name__": "xrl_controller"}
    exec(compile(source, "<export>", "exec"), module)
    return module["Controller"]
