"""Terms: building them, bounding them, and comparing two of them."""

from collections.abc import Callable, Iterable
from operator import eq, ge, gt, le, lt, ne

from xrl_rules.ir.conditions import MIRRORED, Compare, Condition, Constant, Linear, Operator, Ref, Sum
from xrl_rules.ir.features import Feature

Part = tuple[float, Ref | None]
"""One part of a `Sum`: a coefficient and a feature, or a constant and None."""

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


def features_in(term: Sum) -> list[Ref]:
    """The references to features in a term, from left to right."""
    return [ref for _, ref in term.parts if ref is not None]


def is_whole(parts: Iterable[Part], declaration: Callable[[Ref], Feature]) -> bool:
    """Whether a sum is a whole number, whatever values its features have. `declaration` looks up a feature."""
    return all(coefficient.is_integer() and (ref is None or declaration(ref).whole) for coefficient, ref in parts)


def value_range(term: Sum, declaration: Callable[[Ref], Feature]) -> tuple[float, float]:
    """A lower and an upper bound on the value of a term, from the domains that `declaration` gives its features."""
    least = 0.0
    most = 0.0
    for part in term.parts:
        extremes = _extremes(part, declaration)
        least += min(extremes)
        most += max(extremes)
    return least, most


def largest_magnitude(term: Sum, declaration: Callable[[Ref], Feature]) -> float:
    """An upper bound on the absolute value of a term, and of every partial sum on the way to it."""
    return sum(max(map(abs, _extremes(part, declaration))) for part in term.parts)


def _extremes(part: Part, declaration: Callable[[Ref], Feature]) -> tuple[float, ...]:
    """The values that a part has at the ends of its feature's domain."""
    coefficient, ref = part
    if ref is None:
        return (coefficient,)
    feature = declaration(ref)
    return coefficient * feature.least, coefficient * feature.most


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
