"""The kinds of control node, with the settings that each takes. What they do is in `lowering.controls`."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

from xrl_rules.errors import XrlError, did_you_mean
from xrl_rules.ir.conditions import Condition
from xrl_rules.ir.nodes import Control, Node, Ports, Script, Selector, Sequence, Setting

_Item = TypeVar("_Item")

MANY = math.inf
LARGEST_COUNT = 2**31 - 1
MOST_ROUNDS = 10  # of a loop within one tick whose count is read from a key
TIME_PORTS = {"timeout": "msec", "delay": "delay_msec", "rate": "hz"}  # where XML gives the length of each timer
UNKNOWN_TIME = 1.0  # the setting of a timer whose length XML does not give as a number
STATUSES = ("success", "failure", "running", "skipped")


class Shape(NamedTuple):
    """What one kind of control node takes.

    It has from `least` to `most` children. `settings` has the default of each setting, and `tests` and `scripts` have
    the roles in which it takes a condition or a script, such as `skip_if` or `on_success`.
    """

    least: int
    most: float
    settings: Mapping[str, Setting] = {}
    tests: tuple[str, ...] = ()
    scripts: tuple[str, ...] = ()


# The kinds that only change the status of their child, with the new status for each that changes.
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
        1,
        1,
        tests=("failure_if", "success_if", "skip_if", "while"),
        scripts=("on_success", "on_failure", "post", "on_halted"),
    ),
    "pass": Shape(0, 1),
    "subtree": Shape(1, 1),
    "unknown": Shape(0, MANY),
}
_CHOICES = {"keep": ("none", "failure", "always"), "pace": ("tick", "stepwise", "eager")}
_TYPE_DESCRIPTIONS = {
    bool: "true or false",
    int: "a whole number below 2^31, or a key",
    float: "a number",
    str: "a string",
}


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
    """Make a control node of a kind in `SHAPES`. Raises `XrlError` if the children or settings do not suit the kind.

    The node is canonical, so that nodes which mean the same are equal: settings at their default are dropped, and a
    plain sequence or selector becomes a `Sequence` or a `Selector`. `tests` and `scripts` give each condition and
    script after its role. Every kind also takes the setting `type`, which is what another tool called the node.
    """
    shape = SHAPES[kind]
    nodes = tuple(children)
    _check_child_count(shape, len(nodes))
    defaults = {**shape.settings, "type": ""}
    values = {key: _check_setting(key, value, defaults) for key, value in (settings or {}).items()}
    changed = tuple((key, values[key]) for key, default in defaults.items() if values.get(key, default) != default)
    if kind in ("sequence", "selector") and not (changed or ports or tests or scripts):
        return Sequence(nodes, name) if kind == "sequence" else Selector(nodes, name)
    node = Control(
        kind,
        nodes,
        settings=changed,
        tests=_sort_by_role(tests, shape.tests),
        scripts=_sort_by_role(scripts, shape.scripts),
        name=name,
        ports=ports,
    )
    _check_consistency(node)
    return node


def settings_of(node: Control) -> dict[str, Setting]:
    """Every setting of a control node, including those at their default."""
    return {**SHAPES[node.kind].settings, "type": "", **dict(node.settings)}


def counts_from_keys(node: Control) -> dict[str, str]:
    """The settings that name a key in place of a whole number, as `times=n` does, each with the name of its key."""
    defaults = SHAPES[node.kind].settings
    return {name: value for name, value in node.settings if type(defaults.get(name)) is int and isinstance(value, str)}


def loops_within_a_tick(kind: str, settings: Mapping[str, Setting]) -> bool:
    """Whether a control node of this kind and with these settings runs all the rounds of its loop in a single tick."""
    return kind == "recovery" or settings.get("pace") == "eager"


def status_map(node: Control) -> dict[str, str]:
    """For a node such as `invert` or `map`: the new status for each status of its child that it changes."""
    return STATUS_MAPS.get(node.kind) or {old: str(new) for old, new in node.settings if old in STATUSES}


def _check_child_count(shape: Shape, count: int) -> None:
    if shape.least <= count <= shape.most:
        return
    if shape.most == MANY:
        wanted = f"at least {shape.least}"
    elif shape.most == shape.least:
        wanted = str(shape.least)
    else:
        wanted = f"{shape.least} or {shape.most}"
    raise XrlError(f"it takes {wanted} {'child' if shape.most == 1 else 'children'}, not {count}")


def _check_setting(key: str, value: Setting, defaults: Mapping[str, Setting]) -> Setting:
    """The value of a setting, in the type of its default. Raises `XrlError` if the setting or the value is wrong."""
    if key not in defaults:
        hint = did_you_mean(key, defaults) or "it has " + ", ".join(defaults)
        raise XrlError(f"it has no setting '{key}'; {hint}")
    default = defaults[key]
    if type(default) is float and type(value) is int:
        value = float(value)
    choices = STATUSES if default in STATUSES else _CHOICES.get(key)
    if choices and value not in choices:
        raise XrlError(f"{key} is one of {', '.join(choices)}")
    if type(default) is int and isinstance(value, str):
        return value  # the name of a key
    is_too_large = isinstance(value, int | float) and not abs(value) < LARGEST_COUNT + 1
    if type(value) is not type(default) or is_too_large:
        raise XrlError(f"{key} is {_TYPE_DESCRIPTIONS[type(default)]}")
    return value


def _sort_by_role(items: Iterable[tuple[str, _Item]], roles: tuple[str, ...]) -> tuple[tuple[str, _Item], ...]:
    """A node's conditions or scripts in the order of `roles`. Raises `XrlError` for an unknown or repeated role."""
    listed = list(items)
    unknown = [role for role, _ in listed if role not in roles]
    if unknown:
        hint = did_you_mean(unknown[0], roles) or ", ".join(roles)
        raise XrlError(f"it takes no '{unknown[0]}' here; {hint}".strip("; "))
    if len(dict(listed)) < len(listed) and roles != ("case",):
        raise XrlError("it takes each test and script once")
    return tuple(sorted(listed, key=lambda item: roles.index(item[0])))


def _check_consistency(node: Control) -> None:
    """Raise `XrlError` if the settings, conditions and children of a node do not fit together."""
    # A count that is read from a key is not known yet, and 0 passes every check.
    settings = settings_of(node) | dict.fromkeys(counts_from_keys(node), 0)
    count = len(node.children)
    if settings.get("late") and settings["sticky"]:
        raise XrlError("it cannot be both late and sticky")
    if node.kind == "switch" and len(node.tests) != count - 1:
        raise XrlError("it takes one case for each child but the last")
    if node.kind == "precondition" and not node.tests:
        raise XrlError("it takes a test: needs (...)")
    if not settings.get("memory", True) and (settings["keep"] != "none" or settings["stepwise"]):
        raise XrlError("keep and stepwise go with memory")
    if node.kind in ("quorum", "join") and max(int(settings.get("success", 0)), int(settings["failure"])) > count:
        raise XrlError(f"it cannot wait for more than its {count} children")
    is_negative = int(settings.get("retries", 0)) < 0 or float(settings.get("seconds", 0)) < 0
    if is_negative or float(settings.get("hz", 1)) <= 0:
        raise XrlError("retries and seconds cannot be negative, and hz is above 0")
    needs = str(settings.get("needs", "all"))
    if needs not in ("all", "one"):
        needed = set(needs.split())
        child_numbers = {str(number) for number in range(1, count + 1)}
        if not needed or not needed <= child_numbers:
            raise XrlError('needs is all, one, or the numbers of some children, as in "1 3"')


def has_unknown_time(node: Node) -> bool:
    """Whether the node has a timer whose length is read from a key, or is left to a custom node's own code.

    Proofs cover every length. But no clock can tell when such a timer expires, so an executor has to be told.
    """
    if not isinstance(node, Control) or node.kind not in TIME_PORTS:
        return False
    settings = settings_of(node)
    if settings.get("hz", settings.get("seconds")) != UNKNOWN_TIME:
        return False
    given = dict(node.ports).get(TIME_PORTS[node.kind])
    if given is None:
        return bool(settings.get("type"))
    return not re.fullmatch(r"\s*[-+.0-9][-+.0-9eE]*\s*", given)


def unknown_time_message(name: str) -> str:
    """What an executor says if it is not told when the timer of this name, which `has_unknown_time`, expires."""
    return f"the length of the timer '{name}' is not in the tree; give it as a number, or pass timers= to each tick"
