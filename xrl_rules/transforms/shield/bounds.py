"""Bounds on one feature or one polynomial, and the search for the bound that best separates two sets of rows."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.terms import HOLDS
from xrl_rules.transforms.shield.polynomials import Polynomial, evaluate, reading_effort

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]
"""Positions in a table of observations."""

Relation = Literal["==", "!=", "<=", ">=", "is missing", "is not missing"]

Score = Callable[[Floats, Floats], Floats]
"""Rates bounds by how many rows to forbid each holds for, and by the weight of the rows to allow that it holds for."""

_ORDERED: tuple[Relation, ...] = ("<=", ">=")
_EQUALITIES: tuple[Relation, ...] = ("==", "!=")
_PRESENCE: tuple[Relation, ...] = ("is missing", "is not missing")


class Column:
    """The values of a polynomial in a table of observations, and the relations that may bound it.

    `levels` has the distinct values in ascending order, and NaN last. `ranks` has each row's position among them.
    """

    def __init__(self, polynomial: Polynomial, observations: Floats, relations: Sequence[Relation]) -> None:
        self.polynomial = polynomial
        self.effort = reading_effort(polynomial)
        self.relations = relations
        levels, ranks = np.unique(np.append(evaluate(polynomial, observations), np.nan), return_inverse=True)
        self.levels: Floats = levels
        self.ranks: Rows = ranks[:-1]

    def with_relations(self, relations: Sequence[Relation]) -> "Column":
        """The same column, to be bounded by these relations only."""
        column = copy(self)
        column.relations = relations
        return column


def relations_of(feature: Feature | None) -> tuple[Relation, ...]:
    """The relations that can bound a feature, or with None a sum. Of two equally good ones, the first is used."""
    if feature is None:
        return _EQUALITIES + _ORDERED
    presence = _PRESENCE if feature.missing else ()
    if feature.kind is FeatureType.BOOL:
        return ("==", *presence)
    return _EQUALITIES + (() if feature.members else _ORDERED) + presence


@dataclass(frozen=True, slots=True)
class Bound:
    """A test of one column, such as `gap <= 3`. `value` plays no part in a test for a missing value."""

    column: Column
    relation: Relation
    value: float = 0.0

    def holds(self, rows: Rows) -> Mask:
        """Whether the test holds in each of these rows. As in a policy, a comparison with a missing value is false."""
        levels = self.column.levels
        is_missing = np.isnan(levels)
        if self.relation in _PRESENCE:
            by_level = is_missing == (self.relation == "is missing")
        else:
            by_level = HOLDS[self.relation](levels, self.value) & ~is_missing
        return np.asarray(by_level[self.column.ranks[rows]])


def best_bound(
    columns: Sequence[Column], to_forbid: Rows, to_allow: Rows, weights: Floats, score: Score
) -> Bound | None:
    """The bound with the best score for the effort of reading it, or None if there is none.

    Only those count that hold for some row to forbid, and fail for some row to allow. `weights` has a whole number
    for each row to allow. A score of minus infinity rules a bound out.
    """
    best = None
    best_score = -np.inf
    total = weights.sum()
    for column in columns:
        count = len(column.levels)
        forbid_counts = np.bincount(column.ranks[to_forbid], minlength=count).astype(float)
        allow_weights = np.bincount(column.ranks[to_allow], weights, minlength=count).astype(float)
        for relation in column.relations:
            covered = _totals(forbid_counts, relation)
            lost = _totals(allow_weights, relation)
            is_useful = (covered > 0) & (lost < total)
            if relation in _ORDERED:
                is_useful &= forbid_counts[:-1] > 0  # a threshold is a value at which the action must be forbidden
            candidates = np.flatnonzero(is_useful)
            if len(candidates):
                scores = score(covered[candidates], lost[candidates]) / column.effort
                if scores.max() > best_score:
                    best_score = scores.max()
                    value = 0.0 if relation in _PRESENCE else float(column.levels[candidates[scores.argmax()]])
                    best = Bound(column, relation, value)
    return best


def _totals(by_level: Floats, relation: Relation) -> Floats:
    """For the bound with this relation at each level, the total of the levels for which it holds."""
    present = by_level[:-1]
    match relation:
        case "==":
            return present
        case "!=":
            return np.asarray(present.sum() - present)
        case "<=":
            return present.cumsum()
        case ">=":
            return present[::-1].cumsum()[::-1]
        case "is missing":
            return by_level[-1:]
        case "is not missing":
            return np.array([present.sum()])
