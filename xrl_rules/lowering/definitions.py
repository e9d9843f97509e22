"""The definition that applies at each place of a tree."""

from collections.abc import Callable
from functools import partial

from xrl_rules.errors import UnsupportedError, located
from xrl_rules.ir.conditions import Test
from xrl_rules.ir.controls import STATUS_MAPS, settings_of
from xrl_rules.ir.nodes import Control, If, Node, Selector, Sequence, When
from xrl_rules.ir.places import Place, name_of
from xrl_rules.lowering import composites, decorators
from xrl_rules.lowering.composites import Settings, Skips
from xrl_rules.lowering.program import FAILURE, SUCCESS
from xrl_rules.lowering.steps import Definition, may_err, may_skip

_BY_KIND: dict[str, Callable[[Settings, Skips], Definition]] = {
    "sequence": partial(composites.series, goes_on=SUCCESS),
    "selector": partial(composites.series, goes_on=FAILURE),
    "parallel": composites.parallel,
    "quorum": composites.quorum,
    "join": composites.join,
    "if_then_else": composites.if_then_else,
    "while_do_else": composites.while_do_else,
    "switch": composites.switch,
    "pipeline": composites.pipeline,
    "recovery": composites.recovery,
    "round_robin": composites.round_robin,
    "retry": partial(decorators.loop, again=FAILURE),
    "repeat": partial(decorators.loop, again=SUCCESS),
    "run_once": decorators.run_once,
    "timeout": decorators.timeout,
    "delay": decorators.delay,
    "precondition": decorators.precondition,
    "pass": decorators.transparent,
    "subtree": decorators.transparent,
}
_COUNTING = ("Repeat", "RetryUntilSuccessful", "Parallel", "ParallelAll", "RecoveryNode")


def test_count(node: Node) -> int:
    return (
        len(node.tests)
        if isinstance(node, Control)
        else len(node.arms)
        if isinstance(node, If)
        else isinstance(node, When)
    )


def test_of(node: Node, at: int) -> Test:
    """The test that the node's definition refers to by this position."""
    if isinstance(node, Control):
        return node.tests[at][1]
    arm = node.arms[at] if isinstance(node, If) else node
    assert isinstance(arm, When)
    return arm.test


def seconds_of(node: Node) -> float | None:
    """How long the node's timer runs, if it has one."""
    settings = settings_of(node) if isinstance(node, Control) else {}
    if "hz" in settings:
        return 1 / float(settings["hz"])
    return float(settings["seconds"]) if "seconds" in settings else None


class Definitions:
    """`skips` says for each place whether its node can be skipped. A leaf has no definition.

    `errs` says for each place whether a tick can end with an error at its node or below it.
    """

    def __init__(self, places: list[Place]) -> None:
        self.skips = [False] * len(places)
        self.errs = [False] * len(places)
        self._found: dict[int, Definition] = {}
        for place in reversed(places):  # what can be skipped follows from the children
            if definition := self._define(place, kept=False):
                self._found[place.number] = definition
                self.skips[place.number] = may_skip(definition, self.skips_below(place))
                below = any(self.errs[child.number] for child in place.children)
                self.errs[place.number] = below or may_err(definition, self.skips_below(place))
        for place in places:  # and what is kept, from the parent
            for at in self._found[place.number].keeps if place.number in self._found else ():
                if definition := self._define(place.children[at], kept=True):
                    self._found[place.children[at].number] = definition

    def get(self, place: Place) -> Definition | None:
        return self._found.get(place.number)

    def skips_below(self, place: Place) -> list[bool]:
        return [self.skips[child.number] for child in place.children]

    def _define(self, place: Place, kept: bool) -> Definition | None:
        node, skips = place.node, self.skips_below(place)
        if isinstance(node, If | When):
            return composites.arms(test_count(node), skips)
        if isinstance(node, Selector | Sequence):
            node = Control(type(node).__name__.lower(), node.children)
        if not isinstance(node, Control):
            return None
        if node.kind == "unknown":
            origin = settings_of(node)["type"]
            for port, value in (pair for pair in node.ports if pair[1].startswith("{") and origin in _COUNTING):
                raise UnsupportedError(f'{origin} takes {port}="{value}" from the blackboard; write a number there')
            raise UnsupportedError(
                f"{origin or 'an unknown node'} is a control node whose behavior is not known. Say which node it "
                f"behaves like, as in --node {origin}=pass or --node {origin}=Sequence (nodes= in Python); "
                "in policy text, write that kind in place of 'unknown'"
            )
        if node.kind == "map" or node.kind in STATUS_MAPS:
            return decorators.mapped(node)
        if node.kind == "guard":
            return decorators.guard(node, kept)
        if node.kind == "rate":
            return decorators.rate(kept)
        with located(f"{node.kind} {name_of(node) or 'node'}"):
            return _BY_KIND[node.kind](settings_of(node), skips)
