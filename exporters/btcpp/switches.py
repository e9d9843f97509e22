"""A switch as BehaviorTree.CPP's Switch, or as version 3's BlackboardCheck."""

from xml.etree.ElementTree import Element

from xrl_rules.errors import UnsupportedError
from xrl_rules.exporters.btcpp.scripts import ScriptWriter
from xrl_rules.importers.btcpp import tags
from xrl_rules.importers.btcpp.blackboards import Blackboard
from xrl_rules.importers.btcpp.equality import as_switch_reads, constant_of, difference_of
from xrl_rules.importers.btcpp.keys import is_stand_in, spelling
from xrl_rules.ir import conditions as c
from xrl_rules.ir import nodes as n
from xrl_rules.ir.controls import settings_of
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.values import spelled_number

_MISMATCHES: dict[n.Node, str] = {
    n.Check(c.FALSE): "FAILURE",
    n.Check(c.TRUE): "SUCCESS",
    n.Control("success_is_running", (n.Check(c.TRUE),)): "RUNNING",
}
_CHECKS = {FeatureType.ENUM: "String", FeatureType.BOOL: "Bool", FeatureType.INT: "Int"}


class SwitchWriter:
    """A case that is always true or always false has its ports with the node. `scripted` keys are set by a script."""

    def __init__(self, scripts: ScriptWriter, version: int, scripted: set[str]) -> None:
        self.scripts, self.version, self.scripted = scripts, version, scripted

    def element(self, node: n.Control, children: list[Element]) -> Element:
        tag = f"Switch{len(node.tests)}"
        if tag in tags.SWITCHES:
            element = Element(tag, self._switch_ports(node, tags.case_ports(tag)))
            element.extend(children)
        elif self.version == 3 and len(node.tests) == 1 and node.children[1] in _MISMATCHES:
            element = self._check(node)
            element.append(children[0])
        else:
            raise UnsupportedError(f"version {self.version} of BehaviorTree.CPP has no node for this switch")
        return element

    def _switch_ports(self, node: n.Control, cases: list[str]) -> dict[str, str]:
        given, ports = dict(node.ports), dict[str, str]()
        variables = {given["variable"]} if "variable" in given else set()
        for case, (_, test) in zip(cases, node.tests, strict=True):
            if test == c.TRUE and case not in given:
                variables.add(ports.setdefault(case, "same"))
            elif not isinstance(test, c.Constant):
                _, key, other = self._sides(test)
                variable, ports[case] = (other, key) if given.get("variable") == other else (key, other)
                variables.add(variable)
        if len(variables) > 1:
            raise UnsupportedError("all the cases of a Switch compare the same key")
        return {"variable": min(variables, default="same"), **ports}

    def _check(self, node: n.Control) -> Element:
        test, status, kind = node.tests[0][1], _MISMATCHES[node.children[1]], "String"
        ports = {} if status == "FAILURE" else {"return_on_mismatch": status}
        if not isinstance(test, c.Constant):
            feature, first, second = self._sides(test)
            ports, kind = {"value_A": first, "value_B": second, **ports}, _CHECKS.get(feature.kind, "Double")
        elif test.value and "value_A" not in dict(node.ports):
            ports |= {"value_A": "same", "value_B": "same"}
        origin = str(settings_of(node)["type"])
        return Element(origin if origin in tags.CHECKS else f"BlackboardCheck{kind}", ports)

    def _sides(self, test: c.Condition) -> tuple[Feature, str, str]:
        """The key that a case tests, the port that reads it, and the port for what it is to equal."""
        features, pointer = self.scripts.features, self.scripts.pointer
        if self.version == 3 and (pair := _compared_keys(test)):
            return features[pair[0]], pointer(pair[0]), pointer(pair[1])
        near = constant_of(test, as_switch_reads) or constant_of(test)
        options = test.operands if isinstance(test, c.Or) else [near or test]
        equalities = [option for option in options if isinstance(option, c.Compare) and option.operator == "=="]
        if len(equalities) == len(options) and len({option.feature for option in equalities}) == 1:
            feature = features[equalities[0].feature.name]
            texts = [spelling(feature, option.value) for option in equalities]
            if (feature.whole or near) and self._means_just(feature, texts):
                return feature, pointer(feature.name), texts[0]
        raise UnsupportedError("a case of a Switch compares one key with a constant, as the library reads the two")

    def _means_just(self, feature: Feature, texts: list[str]) -> bool:
        """Whether a case with the first of these texts matches them all, and no other value."""
        if Blackboard(self.version).port_key("case", texts[0]):
            return False
        if is_stand_in(texts[0]) or (feature.kind is FeatureType.BOOL and feature.name in self.scripted):
            return False  # a script stores true as a real, which a Switch reads as "1.000000"
        if self.version == 4 and any(map(is_stand_in, texts)):
            return True  # those of an imported case that spells a number
        number = spelled_number(texts[0]) if self.version == 4 else None
        alike = [text for text in feature.members if number is not None and spelled_number(text) == number]
        return set(texts) == {texts[0], *alike}


def _compared_keys(test: c.Condition) -> list[str]:
    """The two keys, if the test is that they are equal."""
    match difference_of(test), test:
        case c.Sum(((1.0, c.Ref(first)), (-1.0, c.Ref(second)))), _:
            return [first, second]
        case _, c.Linear(c.Sum(((1.0, c.Ref(first)),)), "==", c.Sum(((1.0, c.Ref(second)),))):
            return [first, second]
    return []
