"""Putting together the module of the "py_trees" export, and making a live controller from it."""

from collections.abc import Iterator, Mapping
from typing import Any

from xrl_rules.analysis.size import tree_conditions
from xrl_rules.analysis.usage import assigned_terms, reachable_atoms, used_lets
from xrl_rules.exporters.codegen.python_source import (
    controller_class,
    dict_literal,
    features_table,
    label_literal,
    list_literal,
    runtime_source,
    string_literal,
    value_literal,
)
from xrl_rules.exporters.codegen.source_text import INDENT
from xrl_rules.exporters.fingerprint import policy_hash
from xrl_rules.exporters.pytrees.conditions import PythonConditionPrinter
from xrl_rules.exporters.pytrees.tree import TreePrinter
from xrl_rules.garbage_collection import collector_paused
from xrl_rules.ir.conditions import Each, Use
from xrl_rules.ir.controls import has_unknown_time, unknown_time_message
from xrl_rules.ir.nodes import Task, descendants
from xrl_rules.ir.policy import Policy, require_policy
from xrl_rules.ir.terms import mentions
from xrl_rules.language.condition_text import AND, with_variable
from xrl_rules.lowering.stateful import lower_stateful

_RUNTIME = ("runner.splitmix", "ir.values", "exporters.runtime.values", "exporters.runtime.pytrees")
_STATEFUL_RUNTIME = (
    *_RUNTIME,
    "runner.journal",
    "runner.keys",
    "exporters.runtime.pytrees_nodes",
    "exporters.runtime.pytrees_memory",
)

_DOCSTRING = '''"""A policy as a py_trees behavior tree, written by xrl-rules. Change the policy, not this file.

    controller = Controller(seed=0, bindings={action: behaviour})
    action = controller.tick(observation)

Numbers that meet a float32 feature are written out in full: they are the float32 values of those in the names.
"""'''


def export(policy: Policy) -> str:
    """Return the source of a Python module whose class `Controller` runs the policy. It needs only py_trees."""
    require_policy(policy)
    tree = TreePrinter(policy)
    functions = [*_named_functions(policy, tree.python), _forbidden_function(policy, tree.python), *tree.functions()]
    classes = tree.classes()
    declarations = list(_declarations(policy, tree.python))
    if tree.has_state:
        declarations += _state_declarations(policy, tree.tasks)
    runtime = runtime_source(_STATEFUL_RUNTIME if tree.has_state else _RUNTIME)
    extent = ", down to the generated nodes" if classes else ""
    sections = [
        "\n\n".join([_DOCSTRING, runtime.imports, "\n".join(declarations)]),
        *functions,
        f"# What follows is the same for every policy{extent}.",
        *runtime.bodies,
        *classes,
        "\n".join(_controller(policy, tree.has_state)),
    ]
    return "\n\n\n".join(sections) + "\n"


@collector_paused()
def to_py_trees(policy: Policy, seed: int = 0, bindings: Mapping[Any, Any] | None = None, **options: Any) -> Any:
    """Return a controller that runs the policy as a py_trees behavior tree. It is built from the "py_trees" export.

    The controller's `tick(observation)` returns the action, and its `root` is the tree's root behaviour. `seed` fixes
    the random draws. `bindings` maps an action, or a task's name or type, to a py_trees behaviour or to a function
    that makes one. The other options are `stream`, which picks one of the seed's independent series of draws, and
    `namespace`, which keeps the policy's keys under that name on py_trees' shared blackboard.

    Raises ValueError for a binding that names no action or task, or that is no behaviour.

    >>> import py_trees
    >>> import xrl_rules as xrl
    >>> policy = xrl.parse("feature gap: int; if gap < 2 { brake } else { cruise }")
    >>> motor = py_trees.behaviours.Running("motor")
    >>> controller = xrl.to_py_trees(policy, bindings={"cruise": motor})
    >>> controller.tick({"gap": 5}), motor.status.name
    ('cruise', 'RUNNING')
    """
    return controller_class(export(policy))(seed=seed, bindings=bindings, **options)


def _declarations(policy: Policy, python: PythonConditionPrinter) -> Iterator[str]:
    """Yield the lines that define the module's tables of features, actions and groups."""
    yield f'POLICY_HASH = "{policy_hash(policy)}"'
    yield from features_table(policy.features + policy.variables)
    yield "ACTIONS = " + dict_literal(zip(python.printer.labels, map(label_literal, policy.actions), strict=True))
    default = "None" if policy.default is None else python.action(policy.default, {})
    yield f"DEFAULT = {default}"
    for group in policy.groups:
        members = list_literal(python.action(action, {}) for action in group.actions)
        yield f"{python.group_names[group.name]} = {members}"


def _state_declarations(policy: Policy, tasks: list[Task]) -> Iterator[str]:
    """Yield the lines that list the keys and variables with their first values, and the names of the tasks."""
    stored = [feature for feature in policy.features + policy.variables if feature.role != "feature"]
    yield "ROLES = " + dict_literal((feature.name, string_literal(feature.role)) for feature in stored)
    initialized = [feature for feature in stored if feature.initial is not None]
    yield "INITIAL = " + dict_literal(
        (feature.name, value_literal(feature, feature.initial)) for feature in initialized
    )
    task_names: list[str] = []
    for task in tasks:
        task_names += (task.name or task.type, task.type)
    yield "TASKS = " + list_literal(map(string_literal, dict.fromkeys(task_names)))


def _named_functions(policy: Policy, python: PythonConditionPrinter) -> Iterator[str]:
    """Yield a function for each let and each define that a tick can use."""
    tests = [*tree_conditions(policy.root), *(forbid.test for forbid in policy.forbids)]
    for let in used_lets(policy, tests, assigned_terms(policy.root)):
        value = python.sum(let.value, {})
        if not any(mentions(let.value)):
            value = f"float({value})"  # Python would multiply whole numbers without rounding
        yield f"def {python.let_names[let.name]}(x):\n{INDENT}return {value}"
    used = {atom.name for atom in reachable_atoms(policy, tests) if isinstance(atom, Use)}
    for define in policy.defines:
        if define.name in used:
            parameters = "x, d" if define.each else "x"
            test = python.test(define.test, with_variable({}, define.each))
            yield f"def {python.define_names[define.name]}({parameters}):\n{INDENT}return {test}"


def _forbidden_function(policy: Policy, python: PythonConditionPrinter) -> str:
    """Return the function that says whether the action `d` is forbidden for the inputs `x`."""
    lines = ["def forbidden(x, d):"]
    for forbid in policy.forbids:
        target = forbid.action
        if isinstance(target, Each):
            applies = f"d in {python.group_names[target.group]}"
            groups = with_variable({}, target)
        else:
            applies = f"d == {python.action(target, {})}"
            groups = {"": ""}  # the name `d` is taken, so a quantifier in the test has to start at `d2`
        lines.append(f"{INDENT}if {applies} and {python.test(forbid.test, groups, AND)}:")
        lines.append(f"{INDENT * 2}return True")
    lines.append(f"{INDENT}return False")
    return "\n".join(lines)


def _controller(policy: Policy, has_state: bool) -> Iterator[str]:
    """Yield the lines of the class `Controller`, which ties the tables and the functions to a base class."""
    base = "MemoryController" if has_state else "BaseController"
    yield f"class Controller({base}):"
    yield f"{INDENT}features, actions, default = FEATURES, ACTIONS, DEFAULT"
    if has_state:
        yield f"{INDENT}roles, initial, task_names = ROLES, INITIAL, TASKS"
        yield f"{INDENT}takes_text = {policy.dialect is not None}"
    yield f"{INDENT}forbidden = staticmethod(forbidden)"
    yield f"{INDENT}build = tree"
    if has_state:
        yield from _refusal_without_timers(policy)


def _refusal_without_timers(policy: Policy) -> Iterator[str]:
    """Yield a method that refuses a tick without `timers`, if the policy has a timer that no clock can answer for."""
    if not any(map(has_unknown_time, descendants(policy.root))):
        return
    unknown_timers = lower_stateful(policy, clocks=True).unknown_timers  # a node may never start its timer
    if unknown_timers:
        yield ""
        yield f"{INDENT}def observe(self, observation):"
        yield f"{INDENT * 2}if not self.timers:"
        yield f"{INDENT * 3}raise ValueError({string_literal(unknown_time_message(unknown_timers[0]))})"
        yield f"{INDENT * 2}super().observe(observation)"
