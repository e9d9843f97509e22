"""What an exported py_trees module needs for tasks, keys and nodes that py_trees lacks. Its source is copied in."""

import math
import time
from collections.abc import Callable, Iterator, MutableMapping
from functools import partial
from typing import Any

import py_trees
from py_trees.behaviour import Behaviour
from py_trees.common import Status

from xrl_rules.exporters.runtime.pytrees import FAILURE, RUNNING, SUCCESS, BaseController, Inputs, Leaf, made
from xrl_rules.exporters.runtime.values import members_of
from xrl_rules.ir.values import OTHER, is_missing
from xrl_rules.runner.journal import Journal, write_key
from xrl_rules.runner.keys import KeyReader

SKIPPED = Status.INVALID  # py_trees has no such status, so only generated nodes are ever given it
_STATUSES = {"success": SUCCESS, "failure": FAILURE, "running": RUNNING}


class TickError(Exception):
    """Ends a tick at once with the status "error", where BehaviorTree.CPP would throw."""


def require(holds: Any) -> bool:
    if not holds:
        raise TickError
    return True


def parallel(name: str, *children: Behaviour, needs: str, synchronise: bool) -> Behaviour:
    policies: Any = py_trees.common.ParallelPolicy
    if needs in ("one", "all"):
        policy = policies.SuccessOnOne() if needs == "one" else policies.SuccessOnAll(synchronise)
    else:
        policy = policies.SuccessOnSelected([children[int(number) - 1] for number in needs.split()], synchronise)
    return py_trees.composites.Parallel(name, policy, list(children))


class Task(Leaf):
    """Hands its tick to the behaviour that is bound to its name or type, or else to the `tasks` of this tick.

    `after_call` and `after_halt` name the inputs that a tick can still read once it has called or halted this task.
    """

    def __init__(
        self, controller: "MemoryController", name: str, kind: str, after_call: Any = (), after_halt: Any = ()
    ) -> None:
        super().__init__(name)
        self.controller, self.after_call, self.after_halt = controller, after_call, after_halt
        self.number = len(controller.task_nodes)
        controller.task_nodes.append(self)
        key = next((key for key in (name, kind) if key in controller.task_bindings), None)
        self.bound = None if key is None else made(key, controller.task_bindings[key])
        if self.bound is not None:
            controller.bound.append(self.bound)
            controller.journal.stoppers[self.number] = partial(self.bound.stop, Status.INVALID)

    def update(self) -> Status:
        controller = self.controller
        controller.check_ahead(self.after_call)
        if self.bound is None and not callable(controller.tasks):
            raise ValueError(f"the task {self.name!r} has no binding, and this tick was given no tasks")
        outcome = controller.journal.call(self.number, self.name, self._ask)
        controller.inputs.forget_keys()
        return _STATUSES[outcome]

    def stop(self, new_status: Status) -> None:
        if new_status == Status.INVALID and self.status == RUNNING:
            self.controller.check_ahead(self.after_halt)
            self.controller.journal.halt(self.number, self.name)
            self.controller.inputs.forget_keys()
        self.status = new_status

    def _ask(self, name: str) -> Any:
        if self.bound is None:
            return self.controller.tasks(name)
        self.bound.tick_once()
        return self.bound.status


class Set(Leaf):
    def __init__(self, controller: "MemoryController", name: str, script: Callable[[Any], bool]) -> None:
        super().__init__(name)
        self.controller, self.script = controller, script

    def update(self) -> Status:
        return SUCCESS if self.script(self.controller.inputs) else FAILURE


class Generated(py_trees.composites.Composite):
    """A subclass has the node's `step` and `halt`, printed from the definition that proofs use."""

    def __init__(
        self,
        controller: "MemoryController",
        name: str,
        *children: Behaviour,
        tests: Any = (),
        scripts: Any = (),
        seconds: float = 0,
    ) -> None:
        super().__init__(name, list(children))
        self.controller, self.tests, self.scripts, self.seconds, self.deadline = (
            controller,
            tests,
            scripts,
            seconds,
            0.0,
        )

    def step(self) -> Any:
        raise NotImplementedError

    def halt(self) -> None:
        raise NotImplementedError

    def before(self) -> None:
        """What the node does between two ticks of the tree."""

    @property
    def child(self) -> Any:
        return self.children[0]

    def tick(self) -> Iterator[Behaviour]:
        self.status = yield from self.step()
        yield self

    def stop(self, new_status: Status = Status.INVALID) -> None:
        self.halt()
        self.status = new_status

    def tick_child(self, at: int) -> Any:
        self.current_child = self.children[at]
        yield from self.current_child.tick()
        return self.children[at].status

    def halt_children(self, start: int, stop: int) -> None:
        for child in self.children[start:stop]:
            child.stop(Status.INVALID)

    def holds(self, at: int) -> Any:
        return self.tests[at](self.controller.inputs)

    def run(self, at: int) -> None:
        self.scripts[at](self.controller.inputs)

    def restart(self) -> None:
        self.deadline = time.monotonic() + self.seconds

    def expired(self) -> bool:
        timers = self.controller.timers
        return bool(timers(self.name)) if timers else time.monotonic() >= self.deadline


class NodeStates:
    """Saves the attributes of a tree's nodes before a tick, to put them back if it fails.

    Keepers are the nodes that remember even through a stop. Any other node whose status is INVALID starts afresh, and
    so does all below it. Those are not saved, and nor is the inside of a subtree in which no node remembers anything.
    """

    def __init__(self, root: Behaviour) -> None:
        keepers = {node for node in root.iterate() if isinstance(node, (Generated, py_trees.decorators.OneShot))}
        self.root, self.always_saved = root, list(keepers | {root})
        self.saved: list[tuple[Behaviour, dict[str, Any]]] = []
        self.saved_below: dict[Behaviour, list[Behaviour]] = {}  # has an entry for each subtree that remembers
        for node in root.iterate():  # children come before their parent
            if self._remembers(node) or any(child in self.saved_below for child in node.children):
                self.saved_below[node] = [child for child in node.children if child not in keepers]

    def save(self) -> None:
        nodes, saved_below, invalid = self.always_saved.copy(), self.saved_below, Status.INVALID
        for node in nodes:  # the list grows as it is walked
            for child in saved_below.get(node, ()):
                if child.status is not invalid:
                    nodes.append(child)
        self.saved = [(node, node.__dict__.copy()) for node in nodes]

    def restore(self) -> None:
        for node in self.root.iterate():
            node.status = Status.INVALID
        for node, attributes in self.saved:
            node.__dict__.clear()
            node.__dict__.update(attributes)

    @staticmethod
    def _remembers(node: Behaviour) -> bool:
        if isinstance(node, (py_trees.composites.Sequence, py_trees.composites.Selector)):
            return bool(node.memory)
        return isinstance(node, Task) or not isinstance(node, Leaf)


class SharedKeys(MutableMapping[str, Any]):
    """The entries of py_trees' blackboard under a namespace, by their names within it."""

    def __init__(self, namespace: str) -> None:
        self.prefix = f"/{namespace.strip('/')}/".replace("//", "/")

    def __getitem__(self, name: str) -> Any:
        return py_trees.blackboard.Blackboard.storage[self.prefix + name]

    def __setitem__(self, name: str, value: Any) -> None:
        py_trees.blackboard.Blackboard.storage[self.prefix + name] = value

    def __delitem__(self, name: str) -> None:
        del py_trees.blackboard.Blackboard.storage[self.prefix + name]

    def __iter__(self) -> Iterator[str]:
        names = py_trees.blackboard.Blackboard.storage
        return (name.removeprefix(self.prefix) for name in names if name.startswith(self.prefix))

    def __len__(self) -> int:
        return sum(1 for _ in self)


class MemoryInputs(Inputs):
    """Keys are read from the controller's blackboard, and variables from the controller."""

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
        """Set a key or a variable to a constant, or unset it for None. Like the other two ways, it says if it did."""
        self.controller.write(target, value)
        for name in (target, *self.controller.key_reader.peers(target)):
            self.pop(name, None)
        self.forget_keys()
        return True

    def store(self, target: str, number: float) -> bool:
        """Set it to the result of a sum, unless that is missing or out of range."""
        kind, least, most, _ = self.controller.features[target]
        return least <= number <= most and self.assign(target, {"bool": bool, "int": int}.get(kind, float)(number))

    def copy_member(self, target: str, source: str) -> bool:
        """Copy a member, unless it is missing. A key that stands for "(other)" gives the value that it really has."""
        member, controller = self[source], self.controller
        is_open_key = "key" in controller.roles.get(source, "") and OTHER in controller.features[source][0]
        is_whole = is_open_key and "key" in controller.roles[target]
        return member == member and self.assign(target, controller.key(source) if is_whole else member)


class MemoryController(BaseController):
    """`bindings` also maps a task's name or type to a behaviour, or to a function that makes one for each node.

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
        """Before the first call or halt of a tick, refuse what the rest of the tick could refuse."""
        if not self._ticking or self.ticked or self.halted:
            return
        for name in names:
            if self.roles.get(name) != "key" or self.inputs.is_set(name):  # a task may yet write an unset key
                self.inputs[name]  # reading it checks it

    def reset(self) -> None:
        """Some nodes remember through a stop, so `root` is built anew."""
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
        """A bound behaviour that uses a key on py_trees' blackboard would never meet this controller's own."""
        for behaviour in (node for bound in self.bound for node in bound.iterate()):
            for client in behaviour.blackboards:
                used = client.read | client.write | client.exclusive
                for name in self._keys:
                    if "/" + name.partition(".")[0] in used:
                        raise ValueError(
                            f"the behaviour {behaviour.name!r} uses the key {name!r} on py_trees' blackboard; "
                            'pass namespace="/" to keep the controller\'s keys there too'
                        )
