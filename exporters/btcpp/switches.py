"""A `switch` node as BehaviorTree.CPP's Switch, or as the BlackboardCheck of version 3."""

from typing import NamedTuple
from xml.etree.ElementTree import Element

from xrl_rules.errors import UnsupportedError
from xrl_rules.exporters.btcpp.keys import KeyNames
from xrl_rules.importers.btcpp import tags
from xrl_rules.importers.btcpp.blackboards import Blackboard
from xrl_rules.importers.btcpp.equality import as_switch_reads, recognize_constant_equality, recognize_sum_equality
from xrl_rules.importers.btcpp.keys import format_key_value, is_stand_in
from xrl_rules.ir.conditions import FALSE, TRUE, Compare, Condition, Constant, Linear, Or, Ref, Sum
from xrl_rules.ir.controls import settings_of
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.nodes import Assignment, Check, Control, Node, children, statements
from xrl_rules.ir.values import spelled_number

# The `return_on_mismatch` of a BlackboardCheck, by the node that stands for it as the switch's default.
_MISMATCH_STATUSES: dict[Node, str] = {
    Check(FALSE): "FAILURE",
    Check(TRUE): "SUCCESS",
    Control("success_is_running", (Check(TRUE),)): "RUNNING",
}
_CHECK_TYPES = {FeatureType.ENUM: "String", FeatureType.BOOL: "Bool", FeatureType.INT: "Int"}
_ANY_TEXT = "same"  # on both sides of a comparison, for a case that always holds


class _Equality(NamedTuple):
    """What one case tests: a key, the text of the port that reads the key, and the text of the port it must equal."""

    feature: Feature
    key_port: str
    value_port: str


class SwitchWriter:
    """Writes the `switch` nodes of one policy for one version of the library.

    An imported case that is always true or always false keeps its original ports with the node, and the caller adds
    those to the element.
    """

    def __init__(self, keys: KeyNames, version: int) -> None:
        self.keys = keys
        self.version = version
        self._set_by_scripts = _keys_set_by_scripts(keys.policy.root) if version == 4 else set()

    def element(self, node: Control, child_elements: list[Element]) -> Element:
        """Return the element for a switch. Raises UnsupportedError if none of the library's nodes means the same."""
        tag = f"Switch{len(node.tests)}"
        if tag in tags.SWITCHES:
            element = Element(tag, self._switch_ports(node, tags.case_ports(tag)))
            element.extend(child_elements)
        elif self.version == 3 and len(node.tests) == 1 and node.children[1] in _MISMATCH_STATUSES:
            element = self._blackboard_check(node)
            element.append(child_elements[0])
        else:
            raise UnsupportedError(f"version {self.version} of BehaviorTree.CPP has no node for this switch")
        return element

    def _switch_ports(self, node: Control, case_ports: list[str]) -> dict[str, str]:
        original = dict(node.ports)
        variables = {original["variable"]} if "variable" in original else set()
        cases = {}
        for port, (_, test) in zip(case_ports, node.tests, strict=True):
            if test == TRUE and port not in original:
                variables.add(_ANY_TEXT)
                cases[port] = _ANY_TEXT
            elif not isinstance(test, Constant):
                _, variable, value = self._equality(test)
                if original.get("variable") == value:
                    variable, value = value, variable
                variables.add(variable)
                cases[port] = value
        if len(variables) > 1:
            raise UnsupportedError("all the cases of a Switch compare the same key")
        return {"variable": min(variables, default=_ANY_TEXT), **cases}

    def _blackboard_check(self, node: Control) -> Element:
        ((_, test),) = node.tests
        status = _MISMATCH_STATUSES[node.children[1]]
        ports = {} if status == "FAILURE" else {"return_on_mismatch": status}
        check_type = "String"
        if not isinstance(test, Constant):
            equality = self._equality(test)
            ports = {"value_A": equality.key_port, "value_B": equality.value_port, **ports}
            check_type = _CHECK_TYPES.get(equality.feature.kind, "Double")
        elif test.value and "value_A" not in dict(node.ports):
            ports |= {"value_A": _ANY_TEXT, "value_B": _ANY_TEXT}
        original_tag = str(settings_of(node)["type"])
        return Element(original_tag if original_tag in tags.CHECKS else f"BlackboardCheck{check_type}", ports)

    def _equality(self, test: Condition) -> _Equality:
        """Return the ports that make the library evaluate a case's test. Raises UnsupportedError if there are none."""
        if self.version == 3 and (pair := _compared_keys(test)):
            first, second = pair
            return _Equality(self.keys.features[first], self.keys.pointer(first), self.keys.pointer(second))
        approximate = recognize_constant_equality(test, as_switch_reads) or recognize_constant_equality(test)
        options = test.operands if isinstance(test, Or) else [approximate or test]
        equalities = [option for option in options if isinstance(option, Compare) and option.operator == "=="]
        if len(equalities) == len(options) and len({option.feature for option in equalities}) == 1:
            feature = self.keys.features[equalities[0].feature.name]
            texts = [format_key_value(feature, option.value) for option in equalities]
            if (feature.whole or approximate) and self._matches_exactly(feature, texts):
                return _Equality(feature, self.keys.pointer(feature.name), texts[0])
        raise UnsupportedError("a case of a Switch compares one key with a constant, as the library reads the two")

    def _matches_exactly(self, feature: Feature, texts: list[str]) -> bool:
        """Return whether a case that is written as the first text matches all the texts, and no other value."""
        case = texts[0]
        if Blackboard(self.version).port_key("case", case) or is_stand_in(case):
            return False
        if feature.kind is FeatureType.BOOL and feature.name in self._set_by_scripts:
            return False  # a script stores true as a real, which a Switch reads as "1.000000"
        if self.version == 4 and any(map(is_stand_in, texts)):
            return True  # the importer adds stand-ins to a case that spells a number
        matched = {case}
        number = spelled_number(case)
        if self.version == 4 and number is not None:  # which compares two spellings of a number by value
            matched.update(member for member in feature.members if spelled_number(member) == number)
        return set(texts) == matched


def _keys_set_by_scripts(node: Node) -> set[str]:
    """Return the keys that a script, and not a SetBlackboard, sets at this node or below it."""
    if isinstance(node, Control) and ("type", "SetBlackboard") in node.settings:
        return set()
    own = {statement.target for statement in statements(node) if isinstance(statement, Assignment)}
    return own.union(*map(_keys_set_by_scripts, children(node)))


def _compared_keys(test: Condition) -> tuple[str, str] | None:
    """Return the names of two keys if the test is that they are equal, exactly or within the library's tolerance."""
    match recognize_sum_equality(test):
        case Sum(((1.0, Ref(first)), (-1.0, Ref(second)))):
            return first, second
    match test:
        case Linear(Sum(((1.0, Ref(first)),)), "==", Sum(((1.0, Ref(second)),))):
            return first, second
    return None
