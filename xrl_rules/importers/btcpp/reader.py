"""The elements of a document as nodes, in one dialect."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from xml.etree.ElementTree import Element

from xrl_rules.errors import UnsupportedError, XrlError, did_you_mean, located
from xrl_rules.importers.btcpp import tags
from xrl_rules.importers.btcpp.document import Document
from xrl_rules.importers.btcpp.keys import Keys, spelling
from xrl_rules.importers.btcpp.matching import case_test, check_test
from xrl_rules.importers.btcpp.models import Models, model_text, usual_stamp
from xrl_rules.importers.btcpp.scripts import Scripts
from xrl_rules.importers.btcpp.sites import Expander, Site
from xrl_rules.importers.btcpp.survey import Survey
from xrl_rules.ir.conditions import FALSE, TRUE, Constant, IsMissing, Ref, alone
from xrl_rules.ir.controls import SHAPES, control
from xrl_rules.ir.nodes import Assigned, Assignment, Check, Either, Node, Ports, Set, Setting, Task
from xrl_rules.ir.policy import Policy

_TRUTHS = {"true": True, "1": True, "false": False, "0": False}
_TIMES = ("msec", "delay_msec", "hz")


def read_tree(
    document: Document,
    dialect: str,
    nodes: Mapping[str, str],
    stable: Collection[str],
    main: str | None,
    constants: Mapping[str, float],
) -> Policy:
    """First the subtrees are expanded. Then the uses of each key give it a type, and then the nodes are read."""
    models = Models(document.models)
    expander = Expander(document, models, dialect, nodes, constants)
    name, site = expander.main(main)
    keys = Keys(Survey(site, models, constants), stable)
    root = _Reader(dialect, nodes, keys, expander.trees).node(site)
    stamp = {"BTCPP_format": str(document.version)} if document.version else {}
    unusual = [] if stamp == usual_stamp(keys.version) else [model_text(Element("root", stamp))]
    features = tuple(keys.features.values())
    return Policy(features, (), root, name or None, dialect=dialect, models=(*unusual, *document.models))


class _Reader:
    def __init__(self, dialect: str, likes: Mapping[str, str], keys: Keys, trees: Collection[str]) -> None:
        self.dialect, self.likes, self.keys, self.trees = dialect, likes, keys, trees
        self.version, self.scripts = keys.version, Scripts(keys)
        self.bodies: dict[str, dict[Node, int]] = {}  # a subtree reads differently where its keys are remapped

    def node(self, site: Site) -> Node:
        children = [self.node(child) for child in site.children]
        with located(site.place):
            if site.tag in tags.SUBTREES:
                node = self.subtree(site, children[0])
            else:
                node = self.branch(site, children) if children else self.leaf(site)
            return self.guarded(site, node) if site.guards else node

    def guarded(self, site: Site, node: Node) -> Node:
        tests, writes = [], []
        for port in site.guards:
            with located(port):
                if port in tags.CONDITIONS:
                    tests.append((tags.CONDITIONS[port], self.scripts.condition(site.conditions[port])))
                elif script := self.scripts.script(site.scripts[port]):
                    writes.append((tags.SCRIPTS[port], script))
        return control("guard", [node], tests=tests, scripts=writes)

    def subtree(self, site: Site, body: Node) -> Node:
        used = site.ports["ID"]
        variants = self.bodies.setdefault(used, {})
        number = variants.setdefault(body, len(variants) + 1)
        variant = used if number == 1 else f"{used} #{number}"
        if number > 1 and variant in self.trees:
            raise XrlError(f"this use gets the name '{variant}'; rename the tree of that ID")
        kept = [(port, value) for port, value in site.ports.items() if port != "ID"]
        kept += [] if site.tag == "SubTree" else [("_tag", site.tag)]
        return control("subtree", [body], {"type": variant}, name=site.name, ports=tuple(kept))

    def leaf(self, site: Site) -> Node:
        node: Node
        if site.tag == "SetBlackboard":
            return self.set_blackboard(site)
        if site.tag in ("AlwaysSuccess", "AlwaysFailure"):
            node, kept = Check(Constant(site.tag == "AlwaysSuccess")), _remarks(site)
        elif site.tag == "ScriptCondition":
            kept = _remarks(site, "code")
            node = Check(self.scripts.condition(site.conditions["code"]))
        elif site.tag == "Script":
            kept = _remarks(site, "code")
            node = Set(script) if (script := self.scripts.script(site.scripts["code"])) else Check(TRUE)
        elif site.tag == "UnsetBlackboard" and self.version == 4:
            kept = _remarks(site, "key")
            if not site.blackboard.owns(site.ports["key"]):
                raise UnsupportedError(f"the library does not unset '{site.ports['key']}': it is on another blackboard")
            node = Set((Assignment(_named_key(site, "key"), None),))
        elif site.tag in tags.BUILT_IN and site.tag not in tags.LEAVES:
            raise XrlError("it needs children")
        else:
            return Task(site.tag, site.name, tuple(site.ports.items()))
        return control("pass", [node], name=site.name, ports=kept) if site.name or kept else node

    def set_blackboard(self, site: Site) -> Node:
        """It stores a text where a script would store a number, so the node says what it came from."""
        kept = _remarks(site, "output_key", "value")
        if not site.ports["output_key"]:  # as Groot writes a node that is not filled in
            return control("pass", [], {"type": site.tag}, name=site.name, ports=tuple(site.ports.items()))
        target, text = _named_key(site, "output_key"), site.ports["value"]
        value: Assigned
        if name := site.blackboard.pointer(text):
            if name == "=":
                raise UnsupportedError(f'the library does not follow value="{text}" here; name the key')
            source = site.blackboard.key(name)  # if it is unset, version 4 fails, and version 3 unsets the target
            value = alone(source) if self.version == 4 else Either(IsMissing(Ref(source)), None, alone(source))
        else:
            value = self.keys.value_of(target, text)
            kept += () if text == spelling(self.keys.features[target], value) else (("value", text),)
        return control("pass", [Set((Assignment(target, value),))], {"type": site.tag}, name=site.name, ports=kept)

    def branch(self, site: Site, children: list[Node]) -> Node:
        tag, name, ports = site.tag, site.name, tuple(site.ports.items())
        if self.likes.get(tag) == "pass":
            return control("pass", children, {"type": tag}, name=name, ports=ports)
        if tag in tags.SWITCHES:
            return self.switch(site, children)
        if tag in tags.CHECKS and self.version == 3:
            return self.check(site, children)
        if site.control is None and tag in tags.BUILT_IN - tags.NAV2_TAGS:
            raise XrlError(f"{self.dialect} has no such node")
        known = site.control
        if known is None or any(site.key(port) for port in known.ports if port not in (*known.counts, *_TIMES)):
            return control("unknown", children, {"type": tag}, name=name, ports=ports)
        if (tag, self.version, len(children)) == ("WhileDoElse", 3, 2):
            raise XrlError("version 3 needs three children")
        return self.known_control(site, known, children)

    def switch(self, site: Site, children: list[Node]) -> Node:
        """A case that is always true or always false keeps its ports, which its test cannot give back."""
        cases = tags.case_ports(site.tag)
        kept = _remarks(site, "variable", optional=cases)
        tests = {case: case_test(self.keys, site, case) for case in cases}
        spelled = [case for case in cases if isinstance(tests[case], Constant) and case in site.ports]
        if not site.key("variable") or all(isinstance(test, Constant) for test in tests.values()):
            spelled.append("variable")
        kept += tuple((port, site.ports[port]) for port in spelled)
        return control(
            "switch", children, name=site.name, ports=kept, tests=[("case", test) for test in tests.values()]
        )

    def check(self, site: Site, children: list[Node]) -> Node:
        kept = _remarks(site, optional=("value_A", "value_B", "return_on_mismatch"))
        test, status = check_test(self.keys, site), site.ports.get("return_on_mismatch", "FAILURE")
        if status == "IDLE" or site.key("return_on_mismatch"):
            raise UnsupportedError(f"return_on_mismatch is SUCCESS, FAILURE or RUNNING, not '{status}'")
        status = status if status in ("SUCCESS", "RUNNING") else "FAILURE"  # as the library takes any other text
        otherwise: Node = Check(FALSE if status == "FAILURE" else TRUE)
        otherwise = control("success_is_running", [otherwise]) if status == "RUNNING" else otherwise
        spelled = ["return_on_mismatch"] if status == "FAILURE" else []
        spelled += ["value_A", "value_B"] if isinstance(test, Constant) else []
        kept += tuple((port, site.ports[port]) for port in spelled if port in site.ports)
        settings, tests = {"type": site.tag}, [("case", test)]
        return control("switch", [*children, otherwise], settings, name=site.name, ports=kept, tests=tests)

    def known_control(self, site: Site, known: tags.Tag, children: list[Node]) -> Node:
        """A port stays with the node unless a setting gives it back. One that repeats its default stays too."""
        is_custom, ports = site.tag in self.likes, dict(site.ports)
        tests = []
        if known.kind == "precondition":
            if "if" not in ports:
                raise XrlError("it needs the port if")
            del ports["if"]
            tests.append(("needs", self.scripts.condition(site.conditions["if"])))
        if ports and not is_custom:
            _remarks(site, optional=[*known.ports, *["if"] * len(tests)])
        settings: dict[str, Setting] = {**known.fixed, **({"type": site.tag} if is_custom else {})}
        for port, setting, value in self.settings(site, known, is_custom):
            settings[setting] = value
            if value != known.ports[port].default and not (port in _TIMES and site.key(port)):
                ports.pop(port, None)
        return control(known.kind, children, settings, name=site.name, ports=tuple(ports.items()), tests=tests)

    def settings(self, site: Site, known: tags.Tag, is_custom: bool) -> Iterator[tuple[str, str, Setting]]:
        """Each port, with its setting and value. A time that is not known is a second: to a proof, all are alike."""
        for port, (setting, default, scale) in known.ports.items():
            if port in _TIMES and (site.key(port) or (is_custom and port not in site.ports)):
                yield port, setting, 1.0
            elif key := site.key(port):
                if (self.dialect, known.kind) == ("nav2-humble", "recovery"):
                    raise UnsupportedError(f"Humble reads {port} only as the tree is loaded, so it cannot be a key")
                yield port, setting, key
            elif port in site.ports:
                yield (
                    port,
                    setting,
                    converted(port, site.ports[port].strip(), SHAPES[known.kind].settings[setting], scale),
                )
            elif default is None:
                raise XrlError(f"{self.dialect} needs the port {port}")
            else:
                yield port, setting, default


def _remarks(site: Site, *needed: str, optional: Collection[str] = ()) -> Ports:
    """The attributes that are only remarks. Any other that the node does not have is a mistake."""
    known = (*needed, *optional)
    for port in (port for port in site.ports if port not in known and not port.startswith("_")):
        advice = did_you_mean(port, known) or f"it has {', '.join(known) or 'none'}"
        raise XrlError(f"it has no port {port} here; {advice}")
    for port in (port for port in needed if port not in site.ports):
        raise XrlError(f"it needs the port {port}")
    return tuple((port, value) for port, value in site.ports.items() if port not in known)


def _named_key(site: Site, port: str) -> str:
    """The key that a port names without braces."""
    text = site.ports[port]
    if not text:
        raise XrlError(f"{port} needs the name of a key")
    if site.key(port):
        raise UnsupportedError(
            f'to the library, {port}="{text}" means the key whose name is stored there; drop the braces'
        )
    return site.blackboard.key(text)


def converted(port: str, text: str, example: Setting, scale: int) -> Setting:
    """A port's text as a setting like the example. One with a scale is a whole number of smaller units."""
    with suppress(ValueError, KeyError, OverflowError):
        if isinstance(example, bool):
            return _TRUTHS[text.lower()]
        if isinstance(example, str) or re.fullmatch("[-+.0-9eE]+", text):  # Python would also take `1_0`
            return int(text) / scale if scale > 1 else type(example)(text.lower())
    raise XrlError(
        f'{port}="{text}" is not {"true or false" if type(example) is bool else "a number of the right kind"}'
    )
