"""`Runner`: a policy that can be asked for actions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from operator import index
from typing import TYPE_CHECKING, Any

from xrl_rules.errors import located
from xrl_rules.ir.conditions import NO_ACTION
from xrl_rules.ir.policy import Label, Policy, require_policy, typed
from xrl_rules.ir.timing import require_stateless
from xrl_rules.lowering.lower import HasState, lower
from xrl_rules.lowering.program import STOPS, Status
from xrl_rules.runner import splitmix
from xrl_rules.runner.explanation import Explainer, Explanation
from xrl_rules.runner.machine import REFUSED, Machine, step
from xrl_rules.runner.memory import Callback, Memory, Turn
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

    A value is checked against its declared domain when the tick reads it. `blackboard` holds the keys: an
    observation's are copied there, and tasks may write to it.
    """

    def __init__(self, policy: Policy, seed: int = 0, *, stream: int = 0) -> None:
        require_policy(policy)
        self.policy = policy
        self._memory: Memory | None = None
        try:
            self._machine = Machine(lower(policy))
        except HasState:
            self._memory = Memory(policy)
            self._machine = self._memory.driver.machine
        self.blackboard = self._memory.blackboard if self._memory else {}
        self._offers = [0] * self._machine.most_offers
        self._state = splitmix.start(index(seed), index(stream))
        self._ticks = 0

    @property
    def features_read(self) -> list[int]:
        """The positions of the features that some tick can read."""
        return [at for at in self._machine.features_read if at < len(self.policy.features)]

    def reset(self, seed: int | None = None, *, stream: int = 0) -> None:
        """Go back to the state before the first tick, draws included. With a seed, the draws are that seed's."""
        if seed is not None:
            self._state = splitmix.start(index(seed), index(stream))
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
            if (label := self.tick(observation).action) is None:
                raise no_action()
            return label
        shortcut = self._shortcut
        if observation.__class__ is dict and 0 not in observation:
            at = shortcut.follow(observation, shortcut.names)
        elif (values := plain_values(observation, len(shortcut.names))) is not None:
            at = shortcut.follow(values, shortcut.positions)
        else:
            at = self._machine.entry
        action = ~at if at < 0 else self._decide(observation, at)[1]
        self._ticks += 1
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
        `timers(name)` says whether a node's time is up; without it, none ever is.
        """
        observation, turn = {} if observation is None else observation, None
        if self._memory:
            turn = Turn(self._memory, observation, self.blackboard)
            status, action, *_ = turn.run(self._draw(), tasks, halts, timers)
            turn.commit(action)
        else:
            status, action, *_ = self._decide(observation, self._machine.entry)
        self._ticks += 1
        return Tick(
            self.policy.label(action), STOPS[status].status, turn.ticked if turn else [], turn.halted if turn else []
        )

    def explain(self, observation: Observation, tasks: Callback = None) -> Explanation:
        """What the next tick would do with this observation, and why. It does not count as a tick."""
        if self._memory:
            turn = Turn(self._memory, observation, dict(self.blackboard))
            return self._explainer.explain(turn.row.read, *turn.run(self._draw(), tasks)[1:])
        row = Row(self.policy.features, observation)
        _, action, rule, offered = self._step(row, row, self._machine.entry)
        return self._explainer.explain(row.read, action, rule, self._machine.chances(action, self._offers[:offered]))

    def predict(self, rows: Any, *, place: Callable[[int], str] = "row {}".format) -> "NDArray[Any]":
        """The action for each row of an array or a data frame, as `act` would give them in turn.

        A data frame's columns are found by name. `place` words the position of a row in an error.
        """
        if self._memory:
            require_stateless(self.policy, "predict", "; call run, or tick for each observation")
        labels = self._batch.predict(rows, self._state, self._ticks, place)
        self._ticks += len(labels)
        return labels

    def run(self, rows: Any, *, place: Callable[[int], str] = "row {}".format) -> list[Label]:
        """The rows as ticks in a row. Unlike `predict`, it also takes a policy with state."""
        if not self._memory:
            return list(self.predict(rows, place=place).tolist())
        labels = []
        for at in range(len(rows)):
            with located(place(at)):
                labels.append(
                    self.act(
                        {name: getattr(rows[name], "iloc", rows[name])[at] for name in rows.columns}
                        if hasattr(rows, "columns")
                        else rows[at]
                    )
                )
        return labels

    def _draw(self) -> int:
        random: int = splitmix.draw(self._state, self._ticks + 1) if self._offers else 0
        return random

    def _decide(self, observation: Observation, at: int) -> tuple[int, int, int, int]:
        """A view of a NumPy row needs no conversion, unless a number could stand for `(other)` or be huge."""
        row = Row(self.policy.features, observation)
        direct = row.observation.__class__ is memoryview and row.observation is not observation
        direct = direct and not (self._machine.has_float32 and row.observation.format in "lLqQ")
        return self._step(row, row.observation if direct and not self._machine.has_other else row, at)

    def _step(self, row: Row, values: Any, at: int) -> tuple[int, int, int, int]:
        machine = self._machine
        outcome = step(machine.cells, at, values, machine.default, self._draw(), self._offers)
        if outcome[0] == REFUSED:
            raise refusal(self.policy.features[outcome[1]], row.given(outcome[1]))
        return outcome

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
