"""The main tree with its subtrees expanded: each use of an element, with the blackboard that it sees there."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from xrl_rules.errors import XrlError, did_you_mean, located
from xrl_rules.importers.btcpp import tags
from xrl_rules.importers.btcpp.blackboards import Blackboard, private_prefix
from xrl_rules.importers.btcpp.document import Document, tag_of
from xrl_rules.importers.btcpp.expansion import require_within_limits
from xrl_rules.importers.btcpp.models import Models
from xrl_rules.importers.btcpp.syntax import Expression, Parser, Statement
from xrl_rules.ir.policy import MAX_NESTING
from xrl_rules.language.lexer import TOO_DEEP

_BY_LOWER_CASE = {tag.lower(): tag for tag in tags.BUILT_IN}
_GUARDS = {port.lower()[1:]: port for port in (*tags.CONDITIONS, *tags.SCRIPTS)}


@dataclass(slots=True)
class Site:
    """`guards` are the pre- and postconditions, and `ports` the other attributes.

    `control` is the known control node that it is, or behaves like. A subtree has the one child that is its body.
    `conditions` and `scripts` have the parsed code of those attributes that hold some.
    """

    place: str
    tag: str
    name: str | None
    ports: dict[str, str]
    guards: dict[str, str]
    blackboard: Blackboard
    control: tags.Tag | None = None
    children: Sequence["Site"] = ()
    conditions: dict[str, Expression] = field(default_factory=dict)
    scripts: dict[str, list[Statement]] = field(default_factory=dict)

    def top_down(self) -> Iterator["Site"]:
        """In the order in which the library makes the nodes."""
        pending = [self]
        while pending:
            yield (site := pending.pop())
            pending += reversed(site.children)

    def bottom_up(self) -> list["Site"]:
        """Each site after its children."""
        found, pending = [], [self]
        while pending:
            found.append(site := pending.pop())
            pending += site.children
        return found[::-1]

    def key(self, port: str) -> str | None:
        """The key that a port reads, unless it holds a constant."""
        return self.blackboard.port_key(port, self.ports.get(port, ""))


class Expander:
    """`likes` says which known node each custom one behaves like."""

    def __init__(
        self, document: Document, models: Models, dialect: str, likes: Mapping[str, str], constants: Mapping[str, float]
    ) -> None:
        self.constants = constants
        self.document, self.models, self.likes, self.version = document, models, likes, tags.VERSION[dialect]
        self.trees = dict(document.trees[::-1] if self.version == 3 else document.trees)  # of two, 3 takes the first
        self.controls = {tag.name: tag for tag in tags.TAGS if dialect in tag.dialects}
        self.uses: Counter[str] = Counter()
        for tag, like in likes.items():
            if like != "pass" and like not in self.controls:
                advice = did_you_mean(like, ["pass", *self.controls]) or "try pass"
                raise XrlError(f"--node {tag}={like}: {dialect} has no {like}; {advice}")

    def main(self, chosen: str | None) -> tuple[str, Site]:
        """The name of the main tree, and its root."""
        name = chosen or self.document.root.get("main_tree_to_execute")
        if name is None and len(self.trees) == 1:
            name = next(iter(self.trees))
        if name not in self.trees:
            cause = f"there is no tree '{name}'" if name else "it names no main tree"
            raise self.document.error(self.document.root, f"{cause}; choose with --tree among: {', '.join(self.trees)}")
        require_within_limits(self.document, self.trees, name)
        return name, self._tree(name, Blackboard(self.version), 0)

    def _tree(self, name: str, blackboard: Blackboard, depth: int) -> Site:
        if len(element := self.trees[name]) != 1:
            raise self.document.error(element, f"a BehaviorTree has exactly one child, not {len(element)}")
        return self._site(element[0], blackboard, depth)

    def _site(self, element: Element, blackboard: Blackboard, depth: int) -> Site:
        tag, ports = tag_of(element), dict(element.attrib)
        if element.tag in tags.WRAPPERS:
            ports.pop("ID", None)
        guards = {port: ports.pop(port) for port in _GUARDS.values() if port in ports}
        name, place = ports.pop("name", None) or None, f"{self.document.places[element]}: <{tag or element.tag}>"
        site = Site(place, tag, name, ports, guards, blackboard)
        depth += 1 + bool(guards)
        if depth + _levels_below(site) > MAX_NESTING + 1:
            raise self.document.error(element, TOO_DEEP)
        site.control = self.controls.get(self.likes.get(tag, tag)) if len(element) else None
        with located(place):
            self._check(site, has_children=len(element) > 0)
            if ports or guards:
                self._parse(site)
        if tag in tags.SUBTREES:
            used, given = ports["ID"], tuple((port, value) for port, value in ports.items() if port != "ID")
            inner = blackboard.below(private_prefix(used, self.uses), tag, given, self.models.defaults(used))
            site.children = [self._tree(used, inner, depth)]
        elif len(element):
            site.children = [self._site(child, blackboard, depth) for child in element]
        return site

    def _parse(self, site: Site) -> None:
        parser = Parser(site.blackboard.key, self.constants)
        if site.tag == "Script" and "code" in site.ports:
            site.scripts["code"] = parser.script(site.ports["code"])
        elif site.tag == "ScriptCondition" and "code" in site.ports:
            site.conditions["code"] = parser.condition(site.ports["code"])
        elif site.control and site.control.kind == "precondition" and "if" in site.ports:
            site.conditions["if"] = parser.condition(site.ports["if"])
        for port, code in site.guards.items():
            with located(port):
                if port in tags.CONDITIONS:
                    site.conditions[port] = parser.condition(code)
                else:
                    site.scripts[port] = parser.script(code)

    def _check(self, site: Site, has_children: bool) -> None:
        tag = site.tag
        if not tag:
            raise XrlError("it needs an ID")
        if has_children and (known := _BY_LOWER_CASE.get(tag.lower(), tag)) != tag and tag not in self.likes:
            raise XrlError(f"tags are case-sensitive; did you mean <{known}>?")
        for port in site.ports:
            if (meant := _GUARDS.get(port.lower().lstrip("_"))) and (port[0] == "_" or not port[1:].islower()):
                raise XrlError(f"it has no attribute {port}; did you mean {meant}?")
        if self.version == 3 and site.guards:
            raise XrlError(f"{next(iter(site.guards))}: version 3 has no pre- and postconditions")
        if has_children and tag in tags.LEAVES:
            raise XrlError("it takes no children")
        if tag in tags.SUBTREES and (used := site.ports.get("ID", "")) not in self.trees:
            raise XrlError(f"there is no tree '{used}'; {did_you_mean(used, self.trees)}".strip("; "))
        if (self.version, tag) == (4, "SubTreePlus"):
            raise XrlError("version 4 has no SubTreePlus")
        if self.version == 3 and tag in tags.SCRIPT_LEAVES:
            raise XrlError("version 3 has no scripts")
        if not has_children and tag in self.trees and tag not in tags.BUILT_IN:
            raise XrlError(f'to use this tree, write <SubTree ID="{tag}"/>')


def _levels_below(site: Site) -> int:
    """A leaf with a name or a remark gets a node around it, and a BlackboardCheck gets nodes for a mismatch."""
    is_wrapped = site.name or site.tag == "SetBlackboard" or any(port[0] == "_" for port in site.ports)
    return 2 if site.tag in tags.CHECKS else int(site.tag in tags.LEAVES and bool(is_wrapped))
