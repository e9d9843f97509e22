"""One module a format. Each is imported when it is first asked for, as some need a heavy library."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xrl_rules.errors import XrlError, did_you_mean
from xrl_rules.exporters.fingerprint import stamped
from xrl_rules.files import AnyPath, write
from xrl_rules.ir.policy import Policy, require_policy
from xrl_rules.language.comments import with_remarks
from xrl_rules.language.printer import policy_text

if TYPE_CHECKING:
    from xrl_rules.exporters.z3_terms import Z3Policy

_MODULES = {
    "rules": "rules",
    "py_trees": "pytrees.writer",
    "python": "codegen.python",
    "c": "codegen.c99",
    "dot": "graphviz",
    "smt2": "smtlib",
    "btcpp": "btcpp.writer",
}
FORMATS = ("xrl", *_MODULES)
PICTURES = ("svg", "png")
_EXTENSIONS = {f".{name}": name for name in (*FORMATS, *PICTURES)} | {
    ".txt": "rules",
    ".py": "py_trees",
    ".gv": "dot",
    ".xml": "btcpp",
}


def export(policy: Policy, format: str) -> str:
    """The policy as "xrl" or "rules" text, a "py_trees" or "python" module, "c", "btcpp" XML, "dot" or "smt2"."""
    require_policy(policy)
    if _known(format, FORMATS) == "xrl":
        return with_remarks(stamped(policy_text(policy), policy), policy.remarks)
    text: str = import_module(f"{__name__}.{_MODULES[format]}").export(policy)
    return text


def save(
    policy: Policy, path: AnyPath, format: str | None = None, *, max_nodes: int | None = None, marked: Any = None
) -> None:
    """Write an export, or an "svg" or "png" picture, whole or not at all. The format follows the extension.

    In a picture, the counterexample of the result `marked` is shown on the nodes that took part.
    """
    ticks = [tick.nodes for tick in marked.counterexample] if marked is not None else []
    write(path, content(policy, format_of(path, format), max_nodes, ticks))


def to_z3(policy: Policy, *, floats: bool = False) -> "Z3Policy":
    """One tick of the policy as Z3 expressions."""
    from xrl_rules.exporters.z3_terms import Z3Policy

    return Z3Policy(policy, floats=floats)


def format_of(path: AnyPath, format: str | None) -> str:
    if format is None and (format := _EXTENSIONS.get(Path(path).suffix.lower())) is None:
        raise XrlError(
            f"{path}: end the name in .xrl, .txt, .py, .c, .xml, .dot, .svg, .png or .smt2, or give the format (--to)"
        )
    return _known(format, (*FORMATS, *PICTURES))


def content(policy: Policy, format: str, max_nodes: int | None = None, ticks: Sequence[dict[int, str]] = ()) -> bytes:
    if _known(format, (*FORMATS, *PICTURES)) not in ("dot", *PICTURES):
        return export(policy, format).encode()
    from xrl_rules.exporters import graphviz

    text = graphviz.export(policy, max_nodes or graphviz.MAX_NODES, ticks)
    return text.encode() if format == "dot" else graphviz.render(text, format)


def _known(format: str, formats: tuple[str, ...]) -> str:
    if format not in formats:
        hint = did_you_mean(format, formats) or "the formats are " + ", ".join(formats)
        raise XrlError(f"unknown format '{format}'; {hint}")
    return format
