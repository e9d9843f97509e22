"""A py_trees module that needs nothing but py_trees, and the live controller that it defines."""

import inspect
import re
from collections.abc import Iterator, Mapping
from importlib.resources import files
from typing import Any, assert_never

from xrl_rules.exporters.python_tests import PythonTests, string
from xrl_rules.ir.bulk import collector_paused
from xrl_rules.ir.claims import reached_atoms
from xrl_rules.ir.conditions import TRUE, Each, Test, Use
from xrl_rules.ir.features import Feature
from xrl_rules.ir.nodes import Act, Check, Choose, If, Node, Option, Prefer, Selector, Sequence, When
from xrl_rules.ir.policy import Policy, require_policy
from xrl_rules.ir.size import tree_tests
from xrl_rules.language.printer import AND, bound
from xrl_rules.language.spelling import number_text
from xrl_rules.runner import splitmix

INDENT = "    "
LEVELS_A_FUNCTION = 6  # deeper subtrees get a function of their own: Python limits nested brackets

_DOCSTRING = '''"""A policy as a py_trees behavior tree, written by xrl-rules. Change the policy, not this file.

    controller = Controller(seed=0, bindings={action: behaviour})
    action = controller.tick(observation)

Numbers that meet a float32 feature are written out in full: they are the float32 values of those in the names.
"""'''
_CONTROLLER = """class Controller(BaseController):
    features, actions, default = FEATURES, ACTIONS, DEFAULT
    forbidden = staticmethod(forbidden)
    build = tree
"""


def export(policy: Policy) -> str:
    require_policy(policy)
    runtime = (files(__package__) / "behaviours_runtime.py").read_text(encoding="utf-8").partition("\n\n")[2]
    imports, _, support = runtime.partition("from xrl_rules.runner.splitmix import draw, start\n")
    generator = inspect.getsource(splitmix).partition("from typing import Any\n")[2]
    writer = _Writer(policy)
    sections = [
        "\n\n".join([_DOCSTRING, imports.strip(), writer.declarations()]),
        *writer.functions(),
        "# What follows is the same for every policy.\n" + generator.rstrip(),
        re.sub(r"  # (noqa|type):.*", "", support.strip()),
        _CONTROLLER,
    ]
    return "\n\n\n".join(sections)


@collector_paused()
def to_py_trees(policy: Policy, seed: int = 0, bindings: Mapping[Any, Any] | None = None, stream: int = 0) -> Any:
    """A controller from the exported module: `.root` is a py_trees behaviour, `.tick(observation)` the action."""
    module: dict[str, Any] = {"__name__": "xrl_controller"}
    exec(compile(export(policy), "<py_trees export>", "exec"), module)
    return module["Controller"](seed=seed, bindings=bindings, stream=stream)


def _domain(feature: Feature) -> str:
    kind = (
        "(" + "".join(f"{string(m)}, " for m in feature.members).rstrip() + ")"
        if feature.members
        else string(feature.kind)
    )
    return f"({kind}, {number_text(feature.least)}, {number_text(feature.most)}, {feature.missing})"


class _Writer:
    def __init__(self, policy: Policy) -> None:
        self.policy, self.python = policy, PythonTests(policy)
        self.printer = self.python.printer
        self.subtrees: list[Node] = [policy.root]

    def declarations(self) -> str:
        policy, keys = self.policy, [string(text) for text in self.printer.labels]
        labels = (string(label) if isinstance(label, str) else repr(label) for label in policy.actions)
        return "\n".join([
            "# name: (type or members, least, most, may be missing)",
            "FEATURES = {",
            *(f"{INDENT}{string(feature.name)}: {_domain(feature)}," for feature in policy.features),
            "}",
            "ACTIONS = {" + ", ".join(f"{key}: {label}" for key, label in zip(keys, labels, strict=True)) + "}",
            f"DEFAULT = {None if policy.default is None else keys[policy.default]}",
            *(f"{self.python.groups[g.name]} = [{', '.join(keys[a] for a in g.actions)}]" for g in policy.groups),
        ])  # fmt: skip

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
        for number, node in enumerate(self.subtrees):  # the list grows as deep subtrees are met
            body = "\n".join(INDENT + line for line in self.node(node, 0)).lstrip()
            yield f"def {f'subtree_{number}' if number else 'tree'}(c):\n{INDENT}return {body}"

    def node(self, node: Node, level: int) -> list[str]:
        match node:
            case Act(action):
                return [f"act(c, {self.python.action(action, {})})"]
            case Choose(options) | Prefer(options):
                listed = " + ".join(map(self.option, options))
                return [f"{type(node).__name__}(c, {string(self.printer.leaf(node))}, {listed})"]
            case Check(test):
                return [self.check(test)]
        if level >= LEVELS_A_FUNCTION:
            self.subtrees.append(node)
            return [f"subtree_{len(self.subtrees) - 1}(c)"]
        match node:
            case When():
                return self.arm(self.check(node.test), node.child, level)
            case If(arms, otherwise):
                checks = [(self.check(arm.test), arm.child) for arm in arms]
                checks += [] if otherwise is None else [('Check(c, "else", lambda x: True)', otherwise)]
                return _call("chain(", [self.arm(check, child, level + 1) for check, child in checks])
            case Selector(children, name) | Sequence(children, name):
                kind = type(node).__name__.lower()
                title = name if name is not None else self.policy.name if node is self.policy.root else None
                return _call(
                    f"{kind}(", [[string(title or kind)], *(self.node(child, level + 1) for child in children)]
                )
            case _:
                assert_never(node)

    def arm(self, check: str, child: Node, level: int) -> list[str]:
        return _call("when(", [[check], self.node(child, level + 1)])

    def check(self, test: Test) -> str:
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
