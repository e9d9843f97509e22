"""The paper's cost-effectiveness ratio, from the answers in a user's own study."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from xrl_rules.errors import InputError
from xrl_rules.files import AnyPath
from xrl_rules.learn.statistics import Estimate, Rate, estimate, rate
from xrl_rules.tables.sheets import Sheet

SCALES = ("mental", "physical", "temporal", "performance", "effort", "frustration")
WEIGHTS = tuple(f"{scale}_weight" for scale in SCALES)
PAIRS = 15  # of scales, which NASA-TLX compares to weigh them


class Finding(NamedTuple):
    """`understanding` is the percentage of right answers, and `effort` the NASA-TLX score from 0 to 100."""

    rows: int
    understanding: Rate
    effort: Estimate
    ratio: float


def cost_effectiveness(path: AnyPath, decimal: str | None = None) -> dict[str, Finding]:
    """For each `method` in a CSV file with `correct`, `questions`, the six scales and, optionally, their weights."""
    table = Sheet(Path(path), ["method", "correct", "questions", *SCALES, *WEIGHTS], decimal)

    def numbers(name: str, least: float, most: Any) -> Any:
        if name not in table or (column := table[name]).dtype != float:
            raise InputError(f"{path}: there is no column of numbers called '{name}'")
        for row in np.flatnonzero(~((least <= column) & (column <= most))):
            limit = np.broadcast_to(most, len(column))[row]
            raise InputError(f"{table.place(row)}: '{name}' is {column[row]:g}, and not from {least} to {limit:g}")
        return column

    questions = numbers("questions", 1, np.inf)
    understanding, weights = 100 * numbers("correct", 0, questions) / questions, np.ones((len(SCALES), 1))
    if table.keys() & WEIGHTS:
        weights = np.array([numbers(name, 0, len(SCALES) - 1) for name in WEIGHTS])
        for row in np.flatnonzero(weights.sum(axis=0) != PAIRS):
            raise InputError(f"{table.place(row)}: the six weights must add up to {PAIRS}")
    effort = (np.array([numbers(name, 0, 100) for name in SCALES]) * weights).sum(axis=0) / weights.sum(axis=0)
    if "method" not in table or None in (methods := table.labels("method")):
        raise InputError(f"{path}: each row needs a 'method', which names the explanation that was shown")
    findings = {}
    for method in dict.fromkeys(methods):
        own = methods == method
        if not effort[own].any():
            raise InputError(f"{path}: every rating of '{method}' is 0, so it has no ratio")
        gain = rate(understanding[own] / 100).percent()
        cost = estimate(effort[own])
        findings[method] = Finding(int(own.sum()), gain, cost, float(understanding[own].mean()) / cost.mean)
    return findings
