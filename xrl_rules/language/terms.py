"""Syntax tree to term: the arithmetic on one side of a comparison, or on the right of an assignment."""

import math
from typing import Any

from lark import Token

from xrl_rules.ir.conditions import Sum
from xrl_rules.ir.features import FeatureType
from xrl_rules.ir.policy import MAX_NESTING
from xrl_rules.ir.terms import Part, add_part
from xrl_rules.language.limits import TOO_DEEP
from xrl_rules.language.scope import Scope
from xrl_rules.language.syntax import Syntax, is_name, is_token


def build_term(scope: Scope, syntax: Syntax) -> Sum:
    """The term that a piece of syntax stands for. Raises `ParseError` unless it is a linear sum of numeric features."""
    return Sum(tuple(TermBuilder(scope).parts(syntax)))


class TermBuilder:
    """Turns arithmetic into the parts of a linear sum. `deepest` is the deepest nesting that it has met."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self.deepest = 0

    def parts(self, syntax: Syntax, depth: int = 0) -> list[Part]:
        """The parts of a term, to be added from left to right. Raises `ParseError` if the term is not such a sum."""
        if depth > MAX_NESTING:
            raise self._scope.error(syntax, TOO_DEEP)
        self.deepest = max(self.deepest, depth)
        if isinstance(syntax, Token) or syntax.data not in ("sum", "product", "signed"):
            return [self._number_or_feature(syntax)]

        pieces: list[Any] = syntax.children
        parts = []
        if syntax.data != "signed":
            first, *pieces = pieces
            parts = self.parts(first, depth + 1)
        for sign, operand in zip(pieces[::2], pieces[1::2], strict=True):
            self._apply(parts, sign, self.parts(operand, depth + 1))
        return parts

    def _number_or_feature(self, syntax: Syntax) -> Part:
        if is_token(syntax, "NUMBER"):
            return self._scope.number(syntax), None
        if isinstance(syntax, Token) and not is_name(syntax):
            hint = "the name of a feature goes in `backticks`" if syntax.type == "STRING" else ""
            raise self._scope.error(syntax, "expected a number or a feature", hint)
        ref, feature = self._scope.feature(syntax)
        if feature.kind is FeatureType.ENUM:
            raise self._scope.error(syntax, f"{feature.name} is an enumeration, not a number")
        return 1.0, ref

    def _apply(self, parts: list[Part], sign: Token, operand: list[Part]) -> None:
        """Change `parts` in place to the result of `parts <sign> operand`."""
        if len(operand) > 1 or (sign in ("*", "/") and len(parts) > 1):
            raise self._scope.error(sign, "a term is one sum, added from left to right", "write it without brackets")
        if sign == "*":
            parts[0] = self._multiply(parts[0], sign, operand[0])
        elif sign == "/":
            parts[0] = self._divide(parts[0], sign, operand[0])
        else:
            coefficient, ref = operand[0]
            add_part(parts, (coefficient if sign == "+" else -coefficient, ref))
        last_coefficient, _ = parts[-1]
        if not math.isfinite(last_coefficient):
            raise self._scope.error(sign, "the result is too large for float64")

    def _multiply(self, left: Part, sign: Token, right: Part) -> Part:
        left_factor, left_ref = left
        right_factor, right_ref = right
        if left_ref and right_ref:
            raise self._scope.error(sign, "terms are linear: two features cannot be multiplied")
        if (left_ref and abs(left_factor) != 1) or (right_ref and abs(right_factor) != 1):
            raise self._scope.error(sign, "a feature takes one coefficient", "write the product as one number")
        return left_factor * right_factor, left_ref or right_ref

    def _divide(self, left: Part, sign: Token, right: Part) -> Part:
        dividend, left_ref = left
        divisor, right_ref = right
        if left_ref or right_ref or divisor == 0:
            raise self._scope.error(sign, "only numbers can be divided, and not by 0", "multiply instead: 0.5 * x")
        return dividend / divisor, None
