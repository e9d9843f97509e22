"""Simple invariants that strengthen an induction, found by the Houdini method.

A proof of "Drive only after Plan" needs "if the cursor is past Plan, Plan has succeeded". Such a clause relates two
state variables near the nodes that the spec names. All of them are guessed, and those that one tick can break are
dropped until none can.
"""

from itertools import combinations
from typing import NamedTuple

from xrl_rules.lowering.system import TransitionSystem
from xrl_rules.smt.encoding import Encoding
from xrl_rules.smt.relaxation import Relaxation
from xrl_rules.smt.solver import Solver
from xrl_rules.smt.terms import all_of, any_of, apply, equal, integer, negation
from xrl_rules.smt.unrolling import Unrolling

MOST_THRESHOLDS = 48
NEAR_ZERO = range(-3, 3)  # the thresholds for a difference of counts, which has no useful bounds


class Literal(NamedTuple):
    """The state variable in this slot is at most the threshold or, if `at_most` is false, above it."""

    slot: int
    threshold: int
    at_most: bool


Clause = tuple[Literal, Literal]
"""At least one of the two literals holds."""


def invariant_clauses(system: TransitionSystem, deadline: float, *, only_past: bool) -> list[Clause]:
    """Clauses that hold in every reachable state.

    With `only_past`, just the clauses about an operator on the past are tried, which is much quicker.
    """
    guesses = [clause for clause in _guesses(system) if not only_past or clause[0].slot in system.past]
    clauses = _true_in(guesses, system.initial_state)

    encoding = Relaxation(system.slots)
    unrolling = Unrolling(system, encoding, anywhere=True)
    tick = unrolling.extend()
    after = {slot: encoding.unknown(encoding.sort(slot)) for slot in system.nearby}  # a model has only declared symbols
    for slot, symbol in after.items():
        encoding.require(equal(symbol, tick.state[slot]))
    solver = Solver(encoding, incremental=True)
    while clauses:
        held = clauses_term(clauses, encoding, unrolling.start)
        still_hold = clauses_term(clauses, encoding, after)
        model = solver.model([tick.assumed, held, negation(still_hold)], deadline)
        if model is None:
            break
        clauses = _true_in(clauses, {slot: model.value(slot, symbol) for slot, symbol in after.items()})
    return clauses


def clauses_term(clauses: list[Clause], encoding: Encoding, state: dict[int, str]) -> str:
    """The term that says that all the clauses hold in a state, which is given as a term for each slot."""

    def term(literal: Literal) -> str:
        if encoding.sort(literal.slot) == "Bool":
            is_low = negation(state[literal.slot])
        else:
            is_low = apply("<=", state[literal.slot], integer(literal.threshold))
        return is_low if literal.at_most else negation(is_low)

    return all_of(any_of(map(term, clause)) for clause in clauses)


def _guesses(system: TransitionSystem) -> list[Clause]:
    """Each literal on its own, and each pair about two variables, of those that are nearby and have few values."""
    thresholds: list[tuple[int, int]] = []
    for slot in system.nearby:
        variable = system.slots[slot]
        if variable.whole and variable.most - variable.least < MOST_THRESHOLDS:
            thresholds += [(slot, threshold) for threshold in range(int(variable.least), int(variable.most))]
        elif slot in system.past and variable.least < 0:
            thresholds += [(slot, threshold) for threshold in NEAR_ZERO]
    literals = [
        Literal(slot, threshold, at_most)
        for slot, threshold in thresholds[:MOST_THRESHOLDS]
        for at_most in (False, True)
    ]
    singles = [(literal, literal) for literal in literals]
    return singles + [(first, second) for first, second in combinations(literals, 2) if first.slot != second.slot]


def _true_in(clauses: list[Clause], state: dict[int, float]) -> list[Clause]:
    return [
        clause
        for clause in clauses
        if any((state[slot] <= threshold) == at_most for slot, threshold, at_most in clause)
    ]
