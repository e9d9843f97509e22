"""A py_trees module that needs nothing but py_trees, and the live controller that it defines."""

from collections.abc import Iterator, Mapping
from typing import Any

from xrl_rules.analysis.flat import always_emits
from xrl_rules.analysis.places import Place, name_of, places
from xrl_rules.analysis.size import tree_tests
from xrl_rules.analysis.state import state_of
from xrl_rules.analysis.usage import reached_atoms
from xrl_rules.exporters.codegen.generator import INDENT
from xrl_rules.exporters.codegen.python_source import (
    controller_class,
    copied,
    features_table,
    label_literal,
    string,
    value_literal,
)
from xrl_rules.exporters.fingerprint import policy_hash
from xrl_rules.exporters.pytrees.conditions import PythonTests
from xrl_rules.exporters.pytrees.control_classes import class_body
from xrl_rules.exporters.pytrees.stock_nodes import stock_call
from xrl_rules.garbage_collection import collector_paused
from xrl_rules.ir.conditions import TRUE, Condition, Each, Require, Sum, Use
from xrl_rules.ir.nodes import (
    Act,
    Assigned,
    Check,
    Choose,
    Control,
    Either,
    If,
    Node,
    Option,
    Prefer,
    Script,
    Set,
    Task,
    When,
    copied_feature,
)
from xrl_rules.ir.policy import Policy, require_policy
from xrl_rules.language.printer import AND, bound
from xrl_rules.lowering.controls.definitions import Definitions, seconds_of, test_count, test_of
from xrl_rules.lowering.reads import ReadsAhead, reads_ahead
from xrl_rules.lowering.stateful import lower_timed

LEVELS_A_FUNCTION = 6  # deeper subtrees get a function of their own: Python limits nested brackets

_DOCSTRING = '''"""A policy as a py_trees behavior tree, written by xrl-rules. Change the policy, not this file.

    controller = Controller(seed=0, bindings={action: behaviour})
    action = controller.tick(observation)

Numbers that meet a float32 feature are written out in full: they are the float32 values of those in the names.
"""'''
_CONTROLLER = """class Controller({base}):
    features, actions, default = FEATURES, ACTIONS, DEFAULT{more}
    forbidden = staticmethod(forbidden)
    build = tree
"""


def export(policy: Policy) -> str:
    require_policy(policy)
    writer = _Writer(policy)
    functions = list(writer.functions())
    modules = ["runner.splitmix", "ir.values", "exporters.runtime.values", "exporters.runtime.pytrees"]
    if writer.remembers:
        modules += ["runner.journal", "runner.keys", "exporters.runtime.pytrees_memory"]
    imports, support = copied(*modules)
    classes = (f"class {name}(Generated):\n{body}" for body, name in writer.classes.items())
    more = ""
    if writer.remembers:
        more = (
            f"\n    roles, initial, task_names = ROLES, INITIAL, TASKS\n    takes_text = {policy.dialect is not None}"
        )
    sections = [
        "\n\n".join([_DOCSTRING, imports, writer.declarations()]),
        *functions,
        "# What follows is the same for every policy" + ", down to the generated nodes" * bool(writer.classes) + ".",
        *support,
        *classes,
        _CONTROLLER.format(base="MemoryController" if writer.remembers else "BaseController", more=more),
    ]
    return "\n\n\n".join(sections)


@collector_paused()
def to_py_trees(policy: Policy, seed: int = 0, bindings: Mapping[Any, Any] | None = None, **options: Any) -> Any:
    """A controller from the exported module: `.root` is a py_trees behaviour, `.tick(observation)` the action."""
    return controller_class(export(policy))(seed=seed, bindings=bindings, **options)


class _Writer:
    def __init__(self, policy: Policy) -> None:
        self.policy, self.python = policy, PythonTests(policy)
        self.printer = self.python.printer
        self.places = places(policy.root)
        self.remembers = bool(state_of(policy))
        self.definitions = Definitions(self.places) if self.remembers else None
        has_tasks = any(isinstance(place.node, Task) for place in self.places)
        self.reads_ahead = reads_ahead(policy, lower_timed(policy)) if has_tasks else ReadsAhead({}, {})
        self.subtrees = self.places[:1]
        self.classes: dict[str, str] = {}  # by their bodies

    def declarations(self) -> str:
        policy, keys = self.policy, [string(text) for text in self.printer.labels]
        labels = map(label_literal, policy.actions)
        return "\n".join([
            f'POLICY_HASH = "{policy_hash(policy)}"',
            *features_table(policy.features + policy.variables),
            "ACTIONS = {" + ", ".join(f"{key}: {label}" for key, label in zip(keys, labels, strict=True)) + "}",
            f"DEFAULT = {None if policy.default is None else keys[policy.default]}",
            *(f"{self.python.groups[g.name]} = [{', '.join(keys[a] for a in g.actions)}]" for g in policy.groups),
            *(self.memory() if self.remembers else ()),
        ])  # fmt: skip

    def memory(self) -> Iterator[str]:
        stored = [f for f in self.policy.features + self.policy.variables if f.role != "feature"]
        tasks = (place.node for place in self.places if isinstance(place.node, Task))
        yield "ROLES = {" + ", ".join(f"{string(f.name)}: {string(f.role)}" for f in stored) + "}"
        yield (
            "INITIAL = {"
            + ", ".join(f"{string(f.name)}: {value_literal(f, f.initial)}" for f in stored if f.initial is not None)
            + "}"
        )
        yield f"TASKS = [{', '.join(map(string, dict.fromkeys(n for t in tasks for n in (t.name or t.type, t.type))))}]"

    def functions(self) -> Iterator[str]:
        policy, python = self.policy, self.python
        atoms = reached_atoms(policy, [*tree_tests(policy.root), *(forbid.test for forbid in policy.forbids)])
        used = {atom.name for atom in atoms if isinstance(atom, Use)}
        for define in (define for define in policy.defines if define.name in used):
            test = python.test(define.test, bound({}, define.each))
            yield f"def {python.defines[define.name]}(x{', d' * bool(define.each)}):\n{INDENT}return {test}"
        lines = ["def forbidden(x, d):"]
        for forbid in policy.forbids:
            target = forbid.action
            applies = (
                f"in {python.groups[target.group]}" if isinstance(target, Each) else f"== {python.action(target, {})}"
            )
            test = python.test(forbid.test, bound({}, target) or {"": ""}, AND)
            lines += [f"{INDENT}if d {applies} and {test}:", f"{INDENT * 2}return True"]
        yield "\n".join([*lines, f"{INDENT}return False"])
        for number, place in enumerate(self.subtrees):  # the list grows as deep subtrees are met
            body = "\n".join(INDENT + line for line in self.node(place, 0)).lstrip()
            yield f"def {f'subtree_{number}' if number else 'tree'}(c):\n{INDENT}return {body}"

    def node(self, place: Place, level: int) -> list[str]:
        match node := place.node:
            case Act(action):
                return [f"Act(c, {self.python.action(action, {})})"]
            case Choose(options) | Prefer(options):
                listed = " + ".join(map(self.option, options))
                return [f"{type(node).__name__}(c, {string(self.printer.leaf(node))}, {listed})"]
            case Check(test):
                return [self.check(test)]
            case Task():
                return [self.task(node, place.number)]
            case Set(script):
                return [f"Set(c, {string(self.printer.head(node))}, {self.script(script)})"]
        if level >= LEVELS_A_FUNCTION:
            self.subtrees.append(place)
            return [f"subtree_{len(self.subtrees) - 1}(c)"]
        children = [self.node(child, level + 1 + isinstance(node, If)) for child in place.children]
        kind = node.kind if isinstance(node, Control) else type(node).__name__.lower()
        name = name_of(node) or (None if place.parent else self.policy.name) or kind
        if self.may_be_stock(place):
            if isinstance(node, When):
                return _call("when(", [[self.check(node.test)], *children])
            if isinstance(node, If):
                return self.chain(node, children)
            if stock := stock_call(node if isinstance(node, Control) else Control(kind, node.children), name):
                return _call(stock[0], [[string(name)], *children, *([argument] for argument in stock[1])])
        return _call(f"{self.generated(place, kind)}(", [[f"c, {string(name)}"], *children, *self.extras(node)])

    def may_be_stock(self, place: Place) -> bool:
        """py_trees' own nodes know of no skips, no status that outlasts a tick, and no error that ends one half way."""
        if self.definitions is None:
            return True
        definitions = self.definitions
        return not (
            any(definitions.skips_below(place)) or definitions.errs[place.number] or definitions.states[place.number]
        )

    def task(self, node: Task, number: int) -> str:
        arguments = ["c", string(node.name or node.type), string(node.type)]
        for keyword, reads in (("after_call", self.reads_ahead.calls), ("after_halt", self.reads_ahead.halts)):
            if names := [string(self.policy.features[at].name) for at in reads.get(number, ())]:
                arguments.append(f"{keyword}=[{', '.join(names)}]")
        return f"Task({', '.join(arguments)})"

    def chain(self, node: If, children: list[list[str]]) -> list[str]:
        arms = [
            _call("when(", [[self.check(arm.test)], child]) for arm, child in zip(node.arms, children, strict=False)
        ]
        otherwise = children[len(arms) :]
        if not self.remembers and all(always_emits(self.policy, arm.child) for arm in node.arms):
            return _call("selector(", [['"if"'], *arms, *otherwise])
        last = (_call("when(", [['Check(c, "else", lambda x: True)'], child]) for child in otherwise)
        return _call("chain(", [*arms, *last])

    def generated(self, place: Place, kind: str) -> str:
        """The name of the class for a node that py_trees lacks. Nodes with the same steps share one."""
        definition = self.definitions and self.definitions.get(place)
        assert self.definitions and definition
        body = class_body(definition, self.definitions.skips_below(place))
        return self.classes.setdefault(body, f"{kind.title().replace('_', '')}{len(self.classes) + 1}")

    def extras(self, node: Node) -> Iterator[list[str]]:
        if tests := [f"lambda x: {self.python.test(test_of(node, at), {})}" for at in range(test_count(node))]:
            yield [f"tests=[{', '.join(tests)}]"]
        if isinstance(node, Control):
            if node.scripts:
                yield [f"scripts=[{', '.join(self.script(script) for _, script in node.scripts)}]"]
            if (seconds := seconds_of(node)) is not None:
                yield [f"seconds={seconds}"]

    def script(self, script: Script) -> str:
        """A function that takes each step in turn, and stops at one that fails."""
        steps = (
            self.python.test(step, {}) if isinstance(step, Require) else self.assignment(step.target, step.value)
            for step in script
        )
        return f"lambda x: {' and '.join(steps)}"

    def assignment(self, target: str, value: Assigned) -> str:
        feature = self.printer.features[target]
        if isinstance(value, Either):
            yes, no = self.assignment(target, value.yes), self.assignment(target, value.no)
            return f"({yes} if {self.python.test(value.test, {})} else {no})"
        if not isinstance(value, Sum):
            return f"x.assign({string(target)}, {value_literal(feature, value)})"
        if feature.members and (source := copied_feature(value)):
            return f"x.copy_member({string(target)}, {string(source)})"
        return f"x.store({string(target)}, {self.python.sum(value, {})})"

    def check(self, test: Condition) -> str:
        return f"Check(c, {string(self.printer.test(test))}, lambda x: {self.python.test(test, {})})"

    def option(self, option: Option) -> str:
        target = option.action
        grouped = isinstance(target, Each)
        parts = [self.python.groups[target.group] if isinstance(target, Each) else self.python.action(target, {})]
        parts += [f"weight={option.weight}"] * (option.weight != 1)
        if option.where != TRUE:
            parts.append(f"where=lambda x{', d' * grouped}: {self.python.test(option.where, bound({}, target))}")
        return f"{'each' if grouped else 'option'}({', '.join(parts)})"


def _call(opening: str, arguments: list[list[str]]) -> list[str]:
    lines = [opening]
    for argument in arguments:
        lines += [INDENT + line for line in argument]
        lines[-1] += ","
    return [*lines, ")"]
