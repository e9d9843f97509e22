"""Printing the functions that build a policy's py_trees tree. In the generated code, `c` is the controller."""

from collections.abc import Iterator

from xrl_rules.analysis.flat import always_emits
from xrl_rules.analysis.places import Place, name_of, places
from xrl_rules.analysis.state import state_of
from xrl_rules.exporters.codegen.python_source import list_literal, string_literal, value_literal
from xrl_rules.exporters.codegen.source_text import INDENT
from xrl_rules.exporters.node_views import as_control, node_kind
from xrl_rules.exporters.pytrees.conditions import PythonConditionPrinter
from xrl_rules.exporters.pytrees.control_classes import class_body
from xrl_rules.exporters.pytrees.stock_nodes import stock_call
from xrl_rules.ir.conditions import TRUE, Condition, Each, Require, Sum
from xrl_rules.ir.nodes import (
    Act,
    AssignedValue,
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
from xrl_rules.ir.policy import Policy
from xrl_rules.language.condition_text import with_variable
from xrl_rules.lowering.controls.definitions import Definitions, condition_count, condition_of, seconds_of
from xrl_rules.lowering.reads import ReadsAhead, reads_ahead
from xrl_rules.lowering.stateful import lower_stateful

MAX_DEPTH = 6  # a deeper subtree gets a function of its own, as Python limits how deeply brackets nest

Lines = list[str]
"""The source of one expression, which may span several lines."""


class TreePrinter:
    """Prints the Python functions that build one policy's tree, and the classes of the nodes that py_trees lacks."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.python = PythonConditionPrinter(policy)
        self.printer = self.python.printer
        self.places = places(policy.root)
        self.has_state = bool(state_of(policy))
        self.tasks = [place.node for place in self.places if isinstance(place.node, Task)]
        self._definitions = Definitions(self.places) if self.has_state else None
        self._reads_ahead = reads_ahead(lower_stateful(policy)) if self.tasks else ReadsAhead({}, {})
        self._function_roots = self.places[:1]
        self._class_names: dict[str, str] = {}  # by the body of the class

    def functions(self) -> list[str]:
        """Return the source of the function `tree`, and of one function for each deep subtree. Call this only once."""
        functions = []
        for number, place in enumerate(self._function_roots):  # the list grows as deep subtrees are met
            name = f"subtree_{number}" if number else "tree"
            expression = f"\n{INDENT}".join(self._node(place, 0))
            functions.append(f"def {name}(c):\n{INDENT}return {expression}")
        return functions

    def classes(self) -> list[str]:
        """Return the source of each generated class that the functions use. Call `functions` first."""
        return [f"class {name}(Generated):\n{body}" for body, name in self._class_names.items()]

    def _node(self, place: Place, depth: int) -> Lines:
        """Return the expression that builds a node, which stands within `depth` levels of brackets."""
        node = place.node
        match node:
            case Act(action):
                return [f"Act(c, {self.python.action(action, {})})"]
            case Choose(options) | Prefer(options):
                listed = " + ".join(map(self._option, options))
                return [f"{type(node).__name__}(c, {string_literal(self.printer.leaf(node))}, {listed})"]
            case Check(test):
                return [self._check(test)]
            case Task():
                return [self._task(node, place.number)]
            case Set(script):
                return [f"Set(c, {string_literal(self.printer.head(node))}, {self._script(script)})"]
        if depth >= MAX_DEPTH:
            self._function_roots.append(place)
            return [f"subtree_{len(self._function_roots) - 1}(c)"]
        child_depth = depth + 2 if isinstance(node, If) else depth + 1  # each arm of an `if` is a call too
        children = [self._node(child, child_depth) for child in place.children]
        if self._may_be_stock(place):
            if isinstance(node, When):
                return _call("when", [[self._check(node.test)], *children])
            if isinstance(node, If):
                return self._if(node, children)
            name = self._name(place)
            if stock := stock_call(as_control(node), name):
                settings = [[argument] for argument in stock.arguments]
                return _call(stock.function, [[string_literal(name)], *children, *settings])
        arguments = [[f"c, {string_literal(self._name(place))}"], *children]
        arguments += [[argument] for argument in self._keyword_arguments(node)]
        return _call(self._generated_class(place), arguments)

    def _name(self, place: Place) -> str:
        """Return the name that py_trees shows for a composite. An unnamed root takes the policy's name."""
        if name := name_of(place.node):
            return name
        if place.parent is None and self.policy.name:
            return self.policy.name
        return node_kind(place.node)

    def _may_be_stock(self, place: Place) -> bool:
        """Return whether a node needs none of what py_trees' own nodes lack.

        They cannot skip a child, keep a status from tick to tick, or end a tick half way with an error.
        """
        definitions = self._definitions
        if definitions is None:
            return True
        skips_a_child = any(definitions.skips_below(place))
        return not (skips_a_child or definitions.errs[place.number] or definitions.states[place.number])

    def _if(self, node: If, children: list[Lines]) -> Lines:
        """Build an `if` as a plain selector if no arm can fail, and else with the runtime's `chain`."""
        arms = [
            _call("when", [[self._check(arm.test)], child]) for arm, child in zip(node.arms, children, strict=False)
        ]
        otherwise = children[len(arms) :]
        if not self.has_state and all(always_emits(self.policy, arm.child) for arm in node.arms):
            return _call("selector", [['"if"'], *arms, *otherwise])
        if otherwise:
            arms.append(_call("when", [['Check(c, "else", lambda x: True)'], *otherwise]))
        return _call("chain", arms)

    def _generated_class(self, place: Place) -> str:
        """Return the name of the class for a node that py_trees lacks. Nodes with the same steps share one class."""
        assert self._definitions
        definition = self._definitions.get(place)
        assert definition
        body = class_body(definition, self._definitions.skips_below(place))
        stem = node_kind(place.node).title().replace("_", "")
        return self._class_names.setdefault(body, f"{stem}{len(self._class_names) + 1}")

    def _keyword_arguments(self, node: Node) -> Iterator[str]:
        """Yield the arguments that give a node of a generated class its tests, its scripts and its timer."""
        tests = [
            f"lambda x: {self.python.test(condition_of(node, index), {})}" for index in range(condition_count(node))
        ]
        if tests:
            yield f"tests={list_literal(tests)}"
        if isinstance(node, Control) and node.scripts:
            yield f"scripts={list_literal(self._script(script) for _, script in node.scripts)}"
        seconds = seconds_of(node)
        if seconds is not None:
            yield f"seconds={seconds}"

    def _task(self, node: Task, number: int) -> str:
        arguments = ["c", string_literal(node.name or node.type), string_literal(node.type)]
        for keyword, reads in (("after_call", self._reads_ahead.calls), ("after_halt", self._reads_ahead.halts)):
            names = [string_literal(self.policy.features[feature].name) for feature in reads.get(number, ())]
            if names:
                arguments.append(f"{keyword}={list_literal(names)}")
        return f"Task({', '.join(arguments)})"

    def _script(self, script: Script) -> str:
        """Return a lambda that executes the script's statements in turn, and stops at the first that fails."""
        statements = [
            self.python.test(statement, {})
            if isinstance(statement, Require)
            else self._assignment(statement.target, statement.value)
            for statement in script
        ]
        return f"lambda x: {' and '.join(statements)}"

    def _assignment(self, target: str, value: AssignedValue) -> str:
        """Return an expression that sets a key or a variable, and is true if that succeeded."""
        if isinstance(value, Either):
            yes = self._assignment(target, value.yes)
            no = self._assignment(target, value.no)
            return f"({yes} if {self.python.test(value.test, {})} else {no})"
        feature = self.printer.features[target]
        if not isinstance(value, Sum):
            return f"x.assign({string_literal(target)}, {value_literal(feature, value)})"
        source = copied_feature(value)
        if feature.members and source:
            return f"x.copy_member({string_literal(target)}, {string_literal(source)})"
        return f"x.store({string_literal(target)}, {self.python.sum(value, {})})"

    def _check(self, test: Condition) -> str:
        return f"Check(c, {string_literal(self.printer.test(test))}, lambda x: {self.python.test(test, {})})"

    def _option(self, option: Option) -> str:
        """Return the expression for one option of a `prefer` or a `choose`: an action, or each action of a group."""
        target = option.action
        if isinstance(target, Each):
            function = "each"
            parameters = "x, d"
            arguments = [self.python.group_names[target.group]]
        else:
            function = "option"
            parameters = "x"
            arguments = [self.python.action(target, {})]
        if option.weight != 1:
            arguments.append(f"weight={option.weight}")
        if option.where != TRUE:
            arguments.append(f"where=lambda {parameters}: {self.python.test(option.where, with_variable({}, target))}")
        return f"{function}({', '.join(arguments)})"


def _call(function: str, arguments: list[Lines]) -> Lines:
    """Return a call in which each argument starts a line of its own."""
    lines = [f"{function}("]
    for argument in arguments:
        lines += [INDENT + line for line in argument]
        lines[-1] += ","
    lines.append(")")
    return lines
