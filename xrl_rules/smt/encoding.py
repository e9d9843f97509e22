"""Programs as SMT-LIB terms. The exported script, the live Z3 expressions and the prover all use these.

Symbols are generated, so no name can break the script. A feature that only meets thresholds is a Bool, an
Int or a Real. That is exact: every threshold is a value of the feature's own kind, so rounding a real up to
the next such value changes no test. A feature in arithmetic is an IEEE float, and sums round as they do
when the policy runs.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import assert_never

from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.language.printer import domain_text
from xrl_rules.language.spelling import quoted
from xrl_rules.lowering.program import (
    NOWHERE,
    ONE,
    STOPS,
    Ask,
    Draw,
    Effect,
    Emit,
    Halted,
    Less,
    Offer,
    Program,
    Split,
    Stop,
    Term,
    Write,
    features_read,
)

ACTION = "action"


@dataclass(frozen=True, slots=True)
class Outcome:
    """When a program stops with each status, and for each action, when it is a candidate with what weight."""

    stops: tuple[str, ...]
    weights: dict[int, list[tuple[str, int]]]

    def possible(self, action: int) -> str:
        return any_of(reached for reached, _ in self.weights.get(action, ()))

    def gives_action(self, symbol: str = ACTION) -> str:
        """The symbol is an action that the tick can end with."""
        return any_of(f"(and (= {symbol} {integer(a)}) {self.possible(a)})" for a in sorted(self.weights))


def joined(operator: str, terms: Iterable[str], empty: str) -> str:
    listed = list(terms)
    return f"({operator} {' '.join(listed)})" if len(listed) > 1 else listed[0] if listed else empty


def any_of(terms: Iterable[str]) -> str:
    return joined("or", terms, "false")


def all_of(terms: Iterable[str]) -> str:
    return joined("and", (term for term in terms if term != "true"), "true")


def integer(number: float) -> str:
    return f"(- {-int(number)})" if number < 0 else str(int(number))


def real(number: float | Decimal) -> str:
    """Every digit of the float: the text 0.1 would mean a tenth, which no float is."""
    digits = format(Decimal(number).copy_abs(), "f")
    digits += "" if "." in digits else ".0"
    return f"(- {digits})" if number < 0 else digits


def double(number: float) -> str:
    literal = f"((_ to_fp 11 53) RNE {real(Decimal(repr(abs(float(number)))))})"
    return f"(fp.neg {literal})" if number < 0 else literal


def in_arithmetic(programs: Iterable[Program]) -> set[int]:
    return {at for p in programs for step in p.code if isinstance(step, Less) for at in features_read(step)}


class Equations:
    """A growing script. The position just past the features stands for the action.

    `current` has the term for each feature's present value, and `absent` the one that says it is missing.
    """

    def __init__(self, features: tuple[Feature, ...], floating: Iterable[int] = ()) -> None:
        self.features = features
        self.floating = {at for at in floating if features[at].kind is not FeatureType.BOOL}
        self.lines = [f"(declare-const {ACTION} Int)"]
        self.current: dict[int, str] = {len(features): ACTION}
        self.absent: dict[int, str] = {}
        self.sorts = {ACTION: "Int"}  # of every symbol that is declared
        self._count = 0

    def sort(self, at: int) -> str:
        if at == len(self.features):
            return "Int"
        kind = self.features[at].kind
        if at in self.floating:
            return "Float32" if kind is FeatureType.FLOAT32 else "Float64"
        return "Bool" if kind is FeatureType.BOOL else "Int" if self.features[at].whole else "Real"

    def variable(self, at: int) -> str:
        if at not in self.current:
            self.current[at], self.absent[at] = self.declare(at)
        return self.current[at]

    def declare(self, at: int) -> tuple[str, str]:
        """Any value in the feature's domain, and whether it is missing: `x3` and `m3`, then `x3_t7` and `m3_t7`."""
        feature, sort = self.features[at], self.sort(at)
        name = f"{at}_{self.fresh()}" if f"x{at}" in self.sorts else str(at)
        symbol = self.unknown(sort, f"x{name}")
        self.lines[-1] += f"  ; {quoted(feature.name)}: {domain_text(feature)}"
        if sort != "Bool":
            ends = self.number(at, feature.least), self._widened(at, symbol), self.number(at, feature.most)
            self.lines.append(f"(assert ({'fp.leq' if at in self.floating else '<='} {' '.join(ends)}))")
        if at in self.floating and feature.whole:
            self.lines.append(f"(assert (fp.eq {symbol} (fp.roundToIntegral RNE {symbol})))")
        return symbol, self.unknown("Bool", f"m{name}") if feature.missing else "false"

    def unknown(self, sort: str, symbol: str = "") -> str:
        self.sorts[symbol := symbol or self.fresh()] = sort
        self.lines.append(f"(declare-const {symbol} {sort})")
        return symbol

    def _widened(self, at: int, term: str) -> str:
        return f"((_ to_fp 11 53) RNE {term})" if self.sort(at) == "Float32" else term

    def value(self, at: int) -> str:
        return self._widened(at, self.variable(at))

    def as_real(self, at: int) -> str:
        return self.real_value(at, self.variable(at))

    def real_value(self, at: int, symbol: str) -> str:
        """A symbol of this feature's sort, as a real number."""
        return {"Bool": f"(ite {symbol} 1.0 0.0)", "Int": f"(to_real {symbol})"}.get(self.sort(at), symbol)

    def number(self, at: int, number: float) -> str:
        return double(number) if at in self.floating else integer(number) if self.sort(at) == "Int" else real(number)

    def at_most(self, at: int, threshold: float) -> str:
        value = self.value(at)
        if self.sort(at) == "Bool":
            return "true" if threshold >= 1 else "false" if threshold < 0 else f"(not {value})"
        if math.isinf(threshold):
            return "true" if threshold > 0 else "false"
        return f"({'fp.leq' if at in self.floating else '<='} {value} {self.number(at, threshold)})"

    def define(self, term: str, sort: str = "Bool") -> str:
        if not term.startswith("("):
            return term
        self.lines.append(f"(define-fun {(symbol := self.fresh())} () {sort} {term})")
        return symbol

    def fresh(self) -> str:
        self._count += 1
        return f"t{self._count}"

    def program(self, program: Program, effects: Callable[[int, str], None] | None = None) -> Outcome:
        """Define, from the entry down, when each instruction is reached. `effects` gets that for each effect."""
        ways: defaultdict[int, list[str]] = defaultdict(list, {program.entry: ["true"]})
        weights: defaultdict[int, list[tuple[str, int]]] = defaultdict(list)
        offered: defaultdict[int, list[str]] = defaultdict(list)  # by the position of their draw
        draws = _draws(program)
        for at in range(program.entry, len(STOPS) - 1, -1):
            if at not in ways:
                continue
            reached = self.define(any_of(ways.pop(at)))
            for target, condition in self._edges(program, at, offered):
                ways[target].append(all_of([reached, *condition]))
            if effects and isinstance(program.code[at], Effect):
                effects(at, reached)
            if isinstance(step := program.code[at], Emit | Offer):
                weights[step.action].append((reached, step.weight if isinstance(step, Offer) else 1))
                offered[draws[at]].append(reached)
        emits = any_of(reached for candidates in weights.values() for reached, _ in candidates)
        weights[program.default].append((self.define(f"(not {emits})"), 1))
        return Outcome(tuple(any_of(ways[stop]) for stop in range(len(STOPS))), dict(weights))

    def _edges(self, program: Program, at: int, offered: dict[int, list[str]]) -> list[tuple[int, list[str]]]:
        match step := program.code[at]:
            case Split(feature, threshold, low, high, missing):
                test = self.at_most(feature, threshold)
                if missing == NOWHERE:
                    return [(low, [test]), (high, [f"(not {test})"])]
                present = f"(not {self.absent[feature]})"
                return [(low, [present, test]), (high, [present, f"(not {test})"]), (missing, [self.absent[feature]])]
            case Less():
                holds = self.less(step)
                given = (f"(not {self.absent[read]})" for read in features_read(step) if self.features[read].missing)
                test = self.define(all_of([*given, holds]))
                return [(step.yes, [test]), (step.no, [f"(not {test})"])]
            case Draw(_, then, empty):
                return [(then, [any_of(offered[at])]), (empty, [f"(not {any_of(offered[at])})"])]
            case Emit() | Offer() | Write() | Ask() | Halted():
                return [(step.then, [])]
            case Stop():
                return []
            case _:
                assert_never(step)

    def less(self, step: Less) -> str:
        return f"({'fp.lt' if step.strict else 'fp.leq'} {self._sum(step.left)} {self._sum(step.right)})"

    def stored(self, term: Term, target: int) -> str:
        """The value of a sum that is within the target's domain, in the target's sort."""
        return f"(not (fp.isZero {self._sum(term)}))" if self.sort(target) == "Bool" else self._sum(term)

    def from_real(self, number: str, target: int) -> str:
        return {"Bool": f"(> {number} 0.0)", "Int": f"(to_int {number})"}.get(self.sort(target), number)

    def _sum(self, term: Term) -> str:
        total = ""
        for coefficient, at in term:
            if at == ONE:
                part = double(coefficient)
            elif self.sort(at) == "Bool":
                part = f"(ite {self.value(at)} {double(coefficient)} {double(0)})"
            elif abs(coefficient) == 1:
                part = self.value(at) if coefficient > 0 else f"(fp.neg {self.value(at)})"
            else:
                part = f"(fp.mul RNE {double(coefficient)} {self.value(at)})"
            total = f"(fp.add RNE {total} {part})" if total else part
        return total


def _draws(program: Program) -> list[int]:
    """For an offer, the position of its draw: the nearest one below it, as a `choose` is lowered in one piece."""
    draws, latest = [], NOWHERE
    for at, step in enumerate(program.code):
        latest = at if isinstance(step, Draw) else latest
        draws.append(latest if isinstance(step, Offer) else NOWHERE)
    return draws
