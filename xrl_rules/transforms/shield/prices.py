"""What a cover costs, which is the effort of reading it and the safe choices that it loses, and making it cheaper."""

import math
from dataclasses import dataclass
from itertools import compress

import numpy as np

from xrl_rules.transforms.shield.bounds import Floats, Rows
from xrl_rules.transforms.shield.clauses import Clause, Cover, covers, holds

INDISPENSABLE = 2.0**32
"""The weight of a choice that no cover may lose."""


def total_cost(effort: float, lost: float, term_price: float) -> float:
    """The cost of a test, in units of weight. Losing anything costs most of a term, so an exact test wins a tie."""
    return term_price * (effort + 0.9 * (lost > 0)) + lost


def effort_of(cover: Cover) -> float:
    """The effort of reading a cover, in terms."""
    return sum(bound.column.effort for clause in cover for bound in clause)


@dataclass(frozen=True, slots=True)
class Prices:
    """`weights` says what it costs to forbid each row, in whole numbers, and `term` what it costs to read a term."""

    weights: Floats
    term: float

    def cost(self, cover: Cover, to_allow: Rows) -> float:
        """What the cover costs. That is infinite if it loses an indispensable choice."""
        lost = self.weights[to_allow[covers(cover, to_allow)]]
        return math.inf if INDISPENSABLE in lost else total_cost(effort_of(cover), float(lost.sum()), self.term)

    def pruned(self, cover: Cover, to_forbid: Rows, to_allow: Rows) -> Cover:
        """The cover without the bounds that save less than they cost, and without the clauses that others replace."""
        trimmed = []
        for clause in reversed(cover):  # the last clause loses most, and what it loses is free to the others
            trimmed.append(self.trimmed(clause, to_allow))
            to_allow = to_allow[~holds(trimmed[-1], to_allow)]
        covered = [np.flatnonzero(holds(clause, to_forbid)) for clause in trimmed]
        times_covered = np.bincount(np.concatenate(covered), minlength=len(to_forbid))
        needed = set(range(len(trimmed)))
        for at in sorted(needed, key=lambda at: len(covered[at])):
            if (times_covered[covered[at]] > 1).all():
                times_covered[covered[at]] -= 1
                needed.remove(at)
        return [trimmed[at] for at in sorted(needed, reverse=True)]

    def trimmed(self, clause: Clause, to_allow: Rows) -> Clause:
        """The clause without each bound that saves less weight than it costs to read."""
        if not clause:
            return clause
        fails = ~np.array([bound.holds(to_allow) for bound in clause])
        efforts = np.array([bound.column.effort for bound in clause])
        weights = self.weights[to_allow]
        is_kept = np.ones(len(clause), bool)
        while is_kept.any():
            is_saved_by_one = fails.sum(axis=0) == 1
            savings = fails[:, is_saved_by_one] @ weights[is_saved_by_one]
            worth = np.where(is_kept, savings / efforts, np.inf)
            weakest = worth.argmin()
            if worth[weakest] >= self.term:
                break
            is_kept[weakest] = False
            fails[weakest] = False
        return tuple(compress(clause, is_kept))
