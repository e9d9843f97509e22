"""How objects display in a notebook: a policy as a picture, verdicts as a table, and a report as its page.

Each function returns the views of one object, as text by media type.
"""

from html import escape

from xrl_rules.errors import XrlError
from xrl_rules.exporters import export, export_bytes
from xrl_rules.ir.display import views
from xrl_rules.ir.policy import Policy
from xrl_rules.reporting.api import Report
from xrl_rules.verification.results import Result, Results

MAX_LINES = 80


def register_views() -> None:
    """Tell `ir.display` how to show policies, results and reports. It cannot import the code that draws them."""
    views.register(Policy, _policy_views)
    views.register(Results, _results_views)
    views.register(Result, _result_views)
    views.register(Report, _report_views)


def _policy_views(policy: Policy) -> dict[str, str]:
    """Show the policy's picture. If Graphviz cannot draw it, show the start of its text and the reason."""
    from xrl_rules.reporting.templates import render_template

    try:
        picture = export_bytes(policy, "svg").decode()
    except XrlError as error:
        lines = export(policy, "xrl").splitlines()
        if len(lines) > MAX_LINES:
            lines = [*lines[:MAX_LINES], "…"]
        return {"text/html": render_template("undrawn.html", text="\n".join(lines), cause=str(error))}
    return {"image/svg+xml": picture[picture.index("<svg") :]}


def _results_views(results: Results) -> dict[str, str]:
    from xrl_rules.reporting.templates import render_template

    return {"text/html": render_template("verdicts.html", results=results)}


def _result_views(result: Result) -> dict[str, str]:
    return _results_views(Results([result]))


def _report_views(report: Report) -> dict[str, str]:
    """Show the page in a frame, which keeps its style and script apart from the notebook's."""
    attributes = 'sandbox="allow-scripts" style="width:100%;height:42rem;border:0"'
    return {"text/html": f'<iframe srcdoc="{escape(report.html)}" {attributes}></iframe>'}
