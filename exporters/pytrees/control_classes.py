"""The definition of a control node as a Python class, for the nodes that py_trees lacks."""

from collections.abc import Iterator, Sequence

from xrl_rules.exporters.codegen.generator import INDENT
from xrl_rules.exporters.codegen.python_source import string
from xrl_rules.lowering.controls import steps as s
from xrl_rules.lowering.program import ERROR, STOPS


def class_body(definition: s.Definition, skips: Sequence[bool]) -> str:
    """Registers become attributes."""
    every = list(s.reachable([*definition.tick, *definition.halt, *definition.before], skips))
    asked = (step.question for step in every if isinstance(step, s.Branch))
    names = [item.register for item in (*every, *asked) if isinstance(item, s.Let | s.Load | s.Is)]
    names = [name for name in names if name != s.CHILD_STATE]
    lines = [" = ".join([*dict.fromkeys(names), "0"]), ""] if names else []
    lines += ["def step(self):", *_block(definition.tick, definition, skips)]
    lines += (
        [] if any(isinstance(step, s.Tick) for step in every) else [f"{INDENT}yield  # which makes this a generator"]
    )
    lines += ["", "def halt(self):", *_block(definition.halt, definition, skips)]
    if definition.before:
        lines += ["", "def before(self):", *_block(definition.before, definition, skips)]
    return "\n".join(INDENT + line if line else "" for line in lines)


def _block(steps: s.Steps, definition: s.Definition, skips: Sequence[bool]) -> list[str]:
    return [INDENT + line for line in [line for step in steps for line in _lines(step, definition, skips)] or ["pass"]]


def _lines(step: s.Step, definition: s.Definition, skips: Sequence[bool]) -> Iterator[str]:
    match step:
        case s.Tick(child, success, failure, running, skipped):
            yield f"status = yield from self.tick_child({child})"
            cases = {
                "SUCCESS": success,
                "FAILURE": failure,
                "RUNNING": running,
                "SKIPPED": skipped if skips[child] else (),
            }
            for at, status in enumerate(status for status in cases if cases[status]):
                yield from (f"{'elif' if at else 'if'} status == {status}:", *_block(cases[status], definition, skips))
        case s.Branch(question, yes, no):
            if isinstance(question, s.Is):
                value = question.value if isinstance(question.value, int) else f"self.{question.value}"
                yield f"if self.{question.register} {question.operator} {value}:"
            else:
                yield f"if self.holds({question.test}):" if isinstance(question, s.Holds) else "if self.expired():"
            yield from _block(yes, definition, skips)
            yield from ("else:", *_block(no, definition, skips)) if no else ()
        case s.Let(register, value, source):
            yield f"self.{register} = " + (f"self.{source} + {value}".removesuffix(" + 0") if source else str(value))
        case s.Load(register, key, otherwise):
            least, most = definition.ranges[register]
            yield f"if {least} <= (value := self.controller.inputs[{string(key)}]) <= {most}:"
            yield f"{INDENT}self.{register} = int(value)"
            yield from ("else:", *_block(otherwise, definition, skips)) if otherwise else ()
        case s.Halt(start, stop):
            yield from [f"self.halt_children({start}, {stop})"] * (start < stop)
        case s.Return(status):
            yield "raise TickError" if status == ERROR else f"return {STOPS[status].status.upper()}"
        case s.Run(script):
            yield f"self.run({script})"
        case s.Restart():
            yield "self.restart()"
