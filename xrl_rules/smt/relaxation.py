"""Float arithmetic as real arithmetic with an error at each operation.

Every float computation is one of the real ones that this admits, so what cannot happen here cannot happen.
Solvers decide it far faster than IEEE floats. What can happen here may be spurious, and must be replayed.
"""

from typing import NamedTuple

from xrl_rules.ir.features import Feature
from xrl_rules.ir.floats import FLOAT64_MAX, INT_MAX
from xrl_rules.lowering.program import ONE, Less, Term
from xrl_rules.smt.encoding import Equations, all_of, any_of, joined, real

ROUNDING = 2.0**-53  # the largest relative error of one float64 operation
UNDERFLOW = 2.0**-300  # more than the absolute error of a product near zero
MARGIN = 2.0**-16  # more than rounding the inputs to float32 can move a sum, relative to its parts


class _Number(NamedTuple):
    text: str
    largest: float
    whole: bool
    overflows: tuple[str, ...] = ()


def _size(text: str) -> str:
    return f"(ite (< {text} 0.0) (- {text}) {text})"


class Relaxation(Equations):
    def __init__(self, features: tuple[Feature, ...]) -> None:
        super().__init__(features)
        self._sums: dict[object, _Number] = {}
        self._tests: dict[object, str] = {}
        self._clear: list[str] = []

    def clear_of_edges(self) -> str:
        """No comparison is close, so a model still holds after its inputs are rounded."""
        return all_of(self._clear)

    def less(self, step: Less) -> str:
        key = self._named(step.left), self._named(step.right), step.strict
        if key not in self._tests:
            left, right = self._total(step.left), self._total(step.right)
            test = f"({'<' if step.strict else '<='} {left.text} {right.text})"
            if overflows := left.overflows + right.overflows:  # then the comparison may go either way
                test = f"(ite {any_of(overflows)} {self.unknown('Bool')} {test})"
            self._tests[key] = test
            parts = (_size(self._total((part,)).text) for part in step.left + step.right)
            margin = f"(* {real(MARGIN)} {joined('+', ['1.0', *parts], '')})"
            apart = f"(> {_size(f'(- {left.text} {right.text})')} {margin})"
            self._clear += [] if left.whole and right.whole else [apart, f"(not {any_of(overflows)})"]
        return self._tests[key]

    def stored(self, term: Term, target: int) -> str:
        return self.from_real(self._total(term).text, target)

    def _named(self, term: Term) -> tuple[tuple[float, str], ...]:
        return tuple((coefficient, "" if at == ONE else self.variable(at)) for coefficient, at in term)

    def _total(self, term: Term) -> _Number:
        """Equal terms get one symbol: they round alike."""
        named = self._named(term)
        for length in range(1, len(term) + 1):
            last, start = named[length - 1 : length], named[:length]
            if last not in self._sums:
                self._sums[last] = self._part(*term[length - 1])
            if start not in self._sums:
                a, b = self._sums[start[:-1]], self._sums[last]
                exact = _Number(f"(+ {a.text} {b.text})", a.largest + b.largest, a.whole and b.whole)
                self._sums[start] = self._rounded(exact._replace(overflows=a.overflows + b.overflows), 0.0)
        return self._sums[named]

    def _part(self, coefficient: float, at: int) -> _Number:
        if at == ONE:
            return _Number(real(coefficient), abs(coefficient), coefficient.is_integer())
        feature, value = self.features[at], self.as_real(at)
        largest = abs(coefficient) * max(abs(feature.least), abs(feature.most))
        exact = _Number(f"(* {real(coefficient)} {value})", largest, feature.whole and coefficient.is_integer())
        return exact if abs(coefficient) in (0, 1) or self.sort(at) == "Bool" else self._rounded(exact, UNDERFLOW)

    def _rounded(self, exact: _Number, slack: float) -> _Number:
        if exact.whole and exact.largest < INT_MAX:
            return exact
        value, result = self.define(exact.text, "Real"), self.unknown("Real")
        error = f"(+ (* {real(ROUNDING)} {_size(value)}) {real(slack)})"
        facts = [f"(<= (- {value} {error}) {result} (+ {value} {error}))"]
        facts += [f"(=> (>= {value} 0.0) (>= {result} 0.0))", f"(=> (<= {value} 0.0) (<= {result} 0.0))"]
        if exact.whole:
            facts.append(f"(=> (<= {_size(value)} {real(INT_MAX)}) (= {result} {value}))")
        self.lines.append(f"(assert {all_of(facts)})")
        overflow = (f"(> {_size(value)} {real(FLOAT64_MAX)})",) if exact.largest > FLOAT64_MAX / 2 else ()
        return _Number(result, exact.largest * (1 + 4 * ROUNDING), exact.whole, exact.overflows + overflow)
