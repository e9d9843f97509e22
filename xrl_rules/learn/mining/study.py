"""The paper's cost-effectiveness ratio, computed from the answers in a user's own study of people."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from xrl_rules.errors import InputError
from xrl_rules.files import AnyPath
from xrl_rules.learn.statistics import Estimate, Rate, estimate, rate
from xrl_rules.tables.sheets import Sheet

SCALES = ("mental", "physical", "temporal", "performance", "effort", "frustration")
WEIGHTS = tuple(f"{scale}_weight" for scale in SCALES)
TOTAL_WEIGHT = 15  # NASA-TLX weighs the scales by comparing each of their 15 pairs


class CostEffectiveness(NamedTuple):
    """The result of a study for one method of explanation, from `rows` rows of answers.

    `understanding` is the percentage of right answers, `effort` the NASA-TLX score from 0 to 100, and `ratio` the first
    divided by the second.
    """

    rows: int
    understanding: Rate
    effort: Estimate
    ratio: float


def cost_effectiveness(path: AnyPath, decimal: str | None = None) -> dict[str, CostEffectiveness]:
    r"""Read a user study from a CSV file, and return each explanation method's understanding per unit of mental effort.

    Each row has the `method` that was shown, the number of `correct` answers and of `questions`, and the six NASA-TLX
    ratings from 0 to 100. The columns `mental_weight` and so on may weigh the ratings. Raises `InputError` if a column
    is absent or a value is out of range.

    >>> from pathlib import Path
    >>> from xrl_rules import mining
    >>> header = "method,correct,questions,mental,physical,temporal,performance,effort,frustration"
    >>> _ = Path("answers.csv").write_text(f"{header}\nrules,8,10,40,40,40,40,40,40\n")
    >>> mining.cost_effectiveness("answers.csv")["rules"].ratio
    2.0
    """
    sheet = Sheet(Path(path), ["method", "correct", "questions", *SCALES, *WEIGHTS], decimal)
    questions = _read_numbers(sheet, "questions", 1, np.inf)
    percent_correct = 100 * _read_numbers(sheet, "correct", 0, questions) / questions
    workload = _nasa_tlx_scores(sheet)
    methods = sheet.labels("method") if "method" in sheet else None
    if methods is None or None in methods:
        raise InputError(f"{path}: each row needs a 'method', which names the explanation that was shown")
    results = {}
    for method in dict.fromkeys(methods):
        rows = methods == method
        if not workload[rows].any():
            raise InputError(f"{path}: every rating of '{method}' is 0, so it has no ratio")
        effort = estimate(workload[rows])
        results[method] = CostEffectiveness(
            rows=int(rows.sum()),
            understanding=rate(percent_correct[rows] / 100).percent(),
            effort=effort,
            ratio=float(percent_correct[rows].mean()) / effort.mean,
        )
    return results


def _nasa_tlx_scores(sheet: Sheet) -> Any:
    """Return the mean of each row's six ratings, weighted if the file has weights."""
    weights = np.ones((len(SCALES), 1))
    if sheet.keys() & WEIGHTS:
        weights = np.array([_read_numbers(sheet, name, 0, len(SCALES) - 1) for name in WEIGHTS])
        wrong_total = weights.sum(axis=0) != TOTAL_WEIGHT
        if wrong_total.any():
            raise InputError(f"{sheet.place(wrong_total.argmax())}: the six weights must add up to {TOTAL_WEIGHT}")
    ratings = np.array([_read_numbers(sheet, name, 0, 100) for name in SCALES])
    return (ratings * weights).sum(axis=0) / weights.sum(axis=0)


def _read_numbers(sheet: Sheet, name: str, least: float, most: Any) -> Any:
    """Return a column whose numbers must be from `least` to `most`, which may have a limit for each row."""
    column = sheet.get(name)
    if column is None or column.dtype != float:
        raise InputError(f"{sheet.path}: there is no column of numbers called '{name}'")
    in_range = (least <= column) & (column <= most)
    if not in_range.all():
        row = in_range.argmin()
        limit = np.broadcast_to(most, len(column))[row]
        raise InputError(f"{sheet.place(row)}: '{name}' is {column[row]:g}, and not from {least} to {limit:g}")
    return column
