"""Printing a control node that py_trees lacks as a Python class, from the same definition that proofs use."""

from collections.abc import Iterator, Sequence

from xrl_rules.exporters.codegen.python_source import string_literal
from xrl_rules.exporters.codegen.source_text import INDENT
from xrl_rules.lowering.controls import steps
from xrl_rules.lowering.controls.steps import CHILD_STATE, ControlStep, Definition, Steps, reachable
from xrl_rules.lowering.program import ERROR, STOPS


def class_body(definition: Definition, skips: Sequence[bool]) -> str:
    """Return the indented body of a subclass of the runtime's `Generated` that behaves as the definition says.

    The node's registers become attributes. `skips` says for each child whether it can be skipped.
    """
    printer = _StepPrinter(definition, skips)
    all_steps = list(reachable([*definition.tick, *definition.halt, *definition.before], skips))
    lines = []
    if registers := _registers(all_steps):
        lines += [" = ".join([*registers, "0"]), ""]
    lines += ["def step(self):", *printer.block(definition.tick)]
    if not any(isinstance(step, steps.Tick) for step in all_steps):
        lines.append(f"{INDENT}yield  # which makes this a generator")
    lines += ["", "def halt(self):", *printer.block(definition.halt)]
    if definition.before:
        lines += ["", "def before(self):", *printer.block(definition.before)]
    return "\n".join(INDENT + line if line else "" for line in lines)


def _registers(all_steps: list[ControlStep]) -> list[str]:
    """Return the names of the node's own registers that the steps write or test."""
    written = [step.register for step in all_steps if isinstance(step, steps.Let | steps.Load)]
    questions = [step.question for step in all_steps if isinstance(step, steps.Branch)]
    tested = [question.register for question in questions if isinstance(question, steps.Is)]
    return [name for name in dict.fromkeys(written + tested) if name != CHILD_STATE]


class _StepPrinter:
    """Prints the steps of one definition as Python statements."""

    def __init__(self, definition: Definition, skips: Sequence[bool]) -> None:
        self.definition = definition
        self.skips = skips

    def block(self, block: Steps) -> list[str]:
        """Return the lines of the steps, indented by one level."""
        lines = [line for step in block for line in self._lines(step)]
        return [INDENT + line for line in lines or ["pass"]]

    def _lines(self, step: ControlStep) -> Iterator[str]:
        match step:
            case steps.Tick():
                yield from self._tick_child(step)
            case steps.Branch(question, yes, no):
                yield f"if {_question(question)}:"
                yield from self.block(yes)
                yield from self._else(no)
            case steps.Let(register, value, source) if source:
                yield f"self.{register} = self.{source} + {value}" if value else f"self.{register} = self.{source}"
            case steps.Let(register, value):
                yield f"self.{register} = {value}"
            case steps.Load(register, key, otherwise):
                least, most = self.definition.ranges[register]
                yield f"if {least} <= (value := self.controller.inputs[{string_literal(key)}]) <= {most}:"
                yield f"{INDENT}self.{register} = int(value)"
                yield from self._else(otherwise)
            case steps.Halt(start, stop) if start < stop:
                yield f"self.halt_children({start}, {stop})"
            case steps.Return(status):
                yield "raise TickError" if status == ERROR else f"return {STOPS[status].status.upper()}"
            case steps.RunScript(script):
                yield f"self.run({script})"
            case steps.Restart():
                yield "self.restart()"

    def _tick_child(self, step: steps.Tick) -> Iterator[str]:
        yield f"status = yield from self.tick_child({step.child})"
        blocks = {"SUCCESS": step.success, "FAILURE": step.failure, "RUNNING": step.running}
        if self.skips[step.child]:
            blocks["SKIPPED"] = step.skipped
        keyword = "if"
        for status, block in blocks.items():
            if block:
                yield f"{keyword} status == {status}:"
                yield from self.block(block)
                keyword = "elif"

    def _else(self, block: Steps) -> list[str]:
        return ["else:", *self.block(block)] if block else []


def _question(question: steps.Is | steps.Holds | steps.Expired) -> str:
    if isinstance(question, steps.Is):
        value = question.value if isinstance(question.value, int) else f"self.{question.value}"
        return f"self.{question.register} {question.operator} {value}"
    if isinstance(question, steps.Holds):
        return f"self.holds({question.test})"
    return "self.expired()"
