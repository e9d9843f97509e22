"""Float arithmetic as real arithmetic with a bounded error at each operation.

Every float computation is one of the real ones that this admits, so what cannot happen here cannot happen at all.
Solvers decide it far faster than IEEE floats. What can happen here may be spurious, and must be replayed.
"""

from functools import reduce
from typing import NamedTuple

from xrl_rules.ir.features import Feature
from xrl_rules.ir.floats import FLOAT64_MAX, INT_MAX
from xrl_rules.lowering.program import ONE, Less, Multiply, Term
from xrl_rules.smt.encoding import Encoding
from xrl_rules.smt.terms import all_of, any_of, apply, equal, if_then_else, implies, joined, negation, real

ROUNDING = 2.0**-53  # the largest relative error of one float64 operation
UNDERFLOW = 2.0**-300  # more than the absolute error of a product near zero
MARGIN = 2.0**-16  # more than rounding the inputs to float32 can move a sum, relative to its parts


class _Number(NamedTuple):
    """A real term, a bound on its size, whether it is always whole, and the terms under which it has overflowed.

    The bound is what the same float operations give for the largest operands.
    """

    text: str
    largest: float
    whole: bool
    overflows: tuple[str, ...] = ()


def _absolute(term: str) -> str:
    return if_then_else(apply("<", term, "0.0"), apply("-", term), term)


class Relaxation(Encoding):
    """An encoding in which each float operation may give any real that is within rounding error of the exact result."""

    def __init__(self, features: tuple[Feature, ...]) -> None:
        super().__init__(features)
        self._sums: dict[object, _Number] = {}
        self._products: dict[object, _Number] = {}
        self._comparisons: dict[object, str] = {}
        self._clear_of_edges: list[str] = []

    def clear_of_edges(self) -> str:
        """The term that says that no comparison is close, so that a model still holds once its inputs are rounded."""
        return all_of(self._clear_of_edges)

    def less(self, comparison: Less) -> str:
        key = self._key(comparison.left), self._key(comparison.right), comparison.strict
        if key not in self._comparisons:
            self._comparisons[key] = self._compare(comparison)
        return self._comparisons[key]

    def stored(self, term: Term, target: int) -> str:
        return self.from_real(self._sum(term).text, target)

    def _compare(self, comparison: Less) -> str:
        left = self._sum(comparison.left)
        right = self._sum(comparison.right)
        holds = apply("<" if comparison.strict else "<=", left.text, right.text)
        overflows = left.overflows + right.overflows
        if overflows:  # then the comparison may go either way
            holds = if_then_else(any_of(overflows), self.unknown("Bool"), holds)
        sizes = [_absolute(self._sum((part,)).text) for part in comparison.left + comparison.right]
        if not (left.whole and right.whole):
            margin = apply("*", real(MARGIN), joined("+", ["1.0", *sizes], ""))
            distance = _absolute(apply("-", left.text, right.text))
            self._clear_of_edges += [apply(">", distance, margin), negation(any_of(overflows))]
        return holds

    def _key(self, term: Term) -> tuple[tuple[float, object], ...]:
        """The sum with each feature's present symbol. Sums with equal keys round alike."""
        return tuple([(coefficient, self._operand_key(operand)) for coefficient, operand in term])

    def _operand_key(self, operand: int | Multiply) -> object:
        if isinstance(operand, Multiply):
            return tuple([self._key(factor) for factor in operand.factors])
        return "" if operand == ONE else self.variable(operand)

    def _sum(self, term: Term) -> _Number:
        """The parts of a sum, added from left to right. Each product and each partial sum is encoded once."""
        key = self._key(term)
        for length, (coefficient, operand) in enumerate(term, 1):
            part = key[length - 1 : length]
            prefix = key[:length]
            if part not in self._sums:
                self._sums[part] = self._part(coefficient, operand)
            if prefix not in self._sums:
                self._sums[prefix] = self._add(self._sums[prefix[:-1]], self._sums[part])
        return self._sums[key]

    def _add(self, left: _Number, right: _Number) -> _Number:
        exact = _Number(
            text=apply("+", left.text, right.text),
            largest=left.largest + right.largest,
            whole=left.whole and right.whole,
            overflows=left.overflows + right.overflows,
        )
        return self._round(exact, 0.0)

    def _multiply(self, left: _Number, right: _Number) -> _Number:
        """The rounded product of two numbers, which is the same in either order."""
        key = frozenset((left, right))
        if key not in self._products:
            exact = _Number(
                text=apply("*", left.text, right.text),
                largest=left.largest * right.largest if left.largest and right.largest else 0.0,
                whole=left.whole and right.whole,
                overflows=left.overflows + right.overflows,
            )
            self._products[key] = product = self._round(exact, UNDERFLOW)
            if product.largest < FLOAT64_MAX / 2:  # rounding keeps the order, so it cannot pass the rounded bound
                self.require(apply("<=", real(-product.largest), product.text, real(product.largest)))
        return self._products[key]

    def _part(self, coefficient: float, at: int | Multiply) -> _Number:
        if isinstance(at, Multiply):
            product = reduce(self._multiply, [self._sum(factor) for factor in at.factors])
            if abs(coefficient) != 1:
                return self._multiply(self._part(coefficient, ONE), product)
            return product if coefficient > 0 else product._replace(text=apply("-", product.text))
        if at == ONE:
            return _Number(real(coefficient), abs(coefficient), coefficient.is_integer())
        feature = self.features[at]
        exact = _Number(
            text=apply("*", real(coefficient), self.as_real(at)),
            largest=abs(coefficient) * max(abs(feature.least), abs(feature.most)),
            whole=feature.whole and coefficient.is_integer(),
        )
        return exact if abs(coefficient) in (0, 1) or self.sort(at) == "Bool" else self._round(exact, UNDERFLOW)

    def _round(self, exact: _Number, absolute_error: float) -> _Number:
        """The number after rounding, as an unknown: it is near, keeps its sign, and is exact for small integers."""
        if exact.whole and exact.largest < INT_MAX:
            return exact
        value = self.define(exact.text, "Real")
        rounded = self.unknown("Real")
        size = _absolute(value)
        error = apply("+", apply("*", real(ROUNDING), size), real(absolute_error))
        facts = [
            apply("<=", apply("-", value, error), rounded, apply("+", value, error)),
            implies(apply(">=", value, "0.0"), apply(">=", rounded, "0.0")),
            implies(apply("<=", value, "0.0"), apply("<=", rounded, "0.0")),
        ]
        if exact.whole:
            facts.append(implies(apply("<=", size, real(INT_MAX)), equal(rounded, value)))
        self.require(all_of(facts))
        overflows = exact.overflows
        if exact.largest > FLOAT64_MAX / 2:
            overflows += (apply(">", size, real(FLOAT64_MAX)),)
        return _Number(rounded, exact.largest, exact.whole, overflows)
