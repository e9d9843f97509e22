"""The "c" export: one C99 file that allocates nothing and has no global state."""

import math
from collections.abc import Iterable, Iterator
from string import Template

from xrl_rules.errors import LimitError
from xrl_rules.exporters.codegen.c_runtime import HELPER_DEPENDENCIES, HELPERS, INTERFACE, START_FUNCTION
from xrl_rules.exporters.codegen.c_tick import CTickGenerator
from xrl_rules.exporters.codegen.source_text import INDENT, WIDTH
from xrl_rules.exporters.fingerprint import policy_hash
from xrl_rules.garbage_collection import collector_paused
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.nodes import Choose, leaves
from xrl_rules.ir.policy import Policy
from xrl_rules.runner.interpreter import accepted

MAX_STRING_BYTES = 4095


@collector_paused()
def export(policy: Policy) -> str:
    """Return the source of a C99 file that runs the policy. Raises LimitError if a name or a sum is too long for C."""
    return CFileGenerator(policy).file()


class CFileGenerator(CTickGenerator):
    """Prints the whole C file of a policy: the tick function, and the types, constants and functions around it."""

    def file(self) -> str:
        """Return the text of the file."""
        tick_function = self.tick_function()  # first, as it finds out which helpers are needed
        needed = self.used_helpers | {HELPER_DEPENDENCIES.get(name, name) for name in self.used_helpers}
        templates = [INTERFACE, *(text for name, text in HELPERS.items() if name in needed), START_FUNCTION]
        fields = self._template_fields()
        sections = [Template(template).substitute(fields) for template in templates]
        sections += [
            _join_lines(self._reset_function()),
            _join_lines(self._name_function("action", zip(self.action_labels, self.action_names, strict=False))),
            _join_lines(self._name_function("task", self.task_ids.items())),
            _join_lines(tick_function),
            "#endif\n",
        ]
        return "\n".join(sections)

    def _template_fields(self) -> dict[str, str]:
        """Return the text for each `$field` of the templates in `c_runtime`."""
        digest = policy_hash(self.policy)
        roll_back = _join_lines(self._roll_back_function())
        commit = ["t->memory.last_action = action;", "t->state->memory = t->memory;"] if self.system else []
        return {
            "p": self.prefix,
            "hash": digest,
            "short_hash": digest[:12],
            "roll_back": roll_back,
            "otherwise": f" else {{\n{INDENT * 2}roll_back(t);\n{INDENT}}}" if roll_back else "",
            "constants": "\n".join(self._enums()),
            "memory_type": _join_lines(self._memory_type()),
            "state_fields": _join_lines(self._state_fields(), INDENT),
            "turn_fields": _join_lines(self._turn_fields(), INDENT),
            "commit": _join_lines(commit, INDENT * 2),
            "input_domains": _join_lines(map(self._domain, self.input_slots), INDENT * 2),
            "key_domains": _join_lines(map(self._domain, self.key_slots), INDENT * 2),
        }

    def _enums(self) -> Iterator[str]:
        """Yield the declarations of the constants. The last constant of each kind counts the others."""
        *actions, no_action = self.action_names
        yield _enum([f"{no_action} = -1", *actions, self.constant("actions")])
        yield _enum([*(self.input_names[slot] for slot in self.input_slots), self.constant("inputs")])
        if self.key_slots:
            yield _enum([*(self.input_names[slot] for slot in self.key_slots), self.constant("keys")])
        if self.task_ids:
            yield _enum([*self.task_ids.values(), self.constant("tasks")])
        if self.timer_ids:
            yield _enum([*self.timer_ids.values(), self.constant("timers")])
        yield from map(_enum, self.member_names.values())

    def _memory_type(self) -> Iterator[str]:
        """Yield the struct of the variables and registers that last from tick to tick, if the policy has state."""
        if not self.system:
            return
        yield ""
        yield "/* Nodes are numbered from 0, in reading order. */"
        yield "typedef struct {"
        for slot, name in self.memory_names.items():
            is_register = slot >= self.system.action
            c_type = "int32_t" if is_register and self.slots[slot].whole else "double"
            yield f"{INDENT}{c_type} {name};"
        yield f"}} {self.prefix}_memory;"

    def _state_fields(self) -> Iterator[str]:
        if self.system:
            yield f"{self.prefix}_memory memory;"
        if self.key_slots:
            yield f"double keys[{self.constant('keys')}]; /* the blackboard, which you and the tasks may write */"

    def _turn_fields(self) -> Iterator[str]:
        """Yield the fields that this policy adds to `turn`, the struct of a tick in progress."""
        if self.system:
            yield f"{self.prefix}_memory memory;"
        if self.key_slots:
            yield f"double keys_before[{self.constant('keys')}];"
        if self.running_index:
            yield "int begun; /* a task has been called or halted */"
            yield f"int running[{len(self.running_index)}]; /* for each task node, whether this tick left it running */"
        if self.has_draws:
            yield "int offered;"
            yield f"struct {{ int action; uint32_t weight; }} offers[{_max_offers(self.policy)}];"

    def _roll_back_function(self) -> Iterator[str]:
        """Yield the function that undoes a refused tick, if the policy has any tasks or keys to undo."""
        if not self.running_index and not self.key_slots:
            return
        yield ""
        yield "/* Halt the tasks that a refused tick started, and put the keys back. */"
        yield "static void roll_back(const turn *t)"
        yield "{"
        for place, index in self.running_index.items():
            started = f"t->running[{index}] && !t->state->memory.node{place}_running"
            yield f"{INDENT}if ({started} && t->hooks->halt) {{"
            yield f"{INDENT * 2}t->hooks->halt(t->hooks->context, {self.task_id(place)});"
            yield f"{INDENT}}}"
        yield from self.copy_keys("t->keys_before", "t->state->keys")
        yield "}"

    def _domain(self, slot: int) -> str:
        """Return the initializer of the struct `domain`, against which the C code checks a feature or a key."""
        feature = self.slots[slot]
        least, most = map(self.number, accepted(feature))
        fields = [_string_literal(feature.name), _number_type(feature), least, most, str(int(feature.missing))]
        return "{" + ", ".join(fields) + "},"

    def _reset_function(self) -> Iterator[str]:
        yield f"void {self.prefix}_reset({self.prefix}_state *state)"
        yield "{"
        yield f"{INDENT}state->ticks = 0;"
        initial_state = self.system.initial_state if self.system else {}
        for slot, name in self.memory_names.items():
            yield f"{INDENT}state->memory.{name} = {self.literal(slot, initial_state[slot])};"
        for slot in self.key_slots:
            initial = self.slots[slot].initial
            value = self.literal(slot, math.nan if initial is None else initial)
            yield f"{INDENT}state->keys[{self.input_names[slot]}] = {value};"
        yield "}"

    def _name_function(self, kind: str, names_and_constants: Iterable[tuple[str, str]]) -> Iterator[str]:
        """Yield the function that turns the constant of an action, or of a task, back into its name."""
        yield f"const char *{self.prefix}_name_of_{kind}(int {kind})"
        yield "{"
        yield f"{INDENT}switch ({kind}) {{"
        for name, constant in names_and_constants:
            yield f"{INDENT}case {constant}: return {_string_literal(name)};"
        yield f"{INDENT}default: return NULL;"
        yield f"{INDENT}}}"
        yield "}"


def _max_offers(policy: Policy) -> int:
    """Return the most actions that one `choose` can offer, but at least 1, as C has no empty arrays."""
    most = 1
    for leaf in leaves(policy.root):
        if isinstance(leaf, Choose):
            most = max(most, sum(len(policy.members(option.action)) for option in leaf.options))
    return most


def _number_type(feature: Feature) -> str:
    if feature.whole:
        return "WHOLE"
    return "SINGLE" if feature.kind is FeatureType.FLOAT32 else "DOUBLE"


def _enum(names: list[str]) -> str:
    one_line = f"enum {{ {', '.join(names)} }};"
    if len(one_line) <= WIDTH:
        return one_line
    return "enum {\n" + ",\n".join(INDENT + name for name in names) + "\n};"


def _string_literal(text: str) -> str:
    """Return a C literal in plain ASCII for any text. Raises LimitError if C99 allows no string that long."""
    data = text.encode()
    if len(data) > MAX_STRING_BYTES:
        raise LimitError(f"the name '{text[:40]}...' is longer than the {MAX_STRING_BYTES:,} bytes of a C99 string")
    return '"' + "".join(map(_escape, data)) + '"'


def _escape(byte: int) -> str:
    if byte in b'"\\?':  # question marks could make a trigraph
        return "\\" + chr(byte)
    return chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}"


def _join_lines(lines: Iterable[str], indent: str = "") -> str:
    return "".join(f"{indent}{line}\n" for line in lines)
