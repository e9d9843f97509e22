"""The leaves and the base controller of every "py_trees" export. This source is copied into the export."""

import itertools
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import py_trees
from py_trees.behaviour import Behaviour
from py_trees.common import Status

from xrl_rules.exporters.runtime.values import Domain, by_position, checked, is_by_name, require_row
from xrl_rules.runner.splitmix import draw, start

SUCCESS, FAILURE, RUNNING = Status.SUCCESS, Status.FAILURE, Status.RUNNING
Test = Callable[[Any], Any]
Option = tuple[str, int, Test | None]


def selector(name: str, *children: Behaviour, memory: bool = False) -> Behaviour:
    return py_trees.composites.Selector(name, memory=memory, children=list(children))


def sequence(name: str, *children: Behaviour, memory: bool = False) -> Behaviour:
    return py_trees.composites.Sequence(name, memory=memory, children=list(children))


def when(check: "Check", child: Behaviour) -> Behaviour:
    return sequence(f"when {check.name}", check, child)


def chain(*arms: Behaviour) -> Behaviour:
    """Build an if / elif / else whose arms can fail. Unlike a selector, it tries no arm after the one it took."""
    checks: list[Any] = [arm.children[0] for arm in arms]
    for earlier, check in itertools.pairwise(checks):
        check.earlier = earlier
    return selector("if", *arms)


class Leaf(Behaviour):
    """A node without children. It skips py_trees' hooks and log lines, which would take most of a tick's time."""

    def tick(self) -> Iterator[Behaviour]:
        self.status = self.update()
        yield self

    def stop(self, new_status: Status) -> None:
        self.status = new_status


class Check(Leaf):
    def __init__(self, controller: "BaseController", name: str, test: Test) -> None:
        super().__init__(name)
        self.controller, self.test = controller, test
        self.earlier: Check | None = None
        self.settled = False  # this arm of a chain, or one before it, was taken in this tick

    def update(self) -> Status:
        passed = self.earlier is not None and self.earlier.settled
        self.settled = passed or self.test(self.controller.inputs)
        return SUCCESS if self.settled and not passed else FAILURE


class Prefer(Leaf):
    """A leaf that gives the action of its first option that qualifies and is not forbidden."""

    def __init__(self, controller: "BaseController", name: str, options: list[Option]) -> None:
        super().__init__(name)
        self.controller, self.options = controller, options

    def update(self) -> Status:
        inputs = self.controller.inputs
        open_options = (o for o in self.options if (o[2] is None or o[2](inputs)) and not inputs.forbids(o[0]))
        if (action := self.pick(open_options)) is None:
            return FAILURE
        self.controller.emitted = action
        return RUNNING

    def pick(self, options: Any) -> str | None:
        return next((action for action, _, _ in options), None)


class Choose(Prefer):
    """A leaf that draws an action by weight, from its options that qualify and are not forbidden."""

    def pick(self, options: Any) -> str | None:
        tickets = [(action, weight) for action, weight, _ in options]
        remaining = self.controller.random() % (sum(weight for _, weight in tickets) or 1)
        for action, weight in tickets:
            if (remaining := remaining - weight) < 0:
                return str(action)
        return None


class Act(Leaf):
    def __init__(self, controller: "BaseController", action: str) -> None:
        super().__init__(action)
        self.controller, self.action = controller, action

    def update(self) -> Status:
        if self.controller.inputs.forbids(self.action):
            return FAILURE
        self.controller.emitted = self.action
        return RUNNING


def option(action: str, weight: int = 1, where: Test | None = None) -> list[Option]:
    return [(action, weight, where)]


def each(group: Sequence[str], weight: int = 1, where: Callable[[Any, str], Any] | None = None) -> list[Option]:
    return [(action, weight, where and (lambda x, action=action: where(x, action))) for action in group]  # type: ignore[misc]


def is_nan(value: Any) -> Any:
    return value != value


def unequal(left: Any, right: Any) -> Any:
    """Whether two values differ. Like every comparison, it is false if either is missing."""
    return left != right and left == left and right == right


class Inputs(dict[Any, Any]):
    """The features of one observation, each checked and rounded when it is first read. Missing is NaN."""

    def __init__(self, controller: "BaseController", observation: Any) -> None:
        self.controller, self.observation = controller, observation
        self.by_name = is_by_name(observation)
        self.source = observation if self.by_name else by_position(observation)

    def __missing__(self, key: Any) -> Any:
        name = key if isinstance(key, str) else f"{key[0]}[{self.controller.indices[key[1]]}]"
        position, domain = self.controller.domains[name]
        if self.observation is None:
            raise ValueError("there is no observation yet; call tick or observe")
        try:
            given = self.given(name, position)
        except KeyError:
            raise ValueError(f"the observation has no value for the feature {name!r}") from None
        value, kind = checked(name, given, domain), domain[0]
        found = self[key] = kind[int(value)] if isinstance(kind, tuple) and value == value else value
        return found

    def given(self, name: str, position: int) -> Any:
        return self.source[name if self.by_name else position]

    def forbids(self, action: str) -> Any:
        return self.controller.forbidden(self, action)


class BaseController:
    """Runs the policy as a py_trees tree, one `tick` at a time. It keeps nothing on py_trees' shared blackboard.

    `bindings` maps an action to a behaviour, or to a function that makes one. The behaviour is ticked in every
    tick that gives its action, and stopped when the action changes. Its status does not steer the tree.
    """

    features: Mapping[str, Domain]
    actions: Mapping[str, Any]
    default: str | None
    forbidden: Callable[..., Any]
    build: Callable[..., Behaviour]
    inputs_type = Inputs
    tasks: Any = None
    halts: Any = None
    timers: Any = None

    def __init__(
        self, seed: int = 0, bindings: Mapping[Any, Any] | None = None, stream: int = 0, namespace: str | None = None
    ) -> None:
        self.namespace = namespace
        self.width = len(self.features)  # of an observation
        self.domains = {name: (at, domain) for at, (name, domain) in enumerate(self.features.items())}
        self.indices = {
            key: str(label).lower() if type(label) is bool else label for key, label in self.actions.items()
        }
        self.bindings = {self._key(label): made(label, bound) for label, bound in (bindings or {}).items()}
        self.inputs = self.inputs_type(self, None)
        self.bound = list(self.bindings.values())
        self.ticked: list[str] = []  # the tasks of the last tick, in order
        self.halted: list[str] = []
        self.emitted: str | None = None
        self.last_action: str | None = None
        self._active: Behaviour | None = None
        self._state, self._ticks = start(operator.index(seed), operator.index(stream)), 0
        self.root = self.build()

    def tick(self, observation: Any = None, tasks: Any = None, halts: Any = None, timers: Any = None) -> Any:
        """The action for a mapping by name or a sequence in declared order; None if the policy gives none.

        `tasks(name)` gives the outcome of any task that has no binding, and `halts(name)` hears of each halt.
        `timers(name)` says whether a node's time is up, in place of the clock.
        """
        self.tasks, self.halts, self.timers = tasks, halts, timers
        self.observe({} if observation is None else observation)
        self.root.tick_once()
        return self.conclude()

    def observe(self, observation: Any) -> None:
        """Take the observation for the next tick. Call this first if you tick `root` within a tree of your own."""
        inputs = self.inputs_type(self, observation)
        if not inputs.by_name:
            require_row(observation, self.width)
        self.inputs, self.emitted = inputs, None

    @property
    def status(self) -> str:
        """The status of the root in the last tick, in the words of the other executors."""
        return "skipped" if self.root.status == Status.INVALID else str(self.root.status.value).lower()

    def conclude(self) -> Any:
        """The end of `tick`: apply the default, drive the bound behaviour, and give the action."""
        self._ticks += 1
        self.last_action = action = self.default if self.emitted is None else self.emitted
        self._switch(None if action is None else self.bindings.get(action))
        if self._active is not None:
            self._active.tick_once()
            if self._active.status == Status.INVALID:
                raise ValueError(f"the behaviour bound to {action} returned no status from update()")
        return None if action is None else self.actions[action]

    def setup(self, **arguments: Any) -> None:
        """Set up the bound behaviours, which are not children of `root`."""
        for behaviour in dict.fromkeys(self.bound):
            py_trees.trees.setup(behaviour, **arguments)

    def reset(self) -> None:
        self.root.stop(Status.INVALID)
        self._switch(None)
        self._ticks, self.last_action = 0, None

    def random(self) -> int:
        return int(draw(self._state, self._ticks + 1))

    def _switch(self, behaviour: Behaviour | None) -> None:
        if self._active is not None and self._active is not behaviour and self._active.status == RUNNING:
            self._active.stop(Status.INVALID)
        self._active = behaviour

    def _key(self, label: Any) -> str:
        equal = [key for key, action in self.actions.items() if action == label]
        if not equal:
            raise ValueError(f"cannot bind {label!r}: it is no task, and the actions are {list(self.actions.values())}")
        return next((key for key in equal if type(self.actions[key]) is type(label)), equal[0])


def made(label: Any, bound: Any) -> Behaviour:
    behaviour = bound() if callable(bound) and not isinstance(bound, Behaviour) else bound
    if not isinstance(behaviour, Behaviour):
        raise ValueError(f"bind {label!r} to a py_trees behaviour, or to a function that makes one")
    return behaviour
