"""Finds the definition of the node at each place of a tree, from its kind, its settings and the nodes around it."""

from collections.abc import Callable
from functools import partial

from xrl_rules.analysis.places import Place, name_of
from xrl_rules.analysis.state import has_requirement
from xrl_rules.errors import UnsupportedError, errors_at
from xrl_rules.ir.conditions import Condition
from xrl_rules.ir.controls import STATUS_MAPS, settings_of
from xrl_rules.ir.nodes import Control, If, Node, Selector, Sequence, When
from xrl_rules.lowering.controls import composites, decorators, loops, parallels
from xrl_rules.lowering.controls.steps import (
    CHILD_STATE,
    IDLE,
    Context,
    Definition,
    Let,
    Settings,
    may_return,
    only_if,
    with_state,
)
from xrl_rules.lowering.program import ERROR, FAILURE, SKIPPED, SUCCESS

_BY_KIND: dict[str, Callable[[Settings, Context], Definition]] = {
    "sequence": partial(composites.series, goes_on=SUCCESS),
    "selector": partial(composites.series, goes_on=FAILURE),
    "if_then_else": composites.if_then_else,
    "while_do_else": composites.while_do_else,
    "switch": composites.switch,
    "pipeline": composites.pipeline,
    "round_robin": composites.round_robin,
    "parallel": parallels.parallel,
    "quorum": parallels.quorum,
    "join": parallels.join,
    "retry": partial(loops.loop, again=FAILURE),
    "repeat": partial(loops.loop, again=SUCCESS),
    "recovery": loops.recovery,
    "run_once": decorators.run_once,
    "timeout": decorators.timeout,
    "delay": decorators.delay,
    "rate": decorators.rate,
    "precondition": decorators.precondition,
    "pass": decorators.transparent,
    "subtree": decorators.transparent,
}


def condition_count(node: Node) -> int:
    """How many conditions the definition of a node can ask about with `Holds`."""
    if isinstance(node, Control):
        return len(node.tests)
    if isinstance(node, If):
        return len(node.arms)
    return 1 if isinstance(node, When) else 0


def condition_of(node: Node, position: int) -> Condition:
    """The condition that `Holds(position)` stands for in the definition of a node."""
    if isinstance(node, Control):
        return node.tests[position][1]
    arm = node.arms[position] if isinstance(node, If) else node
    assert isinstance(arm, When)
    return arm.test


def seconds_of(node: Node) -> float | None:
    """How many seconds the timer of a `timeout`, a `delay` or a `rate` runs. It is None for any other node."""
    settings = settings_of(node) if isinstance(node, Control) else {}
    if "hz" in settings:
        return 1 / float(settings["hz"])
    return float(settings["seconds"]) if "seconds" in settings else None


class Definitions:
    """The definition of every node that has children, for the places of one tree.

    Three lists have a fact for each place, by its number. `skips` says whether the node can be skipped, `states`
    whether it keeps its status in a register, and `errs` whether a tick can end with an error at it or below it.
    Raises `UnsupportedError` for a node whose behavior is unknown, and `LimitError` for too long a loop within a tick.
    """

    def __init__(self, places: list[Place]) -> None:
        self.skips = [False] * len(places)
        self.states = [False] * len(places)
        self.errs = [False] * len(places)
        self._definitions: dict[int, Definition] = {}
        kept = [False] * len(places)
        for place in places:
            for child in _kept_children(place, kept[place.number]):
                kept[child.number] = True
        for place in reversed(places):
            self._add(place, kept[place.number])

    def get(self, place: Place) -> Definition | None:
        """The definition of the node at a place, or None for a leaf, a check, a task or a `set`."""
        return self._definitions.get(place.number)

    def skips_below(self, place: Place) -> list[bool]:
        """For each child of the node at a place, whether the child can be skipped."""
        return [self.skips[child.number] for child in place.children]

    def _add(self, place: Place, kept: bool) -> None:
        """Define the node at a place. Its children must have been defined already."""
        number = place.number
        skips = self.skips_below(place)
        self.errs[number] = has_requirement(place.node) or any(self.errs[child.number] for child in place.children)
        context = Context(skips, states=[self.states[child.number] for child in place.children], kept=kept)
        definition = _define(place.node, context)
        if definition is None:
            return
        self.skips[number] = may_return(SKIPPED, definition, skips)
        self.errs[number] |= may_return(ERROR, definition, skips)
        self.states[number] = self.skips[number] or definition.needs_state
        if self.states[number]:
            shares_state = _has_kind(place.node, "guard") and context.states[0]
            definition = with_state(definition, kept, on_reset=only_if(shares_state, Let(CHILD_STATE, IDLE)))
        self._definitions[number] = definition


def _has_kind(node: Node, *kinds: str) -> bool:
    return isinstance(node, Control) and node.kind in kinds


def _kept_children(place: Place, is_kept: bool) -> list[Place]:
    """The children that the node may tick again after they have finished, without resetting them."""
    node = place.node
    children = place.children
    wraps = isinstance(node, Control) and ("wrap", True) in node.settings
    if _has_kind(node, "pipeline") or wraps or (is_kept and _has_kind(node, "guard")):
        return children
    if _has_kind(node, "while_do_else") or (_has_kind(node, "if_then_else") and len(children) == 2):
        return children[:1]
    return []


def _define(node: Node, context: Context) -> Definition | None:
    if isinstance(node, If | When):
        return composites.arms(condition_count(node), context)
    if isinstance(node, Selector | Sequence):
        node = Control(type(node).__name__.lower(), node.children)
    if not isinstance(node, Control):
        return None
    if node.kind == "unknown":
        origin = settings_of(node)["type"]
        raise UnsupportedError(
            f"{origin or 'an unknown node'} is a control node whose behavior is not known. Say which node it "
            f"behaves like, as in --node {origin}=pass or --node {origin}=Sequence (nodes= in Python); "
            "in policy text, write that kind in place of 'unknown'"
        )
    if node.kind == "map" or node.kind in STATUS_MAPS:
        return decorators.change_status(node)
    if node.kind == "guard":
        return decorators.guard(node, context)
    with errors_at(f"{node.kind} {name_of(node) or 'node'}"):
        return _BY_KIND[node.kind](settings_of(node), context)
