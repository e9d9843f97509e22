"""Tests on features, and the terms that they compare."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

Operator = Literal["<", "<=", ">", ">=", "==", "!="]

ActionRef = int | str
"""An action: its position in `Policy.actions`, or the variable of an enclosing `Each`."""

NO_ACTION = -1

MIRRORED: dict[Operator, Operator] = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
OPPOSITE: dict[Operator, Operator] = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


@dataclass(frozen=True, slots=True)
class Each:
    """`d in moves`: a variable that ranges over a group of actions."""

    variable: str
    group: str


@dataclass(frozen=True, slots=True)
class Ref:
    """A feature by name. With a variable, as in `blocked[d]`, `name` is the part before the bracket."""

    name: str
    variable: str | None = None


@dataclass(frozen=True, slots=True)
class Sum:
    """Parts `(coefficient, feature)`, added left to right in float64. A constant has no feature."""

    parts: tuple[tuple[float, Ref | None], ...]


def alone(name: str) -> Sum:
    """The sum that is just this feature."""
    return Sum(((1.0, Ref(name)),))


@dataclass(frozen=True, slots=True)
class Constant:
    value: bool


@dataclass(frozen=True, slots=True)
class Flag:
    """A bool feature is true."""

    feature: Ref


@dataclass(frozen=True, slots=True)
class Compare:
    """One feature against a number, which for a float32 feature is already rounded."""

    feature: Ref
    operator: Operator
    value: float


@dataclass(frozen=True, slots=True)
class Linear:
    left: Sum
    operator: Operator
    right: Sum


@dataclass(frozen=True, slots=True)
class IsMissing:
    feature: Ref


@dataclass(frozen=True, slots=True)
class IsAllowed:
    """No `forbid` applies to the action."""

    action: ActionRef


@dataclass(frozen=True, slots=True)
class ActionIs:
    """In a property: the tick ends with this action, or with `NO_ACTION`."""

    action: ActionRef


@dataclass(frozen=True, slots=True)
class Same:
    """`d == north`."""

    left: ActionRef
    right: ActionRef


@dataclass(frozen=True, slots=True)
class Use:
    """The test that a `define` names."""

    name: str
    argument: ActionRef | None = None


@dataclass(frozen=True, slots=True)
class Not:
    operand: Condition


@dataclass(frozen=True, slots=True)
class And:
    operands: tuple[Condition, ...]


@dataclass(frozen=True, slots=True)
class Or:
    operands: tuple[Condition, ...]


@dataclass(frozen=True, slots=True)
class Implies:
    premise: Condition
    conclusion: Condition


@dataclass(frozen=True, slots=True)
class Quantified:
    quantifier: Literal["forall", "exists"]
    each: Each
    body: Condition


@dataclass(frozen=True, slots=True)
class LastActionIs:
    """The tick before ended with this action. After a reset it is `NO_ACTION`."""

    action: ActionRef


@dataclass(frozen=True, slots=True)
class Happened:
    """In a spec: a node was `ticked`, `succeeded`, `failed`, was `running` or `halted` in this tick.

    The node is given by name, or by the number of its place. With `every`, any node of that type or name counts.
    """

    event: str
    node: str | int
    every: bool = False


@dataclass(frozen=True, slots=True)
class Past:
    """In a spec: `previously operand`, or `lasting since operand`. `once operand` is `true since operand`."""

    operator: Literal["previously", "since"]
    operand: Condition
    lasting: Condition = Constant(True)


@dataclass(frozen=True, slots=True)
class Require:
    """In a tree: true if the test holds. Otherwise the tick ends at once, with the status error."""

    operand: Condition


Timely = LastActionIs | Happened | Past | Require
Atom = Constant | Flag | Compare | Linear | IsMissing | IsAllowed | ActionIs | Same | Use | Timely
Condition = Atom | Not | And | Or | Implies | Quantified

TRUE = Constant(True)
FALSE = Constant(False)


def conjuncts(test: Condition) -> tuple[Condition, ...]:
    """The tests that `all_of` would join into this one."""
    return test.operands if isinstance(test, And) else () if test == TRUE else (test,)


def all_of(tests: Iterable[Condition]) -> Condition:
    operands = tuple(part for test in tests for part in conjuncts(test))
    if FALSE in operands:
        return FALSE
    return And(operands) if len(operands) > 1 else operands[0] if operands else TRUE


def any_of(tests: Iterable[Condition]) -> Condition:
    parts = (part for test in tests for part in (test.operands if isinstance(test, Or) else (test,)))
    operands = tuple(part for part in parts if part != FALSE)
    if TRUE in operands:
        return TRUE
    return Or(operands) if len(operands) > 1 else operands[0] if operands else FALSE


def negation(test: Condition) -> Condition:
    if isinstance(test, Constant):
        return Constant(not test.value)
    return test.operand if isinstance(test, Not) else Not(test)


def atoms(test: Condition) -> Iterator[Atom]:
    """The atomic tests as written, from left to right. One that holds a test is followed by those within it."""
    pending = [test]
    while pending:
        match pending.pop():
            case And(operands) | Or(operands):
                pending += reversed(operands)
            case Not(inner) | Quantified(_, _, inner):
                pending.append(inner)
            case Implies(premise, conclusion):
                pending += (conclusion, premise)
            case Past(_, operand, lasting) as past:
                pending += (operand, lasting)
                yield past
            case Require(operand) as requirement:
                pending.append(operand)
                yield requirement
            case atom:
                yield atom
