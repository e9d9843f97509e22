"""`Runner`: a policy that can be asked for actions."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from operator import index
from threading import RLock
from typing import TYPE_CHECKING, Any

from xrl_rules.analysis.state import require_stateless
from xrl_rules.errors import InputError, located
from xrl_rules.ir.conditions import NO_ACTION
from xrl_rules.ir.policy import Label, Policy, require_policy, typed
from xrl_rules.lowering.program import RUNNING, STOPS, Status
from xrl_rules.lowering.stateless import HasState, lower
from xrl_rules.runner import splitmix
from xrl_rules.runner.explanation import Explainer, Explanation
from xrl_rules.runner.interpreter import REFUSED, Interpreter, step
from xrl_rules.runner.memory import Callback, Clock, Memory, Outside, Turn
from xrl_rules.runner.observations import Observation, Row, no_action, plain_values, refusal
from xrl_rules.runner.shortcut import Shortcut

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from xrl_rules.runner.batch import Batch


@dataclass(frozen=True, slots=True)
class Tick:
    """What one tick did. `action` is None if nothing was emitted and the policy has no default.

    `ticked` and `halted` are the names of tasks, in order.
    """

    action: Label | None
    status: Status
    ticked: list[str]
    halted: list[str]


class Runner:
    """Runs a policy. A seed gives the same draws in every executor; each `stream` has draws of its own.

    A value is checked against its declared domain when the tick reads it, or earlier if the tick would first call or
    halt a task. A tick that is refused uses no draw and changes nothing. Threads may share a runner.

    `blackboard` holds the keys: an observation's are copied there, and tasks may write to it. Timers follow `clock`,
    a function that gives the time in seconds.
    """

    def __init__(self, policy: Policy, seed: int = 0, *, stream: int = 0) -> None:
        require_policy(policy)
        self.policy = policy
        self.clock: Clock = time.monotonic
        self._memory: Memory | None = None
        try:
            self._machine = Interpreter(lower(policy))
        except HasState:
            self._memory = Memory(policy)
            self._machine = self._memory.driver.machine
        self.blackboard = self._memory.blackboard if self._memory else {}
        self._draws = self._machine.most_offers > 0
        self._start = splitmix.start(index(seed), index(stream))
        self._ticks = 0  # counted only where a draw or the memory depends on it
        self._lock = RLock()  # held by whatever uses the count of ticks or the memory

    def __getstate__(self) -> dict[str, Any]:
        """A lock cannot be copied, so a copy of the runner gets a new one."""
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=RLock())

    @property
    def features_read(self) -> list[int]:
        """The positions of the features that some tick can read."""
        return [at for at in self._machine.features_read if at < len(self.policy.features)]

    def reset(self, seed: int | None = None, *, stream: int = 0) -> None:
        """Go back to the state before the first tick, draws included. With a seed, the draws are that seed's."""
        with self._lock:
            if seed is not None:
                self._start = splitmix.start(index(seed), index(stream))
            self._ticks = 0
            if self._memory:
                self._memory.reset()

    def remember(self, action: Label) -> None:
        """Say which action was really taken, if not the one that was given. It becomes `last_action`."""
        if self._memory:
            self._memory.state[self._memory.timed.last_action] = list(map(typed, self.policy.actions)).index(
                typed(action)
            )

    def act(self, observation: Observation) -> Label:
        """The action for one observation: a mapping by name, or a sequence in declared order."""
        if self._memory:
            return _action_of(self.tick(observation))
        shortcut = self._shortcut
        if observation.__class__ is dict and 0 not in observation:
            at = shortcut.follow(observation, shortcut.names)
        elif (values := plain_values(observation, len(shortcut.names))) is not None:
            at = shortcut.follow(values, shortcut.positions)
        else:
            at = self._machine.entry
        action = ~at if at < 0 and not self._draws else self._decide(observation, at)[1]
        if action == NO_ACTION:
            raise no_action()
        return self.policy.actions[action]

    def tick(
        self,
        observation: Observation = None,
        tasks: Callback = None,
        *,
        halts: Callback = None,
        timers: Callback = None,
    ) -> Tick:
        """One tick, with or without an action.

        `tasks(name)` gives "success", "failure" or "running" at each call, and `halts(name)` hears of each halt.
        `timers(name)` says whether a node's time is up, in place of the clock. If a callback raises, the tasks that
        this tick started are halted, and the memory and the keys are as they were.
        """
        observation = {} if observation is None else observation
        if self._memory:
            outside = Outside(self.blackboard, self.clock, tasks, halts, timers)
            return self._tick_with(self._memory, observation, outside)
        status, action = self._decide(observation, self._machine.entry)
        return Tick(self.policy.label(action), STOPS[status].status, [], [])

    def explain(self, observation: Observation, tasks: Callback = None) -> Explanation:
        """What the next tick would do with this observation, and why. It does not count as a tick."""
        if self._memory:
            with self._lock:
                turn = Turn(self._memory.fork(), observation, Outside(self.blackboard, self.clock, tasks))
                ending = turn.run(self._next_draw())
                turn.journal.roll_back()
            return self._explainer.explain(turn.row.read, ending.action, ending.rule, ending.chances)
        with self._lock:
            random = self._next_draw()
        row, offers = Row(self.policy.features, observation), [0] * self._machine.most_offers
        _, action, rule, offered = self._step(row, row, self._machine.entry, random, offers)
        return self._explainer.explain(row.read, action, rule, self._machine.chances(action, offers[:offered]))

    def predict(self, rows: Any, *, place: Callable[[int], str] = "row {}".format) -> "NDArray[Any]":
        """The action for each row of an array or a data frame, as `act` would give them in turn.

        A data frame's columns are found by name. `place` words the position of a row in an error. If there is an
        error, no row counts as a tick.
        """
        if self._memory:
            require_stateless(self.policy, "predict", "; call run, or tick for each observation")
        if not self._draws:
            return self._batch.predict(rows, 0, 0, place)
        with self._lock:
            labels = self._batch.predict(rows, self._start, self._ticks, place)
            self._ticks += len(labels)
        return labels

    def run(
        self, rows: Any, *, period: float | None = None, place: Callable[[int], str] = "row {}".format
    ) -> list[Label]:
        """The action for each row, with the rows as ticks in a row. Unlike `predict`, it takes a policy with state.

        A policy with timers needs `period`, the seconds from one row to the next. If there is an error, no row counts
        as a tick.
        """
        if period is not None and not 0 < period < math.inf:
            raise InputError(f"the period is {period}; give the seconds from one row to the next, above 0")
        if not self._memory:
            return list(self.predict(rows, place=place).tolist())
        if period is None and self._memory.durations:
            raise InputError(
                "the policy has timers, and rows do not tell the time; "
                "give the seconds from one row to the next with --period (period= in Python)"
            )
        seconds = Fraction(str(period or 0))
        outside = Outside(self.blackboard, lambda: self._ticks * seconds)
        with self._lock:
            memory, ticks, keys = self._memory.fork(), self._ticks, dict(self.blackboard)
            try:
                labels = []
                for at in range(len(rows)):
                    with located(place(at)):
                        labels.append(_action_of(self._tick_with(memory, _row_of(rows, at), outside)))
            except BaseException:
                self._ticks = ticks
                self.blackboard.clear()
                self.blackboard.update(keys)
                raise
            self._memory.adopt(memory)
        return labels

    def _tick_with(self, memory: Memory, observation: Observation, outside: Outside) -> Tick:
        """One tick of a policy with state."""
        with self._lock:
            turn = Turn(memory, observation, outside)
            ending = turn.run(self._next_draw())
            turn.commit(ending.action)
            self._ticks += 1
            journal = memory.journal
            return Tick(self.policy.label(ending.action), STOPS[ending.status].status, journal.ticked, journal.halted)

    def _decide(self, observation: Observation, at: int) -> tuple[int, int]:
        """The status and the action of a tick without state, from where the shortcut left it."""
        if at < 0:
            with self._lock:
                self._ticks += 1
            return RUNNING, ~at
        row = Row(self.policy.features, observation)
        values = row.observation if self._reads_directly(row.observation, observation) else row
        if not self._draws:
            return self._step(row, values, at, 0, [])[:2]
        with self._lock:
            outcome = self._step(row, values, at, self._next_draw(), [0] * self._machine.most_offers)
            self._ticks += 1
        return outcome[:2]

    def _reads_directly(self, view: Any, observation: Observation) -> bool:
        """A view of a NumPy row needs no conversion, unless `encode` may make something else of a number."""
        if view.__class__ is not memoryview or view is observation or self._machine.has_other:
            return False
        if self._machine.has_misleading_positions:
            return view.format in "fd"
        return not (self._machine.has_float32 and view.format in "lLqQ")

    def _step(self, row: Row, values: Any, at: int, random: int, offers: list[int]) -> tuple[int, int, int, int]:
        machine = self._machine
        outcome = step(machine.cells, at, values, machine.default, random, offers)
        if outcome[0] == REFUSED:
            raise refusal(self.policy.features[outcome[1]], row.given(outcome[1]))
        return outcome

    def _next_draw(self) -> int:
        random: int = splitmix.draw(self._start, self._ticks + 1) if self._draws else 0
        return random

    @cached_property
    def _shortcut(self) -> Shortcut:
        return Shortcut(self._machine)

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.policy)

    @cached_property
    def _batch(self) -> "Batch":
        from xrl_rules.runner.batch import Batch

        return Batch(self.policy, self._machine)


def _action_of(tick: Tick) -> Label:
    if tick.action is None:
        raise no_action()
    return tick.action


def _row_of(rows: Any, at: int) -> Observation:
    """One row of an array, or of a data frame by the names of its columns."""
    if not hasattr(rows, "columns"):
        return rows[at]
    return {name: getattr(rows[name], "iloc", rows[name])[at] for name in rows.columns}
