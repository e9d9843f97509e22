"""Programs as SMT-LIB terms, exactly. The exported script, the live Z3 expressions and the prover all use these.

A feature that only meets thresholds is a Bool, an Int or a Real. That is exact: every threshold is a value of the
feature's own type, so rounding a real up to the next such value changes no test. A feature in arithmetic is an IEEE
float, and sums round as they do when the policy runs. Symbols are generated, so no name can break the script.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import assert_never

from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.language.printer import domain_text
from xrl_rules.language.spelling import quote_text
from xrl_rules.lowering.program import (
    NOWHERE,
    ONE,
    STOPS,
    Ask,
    Draw,
    Effect,
    Emit,
    Halted,
    Instruction,
    Less,
    Multiply,
    Offer,
    Program,
    Split,
    Stop,
    Term,
    Write,
    features_read,
)
from xrl_rules.smt.terms import (
    FALSE,
    TRUE,
    all_of,
    any_of,
    apply,
    double,
    equal,
    if_then_else,
    integer,
    negation,
    real,
    to_float32,
    to_float64,
)

ACTION = "action"


@dataclass(frozen=True, slots=True)
class Outcome:
    """How an encoded program can end.

    `stops` has, for each status, the term that says that the program stops with it. `weights` lists, for each action,
    the terms under which it is a candidate, each with the weight that it then has.
    """

    stops: tuple[str, ...]
    weights: dict[int, list[tuple[str, int]]]

    def possible(self, action: int) -> str:
        """The term that says that the tick can end with this action."""
        return any_of(reached for reached, _ in self.weights.get(action, ()))

    def gives_action(self, symbol: str = ACTION) -> str:
        """The term that says that the symbol is an action which the tick can end with."""
        actions = sorted(self.weights)
        return any_of(apply("and", equal(symbol, integer(action)), self.possible(action)) for action in actions)


@dataclass(slots=True)
class Frame:
    """The terms for the present values of one run's features, by position, and those that say that they are missing."""

    values: dict[int, str] = field(default_factory=dict)
    missing: dict[int, str] = field(default_factory=dict)


def in_arithmetic(programs: Iterable[Program]) -> set[int]:
    """The positions of the features that the programs compare as parts of sums."""
    comparisons = (step for program in programs for step in program.code if isinstance(step, Less))
    return {feature for comparison in comparisons for feature in features_read(comparison)}


class Encoding:
    """An SMT-LIB script that grows as programs are encoded. The features at the positions `floats` are IEEE floats.

    `lines` is the script, and `sorts` has the sort of each symbol that it declares. Programs read the features in
    `frame`. The position just past the features stands for the action. A subclass can encode arithmetic in another
    way, by overriding `less` and `stored`.
    """

    def __init__(self, features: tuple[Feature, ...], floats: Iterable[int] = ()) -> None:
        self.features = features
        self.floats = {at for at in floats if features[at].kind is not FeatureType.BOOL}
        self.lines: list[str] = []
        self.sorts: dict[str, str] = {}
        self.frame = Frame({len(features): self.unknown("Int", ACTION)})
        self._symbol_count = 0

    def sort(self, at: int) -> str:
        """The SMT-LIB sort of the feature at this position."""
        if at == len(self.features):
            return "Int"
        feature = self.features[at]
        if at in self.floats:
            return "Float32" if feature.kind is FeatureType.FLOAT32 else "Float64"
        if feature.kind is FeatureType.BOOL:
            return "Bool"
        return "Int" if feature.whole else "Real"

    def variable(self, at: int) -> str:
        """The term for a feature's present value. On first use, the feature is declared."""
        if at not in self.frame.values:
            self.frame.values[at], self.frame.missing[at] = self.declare(at)
        return self.frame.values[at]

    def declare(self, at: int) -> tuple[str, str]:
        """New symbols for any value in a feature's domain, and for whether it is missing.

        For the feature at position 3 they are `x3` and `m3` the first time, and later ones such as `x3_t7`.
        """
        feature = self.features[at]
        sort = self.sort(at)
        name = f"{at}_{self._new_symbol()}" if f"x{at}" in self.sorts else str(at)
        symbol = self.unknown(sort, f"x{name}")
        self.lines[-1] += f"  ; {quote_text(feature.name)}: {domain_text(feature)}"
        if sort != "Bool":
            least = self.number(at, feature.least)
            most = self.number(at, feature.most)
            self.require(apply(self._at_most_operator(at), least, self._widen(at, symbol), most))
        if at in self.floats and feature.whole:
            self.require(apply("fp.eq", symbol, apply("fp.roundToIntegral", "RNE", symbol)))
        return symbol, self.unknown("Bool", f"m{name}") if feature.missing else FALSE

    def unknown(self, sort: str, symbol: str = "") -> str:
        """Declare a symbol that may have any value of the sort. Without a given symbol, a new one is made."""
        symbol = symbol or self._new_symbol()
        self.sorts[symbol] = sort
        self.lines.append(f"(declare-const {symbol} {sort})")
        return symbol

    def define(self, term: str, sort: str = "Bool") -> str:
        """A symbol that stands for the term, so that the script need not repeat it."""
        if not term.startswith("("):
            return term
        symbol = self._new_symbol()
        self.lines.append(f"(define-fun {symbol} () {sort} {term})")
        return symbol

    def require(self, term: str) -> None:
        """Assert that the term holds."""
        self.lines.append(f"(assert {term})")

    def number(self, at: int, number: float) -> str:
        """A number as a literal that the feature at this position can be compared with."""
        if at in self.floats:
            return double(number)
        return integer(number) if self.sort(at) == "Int" else real(number)

    def as_real(self, at: int, symbol: str = "") -> str:
        """A symbol of this feature's sort as a real number; by default, the feature's present value."""
        symbol = symbol or self.variable(at)
        if self.sort(at) == "Bool":
            return if_then_else(symbol, "1.0", "0.0")
        return apply("to_real", symbol) if self.sort(at) == "Int" else symbol

    def from_real(self, number: str, at: int) -> str:
        """A real number that is in this feature's domain, in the feature's sort."""
        if self.sort(at) == "Bool":
            return apply(">", number, "0.0")
        return apply("to_int", number) if self.sort(at) == "Int" else number

    def program(self, program: Program, on_effect: Callable[[int, str], None] | None = None) -> Outcome:
        """Encode a program, by defining for each instruction a symbol that says that it is reached.

        `on_effect(position, reached)` is called for each write, call and halt, in the order in which they can run.
        """
        ways_in: defaultdict[int, list[str]] = defaultdict(list, {program.entry: [TRUE]})
        weights: defaultdict[int, list[tuple[str, int]]] = defaultdict(list)
        offered: list[str] = []  # since the last draw; a `choose` is lowered in one piece, with its draw at the end
        for position in range(program.entry, len(STOPS) - 1, -1):
            if position not in ways_in:
                continue
            instruction = program.code[position]
            reached = self.define(any_of(ways_in.pop(position)))
            for target, conditions in self._edges(instruction, offered):
                ways_in[target].append(all_of([reached, *conditions]))
            if isinstance(instruction, Emit):
                weights[instruction.action].append((reached, 1))
            elif isinstance(instruction, Offer):
                weights[instruction.action].append((reached, instruction.weight))
                offered.append(reached)
            elif isinstance(instruction, Draw):
                offered = []
            elif on_effect and isinstance(instruction, Effect):
                on_effect(position, reached)
        emits = any_of(reached for candidates in weights.values() for reached, _ in candidates)
        weights[program.default].append((self.define(negation(emits)), 1))
        return Outcome(tuple(any_of(ways_in[stop]) for stop in range(len(STOPS))), dict(weights))

    def less(self, comparison: Less) -> str:
        """The term that says that a comparison of two sums holds, given that no feature in them is missing."""
        operator = "fp.lt" if comparison.strict else "fp.leq"
        return apply(operator, self._float_sum(comparison.left), self._float_sum(comparison.right))

    def stored(self, term: Term, target: int) -> str:
        """The value of a sum that is within the target's domain, in the target's sort."""
        value = self._float_sum(term)
        if self.sort(target) == "Float32":
            return to_float32(value)
        return negation(apply("fp.isZero", value)) if self.sort(target) == "Bool" else value

    def _edges(self, instruction: Instruction, offered: list[str]) -> list[tuple[int, list[str]]]:
        """Each successor of an instruction, with the conditions under which it comes next."""
        match instruction:
            case Split(feature, threshold, low, high, missing):
                is_low = self._at_most(feature, threshold)
                if missing == NOWHERE:
                    return [(low, [is_low]), (high, [negation(is_low)])]
                is_missing = self.frame.missing[feature]
                is_present = negation(is_missing)
                return [(low, [is_present, is_low]), (high, [is_present, negation(is_low)]), (missing, [is_missing])]
            case Less(yes=yes, no=no):
                is_less = self.less(instruction)
                optional = [at for at in features_read(instruction) if self.features[at].missing]
                holds = self.define(all_of([*(negation(self.frame.missing[at]) for at in optional), is_less]))
                return [(yes, [holds]), (no, [negation(holds)])]
            case Draw(_, then, empty):
                return [(then, [any_of(offered)]), (empty, [negation(any_of(offered))])]
            case Emit() | Offer() | Write() | Ask() | Halted():
                return [(instruction.then, [])]
            case Stop():
                return []
            case _:
                assert_never(instruction)

    def _at_most(self, at: int, threshold: float) -> str:
        value = self._widen(at, self.variable(at))
        if self.sort(at) == "Bool" and 0 <= threshold < 1:
            return negation(value)
        if self.sort(at) == "Bool" or math.isinf(threshold):
            return TRUE if threshold > 0 else FALSE
        return apply(self._at_most_operator(at), value, self.number(at, threshold))

    def _at_most_operator(self, at: int) -> str:
        return "fp.leq" if at in self.floats else "<="

    def _widen(self, at: int, term: str) -> str:
        """A value of this feature as a float64, if it is a float32."""
        return to_float64(term) if self.sort(at) == "Float32" else term

    def _float_sum(self, term: Term) -> str:
        total = ""
        for coefficient, operand in term:
            product = self._float_product(coefficient, operand)
            total = apply("fp.add", "RNE", total, product) if total else product
        return total

    def _float_product(self, coefficient: float, operand: int | Multiply) -> str:
        if isinstance(operand, Multiply):
            value = reduce(partial(apply, "fp.mul", "RNE"), [self._float_sum(factor) for factor in operand.factors])
        elif operand == ONE:
            return double(coefficient)
        elif self.sort(operand) == "Bool":
            return if_then_else(self.variable(operand), double(coefficient), double(0))
        else:
            value = self._widen(operand, self.variable(operand))
        if abs(coefficient) == 1:
            return value if coefficient > 0 else apply("fp.neg", value)
        return apply("fp.mul", "RNE", double(coefficient), value)

    def _new_symbol(self) -> str:
        self._symbol_count += 1
        return f"t{self._symbol_count}"
