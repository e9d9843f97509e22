"""One module a format. Each is imported when it is first asked for, as some need a heavy library."""

from importlib import import_module

from xrl_rules.errors import XrlError, did_you_mean
from xrl_rules.ir.policy import Policy
from xrl_rules.language.printer import policy_text

_MODULES = {"rules": "rules", "py_trees": "behaviours", "dot": "graphviz", "smt2": "smtlib"}
FORMATS = ("xrl", *_MODULES)


def export(policy: Policy, format: str) -> str:
    """The policy as "xrl" or "rules" text, a "py_trees" module, a "dot" graph or an "smt2" script."""
    if format == "xrl":
        return policy_text(policy)
    if format not in _MODULES:
        hint = did_you_mean(format, FORMATS) or "the formats are " + ", ".join(FORMATS)
        raise XrlError(f"unknown format '{format}'; {hint}")
    text: str = import_module(f"{__name__}.{_MODULES[format]}").export(policy)
    return text
