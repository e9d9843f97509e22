"""What a file declares beside its trees: the node models in its `<TreeNodesModel>`, and its version.

A policy keeps each declaration as one line of XML, so that an export can write it again.
"""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, ParseError, fromstring, tostring

from xrl_rules.errors import UnsupportedError

_SUBTREE_PORTS = ("input_port", "output_port", "inout_port")  # in the order in which the library reads them
_OUTPUT_PORTS = ("output_port", "inout_port", "bidirectional_port")  # Nav2's models have the last


def model_text(model: Element) -> str:
    """Return an element as one line of XML. This collapses the white space in the element itself."""
    for element in model.iter():
        words = (element.text or "").split()
        element.text = " ".join(words) or None
        element.tail = None
    return tostring(model, encoding="unicode")


def usual_version_attributes(version: int) -> dict[str, str]:
    """Return the attributes with which `<root>` usually states this version of the library. Version 3 has none."""
    return {"BTCPP_format": "4"} if version == 4 else {}


class NodeModels:
    """A policy's model lines, parsed. A line that holds no XML element raises `UnsupportedError`.

    `entries` are the elements that belong in `<TreeNodesModel>`. `version_attributes` has the attributes with
    which the file's `<root>` stated its version, or is None if those were the usual ones.
    """

    def __init__(self, lines: Iterable[str]) -> None:
        try:
            elements = [fromstring(f"<m>{line}</m>")[0] for line in lines]
        except (ParseError, IndexError):
            raise UnsupportedError("a model line does not hold an XML element") from None
        self.entries = [element for element in elements if element.tag != "root"]
        self.version_attributes = next((element.attrib for element in elements if element.tag == "root"), None)
        self._defaults: dict[str, dict[str, str]] = {}
        self._outputs: dict[str, dict[str, str]] = {}
        for entry in self.entries:
            if entry.tag == "SubTree":
                defaults = {name: text for name, text in _ports(entry, _SUBTREE_PORTS) if text}
                self._defaults.setdefault(entry.get("ID", ""), {}).update(defaults)
            else:
                self._outputs.setdefault(entry.get("ID", ""), {}).update(_ports(entry, _OUTPUT_PORTS))

    def defaults(self, subtree: str) -> dict[str, str]:
        """Return the default of each port that has one in the model of the subtree with this ID."""
        return self._defaults.get(subtree, {})

    def outputs(self, node: str) -> dict[str, str]:
        """Return the ports through which a node of this ID writes, each with its default or an empty string."""
        return self._outputs.get(node, {})


def _ports(entry: Element, tags: Iterable[str]) -> list[tuple[str, str]]:
    """List the name and the default of each of a model's ports that has one of these tags."""
    return [(port.get("name", ""), port.get("default", "")) for tag in tags for port in entry.findall(tag)]
