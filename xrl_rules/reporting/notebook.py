"""A policy as a picture, and verdicts as a table, for notebooks."""

from xrl_rules.errors import XrlError
from xrl_rules.exporters import content, export
from xrl_rules.ir.policy import Policy
from xrl_rules.verification.results import Results

MOST_LINES = 80


def policy_views(policy: Policy) -> dict[str, str]:
    """Where Graphviz cannot draw it, the start of its text, and why."""
    from xrl_rules.reporting.templates import filled

    try:
        picture = content(policy, "svg").decode()
    except XrlError as error:
        lines = export(policy, "xrl").splitlines()
        start = "\n".join(lines[:MOST_LINES] + ["…"] * (len(lines) > MOST_LINES))
        return {"text/html": filled("undrawn.html", text=start, cause=str(error))}
    return {"image/svg+xml": picture[picture.index("<svg") :]}


def results_views(results: Results) -> dict[str, str]:
    from xrl_rules.reporting.templates import filled

    return {"text/html": filled("verdicts.html", results=results)}
