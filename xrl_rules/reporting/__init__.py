"""The reviewer's report: one HTML file with a policy's rules, tree, proofs and figures.

Importing this package also makes policies, verdicts and reports display themselves in notebooks.
"""

from xrl_rules.reporting.api import Report, report, report_texts
from xrl_rules.reporting.notebook import register_views

__all__ = ["Report", "report", "report_texts"]

register_views()
