"""A Python module that needs only the standard library."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import chain

from xrl_rules.analysis.places import type_of
from xrl_rules.exporters.codegen.control_flow import (
    DRAWN,
    KEPT,
    Equal,
    Expired,
    Give,
    Guard,
    Not,
    Offered,
    Return,
    Side,
    Simple,
)
from xrl_rules.exporters.codegen.generator import INDENT, Coder
from xrl_rules.exporters.codegen.python_source import (
    copied,
    features_table,
    label_literal,
    string,
    tuple_literal,
    value_literal,
)
from xrl_rules.exporters.codegen.structure import If, Jump, Label, Statement
from xrl_rules.exporters.fingerprint import policy_hash
from xrl_rules.garbage_collection import collector_paused
from xrl_rules.ir.features import OTHER, FeatureType
from xrl_rules.ir.floats import cut32, shortest32
from xrl_rules.ir.policy import Policy
from xrl_rules.language.spelling import number_text
from xrl_rules.lowering.program import STOPS, Ask, Halted, Offer, Split, Write
from xrl_rules.lowering.stateful import caller_name

MOST_LOCALS = 16  # each spares reading an input again, and costs a little at every call

_DOCSTRING = '''"""A policy in plain Python, written by xrl-rules. Change the policy, not this file.

    controller = Controller(seed=0)
    action = controller.tick(observation)

A tick that reads a value outside its declared domain raises ValueError, and changes nothing. A missing value is NaN
inside. A float32 feature is rounded, so the numbers that meet it are written out in full.
"""'''


@collector_paused()
def export(policy: Policy) -> str:
    coder = _Python(policy)
    modules = ["runner.splitmix", "ir.values", "exporters.runtime.values", "exporters.runtime.python"]
    if coder.timed:
        modules += ["runner.journal", "runner.keys", "exporters.runtime.python_memory"]
    imports, support = copied(*modules)
    sections = [
        "\n\n".join([_DOCSTRING, imports, "\n".join(coder.declarations())]),
        "\n".join(coder.function()),
        "# What follows is the same for every policy, but for the last class.",
        *support,
        "\n".join(coder.controller()),
    ]
    return "\n\n\n".join(sections) + "\n"


class _Python(Coder):
    AND, OR, INFINITY, NAN = "and", "or", "inf", "nan"

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        self.direct = not self.timed and not self.draws and len(self.statuses) == 1  # a tick is only its action
        self.lines: list[str] = []
        self.passed = 0  # the last label so far
        splits = Counter(step.feature for step in self.code if isinstance(step, Split))
        often = [at for at, count in splits.most_common(MOST_LOCALS) if count > 1 and at < len(self.inputs)]
        self.locals = {at: "v" + self.inputs[at].removeprefix("INPUT") for at in often}

    def declarations(self) -> Iterator[str]:
        policy = self.policy
        yield f'POLICY_HASH = "{policy_hash(policy)}"'
        yield from features_table(policy.features)
        yield f"ACTIONS = {tuple_literal(policy.actions)}"
        inputs = [(at, name) for at, name in enumerate(self.inputs) if policy.features[at].role == "feature"]
        actions = [] if self.direct else enumerate([self.actions[-1], *self.actions[:-1]], -1)
        yield from (f"{name} = {at}" for at, name in chain(inputs, actions, *map(enumerate, self.members.values())))
        if timed := self.timed:
            keys = (feature for feature in policy.features if feature.role != "feature")
            names = (name for task in self.tasks for name in (caller_name(timed, task.number), type_of(task.node)))
            yield f"TASKS = [{', '.join(map(label_literal, dict.fromkeys(names)))}]"
            yield "KEYS = {" + ", ".join(f"{string(k.name)}: {value_literal(k, k.initial)}" for k in keys) + "}"
            stable = [feature.name for feature in policy.features if feature.role == "stable key"]
            yield f"STABLE_KEYS = [{', '.join(map(string, stable))}]"
            yield "# After a reset. Nodes are numbered from 0, in reading order."
            yield "MEMORY = {"
            yield from (f'{INDENT}"{name}": {self.literal(at, timed.state[at])},' for at, name in self.memory.items())
            yield "}"

    def function(self) -> list[str]:
        if self.direct:
            self.lines += [
                "def tick(self, observation=None, tasks=None, halts=None, timers=None):",
                f'{INDENT}"""The action for a mapping by name or a sequence in declared order."""',
                f"{INDENT}x = observation",
                f"{INDENT}if x.__class__ is not list or len(x) != {len(self.inputs)}:",
                f"{INDENT * 2}x = self.row(x)",
            ]
        else:
            self.lines.append(f"def decide(self, x{', memory' * bool(self.timed)}):")
        self.lines += [f"{INDENT}action = {self.actions[self.default]}"] * self.keeps_action
        self.lines += [f"{INDENT}offers = []"] * self.draws
        self.lines += [f"{INDENT}skip_to = 0  # the part to go on at"] * bool(self.structure.labels)
        self.block(self.structure.body, INDENT, set())
        return self.lines

    def controller(self) -> Iterator[str]:
        yield f"class Controller({'Memory' if self.timed else 'Base'}Controller):"
        yield f"{INDENT}features, actions = FEATURES, ACTIONS"
        if self.timed:
            yield f"{INDENT}first_memory, first_keys, stable_keys, task_names = MEMORY, KEYS, STABLE_KEYS, TASKS"
            yield f"{INDENT}takes_text = {self.policy.dialect is not None}"
        if self.direct:
            yield f'{INDENT}status = "{STOPS[min(self.statuses)].status}"'
        yield f"{INDENT}tick = tick" if self.direct else f"{INDENT}decide = decide"

    def block(self, statements: list[Statement], indent: str, before: set[int]) -> int:
        """Write the statements, and give the furthest label that they jump to.

        Python has no goto, so what a jump passes over stands under a test of `skip_to`. `before` has the inputs that
        are in their locals, checked, on every way here.
        """
        furthest, inner, guard, held = 0, indent, False, set(before)
        for statement in statements:
            if isinstance(statement, Label):
                self.passed, inner, guard = statement.number, indent, furthest > statement.number
                self.lines.append(f"{indent}# part {statement.number}")
                held = set(before)
                continue
            if guard:
                self.lines.append(f"{indent}if skip_to <= {self.passed}:")
                inner = indent + INDENT
            target = self.statement(statement, inner, held)
            furthest, guard = max(furthest, target), target > self.passed
        self.lines += [f"{indent}pass"] * (not statements)
        return furthest

    def statement(self, statement: Statement, indent: str, held: set[int]) -> int:
        if isinstance(statement, If):
            self.lines += (indent + line for line in self.opening(statement.condition, indent, held))
            furthest = self.block(statement.yes, indent + INDENT, held)
            if statement.no:
                self.lines.append(f"{indent}else:")
                furthest = max(furthest, self.block(statement.no, indent + INDENT, held))
            return furthest
        if isinstance(statement, Jump):
            self.lines.append(f"{indent}skip_to = {self.structure.labels[statement.vertex]}")
            return self.structure.labels[statement.vertex]
        assert not isinstance(statement, Label)
        if isinstance(statement, Ask | Halted) and (ahead := self.reads_ahead.after(statement)):
            names = ", ".join(string(self.slots[at].name) for at in ahead)
            self.lines.append(f"{indent}self.check_ahead(x, {names})")
        rule = self.rule(statement.rule) if isinstance(statement, Return | Give) else ""
        self.lines.append(indent + self.simple(statement) + f"  # {rule}" * bool(rule))
        return 0

    def opening(self, condition: Guard, indent: str, held: set[int]) -> list[str]:
        """A decision tree is mostly lone tests, so those spare the call if the value is plainly in its domain."""
        lone = condition.operand if isinstance(condition, Not) and isinstance(condition.operand, Equal) else condition
        if not isinstance(lone, Side | Equal) or not self.is_plain(lone):
            text = self.clause(condition, indent)
            return [f"if ({text}):" if "\n" in text else f"if {text}:"]
        at, remark = lone.feature, ""
        feature, local, v = self.slots[at], self.locals.get(at), "v"
        if local:
            v = local if at in held else f"({local} := v)"
        if isinstance(lone, Equal):
            test = f"{v} {'==' if lone is condition else '!='} {self.literal(at, lone.value)}"
        else:
            if feature.kind is FeatureType.FLOAT32 and math.isfinite(lone.threshold):
                remark = f"  # {number_text(shortest32(lone.threshold))}, after rounding"
                lone = lone._replace(threshold=cut32(lone.threshold))
            test = self.side(lone, v)
        if at in held:
            return [f"if {test}:{remark}"]
        held.update([at] if local else [])
        if feature.whole:
            odd = f"not in PLAIN or v % 1 or not {int(feature.least)} <= v <= {int(feature.most)}"
        else:
            odd = f"is not float or not ({max(feature.least, -1e38)!r} <= v and v <= {min(feature.most, 1e38)!r})"
        return [
            f"v = x[{at}]  # {self.inputs[at].removeprefix('INPUT_')}",
            f"if v.__class__ {odd}: v = self.read(x, {at})",
            f"if {test}:{remark}",
        ]

    def is_plain(self, test: Side | Equal) -> bool:
        """Whether it tests an input in a way that needs the value neither rounded nor looked up."""
        feature = self.slots[test.feature]
        is_input = test.feature < len(self.inputs) and feature.role == "feature" and OTHER not in feature.members
        return is_input and not feature.has_misleading_positions and (feature.whole or isinstance(test, Side))

    def simple(self, statement: Simple | Return) -> str:
        match statement:
            case Return(status, action):
                if self.direct:
                    return f"return {label_literal(self.policy.label(self.default if action == KEPT else action))}"
                return f"return {self.status(status)}, {self.action(action)}"
            case Give(action):
                return f"action = {self.action(action)}"
            case Offer(action, weight):
                return f"offers.append(({self.actions[action]}, {weight}))"
            case Write(target):
                value, slot = self.assigned(statement), self.slots[target]
                if target in self.memory:
                    return f"{self.slot(target)} = {value}"
                if (source := statement.copied) is not None and self.slots[source].role.endswith("key"):
                    return f"self.copy({string(slot.name)}, {string(self.slots[source].name)})"
                return f"self.store({string(slot.name)}, {value})"
        assert self.timed
        name, kind = caller_name(self.timed, statement.place), type_of(self.timed.places[statement.place].node)
        if isinstance(statement, Ask):
            return (
                f"answer = self.call({statement.place}, {', '.join(map(label_literal, dict.fromkeys([name, kind])))})"
            )
        return f"self.journal.halt({statement.place}, {string(name)})"

    def action(self, action: int) -> str:
        if action == KEPT:
            return "action" if self.keeps_action else self.actions[self.default]
        return "self.choose(offers)" if action == DRAWN else self.actions[action]

    def constant(self, name: str) -> str:
        return name.upper()

    def read(self, at: int) -> str:
        feature = self.slots[at]
        return f"self.read(x, {self.inputs[at]})" if feature.role == "feature" else f"self.key({string(feature.name)})"

    def remembered(self, name: str) -> str:
        return f'memory["{name}"]'

    def now(self) -> str:
        return "self.clock()"

    def outside(self, question: Expired | Offered) -> str:
        if isinstance(question, Offered):
            return "offers"
        assert self.timed
        name = caller_name(self.timed, question.place)
        return f"self.expired({string(name)}, {self.slot(self.deadlines[question.place])})"

    def negation(self, text: str) -> str:
        return f"not {text}"

    def product(self, coefficient: str, value: str) -> str:
        return f"{coefficient} * {value}"
