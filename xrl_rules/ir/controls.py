"""The kinds of control node, with the settings that each takes. Their ticks are in `lowering.definitions`."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

from xrl_rules.errors import XrlError, did_you_mean
from xrl_rules.ir.conditions import Condition
from xrl_rules.ir.nodes import Control, Node, Ports, Script, Selector, Sequence, Setting

Item = TypeVar("Item")

MANY = math.inf
LARGEST_COUNT = 2**31 - 1
MOST_ROUNDS = 10  # of a loop within one tick whose count is read from a key
STATUSES = ("success", "failure", "running", "skipped")


class Shape(NamedTuple):
    """How many children, the default of each setting, and the roles of its tests and scripts."""

    least: int
    most: float
    settings: Mapping[str, Setting] = {}
    tests: tuple[str, ...] = ()
    scripts: tuple[str, ...] = ()


STATUS_MAPS: dict[str, dict[str, str]] = {
    "invert": {"success": "failure", "failure": "success"},
    "force_success": {"failure": "success"},
    "force_failure": {"success": "failure"},
    "success_is_running": {"success": "running", "skipped": "running"},
    "failure_is_running": {"failure": "running"},
    "running_is_success": {"running": "success"},
    "running_is_failure": {"running": "failure"},
}
_SERIES = Shape(0, MANY, {"memory": False, "keep": "none", "stepwise": False})
_LOOP = Shape(1, 1, {"times": 1, "pace": "tick"})
SHAPES: dict[str, Shape] = {
    "sequence": _SERIES,
    "selector": _SERIES,
    "parallel": Shape(0, MANY, {"needs": "all", "rerun": False}),
    "quorum": Shape(1, MANY, {"success": -1, "failure": 1, "recount": False}),
    "join": Shape(1, MANY, {"failure": 1}),
    "if_then_else": Shape(2, 3),
    "while_do_else": Shape(2, 3),
    "switch": Shape(2, MANY, tests=("case",)),
    "pipeline": Shape(1, MANY),
    "recovery": Shape(2, 2, {"retries": 1}),
    "round_robin": Shape(1, MANY, {"wrap": False}),
    **dict.fromkeys(STATUS_MAPS, Shape(1, 1)),
    "map": Shape(1, 1, {status: status for status in STATUSES}),
    "retry": _LOOP,
    "repeat": _LOOP,
    "run_once": Shape(1, 1, {"skip": False, "until_success": False}),
    "timeout": Shape(1, 1, {"seconds": 0.0, "late": False, "sticky": False}),
    "delay": Shape(1, 1, {"seconds": 0.0}),
    "rate": Shape(1, 1, {"hz": 1.0}),
    "precondition": Shape(1, 1, {"otherwise": "failure"}, tests=("needs",)),
    "guard": Shape(
        1, 1, {}, ("failure_if", "success_if", "skip_if", "while"), ("on_success", "on_failure", "post", "on_halted")
    ),
    "pass": Shape(0, 1),
    "subtree": Shape(1, 1),
    "unknown": Shape(0, MANY),
}
_CHOICES = {"keep": ("none", "failure", "always"), "pace": ("tick", "stepwise", "eager")}


def control(
    kind: str,
    children: Iterable[Node],
    settings: Mapping[str, Setting] | None = None,
    *,
    name: str | None = None,
    ports: Ports = (),
    tests: Iterable[tuple[str, Condition]] = (),
    scripts: Iterable[tuple[str, Script]] = (),
) -> Node:
    """A checked node, in the one form that equal nodes have. Every kind takes the setting `type`, its origin."""
    shape, nodes, given = SHAPES[kind], tuple(children), dict(settings or {})
    defaults = {**shape.settings, "type": ""}
    if not shape.least <= len(nodes) <= shape.most:
        wanted = f"at least {shape.least}" if shape.most == MANY else " or ".join(map(str, sorted({*shape[:2]})))
        raise XrlError(f"it takes {wanted} {'child' if shape.most == 1 else 'children'}, not {len(nodes)}")
    values = {key: _checked(key, value, defaults) for key, value in given.items()}
    changed = tuple((key, values[key]) for key, default in defaults.items() if values.get(key, default) != default)
    if kind in ("sequence", "selector") and not changed and not ports and not tests and not scripts:
        return (Sequence if kind == "sequence" else Selector)(nodes, name)
    node = Control(kind, nodes, changed, _in_order(tests, shape.tests), _in_order(scripts, shape.scripts), name, ports)
    if fault := _fault(node):
        raise XrlError(fault)
    return node


def settings_of(node: Control) -> dict[str, Setting]:
    return {**SHAPES[node.kind].settings, "type": "", **dict(node.settings)}


def counts_from_keys(node: Control) -> dict[str, str]:
    """The key that each count is read from, by setting. Such a setting has the key's name in place of a number."""
    defaults = SHAPES[node.kind].settings
    return {name: value for name, value in node.settings if type(defaults.get(name)) is int and isinstance(value, str)}


def loops_within_a_tick(kind: str, settings: Mapping[str, Setting]) -> bool:
    return kind == "recovery" or settings.get("pace") == "eager"


def status_map(node: Control) -> dict[str, str]:
    """For a kind that only changes its child's status: what each status becomes, if it changes."""
    return STATUS_MAPS.get(node.kind) or {old: str(new) for old, new in node.settings if old in STATUSES}


def _checked(key: str, value: Setting, defaults: Mapping[str, Setting]) -> Setting:
    if key not in defaults:
        raise XrlError(f"it has no setting '{key}'; {did_you_mean(key, defaults) or 'it has ' + ', '.join(defaults)}")
    default = defaults[key]
    value = float(value) if type(default) is float and type(value) is int else value
    choices = _CHOICES.get(key) or (STATUSES if default in STATUSES else ())
    if choices and value not in choices:
        raise XrlError(f"{key} is one of {', '.join(choices)}")
    if type(default) is int and isinstance(value, str):
        return value
    if type(value) is not type(default) or (isinstance(value, int | float) and not abs(value) < 2**31):
        kinds = {bool: "true or false", int: "a whole number below 2^31, or a key", float: "a number", str: "a string"}
        raise XrlError(f"{key} is {kinds[type(default)]}")
    return value


def _in_order(items: Iterable[tuple[str, Item]], roles: tuple[str, ...]) -> tuple[tuple[str, Item], ...]:
    listed = list(items)
    for role, _ in listed:
        if role not in roles:
            raise XrlError(f"it takes no '{role}' here; {did_you_mean(role, roles) or ', '.join(roles)}".strip("; "))
    if len(dict(listed)) < len(listed) and roles != ("case",):
        raise XrlError("it takes each test and script once")
    return tuple(sorted(listed, key=lambda item: roles.index(item[0])))


def _fault(node: Control) -> str:
    settings, count = settings_of(node) | dict.fromkeys(counts_from_keys(node), 0), len(node.children)
    if settings.get("late") and settings["sticky"]:
        return "it cannot be both late and sticky"
    if node.kind == "switch" and len(node.tests) != count - 1:
        return "it takes one case for each child but the last"
    if node.kind == "precondition" and not node.tests:
        return "it takes a test: needs (...)"
    if not settings.get("memory", True) and (settings["keep"] != "none" or settings["stepwise"]):
        return "keep and stepwise go with memory"
    if node.kind in ("quorum", "join") and any(int(settings.get(key, 0)) > count for key in STATUSES[:2]):
        return f"it cannot wait for more than its {count} children"
    if (
        int(settings.get("retries", 0)) < 0
        or float(settings.get("seconds", 0)) < 0
        or float(settings.get("hz", 1)) <= 0
    ):
        return "retries and seconds cannot be negative, and hz is above 0"
    needs = str(settings.get("needs", "all"))
    if needs not in ("all", "one") and not set() < set(needs.split()) <= {str(at + 1) for at in range(count)}:
        return 'needs is all, one, or the numbers of some children, as in "1 3"'
    return ""
