"""Converting a py_trees tree to a policy. Classes are matched exactly, because a subclass may behave in any way."""

from collections.abc import Collection
from typing import Any

from xrl_rules.errors import LimitError, UnsupportedError, XrlError, errors_at
from xrl_rules.importers.pytrees.keys import KeyTypes
from xrl_rules.importers.pytrees.leaves import read_leaf
from xrl_rules.importers.stable_keys import listed_keys
from xrl_rules.ir.controls import control
from xrl_rules.ir.nodes import Node, Setting, Task
from xrl_rules.ir.policy import MAX_NESTING, Policy

# The stock decorators that take no settings, each with the kind of control node that it becomes.
DECORATORS = {
    "Inverter": "invert",
    "FailureIsSuccess": "force_success",
    "SuccessIsFailure": "force_failure",
    "SuccessIsRunning": "success_is_running",
    "FailureIsRunning": "failure_is_running",
    "RunningIsSuccess": "running_is_success",
    "RunningIsFailure": "running_is_failure",
    "PassThrough": "pass",
}


def from_py_trees(root: Any, *, stable: Collection[str] = ()) -> Policy:
    """Convert a py_trees behaviour or `BehaviourTree` to a policy, in the state that it has before its first tick.

    Stock composites, decorators and blackboard checks keep their meaning. Any other leaf becomes a task, which may
    return any status and write any blackboard key apart from those named in `stable`. A composite or decorator whose
    behavior is not known raises `UnsupportedError`.

    >>> import py_trees
    >>> import xrl_rules as xrl
    >>> has_goal = py_trees.behaviours.CheckBlackboardVariableExists("Has goal", "goal")
    >>> drive = py_trees.behaviours.Periodic("Drive", n=3)
    >>> root = py_trees.composites.Sequence("Trip", memory=False, children=[has_goal, drive])
    >>> policy = xrl.from_py_trees(root, stable=["goal"])
    >>> print(xrl.verify(policy, "never ticked(Drive) and goal is missing")[0].verdict)
    proved
    """
    import py_trees

    root = getattr(root, "root", root)
    if not isinstance(root, py_trees.behaviour.Behaviour):
        raise XrlError(f"expected a py_trees behaviour or tree, not a {type(root).__name__}")
    # How a leaf is converted can depend on the keys that later leaves use, so a first pass only collects the keys.
    keys = KeyTypes()
    _TreeReader(py_trees, keys).read(root)
    tree = _TreeReader(py_trees, keys).read(root)
    stable_keys = [name.removeprefix("/") for name in listed_keys(stable)]
    return Policy(keys.features(stable_keys), (), tree)


class _TreeReader:
    """One pass over a tree. It is handed the `py_trees` module, which is imported only on first use."""

    def __init__(self, py_trees: Any, keys: KeyTypes) -> None:
        self.py_trees = py_trees
        self.keys = keys
        self.seen: set[int] = set()

    def read(self, behaviour: Any, depth: int = 0) -> Node:
        """Convert a behaviour and everything below it."""
        if depth > MAX_NESTING:
            raise LimitError(f"'{behaviour.name}' is nested deeper than the limit of {MAX_NESTING} levels")
        if id(behaviour) in self.seen:
            raise UnsupportedError(f"the behaviour '{behaviour.name}' stands in the tree twice, so its state is shared")
        self.seen.add(id(behaviour))
        control_classes = (self.py_trees.composites.Composite, self.py_trees.decorators.Decorator)
        children = [self.read(child, depth + 1) for child in behaviour.children]
        with errors_at(f"{type(behaviour).__name__} '{behaviour.name}'"):
            if children or isinstance(behaviour, control_classes):
                return self._read_control(behaviour, children)
            leaf = read_leaf(behaviour, self._stock_class_name(behaviour), self.keys)
        if leaf is None:
            return Task(type(behaviour).__name__, behaviour.name)
        return control("pass", [leaf], name=behaviour.name)

    def _stock_class_name(self, behaviour: Any) -> str:
        """Return the name of the behaviour's class if py_trees itself defines it, and else the empty string."""
        name = type(behaviour).__name__
        modules = (self.py_trees.composites, self.py_trees.decorators, self.py_trees.behaviours)
        is_stock = any(getattr(module, name, None) is type(behaviour) for module in modules)
        return name if is_stock else ""

    def _read_control(self, behaviour: Any, children: list[Node]) -> Node:
        class_name = self._stock_class_name(behaviour)
        if class_name == "EternalGuard":
            # The guard's condition is the user's own function, so it becomes a task that is asked at every tick.
            guard = control("running_is_success", [Task(class_name, f"{behaviour.name}?")])
            return control("sequence", [guard, *children], name=behaviour.name)
        if class_name == "StatusToBlackboard":
            used_variables = {key.partition(".")[0] for key in self.keys.types}
            if behaviour.key.removeprefix("/") in used_variables:
                raise UnsupportedError("it writes a status to a key that the tree tests")
            ports = (("key", behaviour.variable_name),)
            return control("pass", children, {"type": class_name}, name=behaviour.name, ports=ports)
        kind, settings = self._kind_and_settings(behaviour, class_name)
        return control(kind, children, settings, name=behaviour.name)

    def _kind_and_settings(self, behaviour: Any, class_name: str) -> tuple[str, dict[str, Setting]]:
        """Return the kind of control node that behaves like a stock composite or decorator, and its settings."""
        match class_name:
            case "Sequence" | "Selector":
                return class_name.lower(), {"memory": bool(behaviour.memory)}
            case "Parallel":
                return "parallel", self._parallel_settings(behaviour)
            case "Retry":
                return "retry", {"times": max(behaviour.num_failures, 1)}
            case "Repeat":
                return "repeat", {"times": behaviour.num_success if behaviour.num_success > 0 else -1}
            case "OneShot":
                final_statuses = behaviour.policy.value
                return "run_once", {"until_success": len(final_statuses) == 1}
            case "Timeout":
                return "timeout", {"seconds": max(float(behaviour.duration), 0.0), "late": True}
            case "Condition":
                awaited = behaviour.succeed_status.value.lower()
                statuses = ("success", "failure", "running")
                return "map", {status: "success" if status == awaited else "running" for status in statuses}
            case "Count":
                return "pass", {"type": class_name}
        if class_name not in DECORATORS:
            raise UnsupportedError("the behavior of this composite or decorator is not known")
        return DECORATORS[class_name], {}

    def _parallel_settings(self, parallel: Any) -> dict[str, Setting]:
        policy = parallel.policy
        policies = self.py_trees.common.ParallelPolicy
        if type(policy) is policies.SuccessOnOne and not policy.synchronise:
            return {"needs": "one"}
        if type(policy) is policies.SuccessOnAll:
            return {"rerun": not policy.synchronise}
        if type(policy) is policies.SuccessOnSelected:
            selected = set(policy.children or ())
            if selected and selected <= set(parallel.children):
                positions = sorted(parallel.children.index(child) + 1 for child in selected)
                return {"needs": " ".join(map(str, positions)), "rerun": not policy.synchronise}
        raise UnsupportedError(f"the behavior of this {type(policy).__name__} policy is not known")
