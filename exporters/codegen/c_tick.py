"""Printing a policy's tick as a C function. In the generated code, `t` is the state of the tick in progress."""

import math
import re
from collections.abc import Iterable, Iterator

from xrl_rules.exporters.codegen.control_flow import EndTick, SetAction, SimpleStatement
from xrl_rules.exporters.codegen.generator import CodeGenerator
from xrl_rules.exporters.codegen.source_text import INDENT, identifiers
from xrl_rules.exporters.codegen.structure import Block, Goto, GotoLabel, IfStatement
from xrl_rules.ir.features import FeatureType
from xrl_rules.ir.floats import shortest32
from xrl_rules.ir.policy import Policy
from xrl_rules.lowering.program import Ask, Halted, Offer, Write


class CTickGenerator(CodeGenerator):
    """Prints the function that computes one tick in the "c" export, and notes in `used_helpers` what it calls.

    - `prefix` starts every public name of the file.
    - `input_slots` has the positions of the policy's features that go in the array of inputs, and `key_slots` the
      positions of those that go in the state's array of keys.
    - `task_ids` and `timer_ids` map the name of each task and timer to its constant.
    - `running_index` maps the number of each task node that can be ticked to its index in the array `running`.
    """

    AND = "&&"
    OR = "||"
    INFINITY = "HUGE_VAL"
    NAN = "(double)NAN"

    def __init__(self, policy: Policy) -> None:
        (name,) = identifiers([policy.name or "policy"], "")
        self.prefix = re.sub(r"^[0-9_]+", "", name) or "policy"  # set first, as the base class names constants
        super().__init__(policy)
        self.input_slots = [slot for slot, feature in enumerate(policy.features) if feature.role == "feature"]
        self.key_slots = [slot for slot, feature in enumerate(policy.features) if feature.role != "feature"]
        for slot in self.key_slots:
            bare_name = self.input_names[slot].removeprefix(self.constant("input_"))
            self.input_names[slot] = self.constant("key_") + bare_name
        self.task_ids = self._callback_constants((task.number for task in self.tasks), "task_")
        self.timer_ids = self._callback_constants(sorted(self.deadlines), "timer_")
        registers = self.system.registers if self.system else {}
        reachable_tasks = [task.number for task in self.tasks if (task.number, "running") in registers]
        self.running_index = {place: index for index, place in enumerate(reachable_tasks)}
        self.used_helpers: set[str] = set()

    def _callback_constants(self, places: Iterable[int], kind: str) -> dict[str, str]:
        names = dict.fromkeys(map(self.callback_name, places))
        return dict(zip(names, identifiers(names, self.constant(kind)), strict=True))

    def tick_function(self) -> list[str]:
        """Return the lines of the function."""
        body = list(self._block(self.code.body, INDENT))  # first, as the variables to declare depend on it
        prefix = self.prefix
        memory = ", .memory = state->memory" if self.system else ""
        lines = [
            f"{prefix}_result {prefix}_tick({prefix}_state *state, const double *inputs, const {prefix}_hooks *hooks)",
            "{",
            f"{INDENT}turn t = {{.state = state, .inputs = inputs, .hooks = hooks{memory}}};",
        ]
        if self.sets_action:
            lines.append(f"{INDENT}int action = {self.action_names[self.default_action]};")
        if "call" in self.used_helpers:
            lines.append(f"{INDENT}int answer;")
        lines.append("")
        lines += self.copy_keys("state->keys", "t.keys_before")
        if self.system and self.system.unknown_timers:
            lines += [
                f"{INDENT}if (!hooks || !hooks->expired) {{",
                f'{INDENT * 2}t.refused = "hooks->expired"; /* the length of a timer is not in the tree */',
                f"{INDENT}}}",
            ]
        elif self.deadlines:
            lines += [
                f"{INDENT}if (!hooks || !(hooks->now || hooks->expired)) {{",
                f'{INDENT * 2}t.refused = "hooks->now"; /* no timer could ever expire */',
                f"{INDENT}}}",
            ]
        return [*lines, *body, "}"]

    def copy_keys(self, source: str, target: str) -> Iterator[str]:
        """Yield the statements that copy every key from the C array `source` to the C array `target`."""
        for slot in self.key_slots:
            index = self.input_names[slot]
            yield f"{INDENT}{target}[{index}] = {source}[{index}];"

    def task_id(self, place: int) -> str:
        """Return the constant for the task at the node with this number."""
        return self.task_ids[self.callback_name(place)]

    def _block(self, block: Block, indent: str) -> Iterator[str]:
        for statement in block:
            if isinstance(statement, IfStatement):
                yield f"{indent}if ({self.wrapped_condition(statement.guard, indent)}) {{"
                yield from self._block(statement.yes, indent + INDENT)
                if statement.no:
                    yield f"{indent}}} else {{"
                    yield from self._block(statement.no, indent + INDENT)
                yield indent + "}"
            elif isinstance(statement, Goto):
                yield f"{indent}goto part_{self.code.labels[statement.vertex]};"
            elif isinstance(statement, GotoLabel):
                yield f"{indent.removesuffix(INDENT)}part_{statement.number}:"
            else:
                if isinstance(statement, Ask | Halted):
                    yield from self._check_ahead(statement, indent)
                line = f"{indent}{self._simple_statement(statement)};"
                comment = self.rule_comment(statement.rule) if isinstance(statement, EndTick | SetAction) else ""
                yield f"{line} /* {comment} */" if comment else line

    def _check_ahead(self, event: Ask | Halted, indent: str) -> Iterator[str]:
        """Yield the code that checks, before a tick first calls or halts a task, each input that it may read later."""
        slots = self.reads_ahead.after(event)
        if not slots:
            return
        yield f"{indent}if (!t.begun) {{ /* check what may be read later */"
        for slot in slots:
            read = self.read_input(slot)
            if self.slots[slot].role == "key":  # an unset key may yet be written by a task
                yield f"{indent}{INDENT}if (!isnan(state->keys[{self.input_names[slot]}])) {{ {read}; }}"
            else:
                yield f"{indent}{INDENT}{read};"
        yield f"{indent}}}"

    def _simple_statement(self, statement: SimpleStatement | EndTick) -> str:
        match statement:
            case EndTick(status, action):
                return f"return finish(&t, {self.status(status)}, {self.action(action)})"
            case SetAction(action):
                return f"action = {self.action(action)}"
            case Offer(action, weight):
                return self._call_helper("offer", self.action_names[action], str(weight))
            case Write(target) if target in self.memory_names:
                return f"{self.slot_value(target)} = {self.written_value(statement)}"
            case Write(target):
                return self._call_helper("store", self.input_names[target], self.written_value(statement))
            case Ask(place):
                return "answer = " + self._call_helper("call", self.task_id(place), str(self.running_index[place]))
            case Halted(place):
                return self._call_helper("halt", self.task_id(place), str(self.running_index[place]))

    def _call_helper(self, name: str, *arguments: str) -> str:
        """Return a call of one of the functions in `c_runtime.HELPERS`, and note that the file has to define it."""
        self.used_helpers.add(name)
        return f"{name}({', '.join(['&t', *arguments])})"

    def literal(self, slot: int, value: float) -> str:
        if self.slots[slot].kind is FeatureType.FLOAT32 and math.isfinite(value):
            # A cast rounds to a double and then to a float, as the policy's reader does. The suffix f rounds once.
            return f"(float){self.number(shortest32(value))}"
        return super().literal(slot, value)

    def constant(self, name: str) -> str:
        return f"{self.prefix}_{name}"

    def read_input(self, slot: int) -> str:
        helper = "input" if self.slots[slot].role == "feature" else "key"
        return self._call_helper(helper, self.input_names[slot])

    def memory_field(self, name: str) -> str:
        return f"t.memory.{name}"

    def clock(self) -> str:
        return self._call_helper("now")

    def timer_expired(self, place: int) -> str:
        timer = self.timer_ids[self.callback_name(place)]
        return self._call_helper("expired", timer, self.slot_value(self.deadlines[place]))

    def has_candidates(self) -> str:
        return "t.offered"

    def draw(self) -> str:
        return self._call_helper("choose")

    def negation(self, test: str) -> str:
        return f"!({test})"

    def product(self, left: str, right: str) -> str:
        self.used_helpers.add("times")
        return f"times({left}, {right})"
