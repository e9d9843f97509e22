"""Nodes by their place in the tree. One node may stand in several places, and each place has its own state."""

from dataclasses import dataclass, field

from xrl_rules.errors import XrlError, did_you_mean
from xrl_rules.ir.conditions import Happened
from xrl_rules.ir.nodes import Control, If, Leaf, Node, Selector, Sequence, Task, branches, children


@dataclass(slots=True, eq=False)
class Place:
    """Places are numbered in reading order. `end` is the number after the last one below this."""

    number: int
    node: Node
    parent: "Place | None"
    rules_before: int
    children: list["Place"] = field(default_factory=list)
    end: int = 0

    def path(self) -> list[str]:
        """The names from the root down to here."""
        return [*(self.parent.path() if self.parent else ()), *filter(None, [name_of(self.node)])]


def places(root: Node) -> list[Place]:
    found: list[Place] = []
    pending: list[tuple[Node, Place | None]] = [(root, None)]
    rules = 0
    while pending:
        node, parent = pending.pop()
        found.append(place := Place(len(found), node, parent, rules))
        rules += isinstance(node, Leaf)
        if parent:
            parent.children.append(place)
        pending += ((child, place) for child in reversed(branches(node) if isinstance(node, If) else children(node)))
    for place in reversed(found):
        place.end = place.children[-1].end if place.children else place.number + 1
    return found


def type_of(node: Node) -> str | None:
    if isinstance(node, Control):
        return str(dict(node.settings).get("type", "")) or None
    return node.type if isinstance(node, Task) else None


def name_of(node: Node) -> str | None:
    """A node's own name; else its type, if it has one."""
    return (node.name if isinstance(node, Task | Control | Selector | Sequence) else None) or type_of(node)


def meant(everywhere: list[Place], event: Happened) -> list[Place]:
    """The places that a name in a spec stands for: `Name`, `Outer/Name`, or `Name/2` for the second of that name."""
    if isinstance(event.node, int):
        return [everywhere[event.node]]
    name = event.node
    typed = [place for place in everywhere if type_of(place.node) == name]
    found = (typed if event.every else None) or _named(everywhere, name) or typed
    start, _, number = name.rpartition("/")
    if not found and number.isdecimal() and len(number) < 9 and int(number):
        found = _named(everywhere, start)[int(number) - 1 : int(number)]
    if not found:
        known = dict.fromkeys(filter(None, (name_of(place.node) for place in everywhere)))
        hint = did_you_mean(name, known) or "the names are " + (", ".join(list(known)[:20]) or "none")
        raise XrlError(f"no node is called '{name}'; {hint}")
    if len(found) > 1 and not event.every:
        options = ", ".join(qualified(everywhere, place) for place in found[:10])
        raise XrlError(f"{len(found)} nodes are called '{name}'. Write one of {options}; or any({name}) for all")
    return [_with_guard(place) for place in found] if event.event in ("succeeded", "failed") else found


def _with_guard(place: Place) -> Place:
    """A guard can give a status in its node's stead. A task's outcome, though, is only ever the task's own."""
    parent = place.parent
    guarded = parent and isinstance(parent.node, Control) and parent.node.kind == "guard" and not name_of(parent.node)
    return parent if parent and guarded and not isinstance(place.node, Task) else place


def _named(everywhere: list[Place], name: str) -> list[Place]:
    ending = (place for place in everywhere if (own := name_of(place.node)) and name.endswith(own))
    return [place for place in ending if ("/" + "/".join(place.path())).endswith("/" + name)]


def qualified(everywhere: list[Place], place: Place) -> str:
    """The shortest name that picks out this named place."""
    path = place.path()
    for start in reversed(range(len(path))):
        if _named(everywhere, "/".join(path[start:])) == [place]:
            return "/".join(path[start:])
    return f"{path[-1]}/{_named(everywhere, path[-1]).index(place) + 1}"
