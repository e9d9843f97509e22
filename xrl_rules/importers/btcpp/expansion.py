"""Measuring a tree before its subtrees are expanded, so that a small file cannot expand without end."""

from collections.abc import Mapping
from xml.etree.ElementTree import Element

from xrl_rules.files import MAX_TEXT_BYTES
from xrl_rules.importers.btcpp.document import Document
from xrl_rules.importers.btcpp.tags import SUBTREES
from xrl_rules.ir.policy import MAX_NESTING, MAX_NODES
from xrl_rules.language.limits import TOO_DEEP


def require_within_limits(document: Document, trees: Mapping[str, Element], main: str) -> None:
    """Raise `XrlError` if the main tree would be too large or too deep once expanded, or if a subtree uses itself."""
    subtree_sizes: dict[str, tuple[int, int] | None] = {}  # None while the subtree is being measured

    def measure(element: Element, depth: int) -> tuple[int, int]:
        """Count the nodes that an element expands to, and the characters in their attributes."""
        if depth > MAX_NESTING + 1:
            raise document.error(element, TOO_DEEP)
        nodes = 1
        characters = sum(map(len, element.attrib.values()))
        if element.tag in SUBTREES and element.get("ID", "") in trees:
            nodes, subtree_characters = measure_subtree(element, depth)
            characters += subtree_characters
        for child in element:
            child_nodes, child_characters = measure(child, depth + 1)
            nodes += child_nodes
            characters += child_characters
        return nodes, characters

    def measure_subtree(use: Element, depth: int) -> tuple[int, int]:
        name = use.get("ID", "")
        if name not in subtree_sizes:
            subtree_sizes[name] = None
            subtree_sizes[name] = measure(trees[name], depth)
        size = subtree_sizes[name]
        if size is None:
            raise document.error(use, f"the subtree '{name}' uses itself")
        return size

    nodes, characters = measure(trees[main], 0)
    if nodes > MAX_NODES or characters > MAX_TEXT_BYTES:
        limit = f"{MAX_NODES:,} nodes" if nodes > MAX_NODES else "200 MB of text"
        raise document.error(trees[main], f"with its subtrees expanded it has over {limit}")
