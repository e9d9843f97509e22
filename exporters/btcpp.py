"""BehaviorTree.CPP XML, in the policy's own dialect or else version 4."""

import re
from collections import Counter
from xml.etree.ElementTree import Comment, Element, ParseError, SubElement, fromstring, indent, tostring

from xrl_rules.errors import UnsupportedError
from xrl_rules.exporters.btcpp_scripts import ScriptWriter, bind
from xrl_rules.exporters.fingerprint import stamp
from xrl_rules.importers.btcpp import tags
from xrl_rules.importers.btcpp.blackboards import Blackboard, pointer
from xrl_rules.importers.btcpp.reader import private_prefix
from xrl_rules.importers.btcpp.scripts import near_constant
from xrl_rules.ir import conditions as c
from xrl_rules.ir import nodes as n
from xrl_rules.ir.controls import SHAPES, settings_of
from xrl_rules.ir.features import OTHER
from xrl_rules.ir.flat import always_emits
from xrl_rules.ir.places import name_of
from xrl_rules.ir.policy import Policy
from xrl_rules.ir.timing import state_of
from xrl_rules.language.printer import Printer
from xrl_rules.language.spelling import number_text, quoted

_XML_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*")
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def export(policy: Policy) -> str:
    writer = _Writer(policy)
    main = policy.name or "Main"
    root = Element("root", {"BTCPP_format": "4"} if writer.version == 4 else {}, main_tree_to_execute=main)
    body = writer.root()
    if main in writer.trees:
        raise UnsupportedError(f"the policy and a subtree are both called '{main}'")
    root.append(Comment(f" {stamp(policy)} "))
    for name, key in writer.scripts.used.items():
        root.append(Comment(f" the key {key} is the feature {quoted(name).replace('--', '- -')} ".replace("--", "- -")))
    for name, tree in {main: body, **writer.trees}.items():
        SubElement(root, "BehaviorTree", ID=name).append(tree)
    try:
        if policy.models:
            SubElement(root, "TreeNodesModel").extend([fromstring(f"<m>{model}</m>")[0] for model in policy.models])
    except (ParseError, IndexError):
        raise UnsupportedError("a model line does not hold an XML element") from None
    indent(root)
    if stray := _NOT_XML.search(text := tostring(root, encoding="unicode")):
        raise UnsupportedError(f"XML cannot hold the character {stray[0]!r}, which is in a name")
    return text + "\n"


def _element(tag: str, *children: Element, **attributes: str) -> Element:
    element = Element(tag, attributes)
    element.extend(children)
    return element


def _custom(kind: str, wrapper: str) -> Element:
    """A node that the user registers."""
    if kind in tags.BUILT_IN:
        raise UnsupportedError(f"'{kind}' is the name of one of BehaviorTree.CPP's own nodes")
    return Element(kind) if _XML_NAME.fullmatch(kind) and kind not in tags.WRAPPERS else Element(wrapper, ID=kind)


class _Writer:
    def __init__(self, policy: Policy) -> None:
        self.policy, self.dialect = policy, policy.dialect or "btcpp4"
        if self.dialect not in tags.DIALECTS:
            raise UnsupportedError(f"unknown dialect '{self.dialect}'; the dialects are {', '.join(tags.DIALECTS)}")
        self.version, self.scripts = tags.VERSION[self.dialect], ScriptWriter(policy)
        self.trees: dict[str, Element] = {}
        self.uses: Counter[str] = Counter()
        self.blackboard = Blackboard()
        self.action_names = [str(label) for label in policy.actions]
        if len(set(self.action_names)) < len(policy.actions):
            raise UnsupportedError("two actions would have the same ID")

    def root(self) -> Element:
        policy, tree = self.policy, self.node(self.policy.root)
        if policy.default is None or always_emits(policy, policy.root):
            return tree
        if state_of(policy):
            raise UnsupportedError("a default cannot be written for a tree with state")
        # A tree that runs has given an action. Whichever way it finishes, the default follows.
        return _element("ReactiveSequence", _element("ForceSuccess", tree), self.action(policy.default))

    def check(self, test: c.Test, bindings: dict[str, int] | None = None) -> Element:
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
        arms, passed = [], list[c.Test]()
        for arm in (*node.arms, *([n.When(c.TRUE, node.otherwise)] if node.otherwise else [])):
            test, child = c.all_of([*passed, arm.test]), self.node(arm.child)
            arms.append(child if test == c.TRUE else _element("ReactiveSequence", self.check(test), child))
            passed += [] if always_emits(self.policy, arm.child) else [c.negation(arm.test)]
        return _element("ReactiveFallback", *arms) if len(arms) > 1 else arms[0]

    def set(self, script: n.Script) -> Element:
        target, value = self.scripts.features[script[0].target], script[0].value
        text = (
            target.members[int(value)] if target.members and script[0].source is None and value is not None else OTHER
        )
        if len(script) == 1 and text != OTHER and not pointer(text):
            return Element("SetBlackboard", output_key=self.scripts.key(target.name), value=text)
        if self.version == 3 and len(script) == 1 and not (script[0].source and script[0].value):
            key, _, text = self.scripts.script(script).partition(" := ")
            return Element("SetBlackboard", output_key=key, value=f"{{{text}}}" if script[0].source else text)
        self.require_scripts()
        return Element("Script", code=self.scripts.script(script))

    def control(self, node: n.Control) -> Element:
        origin = str(dict(node.settings).get("type", ""))
        if node.kind == "subtree":
            return self.subtree(node, origin)
        if node.kind == "switch":
            return self.switch(node)
        children = [self.node(child) for child in node.children]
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
            return self.ported(element, tag, node, only_changed=True) if tag else element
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
        element = self.ported(_element(tag.name, *children), tag, node)
        if node.tests:
            element.set("if", self.scripts.condition(node.tests[0][1]))
        return element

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

    def ported(self, element: Element, tag: tags.Tag, node: n.Control, only_changed: bool = False) -> Element:
        settings = settings_of(node)
        for port, (setting, default, scale) in tag.ports.items():
            value = settings[setting]
            if port not in dict(node.ports) and not (
                only_changed and value in (default, SHAPES[node.kind].settings[setting])
            ):
                if isinstance(value, float):
                    element.set(port, number_text(round(value * scale, 6)))
                else:
                    element.set(port, value.upper() if isinstance(value, str) else str(value).lower())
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
        self.blackboard = outer.below(private_prefix(name, self.uses), tag, ports, self.version)
        self.scripts.local = self.blackboard.name
        body = self.node(node.children[0])
        self.blackboard, self.scripts.local = outer, outer.name
        if tostring(self.trees.setdefault(name, body)) != tostring(body):
            raise UnsupportedError(f"the uses of the subtree '{name}' do not come to the same XML")
        return Element(tag, ID=name)

    def switch(self, node: n.Control) -> Element:
        cases, children = [self.case(test) for _, test in node.tests], [self.node(child) for child in node.children]
        variables = {variable for variable, _ in cases if variable}
        if len(variables) < 2 and f"Switch{len(cases)}" in tags.SWITCHES:
            variable = min(variables, default="same")
            values = {
                f"case_{at + 1}": value for at, (own, value) in enumerate(cases) if own or (value == "same" == variable)
            }
            if variables and ("", "same") in cases:
                raise UnsupportedError("a Switch cannot hold a case that is always true")
            return _element(f"Switch{len(cases)}", *children, variable=variable, **values)
        statuses = {"AlwaysSuccess": "SUCCESS", "AlwaysFailure": "FAILURE"}
        running = node.children[-1] == n.Control("success_is_running", (n.Check(c.TRUE),))
        status = "RUNNING" if running else statuses.get(children[-1].tag)
        if len(cases) > 1 or self.version == 4 or not status:
            raise UnsupportedError(f"{self.dialect} has no node for this switch")
        (variable, value), is_text = cases[0], not re.fullmatch(r"[-0-9.e+]+|true|false", cases[0][1])
        kind = "String" if is_text else "Bool" if value in ("true", "false") else "Double"
        return _element(
            f"BlackboardCheck{kind}", children[0], value_A=variable or "same", value_B=value, return_on_mismatch=status
        )

    def case(self, test: c.Test) -> tuple[str, str]:
        """A test as a port for a key, and the text that it is to equal."""
        if isinstance(test, c.Constant):
            return "", "same" if test.value else "different"
        equal = near_constant(test) or test
        if isinstance(equal, c.Compare) and equal.operator == "==" and equal.feature.variable is None:
            feature = self.scripts.features[equal.feature.name]
            if feature.whole or equal is not test:
                return f"{{{self.scripts.key(feature.name)}}}", self.scripts.literal(feature, equal.value).strip("'")
        raise UnsupportedError("a case of a Switch compares one key with a constant")
