"""Float arithmetic as plain real arithmetic, on inputs that keep every comparison of sums clear of its edge.

This proves nothing. But most questions that have an answer have such a one, which a solver finds at once and a replay
confirms.
"""

from collections.abc import Sequence
from decimal import Decimal

from xrl_rules.ir.features import Feature
from xrl_rules.lowering.program import ONE, Less, Multiply, Program, Term, Write
from xrl_rules.smt.encoding import Encoding, in_arithmetic
from xrl_rules.smt.terms import any_of, apply, joined, real

GAP = 2.0**-12  # how far apart the two sides of a comparison must be
MANY_VALUES = 10_000


class RealApproximation(Encoding):
    """An encoding that ignores rounding, for these programs.

    An int with many values counts as a real and is rounded afterwards, because solving for whole numbers is slow.
    `is_useful` is true only if some sum has a real in it; sums of small whole numbers are quick to decide as they are.
    """

    def __init__(self, features: tuple[Feature, ...], programs: Sequence[Program]) -> None:
        super().__init__(features)
        summed = {at for at in in_arithmetic(programs) if at < len(features)}
        writes = (step for program in programs for step in program.code if isinstance(step, Write))
        assigned = {at for write in writes for at in (write.target, *write.sources)}
        self._wide = {at for at in summed - assigned if features[at].most - features[at].least > MANY_VALUES}
        self.is_useful = any(self.sort(at) == "Real" for at in summed)

    def sort(self, at: int) -> str:
        return "Real" if at in self._wide else super().sort(at)

    def less(self, comparison: Less) -> str:
        difference = self.define(apply("-", self._sum(comparison.left), self._sum(comparison.right)), "Real")
        parts = comparison.left + comparison.right
        if not self._is_whole(parts):
            # Rounding an int afterwards moves the difference by up to its coefficient.
            slack = sum(abs(factor) for factor, at in parts if at in self._wide and self.features[at].whole)
            gap = _short_real(min(GAP + slack, 1e300))
            self.require(any_of([apply("<", difference, apply("-", gap)), apply(">", difference, gap)]))
        return apply("<" if comparison.strict else "<=", difference, "0.0")

    def stored(self, term: Term, target: int) -> str:
        return self.from_real(self._sum(term), target)

    def _is_whole(self, term: Term) -> bool:
        return all(factor.is_integer() and self._is_whole_operand(operand) for factor, operand in term)

    def _is_whole_operand(self, operand: int | Multiply) -> bool:
        if isinstance(operand, Multiply):
            return all(map(self._is_whole, operand.factors))
        return operand == ONE or self.sort(operand) != "Real"

    def _sum(self, term: Term) -> str:
        return joined("+", [apply("*", _short_real(factor), self._operand(operand)) for factor, operand in term], "0.0")

    def _operand(self, operand: int | Multiply) -> str:
        if isinstance(operand, Multiply):
            return joined("*", [self._sum(factor) for factor in operand.factors], "1.0")
        return "1.0" if operand == ONE else self.as_real(operand)


def _short_real(number: float) -> str:
    """The number with nine digits at most, as the solver is slow on long fractions."""
    return real(Decimal(f"{number:.9g}"))
