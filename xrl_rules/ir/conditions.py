"""Conditions on features and actions, and the terms that they compare."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

Operator = Literal["<", "<=", ">", ">=", "==", "!="]

ActionRef = int | str
"""An action: its position in `Policy.actions`, or the variable of an enclosing `Each`."""

NO_ACTION = -1
"""Stands for the position of the action in a tick that gives none."""

MIRRORED: dict[Operator, Operator] = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
"""The operator that says the same with the two sides swapped."""

OPPOSITE: dict[Operator, Operator] = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
"""The operator that says the opposite, for values that are not missing."""


@dataclass(frozen=True, slots=True)
class Each:
    """`d in moves`: a variable that ranges over a group of actions."""

    variable: str
    group: str


@dataclass(frozen=True, slots=True)
class Ref:
    """A reference to a feature by name. With a variable, as in `blocked[d]`, `name` is the part before the bracket."""

    name: str
    variable: str | None = None


@dataclass(frozen=True, slots=True)
class Sum:
    """A term: parts `(coefficient, operand)` that are multiplied out and added from left to right in float64.

    A constant is a part whose operand is None.
    """

    parts: tuple[tuple[float, Operand | None], ...]


@dataclass(frozen=True, slots=True)
class Product:
    """Terms that are multiplied from left to right in float64. A term in brackets is a product of one factor."""

    factors: tuple[Sum, ...]


@dataclass(frozen=True, slots=True)
class Case:
    """`value when test`, which is one case of a `Let`."""

    value: Sum
    test: Condition


@dataclass(frozen=True, slots=True)
class Let:
    """A named term. Each use of it is this very object, so a term can be understood without looking names up.

    Attributes:
        name: What the user calls it.
        value: Its value where no case applies.
        cases: The values that it has under conditions, of which the first that holds decides. Only a world has any.
        size: How many parts it has once the lets in it are written out.
        depth: How deep it then nests.
        topics: Those of "action", "allowed" and "past" that its cases speak of, which not every place may do.
    """

    name: str
    value: Sum = field(hash=False)
    cases: tuple[Case, ...] = field(default=(), hash=False)
    size: int = field(default=1, compare=False)
    depth: int = field(default=0, compare=False)
    topics: frozenset[str] = field(default=frozenset(), compare=False)

    @property
    def values(self) -> list[Sum]:
        """The value of each case, and last the value where none applies."""
        return [*(case.value for case in self.cases), self.value]


Operand = Ref | Let | Product
"""What a coefficient multiplies."""


def feature_term(name: str) -> Sum:
    """The term that is just the feature with this name."""
    return Sum(((1.0, Ref(name)),))


@dataclass(frozen=True, slots=True)
class Constant:
    """The condition `true` or `false`."""

    value: bool


@dataclass(frozen=True, slots=True)
class Flag:
    """The condition that a bool feature is true."""

    feature: Ref


@dataclass(frozen=True, slots=True)
class Compare:
    """A comparison of one feature with a number. It is false if the feature is missing.

    For a float32 feature the number is already rounded, and for an enumeration it is the position of a member.
    """

    feature: Ref
    operator: Operator
    value: float


@dataclass(frozen=True, slots=True)
class Linear:
    """A comparison of two terms. It is false if a feature in either is missing, or if either is not a number."""

    left: Sum
    operator: Operator
    right: Sum


@dataclass(frozen=True, slots=True)
class IsMissing:
    """The condition that a feature has no value."""

    feature: Ref


@dataclass(frozen=True, slots=True)
class IsAllowed:
    """The condition that no `forbid` applies to the action."""

    action: ActionRef


@dataclass(frozen=True, slots=True)
class ActionIs:
    """In a property: the tick ends with this action, which may be `NO_ACTION`."""

    action: ActionRef


@dataclass(frozen=True, slots=True)
class Same:
    """The condition that two actions are the same, as in `d == north` for a variable `d`."""

    left: ActionRef
    right: ActionRef


@dataclass(frozen=True, slots=True)
class Use:
    """A use of the `define` with this name. `argument` is the action in brackets, if the define has a parameter."""

    name: str
    argument: ActionRef | None = None


@dataclass(frozen=True, slots=True)
class Not:
    """Holds if the operand does not."""

    operand: Condition


@dataclass(frozen=True, slots=True)
class And:
    """Holds if every operand does. Operands are evaluated from left to right, until one is false."""

    operands: tuple[Condition, ...]


@dataclass(frozen=True, slots=True)
class Or:
    """Holds if any operand does. Operands are evaluated from left to right, until one is true."""

    operands: tuple[Condition, ...]


@dataclass(frozen=True, slots=True)
class Implies:
    """Holds unless the premise is true and the conclusion is false."""

    premise: Condition
    conclusion: Condition


@dataclass(frozen=True, slots=True)
class Quantified:
    """`forall d in moves: body` or `exists d in moves: body`, where the variable ranges over a group of actions."""

    quantifier: Literal["forall", "exists"]
    each: Each
    body: Condition


@dataclass(frozen=True, slots=True)
class LastActionIs:
    """The condition that the previous tick ended with this action. After a reset, that is `NO_ACTION`."""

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
    """In a spec: `previously operand`, which is about the previous tick, or `lasting since operand`.

    The second holds if `operand` has held in some tick, and `lasting` in every tick after that one.
    `once operand` is `true since operand`.
    """

    operator: Literal["previously", "since"]
    operand: Condition
    lasting: Condition = Constant(True)


@dataclass(frozen=True, slots=True)
class Count:
    """`count(operand, reset by reset)`: the ticks so far in which the operand held, this one included.

    It is 0 in a tick in which `reset` holds, and starts afresh in the next.
    """

    operand: Condition
    reset: Condition = Constant(False)


@dataclass(frozen=True, slots=True)
class CountComparison:
    """In a spec: the comparison `rest` of two whole terms, with counts added to its sides. Each count has a weight."""

    left: tuple[tuple[int, Count], ...]
    right: tuple[tuple[int, Count], ...]
    rest: Linear

    @property
    def operands(self) -> tuple[Condition, ...]:
        """The conditions within the counts, and last `rest`."""
        counts = (count for _, count in self.left + self.right)
        return *(test for count in counts for test in (count.operand, count.reset)), self.rest


@dataclass(frozen=True, slots=True)
class Require:
    """In a tree: true if the operand holds. Otherwise the tick ends at once, with the status error."""

    operand: Condition


MemoryAtom = Past | CountComparison
"""The atoms that need state variables of their own."""

StatefulAtom = LastActionIs | Happened | MemoryAtom | Require
"""The atoms that a single tick without state cannot decide."""

Atom = Constant | Flag | Compare | Linear | IsMissing | IsAllowed | ActionIs | Same | Use | StatefulAtom
Condition = Atom | Not | And | Or | Implies | Quantified

TRUE = Constant(True)
FALSE = Constant(False)


def conjuncts(condition: Condition) -> tuple[Condition, ...]:
    """The operands of an `And`, none for `TRUE`, and otherwise the condition alone. `all_of` joins them again."""
    if isinstance(condition, And):
        return condition.operands
    return () if condition == TRUE else (condition,)


def _disjuncts(condition: Condition) -> tuple[Condition, ...]:
    return condition.operands if isinstance(condition, Or) else (condition,)


def all_of(conditions: Iterable[Condition]) -> Condition:
    """The conjunction of the conditions, with nested `And`s flattened and constants folded. Of none, it is `TRUE`."""
    operands = tuple(part for condition in conditions for part in conjuncts(condition))
    if not operands:
        return TRUE
    if FALSE in operands:
        return FALSE
    return And(operands) if len(operands) > 1 else operands[0]


def any_of(conditions: Iterable[Condition]) -> Condition:
    """The disjunction of the conditions, with nested `Or`s flattened and constants folded. Of none, it is `FALSE`."""
    operands = tuple(part for condition in conditions for part in _disjuncts(condition) if part != FALSE)
    if not operands:
        return FALSE
    if TRUE in operands:
        return TRUE
    return Or(operands) if len(operands) > 1 else operands[0]


def negation(condition: Condition) -> Condition:
    """The negation of a condition. A constant is flipped, and a double negation cancels."""
    if isinstance(condition, Constant):
        return Constant(not condition.value)
    return condition.operand if isinstance(condition, Not) else Not(condition)


def atoms(condition: Condition) -> Iterator[Atom]:
    """The atoms of a condition as written, from left to right. Defines and lets are not looked into.

    A `Past`, a `CountComparison` or a `Require` counts as an atom, and is followed by the atoms within it.
    """
    pending = [condition]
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
            case CountComparison() as comparison:
                pending += reversed(comparison.operands)
                yield comparison
            case Require(operand) as requirement:
                pending.append(operand)
                yield requirement
            case atom:
                yield atom
