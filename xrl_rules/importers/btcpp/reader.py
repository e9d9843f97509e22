"""The elements of a document as nodes, in one dialect."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial
from typing import Any
from xml.etree.ElementTree import Element

from xrl_rules.errors import XrlError, did_you_mean, located
from xrl_rules.importers.btcpp import tags
from xrl_rules.importers.btcpp.blackboards import Blackboard, pointer
from xrl_rules.importers.btcpp.document import Document, tag_of
from xrl_rules.importers.btcpp.expansion import require_within_limits
from xrl_rules.importers.btcpp.scripts import Constant, Scripts
from xrl_rules.importers.keys import Keys
from xrl_rules.ir.conditions import FALSE, TRUE, Test
from xrl_rules.ir.controls import SHAPES, control
from xrl_rules.ir.features import Kind
from xrl_rules.ir.nodes import Assignment, Check, Node, Ports, Set, Setting, Task
from xrl_rules.ir.policy import MAX_NESTING, Policy
from xrl_rules.language.lexer import TOO_DEEP

_TRUTHS = {"true": True, "1": True, "false": False, "0": False}
_BY_LOWER_CASE = {tag.lower(): tag for tag in tags.BUILT_IN}
_GUARDS = {port.lower()[1:]: port for port in (*tags.CONDITIONS, *tags.SCRIPTS)}


def read_tree(
    document: Document,
    dialect: str,
    nodes: Mapping[str, str],
    stable: Collection[str],
    main: str | None,
    constants: Mapping[str, float],
) -> Policy:
    for tag, like in nodes.items():
        tag_names = {"pass", *(tag.name for tag in tags.TAGS if dialect in tag.dialects)}
        if like not in tag_names:
            raise XrlError(
                f"--node {tag}={like}: {dialect} has no {like}; {did_you_mean(like, tag_names) or 'try pass'}"
            )
    keys = Keys()

    def read(every_write: bool) -> tuple[str, Node]:
        reader = _Reader(document, dialect, nodes, keys, constants, every_write)
        return (name := reader.main(main)), reader.tree(name, Blackboard(), 0)

    name, root = keys.settled(partial(read, every_write=False))
    if "SetBlackboard" in document.tags:
        name, root = keys.settled(partial(read, every_write=True))
    features = keys.features(stable, missing=False, untyped=Kind.FLOAT64)
    return Policy(features, (), root, name or None, dialect=dialect, models=tuple(document.models))


class _Reader:
    def __init__(
        self,
        document: Document,
        dialect: str,
        nodes: Mapping[str, str],
        keys: Keys,
        constants: Mapping[str, float],
        every_write: bool,
    ) -> None:
        self.constants, self.every_write = constants, every_write
        self.document, self.dialect, self.likes, self.keys = document, dialect, nodes, keys
        self.version = tags.VERSION[dialect]
        self.trees = dict(document.trees[::-1] if self.version == 3 else document.trees)  # of two, 3 takes the first
        self.tags = {tag.name: tag for tag in tags.TAGS if dialect in tag.dialects}
        self.bodies: dict[str, dict[Node, int]] = {}  # a subtree reads differently where its keys are remapped
        self.uses: Counter[str] = Counter()

    def main(self, chosen: str | None) -> str:
        name = chosen or self.document.root.get("main_tree_to_execute")
        if name is None and len(self.trees) == 1:
            name = next(iter(self.trees))
        if name not in self.trees:
            cause = f"there is no tree '{name}'" if name else "it names no main tree"
            raise self.document.error(self.document.root, f"{cause}; choose with --tree among: {', '.join(self.trees)}")
        require_within_limits(self.document, self.trees, name)
        return name

    def tree(self, name: str, blackboard: Blackboard, depth: int) -> Node:
        if len(element := self.trees[name]) != 1:
            raise self.document.error(element, f"a BehaviorTree has exactly one child, not {len(element)}")
        return self.node(element[0], blackboard, depth)

    def node(self, element: Element, blackboard: Blackboard, depth: int) -> Node:
        ports = dict(element.attrib)
        tag = tag_of(element)
        if element.tag in tags.WRAPPERS:
            ports.pop("ID", None)
        guards = {port: ports.pop(port) for port in _GUARDS.values() if port in ports}
        name, depth = ports.pop("name", None) or None, depth + 1 + bool(guards)
        wrapped = tag in tags.LEAVES and bool(name or any(port[0] == "_" for port in ports))
        if depth + wrapped + 2 * (tag in tags.CHECKS) > MAX_NESTING + 1:  # these get nodes below them
            raise self.document.error(element, TOO_DEEP)
        if len(element) and (known := _BY_LOWER_CASE.get(tag.lower(), tag)) != tag and tag not in self.likes:
            raise self.document.error(element, f"<{tag}>: tags are case-sensitive; did you mean <{known}>?")
        if tag in tags.SUBTREES:
            node = self.subtree(element, name, ports, blackboard, depth)
        children = [self.node(child, blackboard, depth) for child in element]
        with located(f"{self.document.places[element]}: <{tag or element.tag}>"):
            scripts = Scripts(self.keys, blackboard.key, self.constants)
            for port in ports:
                if (meant := _GUARDS.get(port.lower().lstrip("_"))) and (port[0] == "_" or not port[1:].islower()):
                    raise XrlError(f"it has no attribute {port}; did you mean {meant}?")
            if not tag:
                raise XrlError("it needs an ID")
            if tag not in tags.SUBTREES:
                node = (
                    self.branch(tag, name, ports, children, scripts)
                    if children
                    else self.leaf(tag, name, ports, scripts)
                )
            elif children:
                raise XrlError("it takes no children")
            return self.guarded(node, guards, scripts) if guards else node

    def guarded(self, node: Node, guards: dict[str, str], scripts: Scripts) -> Node:
        tests, writes = [], []
        for port, text in guards.items():
            with located(port):
                if self.version == 3:
                    raise XrlError("version 3 has no pre- and postconditions")
                if port in tags.CONDITIONS:
                    tests.append((tags.CONDITIONS[port], scripts.condition(text)))
                elif script := scripts.script(text):
                    writes.append((tags.SCRIPTS[port], script))
        return control("guard", [node], tests=tests, scripts=writes)

    def subtree(self, element: Element, name: str | None, ports: dict[str, str], outer: Blackboard, depth: int) -> Node:
        if (used := ports.pop("ID", "")) not in self.trees:
            raise self.document.error(
                element, f"there is no tree '{used}'; {did_you_mean(used, self.trees)}".strip("; ")
            )
        if element.tag == "SubTreePlus" and self.version == 4:
            raise self.document.error(element, "version 4 has no SubTreePlus")
        inner = outer.below(private_prefix(used, self.uses), element.tag, tuple(ports.items()), self.version)
        body, variants = self.tree(used, inner, depth), self.bodies.setdefault(used, {})
        for key, text in ((inner.key(port), text) for port, text in inner.constants.items()):
            if key in self.keys:
                with located(self.document.places[element]):
                    self.keys.initial[key] = self.keys.written(key, self.typed(key, text))
        number = variants.setdefault(body, len(variants) + 1)
        variant = used if number == 1 else f"{used} #{number}"
        if number > 1 and variant in self.trees:
            raise self.document.error(element, f"this use gets the name '{variant}'; rename the tree of that ID")
        kept = (*ports.items(), *[("_tag", element.tag)] * (element.tag != "SubTree"))
        return control("subtree", [body], {"type": variant}, name=name, ports=kept)

    def typed(self, key: str, text: str) -> Constant:
        """Text from a port, as the type that the key has."""
        kind = self.keys.use(key)
        if kind is Kind.BOOL and text.lower() in _TRUTHS:
            return _TRUTHS[text.lower()]
        if kind is not Kind.ENUM and re.fullmatch(r"[+-]?[0-9]{1,15}(\.[0-9]*)?", text):
            return float(text)
        return text

    def leaf(self, tag: str, name: str | None, ports: dict[str, str], scripts: Scripts) -> Node:
        node: Node
        if tag in ("AlwaysSuccess", "AlwaysFailure"):
            node = Check(TRUE if tag == "AlwaysSuccess" else FALSE)
        elif tag in ("Script", "ScriptCondition"):
            if self.version == 3 or "code" not in ports:
                raise XrlError("version 3 has no scripts" if self.version == 3 else "it needs the port code")
            script = scripts.script(ports["code"]) if tag == "Script" else ()
            node = Set(script) if script else Check(TRUE if tag == "Script" else scripts.condition(ports["code"]))
        elif tag == "SetBlackboard":
            target, value = ports.get("output_key", ""), ports.get("value", "")
            key = scripts.key(pointer(target) or target)
            if self.every_write and target and key not in self.keys and not pointer(value):
                self.keys.use(key, Kind.ENUM)  # only tasks read it, and they get the text
            if key not in self.keys:  # a copy of something that the tree knows nothing about
                return control("pass", [], {"type": tag}, name=name, ports=tuple(ports.items()))
            source = pointer(value)
            write = scripts.copy(key, scripts.key(source)) if source else None
            node = Set((write or Assignment(key, self.keys.written(key, self.typed(key, value))),))
        elif tag in tags.BUILT_IN:
            raise XrlError("it needs children")
        elif tag in self.trees:
            raise XrlError(f'to use this tree, write <SubTree ID="{tag}"/>')
        else:
            return Task(tag, name, tuple(ports.items()))
        kept = _checked(ports, ("code", "output_key", "value"))
        return control("pass", [node], name=name, ports=kept) if name or kept else node

    def branch(self, tag: str, name: str | None, ports: dict[str, str], children: list[Node], scripts: Scripts) -> Node:
        like, origin = self.likes.get(tag, tag), {"type": tag} if tag in self.likes else {}
        if like == "pass" and origin:
            return control("pass", children, origin, name=name, ports=tuple(ports.items()))
        if tag in tags.SWITCHES:
            cases = [
                self.matches(ports.get("variable", ""), ports.get(f"case_{at + 1}"), scripts)
                for at in range(tags.SWITCHES[tag])
            ]
            kept = _checked(ports, ("variable", *(f"case_{at + 1}" for at in range(len(cases)))))
            if "variable" not in ports:
                raise XrlError("it needs the port variable")
            return control("switch", children, name=name, ports=kept, tests=[("case", test) for test in cases])
        if tag in tags.CHECKS and self.version == 3:
            test = self.matches(ports.get("value_A", ""), ports.get("value_B"), scripts, text=tag.endswith("String"))
            otherwise: Node = Check(
                TRUE if (status := ports.get("return_on_mismatch")) in ("SUCCESS", "RUNNING") else FALSE
            )
            otherwise = control("success_is_running", [otherwise]) if status == "RUNNING" else otherwise
            kept = _checked(ports, ("value_A", "value_B", "return_on_mismatch"))
            return control("switch", [*children, otherwise], name=name, ports=kept, tests=[("case", test)])
        if (known := self.tags.get(like)) is None and tag in tags.BUILT_IN - tags.NAV2_TAGS:
            raise XrlError("it takes no children" if tag in tags.LEAVES else f"{self.dialect} has no such node")
        if known is None or any(pointer(ports.get(port, "")) for port in known.ports if port not in _TIMES):
            return control("unknown", children, {"type": tag}, name=name, ports=tuple(ports.items()))
        if (tag, self.version, len(children)) == ("WhileDoElse", 3, 2):
            raise XrlError("version 3 needs three children")
        tests = [("needs", scripts.condition(ports.pop("if", "")))] if known.kind == "precondition" else []
        settings = {**known.fixed, **origin, **dict(self.settings(known, ports, lenient=bool(origin)))}
        _checked({} if origin else ports, known.ports)
        return control(known.kind, children, settings, name=name, ports=tuple(ports.items()), tests=tests)

    def settings(self, tag: tags.Tag, ports: dict[str, str], lenient: bool) -> list[tuple[str, Setting]]:
        """Removes the ports that it reads. A time from the blackboard stays: to a proof, all times are alike."""
        found: list[tuple[str, Setting]] = []
        for port, (setting, default, scale) in tag.ports.items():
            if pointer(ports.get(port, "")) or (port not in ports and lenient and port in _TIMES):
                found.append((setting, 1.0))
            elif port in ports:
                found.append(
                    (setting, _converted(port, ports.pop(port).strip(), SHAPES[tag.kind].settings[setting], scale))
                )
            elif default is None:
                raise XrlError(f"{self.dialect} needs the port {port}")
            else:
                found.append((setting, default))
        return found

    def matches(self, first: str, second: str | None, scripts: Scripts, text: bool = False) -> Test:
        """Two ports that a Switch or a BlackboardCheck compares. At most one may be a key."""
        if second is None:
            return FALSE
        first, second = (second, first) if pointer(second) else (first, second)
        if (name := pointer(first)) is None:
            with suppress(ValueError):
                return TRUE if first == second or (not text and float(first) == float(second)) else FALSE
            return FALSE
        if pointer(second):
            raise XrlError("comparing two keys here is not supported")
        key = scripts.key(name)
        return scripts.equals(key, second if text else self.typed(key, second))


_TIMES = ("msec", "delay_msec", "hz")


def _checked(ports: dict[str, str], known: Collection[str]) -> Ports:
    """The attributes that are only remarks. Any other that the node does not have is a mistake."""
    for port in (port for port in ports if port not in known and not port.startswith("_")):
        raise XrlError(
            f"it has no port {port} here; {did_you_mean(port, known) or 'it has ' + (', '.join(known) or 'none')}"
        )
    return tuple((port, value) for port, value in ports.items() if port not in known)


def private_prefix(tree: str, uses: Counter[str]) -> str:
    """`Tree/` for the first use of a subtree, and `Tree/2/` for the second."""
    uses[tree] += 1
    return f"{tree}/" if uses[tree] == 1 else f"{tree}/{uses[tree]}/"


def _converted(port: str, text: str, example: Setting, scale: int) -> Setting:
    kind: Any = type(example)
    with suppress(ValueError, KeyError):
        value: Setting = _TRUTHS[text.lower()] if kind is bool else kind(text.lower())
        return float(value) / scale if kind is float else value
    raise XrlError(f'{port}="{text}" is not {"true or false" if kind is bool else "a number of the right kind"}')
