"""Expanding the subtrees of the main tree, which gives a tree of sites.

A site is one occurrence of an XML element in the expanded tree. An element in a subtree that is used twice has two
sites, and each sees a blackboard of its own.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from xrl_rules.errors import XrlError, did_you_mean, errors_at
from xrl_rules.importers.btcpp import tags
from xrl_rules.importers.btcpp.blackboards import Blackboard, private_prefix
from xrl_rules.importers.btcpp.document import Document, tag_of
from xrl_rules.importers.btcpp.expansion import require_within_limits
from xrl_rules.importers.btcpp.models import NodeModels
from xrl_rules.importers.btcpp.syntax import Expression, ScriptParser, Statement
from xrl_rules.ir.nodes import Ports
from xrl_rules.ir.policy import MAX_NESTING
from xrl_rules.language.limits import TOO_DEEP

_GUARDS = (*tags.CONDITIONS, *tags.SCRIPTS)
# These two tables find the intended name behind a wrong case or a forgotten underscore.
_TAGS_BY_LOWER_CASE = {tag.lower(): tag for tag in tags.BUILT_IN}
_GUARDS_BY_BARE_NAME = {guard.lower().removeprefix("_"): guard for guard in _GUARDS}


@dataclass(slots=True)
class Site:
    """One occurrence of an XML element in the expanded tree, with the blackboard that it sees there."""

    place: str  # the file, line and tag, for error messages
    tag: str
    name: str | None
    ports: dict[str, str]  # the attributes, apart from the name and the guards
    guards: dict[str, str]  # the pre- and postconditions, such as `_skipIf`
    blackboard: Blackboard
    control: tags.Tag | None = None  # the known control node that it is, or behaves like
    children: Sequence["Site"] = ()  # a subtree has one child, its body
    conditions: dict[str, Expression] = field(default_factory=dict)  # parsed, by attribute
    scripts: dict[str, list[Statement]] = field(default_factory=dict)  # parsed, by attribute

    def preorder(self) -> Iterator["Site"]:
        """Yield this site and all below it, each before its children. The library creates nodes in this order."""
        pending = [self]
        while pending:
            site = pending.pop()
            yield site
            pending += reversed(site.children)

    def postorder(self) -> list["Site"]:
        """List this site and all below it, each after its children."""
        sites = []
        pending = [self]
        while pending:
            site = pending.pop()
            sites.append(site)
            pending += site.children
        return sites[::-1]

    def key(self, port: str) -> str | None:
        """Return the blackboard key that a port refers to, or None if the port holds a constant or is absent."""
        return self.blackboard.port_key(port, self.ports.get(port, ""))

    def keys_and_constants(self, *ports: str) -> tuple[list[str], list[str]]:
        """Return the keys that these ports refer to, and the texts of those of them that hold a constant."""
        keys = []
        constants = []
        for port in ports:
            if key := self.key(port):
                keys.append(key)
            elif port in self.ports:
                constants.append(self.ports[port])
        return keys, constants

    def check_ports(self, *required: str, optional: Collection[str] = ()) -> Ports:
        """Raise `XrlError` if a required port is absent or an unknown one is present, and return the remarks.

        A remark is any other attribute that starts with an underscore, such as Groot's `_description`.
        """
        known = (*required, *optional)
        remarks = []
        for port, value in self.ports.items():
            if port in known:
                continue
            if not port.startswith("_"):
                advice = did_you_mean(port, known) or f"it has {', '.join(known) or 'none'}"
                raise XrlError(f"it has no port {port} here; {advice}")
            remarks.append((port, value))
        absent = [port for port in required if port not in self.ports]
        if absent:
            raise XrlError(f"it needs the port {absent[0]}")
        return tuple(remarks)


class SubtreeExpander:
    """Builds the sites of a document in one dialect, checking each element and parsing its scripts on the way.

    `behaves_like` maps a custom tag to the known control node that it behaves like, or to "pass". `constants` gives the
    values of enumerations in scripts. `trees` has the document's trees by ID.
    """

    def __init__(
        self,
        document: Document,
        models: NodeModels,
        dialect: str,
        *,
        behaves_like: Mapping[str, str],
        constants: Mapping[str, float],
    ) -> None:
        self._document = document
        self._models = models
        self._behaves_like = behaves_like
        self._constants = constants
        self._version = tags.VERSION[dialect]
        self._controls = {tag.name: tag for tag in tags.TAGS if dialect in tag.dialects}
        self._subtree_uses: Counter[str] = Counter()
        # Of two trees with the same ID, version 3 takes the first and version 4 the last.
        self.trees = dict(document.trees[::-1] if self._version == 3 else document.trees)
        for tag, known in behaves_like.items():
            if known != "pass" and known not in self._controls:
                advice = did_you_mean(known, ["pass", *self._controls]) or "try pass"
                raise XrlError(f"--node {tag}={known}: {dialect} has no {known}; {advice}")

    def expand_main_tree(self, chosen: str | None) -> tuple[str, Site]:
        """Return the ID of the main tree and its root site.

        The main tree is the chosen one, or else the one that the file names, or else the file's only tree.
        """
        document = self._document
        name = chosen or document.root.get("main_tree_to_execute")
        if name is None and len(self.trees) == 1:
            name = next(iter(self.trees))
        if name not in self.trees:
            cause = f"there is no tree '{name}'" if name else "it names no main tree"
            raise document.error(document.root, f"{cause}; choose with --tree among: {', '.join(self.trees)}")
        require_within_limits(document, self.trees, name)
        return name, self._expand_tree(name, Blackboard(self._version), depth=0)

    def _expand_tree(self, name: str, blackboard: Blackboard, depth: int) -> Site:
        tree = self.trees[name]
        if len(tree) != 1:
            raise self._document.error(tree, f"a BehaviorTree has exactly one child, not {len(tree)}")
        return self._expand(tree[0], blackboard, depth)

    def _expand(self, element: Element, blackboard: Blackboard, depth: int) -> Site:
        site = self._new_site(element, blackboard)
        depth += 2 if site.guards else 1  # guards become a node of their own
        if depth + _extra_levels(site) > MAX_NESTING + 1:
            raise self._document.error(element, TOO_DEEP)
        has_children = len(element) > 0
        if has_children:
            site.control = self._controls.get(self._behaves_like.get(site.tag, site.tag))
        is_bare_control = site.control is not None and not element.attrib  # most nodes are, and need no checks
        if not is_bare_control or site.tag in self._behaves_like:
            with errors_at(site.place):
                self._check(site, has_children)
                self._parse_scripts(site)
        if site.tag in tags.SUBTREES:
            site.children = [self._expand_tree(site.ports["ID"], self._subtree_blackboard(site), depth)]
        elif has_children:
            site.children = [self._expand(child, blackboard, depth) for child in element]
        return site

    def _new_site(self, element: Element, blackboard: Blackboard) -> Site:
        tag = tag_of(element)
        ports = dict(element.attrib)
        if element.tag in tags.WRAPPERS:
            ports.pop("ID", None)
        name = ports.pop("name", None) or None
        guards = {guard: ports.pop(guard) for guard in _GUARDS if guard in ports} if ports else {}
        place = f"{self._document.places[element]}: <{tag or element.tag}>"
        return Site(place=place, tag=tag, name=name, ports=ports, guards=guards, blackboard=blackboard)

    def _subtree_blackboard(self, site: Site) -> Blackboard:
        name = site.ports["ID"]
        remappings = tuple((port, value) for port, value in site.ports.items() if port != "ID")
        prefix = private_prefix(name, self._subtree_uses)
        return site.blackboard.for_subtree(prefix, site.tag, remappings, self._models.defaults(name))

    def _parse_scripts(self, site: Site) -> None:
        parser = ScriptParser(site.blackboard.key, self._constants)
        if site.tag == "Script" and "code" in site.ports:
            site.scripts["code"] = parser.parse_script(site.ports["code"])
        elif site.tag == "ScriptCondition" and "code" in site.ports:
            site.conditions["code"] = parser.parse_condition(site.ports["code"])
        elif site.control and site.control.kind == "precondition" and "if" in site.ports:
            site.conditions["if"] = parser.parse_condition(site.ports["if"])
        for guard, code in site.guards.items():
            with errors_at(guard):
                if guard in tags.CONDITIONS:
                    site.conditions[guard] = parser.parse_condition(code)
                else:
                    site.scripts[guard] = parser.parse_script(code)

    def _check(self, site: Site, has_children: bool) -> None:
        """Raise `XrlError` for an element that the library would reject, or that looks like a slip of the pen."""
        tag = site.tag
        if not tag:
            raise XrlError("it needs an ID")
        intended_tag = _TAGS_BY_LOWER_CASE.get(tag.lower(), tag)
        if has_children and intended_tag != tag and tag not in self._behaves_like:
            raise XrlError(f"tags are case-sensitive; did you mean <{intended_tag}>?")
        for port in site.ports:
            intended_guard = _GUARDS_BY_BARE_NAME.get(port.lower().lstrip("_"))
            # A plain word such as `post` or `While` may well be a task's own port.
            if intended_guard and (port.startswith("_") or not port[1:].islower()):
                raise XrlError(f"it has no attribute {port}; did you mean {intended_guard}?")
        if self._version == 3 and site.guards:
            raise XrlError(f"{next(iter(site.guards))}: version 3 has no pre- and postconditions")
        if has_children and tag in tags.LEAVES:
            raise XrlError("it takes no children")
        if tag in tags.SUBTREES:
            name = site.ports.get("ID", "")
            if name not in self.trees:
                raise XrlError(f"there is no tree '{name}'; {did_you_mean(name, self.trees)}".strip("; "))
        if self._version == 4 and tag == "SubTreePlus":
            raise XrlError("version 4 has no SubTreePlus")
        if self._version == 3 and tag in tags.SCRIPT_LEAVES:
            raise XrlError("version 3 has no scripts")
        if not has_children and tag in self.trees and tag not in tags.BUILT_IN:
            raise XrlError(f'to use this tree, write <SubTree ID="{tag}"/>')


def _extra_levels(site: Site) -> int:
    """Count the levels of nesting that a site takes up in the policy beyond its own."""
    if site.tag in tags.CHECKS:
        return 2  # for the nodes that give its status on a mismatch
    if site.tag not in tags.LEAVES:
        return 0
    is_wrapped = site.name or site.tag == "SetBlackboard" or any(port.startswith("_") for port in site.ports)
    return 1 if is_wrapped else 0
