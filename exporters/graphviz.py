"""A Graphviz picture: yes/no questions for a decision tree, and `?`, `→`, ellipses and boxes for a behavior tree."""

import shutil
import subprocess
import textwrap
from collections import abc, deque
from dataclasses import replace
from typing import NamedTuple

import pydot

from xrl_rules.analysis.places import Place, places, type_of
from xrl_rules.analysis.size import counted
from xrl_rules.errors import LimitError, UnsupportedError, XrlError
from xrl_rules.exporters.fingerprint import stamp
from xrl_rules.ir.conditions import TRUE
from xrl_rules.ir.nodes import FAIL, Act, Check, Control, If, Leaf, Node, Selector, Sequence, Set, Task, When
from xrl_rules.ir.policy import Policy
from xrl_rules.language.printer import Printer, notes_text

MAX_NODES = 48
MOST_CHILDREN = 12
LABEL_WIDTH = 32
LABEL_LINES = 12
LEGEND_LINES = 24
SHORT_STAMP = 24  # the words, and twelve digits of the hash
TIMEOUT = 60
_FILLS = ("#dbeafe", "#dcfce7", "#fef3c7", "#fce7f3", "#ede9fe", "#cffafe", "#ffedd5", "#ecfccb", "#fee2e2", "#e2e8f0")
_ALARM = '"#dc2626"'
_SYMBOLS = {"sequence": "→", "selector": "?", "parallel": "⇉"}
MARKED_TICKS = 4

Ticks = abc.Sequence[dict[int, str]]
"""For each tick of a counterexample, what became of the nodes, by their place."""

_FONT = {"fontname": "Helvetica", "fontsize": 11}


def export(policy: Policy, max_nodes: int = MAX_NODES, ticks: Ticks = ()) -> str:
    """DOT text. Past `max_nodes`, the deepest subtrees are folded into a node that counts their rules."""
    return str(_Drawing(policy, max_nodes, ticks).graph.to_string())


def render(text: str, format: str) -> bytes:
    """DOT text as a picture, by the system's `dot`, or else by the one inside pygraphviz."""
    if dot := shutil.which("dot"):
        try:
            done = subprocess.run([dot, f"-T{format}"], input=text.encode(), capture_output=True, timeout=TIMEOUT)
        except subprocess.TimeoutExpired:
            raise LimitError(f"Graphviz took over {TIMEOUT} s; draw fewer nodes with --max-nodes") from None
        if done.returncode:
            raise XrlError(f"Graphviz failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout
    try:
        import pygraphviz
    except ImportError:
        raise UnsupportedError(
            f"{format.upper()} needs Graphviz: install it (apt install graphviz, brew install graphviz), "
            "or pip install pygraphviz. A .dot file needs neither"
        ) from None
    return bytes(pygraphviz.AGraph(string=text).draw(format=format, prog="dot"))


def _label(*paragraphs: str, width: int = LABEL_WIDTH, most: int = LABEL_LINES, end: str = r"\n") -> str:
    """Quoted for DOT, which would otherwise read escapes, entities and HTML in users' text."""
    lines = [line for paragraph in paragraphs for line in textwrap.wrap(paragraph, width, break_on_hyphens=False)]
    lines = lines if len(lines) <= most else [*lines[: most - 1], "…"]
    shown = ("".join(c if c.isprintable() else "\ufffd" for c in line) for line in lines)
    escaped = (line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in shown)
    return '"' + "".join(line + end for line in escaped) + '"'


class _Item(NamedTuple):
    """A node that waits to be drawn. A long chain or row is drawn in parts: this is the part from child `start` on.

    Without a place, it is the condition of a `when`, or the failure of an `if` without an `else`.
    """

    node: Node
    place: Place | None
    start: int = 0
    parent: str | None = None
    edge: str = ""

    def span(self) -> range:
        """The numbers of the places in it."""
        if self.place is None:
            return range(0)
        return range(self.place.children[self.start].number if self.start else self.place.number, self.place.end)


class _Drawing:
    def __init__(self, policy: Policy, max_nodes: int, ticks: Ticks) -> None:
        self.policy, self.printer, self.ticks, self.places = policy, Printer(policy), ticks, places(policy.root)
        self.graph = pydot.Dot("policy", graph_type="digraph", ordering="out", nodesep=0.25, ranksep=0.35, pad=0.2)
        self.graph.set_node_defaults(shape="box", margin='"0.12,0.06"', color='"#475569"', **_FONT)
        self.graph.set_edge_defaults(color='"#475569"', arrowsize=0.7, **_FONT)
        self._add_legend()
        waiting, count = deque([_Item(policy.root, self.places[0])]), 0
        while waiting:
            item, name = waiting.popleft(), f"n{count}"
            count += 1
            below, span = self._below(item, name), item.span()
            involved = any(number in span for tick in ticks[-1:] for number in tick)
            if item.parent and below and count + len(waiting) + len(below) > max_nodes and not involved:
                lines, style = [self._summary(span)], {"style": "dashed"}
            else:
                lines, style = self._look(item)
                waiting += below
            if item.place and not item.start:
                lines, style = self._marked(item.place.number, lines, style)
            self.graph.add_node(pydot.Node(name, None, label=_label(*lines), **style))
            if item.parent:
                extra = {"label": f'" {item.edge}"'} if item.edge else {}
                extra |= {"color": _ALARM, "penwidth": "2"} if involved else {}
                self.graph.add_edge(pydot.Edge(item.parent, name, None, **extra))

    def _below(self, item: _Item, name: str) -> list[_Item]:
        node, place, start = item.node, item.place, item.start
        if place is None:
            return []
        if isinstance(node, If):
            yes, *others = place.children[start : start + 2]
            if start + 1 < len(node.arms):
                no = _Item(node, place, start + 1, name, "no")
            else:
                no = _Item(others[0].node, others[0], 0, name, "no") if others else _Item(FAIL, None, 0, name, "no")
            return [_Item(yes.node, yes, 0, name, "yes"), no]
        stop = start + MOST_CHILDREN
        below = [_Item(child.node, child, 0, name) for child in place.children[start:stop]]
        below += [_Item(node, place, stop, name, "more")] * (stop < len(place.children))
        return [_Item(Check(node.test), None, 0, name), *below] if isinstance(node, When) else below

    def _summary(self, span: range) -> str:
        rules = sum(isinstance(place.node, Leaf) for place in self.places[span.start : span.stop])
        return f"… {counted(rules, 'rule') if rules else counted(len(span), 'node')}"

    def _look(self, item: _Item) -> tuple[list[str], dict[str, str]]:
        printer = self.printer
        match node := item.node:
            case If(arms):
                return [printer.test(arms[item.start].test)], {"style": "rounded"}
            case Check(test):
                return [{FAIL: "fail", Check(TRUE): "succeed"}.get(node) or printer.test(test)], {"shape": "ellipse"}
            case Task():
                return list(dict.fromkeys([node.name or node.type, node.type])), _filled("#e0e7ff")
            case Set():
                return [printer.head(node)], {}
            case When() | Selector() | Sequence():
                name = None if isinstance(node, When) else node.name
                return ["?" if isinstance(node, Selector) else "→", name or ""], {
                    "fontsize": "11" if name else "16",
                    "width": "0.5",
                }
            case Control():
                return self._control(node), {"shape": "box" if len(node.children) != 1 else "hexagon", "margin": "0.04"}
        notes = notes_text(node.notes and replace(node.notes, shares=())).strip(" ()").split(", ")
        unnamed = isinstance(node, Act) and not isinstance(self.policy.actions[node.action], str)
        rule = f"rule {item.place.rules_before + 1}" if item.place else ""
        fill = _FILLS[node.action % len(_FILLS)] if isinstance(node, Act) else "#f1f5f9"
        return ["action = " * unnamed + printer.leaf(node), rule, *notes], _filled(fill)

    def _control(self, node: Control) -> list[str]:
        """A star marks memory, as in the literature."""
        origin, memory = type_of(node), ("memory", True) in node.settings
        rest = replace(node, settings=tuple(pair for pair in node.settings if pair[0] not in ("type", "memory")))
        symbol = _SYMBOLS.get(node.kind, node.kind) + "*" * memory
        title = origin if origin and node.kind == "pass" else f"{symbol} {origin or ''}"
        return [title, node.name or "", *self.printer.settings(rest)]

    def _marked(self, number: int, lines: list[str], style: dict[str, str]) -> tuple[list[str], dict[str, str]]:
        """What became of the node in each of the last few ticks. Those in the very last are outlined."""
        seen = [(at + 1, tick[number]) for at, tick in enumerate(self.ticks) if number in tick][-MARKED_TICKS:]
        marks = [f"tick {at}: {what}" for at, what in seen] if sum(map(len, self.ticks)) > 1 else []
        last = self.ticks and number in self.ticks[-1]
        return [*lines, *marks], style | ({"color": _ALARM, "penwidth": "2.5"} if last else {})

    def _add_legend(self) -> None:
        """What else decides the action, written above the tree."""
        policy, printer = self.policy, self.printer
        hashed = stamp(policy)
        lines = [*([f"policy {policy.name}"] if policy.name else []), hashed[:SHORT_STAMP]]
        lines += [*map(printer.forbid, policy.forbids), *printer.default(), *map(printer.define, policy.defines)]
        lines += printer.groups()
        label = _label(*lines, width=100, most=LEGEND_LINES, end=r"\l")
        self.graph.set_graph_defaults(label=label, comment=f'"{hashed}"', labelloc="t", labeljust="l", **_FONT)


def _filled(colour: str) -> dict[str, str]:
    return {"style": "filled", "fillcolor": f'"{colour}"'}
