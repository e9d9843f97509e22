"""The "dot" export: a Graphviz graph of a policy's tree.

An `if` is drawn as a chain of yes/no questions. Other nodes follow the notation of behavior trees: `?` for a
selector, `→` for a sequence, ellipses for conditions and boxes for actions.
"""

import textwrap
from collections import abc, deque
from dataclasses import replace
from typing import NamedTuple

import pydot

from xrl_rules.analysis.places import Place, places, type_of
from xrl_rules.analysis.size import count_text
from xrl_rules.exporters.fingerprint import stamp
from xrl_rules.exporters.node_views import leaf_caption, short_notes_text
from xrl_rules.ir.conditions import TRUE
from xrl_rules.ir.nodes import FAIL, Act, Check, Control, If, Leaf, Node, Selector, Sequence, Set, Task, When
from xrl_rules.ir.policy import Policy
from xrl_rules.language.printer import Printer

MAX_NODES = 48
MAX_CHILDREN = 12  # further children hang from an edge labelled "more"
LABEL_WIDTH = 32
LABEL_LINES = 12
LEGEND_WIDTH = 100
LEGEND_LINES = 24
SHORT_STAMP_LENGTH = 24  # the words of the stamp, and twelve digits of the hash
MARKED_TICKS = 4  # a node lists what happened to it in at most this many ticks

_FONT = {"fontname": "Helvetica", "fontsize": 11}
_FILLS = ("#dbeafe", "#dcfce7", "#fef3c7", "#fce7f3", "#ede9fe", "#cffafe", "#ffedd5", "#ecfccb", "#fee2e2", "#e2e8f0")
_TASK_FILL = "#e0e7ff"
_CHOICE_FILL = "#f1f5f9"
_LINE_COLOR = '"#475569"'
_HIGHLIGHT_COLOR = '"#dc2626"'
_SYMBOLS = {"sequence": "→", "selector": "?", "parallel": "⇉"}
_CONSTANT_CHECKS = {FAIL: "fail", Check(TRUE): "succeed"}

TickEvents = abc.Sequence[dict[int, str]]
"""For each tick of a counterexample, what happened to each node, by the node's number."""


def export(policy: Policy, max_nodes: int = MAX_NODES, ticks: TickEvents = ()) -> str:
    """Return the policy's tree as DOT text, with the nodes that took part in the counterexample `ticks` highlighted.

    To stay within `max_nodes`, each of the deepest subtrees is folded into one node that counts its rules.
    """
    return str(_Drawing(policy, ticks).draw(max_nodes).to_string())


class _PendingNode(NamedTuple):
    """A node that waits to be drawn, with the name of its `parent` in the graph and the label of the `edge` to it.

    An `if`, or a node with many children, is drawn in parts: this is the part from child `start` on. `place` is None
    for the two things that are drawn but are not in the tree: the test of a `when`, and the failure of an `if` that
    has no `else`.
    """

    node: Node
    place: Place | None
    start: int = 0
    parent: str | None = None
    edge: str = ""

    def span(self) -> range:
        """Return the numbers of the tree's nodes that are drawn here and below."""
        if self.place is None:
            return range(0)
        first = self.place.children[self.start] if self.start else self.place
        return range(first.number, self.place.end)


class _Appearance(NamedTuple):
    """The paragraphs of a node's label, and its Graphviz attributes."""

    paragraphs: list[str]
    attributes: dict[str, str]


class _Drawing:
    """Builds the graph of one policy."""

    def __init__(self, policy: Policy, ticks: TickEvents) -> None:
        self.policy = policy
        self.printer = Printer(policy)
        self.places = places(policy.root)
        self.ticks = ticks
        self.last_tick = ticks[-1] if ticks else {}
        self.graph = pydot.Dot("policy", graph_type="digraph", ordering="out", nodesep=0.25, ranksep=0.35, pad=0.2)
        self.graph.set_node_defaults(shape="box", margin='"0.12,0.06"', color=_LINE_COLOR, **_FONT)
        self.graph.set_edge_defaults(color=_LINE_COLOR, arrowsize=0.7, **_FONT)

    def draw(self, max_nodes: int) -> pydot.Dot:
        """Add the nodes breadth first, so that the deepest are those folded. A highlighted subtree is never folded."""
        self._add_legend()
        queue = deque([_PendingNode(self.policy.root, self.places[0])])
        count = 0
        while queue:
            pending = queue.popleft()
            name = f"n{count}"
            count += 1
            children = _children(pending, name)
            span = pending.span()
            highlighted = any(number in span for number in self.last_tick)
            overflows = count + len(queue) + len(children) > max_nodes
            if overflows and children and pending.parent and not highlighted:
                appearance = self._folded_appearance(span)
            else:
                appearance = self._appearance(pending)
                queue += children
            if pending.place and not pending.start:
                appearance = self._with_events(appearance, pending.place.number)
            self.graph.add_node(pydot.Node(name, None, label=_label(appearance.paragraphs), **appearance.attributes))
            if pending.parent:
                self._add_edge(pending.parent, name, pending.edge, highlighted)
        return self.graph

    def _add_legend(self) -> None:
        """Write above the tree the policy's name and hash, and what else decides the action, such as its forbids."""
        policy = self.policy
        full_stamp = stamp(policy)
        lines = [f"policy {policy.name}"] if policy.name else []
        lines.append(full_stamp[:SHORT_STAMP_LENGTH])
        lines += map(self.printer.forbid, policy.forbids)
        lines += self.printer.default()
        lines += self.printer.definitions()
        lines += self.printer.groups()
        label = _label(lines, width=LEGEND_WIDTH, max_lines=LEGEND_LINES, line_end=r"\l")
        self.graph.set_graph_defaults(label=label, comment=f'"{full_stamp}"', labelloc="t", labeljust="l", **_FONT)

    def _add_edge(self, parent: str, child: str, label: str, highlighted: bool) -> None:
        attributes = {"label": f'" {label}"'} if label else {}
        if highlighted:
            attributes |= {"color": _HIGHLIGHT_COLOR, "penwidth": "2"}
        self.graph.add_edge(pydot.Edge(parent, child, None, **attributes))

    def _folded_appearance(self, span: range) -> _Appearance:
        rules = sum(isinstance(place.node, Leaf) for place in self.places[span.start : span.stop])
        summary = count_text(rules, "rule") if rules else count_text(len(span), "node")
        return _Appearance([f"… {summary}"], {"style": "dashed"})

    def _appearance(self, pending: _PendingNode) -> _Appearance:
        node = pending.node
        match node:
            case If(arms):
                return _Appearance([self.printer.test(arms[pending.start].test)], {"style": "rounded"})
            case Check(test):
                return _Appearance([_CONSTANT_CHECKS.get(node) or self.printer.test(test)], {"shape": "ellipse"})
            case Task():
                has_own_name = node.name and node.name != node.type
                return _Appearance([str(node.name), node.type] if has_own_name else [node.type], _fill(_TASK_FILL))
            case Set():
                return _Appearance([self.printer.head(node)], {})
            case When():
                return _composite_appearance("sequence", None)
            case Sequence():
                return _composite_appearance("sequence", node.name)
            case Selector():
                return _composite_appearance("selector", node.name)
            case Control():
                return self._control_appearance(node)
        return self._leaf_appearance(node, pending.place)

    def _leaf_appearance(self, leaf: Leaf, place: Place | None) -> _Appearance:
        rule = f"rule {place.rules_before + 1}" if place else ""
        notes = short_notes_text(leaf.notes).strip(" ()").split(", ")
        color = _FILLS[leaf.action % len(_FILLS)] if isinstance(leaf, Act) else _CHOICE_FILL
        return _Appearance([leaf_caption(self.printer, leaf), rule, *notes], _fill(color))

    def _control_appearance(self, node: Control) -> _Appearance:
        symbol = _SYMBOLS.get(node.kind, node.kind)
        if ("memory", True) in node.settings:
            symbol += "*"  # as in the literature on behavior trees
        node_type = type_of(node) or ""
        title = node_type if node_type and node.kind == "pass" else f"{symbol} {node_type}"
        other_settings = tuple((key, value) for key, value in node.settings if key not in ("type", "memory"))
        paragraphs = [title, node.name or "", *self.printer.settings(replace(node, settings=other_settings))]
        is_decorator = len(node.children) == 1
        return _Appearance(paragraphs, {"shape": "hexagon" if is_decorator else "box", "margin": "0.04"})

    def _with_events(self, appearance: _Appearance, number: int) -> _Appearance:
        """Add what happened to a node in the counterexample, and outline the node if it took part in the last tick."""
        paragraphs, attributes = appearance
        if sum(map(len, self.ticks)) > 1:
            events = [f"tick {count}: {tick[number]}" for count, tick in enumerate(self.ticks, 1) if number in tick]
            paragraphs = paragraphs + events[-MARKED_TICKS:]
        if number in self.last_tick:
            attributes = attributes | {"color": _HIGHLIGHT_COLOR, "penwidth": "2.5"}
        return _Appearance(paragraphs, attributes)


def _children(pending: _PendingNode, name: str) -> list[_PendingNode]:
    """Return what is drawn directly below a node, which the graph calls `name`."""
    node, place, start, _, _ = pending
    if place is None:
        return []
    if isinstance(node, If):
        return _yes_and_no(node, place, start, name)
    children = []
    if isinstance(node, When):
        children.append(_PendingNode(Check(node.test), None, parent=name))
    stop = start + MAX_CHILDREN
    children += (_PendingNode(child.node, child, parent=name) for child in place.children[start:stop])
    if stop < len(place.children):
        children.append(_PendingNode(node, place, start=stop, parent=name, edge="more"))
    return children


def _yes_and_no(node: If, place: Place, arm: int, name: str) -> list[_PendingNode]:
    """Return the two nodes that the question of one arm of an `if` leads to."""
    body = place.children[arm]
    if arm + 1 < len(node.arms):
        no = _PendingNode(node, place, start=arm + 1)
    elif node.otherwise is not None:
        no = _PendingNode(node.otherwise, place.children[-1])
    else:
        no = _PendingNode(FAIL, None)
    return [_PendingNode(body.node, body, parent=name, edge="yes"), no._replace(parent=name, edge="no")]


def _composite_appearance(kind: str, name: str | None) -> _Appearance:
    return _Appearance([_SYMBOLS[kind], name or ""], {"fontsize": "11" if name else "16", "width": "0.5"})


def _fill(color: str) -> dict[str, str]:
    return {"style": "filled", "fillcolor": f'"{color}"'}


def _label(paragraphs: list[str], width: int = LABEL_WIDTH, max_lines: int = LABEL_LINES, line_end: str = r"\n") -> str:
    """Return the paragraphs, wrapped and cut short, as a quoted DOT string."""
    lines = [line for paragraph in paragraphs for line in textwrap.wrap(paragraph, width, break_on_hyphens=False)]
    if len(lines) > max_lines:
        lines = [*lines[: max_lines - 1], "…"]
    return '"' + "".join(_escape(line) + line_end for line in lines) + '"'


def _escape(text: str) -> str:
    """Keep Graphviz from reading escapes, entities and HTML in a user's text."""
    printable = "".join(character if character.isprintable() else "\ufffd" for character in text)
    return printable.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
