"""The model checker: is there a run in which a condition holds?

Bounded model checking finds a shortest such run. k-induction or Spacer proves that there is none.
"""

import logging
import time
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import suppress
from functools import cached_property, partial
from typing import NamedTuple

from xrl_rules.analysis.size import count_text
from xrl_rules.analysis.state import spans_ticks, state_of
from xrl_rules.errors import Undecided
from xrl_rules.ir import conditions
from xrl_rules.ir.conditions import Condition
from xrl_rules.ir.policy import Policy
from xrl_rules.ir.world import WorldDescription
from xrl_rules.lowering.stateful import lower_stateful
from xrl_rules.smt.encoding import Encoding
from xrl_rules.smt.escalation import Query, solve
from xrl_rules.smt.relaxation import Relaxation
from xrl_rules.smt.solver import Model, Solver, has_passed
from xrl_rules.smt.terms import FALSE, TRUE, all_of, any_of, apply, equal
from xrl_rules.smt.unrolling import Symbols, TickTerms, Unrolling, float_slots
from xrl_rules.verification.counterexamples.replay import Replayer, Run, TickInputs
from xrl_rules.verification.counterexamples.ticks import CounterexampleTick
from xrl_rules.verification.engines.induction import Induction, is_wanted
from xrl_rules.verification.results import Bounded

INDUCTION_DEPTH = 3
EARLY_TICKS = 6  # searched before Spacer is tried
TIDYING_SECONDS = 2.0

_log = logging.getLogger(__name__)


class Constraint(NamedTuple):
    """A further demand on a run: as a term over its ticks, and as a test of a run that the solver proposes."""

    term: Callable[[list[TickTerms]], str]
    is_met: Callable[[Run], bool] = lambda _: True


class Recurrence(NamedTuple):
    """The demand that a watched condition holds in every tick of a loop, or else in at least one."""

    condition: int
    in_every_tick: bool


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

    `lemmas` are conditions that are already proved to hold in every tick. Only proofs use them: they rule out no run,
    and the memory that they need would make loops longer.
    """

    def __init__(
        self,
        policy: Policy,
        watched: Sequence[Condition],
        assumed: Condition,
        world: WorldDescription | None = None,
        lemmas: Sequence[Condition] = (),
    ) -> None:
        self._lower = partial(lower_stateful, policy, watched, assumed, world=world)
        self._lemmas = tuple(lemmas)
        self.system = self._lower()
        self.replayer = Replayer(policy, self.system)
        self._has_state = bool(world or state_of(policy) or spans_ticks(policy, [assumed]))
        self._floats = float_slots(self.system)
        self._unrolling = Unrolling(self.system, Relaxation(self.system.slots))
        self._solver = Solver(self._unrolling.encoding, incremental=True)
        self._induction = Induction(self.system)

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
            for proves in self._proofs(searched, most_ticks):
                with suppress(Undecided):
                    if proves(wanted, deadline=halfway_to(deadline)):  # that leaves time for the search to go on
                        return []
        raise Bounded(f"no violation within {count_text(searched, 'tick')}, and no proof beyond")

    def spacer_proves(self, wanted: Set[int], deadline: float) -> bool:
        """Whether Spacer, with the lemmas, proves that there is no wanted run. It needs no search to go before it."""
        return self._with_lemmas.spacer_proves(wanted, deadline)

    def run_of_length(self, wanted: Set[int], length: int, deadline: float, also: Constraint | None = None) -> Run:
        """A wanted run of just this length that `also` meets a constraint, or an empty one if there is none."""
        _log.debug("searching runs of %s", count_text(length, "tick"))

        def encode(encoding: Encoding) -> tuple[str, Callable[[Model], Run]]:
            is_own = encoding is self._unrolling.encoding
            ticks = (self._unrolling if is_own else Unrolling(self.system, encoding)).first_ticks(length)
            goal = all_of([is_wanted(ticks[-1], wanted), also.term(ticks) if also else TRUE])
            return goal, partial(self._read_run, ticks)

        def replays(run: Run) -> bool:
            return not self.replayer.true_conditions(run).isdisjoint(wanted) and (not also or also.is_met(run))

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
                if lasso := self.lasso_of_length(wanted, length, deadline):
                    return lasso
                searched = length
        raise Bounded(f"no loop within {count_text(searched, 'tick')}")

    def lasso_of_length(
        self, wanted: Set[int], length: int, deadline: float, recurrence: Recurrence | None = None
    ) -> Lasso | None:
        """A wanted run of just this length that ends in a loop, in which a condition recurs if one is given."""
        loops = Constraint(partial(_ends_in_a_loop, recurrence), lambda run: bool(self._loop_starts(run, recurrence)))
        run = self.run_of_length(wanted, length, deadline, loops)
        return Lasso(run, self._loop_starts(run, recurrence)[0], length) if run else None

    def describe(self, run: Run, condition: int, shown: set[str]) -> list[CounterexampleTick]:
        """A run that ends with this condition true, as users read it: with as few events and digits as will do."""
        deadline = time.monotonic() + TIDYING_SECONDS
        fewest = 0
        most = self.replayer.count_events(run)
        with suppress(Undecided):
            while fewest < most:
                limit = (fewest + most) // 2
                is_quieter = Constraint(partial(_has_at_most_events, limit))
                quieter = self.run_of_length({condition}, len(run), deadline, is_quieter)
                if quieter and self.replayer.count_events(quieter) <= limit:
                    run = quieter
                    most = self.replayer.count_events(quieter)
                else:
                    fewest = limit + 1
        return self.replayer.describe(self.replayer.shrink(run, {condition}), shown)

    def _loop_starts(self, run: Run, recurrence: Recurrence | None) -> list[int]:
        """The ticks, counted from 0, that start in the run's final state, and from which on the condition recurs."""
        steps = [replayed.transition for replayed in self.replayer.replay(run)]
        starts = [start for start in range(1, len(steps)) if steps[start - 1].state == steps[-1].state]
        if recurrence is None:
            return starts
        holds = [recurrence.condition in step.true_conditions for step in steps]
        recurs = all if recurrence.in_every_tick else any
        return [start for start in starts if recurs(holds[start:])]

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

    def _proofs(self, searched: int, most_ticks: int) -> Iterator[Callable[..., bool]]:
        """The proofs whose turn it is once runs of up to `searched` ticks are ruled out.

        Induction goes without the lemmas first, as each makes the system larger and crowds out guesses at invariants.
        """
        if searched <= INDUCTION_DEPTH:
            yield partial(self._induction.step_holds, depth=searched)
        if self._lemmas and searched == min(INDUCTION_DEPTH, most_ticks):
            yield from (partial(self._with_lemmas.step_holds, depth=depth + 1) for depth in range(searched))
        if searched == min(EARLY_TICKS, most_ticks):
            yield self.spacer_proves

    @cached_property
    def _with_lemmas(self) -> Induction:
        if not self._lemmas:
            return self._induction
        return Induction(self._lower(lemmas=conditions.all_of(self._lemmas)))


def halfway_to(deadline: float) -> float:
    """The time by which half of what is left until the deadline will have passed."""
    return (time.monotonic() + deadline) / 2


def _ends_in_a_loop(recurrence: Recurrence | None, ticks: list[TickTerms]) -> str:
    last = ticks[-1].state
    loops = []
    for start in range(1, len(ticks)):
        demands = [equal(ticks[start - 1].state[slot], last[slot]) for slot in last]
        if recurrence:
            recurs = all_of if recurrence.in_every_tick else any_of
            demands.append(recurs(tick.results[recurrence.condition] for tick in ticks[start:]))
        loops.append(all_of(demands))
    return any_of(loops)


def _has_at_most_events(limit: int, ticks: list[TickTerms]) -> str:
    return apply(f"(_ at-most {limit})", FALSE, *(event for tick in ticks for event in tick.events))
