"""Proofs that no run of a transition system, however long, has a tick in which a wanted condition holds."""

from collections.abc import Set

from xrl_rules.lowering.system import TransitionSystem
from xrl_rules.smt.relaxation import Relaxation
from xrl_rules.smt.solver import Solver, StateVariable, is_unreachable
from xrl_rules.smt.terms import all_of, any_of, negation
from xrl_rules.smt.unrolling import TickTerms, Unrolling
from xrl_rules.verification.engines.houdini import Clause, clauses_term, invariant_clauses


class Induction:
    """Proofs about one system. `wanted` has positions of watched conditions. `deadline` is by `time.monotonic()`."""

    def __init__(self, system: TransitionSystem) -> None:
        self._system = system
        self._invariants: list[Clause] = []

    def step_holds(self, wanted: Set[int], depth: int, deadline: float) -> bool:
        """The step of k-induction: no run from a state that fits the invariants is first wanted at this length.

        That is a proof once it is known that no run from a reset is wanted within so many ticks.
        """
        system = self._system
        if depth > 1:
            self._invariants = invariant_clauses(system, deadline, only_past=depth == 2)
        encoding = Relaxation(system.slots)
        unrolling = Unrolling(system, encoding, anywhere=True)
        known = clauses_term(self._invariants, encoding, unrolling.start)
        *earlier, last = (is_wanted(tick, wanted) for tick in unrolling.first_ticks(depth))
        return Solver(encoding).model([known, *map(negation, earlier), last], deadline) is None

    def spacer_proves(self, wanted: Set[int], deadline: float) -> bool:
        """Whether Spacer finds an inductive invariant that rules out the wanted conditions."""
        unrolling = Unrolling(self._system, Relaxation(self._system.slots), anywhere=True)
        tick = unrolling.extend()
        variables = [
            StateVariable(unrolling.constant(slot, initial), unrolling.start[slot], tick.state[slot])
            for slot, initial in self._system.initial_state.items()
        ]
        return is_unreachable(unrolling.encoding, variables, tick.assumed, is_wanted(tick, wanted), deadline)


def is_wanted(tick: TickTerms, wanted: Set[int]) -> str:
    """The term that says that a run gets as far as this tick, and that one of the wanted conditions holds in it."""
    return all_of([tick.assumed, any_of(tick.results[condition] for condition in sorted(wanted))])
