"""Is there a run in which a test holds? Bounded search finds the shortest; induction or Spacer shows there is none."""

import logging
import time
from collections.abc import Sequence, Set
from contextlib import suppress
from typing import NamedTuple

from xrl_rules.analysis.size import counted
from xrl_rules.errors import Undecided
from xrl_rules.ir.conditions import Condition
from xrl_rules.ir.policy import Policy
from xrl_rules.lowering.stateful import lower_timed
from xrl_rules.smt.approximation import SKETCH_SECONDS, RealApproximation
from xrl_rules.smt.encoding import Equations, all_of, any_of
from xrl_rules.smt.relaxation import Relaxation
from xrl_rules.smt.solver import Model, Solver, unreachable
from xrl_rules.smt.unrolling import Symbols, TickTerms, Unrolling, floating
from xrl_rules.verification.counterexamples.replay import Replayer, TickInputs
from xrl_rules.verification.engines.houdini import Fact, facts_text, invariant_facts
from xrl_rules.verification.results import Bounded, CounterexampleTick

INDUCTION_DEPTH = 3
TIDYING_SECONDS = 2.0
EARLY_TICKS = 6  # searched before Spacer is tried

_log = logging.getLogger(__name__)


class Lasso(NamedTuple):
    """A run of `length` ticks whose ticks from `loop_start` on can repeat for ever. Ticks count from 0.

    An empty `run` means that there is no run of that length at all.
    """

    run: list[TickInputs]
    loop_start: int
    length: int


def _holds(tick: TickTerms, wanted: Set[int]) -> str:
    return all_of([tick.assumed, any_of(tick.results[at] for at in sorted(wanted))])


class ModelChecker:
    """The runs of a policy in which the assumption holds at every tick. Tests are given by their position."""

    def __init__(self, policy: Policy, tests: Sequence[Condition], assumed: Condition) -> None:
        self.timed = lower_timed(policy, tests, assumed)
        self.replayer = Replayer(policy, self.timed)
        self._relaxed = Relaxation(self.timed.tick.features)
        self._run = Unrolling(self.timed, self._relaxed)
        self._solver = Solver(self._relaxed, 0)
        self._facts: list[Fact] = []

    def shortest(self, wanted: Set[int], timeout: float, most: int) -> list[TickInputs]:
        """A shortest run that ends with one of the tests true; empty if there is none of any length."""
        deadline = time.monotonic() + timeout
        for length in range(1, most + 1):
            try:
                if run := self.of_length(wanted, length, deadline):
                    return run
            except Undecided:
                if length == 1 or time.monotonic() < deadline - 0.01:
                    raise
                most = length - 1
                break
            with suppress(Undecided):  # a proof attempt leaves time for the search to go on
                share = (deadline + time.monotonic()) / 2
                if 1 < length <= INDUCTION_DEPTH:
                    self._facts = invariant_facts(self.timed, share, every=length > 2)
                if length <= INDUCTION_DEPTH and self._inductive(wanted, length, share):
                    return []
                if length == min(EARLY_TICKS, most) and self._invariant(wanted, share):
                    return []
        raise Bounded(f"no violation within {counted(most, 'tick')}, and no proof beyond")

    def of_length(self, wanted: Set[int], length: int, deadline: float, also: str = "true") -> list[TickInputs]:
        """A run of this length that ends with one of the tests true, already replayed."""
        _log.debug("searching runs of %s", counted(length, "tick"))
        while len(self._run.ticks) < length:
            self._run.extend()
        if also == "true" and length <= EARLY_TICKS and (run := self._sketched(wanted, length, deadline)):
            return run
        self._solver.deadline, goal = deadline, all_of([_holds(self._run.ticks[length - 1], wanted), also])
        if (model := self._solver.model([goal], again=True)) is None:
            return []
        run, computed = self._read(model, self._run, length), floating(self.timed)
        if computed and not self.replayer.truths(run) & wanted:  # it may rest on a rounding error that no float has
            model = self._solver.model([goal, self._relaxed.clear_of_edges()], again=True)
            run = self._read(model, self._run, length) if model else run
        if computed and not self.replayer.truths(run) & wanted:
            exact = Unrolling(self.timed, Equations(self.timed.tick.features, computed))
            ticks = [exact.extend() for _ in range(length)]
            if (model := Solver(exact.equations, deadline).model([_holds(ticks[-1], wanted)])) is None:
                return []
            run = self._read(model, exact, length)
        if not self.replayer.truths(run) & wanted:
            raise Undecided("the solver's counterexample did not replay")
        return run

    def _sketched(self, wanted: Set[int], length: int, deadline: float) -> list[TickInputs]:
        if not (equations := RealApproximation(self.timed.tick.features, [self.timed.tick, self.timed.monitor])).helps:
            return []
        sketch = Unrolling(self.timed, equations)
        goal = _holds([sketch.extend() for _ in range(length)][-1], wanted)
        with suppress(Undecided):
            model = Solver(equations, min(deadline, time.monotonic() + SKETCH_SECONDS)).model([goal])
            if model and self.replayer.truths(run := self._read(model, sketch, length)) & wanted:
                return run
        return []

    def lasso(self, wanted: Set[int], deadline: float, most: int) -> Lasso:
        """A shortest run that ends in a loop, with one of the tests true. Raises `Bounded` if none is found."""
        for length in range(1, most + 1):
            try:
                if not self.of_length(wanted, length, deadline):
                    return Lasso([], 0, length)
                run, loop_start = self._loop(wanted, length, deadline)
            except Undecided:
                most = length - 1
                break
            if run:
                return Lasso(run, loop_start, length)
        raise Bounded(f"no loop within {counted(most, 'tick')}")

    def _loop(self, wanted: Set[int], length: int, deadline: float) -> tuple[list[TickInputs], int]:
        """Such a run that ends in a state which it was in before, and after how many ticks that was."""
        *earlier, last = (tick.state for tick in self._run.ticks[:length])
        again = any_of(all_of(f"(= {state[at]} {last[at]})" for at in last) for state in earlier)
        if not (run := self.of_length(wanted, length, deadline, again)):
            return [], 0
        timed, played = self.timed, zip(run, self.replayer.play(run), strict=True)
        states = [[m.action, *(p.values[at] for at in timed.state if at != timed.last_action)] for m, p in played]
        if states[-1] not in states[:-1]:
            raise Undecided("the solver's loop did not replay")
        return run, states.index(states[-1]) + 1

    def described(self, run: list[TickInputs], test: int, mentioned: set[str]) -> list[CounterexampleTick]:
        """The run in words, after a short search for one as long that has fewer events."""
        deadline = time.monotonic() + TIDYING_SECONDS
        events = [event for tick in self._run.ticks[: len(run)] for event in tick.events]
        least, most = 0, self.replayer.count_events(run)
        with suppress(Undecided):
            while least < most:
                limit = (least + most) // 2
                fewer = self.of_length({test}, len(run), deadline, f"((_ at-most {limit}) false {' '.join(events)})")
                if fewer and (count := self.replayer.count_events(fewer)) <= limit:
                    run, most = fewer, count
                else:
                    least = limit + 1
        return self.replayer.described(run, mentioned, {test})

    def _read(self, model: Model, run: Unrolling, length: int) -> list[TickInputs]:
        def values(symbols: Symbols) -> dict[int, float]:
            return {at: model.value(at, *pair) for at, pair in symbols.items()}

        return [
            TickInputs(
                list(values(tick.inputs).values()),
                {at: int(model.value(self.timed.answer, symbol)) for at, symbol in tick.answers.items()},
                {at: values(symbols) for at, symbols in tick.writes.items()},
                int(model.value(self.timed.action, tick.action)),
            )
            for tick in run.ticks[:length]
        ]

    def _inductive(self, wanted: Set[int], length: int, deadline: float) -> bool:
        """From no state that fits the known facts do the tests first hold after this many ticks."""
        run = Unrolling(self.timed, Relaxation(self.timed.tick.features), anywhere=True)
        known = facts_text(self._facts, run.equations, run.equations.current)
        *before, last = (_holds(run.extend(), wanted) for _ in range(length))
        return Solver(run.equations, deadline).model([known, *(f"(not {earlier})" for earlier in before), last]) is None

    def _invariant(self, wanted: Set[int], deadline: float) -> bool:
        run = Unrolling(self.timed, Relaxation(self.timed.tick.features), anywhere=True)
        before, tick = dict(run.equations.current), run.extend()
        states = [
            (run.constant(at, first), before[at], run.equations.current[at]) for at, first in self.timed.state.items()
        ]
        return unreachable(run.equations, tick.assumed, states, _holds(tick, wanted), deadline)
