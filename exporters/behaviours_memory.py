"""What an exported py_trees module needs for tasks, keys and nodes that py_trees lacks. Its source is copied in."""

import time
from collections.abc import Iterator
from typing import Any

import py_trees
from py_trees.behaviour import Behaviour
from py_trees.common import Status

from xrl_rules.exporters.behaviours_runtime import FAILURE, RUNNING, SUCCESS, BaseController, Inputs, Leaf, made
from xrl_rules.ir.values import is_missing

SKIPPED = Status.INVALID  # py_trees has no such status, so only generated nodes are ever given it


def parallel(name: str, *children: Behaviour, needs: str, synchronise: bool) -> Behaviour:
    policies: Any = py_trees.common.ParallelPolicy
    if needs in ("one", "all"):
        policy = policies.SuccessOnOne() if needs == "one" else policies.SuccessOnAll(synchronise)
    else:
        policy = policies.SuccessOnSelected([children[int(number) - 1] for number in needs.split()], synchronise)
    return py_trees.composites.Parallel(name, policy, list(children))


class Task(Behaviour):
    """Hands its tick to the behaviour that is bound to its name or type, or else to the `tasks` of this tick."""

    def __init__(self, controller: "MemoryController", name: str, kind: str) -> None:
        super().__init__(name)
        key = next((key for key in (name, kind) if key in controller.task_bindings), None)
        self.controller, self.bound = controller, None if key is None else made(key, controller.task_bindings[key])
        controller.bound += [self.bound] if self.bound else []

    def update(self) -> Status:
        self.controller.ticked.append(self.name)
        if self.bound is not None:
            self.bound.tick_once()
        elif self.controller.tasks is None:
            raise ValueError(f"the task {self.name!r} has no binding, and this tick was given no tasks")
        answer = self.bound.status if self.bound else self.controller.tasks(self.name)
        self.controller.inputs.forget_keys()
        if (status := str(getattr(answer, "value", answer)).upper()) not in ("SUCCESS", "FAILURE", "RUNNING"):
            raise ValueError(f"the task {self.name!r} gave {answer!r}, not success, failure or running")
        return Status(status)

    def terminate(self, new_status: Status) -> None:
        if new_status == Status.INVALID and self.status == RUNNING:
            self.controller.halted.append(self.name)
            if self.bound is not None:
                self.bound.stop(Status.INVALID)
            self.controller.inputs.forget_keys()


class Set(Leaf):
    def __init__(self, controller: "MemoryController", name: str, script: list[tuple[str, Any, str | None]]) -> None:
        super().__init__(name)
        self.controller, self.script = controller, script

    def update(self) -> Status:
        return SUCCESS if self.controller.inputs.run(self.script) else FAILURE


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
        self.controller.inputs.run(self.scripts[at])

    def restart(self) -> None:
        self.deadline = time.monotonic() + self.seconds

    def expired(self) -> bool:
        return time.monotonic() >= self.deadline


class MemoryInputs(Inputs):
    """Keys are read from py_trees' blackboard, and variables from the controller."""

    controller: "MemoryController"

    def given(self, name: str, position: int) -> Any:
        controller = self.controller
        if name not in controller.roles:
            return super().given(name, position)
        if controller.roles[name] == "variable":
            return controller.variables[name]
        try:
            value = py_trees.blackboard.Blackboard.get(controller.namespace + name)
        except KeyError:
            if controller.features[name][3]:
                return None
            raise
        if is_missing(value):
            raise ValueError(f"the key {name!r} is None or NaN, which no proof covers; unset it instead")
        return value

    def forget_keys(self) -> None:
        for key in [key for key in self if not isinstance(key, str) or self.controller.roles.get(key) == "key"]:
            del self[key]

    def run(self, script: list[tuple[str, Any, str | None]]) -> bool:
        """Each `(target, value, source)` in turn. It stops at a copy that is missing or out of range."""
        for target, value, source in script:
            kind, least, most, _ = self.controller.features[target]
            if source is not None:
                value = self[source] + value if value else self[source]
                if not (value in kind if isinstance(kind, tuple) else least <= value <= most):
                    return False
            self.controller.write(target, value)
            self.pop(target, None)
            self.forget_keys()
        return True


class MemoryController(BaseController):
    """`bindings` also maps a task's name or type to a behaviour, or to a function that makes one for each node.

    Keys live on py_trees' blackboard under `namespace`. Give each controller its own if they are not to share them.
    """

    roles: dict[str, str]
    initial: dict[str, Any]
    task_names: list[str]
    inputs: MemoryInputs
    inputs_type = MemoryInputs

    def __init__(self, seed: int = 0, bindings: Any = None, stream: int = 0, namespace: str = "/") -> None:
        self.task_bindings = {key: bound for key, bound in (bindings or {}).items() if key in self.task_names}
        self.variables: dict[str, Any] = {}
        actions = {key: bound for key, bound in (bindings or {}).items() if key not in self.task_names}
        super().__init__(seed, actions, stream, namespace)
        self._start()

    def observe(self, observation: Any) -> None:
        super().observe(observation)
        self.ticked, self.halted = [], []
        for at, name in enumerate(self.features):
            if "key" in self.roles.get(name, "") and (not self.inputs.by_name or name in observation):
                self.write(name, Inputs.given(self.inputs, name, at))

    def write(self, name: str, value: Any) -> None:
        if self.roles[name] == "variable":
            self.variables[name] = value
        elif is_missing(value):
            py_trees.blackboard.Blackboard.storage.pop(self.namespace + name, None)
        else:
            py_trees.blackboard.Blackboard.storage[self.namespace + name] = value

    def width(self) -> int:
        return len(self.features) - len(self.variables)

    def reset(self) -> None:
        """Some nodes remember through a stop, so `root` is built anew."""
        super().reset()
        self.bound = list(self.bindings.values())
        self.root = self.build()
        self._start()

    def _start(self) -> None:
        for name, value in self.initial.items():
            self.write(name, value)
