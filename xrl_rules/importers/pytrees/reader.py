"""A py_trees tree as a policy. Classes are matched exactly, as a subclass may behave in any way."""

import math
import operator
from collections.abc import Collection
from typing import Any

from xrl_rules.errors import LimitError, UnsupportedError, XrlError, located
from xrl_rules.importers.pytrees.keys import Keys
from xrl_rules.ir.conditions import FALSE, TRUE, Compare, Condition, IsMissing, Not, Operator, Ref, all_of, any_of
from xrl_rules.ir.controls import control
from xrl_rules.ir.features import FeatureType
from xrl_rules.ir.floats import INT_MAX
from xrl_rules.ir.nodes import Assignment, Check, Node, Set, Task
from xrl_rules.ir.policy import MAX_NESTING, Policy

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
_OPERATORS: dict[Any, Operator] = {
    operator.lt: "<",
    operator.le: "<=",
    operator.gt: ">",
    operator.ge: ">=",
    operator.eq: "==",
    operator.ne: "!=",
}


def from_py_trees(root: Any, *, stable: Collection[str] = ()) -> Policy:
    """The policy of a py_trees behaviour, or of a `BehaviourTree`, as it is before its first tick.

    Stock composites, decorators and blackboard checks keep their meaning; any other leaf becomes a task. Any task
    may write any blackboard key, apart from those named `stable`.
    """
    import py_trees

    root = getattr(root, "root", root)
    if not isinstance(root, py_trees.behaviour.Behaviour):
        raise XrlError(f"expected a py_trees behaviour or tree, not a {type(root).__name__}")
    reader = _Reader(py_trees)
    reader.node(root, 0)
    reader.seen.clear()
    tree = reader.node(root, 0)
    stable = [name.removeprefix("/") for name in ([stable] if isinstance(stable, str) else stable)]
    return Policy(reader.keys.features(stable, missing=True, untyped=FeatureType.ENUM), (), tree)


def _constant(generator: Any) -> bool | float | str | None:
    """py_trees hides a constant in a closure. Any other function may give something else next time."""
    made_by = ("ComparisonExpression", "SetBlackboardVariable")
    if getattr(generator, "__qualname__", "") not in [f"{name}.__init__.<locals>.<lambda>" for name in made_by]:
        return None
    value = generator()
    exact = type(value) in (bool, str) or (type(value) is int and abs(value) <= INT_MAX)
    return value if exact or (type(value) is float and math.isfinite(value)) else None


class _Reader:
    def __init__(self, py_trees: Any) -> None:
        self.py_trees, self.keys = py_trees, Keys()
        self.seen: set[int] = set()

    def stock(self, node: Any) -> str:
        """The name of the node's class, if that is one of py_trees' own."""
        name, modules = (
            type(node).__name__,
            (self.py_trees.composites, self.py_trees.decorators, self.py_trees.behaviours),
        )
        return name if any(getattr(module, name, None) is type(node) for module in modules) else ""

    def node(self, node: Any, depth: int) -> Node:
        if depth > MAX_NESTING:
            raise LimitError(f"'{node.name}' is nested deeper than the limit of {MAX_NESTING} levels")
        if id(node) in self.seen:
            raise UnsupportedError(f"the behaviour '{node.name}' stands in the tree twice, so its state is shared")
        self.seen.add(id(node))
        branching = (self.py_trees.composites.Composite, self.py_trees.decorators.Decorator)
        children = [self.node(child, depth + 1) for child in node.children]
        with located(f"{type(node).__name__} '{node.name}'"):
            if children or isinstance(node, branching):
                return self.control(node, children)
            leaf = self.leaf(node)
        return Task(type(node).__name__, node.name) if leaf is None else control("pass", [leaf], name=node.name)

    def control(self, node: Any, children: list[Node]) -> Node:
        def made(kind: str, **settings: Any) -> Node:
            return control(kind, children, settings, name=node.name)

        match kind := self.stock(node):
            case "Sequence" | "Selector":
                return made(kind.lower(), memory=bool(node.memory))
            case "Parallel":
                return made("parallel", **self.policy(node))
            case "Retry":
                return made("retry", times=max(node.num_failures, 1))
            case "Repeat":
                return made("repeat", times=node.num_success if node.num_success > 0 else -1)
            case "OneShot":
                return made("run_once", until_success=len(node.policy.value) == 1)
            case "Timeout":
                return made("timeout", seconds=max(float(node.duration), 0.0), late=True)
            case "Condition":
                wanted = node.succeed_status.value.lower()
                return made(
                    "map", **{s: "success" if s == wanted else "running" for s in ("success", "failure", "running")}
                )
            case "EternalGuard":
                return control(
                    "sequence",
                    [control("running_is_success", [Task(kind, f"{node.name}?")]), *children],
                    name=node.name,
                )
            case "Count":
                return made("pass", type=kind)
            case "StatusToBlackboard":
                if node.key.removeprefix("/") in {name.partition(".")[0] for name in self.keys.kinds}:
                    raise UnsupportedError("it writes a status to a key that the tree tests")
                return control("pass", children, {"type": kind}, name=node.name, ports=(("key", node.variable_name),))
        if kind not in DECORATORS:
            raise UnsupportedError("the behavior of this composite or decorator is not known")
        return made(DECORATORS[kind])

    def policy(self, node: Any) -> dict[str, Any]:
        policy, policies = node.policy, self.py_trees.common.ParallelPolicy
        if type(policy) is policies.SuccessOnOne and not policy.synchronise:
            return {"needs": "one"}
        if type(policy) is policies.SuccessOnAll:
            return {"rerun": not policy.synchronise}
        if (
            type(policy) is policies.SuccessOnSelected
            and policy.children
            and set(policy.children) <= set(node.children)
        ):
            numbers = sorted({node.children.index(child) + 1 for child in policy.children})
            return {"needs": " ".join(map(str, numbers)), "rerun": not policy.synchronise}
        raise UnsupportedError(f"the behavior of this {type(policy).__name__} policy is not known")

    def leaf(self, node: Any) -> Node | None:
        """None for a leaf that is not plainly a constant, a test or a write."""
        match kind := self.stock(node):
            case "Success" | "Failure":
                return Check(TRUE if kind == "Success" else FALSE)
            case "Running" | "Dummy":
                return control("success_is_running", [Check(TRUE)])
            case "CheckBlackboardVariableValue" | "WaitForBlackboardVariableValue":
                test = self.comparison(node, node.check)
            case "CheckBlackboardVariableExists" | "WaitForBlackboardVariable":
                key = self.key(node, node.variable_name)
                test = Not(IsMissing(Ref(key))) if key else None
            case "CheckBlackboardVariableValues":
                test = self.combination(node)
            case "SetBlackboardVariable" | "UnsetBlackboardVariable":
                return self.write(node, unset=kind.startswith("Unset"))
            case _:
                return None
        if test is None:
            return None
        return control("failure_is_running", [Check(test)]) if kind.startswith("Wait") else Check(test)

    def key(self, node: Any, variable: str) -> str | None:
        """None for a name such as `name` or `id`, for which py_trees reads an attribute of its own client."""
        first = variable.partition(".")[0]
        if first in vars(node.blackboard) or hasattr(type(node.blackboard), first):
            return None
        self.keys.use(variable.removeprefix("/"))
        return variable.removeprefix("/")

    def comparison(self, node: Any, check: Any) -> Condition | None:
        sign = next((sign for function, sign in _OPERATORS.items() if function is check.operator), None)
        constant = _constant(check.value_generator)
        if sign is None or constant is None or (isinstance(constant, str) and sign not in ("==", "!=")):
            return None
        key = self.key(node, check.variable)
        return Compare(Ref(key), sign, self.keys.value(key, constant)) if key else None

    def combination(self, node: Any) -> Condition | None:
        """It fails if any of its keys is not set, whatever the others say."""
        tests = [self.comparison(node, check) for check in node.checks]
        known = [test for test in tests if isinstance(test, Compare)]
        if len(known) < len(tests) or node.blackboard_results or node.operator not in (operator.and_, operator.or_):
            return None
        present = dict.fromkeys(Not(IsMissing(test.feature)) for test in known)
        return all_of(known if node.operator is operator.and_ else [*present, any_of(known)])

    def write(self, node: Any, unset: bool) -> Node | None:
        name = node.key if unset else node.variable_name
        constant = None if unset else _constant(node.variable_value_generator)
        aliased = "." in name or any(key.startswith(name.removeprefix("/") + ".") for key in self.keys.kinds)
        if aliased or not (unset or (constant is not None and node.overwrite)) or not (key := self.key(node, name)):
            return None
        return Set((Assignment(key, None if constant is None else self.keys.value(key, constant)),))
