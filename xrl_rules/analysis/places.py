"""Nodes by their place in the tree. One node may stand in several places, and each place has its own state."""

from dataclasses import dataclass, field

from xrl_rules.errors import XrlError, did_you_mean
from xrl_rules.ir.conditions import Happened
from xrl_rules.ir.nodes import Control, If, Leaf, Node, Selector, Sequence, Task, branches, children


@dataclass(slots=True, eq=False)
class Place:
    """One occurrence of a node in a tree.

    Places are numbered in reading order, so those below this one have the numbers from `number + 1` up to, but not
    including, `end`. `rules_before` is the number of leaves that emit an action and come before this place.
    """

    number: int
    node: Node
    parent: "Place | None"
    rules_before: int
    children: list["Place"] = field(default_factory=list)
    end: int = 0

    def path(self) -> list[str]:
        """The names of the nodes from the root down to this one. A node without a name is left out."""
        names = self.parent.path() if self.parent else []
        name = name_of(self.node)
        if name:
            names.append(name)
        return names


def places(root: Node) -> list[Place]:
    """Every place in a tree, in reading order. The arms of an `if` have none: what they lead to is its children."""
    found: list[Place] = []
    pending: list[tuple[Node, Place | None]] = [(root, None)]
    rules = 0
    while pending:
        node, parent = pending.pop()
        place = Place(len(found), node, parent, rules_before=rules)
        found.append(place)
        if parent:
            parent.children.append(place)
        if isinstance(node, Leaf):
            rules += 1
        below = branches(node) if isinstance(node, If) else children(node)
        pending += ((child, place) for child in reversed(below))
    for place in reversed(found):
        place.end = place.children[-1].end if place.children else place.number + 1
    return found


def type_of(node: Node) -> str | None:
    """The type of a task, the name of a used subtree, or the type that a control node had in another tool; or None."""
    if isinstance(node, Control):
        return str(dict(node.settings).get("type", "")) or None
    return node.type if isinstance(node, Task) else None


def name_of(node: Node) -> str | None:
    """What a spec calls a node: the name that it was given, or else its type. It is None if the node has neither."""
    if isinstance(node, Task | Control | Selector | Sequence) and node.name:
        return node.name
    return type_of(node)


def resolve_event(all_places: list[Place], event: Happened) -> list[Place]:
    """The places that an event such as `ticked(Name)` is about.

    The node is written as `Name`, as `Outer/Name`, or as `Name/2` for the second of that name. Raises `XrlError` if
    no node matches, or if several do and the event does not say `any(Name)`.
    """
    if isinstance(event.node, int):
        return [all_places[event.node]]
    name = event.node
    found = _matching_places(all_places, name, prefer_type=event.every)
    if not found:
        known = list(dict.fromkeys(filter(None, (name_of(place.node) for place in all_places))))
        hint = did_you_mean(name, known) or "the names are " + (", ".join(known[:20]) or "none")
        raise XrlError(f"no node is called '{name}'; {hint}")
    if len(found) > 1 and not event.every:
        options = ", ".join(qualified_name(all_places, place) for place in found[:10])
        raise XrlError(f"{len(found)} nodes are called '{name}'. Write one of {options}; or any({name}) for all")
    if event.event in ("succeeded", "failed"):
        return [_place_of_status(place) for place in found]
    return found


def qualified_name(all_places: list[Place], place: Place) -> str:
    """The shortest name by which a spec can pick out a named place: `Name`, `Outer/Name` or `Name/2`."""
    path = place.path()
    for start in reversed(range(len(path))):
        name = "/".join(path[start:])
        if _places_named(all_places, name) == [place]:
            return name
    number = _places_named(all_places, path[-1]).index(place) + 1
    return f"{path[-1]}/{number}"


def _matching_places(all_places: list[Place], name: str, prefer_type: bool) -> list[Place]:
    """The places with this name or this type; or, for `Name/2`, the second place called `Name`."""
    of_type = [place for place in all_places if type_of(place.node) == name]
    if prefer_type and of_type:
        return of_type
    found = _places_named(all_places, name) or of_type
    stem, _, digits = name.rpartition("/")
    number = int(digits) if digits.isdecimal() and len(digits) < 9 else 0
    if not found and number > 0:
        return _places_named(all_places, stem)[number - 1 : number]
    return found


def _places_named(all_places: list[Place], name: str) -> list[Place]:
    """The named places whose path ends with `name`, which may have several parts, as `Outer/Name` has."""
    found = []
    for place in all_places:
        own_name = name_of(place.node)
        if own_name and name.endswith(own_name) and ("/" + "/".join(place.path())).endswith("/" + name):
            found.append(place)
    return found


def _place_of_status(place: Place) -> Place:
    """The place that gives a node's status: the unnamed guard around it, if it has one, as that can answer for it.

    The outcome of a task, though, is only ever the task's own.
    """
    parent = place.parent
    if parent is None or isinstance(place.node, Task):
        return place
    is_guard = isinstance(parent.node, Control) and parent.node.kind == "guard"
    return parent if is_guard and not name_of(parent.node) else place
