"""`xrl study`: score the answers from a user study."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from xrl_rules.cli import options
from xrl_rules.cli.output import print_json

if TYPE_CHECKING:
    from xrl_rules.learn.mining.study import CostEffectiveness

_HEADER = ["method", "rows", "understanding %", "mental effort", "cost-effectiveness"]


@click.command()
@click.argument(
    "answers", type=options.PATH, help="A CSV file: method, correct, questions and the six NASA-TLX scales."
)
@options.decimal
@options.as_json
def study(answers: Path, decimal: str | None, as_json: bool) -> None:
    """Give the cost-effectiveness of each explanation in a study of your own."""
    from xrl_rules.learn.mining.study import cost_effectiveness
    from xrl_rules.learn.statistics import format_table

    findings = cost_effectiveness(answers, decimal)
    if as_json:
        print_json({method: _figures(finding) for method, finding in findings.items()})
    else:
        rows = [[method, *_cells(finding)] for method, finding in findings.items()]
        print(format_table([_HEADER, *rows]))


def _figures(finding: "CostEffectiveness") -> dict[str, Any]:
    return {
        "rows": finding.rows,
        **finding.understanding.as_dict("understanding"),
        **finding.effort.as_dict("effort"),
        "ratio": finding.ratio,
    }


def _cells(finding: "CostEffectiveness") -> list[str]:
    return [str(finding.rows), finding.understanding.text(1), finding.effort.text(1), f"{finding.ratio:.2f}"]
