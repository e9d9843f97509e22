"""Learned policies as rules, behavior trees, pictures and proofs that mean the same thing.

Heavy libraries load on first use.
"""

from xrl_rules.errors import InputError, LimitError, ParseError, UnsupportedError, XrlError
from xrl_rules.exporters import export, save, to_z3
from xrl_rules.exporters.behaviours import to_py_trees
from xrl_rules.importers.behaviours import from_py_trees
from xrl_rules.importers.scikit_learn import from_sklearn
from xrl_rules.importers.sources import load, parse
from xrl_rules.ir.features import Feature
from xrl_rules.ir.policy import Policy
from xrl_rules.ir.size import size
from xrl_rules.proving import verify
from xrl_rules.report import Report, report
from xrl_rules.runner.runner import Runner
from xrl_rules.verify.diff import diff
from xrl_rules.verify.lint import lint
from xrl_rules.verify.repair import repair
from xrl_rules.verify.results import Result, Verdict
from xrl_rules.verify.simplify import simplify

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
