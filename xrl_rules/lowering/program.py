"""The instructions that executors run and that proofs reason about.

A program is a graph without cycles. Each instruction names its successors by their position, and stands
after all of them, so one pass from `entry` down to 0 meets every instruction before its successors.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from xrl_rules.ir.features import Feature


class Status(StrEnum):
    """How a tick of a node, or of a whole tree, ends."""

    FAILURE = "failure"
    SUCCESS = "success"
    RUNNING = "running"
    SKIPPED = "skipped"
    ERROR = "error"  # where BehaviorTree.CPP would throw


class Split(NamedTuple):
    """Go to `low` if the feature is at most `threshold`, to `high` if it is more, else to `missing`.

    The threshold is a value of the feature's kind, or infinite. `missing` is `NOWHERE` for a feature
    that cannot be missing.
    """

    feature: int
    threshold: float
    low: int
    high: int
    missing: int


class Multiply(NamedTuple):
    """Terms that are multiplied from left to right in float64. A term in brackets is a product of one factor."""

    factors: tuple["Term", ...]


Term = tuple[tuple[float, int | Multiply], ...]
"""A weighted sum, as parts `(coefficient, operand)` that are added left to right in float64.

An operand is the position of a feature, or a product. A part whose operand is `ONE` is a constant.
"""


class Less(NamedTuple):
    """Go to `yes` if `left < right`, or `left <= right` when not `strict`. NaN on either side goes to `no`."""

    left: Term
    right: Term
    strict: bool
    yes: int
    no: int


class Emit(NamedTuple):
    """Emit an action. `rule` is the position of its leaf among the leaves, from the end: the last is -1."""

    action: int
    rule: int
    then: int


class Offer(NamedTuple):
    """Make an action a candidate of the `Draw` that follows."""

    action: int
    weight: int
    then: int


class Draw(NamedTuple):
    """Emit one of the candidates, by weight, and go to `then`; go to `empty` if there is none."""

    rule: int
    then: int
    empty: int


class Stop(NamedTuple):
    """End the program with a status."""

    status: Status


class Write(NamedTuple):
    """Set a register, a variable or a key to a sum. Whatever the sum reads has been checked on the way here."""

    target: int
    value: Term
    then: int

    @property
    def sources(self) -> list[int]:
        """The features that the sum reads."""
        return features_of(self.value)

    @property
    def copied(self) -> int | None:
        """The feature whose value is copied, if the sum is just one feature; otherwise None."""
        (coefficient, feature), *others = self.value
        return feature if coefficient == 1 and not others and isinstance(feature, int) and feature != ONE else None


class Ask(NamedTuple):
    """Call the task at a place, or look at its timer. The answer, a status or 0 or 1, goes to a register."""

    place: int
    then: int


class Halted(NamedTuple):
    """Halt the running task at a place."""

    place: int
    then: int


Effect = Write | Ask | Halted
Instruction = Split | Less | Emit | Offer | Draw | Stop | Effect

ONE = -1
NOWHERE = -1
NO_RULE = 0
STOPS = tuple(map(Stop, Status))
FAILURE, SUCCESS, RUNNING, SKIPPED, ERROR = range(5)  # every program starts with STOPS, so these are their positions
_CODES: dict[str, int] = {stop.status: code for code, stop in enumerate(STOPS)}


@dataclass(frozen=True, slots=True)
class Program:
    """One tick, as instructions that start at the position `entry` and read `features` by position.

    `default` is the action of a tick that emits nothing. It may be `NO_ACTION`.
    """

    features: tuple[Feature, ...]
    code: list[Instruction]
    entry: int
    default: int


def evaluate_term(term: Term, read: Callable[[int], float]) -> float:
    """The value of a sum, given a way to read a feature."""
    result = 0.0
    for coefficient, operand in term:
        if isinstance(operand, Multiply):
            result += coefficient * math.prod(evaluate_term(factor, read) for factor in operand.factors)
        else:
            result += coefficient if operand == ONE else coefficient * read(operand)
    return result


def features_of(term: Term) -> list[int]:
    """The position of each feature in a term, from left to right and with repeats."""
    found = []
    for _, operand in term:
        if isinstance(operand, Multiply):
            for factor in operand.factors:
                found += features_of(factor)
        elif operand != ONE:
            found.append(operand)
    return found


def map_parts(term: Term, coefficient: Callable[[float], float], feature: Callable[[int], int]) -> Term:
    """The term with one function applied to each coefficient, and another to the position of each feature."""

    def mapped(operand: int | Multiply) -> int | Multiply:
        if isinstance(operand, Multiply):
            return Multiply(tuple([map_parts(factor, coefficient, feature) for factor in operand.factors]))
        return ONE if operand == ONE else feature(operand)

    return tuple([(coefficient(number), mapped(operand)) for number, operand in term])


def is_step(term: Term, features: Sequence[Feature]) -> bool:
    """Whether a sum is a whole feature plus a whole number, which needs no rounding."""
    match term:
        case ((1.0, int(feature)), (step, constant)):
            return constant == ONE != feature and features[feature].whole and step.is_integer()
    return False


def code_of(status: str) -> int:
    """The number of a status such as "success", which is also the position of its `Stop`."""
    return _CODES[status]


def successors(instruction: Instruction) -> tuple[int, ...]:
    """The positions of the instructions that can come next."""
    match instruction:
        case Split(_, _, low, high, missing):
            return (low, high) if missing == NOWHERE else (low, high, missing)
        case Less():
            return instruction.yes, instruction.no
        case Draw():
            return instruction.then, instruction.empty
        case Stop():
            return ()
    return (instruction.then,)


def features_read(instruction: Instruction) -> tuple[int, ...]:
    """The positions of the features that an instruction tests. The sum of a `Write` does not count."""
    if isinstance(instruction, Less):
        return tuple(features_of(instruction.left + instruction.right))
    return (instruction.feature,) if isinstance(instruction, Split) else ()
