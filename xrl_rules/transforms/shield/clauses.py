"""Two ways to grow a clause, which holds where all its bounds do. A cover holds where any of its clauses does."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from xrl_rules.transforms.shield.bounds import Bound, Column, Floats, Mask, Rows, best_bound

Clause = tuple[Bound, ...]
Cover = list[Clause]

MOST_BOUNDS = 32  # no one reads a longer list of exceptions, and each takes a pass over the table


def holds(clause: Clause, rows: Rows) -> Mask:
    """Whether every bound of the clause holds, for each of these rows."""
    result = np.ones(len(rows), bool)
    for bound in clause:
        result &= bound.holds(rows)
    return result


def covers(cover: Cover, rows: Rows) -> Mask:
    """Whether some clause of the cover holds, for each of these rows."""
    result = np.zeros(len(rows), bool)
    for clause in cover:
        result |= holds(clause, rows)
    return result


def where(clause: Clause, rows: Rows) -> Rows:
    """Those of the rows in which the clause holds."""
    return rows[holds(clause, rows)]


def exact_clause(columns: Sequence[Column], to_forbid: Rows, to_allow: Rows) -> Clause:
    """A clause that holds for many rows to forbid, and for none to allow. No observation may be in both."""
    clause: Clause = ()
    inside = to_allow
    while len(inside):
        precision = len(to_forbid) / (len(to_forbid) + len(inside))
        bound = best_bound(columns, to_forbid, inside, np.ones(len(inside)), partial(_information_gain, precision))
        assert bound is not None
        clause += (bound,)
        to_forbid = where((bound,), to_forbid)
        inside = where((bound,), inside)
    again = enclosure(columns, to_forbid, to_allow)  # the same rows, often with fewer bounds
    return clause if holds(again, to_allow).any() else again


def enclosure(columns: Sequence[Column], to_forbid: Rows, to_allow: Rows, weights: Floats | None = None) -> Clause:
    """A clause that holds for every row to forbid. Each bound in turn rules out as much of the rest as one can.

    `weights` has the weight of every row of the table. Without it, all count alike. The clause has at most
    `MOST_BOUNDS` bounds, so it may hold for rows to allow that a longer one would rule out.
    """
    clause: list[Bound] = []
    while len(to_allow) and len(clause) < MOST_BOUNDS:
        at_stake = np.ones(len(to_allow)) if weights is None else weights[to_allow]
        bound = best_bound(columns, to_forbid, to_allow, at_stake, partial(_saving, len(to_forbid), at_stake.sum()))
        if bound is None:
            break
        clause.append(bound)
        to_allow = where((bound,), to_allow)
    return tuple(clause)


def _information_gain(precision_before: float, covered: Floats, lost: Floats) -> Floats:
    """The measure by which Quinlan's FOIL picks the next test of a rule."""
    return covered * (np.log(covered / (covered + lost)) - math.log(precision_before))


def _saving(to_cover: int, at_stake: float, covered: Floats, lost: Floats) -> Floats:
    return np.where(covered == to_cover, at_stake - lost, -np.inf)
