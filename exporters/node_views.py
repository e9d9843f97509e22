"""The ways of presenting a single node that several exports and the report share."""

from dataclasses import replace

from xrl_rules.ir.nodes import Act, Control, Leaf, Node, Notes, Selector, Sequence
from xrl_rules.language.printer import Printer, notes_text


def node_kind(node: Node) -> str:
    """Return the word for a node's kind, such as "selector", "if" or "retry"."""
    return node.kind if isinstance(node, Control) else type(node).__name__.lower()


def as_control(node: Control | Selector | Sequence) -> Control:
    """Return a plain selector or sequence as the control node that means the same. A control node is returned as is."""
    if isinstance(node, Control):
        return node
    return Control(node_kind(node), node.children, name=node.name)


def leaf_caption(printer: Printer, leaf: Leaf) -> str:
    """Return a leaf's text for display. An action that is a number or a bool, not a name, reads `action = 3`."""
    text = printer.leaf(leaf)
    if isinstance(leaf, Act) and not isinstance(printer.policy.actions[leaf.action], str):
        return f"action = {text}"
    return text


def short_notes_text(notes: Notes | None) -> str:
    """Return a leaf's support and purity as the policy language writes them, without the share of each action."""
    return notes_text(replace(notes, shares=())) if notes else ""
