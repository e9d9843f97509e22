"""What a tick does to the tasks and the keys, noted so that a tick which fails can be rolled back.

The source of this module is copied into both Python exports.
"""

from collections.abc import Callable, MutableMapping
from contextlib import ExitStack
from typing import Any

from xrl_rules.ir.values import is_missing

Blackboard = MutableMapping[str, Any]


def outcome_of(answer: Any) -> str | None:
    """A task's answer as "success", "failure" or "running", or None if it is none of those."""
    outcome = str(getattr(answer, "value", answer)).lower()
    return outcome if outcome in ("success", "failure", "running") else None


def write_key(blackboard: Blackboard, name: str, value: Any) -> None:
    """Set a key, or unset it if the value is missing."""
    if is_missing(value):
        blackboard.pop(name, None)
    else:
        blackboard[name] = value


class Journal:
    """Records what a tick does to the tasks and the keys, so that a tick which fails can be undone.

    Each tick starts with `begin`, and ends with `commit` or `roll_back`. Task nodes are numbered in reading order.
    `ticked` and `halted` have the names of the last tick's tasks. `stoppers` has a function to call when a node is
    halted, for any node that needs one. `error` is what a task's bad answer raises.
    """

    def __init__(self, keys: list[str], error: type[Exception] = ValueError) -> None:
        self.keys, self.error = keys, error
        self.ticked: list[str] = []
        self.halted: list[str] = []
        self.stoppers: dict[int, Callable[[], None]] = {}
        self._halts: Any = None
        self._running: dict[int, str] = {}
        self._unheard: tuple[str, ...] = ()  # halted by a roll-back, with no function there to hear of it

    def begin(self, blackboard: Blackboard, halts: Any) -> None:
        """Note the keys and the running tasks. `halts(name)`, unless it is None, hears of this tick's halts."""
        self.ticked, self.halted = [], []
        self._blackboard, self._halts = blackboard, halts
        self._keys_before = {}
        for name in self.keys:
            if name in blackboard:
                self._keys_before[name] = blackboard[name]
        self._running_before = self._running
        self._running = self._running.copy()

    def call(self, node: int, name: str, task: Callable[[str], Any]) -> str:
        """Call `task(name)` and give its outcome. A task that gives none counts as running, as it may have begun."""
        self.ticked.append(name)
        self._running[node] = name
        answer = task(name)
        outcome = outcome_of(answer)
        if outcome is None:
            raise self.error(f"the task {name!r} gave {answer!r}, not 'success', 'failure' or 'running'")
        if outcome != "running":
            del self._running[node]
        return outcome

    def halt(self, node: int, name: str) -> None:
        """Halt a running task."""
        self.halted.append(name)
        self._running.pop(node, None)
        if node in self.stoppers:
            self.stoppers[node]()
        if self._halts:
            self._halts(name)

    def commit(self) -> None:
        """End a tick that completed. `halted` gains the tasks that a roll-back halted silently and it did not call."""
        if self._unheard:
            self.halted[:0] = [name for name in self._unheard if name not in self.ticked]
        self._halts, self._unheard = None, ()

    def roll_back(self) -> None:
        """End a tick that failed: halt the tasks that it started, and put the keys back."""
        started = sorted(self._running.items() - self._running_before.items())
        with ExitStack() as steps:  # they run from the last to the first, and all run even if one raises
            steps.callback(self._restore)
            for node, name in reversed(started):
                steps.callback(self.halt, node, name)
            if not self._halts:
                names = [name for node, name in started if node not in self.stoppers]
                self._unheard = tuple(dict.fromkeys([*self._unheard, *names]))

    def _restore(self) -> None:
        for name in self.keys:
            self._blackboard.pop(name, None)
        self._blackboard.update(self._keys_before)
        self._halts, self._running = None, self._running_before
