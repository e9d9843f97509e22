"""The tag of a node's XML element, and its ports, which are the element's attributes."""

import re
from xml.etree.ElementTree import Element

from xrl_rules.errors import UnsupportedError
from xrl_rules.exporters.btcpp.keys import KeyNames
from xrl_rules.exporters.btcpp.scripts import condition_script
from xrl_rules.importers.btcpp import tags
from xrl_rules.importers.btcpp.reader import parse_setting
from xrl_rules.ir.controls import SHAPES, UNKNOWN_TIME, counts_from_keys, settings_of
from xrl_rules.ir.nodes import Control, Ports, Setting
from xrl_rules.language.spelling import number_text

_XML_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*")


def find_tag(node: Control, dialect: str) -> tags.Tag | None:
    """Return the first of the dialect's tags that means the same as the control node, or None."""
    settings = settings_of(node)
    for tag in tags.TAGS:
        if tag.kind != node.kind or dialect not in tag.dialects:
            continue
        adjustable = {port.setting for port in tag.ports.values()}
        implied = {**SHAPES[node.kind].settings, **tag.fixed}
        if all(setting in adjustable or settings[setting] == value for setting, value in implied.items()):
            return tag
    return None


def custom_element(node_type: str, wrapper: str) -> Element:
    """Return the element for a type of node that the user registers with the library.

    A type that cannot be a tag becomes the ID of the tag `wrapper`, such as "Action". Raises UnsupportedError if the
    library has a node of that name itself.
    """
    if node_type in tags.BUILT_IN:
        raise UnsupportedError(f"'{node_type}' is the name of one of BehaviorTree.CPP's own nodes")
    if _XML_NAME.fullmatch(node_type) and node_type not in tags.WRAPPERS:
        return Element(node_type)
    return Element(wrapper, ID=node_type)


def add_name_and_ports(element: Element, name: str | None, ports: Ports) -> None:
    """Give an element its node's name, and the ports that the node carries without interpreting them.

    Raises UnsupportedError for a port that is reserved, is no XML name, or contradicts what the element has already.
    """
    if name:
        ports = (("name", name), *ports)
    for port, value in ports:
        is_reserved = port in (*tags.CONDITIONS, *tags.SCRIPTS, "ID") or (port == "name" and value != name)
        if is_reserved or not _XML_NAME.fullmatch(port) or element.get(port, value) != value:
            raise UnsupportedError(f"'{port}' cannot be written as a port of {element.tag}")
        if port != "_tag":  # which only records the tag that an imported subtree had
            element.set(port, value)


def add_settings(element: Element, node: Control, tag: tags.Tag, keys: KeyNames, *, is_custom: bool = False) -> None:
    """Give an element a port for each of its node's settings that is not the tag's default, and for the node's test.

    A custom node only behaves like the tag, and may have no port for its time. Raises UnsupportedError if a setting
    does not fit its port, or contradicts a port that the node carries.
    """
    settings = settings_of(node)
    carried = dict(node.ports)
    from_keys = counts_from_keys(node)
    for port, (setting, default, scale) in tag.ports.items():
        value = settings[setting]
        if setting in from_keys:
            element.set(port, keys.pointer(from_keys[setting]))
        elif isinstance(value, float) and value == UNKNOWN_TIME and (is_custom or port in carried):
            continue
        elif value != default:
            element.set(port, _port_text(port, value, scale))
        elif port in carried and parse_setting(port, carried[port].strip(), value, scale) != value:
            raise UnsupportedError(f'{port}="{carried[port]}" is not what the node does; drop it, or set {setting}')
    if node.tests:
        _, test = node.tests[0]
        element.set("if", condition_script(keys, test))


def _port_text(port: str, value: Setting, scale: int) -> str:
    """Spell a setting for a port. `scale` is how many of the port's units make one of the setting's."""
    if isinstance(value, str):
        return value.upper()
    if not isinstance(value, float):
        return str(value).lower()
    if scale == 1:
        return number_text(value)
    units = round(value * scale)
    if units / scale != value:
        raise UnsupportedError(f"{port} is a whole number, so it cannot hold {value} seconds")
    return str(units)
