"""A py_trees tree that someone wrote by hand, as a subject."""

from collections.abc import Callable
from typing import Any

from py_trees.behaviour import Behaviour
from py_trees.blackboard import Blackboard
from py_trees.common import Status

from xrl_rules.analysis.places import name_of
from xrl_rules.ir.features import Value
from xrl_rules.ir.nodes import Task, descendants
from xrl_rules.ir.policy import Policy, require_policy
from xrl_rules.runner.memory import Callback


class HandWritten:
    """`make` builds the tree afresh. It reads features from the blackboard, and writes its action to the key `action`.

    A leaf with the name of one of the policy's tasks is not run: the test gives its outcome. The root's status
    is compared only if the policy has no actions, as there an action is always running.
    """

    def __init__(self, policy: Policy, make: Callable[[], Behaviour], action: str = "action") -> None:
        require_policy(policy)
        self._make, self._action, self._tells_status = make, action, not policy.actions
        self._tasks = {name_of(node) for node in descendants(policy.root) if isinstance(node, Task)}
        self.reset()

    def reset(self) -> None:
        self._root = self._make()
        self.status: Status | None = None
        self.halted: list[str] = []
        for node in self._root.iterate():
            if node.name in self._tasks and not node.children:
                self._stand_in(node)

    def tick(self, observation: dict[str, Value], tasks: Callback = None) -> Any:
        self._outcome_of: Any = tasks
        self.halted = []
        for name, value in (observation | {self._action: None}).items():
            Blackboard.storage[key := Blackboard.absolute_name("/", name)] = value
            if value is None:
                del Blackboard.storage[key]
        self._root.tick_once()
        self.status = self._root.status if self._tells_status else None
        return Blackboard.storage.get(Blackboard.absolute_name("/", self._action))

    def _stand_in(self, leaf: Any) -> None:
        def terminate(new_status: Status) -> None:
            if new_status == Status.INVALID and leaf.status == Status.RUNNING:
                self.halted.append(leaf.name)

        leaf.initialise, leaf.terminate = lambda: None, terminate
        leaf.update = lambda: Status(self._outcome_of(leaf.name).upper())
