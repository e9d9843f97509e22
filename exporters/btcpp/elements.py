"""Turning the nodes of a policy's tree into BehaviorTree.CPP's XML elements."""

import re
from collections import Counter
from functools import cached_property
from xml.etree.ElementTree import Element, tostring

from xrl_rules.analysis.flat import always_emits
from xrl_rules.analysis.places import name_of, type_of
from xrl_rules.analysis.state import state_of
from xrl_rules.errors import UnsupportedError
from xrl_rules.exporters.btcpp.expressions import Bindings, bind
from xrl_rules.exporters.btcpp.keys import KeyNames
from xrl_rules.exporters.btcpp.ports import add_name_and_ports, add_settings, custom_element, find_tag
from xrl_rules.exporters.btcpp.scripts import assignment_script, condition_script
from xrl_rules.exporters.btcpp.set_blackboard import set_blackboard_element
from xrl_rules.exporters.btcpp.switches import SwitchWriter
from xrl_rules.exporters.node_views import as_control
from xrl_rules.importers.btcpp import tags
from xrl_rules.importers.btcpp.blackboards import private_prefix
from xrl_rules.importers.btcpp.models import NodeModels
from xrl_rules.ir import nodes
from xrl_rules.ir.conditions import TRUE, Condition, Constant, IsAllowed, all_of, negation
from xrl_rules.ir.nodes import Control, If, Node, Option, Script, Task, When
from xrl_rules.ir.policy import Policy
from xrl_rules.language.printer import Printer

_SKIPPING_KINDS = ("guard", "run_once", "precondition", "map")
_PY_TREES_TYPES = ("Count", "StatusToBlackboard")  # nodes imported from py_trees, which no C++ program registers


class ElementWriter:
    """Writes one policy's tree as XML elements, in the policy's own dialect or else for version 4.

    While it writes, it collects in `subtrees` the element of each subtree by name, and in `constants` the text of
    each key that a subtree's port fills. It raises UnsupportedError for whatever the dialect cannot express exactly.
    """

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.dialect = policy.dialect or "btcpp4"
        if self.dialect not in tags.DIALECTS:
            raise UnsupportedError(f"unknown dialect '{self.dialect}'; the dialects are {', '.join(tags.DIALECTS)}")
        self.version = tags.VERSION[self.dialect]
        self.keys = KeyNames(policy, self.version)
        self.models = NodeModels(policy.models)
        self.subtrees: dict[str, Element] = {}
        self.constants: dict[str, str] = {}
        self._subtree_uses: Counter[str] = Counter()
        self._action_ids = [str(label) for label in policy.actions]
        if len(set(self._action_ids)) < len(policy.actions):
            raise UnsupportedError("two actions would have the same ID")

    def main_tree(self) -> Element:
        """Return the element for the whole tree, with the policy's default action if a tick can need that."""
        policy = self.policy
        tree = self._node(policy.root)
        if policy.default is None or always_emits(policy, policy.root):
            return tree
        if state_of(policy):
            raise UnsupportedError("a default cannot be written for a tree with state")
        # A tree that is running has given an action. Whichever way it finishes instead, the default follows.
        return _element("ReactiveSequence", _element("ForceSuccess", tree), self._action(policy.default))

    @cached_property
    def _switches(self) -> SwitchWriter:
        return SwitchWriter(self.keys, self.version)

    def _node(self, node: Node) -> Element:
        match node:
            case nodes.Act(action):
                return self._option(Option(action), action)
            case nodes.Prefer(options):
                choices = [(option, action) for option in options for action in self.policy.members(option.action)]
                return _element("ReactiveFallback", *(self._option(option, action) for option, action in choices))
            case nodes.Choose():
                raise UnsupportedError("BehaviorTree.CPP has no node that draws at random, as choose does")
            case nodes.Check(test):
                return self._check(test)
            case When():
                return self._if(If((node,)))
            case If():
                return self._if(node)
            case nodes.Set(script):
                return self._set(script)
            case Task():
                return self._task(node)
        control = as_control(node)
        element = self._control(control)
        add_name_and_ports(element, control.name, control.ports)
        return element

    def _action(self, action: int) -> Element:
        """Wrap the user's node for an action so that it always reports RUNNING, as a leaf that acts does."""
        users_node = custom_element(self._action_ids[action], "Action")
        return _element("KeepRunningUntilFailure", _element("ForceSuccess", users_node))

    def _option(self, option: Option, action: int) -> Element:
        """Return the element that gives an action if the option's test holds and the action is not forbidden."""
        element = self._action(action)
        tests = [option.where]
        if any(action in self.policy.members(forbid.action) for forbid in self.policy.forbids):
            tests.append(IsAllowed(action))
        return self._only_if(all_of(tests), element, bind(option.action, action))

    def _only_if(self, test: Condition, element: Element, bindings: Bindings | None = None) -> Element:
        if test == TRUE:
            return element
        return _element("ReactiveSequence", self._check(test, bindings), element)

    def _check(self, test: Condition, bindings: Bindings | None = None) -> Element:
        if isinstance(test, Constant):
            return Element("AlwaysSuccess" if test.value else "AlwaysFailure")
        self._require_scripts()
        return Element("ScriptCondition", code=condition_script(self.keys, test, bindings))

    def _require_scripts(self) -> None:
        if self.version == 3:
            raise UnsupportedError(f"{self.dialect} has no scripts, so it cannot hold this test or assignment")

    def _if(self, node: If) -> Element:
        """Write an `if` as a fallback over its arms.

        A fallback goes on after an arm that fails, and an `if` does not. So every arm that follows one that can fail
        also tests that the earlier arm was not taken.
        """
        self._require_fallback_fits(node)
        arms = list(node.arms)
        if node.otherwise:
            arms.append(When(TRUE, node.otherwise))
        elements = []
        not_taken: list[Condition] = []
        for arm in arms:
            elements.append(self._only_if(all_of([*not_taken, arm.test]), self._node(arm.child)))
            if not always_emits(self.policy, arm.child):
                not_taken.append(negation(arm.test))
        return _element("ReactiveFallback", *elements) if len(elements) > 1 else elements[0]

    def _require_fallback_fits(self, node: If) -> None:
        """Refuse an `if` whose arms can be skipped, or can write a key that a later arm's test would read again."""
        below = list(nodes.descendants(node))
        can_skip = any(isinstance(inner, Control) and inner.kind in _SKIPPING_KINDS for inner in below)
        has_keys = any(feature.role != "feature" for feature in self.policy.features)
        can_write = has_keys and any(isinstance(inner, Task | nodes.Set) for inner in below)
        if can_skip or (can_write and len(nodes.branches(node)) > 1):
            raise UnsupportedError("this if or when holds nodes that can be skipped, or that can change its tests")

    def _task(self, node: Task) -> Element:
        if node.type == "UnsetBlackboard" and self.version == 3:  # the name is built in only from version 4 on
            element = Element(node.type)
        else:
            element = custom_element(node.type, "Action")
        add_name_and_ports(element, node.name, node.ports)
        return element

    def _set(self, script: Script) -> Element:
        if self.version == 3:
            return set_blackboard_element(self.keys, script, self.dialect)
        match script:
            case (nodes.Assignment(target, None),) if self.keys.blackboard.owns(self.keys.name(target)):
                return Element("UnsetBlackboard", key=self.keys.name(target))
        return Element("Script", code=assignment_script(self.keys, script))

    def _control(self, node: Control) -> Element:
        """Return the element for a control node, still without the node's name and the ports that it carries."""
        node_type = type_of(node) or ""
        if node.kind == "subtree":
            return self._subtree(node, node_type)
        match node.children:
            case (nodes.Set(script),) if node_type == "SetBlackboard":
                original_text = dict(node.ports).get("value")
                return set_blackboard_element(self.keys, script, self.dialect, original_text)
        children = [self._node(child) for child in node.children]
        if node.kind == "switch":
            return self._switches.element(node, children)
        if node.kind == "guard":
            return self._guard(node, children[0])
        if node_type and node_type not in _PY_TREES_TYPES:
            return self._custom_control(node, node_type, children)
        if not children:
            return Element("AlwaysFailure" if node.kind == "selector" else "AlwaysSuccess")
        if node.kind == "pass" and node_type != "StatusToBlackboard":
            child_keeps_its_name = "name" in children[0].attrib or isinstance(node.children[0], Task)
            return _element("Sequence", *children) if node.name and child_keeps_its_name else children[0]
        return self._built_in_control(node, children)

    def _built_in_control(self, node: Control, children: list[Element]) -> Element:
        tag = find_tag(node, self.dialect)
        if tag is None:
            description = " ".join([node.kind, *Printer(self.policy).settings(node), name_of(node) or ""])
            raise UnsupportedError(f"{self.dialect} has no node that means the same as {description}".strip())
        element = _element(tag.name, *children)
        add_settings(element, node, tag, self.keys)
        return element

    def _custom_control(self, node: Control, node_type: str, children: list[Element]) -> Element:
        """Return the element for a control node that keeps the type which it had in an imported file."""
        if node_type == "SetBlackboard":
            element = Element(node_type)
        else:
            element = custom_element(node_type, "Control" if len(children) > 1 else "Decorator")
        element.extend(children)
        if tag := find_tag(node, self.dialect):
            add_settings(element, node, tag, self.keys, is_custom=True)
        return element

    def _guard(self, node: Control, child: Element) -> Element:
        """Write a guard as pre- and postconditions of its child, or of a sequence around a child that has its own."""
        self._require_scripts()
        role_of_port = tags.CONDITIONS | tags.SCRIPTS
        has_conditions = any(port in child.attrib for port in role_of_port)
        names_clash = node.name and "name" in child.attrib
        element = _element("Sequence", child) if has_conditions or names_clash else child
        port_of_role = {role: port for port, role in role_of_port.items()}
        for role, test in node.tests:
            element.set(port_of_role[role], condition_script(self.keys, test))
        for role, script in node.scripts:
            element.set(port_of_role[role], assignment_script(self.keys, script))
        return element

    def _subtree(self, node: Control, node_type: str) -> Element:
        """Return the element that calls a subtree, and add the subtree's own element to `subtrees`."""
        name = re.sub(r" #\d+$", "", node_type)  # the importer numbers the uses of one subtree that differ
        tag = "SubTreePlus" if ("_tag", "SubTreePlus") in node.ports else "SubTree"
        ports = tuple((port, value) for port, value in node.ports if port != "_tag")
        outer = self.keys.blackboard
        inner = outer.for_subtree(private_prefix(name, self._subtree_uses), tag, ports, self.models.defaults(name))
        self.constants |= {inner.key(port): text for port, text in inner.constants.items()}
        self.keys.switch_to(inner)
        body = self._node(node.children[0])
        self.keys.switch_to(outer)
        first_body = self.subtrees.setdefault(name, body)
        if tostring(first_body) != tostring(body):
            raise UnsupportedError(f"the uses of the subtree '{name}' do not come to the same XML")
        return Element(tag, ID=name)


def _element(tag: str, *children: Element) -> Element:
    element = Element(tag)
    element.extend(children)
    return element
