"""The model checker: is there a run in which a condition holds?

Bounded model checking finds a shortest such run. k-induction or Spacer proves that there is none.
"""

import logging
import time
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from xrl_rules.analysis.size import count_text
from xrl_rules.analysis.state import spans_ticks, state_of
from xrl_rules.errors import Undecided
from xrl_rules.ir.conditions import Condition
from xrl_rules.ir.policy import Policy
from xrl_rules.ir.world import WorldDescription
from xrl_rules.lowering.stateful import lower_stateful
from xrl_rules.smt.encoding import Encoding
from xrl_rules.smt.escalation import Query, solve
from xrl_rules.smt.relaxation import Relaxation
from xrl_rules.smt.solver import Model, Solver, StateVariable, has_passed, is_unreachable
from xrl_rules.smt.terms import FALSE, TRUE, all_of, any_of, apply, equal, negation
from xrl_rules.smt.unrolling import Symbols, TickTerms, Unrolling, float_slots
from xrl_rules.verification.counterexamples.replay import Replayer, Run, TickInputs
from xrl_rules.verification.engines.houdini import Clause, clauses_term, invariant_clauses
from xrl_rules.verification.results import Bounded, CounterexampleTick

INDUCTION_DEPTH = 3
EARLY_TICKS = 6  # searched before Spacer is tried
TIDYING_SECONDS = 2.0

Constraint = Callable[[list[TickTerms]], str]
"""A further demand on a run, as a term over its ticks."""

_log = logging.getLogger(__name__)


class Lasso(NamedTuple):
    """A run of `length` ticks whose ticks from `loop_start` on can repeat for ever. Ticks count from 0.

    An empty `run` means that there is no run of that length at all.
    """

    run: Run
    loop_start: int
    length: int


class ModelChecker:
    """Searches the runs of a policy, in a `world` or in none, in which `assumed` holds at every tick.

    A search asks for a run in whose last tick one of the `wanted` conditions holds. Those are given as positions in
    `watched`. Every run that it gives has been replayed. A `deadline` is a value of `time.monotonic()`.
    """

    def __init__(
        self, policy: Policy, watched: Sequence[Condition], assumed: Condition, world: WorldDescription | None = None
    ) -> None:
        self.system = lower_stateful(policy, watched, assumed, world=world)
        self.replayer = Replayer(policy, self.system)
        self._has_state = bool(world or state_of(policy) or spans_ticks(policy, [assumed]))
        self._floats = float_slots(self.system)
        self._unrolling = Unrolling(self.system, Relaxation(self.system.slots))
        self._solver = Solver(self._unrolling.encoding, incremental=True)
        self._invariants: list[Clause] = []

    def shortest_run(self, wanted: Set[int], timeout: float, most_ticks: int) -> Run:
        """A shortest wanted run, or an empty one if it is proved that there is none of any length.

        Raises `Bounded` if there is none within `most_ticks` or the time, and no proof.
        """
        deadline = time.monotonic() + timeout
        searched = 0
        for length in range(1, most_ticks + 1):
            try:
                if run := self.run_of_length(wanted, length, deadline):
                    return run
            except Undecided:
                if length == 1 or not has_passed(deadline):
                    raise
                break
            searched = length
            halfway = (time.monotonic() + deadline) / 2  # a proof attempt leaves time for the search to go on
            with suppress(Undecided):
                if length <= INDUCTION_DEPTH and self._induction_proves(wanted, length, halfway):
                    return []
                if length == min(EARLY_TICKS, most_ticks) and self._spacer_proves(wanted, halfway):
                    return []
        raise Bounded(f"no violation within {count_text(searched, 'tick')}, and no proof beyond")

    def run_of_length(self, wanted: Set[int], length: int, deadline: float, also: Constraint | None = None) -> Run:
        """A wanted run of just this length that `also` meets a constraint, or an empty one if there is none."""
        _log.debug("searching runs of %s", count_text(length, "tick"))

        def encode(encoding: Encoding) -> tuple[str, Callable[[Model], Run]]:
            is_own = encoding is self._unrolling.encoding
            ticks = (self._unrolling if is_own else Unrolling(self.system, encoding)).first_ticks(length)
            goal = all_of([_is_wanted(ticks[-1], wanted), also(ticks) if also else TRUE])
            return goal, partial(self._read_run, ticks)

        def replays(run: Run) -> bool:
            return not self.replayer.true_conditions(run).isdisjoint(wanted)

        query = Query(self.system.slots, self.system.programs, self._floats, encode, replays)
        approximate = also is None and length <= EARLY_TICKS
        return solve(query, deadline, relaxed_solver=self._solver, approximate=approximate) or []

    def covering_runs(self, wanted: set[int], deadline: float, most_ticks: int) -> Iterator[Run]:
        """Shortest runs for the wanted conditions, until the caller has removed from `wanted` all that can hold.

        The caller must remove, for each run, at least the conditions that hold at its end. Short runs are
        searched before any proof is tried. Raises `Undecided` if some conditions stay open.
        """
        early_ticks = EARLY_TICKS if self._has_state else 0
        for length in range(1, early_ticks + 1):
            while wanted and (run := self.run_of_length(wanted, length, deadline)):
                yield run
        while wanted and (run := self.shortest_run(wanted, deadline - time.monotonic(), most_ticks)):
            yield run

    def lasso(self, wanted: Set[int], deadline: float, most_ticks: int) -> Lasso:
        """A shortest wanted run that ends in a loop, or a length that no wanted run has. Raises `Bounded` otherwise."""
        searched = 0
        with suppress(Undecided):
            for length in range(1, most_ticks + 1):
                if not self.run_of_length(wanted, length, deadline):
                    return Lasso([], 0, length)
                if run := self.run_of_length(wanted, length, deadline, _ends_in_an_earlier_state):
                    return Lasso(run, self._loop_start(run), length)
                searched = length
        raise Bounded(f"no loop within {count_text(searched, 'tick')}")

    def describe(self, run: Run, condition: int, shown: set[str]) -> list[CounterexampleTick]:
        """A run that ends with this condition true, as users read it: with as few events and digits as will do."""
        deadline = time.monotonic() + TIDYING_SECONDS
        fewest = 0
        most = self.replayer.count_events(run)
        with suppress(Undecided):
            while fewest < most:
                limit = (fewest + most) // 2
                quieter = self.run_of_length({condition}, len(run), deadline, partial(_has_at_most_events, limit))
                if quieter and self.replayer.count_events(quieter) <= limit:
                    run = quieter
                    most = self.replayer.count_events(quieter)
                else:
                    fewest = limit + 1
        return self.replayer.describe(self.replayer.shrink(run, {condition}), shown)

    def _loop_start(self, run: Run) -> int:
        """After how many ticks the run was in its final state before."""
        *earlier, last = (step.transition.state for step in self.replayer.replay(run))
        if last not in earlier:
            raise Undecided("the solver's loop did not replay")
        return earlier.index(last) + 1

    def _read_run(self, ticks: list[TickTerms], model: Model) -> Run:
        def values(symbols: Symbols) -> dict[int, float]:
            return {slot: model.value(slot, value, missing) for slot, (value, missing) in symbols.items()}

        return [
            TickInputs(
                inputs=list(values(tick.inputs).values()),
                answers={at: int(model.value(self.system.answer, symbol)) for at, symbol in tick.answers.items()},
                writes={at: values(symbols) for at, symbols in tick.writes.items()},
                action=int(model.value(self.system.action, tick.action)),
            )
            for tick in ticks
        ]

    def _induction_proves(self, wanted: Set[int], depth: int, deadline: float) -> bool:
        """The step of k-induction: no run from a state that fits the invariants is first wanted at this length."""
        if depth > 1:
            self._invariants = invariant_clauses(self.system, deadline, only_past=depth == 2)
        encoding = Relaxation(self.system.slots)
        unrolling = Unrolling(self.system, encoding, anywhere=True)
        known = clauses_term(self._invariants, encoding, unrolling.start)
        *earlier, last = (_is_wanted(tick, wanted) for tick in unrolling.first_ticks(depth))
        return Solver(encoding).model([known, *map(negation, earlier), last], deadline) is None

    def _spacer_proves(self, wanted: Set[int], deadline: float) -> bool:
        unrolling = Unrolling(self.system, Relaxation(self.system.slots), anywhere=True)
        tick = unrolling.extend()
        variables = [
            StateVariable(unrolling.constant(slot, initial), unrolling.start[slot], tick.state[slot])
            for slot, initial in self.system.initial_state.items()
        ]
        return is_unreachable(unrolling.encoding, variables, tick.assumed, _is_wanted(tick, wanted), deadline)


def _is_wanted(tick: TickTerms, wanted: Set[int]) -> str:
    return all_of([tick.assumed, any_of(tick.results[condition] for condition in sorted(wanted))])


def _ends_in_an_earlier_state(ticks: list[TickTerms]) -> str:
    *earlier, last = (tick.state for tick in ticks)
    return any_of(all_of(equal(state[slot], last[slot]) for slot in last) for state in earlier)


def _has_at_most_events(limit: int, ticks: list[TickTerms]) -> str:
    return apply(f"(_ at-most {limit})", FALSE, *(event for tick in ticks for event in tick.events))
