"""The "python" export: a module that needs only the standard library."""

from collections.abc import Iterator

from xrl_rules.analysis.places import type_of
from xrl_rules.exporters.codegen.python_source import (
    dict_literal,
    features_table,
    label_literal,
    list_literal,
    runtime_source,
    string_literal,
    tuple_literal,
    value_literal,
)
from xrl_rules.exporters.codegen.python_tick import PythonTickGenerator
from xrl_rules.exporters.codegen.source_text import INDENT
from xrl_rules.exporters.fingerprint import policy_hash
from xrl_rules.garbage_collection import collector_paused
from xrl_rules.ir.policy import Policy
from xrl_rules.lowering.program import STOPS

_RUNTIME = ("runner.splitmix", "ir.values", "exporters.runtime.values", "exporters.runtime.python")
_STATEFUL_RUNTIME = (*_RUNTIME, "runner.journal", "runner.keys", "exporters.runtime.python_memory")

_DOCSTRING = '''"""A policy in plain Python, written by xrl-rules. Change the policy, not this file.

    controller = Controller(seed=0)
    action = controller.tick(observation)

A tick that reads a value outside its declared domain raises ValueError, and changes nothing. A missing value is NaN
inside. A float32 feature is rounded, so the numbers that meet it are written out in full.
"""'''


@collector_paused()
def export(policy: Policy) -> str:
    """Return the source of a Python module whose class `Controller` runs the policy."""
    generator = PythonTickGenerator(policy)
    runtime = runtime_source(_STATEFUL_RUNTIME if generator.system else _RUNTIME)
    declarations = "\n".join(_declarations(generator))
    sections = [
        "\n\n".join([_DOCSTRING, runtime.imports, declarations]),
        "\n".join(generator.function()),
        "# What follows is the same for every policy, but for the last class.",
        *runtime.bodies,
        "\n".join(_controller(generator)),
    ]
    return "\n\n\n".join(sections) + "\n"


def _declarations(generator: PythonTickGenerator) -> Iterator[str]:
    """Yield the lines that define the module's tables and constants."""
    policy = generator.policy
    yield f'POLICY_HASH = "{policy_hash(policy)}"'
    yield from features_table(policy.features)
    yield f"ACTIONS = {tuple_literal(policy.actions)}"
    for slot, feature in enumerate(policy.features):
        if feature.role == "feature":
            yield f"{generator.input_names[slot]} = {slot}"
    if not generator.returns_label:
        for action in range(-1, len(policy.actions)):
            yield f"{generator.action_names[action]} = {action}"
    for names in generator.member_names.values():
        for index, name in enumerate(names):
            yield f"{name} = {index}"
    if generator.system:
        yield from _state_declarations(generator, generator.system.initial_state)


def _state_declarations(generator: PythonTickGenerator, initial_state: dict[int, float]) -> Iterator[str]:
    """Yield the lines that list the tasks, and that give the keys and the memory their values after a reset."""
    task_names: list[str | None] = []
    for task in generator.tasks:
        task_names += (generator.callback_name(task.number), type_of(task.node))
    yield "TASKS = " + list_literal(map(label_literal, dict.fromkeys(task_names)))
    keys = [feature for feature in generator.policy.features if feature.role != "feature"]
    yield "KEYS = " + dict_literal((key.name, value_literal(key, key.initial)) for key in keys)
    yield "STABLE_KEYS = " + list_literal(string_literal(key.name) for key in keys if key.role == "stable key")
    yield "# After a reset. Nodes are numbered from 0, in reading order."
    yield "MEMORY = {"
    for slot, name in generator.memory_names.items():
        yield f'{INDENT}"{name}": {generator.literal(slot, initial_state[slot])},'
    yield "}"


def _controller(generator: PythonTickGenerator) -> Iterator[str]:
    """Yield the lines of the class `Controller`, which ties the tables and the tick function to a base class."""
    base = "MemoryController" if generator.system else "BaseController"
    yield f"class Controller({base}):"
    yield f"{INDENT}features, actions = FEATURES, ACTIONS"
    if generator.system:
        yield f"{INDENT}first_memory, first_keys, stable_keys, task_names = MEMORY, KEYS, STABLE_KEYS, TASKS"
        yield f"{INDENT}takes_text = {generator.policy.dialect is not None}"
    if generator.returns_label:
        (status,) = generator.statuses
        yield f'{INDENT}status = "{STOPS[status].status}"'
        yield f"{INDENT}tick = tick"
    else:
        yield f"{INDENT}decide = decide"
