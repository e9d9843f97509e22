"""Float arithmetic as plain real arithmetic, on inputs that keep every comparison of sums clear of its edge.

This proves nothing. But most questions that have an answer have such a one, which a solver finds at once and a replay
confirms.
"""

from collections.abc import Sequence
from decimal import Decimal

from xrl_rules.ir.features import Feature
from xrl_rules.lowering.program import ONE, Less, Program, Term, Write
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
        is_whole = all(factor.is_integer() and not self._is_real(at) for factor, at in parts)
        if not is_whole:
            # Rounding an int afterwards moves the difference by up to its coefficient.
            slack = sum(abs(factor) for factor, at in parts if self._is_real(at) and self.features[at].whole)
            gap = _short_real(min(GAP + slack, 1e300))
            self.require(any_of([apply("<", difference, apply("-", gap)), apply(">", difference, gap)]))
        return apply("<" if comparison.strict else "<=", difference, "0.0")

    def stored(self, term: Term, target: int) -> str:
        return self.from_real(self._sum(term), target)

    def _is_real(self, at: int) -> bool:
        return at != ONE and self.sort(at) == "Real"

    def _sum(self, term: Term) -> str:
        products = (apply("*", _short_real(factor), "1.0" if at == ONE else self.as_real(at)) for factor, at in term)
        return joined("+", products, "0.0")


def _short_real(number: float) -> str:
    """The number with nine digits at most, as the solver is slow on long fractions."""
    return real(Decimal(f"{number:.9g}"))
