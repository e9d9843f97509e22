"""Finding candidates for a subgoal: tests that come true during a trajectory, and stay true."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrl_rules.ir.conditions import Compare, IsMissing, Not
from xrl_rules.ir.features import FeatureType
from xrl_rules.language.condition_text import literal_text
from xrl_rules.learn.trees.columns import ColumnEncoder, Split
from xrl_rules.learn.trees.rounding import shortest_near_middle

MAX_THRESHOLDS = 12  # to try for each column
MIN_SUPPORT = 0.2  # the share of the runs that must reach a subgoal
MIN_RUNS = 4  # and their number
MIN_LASTING_SHARE = 0.8  # of the runs in which a subgoal ever holds, those in which it comes true once and for all

_OPERATOR_WORDS = {"<": "below", "<=": "at most", ">": "above", ">=": "at least", "==": "is", "!=": "is not"}


class Subgoal(NamedTuple):
    """A state to reach: one in which a test on one column, `split`, has the truth value `holds`.

    `steps` has, for each run, the row whose action first reaches the subgoal, or -1 if none does. `impact` is the mean
    impact of those steps.
    """

    split: Split
    holds: bool
    steps: NDArray[np.intp]
    impact: float

    def is_reached(self, values: NDArray[Any]) -> Any:
        """Return, for each row of encoded observations, whether the subgoal is reached there."""
        return self.split.holds(values) == self.holds


def find_subgoals(
    columns: ColumnEncoder, values: NDArray[Any], run: NDArray[np.intp], impact: NDArray[Any]
) -> list[Subgoal]:
    """Return the tests that come true and stay true in enough runs, highest impact first (the paper's equation 2).

    A run is an unbroken stretch of one trajectory. `run` gives the number of each row's run, from 0, and `impact` the
    impact of each row's step. Among equals, a bool or a member of an enumeration comes before a threshold.
    """
    run_count = int(run[-1]) + 1
    min_runs = max(MIN_SUPPORT * run_count, MIN_RUNS)
    same_run = np.diff(run) == 0
    subgoals = []
    for split in _candidate_splits(columns, values):
        truth = split.holds(values)
        changes = np.flatnonzero((truth[1:] != truth[:-1]) & same_run)
        changes_once = np.bincount(run[changes], minlength=run_count) == 1
        for holds in (True, False):
            arrivals = changes[truth[changes + 1] == holds]
            arriving_runs, first = np.unique(run[arrivals], return_index=True)
            runs_where_it_holds = np.count_nonzero(np.bincount(run, truth == holds))
            lasts = changes_once[arriving_runs].sum() >= MIN_LASTING_SHARE * runs_where_it_holds
            if lasts and len(arriving_runs) >= min_runs:
                steps = np.full(run_count, -1)
                steps[arriving_runs] = arrivals[first]
                subgoals.append(Subgoal(split, holds, steps, float(impact[arrivals[first]].mean())))
    return sorted(subgoals, key=lambda subgoal: (-subgoal.impact, subgoal.split.first_column in columns.numeric))


def _candidate_splits(columns: ColumnEncoder, values: NDArray[Any]) -> Iterator[Split]:
    """Yield a test between each two neighbouring values of each column, or quantiles if the values are many."""
    for column, feature in enumerate(columns.features):
        known = values[~np.isnan(values[:, column]), column]
        levels = np.unique(known)
        if len(levels) > MAX_THRESHOLDS:
            levels = np.unique(np.quantile(known, np.linspace(0, 1, MAX_THRESHOLDS + 1), method="lower"))
        for low, high in pairwise(levels.tolist()):
            threshold = low if feature.whole else feature.stored(shortest_near_middle(low, high))
            yield Split.on_column(column, threshold)


def subgoal_name(columns: ColumnEncoder, subgoal: Subgoal) -> str:
    """Describe a subgoal in a few words, such as "has key" or "distance at most 3"."""
    feature = columns.declared_feature(subgoal.split.first_column)
    name = feature.name.replace("_", " ")
    condition = columns.condition(subgoal.split, subgoal.holds)
    negated = isinstance(condition, Not)
    match condition.operand if isinstance(condition, Not) else condition:
        case Compare(_, operator, value) if feature.kind is not FeatureType.BOOL:
            comparison = f"{_OPERATOR_WORDS[operator]} {literal_text(feature, value)}"
            return f"{name} not {comparison}" if negated else f"{name} {comparison}"
        case IsMissing():
            return f"{name} is known" if negated else f"{name} is missing"
    return name if subgoal.holds else f"not {name}"
