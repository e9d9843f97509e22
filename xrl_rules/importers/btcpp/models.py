"""What a file declares beside its trees: the entries of TreeNodesModel, and its version. Each is one line of XML."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, ParseError, fromstring, tostring

from xrl_rules.errors import UnsupportedError

_PORTS = ("input_port", "output_port", "inout_port")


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
        self._outputs: dict[str, set[str]] = {}
        for entry in self.entries:
            for port in (port for tag in _PORTS for port in entry.findall(tag)):  # the order in which the library reads
                owner, name = entry.get("ID", ""), port.get("name", "")
                if entry.tag == "SubTree" and port.get("default"):
                    self._defaults.setdefault(owner, {})[name] = port.get("default", "")
                elif entry.tag != "SubTree" and port.tag != "input_port":
                    self._outputs.setdefault(owner, set()).add(name)

    def defaults(self, subtree: str) -> dict[str, str]:
        return self._defaults.get(subtree, {})

    def outputs(self, node: str) -> set[str]:
        """The ports through which a node of this ID writes."""
        return self._outputs.get(node, set())
