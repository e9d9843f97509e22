"""BehaviorTree.CPP's scripts as tests and assignments."""

import math
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from typing import Any

from lark import Lark, Token, UnexpectedToken

from xrl_rules.errors import UnsupportedError
from xrl_rules.importers.keys import Keys
from xrl_rules.ir import conditions as c
from xrl_rules.ir.comparisons import Part, add_part, compared
from xrl_rules.ir.conditions import MIRRORED, Compare, Operator, Ref, Test, all_of, any_of, negation
from xrl_rules.ir.features import Kind
from xrl_rules.ir.nodes import Assignment, Script
from xrl_rules.ir.policy import MAX_NESTING
from xrl_rules.language.lexer import Stretch, parser_of

TOLERANCE = 2.0**-23  # of == and != on numbers

Constant = bool | float | str


@cache
def _parser() -> Lark:
    return parser_of(["script"], ["script", "condition"])


@lru_cache(maxsize=1000)  # a subtree is read at each use
def _parsed(text: str, start: str) -> list[Any]:
    try:
        return _parser().parse(Stretch(text, 0, len(text)), start).children
    except UnexpectedToken as error:
        rest = [] if error.token.type == "$END" else text[error.pos_in_stream :][:20].split()
        raise _refusal(f"'{rest[0]}' at this point" if rest else "an unfinished expression") from None


def _refusal(what: str) -> UnsupportedError:
    return UnsupportedError(f"{what} is not supported in a script")


class Scripts:
    """`key` gives the name that a variable has in the whole tree."""

    def __init__(self, keys: Keys, key: Callable[[str], str], constants: Mapping[str, float]) -> None:
        self.keys, self.key = keys, key
        self.named: dict[str, Constant] = {
            **{name: float(value) for name, value in constants.items()},
            "true": True,
            "false": False,
        }

    def condition(self, text: str) -> Test:
        return self._test(_parsed(text, "condition")[0], 0)

    def script(self, text: str) -> Script:
        return tuple(self._assignment(*statement.children) for statement in _parsed(text, "script") if statement)

    def equals(self, key: str, constant: Constant) -> Test:
        value = self.keys.value(key, constant)
        if self.keys.use(key) in (Kind.ENUM, Kind.BOOL) or key in self.keys.counted:
            return Compare(Ref(key), "==", value)
        low, high = (_furthest(value, toward) for toward in (-math.inf, math.inf))
        return c.And((Compare(Ref(key), ">=", low), Compare(Ref(key), "<=", high)))

    def _constant(self, syntax: Any) -> Constant | None:
        if not isinstance(syntax, Token):
            sign, operand = syntax.children[0], syntax.children[-1]
            number = self._constant(operand) if sign == "-" and isinstance(operand, Token) else None
            return 0.0 - number if isinstance(number, float) else None
        if syntax.type == "NUMBER":
            value = float(int(syntax[:30], 16)) if syntax[:2].lower() == "0x" else float(syntax)
            if not math.isfinite(value) or (syntax[:2].lower() == "0x" and len(syntax) > 18):
                raise _refusal(f"the number {syntax[:20]}")
            return value
        return syntax[1:-1] if syntax.type == "STRING" else self.named.get(syntax)

    def _variable(self, syntax: Any) -> str | None:
        is_name = isinstance(syntax, Token) and syntax.type == "NAME" and self._constant(syntax) is None
        return self.key(str(syntax)) if is_name else None

    def _test(self, syntax: Any, depth: int) -> Test:
        if depth > MAX_NESTING // 2:
            raise _refusal("such deep nesting")
        if isinstance(constant := self._constant(syntax), bool | float):
            return c.Constant(bool(constant))
        if key := self._variable(syntax):
            return c.Flag(Ref(key)) if self.keys.use(key, Kind.BOOL) is Kind.BOOL else Compare(Ref(key), "!=", 0.0)
        kind, parts = getattr(syntax, "data", ""), getattr(syntax, "children", [])
        if kind == "unary" and parts[0] == "!":
            return negation(self._test(parts[1], depth + 1))
        if kind == "logic":
            if len(set(parts[1::2])) > 1:
                raise _refusal("mixing && and || without brackets, whose order depends on the release,")
            return (all_of if parts[1] == "&&" else any_of)([self._test(part, depth + 1) for part in parts[::2]])
        if kind == "comparison":
            return all_of(self._comparison(*parts[at : at + 3]) for at in range(0, len(parts) - 1, 2))
        raise _refusal("text or arithmetic as a condition")

    def _comparison(self, left: Any, sign: Any, right: Any) -> Test:
        operator: Operator = str(sign)  # type: ignore[assignment]
        if self._constant(left) is not None and self._variable(right):
            left, right, operator = right, left, MIRRORED[operator]
        key, constant = self._variable(left), self._constant(right)
        if operator in ("==", "!="):
            equal = self.equals(key, constant) if key and constant is not None else self._near(left, right)
            return equal if operator == "==" else negation(equal)
        if key and isinstance(constant, float):
            return Compare(Ref(key), operator, self.keys.value(key, constant))
        return _linear(self._parts(left), operator, self._parts(right))

    def _near(self, left: Any, right: Any) -> Test:
        first, second = sorted((self._parts(left), self._parts(right)), key=len, reverse=True)
        if len(second) > 1:
            raise _refusal("== between two sums")
        add_part(difference := first, (-second[0][0], second[0][1]))
        return all_of([_linear(difference, ">=", [(-TOLERANCE, None)]), _linear(difference, "<=", [(TOLERANCE, None)])])

    def _parts(self, syntax: Any, depth: int = 0) -> list[Part]:
        if key := self._variable(syntax):
            self.keys.use(key, Kind.FLOAT64)
            return [(1.0, Ref(key))]
        if isinstance(constant := self._constant(syntax), bool | float):
            return [(float(constant), None)]
        kind, items = getattr(syntax, "data", ""), getattr(syntax, "children", [])
        if kind not in ("sum", "product", "unary") or items[0] == "!" or depth > MAX_NESTING:
            raise _refusal("ordering text, or computing with it or with a condition,")
        items = [None, *items] if kind == "unary" else items
        parts = [] if kind == "unary" else self._parts(items[0], depth + 1)
        for sign, operand in zip(items[1::2], items[2::2], strict=True):
            (factor, ref), *more = self._parts(operand, depth + 1)
            scaled = [part for part in (*parts[-1:], (factor, ref)) if part[1]] if sign == "*" else []
            if more or (sign == "*" and (len(parts) > 1 or len(scaled) > 1 or any(abs(f) != 1 for f, _ in scaled))):
                raise _refusal("arithmetic other than one sum of numbers times variables")
            if sign == "*":
                parts = [(parts[0][0] * factor, parts[0][1] or ref)]
            else:
                add_part(parts, (factor if sign == "+" else -factor, ref))
        return parts

    def _assignment(self, name: Token, sign: Token, value: Any) -> Assignment:
        target, constant, source = self.key(str(name)), self._constant(value), self._variable(value)
        items = getattr(value, "children", [])
        if len(items) == 3 and value.data == "sum" and sign in (":=", "="):  # x = y + 1
            source, sign, constant = self._variable(items[0]), items[1], self._constant(items[2])
        elif sign in ("+=", "-="):
            source = target
        elif constant is not None:
            return Assignment(target, self.keys.written(target, constant))
        elif source:
            return self.copy(target, source)
        if not (source and isinstance(constant, float) and constant.is_integer() and abs(constant) < 2**31):
            raise _refusal(f"this assignment to {name}, which is not a constant, a copy or a whole step,")
        self.keys.counted |= {target, source}
        self.keys.use(source, Kind.FLOAT64)
        return Assignment(target, constant if sign[0] == "+" else 0.0 - constant, self.copy(target, source).source)

    def copy(self, target: str, source: str) -> Assignment:
        keys = self.keys
        keys.use(source, keys.use(target, keys.use(source)))
        if keys.counted & {target, source}:
            keys.counted |= {target, source}
        if keys.use(source) is Kind.ENUM:
            raise _refusal(f"copying the text in {source}")
        return Assignment(target, 0.0, source)


def _linear(left: list[Part], operator: Operator, right: list[Part]) -> Test:
    if not all(math.isfinite(number) for number, _ in left + right):
        raise _refusal("so large a number")
    return compared(left, operator, right, lambda _, number: number + 0.0)


def near_constant(test: Test) -> Compare | None:
    """`x == 3`, if the test is just what a script means by that."""
    match test:
        case c.And((Compare(ref, ">=", low), Compare(other, "<=", high))) if ref == other:
            for value in (float(f"{(low + high) / 2:.{digits}f}") for digits in range(18)):
                if (_furthest(value, -math.inf), _furthest(value, math.inf)) == (low, high):
                    return Compare(ref, "==", value + 0.0)
    return None


def _furthest(value: float, toward: float) -> float:
    """The last float in this direction that a script takes to equal the value."""
    inside, outside = value, math.nextafter(value + math.copysign(2 * TOLERANCE, toward), toward)
    while (middle := inside + (outside - inside) / 2) not in (inside, outside) and math.isfinite(middle):
        inside, outside = (middle, outside) if abs(middle - value) <= TOLERANCE else (inside, middle)
    return inside
