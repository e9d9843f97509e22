"""The base class of the controller in the "py_trees" export of a policy with tasks, timers, keys or memory.

This source is copied into the export.
"""

import math
from collections.abc import Callable, Iterator, MutableMapping
from functools import partial
from typing import Any

import py_trees
from py_trees.behaviour import Behaviour
from py_trees.common import Status

from xrl_rules.exporters.runtime.pytrees import RUNNING, BaseController, Inputs
from xrl_rules.exporters.runtime.pytrees_nodes import SKIPPED, NodeStates, SharedKeys, Task, TickError
from xrl_rules.exporters.runtime.values import members_of
from xrl_rules.ir.values import OTHER, is_missing
from xrl_rules.runner.journal import Journal, write_key
from xrl_rules.runner.keys import KeyReader


class MemoryInputs(Inputs):
    """The inputs of a tick: the features, the keys on the blackboard, and the controller's variables."""

    controller: "MemoryController"

    def given(self, name: str, position: int) -> Any:
        controller = self.controller
        if name not in controller.roles:
            return super().given(name, position)
        if controller.roles[name] == "variable":
            return controller.variables[name]
        try:
            value = controller.key(name)
        except KeyError:
            if controller.features[name][3]:
                return None
            raise
        if is_missing(value):
            raise ValueError(f"the key {name!r} is None or NaN, which no proof covers; unset it instead")
        return controller.key_reader.read(name, value, controller.blackboard)

    def is_set(self, name: str) -> bool:
        try:
            self.controller.key(name)
        except KeyError:
            return False
        return True

    def forget_keys(self) -> None:
        for key in [key for key in self if not isinstance(key, str) or self.controller.roles.get(key) == "key"]:
            del self[key]

    def assign(self, target: str, value: Any) -> bool:
        """Set a key or a variable to a value, or unset it for None. Gives True, as that cannot fail."""
        self.controller.write(target, value)
        for name in (target, *self.controller.key_reader.peers(target)):
            self.pop(name, None)
        self.forget_keys()
        return True

    def store(self, target: str, number: float) -> bool:
        """Set a key or a variable to a number, unless that is missing or out of range. Says whether it did."""
        kind, least, most, _ = self.controller.features[target]
        return least <= number <= most and self.assign(target, {"bool": bool, "int": int}.get(kind, float)(number))

    def copy_member(self, target: str, source: str) -> bool:
        """Copy the value of an enumeration, and say whether there was one. "(other)" is copied as it really is."""
        member, controller = self[source], self.controller
        is_open_key = "key" in controller.roles.get(source, "") and OTHER in controller.features[source][0]
        is_whole = is_open_key and "key" in controller.roles[target]
        return member == member and self.assign(target, controller.key(source) if is_whole else member)


class MemoryController(BaseController):
    """Runs a policy that has tasks or memory as a py_trees tree, one `tick` at a time.

    `bindings` may also map a task's name or type to a behaviour, or to a function that makes one for each node.
    `blackboard` holds the keys. They are this controller's own, unless it is given a `namespace`: then they live
    under that on py_trees' blackboard, where behaviours and other controllers share them.

    If a tick raises, the tasks that it started are halted, and the nodes, variables and keys are as they were.
    """

    roles: dict[str, str]
    initial: dict[str, Any]
    task_names: list[str]
    takes_text: bool
    inputs: MemoryInputs
    inputs_type = MemoryInputs
    _ticking = _erred = False

    def __init__(self, seed: int = 0, bindings: Any = None, stream: int = 0, namespace: str | None = None) -> None:
        self.task_bindings = {key: bound for key, bound in (bindings or {}).items() if key in self.task_names}
        self.blackboard: MutableMapping[str, Any] = {} if namespace is None else SharedKeys(namespace)
        self._keys = {name: at for at, name in enumerate(self.features) if "key" in self.roles.get(name, "")}
        self.key_reader = KeyReader({name: members_of(self.features[name]) for name in self._keys}, self.takes_text)
        self._forget_tasks()
        actions = {key: bound for key, bound in (bindings or {}).items() if key not in self.task_names}
        super().__init__(seed, actions, stream, namespace)
        self._start()
        self.width -= len(self.variables)
        for name in self.initial.keys() & self._keys:
            self.blackboard.setdefault(name, self.initial[name])  # a shared key keeps the value that it has
        if namespace is None:
            self._refuse_shared_keys()

    def observe(self, observation: Any) -> None:
        super().observe(observation)
        self.journal.begin(self.blackboard, self.halts)
        self.ticked, self.halted = self.journal.ticked, self.journal.halted
        for name, at in self._keys.items():
            if not self.inputs.by_name or name in observation:
                write_key(self.blackboard, name, Inputs.given(self.inputs, name, at))

    @property
    def status(self) -> str:
        return "error" if self._erred else super().status

    def key(self, name: str) -> Any:
        """The value of a key, or KeyError. On py_trees' blackboard, `a.b` may also be the attribute b of a."""
        if isinstance(self.blackboard, SharedKeys) and name not in self.blackboard:
            return py_trees.blackboard.Blackboard.get(self.blackboard.prefix + name)
        return self.blackboard[name]

    def write(self, name: str, value: Any) -> None:
        if self.roles[name] == "variable":
            self.variables[name] = value
        else:
            write_key(self.blackboard, name, value)

    def check_ahead(self, names: list[str]) -> None:
        """Check the named inputs, so that a bad one raises before this tick has called or halted any task."""
        if not self._ticking or self.ticked or self.halted:
            return
        for name in names:
            if self.roles.get(name) != "key" or self.inputs.is_set(name):  # a task may yet write an unset key
                self.inputs[name]  # reading it checks it

    def reset(self) -> None:
        """Go back to the state before the first tick. `root` is built anew, as some nodes remember through a stop."""
        super().reset()
        self.bound = list(self.bindings.values())
        self._forget_tasks()
        self.root = self.build()
        self._start()
        if self.namespace is None:
            self.blackboard.clear()
        self.blackboard.update({name: self.initial[name] for name in self._keys if name in self.initial})

    def _forget_tasks(self) -> None:
        self.journal = Journal(list(self._keys))
        self.task_nodes: list[Task] = []

    def _start(self) -> None:
        """Give the variables their first values, and make the root's ticks all or nothing, whoever ticks it."""
        self.variables = {name: self.initial.get(name) for name, role in self.roles.items() if role == "variable"}
        self._nodes = NodeStates(self.root)
        self._timeouts: list[Any] = [node for node in self.root.iterate() if "before" in vars(type(node))]
        self._erred = False
        for node in self.root.iterate():
            if type(node) is py_trees.decorators.Timeout:
                node.update = partial(self._update_timeout, node, node.update)  # type: ignore[method-assign]
        self.root.tick = partial(self._tick_whole, self.root.tick)  # type: ignore[method-assign]

    def _update_timeout(self, node: Any, update: Callable[[], Status]) -> Status:
        """Let `timers` answer for py_trees' own Timeout, which knows only the clock."""
        finish_time = node.finish_time
        if self.timers and node.decorated.status == RUNNING:
            node.finish_time = -math.inf if self.timers(node.name) else math.inf
        try:
            return update()
        finally:
            node.finish_time = finish_time

    def _tick_whole(self, tick: Callable[[], Iterator[Behaviour]]) -> Iterator[Behaviour]:
        """Run the root's own tick to its end or roll it back, and then yield the nodes that it visited."""
        if self.inputs.observation is None:
            raise ValueError("there is no observation yet; call tick or observe")
        self._nodes.save()
        variables = self.variables.copy()
        self._ticking = True
        try:
            for node in self._timeouts:
                node.before()
            visited = list(tick())
            self._erred = False
        except TickError:
            visited = [self.root]
            self.root.status, self._erred = SKIPPED, True
        except BaseException:
            self._nodes.restore()
            self.variables, self.emitted = variables, None
            self.journal.roll_back()
            raise
        finally:
            self._ticking = False
        self.journal.commit()
        yield from visited

    def _refuse_shared_keys(self) -> None:
        """Raise ValueError if a bound behaviour looks for one of this controller's own keys on py_trees' blackboard."""
        for behaviour in (node for bound in self.bound for node in bound.iterate()):
            for client in behaviour.blackboards:
                used = client.read | client.write | client.exclusive
                for name in self._keys:
                    if "/" + name.partition(".")[0] in used:
                        raise ValueError(
                            f"the behaviour {behaviour.name!r} uses the key {name!r} on py_trees' blackboard; "
                            'pass namespace="/" to keep the controller\'s keys there too'
                        )
