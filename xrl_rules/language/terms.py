"""Syntax tree to term: the arithmetic on one side of a comparison, or on the right of an assignment or a `let`."""

import math
from collections.abc import Callable
from typing import Any

from lark import Token

from xrl_rules.ir.conditions import Product, Sum
from xrl_rules.ir.features import FeatureType
from xrl_rules.ir.policy import MAX_LET_PARTS, MAX_NESTING
from xrl_rules.ir.terms import Part, add_part, has_several_factors
from xrl_rules.language.limits import TOO_DEEP
from xrl_rules.language.scope import Scope
from xrl_rules.language.syntax import Syntax, is_name, is_token


class TermBuilder:
    """Turns arithmetic into the parts of a sum, changing the order of no operation that could round.

    `deepest` is the deepest nesting that it has met. It calls `note_topic` with each topic of each let that is used.
    """

    def __init__(self, scope: Scope, note_topic: Callable[[Syntax, str], None]) -> None:
        self._scope = scope
        self._note_topic = note_topic
        self._let_parts = 0
        self.deepest = 0

    def parts(self, syntax: Syntax) -> list[Part]:
        """The parts of a term, to be added from left to right. Raises `ParseError` if the syntax is not a term."""
        self._let_parts = 0
        return self._parts(syntax, 0)

    def _parts(self, syntax: Syntax, depth: int) -> list[Part]:
        self._note_depth(syntax, depth)
        if isinstance(syntax, Token) or syntax.data not in ("sum", "product", "signed"):
            return [self._number_or_name(syntax, depth)]
        pieces: list[Any] = syntax.children
        parts = [self._product(pieces, depth + 1)] if syntax.data == "product" else self._sum(pieces, depth + 1)
        match parts[0]:
            case (1.0, Product((inner,))):  # brackets at the start of a sum change nothing
                parts[:1] = inner.parts
        return parts

    def _note_depth(self, syntax: Syntax, depth: int) -> None:
        if depth > MAX_NESTING:
            raise self._scope.error(syntax, TOO_DEEP)
        self.deepest = max(self.deepest, depth)

    def _number_or_name(self, syntax: Syntax, depth: int) -> Part:
        if is_token(syntax, "NUMBER"):
            return self._scope.number(syntax), None
        if isinstance(syntax, Token) and not is_name(syntax):
            hint = "the name of a feature goes in `backticks`" if syntax.type == "STRING" else ""
            raise self._scope.error(syntax, "expected a number or a feature", hint)
        if not isinstance(syntax, Token) and syntax.data == "count":
            hint = "a define can name the whole comparison, as in: define worn = count(action == brake) > 100"
            raise self._scope.error(syntax, "a count can stand only in a comparison", hint)
        if let := self._scope.let(syntax):
            self._note_depth(syntax, depth + 1 + let.depth)
            for topic in let.topics:
                self._note_topic(syntax, topic)
            self._let_parts += let.size
            if self._let_parts > MAX_LET_PARTS:
                raise self._scope.error(syntax, f"with its lets written out, this has over {MAX_LET_PARTS:,} parts")
            return 1.0, let
        ref, feature = self._scope.feature(syntax)
        if feature.kind is FeatureType.ENUM:
            raise self._scope.error(syntax, f"{feature.name} is an enumeration, not a number")
        return 1.0, ref

    def _sum(self, pieces: list[Any], depth: int) -> list[Part]:
        """The parts of `a + b - c`, or of `-a`."""
        parts = []
        if not is_token(pieces[0], "PLUS", "MINUS"):
            first, *pieces = pieces
            parts = self._parts(first, depth)
        for sign, syntax in zip(pieces[::2], pieces[1::2], strict=True):
            coefficient, operand = as_one_part(self._parts(syntax, depth))
            add_part(parts, (coefficient if sign == "+" else -coefficient, operand))
            self._require_finite(parts[-1], sign)
        return parts

    def _product(self, pieces: list[Any], depth: int) -> Part:
        """`a * b * c` as one part. Numbers at its start become a coefficient, where that rounds alike."""
        first = as_one_part(self._parts(pieces[0], depth))
        others: list[Sum] = []
        for sign, syntax in zip(pieces[1::2], pieces[2::2], strict=True):
            factor = self._parts(syntax, depth)
            if sign == "/":
                first = self._divide(first, sign, as_one_part(factor))
            elif not others and (scaled := _scaled(first, as_one_part(factor))):
                first = scaled
            else:
                others.append(Sum(tuple(factor)))
            self._require_finite(first, sign)
        return _with_factors(first, others) if others else first

    def _divide(self, left: Part, sign: Token, right: Part) -> Part:
        dividend, left_operand = left
        divisor, right_operand = right
        if left_operand or right_operand or divisor == 0:
            raise self._scope.error(sign, "only numbers can be divided, and not by 0", "multiply instead: 0.5 * x")
        return dividend / divisor, None

    def _require_finite(self, part: Part, sign: Token) -> None:
        coefficient, _ = part
        if not math.isfinite(coefficient):
            raise self._scope.error(sign, "the result is too large for float64")


def as_one_part(parts: list[Part]) -> Part:
    """A sum as a single part, in brackets if it has several."""
    return parts[0] if len(parts) == 1 else (1.0, Product((Sum(tuple(parts)),)))


def product_of(left: list[Part], right: list[Part]) -> Part:
    """The product of two sums as a single part, in the form that reading its text gives."""
    first = as_one_part(left)
    return _scaled(first, as_one_part(right)) or _with_factors(first, [Sum(tuple(right))])


def _with_factors(first: Part, others: list[Sum]) -> Part:
    """A part multiplied by further factors. Its sign goes in front of the whole product."""
    coefficient, operand = first
    if abs(coefficient) == 1 and isinstance(operand, Product):
        leading = operand.factors
    else:
        leading = (Sum(((abs(coefficient), operand),)),)
    return math.copysign(1.0, coefficient), Product((*leading, *others))


def _scaled(left: Part, right: Part) -> Part | None:
    """The product of two parts as a coefficient and an operand, or None if it takes a `Product` of the two."""
    left_coefficient, left_operand = left
    right_coefficient, right_operand = right
    if left_operand is None:
        if right_operand is None or 1 in (abs(left_coefficient), abs(right_coefficient)):
            return left_coefficient * right_coefficient, right_operand
        return left_coefficient, Product((Sum((right,)),))
    if right_operand is None and abs(left_coefficient) == 1 and not has_several_factors(left_operand):
        return left_coefficient * right_coefficient, left_operand
    return None
