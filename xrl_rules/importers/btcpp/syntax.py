"""Parsing BehaviorTree.CPP's scripts into expression trees, in which each name is resolved to a key or a constant."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from lark import Lark, Token, UnexpectedToken

from xrl_rules.errors import UnsupportedError
from xrl_rules.ir.floats import INT_MAX
from xrl_rules.ir.policy import MAX_NESTING
from xrl_rules.language.parser import TextSpan, parser_of

EQUALITIES = ("==", "!=")
COMPARISONS = (*EQUALITIES, "<", "<=", ">", ">=")
LOGIC = ("!", "&&", "||")
ARITHMETIC = ("+", "-", "*", "/")

_OPERATORS_BY_RULE = {"choice": "?", "any": "||", "all": "&&"}


@dataclass(frozen=True, slots=True)
class Key:
    """A read of a blackboard key in a script. `name` is the policy's name for the key, after any remapping."""

    name: str


@dataclass(frozen=True, slots=True)
class Operation:
    """An operator of a script, applied to its operands.

    `+`, `&&` and `||` take any number of operands, `-` and `!` take one, the conditional `?` takes three, and the
    others take two. A subtraction is written as the addition of a negated operand.
    """

    operator: str
    operands: tuple["Expression", ...]


Expression = Key | Operation | bool | int | float | str
"""As in the library, `1` is an int, while `1.0`, `-1` and the value of an enumeration are reals."""


@dataclass(frozen=True, slots=True)
class Statement:
    """An assignment to the key `target`. `value` is the whole new value, so for `x += 1` it is `x + 1`."""

    target: str
    operator: str
    value: Expression


def unsupported(what: str) -> UnsupportedError:
    """Build the error for a construct in a script that no policy can express exactly."""
    return UnsupportedError(f"{what} is not supported in a script")


def keys_in(expression: Expression) -> Iterator[str]:
    """Yield the name of every key that an expression reads."""
    if isinstance(expression, Key):
        yield expression.name
    elif isinstance(expression, Operation):
        for operand in expression.operands:
            yield from keys_in(operand)


def branches_of(expression: Expression) -> Iterator[Expression]:
    """Yield the expressions that a conditional `?:` may evaluate to, through any nesting, or else the expression."""
    if isinstance(expression, Operation) and expression.operator == "?":
        _, if_true, if_false = expression.operands
        yield from branches_of(if_true)
        yield from branches_of(if_false)
    else:
        yield expression


class ScriptParser:
    """Parses the scripts of one node. Text that is not understood raises `UnsupportedError`.

    `resolve_key` maps a variable's name to the policy's key, and `constants` gives the values of enumerations.
    """

    def __init__(self, resolve_key: Callable[[str], str], constants: Mapping[str, float]) -> None:
        self._resolve_key = resolve_key
        self._constants = constants

    def parse_condition(self, text: str) -> Expression:
        """Parse a single expression, such as the `code` of a ScriptCondition."""
        return self._expression(_parse(text, "condition")[0], depth=0)

    def parse_script(self, text: str) -> list[Statement]:
        """Parse assignments that are separated by semicolons, such as the `code` of a Script."""
        return [self._statement(*statement.children) for statement in _parse(text, "script") if statement]

    def _statement(self, name: Token, operator: Token, syntax: Any) -> Statement:
        target = self._atom(name)
        value = self._expression(syntax, depth=0)
        if not isinstance(target, Key):
            raise unsupported(f"an assignment to the constant {name}")
        if operator == "-=":
            value = Operation("+", (target, _negate(value)))
        elif operator[0] in ARITHMETIC:
            value = Operation(operator[0], (target, value))
        return Statement(target.name, str(operator), value)

    def _atom(self, token: Token) -> Expression:
        text = str(token)
        if token.type == "STRING":
            return text[1:-1]
        if token.type == "NUMBER":
            return _number(text)
        if text in ("true", "false"):
            return text == "true"
        if text in self._constants:
            return float(self._constants[text])
        return Key(self._resolve_key(text))

    def _expression(self, syntax: Any, depth: int) -> Expression:
        if isinstance(syntax, Token):
            return self._atom(syntax)
        rule = str(syntax.data)
        children = syntax.children
        depth += _levels_added(rule, children)
        if depth > MAX_NESTING // 2:
            raise unsupported("such deep nesting")
        if rule == "unary":
            operand = self._expression(children[1], depth)
            return _negate(operand) if children[0] == "-" else Operation("!", (operand,))
        if rule in _OPERATORS_BY_RULE:
            return Operation(_OPERATORS_BY_RULE[rule], tuple(self._expression(child, depth) for child in children))

        # In the remaining rules, operands alternate with operators.
        first, *others = [self._expression(child, depth) for child in children[::2]]
        rest = list(zip(map(str, children[1::2]), others, strict=True))
        if rule == "sum":
            terms = [operand if operator == "+" else _negate(operand) for operator, operand in rest]
            return Operation("+", (first, *terms))
        if rule == "comparison":
            return _comparison_chain(first, rest)
        product = first
        for operator, operand in rest:
            product = Operation(operator, (product, operand))
        return product


def _levels_added(rule: str, children: list[Any]) -> int:
    """Count the levels of nesting that a rule of the grammar turns into."""
    if rule in ("product", "comparison"):
        return len(children) // 2  # one for each operator
    return 2 if rule == "choice" else 1


def _comparison_chain(first: Expression, rest: list[tuple[str, Expression]]) -> Expression:
    """Rewrite a chain such as `a < b < c` as single comparisons. `rest` has each operator with its right operand."""
    (operator, second), *later = rest
    comparison = Operation(operator, (first, second))
    if not later:
        return comparison
    remainder = _comparison_chain(second, later)
    if any(any(keys_in(operand)) for _, operand in later):
        # The library reads `c` only if `a < b` holds, whereas its `&&` reads both operands.
        return Operation("?", (comparison, remainder, False))
    return Operation("&&", (comparison, remainder))


def _negate(expression: Expression) -> Expression:
    return 0.0 - expression if isinstance(expression, int | float) else Operation("-", (expression,))


def _number(text: str) -> int | float:
    """Convert a numeral, provided that a float64 holds it: exactly if it is an int, and else as a finite number."""
    is_hexadecimal = text[:2].lower() == "0x"
    if not is_hexadecimal and not text.isdecimal():
        real = float(text)
        if math.isfinite(real):
            return real
    elif len(text) < 30:  # Python refuses to convert very long numerals
        whole = int(text, 16 if is_hexadecimal else 10)
        if whole <= INT_MAX:
            return whole
    raise unsupported(f"the number {text[:20]}")


@cache
def _parser() -> Lark:
    return parser_of(["script"], ["script", "condition"])


@lru_cache(maxsize=1000)  # a subtree is parsed at each use
def _parse(text: str, start: str) -> list[Any]:
    """Parse text from this start rule of the script grammar, and return the children of Lark's tree."""
    try:
        return _parser().parse(TextSpan(text, 0, len(text)), start).children
    except UnexpectedToken as error:
        next_words = [] if error.token.type == "$END" else text[error.pos_in_stream :][:20].split()
        raise unsupported(f"'{next_words[0]}' at this point" if next_words else "an unfinished expression") from None
