"""The search for a short test that holds wherever an action must be forbidden, and for few of the safe choices.

Covers are built from boxes, from sums and differences, from fitted polynomials and case by case. The cheapest is taken.
The boxes alone can always make a cover that loses nothing.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations
from math import inf

import numpy as np

from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.transforms.shield.bounds import Bound, Column, Floats, Mask, Rows, relations_of
from xrl_rules.transforms.shield.clauses import Clause, Cover, enclosure, exact_clause, holds, where
from xrl_rules.transforms.shield.fitting import fit_polynomial
from xrl_rules.transforms.shield.polynomials import of_feature
from xrl_rules.transforms.shield.prices import Prices, effort_of

_MOST_PAIRS = 15  # of features whose sum and difference are tried
_MOST_CASES = 3  # the values that a number may have, to be taken case by case
_CASE_DEPTH = 2
_NEXT_TO_NOTHING = 1e-9  # at this price of a term, only the bounds that save nothing are dropped
_LAST_FIT = 4  # after so many exact clauses, no more polynomials are fitted to the rest


class Table:
    """Distinct observations, one a row, with the columns that bounds are tried on.

    Each value of a feature that is named in `coarse` stands for an interval, so no arithmetic is done with it.
    """

    def __init__(self, features: Sequence[Feature], observations: Floats, coarse: Collection[str] = ()) -> None:
        self.observations = observations
        self.singles = [Column(of_feature(at), observations, relations_of(f)) for at, f in enumerate(features)]
        self.numbers = [
            at
            for at, feature in enumerate(features)
            if feature.kind is not FeatureType.BOOL and not feature.members and feature.name not in coarse
        ]

        def unlikeness(pair: tuple[int, int]) -> int:
            first, second = (features[at] for at in pair)
            return (first.least != second.least) + (first.most != second.most)

        self.pairs = [
            Column(((1, (first,)), (sign, (second,))), observations, relations_of(None))
            for first, second in sorted(combinations(self.numbers, 2), key=unlikeness)[:_MOST_PAIRS]
            for sign in (-1, 1)
        ]
        self.equalities = [
            column.with_relations(("==",) if at in self.numbers or at >= len(features) else column.relations)
            for at, column in enumerate(self.singles + self.pairs)
        ]

    def cases(self, feature: int, rows: Rows) -> list[Bound]:
        """Bounds that split the rows by a feature: by its value if it has few, and else by whether it is missing."""
        column = self.singles[feature]
        values = column.levels[np.unique(column.ranks[rows])]
        present = values[~np.isnan(values)]
        missing = [Bound(column, "is missing")] if len(present) < len(values) else []
        if "<=" in column.relations and len(present) > _MOST_CASES:
            return [*missing, Bound(column, "is not missing")]
        return missing + [Bound(column, "==", float(value)) for value in present]


def find_cover(table: Table, must_forbid: Mask, prices: Prices) -> Cover:
    """A cheap cover of the rows that must be forbidden. Any other row of weight 0 may be forbidden or not."""
    to_allow = np.flatnonzero(~must_forbid & (prices.weights > 0))
    return _Search(table, prices, np.flatnonzero(must_forbid), to_allow).run(_CASE_DEPTH)


class _Search:
    """The search for a cover of some rows, which keeps the cheapest so far."""

    def __init__(self, table: Table, prices: Prices, to_forbid: Rows, to_allow: Rows) -> None:
        self._table = table
        self._prices = prices
        self._to_forbid = to_forbid
        self._to_allow = to_allow
        self._best: Cover = []
        self._least_cost = inf

    def run(self, depth: int) -> Cover:
        """The cheapest cover that is found, if the rows are split into cases at most `depth` times."""
        if not len(self._to_forbid):
            return []
        if not len(self._to_allow):
            return [()]
        self._try_clauses(self._table.singles, with_fits=len(self._table.numbers) > 1)
        if self._table.pairs:
            self._try_clauses(self._table.singles + self._table.pairs, with_fits=False)
        if depth and self._least_cost > 2 * self._prices.term:
            self._try_cases(depth)
        return self._best

    def _consider(self, cover: Cover) -> None:
        for candidate in (self._prices.pruned(cover, self._to_forbid, self._to_allow), cover):
            cost = self._prices.cost(candidate, self._to_allow)
            if cost < self._least_cost:
                self._best = candidate
                self._least_cost = cost

    def _try_clauses(self, columns: list[Column], with_fits: bool) -> None:
        """Add clauses that lose nothing. After 0, 1, 2, 4, 8 and so on, try to cover all the rest with one more."""
        exact: Cover = []
        rest = self._to_forbid
        while len(rest):
            if self._prices.term * effort_of(exact) >= self._least_cost:
                return
            if len(exact).bit_count() <= 1:
                self._consider([*exact, enclosure(columns, rest, self._to_allow, self._prices.weights)])
                if with_fits and len(exact) <= _LAST_FIT:
                    for clause in self._fitted_clauses(rest, exact):
                        self._consider([*exact, clause])
            clause = exact_clause(columns, rest, self._to_allow)
            exact.append(Prices(self._prices.weights, _NEXT_TO_NOTHING).trimmed(clause, self._to_allow))
            rest = rest[~holds(exact[-1], rest)]
        self._consider(exact)

    def _fitted_clauses(self, rest: Rows, exact: Cover) -> Iterator[Clause]:
        """Clauses with a polynomial that hold for all the rest: where their equalities do, or within their box."""
        table = self._table
        prices = self._prices
        if prices.term * (effort_of(exact) + 2) >= self._least_cost:
            return
        box = prices.trimmed(enclosure(table.singles, rest, self._to_allow), self._to_allow)
        equalities = enclosure(table.equalities, rest, self._to_allow)
        tried = set()
        for guard in (equalities, box):
            inside = where(guard, self._to_allow)
            if len(inside) in tried:
                continue
            tried.add(len(inside))
            to_forbid = table.observations[rest]
            to_allow = table.observations[inside]
            if polynomial := fit_polynomial(to_forbid, to_allow, prices.weights[inside], table.numbers, prices.term):
                column = Column(polynomial, table.observations, ("<=",))
                clause = (*guard, Bound(column, "<=", float(column.levels[column.ranks[rest].max()])))
                yield clause + enclosure(table.singles, rest, where(clause, inside), prices.weights)

    def _try_cases(self, depth: int) -> None:
        """Cover each case of a feature with few values by itself. The feature is the one of least Gini impurity."""

        def impurity(cases: list[Bound]) -> float:
            counts = [(case.holds(self._to_forbid).sum(), case.holds(self._to_allow).sum()) for case in cases]
            return float(sum(forbidden * allowed / (forbidden + allowed) for forbidden, allowed in counts))

        rows = np.concatenate([self._to_forbid, self._to_allow])
        splits = [self._table.cases(at, rows) for at in range(len(self._table.singles))]
        cover = []
        for case in min((cases for cases in splits if len(cases) > 1), key=impurity, default=[]):
            search = _Search(self._table, self._prices, where((case,), self._to_forbid), where((case,), self._to_allow))
            cover += [(case, *clause) for clause in search.run(depth - 1)]
        if cover:
            self._consider(cover)
