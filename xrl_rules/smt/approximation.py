"""Float arithmetic as plain real arithmetic, on inputs that keep every comparison of sums clear of its edge.

This proves nothing. But most questions have such an answer, which a solver finds at once and a replay confirms.
"""

from collections.abc import Sequence
from decimal import Decimal

from xrl_rules.ir.features import Feature
from xrl_rules.lowering.program import ONE, Less, Program, Term, Write
from xrl_rules.smt.encoding import Equations, in_arithmetic, joined, real

SKETCH_SECONDS = 1.0
GAP = 2.0**-12
MANY_VALUES = 10_000


class RealApproximation(Equations):
    """An int with many values counts as a real, and is rounded afterwards: solving for whole numbers is slow.

    It `helps` only if a sum has a real in it. Sums of a few small whole numbers are quick to decide as they are.
    """

    def __init__(self, features: tuple[Feature, ...], programs: Sequence[Program]) -> None:
        super().__init__(features)
        summed = {at for at in in_arithmetic(programs) if at < len(features)}
        writes = (step for program in programs for step in program.code if isinstance(step, Write))
        assigned = {at for write in writes for at in (write.target, *write.sources)}
        self._wide = {at for at in summed - assigned if features[at].most - features[at].least > MANY_VALUES}
        self.helps = any(self.sort(at) == "Real" for at in summed)

    def sort(self, at: int) -> str:
        return "Real" if at in self._wide else super().sort(at)

    def less(self, step: Less) -> str:
        difference = self.define(f"(- {self._total(step.left)} {self._total(step.right)})", "Real")
        parts = step.left + step.right
        rounded = [abs(f) for f, at in parts if at != ONE and self.features[at].whole and self.sort(at) == "Real"]
        if not all(factor.is_integer() and (at == ONE or self.sort(at) != "Real") for factor, at in parts):
            gap = _short(min(GAP + sum(rounded), 1e300))
            self.lines.append(f"(assert (or (< {difference} (- {gap})) (> {difference} {gap})))")
        return f"({'<' if step.strict else '<='} {difference} 0.0)"

    def stored(self, term: Term, target: int) -> str:
        return self.from_real(self._total(term), target)

    def _total(self, term: Term) -> str:
        return joined("+", (f"(* {_short(f)} {'1.0' if at == ONE else self.as_real(at)})" for f, at in term), "0.0")


def _short(number: float) -> str:
    return real(Decimal(f"{number:.9g}"))
