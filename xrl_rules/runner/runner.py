"""`Runner`: a policy that can be asked for actions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from operator import index
from typing import TYPE_CHECKING, Any

from xrl_rules.ir.conditions import NO_ACTION
from xrl_rules.ir.policy import Label, Policy, require_policy
from xrl_rules.lowering.lower import lower
from xrl_rules.lowering.program import STOPS, Status
from xrl_rules.runner import splitmix
from xrl_rules.runner.explanation import Explainer, Explanation
from xrl_rules.runner.machine import REFUSED, Machine, step
from xrl_rules.runner.observations import Observation, Row, no_action, quick_row, refusal

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from xrl_rules.runner.batch import Batch


@dataclass(frozen=True, slots=True)
class Tick:
    """What one tick did. `action` is None if nothing was emitted and the policy has no default."""

    action: Label | None
    status: Status


class Runner:
    """Runs a policy. A seed gives the same draws in every executor; each `stream` has draws of its own.

    A value is checked against its declared domain when the tick reads it.
    """

    def __init__(self, policy: Policy, seed: int = 0, *, stream: int = 0) -> None:
        require_policy(policy)
        self.policy = policy
        self._machine = Machine(lower(policy))
        self._offers = [0] * self._machine.most_offers
        self._state = splitmix.start(index(seed), index(stream))
        self._ticks = 0

    @property
    def features_read(self) -> list[int]:
        """The positions of the features that some tick can read."""
        return self._machine.features_read

    def reset(self) -> None:
        """Go back to the state before the first tick, draws included."""
        self._ticks = 0

    def act(self, observation: Observation) -> Label:
        """The action for one observation: a mapping by name, or a sequence in declared order."""
        action = self._step(quick_row(self.policy.features, observation))[1]
        if action == NO_ACTION:
            raise no_action()
        self._ticks += 1
        return self.policy.actions[action]

    def tick(self, observation: Observation) -> Tick:
        """Like `act`, but it also gives the root's status, and a tick without an action is no error."""
        status, action, _, _ = self._step(quick_row(self.policy.features, observation))
        self._ticks += 1
        return Tick(self.policy.label(action), STOPS[status].status)

    def explain(self, observation: Observation) -> Explanation:
        """What the next tick would do with this observation, and why. It does not count as a tick."""
        row = Row(self.policy.features, observation)
        _, action, rule, offered = self._step(row)
        return self._explainer.explain(row.read, action, rule, self._machine.chances(action, self._offers[:offered]))

    def predict(self, rows: Any, *, place: Callable[[int], str] = "row {}".format) -> "NDArray[Any]":
        """The action for each row of an array or a data frame, as `act` would give them in turn.

        A data frame's columns are found by name. `place` words the position of a row in an error.
        """
        labels = self._batch.predict(rows, self._state, self._ticks, place)
        self._ticks += len(labels)
        return labels

    def _step(self, row: Row | memoryview) -> tuple[int, int, int, int]:
        machine = self._machine
        random = splitmix.draw(self._state, self._ticks + 1) if self._offers else 0
        outcome = step(machine.cells, machine.entry, row, machine.default, random, self._offers)
        if outcome[0] == REFUSED:
            raise refusal(
                self.policy.features[outcome[1]], row.given(outcome[1]) if isinstance(row, Row) else row[outcome[1]]
            )
        return outcome

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.policy)

    @cached_property
    def _batch(self) -> "Batch":
        from xrl_rules.runner.batch import Batch

        return Batch(self.policy, self._machine)
