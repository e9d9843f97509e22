"""Converting the sites of an expanded tree to the nodes of a policy, once every key has its type.

A node keeps as `ports` whatever an export could not work out again from its settings and conditions.
"""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress

from xrl_rules.errors import UnsupportedError, XrlError, errors_at
from xrl_rules.importers.btcpp import tags
from xrl_rules.importers.btcpp.keys import Keys
from xrl_rules.importers.btcpp.leaves import read_leaf
from xrl_rules.importers.btcpp.matching import blackboard_check_condition, case_condition
from xrl_rules.importers.btcpp.scripts import ScriptCompiler
from xrl_rules.importers.btcpp.sites import Site
from xrl_rules.ir.conditions import FALSE, TRUE, Constant
from xrl_rules.ir.controls import SHAPES, TIME_PORTS, UNKNOWN_TIME, control
from xrl_rules.ir.nodes import Check, Node, Ports, Setting

_BOOLS = {"true": True, "1": True, "false": False, "0": False}
_NUMERAL = re.compile("[-+.0-9eE]+")  # Python's own conversions would also take `1_0`


class NodeReader:
    """Converts the sites of one tree in one dialect.

    `behaves_like` maps a custom tag to the known control node that it behaves like, or to "pass". `tree_names` has the
    IDs of all trees in the document.
    """

    def __init__(
        self, dialect: str, keys: Keys, *, behaves_like: Mapping[str, str], tree_names: Collection[str]
    ) -> None:
        self._dialect = dialect
        self._keys = keys
        self._version = keys.version
        self._behaves_like = behaves_like
        self._tree_names = tree_names
        self._compiler = ScriptCompiler(keys)
        self._subtree_variants: dict[str, dict[Node, int]] = {}  # for each subtree, its distinct bodies, numbered

    def read(self, site: Site) -> Node:
        """Convert a site and everything below it. A fault raises `XrlError`, which names the line."""
        children = [self.read(child) for child in site.children]
        with errors_at(site.place):
            if site.tag in tags.SUBTREES:
                node = self._read_subtree(site, children[0])
            elif children:
                node = self._read_control(site, children)
            else:
                node = read_leaf(site, self._keys, self._compiler)
            return self._add_guards(site, node) if site.guards else node

    def _add_guards(self, site: Site, node: Node) -> Node:
        """Wrap a node in a `guard` node that has the site's pre- and postconditions."""
        conditions = []
        scripts = []
        for guard in site.guards:
            with errors_at(guard):
                if guard in tags.CONDITIONS:
                    condition = self._compiler.compile_condition(site.conditions[guard])
                    conditions.append((tags.CONDITIONS[guard], condition))
                elif script := self._compiler.compile_script(site.scripts[guard]):
                    scripts.append((tags.SCRIPTS[guard], script))
        return control("guard", [node], tests=conditions, scripts=scripts)

    def _read_subtree(self, site: Site, body: Node) -> Node:
        """Convert a use of a subtree. Where remapped keys give it another body than before, it is named `Tree #2`."""
        tree_name = site.ports["ID"]
        variants = self._subtree_variants.setdefault(tree_name, {})
        number = variants.setdefault(body, len(variants) + 1)
        variant_name = tree_name if number == 1 else f"{tree_name} #{number}"
        if number > 1 and variant_name in self._tree_names:
            raise XrlError(f"this use gets the name '{variant_name}'; rename the tree of that ID")
        ports = [(port, value) for port, value in site.ports.items() if port != "ID"]
        if site.tag != "SubTree":
            ports.append(("_tag", site.tag))
        return control("subtree", [body], {"type": variant_name}, name=site.name, ports=tuple(ports))

    def _read_control(self, site: Site, children: list[Node]) -> Node:
        tag = site.tag
        if self._behaves_like.get(tag) == "pass":
            return _opaque_control("pass", site, children)
        if tag in tags.SWITCHES:
            return self._read_switch(site, children)
        if tag in tags.CHECKS and self._version == 3:
            return self._read_blackboard_check(site, children)
        if site.control is None:
            if tag in tags.BUILT_IN and tag not in tags.NAV2_TAGS:
                raise XrlError(f"{self._dialect} has no such node")
            return _opaque_control("unknown", site, children)
        if site.ports and _takes_mode_from_key(site, site.control):
            return _opaque_control("unknown", site, children)
        if tag == "WhileDoElse" and self._version == 3 and len(children) == 2:
            raise XrlError("version 3 needs three children")
        return self._read_known_control(site, site.control, children)

    def _read_switch(self, site: Site, children: list[Node]) -> Node:
        cases = tags.case_ports(site.tag)
        remarks = site.check_ports("variable", optional=cases)
        conditions = {case: case_condition(self._keys, site, case) for case in cases}
        # A condition that is always true or always false does not show which ports it came from.
        kept = [case for case in cases if isinstance(conditions[case], Constant)]
        if not site.key("variable") or len(kept) == len(cases):
            kept.append("variable")
        tests = [("case", condition) for condition in conditions.values()]
        return control("switch", children, name=site.name, ports=remarks + _given_ports(site, kept), tests=tests)

    def _read_blackboard_check(self, site: Site, children: list[Node]) -> Node:
        """Convert version 3's BlackboardCheck to a switch, whose default branch gives `return_on_mismatch`."""
        remarks = site.check_ports(optional=("value_A", "value_B", "return_on_mismatch"))
        condition = blackboard_check_condition(self._keys, site)
        status = site.ports.get("return_on_mismatch", "FAILURE")
        if status == "IDLE" or site.key("return_on_mismatch"):
            raise UnsupportedError(f"return_on_mismatch is SUCCESS, FAILURE or RUNNING, not '{status}'")
        kept = []
        on_mismatch: Node
        if status == "SUCCESS":
            on_mismatch = Check(TRUE)
        elif status == "RUNNING":
            on_mismatch = control("success_is_running", [Check(TRUE)])
        else:  # the library takes any other text for FAILURE
            on_mismatch = Check(FALSE)
            kept.append("return_on_mismatch")
        if isinstance(condition, Constant):
            kept += ["value_A", "value_B"]
        return control(
            "switch",
            [*children, on_mismatch],
            {"type": site.tag},
            name=site.name,
            ports=remarks + _given_ports(site, kept),
            tests=[("case", condition)],
        )

    def _read_known_control(self, site: Site, known: tags.Tag, children: list[Node]) -> Node:
        """Convert a node of the table of tags, or a custom node that behaves like one. Its ports become settings."""
        is_custom = site.tag in self._behaves_like
        kept_ports = dict(site.ports)
        known_ports = list(known.ports)
        tests = []
        if known.kind == "precondition":
            if "if" not in site.ports:
                raise XrlError("it needs the port if")
            tests.append(("needs", self._compiler.compile_condition(site.conditions["if"])))
            known_ports.append("if")
            del kept_ports["if"]
        if kept_ports and not is_custom:
            site.check_ports(optional=known_ports)

        settings = dict(known.fixed)
        if is_custom:
            settings["type"] = site.tag
        for name, port in known.ports.items():
            value = self._read_setting(site, known, name)
            settings[port.setting] = value
            # The setting does not show that a port repeated its default, nor whether a time is known.
            may_be_unknown = name in TIME_PORTS.values() and value == UNKNOWN_TIME and (is_custom or site.key(name))
            if value != port.default and not may_be_unknown:
                kept_ports.pop(name, None)
        return control(known.kind, children, settings, name=site.name, ports=tuple(kept_ports.items()), tests=tests)

    def _read_setting(self, site: Site, known: tags.Tag, port: str) -> Setting:
        """Return the setting that a port gives. For a count that is read from a key, that is the key's name."""
        setting, default, scale = known.ports[port]
        key = site.key(port)
        is_left_to_custom_node = site.tag in self._behaves_like and port not in site.ports
        if port in TIME_PORTS.values() and (key or is_left_to_custom_node):
            return UNKNOWN_TIME
        if key:
            if self._dialect == "nav2-humble" and known.kind == "recovery":
                raise UnsupportedError(f"Humble reads {port} only as the tree is loaded, so it cannot be a key")
            return key
        if port in site.ports:
            return parse_setting(port, site.ports[port].strip(), SHAPES[known.kind].settings[setting], scale)
        if default is None:
            raise XrlError(f"{self._dialect} needs the port {port}")
        return default


def parse_setting(port: str, text: str, example: Setting, scale: int) -> Setting:
    """Parse the text of a control node's port as a setting of the same type as `example`.

    With a `scale` above 1, the text is a whole number of smaller units, such as milliseconds, and is divided by the
    scale. Raises `XrlError`, naming the port, if the text is no such value.
    """
    if isinstance(example, bool):
        if text.lower() not in _BOOLS:
            raise XrlError(f'{port}="{text}" is not true or false')
        return _BOOLS[text.lower()]
    if isinstance(example, str) or _NUMERAL.fullmatch(text):
        with suppress(ValueError, OverflowError):
            return int(text) / scale if scale > 1 else type(example)(text.lower())
    raise XrlError(f'{port}="{text}" is not a number of the right kind')


def _takes_mode_from_key(site: Site, known: tags.Tag) -> bool:
    """Whether a port that is neither a count nor a time refers to a key, so that the node's behavior is not fixed."""
    return any(site.key(port) for port in known.ports if port not in known.counts and port not in TIME_PORTS.values())


def _opaque_control(kind: str, site: Site, children: list[Node]) -> Node:
    """Build a control node that keeps the site's tag and all its ports, without interpreting any."""
    return control(kind, children, {"type": site.tag}, name=site.name, ports=tuple(site.ports.items()))


def _given_ports(site: Site, names: list[str]) -> Ports:
    return tuple((name, site.ports[name]) for name in names if name in site.ports)
