"""Fitting one polynomial test, with short whole coefficients, that holds wherever an action must be forbidden.

A support vector machine gives real coefficients. Monomials are then dropped one by one, and the coefficients of the
best fits are rounded. Each polynomial is judged by what its test would cost: its terms, and the safe choices it loses.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from xrl_rules.transforms.shield.bounds import Floats, Mask
from xrl_rules.transforms.shield.polynomials import Monomial, Polynomial, reading_effort, shape_effort
from xrl_rules.transforms.shield.prices import total_cost

MOST_FEATURES_IN_PRODUCTS = 6
_SCALES = (1, 2, 3, 4, 5, 6, 8, 10, 20, 50, 100)  # the values that one coefficient is scaled to before rounding
_ROWS_FOR_SUMS = 8  # on each side; a fit to fewer would be a coincidence, and explain nothing
_ROWS_FOR_PRODUCTS = 30
_FITS_TO_ROUND = 3
_EXACT = 2.0**53  # float64 holds every whole number up to here
_RIDGE = 1e-7
_NEWTON_STEPS = 30
_WEIGHT_TO_FORBID = 10  # a row that must be forbidden counts so much more than one that should be allowed


class _Fit(NamedTuple):
    cost: float
    monomials: list[Monomial]
    coefficients: Floats


def fit_polynomial(
    to_forbid: Floats, to_allow: Floats, losses: Floats, features: Sequence[int], term_price: float
) -> Polynomial:
    """A polynomial in these features that is low on the observations to forbid, and high on most of those to allow.

    `losses` says what it costs to forbid each of the latter, and `term_price` what it costs to mention a feature.
    The polynomial is linear unless products are worth their terms. It is empty if there is nothing to fit.
    """
    features = [at for at in features if np.isfinite(to_forbid[:, at]).all()]
    is_complete = np.isfinite(to_allow[:, features]).all(axis=1)  # a test is false where a value is missing
    to_allow = to_allow[is_complete]
    rows = min(len(to_forbid), len(to_allow))
    if rows < _ROWS_FOR_SUMS:
        return ()
    features = [at for at in features if np.ptp(np.concatenate([to_forbid[:, at], to_allow[:, at]]))]
    if not features:
        return ()
    fitter = _Fitter(to_forbid, to_allow, losses[is_complete], term_price)

    linear = list(fitter.eliminate([(at,) for at in features]))
    best = fitter.best_rounding(linear)
    effort = reading_effort(_polynomial(best.monomials, best.coefficients))
    if rows >= _ROWS_FOR_PRODUCTS and best.cost > term_price * (effort + 1):  # else no product could pay for itself
        main = next(fit.monomials for fit in linear if len(fit.monomials) <= MOST_FEATURES_IN_PRODUCTS)
        products = combinations_with_replacement([at for (at,) in main], 2)
        quadratic = fitter.best_rounding(list(fitter.eliminate([*main, *products])))
        best = min(best, quadratic, key=_cost)
    if best.cost == np.inf:
        return ()
    return _polynomial(best.monomials, best.coefficients / math.gcd(*map(int, best.coefficients)))


class _Fitter:
    """Fits, rounds and prices polynomials for one set of observations."""

    def __init__(self, to_forbid: Floats, to_allow: Floats, losses: Floats, term_price: float) -> None:
        self._observations = np.asfortranarray(np.concatenate([to_forbid, to_allow]))
        self._forbidden = len(to_forbid)
        self._losses = losses
        self._term_price = term_price

    def eliminate(self, monomials: list[Monomial]) -> Iterator[_Fit]:
        """The fit with all the monomials, and then with ever fewer. The one that matters least is dropped each time."""
        values = self._values(monomials)
        spread = np.where(np.ptp(values, axis=1), values.std(axis=1), 1.0)
        standardized = (values - values.mean(axis=1, keepdims=True)) / spread[:, None]
        design = np.vstack([standardized, np.ones(values.shape[1])])
        signs = np.where(np.arange(values.shape[1]) < self._forbidden, -1.0, 1.0)
        kept = list(range(len(design)))
        weights = np.zeros(len(design))
        while len(kept) > 1:
            weights, hessian = _support_vector_machine(design[kept] * signs, signs < 0, weights)
            used = kept[:-1]
            coefficients = weights[:-1] / spread[used]
            names = [monomials[at] for at in used]
            cost = total_cost(shape_effort(tuple(names)), self._loss(coefficients @ values[used]), self._term_price)
            yield _Fit(cost, names, coefficients)

            inverse = np.linalg.inv(hessian)
            weakest = int(np.argmin((weights**2 / inverse.diagonal())[:-1]))
            weights = np.delete(weights - weights[weakest] * inverse[weakest] / inverse[weakest, weakest], weakest)
            del kept[weakest]

    def best_rounding(self, fits: list[_Fit]) -> _Fit:
        """The cheapest polynomial with whole coefficients that is found near the best of these fits."""
        return min(map(self._round, sorted(fits, key=_cost)[:_FITS_TO_ROUND]), key=_cost)

    def _round(self, fit: _Fit) -> _Fit:
        """Scale and round the coefficients in many ways, and then move those of the best way while that pays."""
        values = self._values(fit.monomials)
        largest = np.abs(values).max(axis=1)

        def priced(coefficients: Floats) -> _Fit:
            if not coefficients.any() or np.abs(coefficients) @ largest >= _EXACT:
                return _Fit(np.inf, fit.monomials, coefficients)
            effort = reading_effort(_polynomial(fit.monomials, coefficients))
            cost = total_cost(effort, self._loss(coefficients @ values), self._term_price)
            return _Fit(cost, fit.monomials, coefficients)

        units = [abs(coefficient) for coefficient in fit.coefficients if coefficient] or [1.0]
        roundings = {tuple(np.round(fit.coefficients * scale / unit)) for unit in units for scale in _SCALES}
        best = min((priced(np.array(rounding)) for rounding in sorted(roundings)), key=_cost)
        while True:
            better = min(map(priced, _neighbors(best.coefficients)), key=_cost)
            if better.cost >= best.cost:
                return best
            best = better

    def _values(self, monomials: list[Monomial]) -> Floats:
        """A row for each monomial, with its value for each observation."""
        return np.array([self._observations[:, monomial].prod(axis=1) for monomial in monomials])

    def _loss(self, scores: Floats) -> float:
        """What is lost by the tightest upper bound on these scores that holds wherever the action must be forbidden."""
        return float(self._losses @ (scores[self._forbidden :] <= scores[: self._forbidden].max()))


def _support_vector_machine(signed: Floats, is_forbidden: Mask, weights: Floats) -> tuple[Floats, Floats]:
    """The weights that minimize the squared hinge loss, by Newton's method from the given ones, and the Hessian there.

    `signed` has a column for each observation, which is negated if the observation must be forbidden.
    """
    importance = np.where(is_forbidden, _WEIGHT_TO_FORBID, 1.0) / len(is_forbidden)

    def loss(weights: Floats) -> float:
        return float(importance @ np.maximum(1 - weights @ signed, 0) ** 2 + _RIDGE * weights @ weights)

    present = loss(weights)
    for _ in range(_NEWTON_STEPS):
        in_margin = np.flatnonzero(weights @ signed < 1)
        support = signed[:, in_margin]
        weighted = support * importance[in_margin]
        hessian = weighted @ support.T + _RIDGE * np.eye(len(weights))
        step = np.linalg.solve(hessian, weighted.sum(axis=1)) - weights
        for _ in range(10):
            if (after := loss(weights + step)) <= present:
                break
            step /= 2
        if after > present * 0.999:
            break
        weights = weights + step
        present = after
    return weights, hessian


def _neighbors(coefficients: Floats) -> Iterator[Floats]:
    """The coefficients with one of them moved up or down in its second digit, or else its only one."""
    for at, coefficient in enumerate(coefficients):
        step = 10.0 ** max(len(str(int(abs(coefficient)))) - 2, 0)
        for direction in (-1, 1):
            moved = coefficients.copy()
            moved[at] = (round(coefficient / step) + direction) * step
            yield moved


def _polynomial(monomials: list[Monomial], coefficients: Floats) -> Polynomial:
    parts = zip(coefficients, monomials, strict=True)
    return tuple((int(coefficient), monomial) for coefficient, monomial in parts if coefficient)


def _cost(fit: _Fit) -> float:
    return fit.cost
