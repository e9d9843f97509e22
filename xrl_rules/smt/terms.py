"""Builders for SMT-LIB terms. A term is its text, because Z3 parses text far faster than it takes calls from Python."""

from collections.abc import Iterable
from decimal import Decimal

TRUE = "true"
FALSE = "false"


def apply(operator: str, *arguments: object) -> str:
    """An operator applied to its arguments.

    >>> apply("<=", "x", apply("+", "y", 1))
    '(<= x (+ y 1))'
    """
    return f"({operator} {' '.join(map(str, arguments))})"


def joined(operator: str, terms: Iterable[str], empty: str) -> str:
    """An associative operator applied to any number of terms. `empty` is its value for none."""
    listed = list(terms)
    if len(listed) > 1:
        return f"({operator} {' '.join(listed)})"
    return listed[0] if listed else empty


def any_of(terms: Iterable[str]) -> str:
    """The disjunction of the terms."""
    return joined("or", terms, FALSE)


def all_of(terms: Iterable[str]) -> str:
    """The conjunction of the terms."""
    return joined("and", (term for term in terms if term != TRUE), TRUE)


def negation(term: str) -> str:
    """The term that holds where this one does not."""
    return f"(not {term})"


def implies(premise: str, conclusion: str) -> str:
    """The term that holds unless the premise holds and the conclusion does not."""
    return f"(=> {premise} {conclusion})"


def equal(left: object, right: object) -> str:
    """The term that holds where both sides have the same value."""
    return f"(= {left} {right})"


def if_then_else(condition: str, then: object, otherwise: object) -> str:
    """The value of `then` where the condition holds, and else that of `otherwise`."""
    return f"(ite {condition} {then} {otherwise})"


def integer(number: float) -> str:
    """A whole number as a literal of the sort Int."""
    return f"(- {-int(number)})" if number < 0 else str(int(number))


def real(number: float | Decimal) -> str:
    """A number as a literal of the sort Real. It has every digit, because 0.1 is a tenth, which no float is."""
    digits = format(Decimal(number).copy_abs(), "f")
    if "." not in digits:
        digits += ".0"
    return f"(- {digits})" if number < 0 else digits


def double(number: float) -> str:
    """A number as a literal of the sort Float64."""
    literal = to_float64(real(Decimal(repr(abs(float(number))))))
    return apply("fp.neg", literal) if number < 0 else literal


def to_float64(term: str) -> str:
    """A real or a float, rounded to the nearest float64."""
    return f"((_ to_fp 11 53) RNE {term})"


def to_float32(term: str) -> str:
    """A real or a float, rounded to the nearest float32."""
    return f"((_ to_fp 8 24) RNE {term})"
