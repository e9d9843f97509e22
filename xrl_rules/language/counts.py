"""Syntax tree to a comparison in which there is a `count(...)`."""

from collections.abc import Callable, Iterator
from typing import Any

from lark import Tree

from xrl_rules.ir.conditions import FALSE, Condition, Count, CountComparison, Linear, Operator, Sum
from xrl_rules.ir.policy import MAX_COUNT, MAX_COUNT_WEIGHT, MAX_NESTING
from xrl_rules.ir.terms import Part, add_part, is_whole, term_of
from xrl_rules.language.limits import TOO_DEEP
from xrl_rules.language.scope import Scope
from xrl_rules.language.syntax import Syntax, is_token
from xrl_rules.language.terms import TermBuilder

_NOT_WHOLE = "a comparison with a count has only whole numbers, below 10^15"
_SCALE_BOTH_SIDES = "for a share of the ticks, write as in: 10 * count(late) <= count(true)"


def first_count(*terms: Syntax) -> Syntax | None:
    """The first `count(...)` in the arithmetic of these terms, if there is one."""
    pending: list[Any] = list(reversed(terms))
    while pending:
        syntax = pending.pop()
        if isinstance(syntax, Tree) and syntax.data == "count":
            return syntax
        if isinstance(syntax, Tree) and syntax.data in ("sum", "product", "signed"):
            pending += reversed(syntax.children)
    return None


class CountBuilder:
    """Takes the counts out of a comparison's terms. `condition` builds a condition at a given depth of nesting."""

    def __init__(self, scope: Scope, terms: TermBuilder, condition: Callable[[Syntax, int], Condition]) -> None:
        self._scope = scope
        self._terms = terms
        self._condition = condition

    def comparison(self, left: Syntax, operator: Operator, right: Syntax, depth: int) -> CountComparison:
        """The comparison of two terms. Raises `ParseError` unless each is a sum of whole numbers and counts."""
        left_counts, left_rest = self._side(left, depth)
        right_counts, right_rest = self._side(right, depth)
        return CountComparison(left_counts, right_counts, Linear(left_rest, operator, right_rest))

    def _side(self, syntax: Syntax, depth: int) -> tuple[tuple[tuple[int, Count], ...], Sum]:
        """The counts of a term with their weights, and the rest of it."""
        counts = []
        rest: list[Part] = []
        for weight, summand in self._summands(syntax, 1.0, depth):
            if first_count(summand):
                if not weight.is_integer() or abs(weight) > MAX_COUNT_WEIGHT:
                    cause = f"a count is multiplied by a whole number, of at most {MAX_COUNT_WEIGHT:,}"
                    raise self._scope.error(summand, cause, _SCALE_BOTH_SIDES)
                counts.append((int(weight), self._count(summand, depth + 1)))
                continue
            for coefficient, operand in self._terms.parts(summand):
                add_part(rest, (weight * coefficient, operand))
                self._require_whole(rest[-1], summand)
        return tuple(counts), Sum(tuple(rest)) if rest else term_of(0.0)

    def _summands(self, syntax: Any, weight: float, depth: int) -> Iterator[tuple[float, Syntax]]:
        """A term, multiplied out until each summand is a count or has none. Each comes with its factor."""
        if depth > MAX_NESTING:
            raise self._scope.error(syntax, TOO_DEEP)
        if first_count(syntax) in (None, syntax):
            yield weight, syntax
        elif syntax.data == "product":
            counted, *_ = (factor for factor in syntax.children if first_count(factor))
            for piece in syntax.children:
                if piece is not counted and not is_token(piece, "TIMES"):
                    weight *= self._factor(piece)
            yield from self._summands(counted, weight, depth + 1)
        else:
            pieces = syntax.children if syntax.data == "signed" else ["+", *syntax.children]
            for sign, summand in zip(pieces[::2], pieces[1::2], strict=True):
                yield from self._summands(summand, weight if sign == "+" else -weight, depth + 1)

    def _factor(self, syntax: Syntax) -> float:
        """The number that a count is multiplied by."""
        if not (is_token(syntax, "DIVIDE") or first_count(syntax)):
            match self._terms.parts(syntax):
                case [(number, None)]:
                    return number
        raise self._scope.error(syntax, "a count can only be multiplied, and only by a number", _SCALE_BOTH_SIDES)

    def _count(self, syntax: Any, depth: int) -> Count:
        _, operand, _, reset = syntax.children
        return Count(self._condition(operand, depth), FALSE if reset is None else self._condition(reset, depth))

    def _require_whole(self, part: Part, place: Syntax) -> None:
        coefficient, _ = part
        if not is_whole([part], self._scope.declaration) or abs(coefficient) >= MAX_COUNT:
            raise self._scope.error(place, _NOT_WHOLE, _SCALE_BOTH_SIDES)
