"""The syntax of BehaviorTree.CPP's scripts, with each name resolved to a key or a constant."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from lark import Lark, Token, UnexpectedToken

from xrl_rules.errors import UnsupportedError
from xrl_rules.ir.floats import INT_MAX
from xrl_rules.ir.policy import MAX_NESTING
from xrl_rules.language.lexer import Stretch, parser_of

EQUALITIES = ("==", "!=")
COMPARISONS = (*EQUALITIES, "<", "<=", ">", ">=")
LOGIC = ("!", "&&", "||")
ARITHMETIC = ("+", "-", "*", "/")


@dataclass(frozen=True, slots=True)
class Key:
    name: str


@dataclass(frozen=True, slots=True)
class Operation:
    """`+`, `&&` and `||` take any number of operands, `-` and `!` take one, and `?` takes three."""

    sign: str
    operands: tuple["Expression", ...]


Expression = Key | Operation | bool | int | float | str
"""As in the library, `1` is an int, while `1.0`, `-1` and the value of an enumeration are reals."""


@dataclass(frozen=True, slots=True)
class Statement:
    """`x += 1` has the sign `+=` and the value `x + 1`."""

    target: str
    sign: str
    value: Expression


def refusal(what: str) -> UnsupportedError:
    return UnsupportedError(f"{what} is not supported in a script")


def sign_of(expression: Expression) -> str:
    return expression.sign if isinstance(expression, Operation) else ""


def keys_in(expression: Expression) -> Iterator[str]:
    if isinstance(expression, Key):
        yield expression.name
    elif isinstance(expression, Operation):
        for operand in expression.operands:
            yield from keys_in(operand)


def outcomes(expression: Expression) -> Iterator[Expression]:
    """The branches of a `?:`, or else the expression itself."""
    if isinstance(expression, Operation) and expression.sign == "?":
        yield from outcomes(expression.operands[1])
        yield from outcomes(expression.operands[2])
    else:
        yield expression


class Parser:
    """`key` gives the name that a variable has in the whole tree."""

    def __init__(self, key: Callable[[str], str], constants: Mapping[str, float]) -> None:
        self.key, self.constants = key, constants

    def condition(self, text: str) -> Expression:
        return self._expression(_parsed(text, "condition")[0], 0)

    def script(self, text: str) -> list[Statement]:
        return [self._statement(*statement.children) for statement in _parsed(text, "script") if statement]

    def _statement(self, name: Token, sign: Token, syntax: Any) -> Statement:
        target, value = self._atom(name), self._expression(syntax, 0)
        if not isinstance(target, Key):
            raise refusal(f"an assignment to the constant {name}")
        if sign[0] in ARITHMETIC:
            value = Operation("+", (target, _negated(value))) if sign == "-=" else Operation(sign[0], (target, value))
        return Statement(target.name, str(sign), value)

    def _atom(self, token: Token) -> Expression:
        if token.type == "STRING":
            return token[1:-1]
        if token.type == "NUMBER":
            return _number(token)
        if token in ("true", "false"):
            return bool(token == "true")
        return float(self.constants[token]) if token in self.constants else Key(self.key(str(token)))

    def _expression(self, syntax: Any, depth: int) -> Expression:
        if isinstance(syntax, Token):
            return self._atom(syntax)
        kind, children = syntax.data, syntax.children
        depth += len(children) // 2 if kind in ("product", "comparison") else 2 if kind == "choice" else 1
        if depth > MAX_NESTING // 2:
            raise refusal("such deep nesting")
        if kind == "unary":
            operand = self._expression(children[1], depth)
            return _negated(operand) if children[0] == "-" else Operation("!", (operand,))
        if kind in _SIGNS:
            return Operation(_SIGNS[kind], tuple(self._expression(child, depth) for child in children))
        first, *others = (self._expression(child, depth) for child in children[::2])
        steps = [(str(sign), other) for sign, other in zip(children[1::2], others, strict=True)]
        if kind == "sum":
            return Operation("+", (first, *(other if sign == "+" else _negated(other) for sign, other in steps)))
        if kind == "comparison":
            return _chain(first, steps)
        for sign, other in steps:
            first = Operation(sign, (first, other))
        return first


_SIGNS = {"choice": "?", "any": "||", "all": "&&"}


def _chain(first: Expression, steps: list[tuple[str, Expression]]) -> Expression:
    """In `a < b < c`, the key `c` is read only if `a < b` holds."""
    (sign, second), *later = steps
    comparison = Operation(sign, (first, second))
    if not later:
        return comparison
    if any(any(keys_in(operand)) for _, operand in later):
        return Operation("?", (comparison, _chain(second, later), False))
    return Operation("&&", (comparison, _chain(second, later)))


def _negated(expression: Expression) -> Expression:
    return 0.0 - expression if isinstance(expression, int | float) else Operation("-", (expression,))


def _number(text: str) -> int | float:
    is_hexadecimal = text[:2].lower() == "0x"
    if is_hexadecimal or text.isdecimal():
        if len(text) < 30 and (whole := int(text, 16 if is_hexadecimal else 10)) <= INT_MAX:
            return whole
    elif math.isfinite(float(text)):
        return float(text)
    raise refusal(f"the number {text[:20]}")


@cache
def _parser() -> Lark:
    return parser_of(["script"], ["script", "condition"])


@lru_cache(maxsize=1000)  # a subtree is parsed at each use
def _parsed(text: str, start: str) -> list[Any]:
    try:
        return _parser().parse(Stretch(text, 0, len(text)), start).children
    except UnexpectedToken as error:
        rest = [] if error.token.type == "$END" else text[error.pos_in_stream :][:20].split()
        raise refusal(f"'{rest[0]}' at this point" if rest else "an unfinished expression") from None
