"""The size of a tree with its subtrees expanded. It is found first, so that a small file cannot expand without end."""

from collections.abc import Mapping
from xml.etree.ElementTree import Element

from xrl_rules.files import MAX_TEXT_BYTES
from xrl_rules.importers.btcpp.document import Document
from xrl_rules.importers.btcpp.tags import SUBTREES
from xrl_rules.ir.policy import MAX_NESTING, MAX_NODES
from xrl_rules.language.lexer import TOO_DEEP


def require_within_limits(document: Document, trees: Mapping[str, Element], main: str) -> None:
    sizes: dict[str, tuple[int, int] | None] = {}

    def size(element: Element, depth: int) -> tuple[int, int]:
        """The nodes, and the characters in their attributes."""
        if depth > MAX_NESTING + 1:
            raise document.error(element, TOO_DEEP)
        nodes, characters = 1, sum(map(len, element.attrib.values()))
        if element.tag in SUBTREES and (name := element.get("ID", "")) in trees:
            if name not in sizes:
                sizes[name] = None
                sizes[name] = size(trees[name], depth)
            if (known := sizes[name]) is None:
                raise document.error(element, f"the subtree '{name}' uses itself")
            nodes, characters = known[0], known[1] + characters
        for more_nodes, more_characters in [size(child, depth + 1) for child in element]:
            nodes, characters = nodes + more_nodes, characters + more_characters
        return nodes, characters

    nodes, characters = size(trees[main], 0)
    if nodes > MAX_NODES or characters > MAX_TEXT_BYTES:
        what = f"{MAX_NODES:,} nodes" if nodes > MAX_NODES else "200 MB of text"
        raise document.error(trees[main], f"with its subtrees expanded it has over {what}")
