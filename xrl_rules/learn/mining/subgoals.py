"""Candidates for a subgoal: tests that come true during a trajectory, and stay true."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrl_rules.ir.conditions import Compare, Flag, IsMissing, Not
from xrl_rules.ir.features import FeatureType
from xrl_rules.language.printer import literal_text
from xrl_rules.learn.trees.columns import Columns, Cut
from xrl_rules.learn.trees.oblique import central

THRESHOLDS = 12
SUPPORT, LEAST_RUNS = 0.2, 4  # the share of the runs, and the number, that must reach a subgoal
LASTING = 0.8  # of the runs in which it ever holds, the share in which it comes true once and for all

_WORDS = {"<": "below", "<=": "at most", ">": "above", ">=": "at least", "==": "is", "!=": "is not"}


class Subgoal(NamedTuple):
    """It is reached where the cut `holds`, or where it does not.

    `steps` has, for each run, the row whose action first reaches it, or -1. `impact` is the mean of those steps'.
    """

    cut: Cut
    holds: bool
    steps: NDArray[np.intp]
    impact: float

    def reached(self, values: NDArray[Any]) -> Any:
        return self.cut.holds(values) == self.holds


def ranked(columns: Columns, values: NDArray[Any], run: NDArray[np.intp], impact: NDArray[Any]) -> list[Subgoal]:
    """By the paper's equation 2, highest first. `run` numbers each row's unbroken stretch of a trajectory, from 0."""
    runs, within, found = int(run[-1]) + 1, np.diff(run) == 0, []
    for cut in _cuts(columns, values):
        truth = cut.holds(values)
        changes = np.flatnonzero((truth[1:] != truth[:-1]) & within)
        once = np.bincount(run[changes], minlength=runs) == 1
        for holds in (True, False):
            arrivals = changes[truth[changes + 1] == holds]
            members, first = np.unique(run[arrivals], return_index=True)
            ever = np.count_nonzero(np.bincount(run, truth == holds))
            if len(members) >= max(SUPPORT * runs, LEAST_RUNS) and once[members].sum() >= LASTING * ever:
                steps = np.full(runs, -1)
                steps[members] = arrivals[first]
                found.append(Subgoal(cut, holds, steps, float(impact[arrivals[first]].mean())))
    return sorted(found, key=lambda subgoal: (-subgoal.impact, subgoal.cut.terms[0][1] in columns.numbers))


def _cuts(columns: Columns, values: NDArray[Any]) -> Iterator[Cut]:
    for at, feature in enumerate(columns.features):
        known = values[:, at][~np.isnan(values[:, at])]
        if len(marks := np.unique(known)) > THRESHOLDS:
            marks = np.unique(np.quantile(known, np.linspace(0, 1, THRESHOLDS + 1), method="lower"))
        for low, high in pairwise(marks.tolist()):
            yield Cut(((1.0, at),), low if feature.whole else feature.stored(central(low, high)))


def in_words(columns: Columns, subgoal: Subgoal) -> str:
    feature, test = columns.declared(subgoal.cut), columns.test(subgoal.cut, subgoal.holds)
    name, negated = feature.name.replace("_", " "), isinstance(test, Not)
    match test.operand if isinstance(test, Not) else test:
        case Compare(_, operator, value) if feature.kind is not FeatureType.BOOL:
            return f"{name} {'not ' * negated}{_WORDS[operator]} {literal_text(feature, value)}"
        case IsMissing():
            return f"{name} is {'known' if negated else 'missing'}"
        case Flag() if subgoal.holds:
            return name
    return name if subgoal.holds else f"not {name}"
