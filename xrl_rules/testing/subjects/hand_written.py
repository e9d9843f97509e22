"""Testing a py_trees tree that was written by hand."""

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
    """Wraps a py_trees tree as a subject for `assert_agrees` and `assert_obeys`.

    `make` builds a new tree, and is called at each reset. The tree reads features from the blackboard, and writes its
    action to the key that `action` names. A leaf with the name of one of the policy's tasks is not run: the test gives
    its outcome. The root's status is compared only if the policy has no actions, because an action is always running.

    >>> import xrl_rules as xrl
    >>> from py_trees.behaviours import Dummy
    >>> from py_trees.composites import Sequence
    >>> from xrl_rules.testing import HandWritten, assert_agrees
    >>> policy = xrl.parse("sequence memory { task Open; task Drive }")
    >>> def make():
    ...     return Sequence("enter", memory=True, children=[Dummy("Open"), Dummy("Drive")])
    >>> assert_agrees(policy, HandWritten(policy, make), ticks=100).compared
    ('task calls', 'halts', 'status')
    """

    def __init__(self, policy: Policy, make: Callable[[], Behaviour], action: str = "action") -> None:
        require_policy(policy)
        self._make = make
        self._action_key = action
        self._reports_status = not policy.actions
        self._task_names = {name_of(node) for node in descendants(policy.root) if isinstance(node, Task)}
        self.reset()

    def reset(self) -> None:
        """Build the tree anew."""
        self._root = self._make()
        self.status: Status | None = None
        self.halted: list[str] = []
        for node in self._root.iterate():
            if node.name in self._task_names and not node.children:
                self._stub_task(node)

    def tick(self, observation: dict[str, Value], tasks: Callback = None) -> Any:
        """Put the observation on the blackboard, tick the tree once, and return the action that it wrote, or None."""
        self._outcome_of: Any = tasks
        self.halted = []
        for name, value in (observation | {self._action_key: None}).items():
            key = Blackboard.absolute_name("/", name)
            if value is None:
                Blackboard.storage.pop(key, None)
            else:
                Blackboard.storage[key] = value
        self._root.tick_once()
        self.status = self._root.status if self._reports_status else None
        return Blackboard.storage.get(Blackboard.absolute_name("/", self._action_key))

    def _stub_task(self, leaf: Any) -> None:
        """Make a leaf ask the test for its outcome, and note when it is halted, in place of its own work."""

        def terminate(new_status: Status) -> None:
            if new_status == Status.INVALID and leaf.status == Status.RUNNING:
                self.halted.append(leaf.name)

        leaf.initialise = lambda: None
        leaf.update = lambda: Status(self._outcome_of(leaf.name).upper())
        leaf.terminate = terminate
