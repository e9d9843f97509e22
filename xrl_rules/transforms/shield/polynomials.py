"""Polynomials in the features, with whole coefficients, and how they are factored to be read."""

import math
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Monomial = tuple[int, ...]
"""A product of features, by their positions in ascending order. The empty product is 1."""

Polynomial = tuple[tuple[int, Monomial], ...]
"""A sum of monomials, each with its coefficient."""


class Factored(NamedTuple):
    """A feature times a polynomial, as in `speed * (speed + 6)`. In `4 * gap`, the polynomial is a number."""

    feature: int
    factor: Polynomial


def of_feature(feature: int) -> Polynomial:
    """The polynomial that is just one feature."""
    return ((1, (feature,)),)


def evaluate(polynomial: Polynomial, observations: NDArray[np.float64]) -> NDArray[np.float64]:
    """The value for each observation. It is NaN where a feature that the polynomial reads is missing."""
    values = np.zeros(len(observations))
    for coefficient, monomial in polynomial:
        values += coefficient * observations[:, monomial].prod(axis=1)
    return values


def factored(polynomial: Polynomial) -> list[Factored]:
    """The polynomial without its constant, as a sum of products that mention the features as seldom as they can."""
    rest = [(coefficient, monomial) for coefficient, monomial in polynomial if monomial]
    products = []
    while rest:
        uses = Counter(feature for _, monomial in rest for feature in set(monomial))
        common = max(sorted(uses), key=uses.__getitem__)
        factor = tuple((number, _divided(monomial, common)) for number, monomial in rest if common in monomial)
        products.append(Factored(common, factor))
        rest = [(coefficient, monomial) for coefficient, monomial in rest if common not in monomial]
    return sorted(products)


def count_terms(polynomial: Polynomial) -> int:
    """How often the factored polynomial mentions a feature."""
    return sum(1 + count_terms(factor) for _, factor in factored(polynomial))


def reading_effort(polynomial: Polynomial) -> float:
    """The terms of a polynomial, one more if it is a sum, and half a term for each product and each further digit."""
    digits = sum(math.log10(max(abs(coefficient), 10)) - 1 for coefficient, _ in polynomial)
    tie_break = sum(abs(coefficient) - 1 for coefficient, _ in polynomial) * 1e-6
    return shape_effort(tuple(monomial for _, monomial in polynomial)) + digits / 2 + tie_break


@lru_cache(maxsize=1024)
def shape_effort(monomials: tuple[Monomial, ...]) -> float:
    """The `reading_effort` of a sum of these monomials, whatever its coefficients are."""
    products = sum(len(monomial) > 1 for monomial in monomials)
    return count_terms(tuple((1, monomial) for monomial in monomials)) + (len(monomials) > 1) + products / 2


def _divided(monomial: Monomial, feature: int) -> Monomial:
    at = monomial.index(feature)
    return monomial[:at] + monomial[at + 1 :]
