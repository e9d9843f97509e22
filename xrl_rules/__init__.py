"""Learned policies as rules, behavior trees, pictures and proofs that mean the same thing.

Heavy libraries load on first use.
"""

from xrl_rules.analysis.size import size
from xrl_rules.errors import InputError, LimitError, ParseError, UnsupportedError, XrlError
from xrl_rules.exporters import export, save, to_z3
from xrl_rules.exporters.pytrees.writer import to_py_trees
from xrl_rules.importers.pytrees.reader import from_py_trees
from xrl_rules.importers.sklearn.reader import from_sklearn
from xrl_rules.importers.sources import load, parse
from xrl_rules.ir.features import Feature
from xrl_rules.ir.policy import Policy
from xrl_rules.proving import verify
from xrl_rules.repairing import repair
from xrl_rules.reporting import Report, report
from xrl_rules.runner.runner import Runner
from xrl_rules.transforms.simplify.api import simplify
from xrl_rules.verification.diff import diff
from xrl_rules.verification.lint import lint
from xrl_rules.verification.results import Result, Verdict

__all__ = [
    "Feature",
    "InputError",
    "LimitError",
    "ParseError",
    "Policy",
    "Report",
    "Result",
    "Runner",
    "UnsupportedError",
    "Verdict",
    "XrlError",
    "diff",
    "export",
    "from_py_trees",
    "from_sklearn",
    "lint",
    "load",
    "parse",
    "repair",
    "report",
    "save",
    "simplify",
    "size",
    "to_py_trees",
    "to_z3",
    "verify",
]
