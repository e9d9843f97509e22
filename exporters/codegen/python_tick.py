"""Printing a policy's tick as a Python function. In the generated code, `x` is the row of inputs."""

import math

from xrl_rules.analysis.places import type_of
from xrl_rules.exporters.codegen.control_flow import CURRENT_ACTION, EndTick, SetAction, SimpleStatement
from xrl_rules.exporters.codegen.generator import CodeGenerator
from xrl_rules.exporters.codegen.guards import EqualityTest, Guard, Negation, ThresholdTest
from xrl_rules.exporters.codegen.python_source import label_literal, string_literal
from xrl_rules.exporters.codegen.source_text import INDENT
from xrl_rules.exporters.codegen.structure import Block, Goto, GotoLabel, IfStatement
from xrl_rules.ir.controls import unknown_time_message
from xrl_rules.ir.features import FeatureType
from xrl_rules.ir.floats import cut32, shortest32
from xrl_rules.ir.policy import Policy
from xrl_rules.ir.values import OTHER
from xrl_rules.language.spelling import number_text
from xrl_rules.lowering.program import Ask, Halted, Offer, Write

MAX_LOCALS = 16  # each local variable saves reading an input again, and costs a little at every call


class PythonTickGenerator(CodeGenerator):
    """Prints the function that computes one tick in the "python" export.

    The function is usually `decide`, which returns a status and an action's index to the controller's `tick`. If the
    policy has no state and no random draws, and its status never varies, `returns_label` is set. Then the function
    is `tick` itself, and returns the action's label, which saves a call.
    """

    AND = "and"
    OR = "or"
    INFINITY = "inf"
    NAN = "nan"

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        self.statuses = self.graph.statuses()
        self.returns_label = not self.system and not self.has_draws and len(self.statuses) == 1
        self._local_names = {
            slot: "v" + self.input_names[slot].removeprefix("INPUT")
            for slot, count in self.graph.split_counts().most_common(MAX_LOCALS)
            if count > 1 and slot < len(self.input_names)
        }
        self._lines: list[str] = []
        self._last_label = 0

    def function(self) -> list[str]:
        """Return the lines of the function. Call this only once."""
        if self.returns_label:
            self._lines += [
                "def tick(self, observation=None, tasks=None, halts=None, timers=None):",
                f'{INDENT}"""The action for a mapping by name or a sequence in declared order."""',
                f"{INDENT}x = observation",
                f"{INDENT}if x.__class__ is not list or len(x) != {len(self.input_names)}:",
                f"{INDENT * 2}x = self.row(x)",
            ]
        else:
            self._lines.append("def decide(self, x, memory):" if self.system else "def decide(self, x):")
        if self.system and self.system.unknown_timers:
            message = string_literal(unknown_time_message(self.system.unknown_timers[0]))
            self._lines += [f"{INDENT}if not self._timers:", f"{INDENT * 2}raise ValueError({message})"]
        if self.sets_action:
            self._lines.append(f"{INDENT}action = {self.action_names[self.default_action]}")
        if self.has_draws:
            self._lines.append(f"{INDENT}offers = []")
        if self.code.labels:
            self._lines.append(f"{INDENT}skip_to = 0  # the part to go on at")
        self._write_block(self.code.body, INDENT, set())
        return self._lines

    def _write_block(self, block: Block, indent: str, cached_on_entry: set[int]) -> int:
        """Write a block, and return the number of the furthest label that it jumps to, or 0.

        Python has no goto. So a goto sets `skip_to`, and the code that it passes over stands under a test of that.
        `cached_on_entry` has the inputs that are checked and in their local variables on every path to the block.
        """
        if not block:
            self._lines.append(f"{indent}pass")
        furthest_label = 0
        statement_indent = indent
        may_be_skipped = False
        cached = set(cached_on_entry)
        for statement in block:
            if isinstance(statement, GotoLabel):
                self._lines.append(f"{indent}# part {statement.number}")
                self._last_label = statement.number
                statement_indent = indent
                may_be_skipped = furthest_label > statement.number
                cached = set(cached_on_entry)
                continue
            if may_be_skipped:
                self._lines.append(f"{indent}if skip_to <= {self._last_label}:")
                statement_indent = indent + INDENT
            label = 0
            if isinstance(statement, IfStatement):
                label = self._write_if(statement, statement_indent, cached)
            elif isinstance(statement, Goto):
                label = self.code.labels[statement.vertex]
                self._lines.append(f"{statement_indent}skip_to = {label}")
            else:
                self._write_simple(statement, statement_indent)
            furthest_label = max(furthest_label, label)
            may_be_skipped = label > self._last_label
        return furthest_label

    def _write_if(self, statement: IfStatement, indent: str, cached: set[int]) -> int:
        """Write an `if` statement, and return the number of the furthest label that it jumps to, or 0."""
        self._write_if_header(statement.guard, indent, cached)
        furthest_label = self._write_block(statement.yes, indent + INDENT, cached)
        if statement.no:
            self._lines.append(f"{indent}else:")
            furthest_label = max(furthest_label, self._write_block(statement.no, indent + INDENT, cached))
        return furthest_label

    def _write_if_header(self, guard: Guard, indent: str, cached: set[int]) -> None:
        """Write the line that opens an `if`, and add to `cached` any input that the line puts in a local variable.

        A decision tree is mostly tests of one input. Such a test checks the input in line, and calls the controller's
        `read` only for a value that is not plainly within its domain.
        """
        test = guard.operand if isinstance(guard, Negation) else guard
        if not isinstance(test, ThresholdTest | EqualityTest) or not self._can_read_inline(test):
            text = self.wrapped_condition(guard, indent)
            self._lines.append(f"{indent}if ({text}):" if "\n" in text else f"{indent}if {text}:")
            return
        slot = test.feature
        if slot in cached:
            value = self._local_names[slot]
        else:
            self._write_inline_read(slot, indent)
            value = "v"
            if slot in self._local_names:
                value = f"({self._local_names[slot]} := v)"
                cached.add(slot)
        if isinstance(test, EqualityTest):
            operator = "!=" if isinstance(guard, Negation) else "=="
            self._lines.append(f"{indent}if {value} {operator} {self.literal(slot, test.value)}:")
        elif self.slots[slot].kind is FeatureType.FLOAT32 and math.isfinite(test.threshold):
            # The value is not rounded to float32. The threshold moves to the double where rounding changes sides.
            text = self.threshold_test(test._replace(threshold=cut32(test.threshold)), value)
            self._lines.append(f"{indent}if {text}:  # {number_text(shortest32(test.threshold))}, after rounding")
        else:
            self._lines.append(f"{indent}if {self.threshold_test(test, value)}:")

    def _can_read_inline(self, test: ThresholdTest | EqualityTest) -> bool:
        """Return whether the test is of an observed feature whose value needs neither rounding nor looking up."""
        feature = self.slots[test.feature]
        if test.feature >= len(self.input_names) or feature.role != "feature":
            return False
        if OTHER in feature.members or feature.has_misleading_positions:
            return False
        return feature.whole or isinstance(test, ThresholdTest)

    def _write_inline_read(self, slot: int, indent: str) -> None:
        """Write the two lines that put an input in `v` and check it."""
        feature = self.slots[slot]
        if feature.whole:
            bounds = f"{int(feature.least)} <= v <= {int(feature.most)}"
            is_unusual = f"v.__class__ not in PLAIN or v % 1 or not {bounds}"
        else:
            bounds = f"{max(feature.least, -1e38)!r} <= v and v <= {min(feature.most, 1e38)!r}"  # finite as a float32
            is_unusual = f"v.__class__ is not float or not ({bounds})"
        self._lines.append(f"{indent}v = x[{slot}]  # {self.input_names[slot].removeprefix('INPUT_')}")
        self._lines.append(f"{indent}if {is_unusual}: v = self.read(x, {slot})")

    def _write_simple(self, statement: SimpleStatement | EndTick, indent: str) -> None:
        if isinstance(statement, Ask | Halted):
            names = [string_literal(self.slots[slot].name) for slot in self.reads_ahead.after(statement)]
            if names:
                self._lines.append(f"{indent}self.check_ahead(x, {', '.join(names)})")
        line = indent + self._simple_statement(statement)
        comment = self.rule_comment(statement.rule) if isinstance(statement, EndTick | SetAction) else ""
        self._lines.append(f"{line}  # {comment}" if comment else line)

    def _simple_statement(self, statement: SimpleStatement | EndTick) -> str:
        match statement:
            case EndTick(_, action) if self.returns_label:
                index = self.default_action if action == CURRENT_ACTION else action
                return f"return {label_literal(self.policy.label(index))}"
            case EndTick(status, action):
                return f"return {self.status(status)}, {self.action(action)}"
            case SetAction(action):
                return f"action = {self.action(action)}"
            case Offer(action, weight):
                return f"offers.append(({self.action_names[action]}, {weight}))"
            case Write():
                return self._assignment(statement)
            case Ask(place):
                return self._task_call(place)
            case Halted(place):
                return f"self.journal.halt({place}, {string_literal(self.callback_name(place))})"

    def _assignment(self, write: Write) -> str:
        value = self.written_value(write)
        if write.target in self.memory_names:
            return f"{self.slot_value(write.target)} = {value}"
        key = string_literal(self.slots[write.target].name)
        source = write.copied
        if source is not None and self.slots[source].role.endswith("key"):
            return f"self.copy({key}, {string_literal(self.slots[source].name)})"
        return f"self.store({key}, {value})"

    def _task_call(self, place: int) -> str:
        assert self.system
        name = self.callback_name(place)
        task_type = type_of(self.system.places[place].node)
        arguments = [str(place), string_literal(name)]
        if task_type != name:
            arguments.append(label_literal(task_type))
        return f"answer = self.call({', '.join(arguments)})"

    def constant(self, name: str) -> str:
        return name.upper()

    def read_input(self, slot: int) -> str:
        feature = self.slots[slot]
        if feature.role == "feature":
            return f"self.read(x, {self.input_names[slot]})"
        return f"self.key({string_literal(feature.name)})"

    def double_value(self, slot: int) -> str:
        value = self.slot_value(slot)
        may_be_int = self.slots[slot].role == "variable"  # and Python computes with those without rounding
        return f"float({value})" if may_be_int else value

    def memory_field(self, name: str) -> str:
        return f'memory["{name}"]'

    def clock(self) -> str:
        return "self.clock()"

    def timer_expired(self, place: int) -> str:
        return f"self.expired({string_literal(self.callback_name(place))}, {self.slot_value(self.deadlines[place])})"

    def has_candidates(self) -> str:
        return "offers"

    def draw(self) -> str:
        return "self.choose(offers)"

    def negation(self, test: str) -> str:
        return f"not {test}"

    def product(self, left: str, right: str) -> str:
        return f"{left} * {right}"
