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
from xrl_rules.errors import InputError, errors_at
from xrl_rules.ir.conditions import NO_ACTION
from xrl_rules.ir.controls import unknown_time_message
from xrl_rules.ir.policy import Label, Policy, label_key, require_policy
from xrl_rules.lowering.program import STOPS, Status
from xrl_rules.lowering.stateless import HasState, lower
from xrl_rules.runner import splitmix
from xrl_rules.runner.explanation import Explainer, Explanation
from xrl_rules.runner.interpreter import REFUSED, Interpreter, step
from xrl_rules.runner.memory import Callback, Clock, Memory, Outside, PendingTick
from xrl_rules.runner.observations import Observation, Row, encoded_formats, no_action, plain_values, refusal
from xrl_rules.runner.stepper import stateless_tick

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
    """Runs a policy on observations: one at a time with `act` and `tick`, or many at once with `predict` and `run`.

    A seed gives the same draws in every executor, and each `stream` has draws of its own. Threads may share a runner.

    A value is checked against its declared domain when the tick reads it, or earlier if the tick would first call or
    halt a task. A value that does not fit raises `InputError`, and that tick uses no draw and changes nothing.

    `blackboard` holds the keys: an observation's are copied there, and tasks may write to it. Timers follow `clock`,
    a function that gives the time in seconds.

    >>> import xrl_rules as xrl
    >>> runner = xrl.Runner(xrl.parse("feature speed: float64; if speed > 2 { brake } else { go }"))
    >>> runner.act({"speed": 3.5})
    'brake'
    >>> runner.predict([[1.0], [4.0]]).tolist()
    ['go', 'brake']
    """

    def __init__(self, policy: Policy, seed: int = 0, *, stream: int = 0) -> None:
        require_policy(policy)
        self.policy = policy
        self.clock: Clock = time.monotonic
        self._memory: Memory | None = None
        try:
            self._interpreter = Interpreter(lower(policy))
        except HasState:
            self._memory = Memory(policy)
            self._interpreter = self._memory.stepper.interpreter
        self.blackboard = self._memory.blackboard if self._memory else {}
        self._draws = self._interpreter.most_offers > 0
        self._encoded_formats = encoded_formats(policy.features)
        self._start = splitmix.start(index(seed), index(stream))
        self._ticks = 0  # counted only where a draw or the memory depends on it
        self._lock = RLock()  # held by whatever uses the count of ticks or the memory

    def __getstate__(self) -> dict[str, Any]:
        """The lock and the explainer cannot be pickled, so a copy of the runner makes its own."""
        return {name: value for name, value in vars(self).items() if name not in ("_lock", "_explainer")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=RLock())

    @property
    def features_read(self) -> list[int]:
        """The positions of the features that some tick can read."""
        return [at for at in self._interpreter.features_read if at < len(self.policy.features)]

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
            position = [label_key(label) for label in self.policy.actions].index(label_key(action))
            self._memory.state = self._memory.stepper.with_last_action(self._memory.state, position)

    def act(self, observation: Observation) -> Label:
        """The action for one observation: a mapping by name, or a sequence in declared order.

        Raises `InputError` if the policy gives no action for it.
        """
        if self._memory:
            return _action_of(self.tick(observation))
        _, action = self._decide(observation)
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
        status, action = self._decide(observation)
        return Tick(self.policy.label(action), STOPS[status].status, [], [])

    def explain(self, observation: Observation, tasks: Callback = None, *, timers: Callback = None) -> Explanation:
        """What the next tick would do with this observation, and why. It does not count as a tick."""
        if self._memory:
            with self._lock:
                outside = Outside(self.blackboard, self.clock, tasks, timers=timers)
                pending = PendingTick(self._memory.fork(), observation, outside)
                result = pending.run(self._next_draw())
                pending.journal.roll_back()
            return self._explainer.explain(pending.row.read, result.action, result.rule, result.chances)
        with self._lock:
            random = self._next_draw()
        row = Row(self.policy.features, observation)
        result = stateless_tick(self._interpreter, row, random)
        if result.status == REFUSED:
            raise self._refusal(observation, result.action)
        return self._explainer.explain(row.read, result.action, result.rule, result.chances)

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
        if self._memory.unknown_timers:
            raise InputError(unknown_time_message(self._memory.unknown_timers[0]))
        if period is None and self._memory.durations:
            raise InputError(
                "the policy has timers, and rows do not tell the time; "
                "give the seconds from one row to the next with --period (period= in Python)"
            )
        seconds = Fraction(str(period or 0))
        outside = Outside(self.blackboard, lambda: self._ticks * seconds)
        with self._lock:
            memory = self._memory.fork()
            ticks = self._ticks
            keys = dict(self.blackboard)
            try:
                labels = []
                for at in range(len(rows)):
                    with errors_at(place(at)):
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
            pending = PendingTick(memory, observation, outside)
            result = pending.run(self._next_draw())
            pending.commit(result.action)
            self._ticks += 1
            journal = memory.journal
            return Tick(self.policy.label(result.action), STOPS[result.status].status, journal.ticked, journal.halted)

    def _decide(self, observation: Observation) -> tuple[int, int]:
        """The status and the action of a tick without state. It is `stateless_tick` less the chances."""
        interpreter = self._interpreter
        values = plain_values(observation, len(interpreter.features))
        if values.__class__ is not memoryview or values.format not in self._encoded_formats:
            values = Row(interpreter.features, observation)
        scratch = interpreter.new_scratch() if interpreter.scratch_size else ()
        if self._draws:
            with self._lock:
                offers = [0] * interpreter.most_offers
                status, action, _, _, _ = step(
                    interpreter.cells,
                    interpreter.entry,
                    values,
                    interpreter.default,
                    self._next_draw(),
                    offers,
                    scratch,
                )
                if status != REFUSED:
                    self._ticks += 1
        else:
            status, action, _, _, _ = step(
                interpreter.cells, interpreter.entry, values, interpreter.default, 0, (), scratch
            )
        if status == REFUSED:
            raise self._refusal(observation, action)
        return status, action

    def _refusal(self, observation: Observation, feature: int) -> InputError:
        value = Row(self.policy.features, observation).given(feature)
        return refusal(self.policy.features[feature], value)

    def _next_draw(self) -> int:
        random: int = splitmix.draw(self._start, self._ticks + 1) if self._draws else 0
        return random

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.policy)

    @cached_property
    def _batch(self) -> "Batch":
        from xrl_rules.runner.batch import Batch

        return Batch(self.policy, self._interpreter)


def _action_of(tick: Tick) -> Label:
    """The action of a tick that has to give one."""
    if tick.action is None:
        raise no_action()
    return tick.action


def _row_of(rows: Any, at: int) -> Observation:
    """One row of an array, or of a data frame by the names of its columns."""
    if not hasattr(rows, "columns"):
        return rows[at]
    return {name: getattr(rows[name], "iloc", rows[name])[at] for name in rows.columns}
