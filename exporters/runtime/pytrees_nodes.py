"""What the "py_trees" export of a policy with state adds to py_trees.

That is nodes for tasks, assignments and generated control nodes, a snapshot of the nodes' states, and a mapping over
the blackboard. This source is copied into the export.
"""

import time
from collections.abc import Callable, Iterator, MutableMapping
from functools import partial
from typing import TYPE_CHECKING, Any

import py_trees
from py_trees.behaviour import Behaviour
from py_trees.common import Status

from xrl_rules.exporters.runtime.pytrees import FAILURE, RUNNING, SUCCESS, Leaf, made

if TYPE_CHECKING:
    from xrl_rules.exporters.runtime.pytrees_memory import MemoryController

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
    """A control node that py_trees lacks. A subclass's `step` and `halt` follow the definition that proofs use."""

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
