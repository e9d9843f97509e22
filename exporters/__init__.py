"""Writing a policy in other formats: text, code, XML, pictures and formulas.

Each format has a module or a folder. It is imported on first use, as some formats need a heavy library.
"""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xrl_rules.errors import XrlError, did_you_mean
from xrl_rules.exporters.fingerprint import with_stamp
from xrl_rules.files import AnyPath, write
from xrl_rules.ir.policy import Policy, require_policy
from xrl_rules.language.comments import with_remarks
from xrl_rules.language.printer import policy_text

if TYPE_CHECKING:
    from xrl_rules.exporters.z3_terms import Z3Policy

# Each of these modules has a function `export(policy) -> str`.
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
_FILE_FORMATS = (*FORMATS, *PICTURES)
_EXTENSIONS = {f".{name}": name for name in _FILE_FORMATS} | {
    ".txt": "rules",
    ".py": "py_trees",
    ".gv": "dot",
    ".xml": "btcpp",
}


def export(policy: Policy, format: str) -> str:
    """Return the policy as text in one of these formats.

    - "xrl": the policy language, which loads back without loss
    - "rules": one IF-THEN rule for each leaf
    - "py_trees": a Python module that builds a py_trees behavior tree
    - "python": a Python module that needs only the standard library
    - "c": one C99 file
    - "btcpp": BehaviorTree.CPP XML
    - "dot": a Graphviz graph
    - "smt2": an SMT-LIB script that checks the policy's properties

    Raises XrlError for an unknown format, and UnsupportedError if the format cannot express the policy.

    >>> import xrl_rules as xrl
    >>> policy = xrl.parse("feature gap: int; if gap < 2 { brake } else { cruise }")
    >>> print(xrl.export(policy, "rules"))
    xrl 1
    ...
    IF gap < 2 THEN action = brake.  # rule 1
    ELSE action = cruise.  # rule 2
    <BLANKLINE>
    """
    require_policy(policy)
    _require_known(format, FORMATS)
    if format == "xrl":
        return with_remarks(with_stamp(policy_text(policy), policy), policy.remarks)
    module = import_module(f"{__name__}.{_MODULES[format]}")
    text: str = module.export(policy)
    return text


def save(
    policy: Policy, path: AnyPath, format: str | None = None, *, max_nodes: int | None = None, marked: Any = None
) -> None:
    """Write the policy to a file. If that fails, any earlier file of that name stays as it was.

    `format` is any that `export` takes, or "svg" or "png" for a picture. By default it follows the file's extension.
    A picture folds its deepest subtrees to stay within `max_nodes`. If `marked` is a result of `verify`, the picture
    highlights the nodes that took part in that result's counterexample.

    Raises XrlError if the format is unknown or cannot express the policy, or if the file cannot be written.

    >>> import xrl_rules as xrl
    >>> policy = xrl.parse("feature gap: int; if gap < 2 { brake } else { cruise }")
    >>> xrl.save(policy, "follow.xrl")
    >>> xrl.load("follow.xrl").actions
    ('brake', 'cruise')
    """
    ticks = [] if marked is None else [tick.nodes for tick in marked.counterexample]
    write(path, export_bytes(policy, format_of(path, format), max_nodes, ticks))


def to_z3(policy: Policy, *, floats: bool = False) -> "Z3Policy":
    """Return one tick of the policy as Z3 expressions, for queries of your own.

    Add the result's `constraints` to a solver, then ask about its `inputs` and its `action`. With `floats`, every
    number is an IEEE float, which is slower but allows any arithmetic in a test. Raises UnsupportedError for a
    policy with state.

    >>> import z3
    >>> import xrl_rules as xrl
    >>> terms = xrl.to_z3(xrl.parse("feature gap: int; if gap < 2 { brake } else { cruise }"))
    >>> z3.Solver().check(terms.constraints, terms.test("gap == 0 and action == cruise"))
    unsat
    """
    from xrl_rules.exporters.z3_terms import Z3Policy

    return Z3Policy(policy, floats=floats)


def format_of(path: AnyPath, format: str | None) -> str:
    """Return the format to write a file in: `format` if it is given, else the one that the file's extension stands for.

    Raises XrlError if the format or the extension is unknown.
    """
    if format is None:
        format = _EXTENSIONS.get(Path(path).suffix.lower())
    if format is None:
        raise XrlError(
            f"{path}: end the name in .xrl, .txt, .py, .c, .xml, .dot, .svg, .png or .smt2, or give the format (--to)"
        )
    _require_known(format, _FILE_FORMATS)
    return format


def export_bytes(
    policy: Policy, format: str, max_nodes: int | None = None, ticks: Sequence[dict[int, str]] = ()
) -> bytes:
    """Return the bytes of a file that holds the policy in a text format or as a picture.

    `max_nodes` and `ticks` apply only to "dot" and to pictures. `ticks` is a counterexample to highlight: for each
    tick, what happened to each node, by the node's number. Raises XrlError for an unknown format.
    """
    _require_known(format, _FILE_FORMATS)
    if format != "dot" and format not in PICTURES:
        return export(policy, format).encode()
    from xrl_rules.exporters import graphviz, pictures

    text = graphviz.export(policy, max_nodes or graphviz.MAX_NODES, ticks)
    return text.encode() if format == "dot" else pictures.render(text, format)


def _require_known(format: str, formats: tuple[str, ...]) -> None:
    if format not in formats:
        hint = did_you_mean(format, formats) or "the formats are " + ", ".join(formats)
        raise XrlError(f"unknown format '{format}'; {hint}")
