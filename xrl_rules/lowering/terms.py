"""Lowering terms: each feature becomes its slot, and each let is written out."""

import math
from collections.abc import Callable
from typing import assert_never

from xrl_rules.ir.conditions import Let, Product, Ref, Sum
from xrl_rules.lowering.program import ONE, Multiply, Term, evaluate_term


class TermLowering:
    """Lowers the terms of one policy. A let is lowered once, and all its uses share the result.

    A let with cases is not written out: `slot_of_let` gives the slot that holds its value.
    """

    def __init__(self, slot_of_let: Callable[[Let], int]) -> None:
        self._slot_of_let = slot_of_let
        self._lets: dict[str, Term] = {}

    def term(self, term: Sum, slot_of: Callable[[Ref], int]) -> Term:
        """A term as a program has it, without the brackets that change nothing. `slot_of` finds each feature."""
        parts: list[tuple[float, int | Multiply]] = []
        for coefficient, operand in term.parts:
            if operand is None or isinstance(operand, Ref):
                parts.append((coefficient, ONE if operand is None else slot_of(operand)))
                continue
            value = self._operand(operand, slot_of)
            (inner_coefficient, inner), *others = value
            if not others and 1 in (abs(coefficient), abs(inner_coefficient)):
                parts.append((coefficient * inner_coefficient, inner))
            elif not parts and coefficient == 1:
                parts += value
            else:
                parts += _folded(((coefficient, Multiply((value,))),))
        return tuple(parts)

    def _operand(self, operand: Let | Product, slot_of: Callable[[Ref], int]) -> Term:
        match operand:
            case Let(name, value, cases):
                if name not in self._lets:
                    lowered = ((1.0, self._slot_of_let(operand)),) if cases else self.term(value, slot_of)
                    self._lets[name] = _folded(lowered)
                return self._lets[name]
            case Product(factors):
                return _product([self.term(factor, slot_of) for factor in factors])
            case _:
                assert_never(operand)


def _product(factors: list[Term]) -> Term:
    """The product of terms. A let that is a number becomes a coefficient, where that rounds alike."""
    match factors:
        case [only]:
            return only
        case [((number, int(one)),), ((1.0, operand),)] if one == ONE:
            return ((number, operand),)
        case [((1.0, operand),), ((number, int(one)),)] if one == ONE:
            return ((number, operand),)
    return _folded(((1.0, Multiply(tuple(factors))),))


def _folded(term: Term) -> Term:
    """The value of a term as one constant if it reads no feature and is finite, and otherwise the term itself."""
    if not _is_constant(term):
        return term
    value = evaluate_term(term, float)
    return ((value, ONE),) if math.isfinite(value) else term


def _is_constant(term: Term) -> bool:
    return all(
        all(map(_is_constant, operand.factors)) if isinstance(operand, Multiply) else operand == ONE
        for _, operand in term
    )
