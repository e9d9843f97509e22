"""What a file declares beside its trees: the entries of TreeNodesModel, and its version. Each is one line of XML."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, ParseError, fromstring, tostring

from xrl_rules.errors import UnsupportedError

_SUBTREE_PORTS = ("input_port", "output_port", "inout_port")  # in the order in which the library reads them
_OUTPUTS = ("output_port", "inout_port", "bidirectional_port")  # Nav2's models have the last


def model_text(model: Element) -> str:
    """One declaration on one line."""
    for element in model.iter():
        element.text, element.tail = " ".join((element.text or "").split()) or None, None
    return tostring(model, encoding="unicode")


def usual_stamp(version: int) -> dict[str, str]:
    """The attribute of the root that says the version. A file that differs keeps its root as a model."""
    return {"BTCPP_format": "4"} if version == 4 else {}


class Models:
    """`entries` belong in TreeNodesModel. `stamp` is that of the file's root, if it is not the usual one."""

    def __init__(self, lines: Iterable[str]) -> None:
        try:
            elements = [fromstring(f"<m>{line}</m>")[0] for line in lines]
        except (ParseError, IndexError):
            raise UnsupportedError("a model line does not hold an XML element") from None
        self.entries = [element for element in elements if element.tag != "root"]
        self.stamp = next((element.attrib for element in elements if element.tag == "root"), None)
        self._defaults: dict[str, dict[str, str]] = {}
        self._outputs: dict[str, dict[str, str]] = {}
        for entry in self.entries:
            if entry.tag == "SubTree":
                defaults = {name: text for name, text in _ports(entry, _SUBTREE_PORTS) if text}
                self._defaults.setdefault(entry.get("ID", ""), {}).update(defaults)
            else:
                self._outputs.setdefault(entry.get("ID", ""), {}).update(_ports(entry, _OUTPUTS))

    def defaults(self, subtree: str) -> dict[str, str]:
        return self._defaults.get(subtree, {})

    def outputs(self, node: str) -> dict[str, str]:
        """The ports through which a node of this ID writes, with their defaults."""
        return self._outputs.get(node, {})


def _ports(entry: Element, tags: Iterable[str]) -> list[tuple[str, str]]:
    """The name and the default of each port with one of these tags."""
    return [(port.get("name", ""), port.get("default", "")) for tag in tags for port in entry.findall(tag)]
