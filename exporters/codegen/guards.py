"""Guards: the conditions of the `if` statements in generated code. A feature is given by its position."""

from typing import NamedTuple

from xrl_rules.lowering.program import Less


class ThresholdTest(NamedTuple):
    """The test `feature > threshold` if `above` is set, else `feature <= threshold`.

    `if_missing` is the answer when the feature's value is missing.
    """

    feature: int
    above: bool
    threshold: float
    if_missing: bool


class EqualityTest(NamedTuple):
    """The test `feature == value`, which is false when the feature's value is missing."""

    feature: int
    value: float


class TimerExpired(NamedTuple):
    """The test that the timer of the node with the number `place` has run out."""

    place: int


class HasCandidates(NamedTuple):
    """The test that at least one action has been offered for a random draw."""


class Negation(NamedTuple):
    """The opposite of a guard that has no opposite form of its own."""

    operand: EqualityTest | Less | TimerExpired | HasCandidates


class CompoundTest(NamedTuple):
    """A short-circuit `and` of its parts if `is_and` is set, else an `or`. `atoms` counts the simple tests in it."""

    is_and: bool
    parts: tuple["Guard", ...]
    atoms: int


Guard = ThresholdTest | EqualityTest | Less | TimerExpired | HasCandidates | Negation | CompoundTest


def negate(guard: Guard) -> Guard:
    """Return the guard that holds exactly when the given one does not, missing values included."""
    match guard:
        case ThresholdTest(feature, above, threshold, if_missing):
            return ThresholdTest(feature, not above, threshold, not if_missing)
        case CompoundTest(is_and, parts, atoms):
            return CompoundTest(not is_and, tuple(map(negate, parts)), atoms)
        case Negation(operand):
            return operand
    return Negation(guard)


def combine(first: Guard, second: Guard, *, is_and: bool) -> CompoundTest:
    """Return `first and second`, or `first or second`. An operand with the same operator is flattened into it."""
    parts: list[Guard] = []
    atoms = 0
    for guard in (first, second):
        if isinstance(guard, CompoundTest) and guard.is_and == is_and:
            parts += guard.parts
        else:
            parts.append(guard)
        atoms += guard.atoms if isinstance(guard, CompoundTest) else 1
    return CompoundTest(is_and, tuple(parts), atoms)
