"""Terms: building them, bounding them, and comparing two of them."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from operator import eq, ge, gt, le, lt, ne
from typing import assert_never

from xrl_rules.ir.conditions import (
    MIRRORED,
    Compare,
    Condition,
    Constant,
    Let,
    Linear,
    Operand,
    Operator,
    Product,
    Ref,
    Sum,
    atoms,
)
from xrl_rules.ir.features import Feature

Part = tuple[float, Operand | None]
"""One part of a `Sum`: a coefficient and an operand, or a constant and None."""

Declaration = Callable[[Ref], Feature]
"""Looks up the feature that a reference stands for."""

HOLDS = {"<": lt, "<=": le, ">": gt, ">=": ge, "==": eq, "!=": ne}
"""The Python function for each comparison operator."""


def term_of(value: Ref | float) -> Sum:
    """The term that is just one feature, or just one constant."""
    part = (1.0, value) if isinstance(value, Ref) else (value, None)
    return Sum((part,))


def add_part(parts: list[Part], part: Part) -> None:
    """Append a part to a sum. Constants are folded only at the start of the sum, where that rounds alike."""
    match parts, part:
        case [(first, None)], (second, None):
            parts[0] = first + second, None
        case _:
            parts.append(part)


def has_several_factors(operand: Operand | None) -> bool:
    """Whether an operand is a true product, and not just a term in brackets or a name."""
    return isinstance(operand, Product) and len(operand.factors) > 1


def mentions(term: Sum) -> Iterator[Ref | Let]:
    """The features and the lets that are written in a term, from left to right. Lets are not looked into."""
    for _, operand in term.parts:
        if isinstance(operand, Product):
            for factor in operand.factors:
                yield from mentions(factor)
        elif operand is not None:
            yield operand


def terms_in(tests: Iterable[Condition]) -> list[Sum]:
    """Both sides of each comparison of terms in the conditions. Defines and lets are not looked into."""
    comparisons = (atom for test in tests for atom in atoms(test) if isinstance(atom, Linear))
    return [side for comparison in comparisons for side in (comparison.left, comparison.right)]


def lets_in(terms: Iterable[Sum]) -> list[Let]:
    """The lets that the terms use, directly or through other lets. Each comes once, after those that it uses."""
    found: dict[str, Let] = {}

    def visit(term: Sum) -> None:
        for let in mentions(term):
            if isinstance(let, Let) and let.name not in found:
                for inner in let.values + terms_in(case.test for case in let.cases):
                    visit(inner)
                found[let.name] = let

    for term in terms:
        visit(term)
    return list(found.values())


def features_in(term: Sum) -> list[Ref]:
    """The references to features in a term, and in the values of the lets that it uses."""
    values = (value for let in lets_in([term]) for value in let.values)
    return [ref for inner in (term, *values) for ref in mentions(inner) if isinstance(ref, Ref)]


def written_out(term: Sum) -> Sum:
    """The same term with each let replaced by its value, in brackets where those matter. No let may have cases."""
    parts: list[Part] = []
    for coefficient, operand in term.parts:
        if isinstance(operand, Let):
            value = written_out(operand.value)
            (inner_coefficient, inner), *others = value.parts
            if not others and 1 in (abs(coefficient), abs(inner_coefficient)):
                parts.append((coefficient * inner_coefficient, inner))
            elif not parts and coefficient == 1:
                parts += value.parts
            else:
                parts.append((coefficient, Product((value,))))
        elif isinstance(operand, Product):
            parts.append((coefficient, Product(tuple([written_out(factor) for factor in operand.factors]))))
        else:
            parts.append((coefficient, operand))
    return Sum(tuple(parts))


def has_products(term: Sum) -> bool:
    """Whether a product or a bracket is written in a term. Lets are not looked into."""
    return any(isinstance(operand, Product) for _, operand in term.parts)


def written_size(term: Sum) -> int:
    """How many numbers and names are written in a term, apart from coefficients."""
    return sum(sum(map(written_size, part.factors)) if isinstance(part, Product) else 1 for _, part in term.parts)


def written_out_size(term: Sum) -> int:
    """The `written_size` of a term, together with that of each let wherever it is used."""
    return written_size(term) + sum(let.size for let in mentions(term) if isinstance(let, Let))


def is_whole(parts: Iterable[Part], declaration: Declaration) -> bool:
    """Whether a sum is a whole number, whatever values its features have."""
    return all(coefficient.is_integer() and _is_whole(operand, declaration) for coefficient, operand in parts)


def _is_whole(operand: Operand | None, declaration: Declaration) -> bool:
    match operand:
        case None:
            return True
        case Ref():
            return declaration(operand).whole
        case Let(values=terms) | Product(terms):
            return all(is_whole(term.parts, declaration) for term in terms)
        case _:
            assert_never(operand)


def value_range(term: Sum, declaration: Declaration) -> tuple[float, float]:
    """A lower and an upper bound on the value of a term, from the domains that `declaration` gives its features."""
    least = 0.0
    most = 0.0
    for coefficient, operand in term.parts:
        low, high = _product_range((coefficient, coefficient), _operand_range(operand, declaration))
        least += low
        most += high
    return (least, most) if least <= most else (-math.inf, math.inf)


def _operand_range(operand: Operand | None, declaration: Declaration) -> tuple[float, float]:
    match operand:
        case None:
            return 1.0, 1.0
        case Ref():
            feature = declaration(operand)
            return feature.least, feature.most
        case Let():
            lows, highs = zip(*(value_range(value, declaration) for value in operand.values), strict=True)
            return min(lows), max(highs)
        case Product(factors):
            return reduce(_product_range, [value_range(factor, declaration) for factor in factors])
        case _:
            assert_never(operand)


def _product_range(left: tuple[float, float], right: tuple[float, float]) -> tuple[float, float]:
    corners = [first * second for first in left for second in right]
    return (-math.inf, math.inf) if any(map(math.isnan, corners)) else (min(corners), max(corners))


def largest_magnitude(term: Sum, declaration: Declaration) -> float:
    """An upper bound on the absolute value of a term, and of every sum and product on the way to it."""
    return sum(_largest_magnitude(part, declaration) for part in term.parts)


def _largest_magnitude(part: Part, declaration: Declaration) -> float:
    coefficient, operand = part
    match operand:
        case None | Ref():
            return abs(coefficient) * max(map(abs, _operand_range(operand, declaration)))
        case Let():
            sizes = [max(largest_magnitude(value, declaration) for value in operand.values)]
        case Product(factors):
            sizes = [largest_magnitude(factor, declaration) for factor in factors]
        case _:
            assert_never(operand)
    # A small factor does not make up for a large value before it.
    return math.prod(max(size, 1.0) for size in (abs(coefficient), *sizes))


def _keep_literal(_: Ref, number: float) -> float:
    return number + 0.0  # the addition turns -0.0 into 0.0


def make_comparison(
    left: list[Part], sign: Operator, right: list[Part], stored: Callable[[Ref, float], float] = _keep_literal
) -> Condition:
    """The comparison of two sums in its canonical form, so that `1 < x` and `x > 1` are equal.

    Two numbers give a `Constant`, a feature and a number give a `Compare`, and all else gives a `Linear`.
    `stored` rounds the number of a `Compare` to the type of its feature.
    """
    match left, right:
        case [(first, None)], [(second, None)]:
            return Constant(HOLDS[sign](first, second))
        case [(1.0, Ref() as ref)], [(literal, None)]:
            return Compare(ref, sign, stored(ref, literal))
        case [(literal, None)], [(1.0, Ref() as ref)]:
            return Compare(ref, MIRRORED[sign], stored(ref, literal))
    return Linear(Sum(tuple(left)), sign, Sum(tuple(right)))
