"""BehaviorTree.CPP XML, in the policy's own dialect or else version 4."""

import re
from collections import Counter
from functools import cached_property
from xml.etree.ElementTree import Comment, Element, SubElement, indent, tostring

from xrl_rules.analysis.flat import always_emits
from xrl_rules.analysis.places import name_of
from xrl_rules.analysis.state import state_of
from xrl_rules.errors import UnsupportedError
from xrl_rules.exporters.btcpp.scripts import ScriptWriter, bind
from xrl_rules.exporters.btcpp.switches import SwitchWriter
from xrl_rules.exporters.fingerprint import stamp
from xrl_rules.importers.btcpp import tags
from xrl_rules.importers.btcpp.blackboards import Blackboard, private_prefix
from xrl_rules.importers.btcpp.keys import is_stand_in, spelling
from xrl_rules.importers.btcpp.models import Models, usual_stamp
from xrl_rules.importers.btcpp.reader import converted
from xrl_rules.ir import conditions as c
from xrl_rules.ir import nodes as n
from xrl_rules.ir.controls import SHAPES, counts_from_keys, settings_of
from xrl_rules.ir.features import Feature
from xrl_rules.ir.policy import Policy
from xrl_rules.ir.values import TRUTHS, spelled_number
from xrl_rules.language.printer import Printer
from xrl_rules.language.spelling import number_text, quoted

_XML_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*")
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def export(policy: Policy) -> str:
    writer = _Writer(policy)
    main = policy.name or "Main"
    version = usual_stamp(writer.version) if writer.models.stamp is None else writer.models.stamp
    root = Element("root", version, main_tree_to_execute=main)
    body = writer.root()
    writer.require_first_values()
    if main in writer.trees:
        raise UnsupportedError(f"the policy and a subtree are both called '{main}'")
    root.append(Comment(f" {stamp(policy)} "))
    for name, key in writer.scripts.used.items():
        root.append(Comment(f" the key {key} is the feature {quoted(name).replace('--', '- -')} ".replace("--", "- -")))
    for name, tree in {main: body, **writer.trees}.items():
        SubElement(root, "BehaviorTree", ID=name).append(tree)
    if writer.models.entries:
        SubElement(root, "TreeNodesModel").extend(writer.models.entries)
    indent(root)
    if stray := _NOT_XML.search(text := tostring(root, encoding="unicode")):
        raise UnsupportedError(f"XML cannot hold the character {stray[0]!r}, which is in a name")
    return text + "\n"


def _element(tag: str, *children: Element, **attributes: str) -> Element:
    element = Element(tag, attributes)
    element.extend(children)
    return element


def _scripted_keys(node: n.Node) -> set[str]:
    """The keys that a script sets, at this node or below it."""
    if isinstance(node, n.Control) and ("type", "SetBlackboard") in node.settings:
        return set()
    own = {statement.target for statement in n.statements(node) if isinstance(statement, n.Assignment)}
    return own.union(*map(_scripted_keys, n.children(node)))


def _custom(kind: str, wrapper: str) -> Element:
    """A node that the user registers."""
    if kind in tags.BUILT_IN:
        raise UnsupportedError(f"'{kind}' is the name of one of BehaviorTree.CPP's own nodes")
    return Element(kind) if _XML_NAME.fullmatch(kind) and kind not in tags.WRAPPERS else Element(wrapper, ID=kind)


def _port_text(port: str, value: n.Setting, scale: int) -> str:
    if not isinstance(value, float):
        return value.upper() if isinstance(value, str) else str(value).lower()
    if scale == 1:
        return number_text(value)
    if round(value * scale) / scale != value:
        raise UnsupportedError(f"{port} is a whole number, so it cannot hold {value} seconds")
    return str(round(value * scale))


def _spells(text: str, feature: Feature, value: float) -> bool:
    """Whether a text from the file may stand for this value. The values of enumerations are not known here."""
    if feature.members:
        return text == spelling(feature, value)
    return TRUTHS.get(text.lower(), spelled_number(text)) in (value, None)


class _Writer:
    def __init__(self, policy: Policy) -> None:
        self.policy, self.dialect = policy, policy.dialect or "btcpp4"
        if self.dialect not in tags.DIALECTS:
            raise UnsupportedError(f"unknown dialect '{self.dialect}'; the dialects are {', '.join(tags.DIALECTS)}")
        self.version, self.scripts = tags.VERSION[self.dialect], ScriptWriter(policy)
        self.trees: dict[str, Element] = {}
        self.uses: Counter[str] = Counter()
        self.constants: dict[str, str] = {}  # the keys that the ports of subtrees fill
        self.blackboard, self.models = Blackboard(self.version), Models(policy.models)
        self.action_names = [str(label) for label in policy.actions]
        if len(set(self.action_names)) < len(policy.actions):
            raise UnsupportedError("two actions would have the same ID")

    @cached_property
    def switches(self) -> SwitchWriter:
        return SwitchWriter(
            self.scripts, self.version, _scripted_keys(self.policy.root) if self.version == 4 else set()
        )

    def root(self) -> Element:
        policy, tree = self.policy, self.node(self.policy.root)
        if policy.default is None or always_emits(policy, policy.root):
            return tree
        if state_of(policy):
            raise UnsupportedError("a default cannot be written for a tree with state")
        # A tree that runs has given an action. Whichever way it finishes, the default follows.
        return _element("ReactiveSequence", _element("ForceSuccess", tree), self.action(policy.default))

    def require_first_values(self) -> None:
        """Only the constant of a subtree's port gives a key a value before the first tick."""
        for feature in self.policy.features:
            text = self.constants.get(feature.name)
            if feature.initial is not None and (text is None or not _spells(text, feature, feature.initial)):
                advice = "drop that, and set the key before the first tick"
                raise UnsupportedError(f"the XML would not give '{feature.name}' its first value; {advice}")

    def check(self, test: c.Condition, bindings: dict[str, int] | None = None) -> Element:
        if isinstance(test, c.Constant):
            return Element("AlwaysSuccess" if test.value else "AlwaysFailure")
        self.require_scripts()
        return Element("ScriptCondition", code=self.scripts.condition(test, bindings))

    def require_scripts(self) -> None:
        if self.version == 3:
            raise UnsupportedError(f"{self.dialect} has no scripts, so it cannot hold this test or assignment")

    def node(self, node: n.Node) -> Element:
        match node:
            case n.Act(action):
                return self.option(n.Option(action), action)
            case n.Prefer(options):
                each = [
                    self.option(option, action) for option in options for action in self.policy.members(option.action)
                ]
                return _element("ReactiveFallback", *each)
            case n.Choose():
                raise UnsupportedError("BehaviorTree.CPP has no node that draws at random, as choose does")
            case n.Check(test):
                return self.check(test)
            case n.When():
                return self.chain(n.If((node,)))
            case n.If():
                return self.chain(node)
            case n.Set(script):
                return self.set(script)
            case n.Task("UnsetBlackboard") if self.version == 3:  # which has no such node of its own
                return self.named(Element(node.type), node.name, node.ports)
            case n.Task():
                return self.named(_custom(node.type, "Action"), node.name, node.ports)
        control = (
            node
            if isinstance(node, n.Control)
            else n.Control(type(node).__name__.lower(), node.children, name=node.name)
        )
        return self.named(self.control(control), control.name, control.ports)

    def named(self, element: Element, name: str | None, ports: n.Ports) -> Element:
        for port, value in (*([("name", name)] if name else []), *ports):
            reserved = port in (*tags.CONDITIONS, *tags.SCRIPTS, "ID") or (port == "name" and value != name)
            if reserved or not _XML_NAME.fullmatch(port) or element.get(port, value) != value:
                raise UnsupportedError(f"'{port}' cannot be written as a port of {element.tag}")
            if port != "_tag":
                element.set(port, value)
        return element

    def action(self, action: int) -> Element:
        """An action always says that it is running, whatever the user's node gives."""
        return _element(
            "KeepRunningUntilFailure", _element("ForceSuccess", _custom(self.action_names[action], "Action"))
        )

    def option(self, option: n.Option, action: int) -> Element:
        element = self.action(action)
        forbidden = any(action in self.policy.members(forbid.action) for forbid in self.policy.forbids)
        test = c.all_of([option.where, c.IsAllowed(action) if forbidden else c.TRUE])
        return (
            element
            if test == c.TRUE
            else _element("ReactiveSequence", self.check(test, bind(option.action, action)), element)
        )

    def chain(self, node: n.If) -> Element:
        """After an arm that can fail, later ones test that it did not apply: a fallback would go on to them."""
        below = list(n.descendants(node))
        volatile = any(feature.role != "feature" for feature in self.policy.features)
        if any(isinstance(b, n.Control) and b.kind in ("guard", "run_once", "precondition", "map") for b in below) or (
            volatile and len(n.branches(node)) > 1 and any(isinstance(b, n.Task | n.Set) for b in below)
        ):
            raise UnsupportedError("this if or when holds nodes that can be skipped, or that can change its tests")
        arms, passed = [], list[c.Condition]()
        for arm in (*node.arms, *([n.When(c.TRUE, node.otherwise)] if node.otherwise else [])):
            test, child = c.all_of([*passed, arm.test]), self.node(arm.child)
            arms.append(child if test == c.TRUE else _element("ReactiveSequence", self.check(test), child))
            passed += [] if always_emits(self.policy, arm.child) else [c.negation(arm.test)]
        return _element("ReactiveFallback", *arms) if len(arms) > 1 else arms[0]

    def set(self, script: n.Script) -> Element:
        if self.version == 3:
            return self.set_blackboard(script, {})
        match script:
            case (n.Assignment(target, None),) if self.blackboard.owns(self.scripts.name(target)):
                return Element("UnsetBlackboard", key=self.scripts.name(target))
        return Element("Script", code=self.scripts.script(script))

    def set_blackboard(self, script: n.Script, ports: dict[str, str]) -> Element:
        """The port `value` is with the node if the file spelled a number in some other way than the plainest."""
        match script:
            case (n.Assignment(target, value),):
                if (text := self.port_value(target, value, ports.get("value"))) is not None:
                    return Element("SetBlackboard", output_key=self.scripts.name(target), value=text)
        raise UnsupportedError(f"in {self.dialect}, SetBlackboard cannot hold this assignment")

    def port_value(self, target: str, value: n.Assigned, spelled: str | None) -> str | None:
        """The text with which SetBlackboard writes this value, if there is one."""
        features = self.scripts.features
        if isinstance(value, float):
            text = spelling(features[target], value)
            if spelled is not None and _spells(spelled, features[target], value):
                return spelled
            return None if is_stand_in(text) or self.blackboard.pointer(text) else text
        source = n.copied_feature(value.no if isinstance(value, n.Either) else value)
        if source is None or features[target].has_range:
            return None
        copy: n.Assigned = c.alone(source)
        if self.version == 3 and features[source].missing:
            copy = n.Either(c.IsMissing(c.Ref(source)), None, copy)
        return self.scripts.pointer(source) if value == copy else None

    def control(self, node: n.Control) -> Element:
        origin = str(dict(node.settings).get("type", ""))
        if node.kind == "subtree":
            return self.subtree(node, origin)
        match origin, node.children:
            case "SetBlackboard", (n.Set(script),):
                return self.set_blackboard(script, dict(node.ports))
        children = [self.node(child) for child in node.children]
        if node.kind == "switch":
            return self.switches.element(node, children)
        if node.kind == "guard":
            return self.guard(node, children[0])
        if origin and origin not in ("Count", "StatusToBlackboard"):
            element = (
                Element(origin)
                if origin == "SetBlackboard"
                else _custom(origin, "Control" if children[1:] else "Decorator")
            )
            element.extend(children)
            tag = self.tag(node)
            return self.ported(element, tag, node, is_custom=True) if tag else element
        if not children:
            return Element("AlwaysFailure" if node.kind == "selector" else "AlwaysSuccess")
        if node.kind == "pass" and origin != "StatusToBlackboard":
            return (
                _element("Sequence", *children)
                if node.name and ("name" in children[0].attrib or isinstance(node.children[0], n.Task))
                else children[0]
            )
        if (tag := self.tag(node)) is None:
            described = " ".join([node.kind, *Printer(self.policy).settings(node)])
            raise UnsupportedError(
                f"{self.dialect} has no node that means the same as {described} {name_of(node) or ''}".strip()
            )
        return self.ported(_element(tag.name, *children), tag, node)

    def tag(self, node: n.Control) -> tags.Tag | None:
        settings = settings_of(node)
        for tag in (tag for tag in tags.TAGS if tag.kind == node.kind and self.dialect in tag.dialects):
            free = {port.setting for port in tag.ports.values()}
            if all(
                key in free or settings[key] == value
                for key, value in {**SHAPES[node.kind].settings, **tag.fixed}.items()
            ):
                return tag
        return None

    def ported(self, element: Element, tag: tags.Tag, node: n.Control, is_custom: bool = False) -> Element:
        """The element with a port for each setting that is not its default. A custom node may have no time."""
        settings, ports, from_keys = settings_of(node), dict(node.ports), counts_from_keys(node)
        for port, (setting, default, scale) in tag.ports.items():
            value = settings[setting]
            is_unknown_time = isinstance(value, float) and value == 1.0 and (is_custom or port in ports)
            if setting in from_keys:
                element.set(port, self.scripts.pointer(from_keys[setting]))
            elif value != default and not is_unknown_time:
                element.set(port, _port_text(port, value, scale))
            elif port in ports and not is_unknown_time and converted(port, ports[port].strip(), value, scale) != value:
                raise UnsupportedError(f'{port}="{ports[port]}" is not what the node does; drop it, or set {setting}')
        if node.tests:
            element.set("if", self.scripts.condition(node.tests[0][1]))
        return element

    def guard(self, node: n.Control, child: Element) -> Element:
        self.require_scripts()
        taken = any(port in child.attrib for port in (*tags.CONDITIONS, *tags.SCRIPTS)) or (
            node.name and "name" in child.attrib
        )
        element = _element("Sequence", child) if taken else child
        ports = {role: port for port, role in (tags.CONDITIONS | tags.SCRIPTS).items()}
        element.attrib |= {ports[role]: self.scripts.condition(test) for role, test in node.tests}
        element.attrib |= {ports[role]: self.scripts.script(script) for role, script in node.scripts}
        return element

    def subtree(self, node: n.Control, origin: str) -> Element:
        name, outer = re.sub(r" #\d+$", "", origin), self.blackboard
        tag = "SubTreePlus" if ("_tag", "SubTreePlus") in node.ports else "SubTree"
        ports = tuple(port for port in node.ports if port[0] != "_tag")
        self.blackboard = outer.below(private_prefix(name, self.uses), tag, ports, self.models.defaults(name))
        self.constants |= {self.blackboard.key(port): text for port, text in self.blackboard.constants.items()}
        self.scripts.local = self.blackboard.name
        body = self.node(node.children[0])
        self.blackboard, self.scripts.local = outer, outer.name
        if tostring(self.trees.setdefault(name, body)) != tostring(body):
            raise UnsupportedError(f"the uses of the subtree '{name}' do not come to the same XML")
        return Element(tag, ID=name)
