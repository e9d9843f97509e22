"""A Graphviz picture: yes/no questions for a decision tree, and `?`, `→`, ellipses and boxes for a behavior tree."""

import shutil
import subprocess
import textwrap
from collections import deque
from dataclasses import replace
from typing import NamedTuple

import pydot

from xrl_rules.errors import LimitError, UnsupportedError, XrlError
from xrl_rules.ir.nodes import FAIL, Act, Check, If, Leaf, Node, Selector, Sequence, When, leaves
from xrl_rules.ir.policy import Policy
from xrl_rules.ir.size import counted
from xrl_rules.language.printer import Printer, notes_text

MAX_NODES = 48
MOST_CHILDREN = 12
LABEL_WIDTH = 32
LABEL_LINES = 12
LEGEND_LINES = 24
TIMEOUT = 60
_FILLS = ("#dbeafe", "#dcfce7", "#fef3c7", "#fce7f3", "#ede9fe", "#cffafe", "#ffedd5", "#ecfccb", "#fee2e2", "#e2e8f0")
_FONT = {"fontname": "Helvetica", "fontsize": 11}


def export(policy: Policy, max_nodes: int = MAX_NODES) -> str:
    """DOT text. Past `max_nodes`, the deepest subtrees are folded into a node that counts their rules."""
    return str(_Drawing(policy, max_nodes).graph.to_string())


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
    """A node that waits to be drawn. Its first leaf is rule number `rule`."""

    node: Node
    rule: int
    parent: str | None = None
    edge: str = ""


class _Drawing:
    def __init__(self, policy: Policy, max_nodes: int) -> None:
        self.policy, self.printer = policy, Printer(policy)
        self.graph = pydot.Dot("policy", graph_type="digraph", ordering="out", nodesep=0.25, ranksep=0.35, pad=0.2)
        self.graph.set_node_defaults(shape="box", margin='"0.12,0.06"', color='"#475569"', **_FONT)
        self.graph.set_edge_defaults(color='"#475569"', arrowsize=0.7, **_FONT)
        self._add_legend()
        waiting, count = deque([_Item(policy.root, 1)]), 0
        while waiting:
            item, name = waiting.popleft(), f"n{count}"
            count += 1
            below = self._below(item, name)
            if item.parent and below and count + len(waiting) + len(below) > max_nodes:
                style = {"label": _label(f"… {counted(len(leaves(item.node)), 'rule')}"), "style": "dashed"}
            else:
                style = self._style(item.node)
                waiting += below
            if isinstance(item.node, Leaf):
                style["label"] = self._leaf_label(item.node, item.rule)
            self.graph.add_node(pydot.Node(name, None, **style))
            if item.parent:
                self.graph.add_edge(
                    pydot.Edge(item.parent, name, None, **({"label": f'" {item.edge}"'} if item.edge else {}))
                )

    def _below(self, item: _Item, name: str) -> list[_Item]:
        nodes: list[tuple[Node, str]] = []
        match item.node:
            case If((arm, *arms), otherwise):
                nodes = [(arm.child, "yes"), (If(tuple(arms), otherwise) if arms else otherwise or FAIL, "no")]
            case When(test, child):
                nodes = [(Check(test), ""), (child, "")]
            case Selector(children) | Sequence(children):
                nodes = [(child, "") for child in children[:MOST_CHILDREN]]
                if rest := children[MOST_CHILDREN:]:  # these go on one level down, which means the same
                    nodes.append((rest[0] if len(rest) == 1 else type(item.node)(rest), ""))
        below, rule = [], item.rule
        for at, (node, edge) in enumerate(nodes):
            rule += len(leaves(nodes[at - 1][0])) if at else 0
            below.append(_Item(node, rule, name, edge))
        return below

    def _style(self, node: Node) -> dict[str, str]:
        match node:
            case If((arm, *_)):
                return {"label": _label(self.printer.test(arm.test)), "style": "rounded"}
            case Check(test):
                return {"label": _label("fail" if node == FAIL else self.printer.test(test)), "shape": "ellipse"}
            case When() | Selector() | Sequence():
                name = None if isinstance(node, When) else node.name
                label = _label("?" if isinstance(node, Selector) else "→", name or "")
                return {"label": label, "fontsize": "12" if name else "16", "width": "0.5"}
        fill = _FILLS[node.action % len(_FILLS)] if isinstance(node, Act) else "#f1f5f9"
        return {"style": "filled", "fillcolor": f'"{fill}"'}

    def _leaf_label(self, leaf: Leaf, rule: int) -> str:
        notes = notes_text(leaf.notes and replace(leaf.notes, shares=())).strip(" ()").split(", ")
        unnamed = isinstance(leaf, Act) and not isinstance(self.policy.actions[leaf.action], str)
        return _label("action = " * unnamed + self.printer.leaf(leaf), f"rule {rule}", *notes)

    def _add_legend(self) -> None:
        """What else decides the action, written above the tree."""
        policy, printer = self.policy, self.printer
        lines = [f"policy {policy.name}"] if policy.name else []
        lines += [*map(printer.forbid, policy.forbids), *printer.default(), *map(printer.define, policy.defines)]
        lines += printer.groups()
        if lines:
            label = _label(*lines, width=100, most=LEGEND_LINES, end=r"\l")
            self.graph.set_graph_defaults(label=label, labelloc="t", labeljust="l", **_FONT)
