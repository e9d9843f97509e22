"""Running an export against its source."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from xrl_rules.analysis.state import state_of
from xrl_rules.errors import UnsupportedError
from xrl_rules.exporters import export
from xrl_rules.exporters.codegen.python_source import controller_class
from xrl_rules.importers.sources import load, parse
from xrl_rules.ir.policy import Policy, Spec, require_policy
from xrl_rules.testing.assertions import Coverage, assert_agrees
from xrl_rules.testing.subjects.compiled import CompiledC

HOW = {
    "python": "ran the module",
    "py_trees": "ran the module in py_trees",
    "c": "compiled it without a warning, and ran it",
    "xrl": "read it back",
    "rules": "read it back",
    "btcpp": "read it back",
}


def obstacle(policy: Policy, format: str) -> str:
    """Why an export in this format cannot be run against the policy; or nothing."""
    if format == "rules" and state_of(policy):
        return "the outline of a tree with state does not read back"
    if format == "btcpp" and not policy.dialect:
        return "XML reads back with other names and types, unless the source was XML too"
    return "" if format in HOW else f"{format} is not something to run"


def assert_export_agrees(policy: Policy, format: str, *, ticks: int | None = None) -> Coverage:
    """The export, when it is run or read back, does as the policy does: on the whole domain, draws included."""
    __tracebackhide__ = True
    require_policy(policy)
    if reason := obstacle(policy, format):
        raise UnsupportedError(reason)
    bare, subject = replace(policy, spec=Spec()), _running(policy, format)
    return assert_agrees(bare, subject, seed=0, refusals=format in ("python", "c", "py_trees"), ticks=ticks)


def _running(policy: Policy, format: str) -> Any:
    if format == "c":
        return CompiledC(policy)
    text = export(policy, format)
    if format != "btcpp":
        return parse(text) if format in ("xrl", "rules") else controller_class(text)
    with TemporaryDirectory() as folder:
        (path := Path(folder, "export.xml")).write_text(text, encoding="utf-8")
        stable = [feature.name for feature in policy.features if feature.role == "stable key"]
        return load(path, dialect=policy.dialect, stable=stable or None)
