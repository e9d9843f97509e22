"""One C99 file that allocates nothing and has no global state."""

import math
import re
from collections.abc import Iterable, Iterator
from string import Template

from xrl_rules.errors import LimitError
from xrl_rules.exporters.codegen.c_runtime import HELPERS, INTERFACE, NEEDS, START
from xrl_rules.exporters.codegen.control_flow import DRAWN, KEPT, Expired, Give, Offered, Return, Simple
from xrl_rules.exporters.codegen.generator import INDENT, WIDTH, Coder, identifiers
from xrl_rules.exporters.codegen.structure import If, Jump, Label, Statement
from xrl_rules.exporters.fingerprint import policy_hash
from xrl_rules.garbage_collection import collector_paused
from xrl_rules.ir.features import FeatureType
from xrl_rules.ir.floats import shortest32
from xrl_rules.ir.nodes import Choose, leaves
from xrl_rules.ir.policy import Policy
from xrl_rules.language.spelling import label_text
from xrl_rules.lowering.program import Ask, Halted, Offer, Write
from xrl_rules.lowering.stateful import caller_name
from xrl_rules.runner.interpreter import accepted

LONGEST_STRING = 4095


@collector_paused()
def export(policy: Policy) -> str:
    return CCoder(policy).file()


def string(text: str) -> str:
    """A literal in plain ASCII, in which no text can end the string or make a trigraph."""
    if len(data := text.encode()) > LONGEST_STRING:
        raise LimitError(f"the name '{text[:40]}...' is longer than the {LONGEST_STRING:,} bytes of a C99 string")
    escaped = ("\\" * (byte in b'"\\?') + chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}" for byte in data)
    return '"' + "".join(escaped) + '"'


class CCoder(Coder):
    """`input_at` and `key_at` have the positions of the features that go in the inputs, and in the state's keys."""

    AND, OR, INFINITY, NAN = "&&", "||", "HUGE_VAL", "(double)NAN"

    def __init__(self, policy: Policy) -> None:
        self.prefix = re.sub(r"^[0-9_]+", "", identifiers([policy.name or "policy"], "")[0]) or "policy"
        super().__init__(policy)
        self.input_at = [at for at, feature in enumerate(policy.features) if feature.role == "feature"]
        self.key_at = [at for at, feature in enumerate(policy.features) if feature.role != "feature"]
        for at in self.key_at:
            self.inputs[at] = self.constant("key_") + self.inputs[at].removeprefix(self.constant("input_"))
        self.task_ids = self._ids([task.number for task in self.tasks], "task_")
        self.timer_ids = self._ids(sorted(self.deadlines), "timer_")
        registers = self.timed.registers if self.timed else {}
        ticked = [task.number for task in self.tasks if (task.number, "running") in registers]
        self.task_nodes = {place: at for at, place in enumerate(ticked)}
        self.used: set[str] = set()

    def _ids(self, places: list[int], kind: str) -> dict[str, str]:
        names = dict.fromkeys(caller_name(self.timed, place) for place in places if self.timed)
        return dict(zip(names, identifiers(names, self.constant(kind)), strict=True))

    def file(self) -> str:
        body = list(self.block(self.structure.body, INDENT))
        used = self.used | {NEEDS.get(name, name) for name in self.used}
        commit = ["t->memory.last_action = action;", "t->state->memory = t->memory;"] * bool(self.timed)
        hashed, roll_back = policy_hash(self.policy), _lines(self.roll_back(), "")
        fields = {
            "p": self.prefix,
            "hash": hashed,
            "short_hash": hashed[:12],
            "roll_back": roll_back,
            "otherwise": f" else {{\n{INDENT * 2}roll_back(t);\n{INDENT}}}" if roll_back else "",
            "constants": "\n".join(self.constants()),
            "memory_type": _lines(self.memory_type(), ""),
            "state_fields": _lines(self.state_fields()),
            "turn_fields": _lines(self.turn_fields()),
            "commit": _lines(commit, INDENT * 2),
            "input_domains": _lines(map(self.domain, self.input_at), INDENT * 2),
            "key_domains": _lines(map(self.domain, self.key_at), INDENT * 2),
        }
        fixed = [INTERFACE, *(text for name, text in HELPERS.items() if name in used), START]
        labels = (label if isinstance(label, str) else label_text(label) for label in self.policy.actions)
        functions = [
            self.reset(),
            self.names("action", zip(labels, self.actions, strict=False)),
            self.names("task", self.task_ids.items()),
            self.tick(body),
        ]
        texts = [*(Template(text).substitute(fields) for text in fixed), *(_lines(lines, "") for lines in functions)]
        return "\n".join([*texts, "#endif\n"])

    def constants(self) -> Iterator[str]:
        """The last of a list is how many there are."""
        lists = [
            [f"{self.actions[-1]} = -1", *self.actions[:-1], self.constant("actions")],
            [*(self.inputs[at] for at in self.input_at), self.constant("inputs")],
            [*(self.inputs[at] for at in self.key_at), self.constant("keys")] * bool(self.key_at),
            [*self.task_ids.values(), self.constant("tasks")] * bool(self.task_ids),
            [*self.timer_ids.values(), self.constant("timers")] * bool(self.timer_ids),
            *self.members.values(),
        ]
        for names in filter(None, lists):
            short = len(line := f"enum {{ {', '.join(names)} }};") <= WIDTH
            yield line if short else "enum {\n" + ",\n".join(INDENT + name for name in names) + "\n};"

    def memory_type(self) -> Iterator[str]:
        if self.timed:
            yield from ("", "/* Nodes are numbered from 0, in reading order. */", "typedef struct {")
            for at, name in self.memory.items():
                register = at >= self.timed.action and self.slots[at].whole
                yield f"{INDENT}{'int32_t' if register else 'double'} {name};"
            yield f"}} {self.prefix}_memory;"

    def state_fields(self) -> Iterator[str]:
        if self.timed:
            yield f"{self.prefix}_memory memory;"
        if self.key_at:
            yield f"double keys[{self.constant('keys')}]; /* the blackboard, which you and the tasks may write */"

    def turn_fields(self) -> Iterator[str]:
        if self.timed:
            yield f"{self.prefix}_memory memory;"
        if self.key_at:
            yield f"double keys_before[{self.constant('keys')}];"
        if self.task_nodes:
            yield "int begun; /* a task has been called or halted */"
            yield f"int running[{len(self.task_nodes)}]; /* for each task node, whether this tick left it running */"
        if self.draws:
            choices = (leaf.options for leaf in leaves(self.policy.root) if isinstance(leaf, Choose))
            most = max(sum(len(self.policy.members(option.action)) for option in options) for options in choices)
            yield from ("int offered;", f"struct {{ int action; uint32_t weight; }} offers[{max(most, 1)}];")

    def roll_back(self) -> Iterator[str]:
        """The function that undoes a refused tick, if there is anything to undo."""
        if not self.task_nodes and not self.key_at:
            return
        yield ""
        yield "/* Halt the tasks that a refused tick started, and put the keys back. */"
        yield from ("static void roll_back(const turn *t)", "{")
        for place, node in self.task_nodes.items():
            started = f"t->running[{node}] && !t->state->memory.node{place}_running"
            yield f"{INDENT}if ({started} && t->hooks->halt) {{"
            yield f"{INDENT * 2}t->hooks->halt(t->hooks->context, {self.task_id(place)});"
            yield f"{INDENT}}}"
        yield from self.copy_keys("t->keys_before", "t->state->keys")
        yield "}"

    def copy_keys(self, source: str, target: str) -> Iterator[str]:
        for at in self.key_at:
            yield f"{INDENT}{target}[{self.inputs[at]}] = {source}[{self.inputs[at]}];"

    def check_ahead(self, event: Ask | Halted, indent: str) -> Iterator[str]:
        """Before the first call or halt of a tick, refuse what the rest of the tick could refuse."""
        if not (ahead := self.reads_ahead.after(event)):
            return
        yield f"{indent}if (!t.begun) {{ /* check what may be read later */"
        for at in ahead:
            if self.slots[at].role == "key":  # one that is unset may yet be written by a task
                yield f"{indent}{INDENT}if (!isnan(state->keys[{self.inputs[at]}])) {{ {self.read(at)}; }}"
            else:
                yield f"{indent}{INDENT}{self.read(at)};"
        yield f"{indent}}}"

    def task_id(self, place: int) -> str:
        assert self.timed
        return self.task_ids[caller_name(self.timed, place)]

    def domain(self, at: int) -> str:
        feature = self.slots[at]
        kind = "WHOLE" if feature.whole else "SINGLE" if feature.kind is FeatureType.FLOAT32 else "DOUBLE"
        least, most = map(self.number, accepted(feature))
        return f"{{{string(feature.name)}, {kind}, {least}, {most}, {int(feature.missing)}}},"

    def reset(self) -> Iterator[str]:
        yield from (f"void {self.prefix}_reset({self.prefix}_state *state)", "{", f"{INDENT}state->ticks = 0;")
        first = self.timed.state if self.timed else {}
        yield from (
            f"{INDENT}state->memory.{name} = {self.literal(at, first[at])};" for at, name in self.memory.items()
        )
        for at in self.key_at:
            value = math.nan if (initial := self.slots[at].initial) is None else initial
            yield f"{INDENT}state->keys[{self.inputs[at]}] = {self.literal(at, value)};"
        yield "}"

    def names(self, kind: str, named: Iterable[tuple[str, str]]) -> Iterator[str]:
        yield from (f"const char *{self.prefix}_name_of_{kind}(int {kind})", "{", f"{INDENT}switch ({kind}) {{")
        yield from (f"{INDENT}case {constant}: return {string(name)};" for name, constant in named)
        yield from (f"{INDENT}default: return NULL;", f"{INDENT}}}", "}")

    def tick(self, body: list[str]) -> Iterator[str]:
        p = self.prefix
        yield from (f"{p}_result {p}_tick({p}_state *state, const double *inputs, const {p}_hooks *hooks)", "{")
        memory = ", .memory = state->memory" * bool(self.timed)
        yield f"{INDENT}turn t = {{.state = state, .inputs = inputs, .hooks = hooks{memory}}};"
        yield from [f"{INDENT}int action = {self.actions[self.default]};"] * self.keeps_action
        yield from [f"{INDENT}int answer;"] * ("call" in self.used)
        yield ""
        yield from self.copy_keys("state->keys", "t.keys_before")
        if self.deadlines:
            yield f"{INDENT}if (!hooks || !(hooks->now || hooks->expired)) {{"
            yield f'{INDENT * 2}t.refused = "hooks->now"; /* no timer could ever expire */'
            yield f"{INDENT}}}"
        yield from (*body, "}")

    def block(self, statements: list[Statement], indent: str) -> Iterator[str]:
        for statement in statements:
            if isinstance(statement, If):
                yield f"{indent}if ({self.clause(statement.condition, indent)}) {{"
                yield from self.block(statement.yes, indent + INDENT)
                if statement.no:
                    yield f"{indent}}} else {{"
                    yield from self.block(statement.no, indent + INDENT)
                yield indent + "}"
            elif isinstance(statement, Jump):
                yield f"{indent}goto part_{self.structure.labels[statement.vertex]};"
            elif isinstance(statement, Label):
                yield f"{indent.removesuffix(INDENT)}part_{statement.number}:"
            else:
                if isinstance(statement, Ask | Halted):
                    yield from self.check_ahead(statement, indent)
                rule = self.rule(statement.rule) if isinstance(statement, Return | Give) else ""
                yield f"{indent}{self.simple(statement)};" + f" /* {rule} */" * bool(rule)

    def simple(self, statement: Simple | Return) -> str:
        match statement:
            case Return(status, action):
                return f"return finish(&t, {self.status(status)}, {self.action(action)})"
            case Give(action):
                return f"action = {self.action(action)}"
            case Offer(action, weight):
                return self.helper("offer", self.actions[action], str(weight))
            case Write(target):
                value = self.assigned(statement)
                if target in self.memory:
                    return f"{self.slot(target)} = {value}"
                return self.helper("store", self.inputs[target], value)
        arguments = self.task_id(statement.place), str(self.task_nodes[statement.place])
        if isinstance(statement, Ask):
            return f"answer = {self.helper('call', *arguments)}"
        return self.helper("halt", *arguments)

    def helper(self, name: str, *arguments: str) -> str:
        self.used.add(name)
        return f"{name}({', '.join(['&t', *arguments])})"

    def action(self, action: int) -> str:
        if action == KEPT:
            return "action" if self.keeps_action else self.actions[self.default]
        return self.helper("choose") if action == DRAWN else self.actions[action]

    def literal(self, at: int, value: float) -> str:
        """A cast, unlike the suffix f, rounds twice, just as the policy's reader does."""
        if self.slots[at].kind is FeatureType.FLOAT32 and math.isfinite(value):
            return f"(float){self.number(shortest32(value))}"
        return super().literal(at, value)

    def constant(self, name: str) -> str:
        return f"{self.prefix}_{name}"

    def read(self, at: int) -> str:
        return self.helper("input" if self.slots[at].role == "feature" else "key", self.inputs[at])

    def remembered(self, name: str) -> str:
        return f"t.memory.{name}"

    def now(self) -> str:
        return self.helper("now")

    def outside(self, question: Expired | Offered) -> str:
        if isinstance(question, Offered):
            return "t.offered"
        assert self.timed
        timer = self.timer_ids[caller_name(self.timed, question.place)]
        return self.helper("expired", timer, self.slot(self.deadlines[question.place]))

    def negation(self, text: str) -> str:
        return f"!({text})"

    def product(self, coefficient: str, value: str) -> str:
        self.used.add("times")
        return f"times({coefficient}, {value})"


def _lines(lines: Iterable[str], indent: str = INDENT) -> str:
    return "".join(f"{indent}{line}\n" for line in lines)
