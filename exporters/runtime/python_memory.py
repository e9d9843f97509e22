"""The base class of the controller in the "python" export of a policy with tasks, timers, keys or memory.

This source is copied into the export.
"""

import time
from collections.abc import Mapping
from typing import Any

from xrl_rules.exporters.runtime.python import STATUSES, BaseController, ByName, function_for
from xrl_rules.exporters.runtime.values import checked, members_of
from xrl_rules.ir.values import OTHER, is_missing
from xrl_rules.runner.journal import Journal, write_key
from xrl_rules.runner.keys import KeyReader


class MemoryController(BaseController):
    """Runs a policy that has tasks or memory, one `tick` at a time.

    `bindings` may also map a task's name or type to a function that gives "success", "failure" or "running".
    `blackboard` holds the keys: an observation's are copied there, and tasks may write to it. Timers follow `clock`.
    """

    first_memory: dict[str, float]
    first_keys: dict[str, Any]
    stable_keys: list[str]
    task_names: list[str]
    takes_text: bool
    clock = staticmethod(time.monotonic)

    def __init__(self, seed: int = 0, bindings: Mapping[Any, Any] | None = None, stream: int = 0) -> None:
        actions = dict(bindings or {})
        self._task_bindings = {key: function_for(key, actions.pop(key)) for key in self.task_names if key in actions}
        self.blackboard: dict[str, Any] = {}
        super().__init__(seed, actions, stream)
        self._positions = {name: at for at, name in enumerate(self.names)}
        self._key_reader = KeyReader({key: members_of(self.features[key]) for key in self.first_keys}, self.takes_text)

    def reset(self) -> None:
        super().reset()
        self.memory = dict(self.first_memory)
        self.journal = Journal(list(self.first_keys))
        self.blackboard.clear()
        for name, value in self.first_keys.items():
            write_key(self.blackboard, name, value)

    def tick(self, observation: Any = None, tasks: Any = None, halts: Any = None, timers: Any = None) -> Any:
        """The action for a mapping by name or a sequence in declared order; None if the policy gives none.

        `tasks(name)` gives the outcome of any task that has no binding, and `halts(name)` hears of each halt.
        `timers(name)` says whether a node's time is up, in place of the clock. After an error, the tasks that this
        tick started are halted, and the memory and the keys are as they were.
        """
        row, memory, journal = self.row(observation), dict(self.memory), self.journal
        journal.begin(self.blackboard, halts)
        self._tasks, self._timers = tasks, timers
        self.ticked, self.halted = journal.ticked, journal.halted
        try:
            for name in self.first_keys:
                if not isinstance(row, ByName) or name in row.observation:
                    write_key(self.blackboard, name, row[self._positions[name]])
            status, action = self.decide(row, memory)
        except BaseException:
            journal.roll_back()
            raise
        journal.commit()
        memory["last_action"] = action
        self.memory = memory
        return self.conclude(status, action)

    def check_ahead(self, row: Any, *names: str) -> None:
        """Check the named inputs, so that a bad one raises before this tick has called or halted any task."""
        if self.ticked or self.halted:
            return
        for name in names:
            if name not in self.first_keys:
                self.read(row, self._positions[name])
            elif name in self.blackboard or name in self.stable_keys:  # any other may yet be written by a task
                self.key(name)

    def key(self, name: str) -> float:
        if name in self.blackboard and is_missing(self.blackboard[name]):
            raise ValueError(f"the key {name!r} is None or NaN, which no proof covers; delete it to unset it")
        if name not in self.blackboard and not self.features[name][3]:
            raise ValueError(f"the blackboard has no value for the key {name!r}")
        value = self._key_reader.read(name, self.blackboard.get(name), self.blackboard)
        return checked(name, value, self.features[name])

    def copy(self, name: str, source: str) -> None:
        """Copy the key `source` to the key `name`. A value that counts as "(other)" is copied as it really is."""
        if OTHER in members_of(self.features[source]):
            write_key(self.blackboard, name, self.blackboard[source])
        else:
            self.store(name, self.key(source))

    def store(self, name: str, number: float) -> None:
        """Write a number to a key, in the key's own type. A member of an enumeration is written as its name."""
        kind, value = self.features[name][0], None if number != number else number
        if value is not None and kind not in ("float32", "float64"):
            value = kind[int(value)] if isinstance(kind, tuple) else bool(value) if kind == "bool" else int(value)
        write_key(self.blackboard, name, value)

    def call(self, node: int, name: str, kind: str | None = None) -> int:
        bound = self._task_bindings.get(name) or self._task_bindings.get(kind or name)
        if bound is None and not callable(self._tasks):
            raise ValueError(f"the task {name!r} has no binding, and this tick was given no tasks")
        task = self._tasks if bound is None else lambda _: bound()
        return STATUSES.index(self.journal.call(node, name, task))

    def expired(self, name: str, deadline: float) -> bool:
        return bool(self._timers(name)) if self._timers else self.clock() >= deadline
