"""Testing an export against the policy that it was made from."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from xrl_rules.analysis.places import type_of
from xrl_rules.analysis.state import state_of
from xrl_rules.errors import UnsupportedError
from xrl_rules.exporters import export
from xrl_rules.exporters.btcpp.ports import find_tag
from xrl_rules.exporters.codegen.python_source import controller_class
from xrl_rules.importers.btcpp.tags import BUILT_IN
from xrl_rules.importers.sources import load, parse
from xrl_rules.ir.nodes import Control, descendants
from xrl_rules.ir.policy import Policy, Spec, require_policy
from xrl_rules.testing.assertions import Coverage, assert_agrees
from xrl_rules.testing.subjects.compiled import CompiledC

# The formats that can be tested, each with the words that tell a user how it was.
HOW_TESTED = {
    "python": "ran the module",
    "py_trees": "ran the module in py_trees",
    "c": "compiled it without a warning, and ran it",
    "xrl": "read it back",
    "rules": "read it back",
    "btcpp": "read it back",
}
_CODE_FORMATS = ("python", "c", "py_trees")  # these check their inputs themselves


def why_untestable(policy: Policy, format: str) -> str:
    """Return the reason why the policy's export in this format cannot be tested, or an empty string if it can."""
    if format == "rules" and state_of(policy):
        return "the outline of a tree with state does not read back"
    if format == "btcpp" and not policy.dialect:
        return "XML reads back with other names and types, unless the source was XML too"
    if format not in HOW_TESTED:
        return f"{format} is not something to run"
    return ""


def assert_export_agrees(policy: Policy, format: str, *, ticks: int | None = None) -> Coverage:
    """Export the policy, run the export or read it back, and test that it does as the policy does.

    The test covers the whole domain, whatever the spec assumes, and includes random draws. It returns what it covered.
    Raises `Failure` if the two differ, and `UnsupportedError` for a format that cannot be run.

    >>> import xrl_rules as xrl
    >>> from xrl_rules.testing import assert_export_agrees
    >>> assert_export_agrees(xrl.load("examples/lift.xrl"), "python", ticks=100).rules
    (3, 3)
    """
    __tracebackhide__ = True
    require_policy(policy)
    if reason := why_untestable(policy, format):
        raise UnsupportedError(reason)
    subject = _load_export(policy, format)
    without_spec = replace(policy, spec=Spec())
    return assert_agrees(without_spec, subject, seed=0, refusals=format in _CODE_FORMATS, ticks=ticks)


def _load_export(policy: Policy, format: str) -> Any:
    """Export the policy, and return the export as a subject for `assert_agrees`."""
    if format == "c":
        return CompiledC(policy)
    text = export(policy, format)
    if format in ("python", "py_trees"):
        return controller_class(text)
    if format in ("xrl", "rules"):
        return parse(text)
    stable_keys = [feature.name for feature in policy.features if feature.role == "stable key"]
    with TemporaryDirectory() as folder:
        path = Path(folder, "export.xml")
        path.write_text(text, encoding="utf-8")
        return load(path, dialect=policy.dialect, stable=stable_keys or None, nodes=_custom_nodes(policy) or None)


def _custom_nodes(policy: Policy) -> dict[str, str]:
    """Return the `nodes=` for reading the policy's XML: the known tag that each custom one behaves like."""
    nodes = {}
    for node in descendants(policy.root):
        if isinstance(node, Control) and policy.dialect:
            custom_tag = type_of(node)
            known = find_tag(node, policy.dialect)
            if custom_tag and known and custom_tag not in BUILT_IN:
                nodes[custom_tag] = known.name
    return nodes
