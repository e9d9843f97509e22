"""An XML file and those that it includes, with the line of every element."""

import os
import re
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from xrl_rules.errors import LimitError, XrlError
from xrl_rules.files import read_text
from xrl_rules.importers.btcpp.models import model_text
from xrl_rules.importers.btcpp.tags import WRAPPERS
from xrl_rules.ir.policy import MAX_NESTING, MAX_NODES

_QUOTED = re.compile("\"[^\"]*\"|'[^']*'")
_MARKUP = re.compile(
    rf"""<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:]]>|\Z)|(?P<tag><\w(?:[^<>"']|{_QUOTED.pattern})*+)""", re.DOTALL
)
_BARE_AMPERSAND = re.compile(r"&(?!(?:lt|gt|amp|quot|apos|#[0-9]+|#x[0-9a-fA-F]+);)")


class Document:
    """`trees` has each BehaviorTree by its ID, in order; an ID may stand twice. `models` are the declarations."""

    def __init__(self, path: Path) -> None:
        self.places: dict[Element, str] = {}
        self.trees: list[tuple[str, Element]] = []
        self.models: list[str] = []
        self.files: list[Path] = []
        self.root = self._read(path, set(), ())
        version = self.root.get("BTCPP_format", "").strip()
        if version not in ("", "3", "4"):
            raise self.error(self.root, f'BTCPP_format="{version}" is not known; this release reads 3 and 4')
        self.version = int(version) if version else None
        self.tags = {tag_of(element) for _, tree in self.trees for element in tree.iter()}

    def error(self, element: Element, cause: str) -> XrlError:
        return XrlError(f"{self.places[element]}: {cause}")

    def _read(self, path: Path, read: set[Path], including: tuple[Path, ...]) -> Element:
        root = self._parse(path)
        self.files.append(path)
        if root.tag != "root":
            raise self.error(root, f"a behavior tree file starts with <root>, not <{root.tag}>")
        for include in root.findall("include"):
            if "ros_pkg" in include.attrib or not include.get("path"):
                raise self.error(
                    include, "an include needs a path, relative to this file; ROS packages are not looked up"
                )
            target = path.parent / include.get("path", "").replace("\\", "/")
            if not os.path.isfile(target):  # unlike Path.is_file, this takes any name
                raise self.error(include, f"there is no file {target} to include")
            if target.resolve() in (*including, path.resolve()):
                raise self.error(include, f"{target} includes itself")
            if len(including) >= MAX_NESTING:
                raise self.error(include, f"includes are nested over {MAX_NESTING} levels deep")
            if target.resolve() not in read:
                self._read(target, read, (*including, path.resolve()))
                read.add(target.resolve())
        self.trees += [(tree.get("ID", ""), tree) for tree in root.findall("BehaviorTree")]
        self.models += [model_text(model) for models in root.findall("TreeNodesModel") for model in models]
        return root

    def _parse(self, path: Path) -> Element:
        builder, parser, depth = TreeBuilder(), expat.ParserCreate(), 0

        def start(tag: str, attributes: dict[str, str]) -> None:
            nonlocal depth
            self.places[builder.start(tag, attributes)] = place = f"{path}:{parser.CurrentLineNumber}"
            if (depth := depth + 1) > MAX_NESTING + 3 or len(self.places) > MAX_NODES:
                raise LimitError(f"{place}: past the limit of {MAX_NESTING} levels or {MAX_NODES:,} nodes")

        def end(tag: str) -> None:
            nonlocal depth
            builder.end(tag)
            depth -= 1

        def declaration(*_: object) -> None:
            """Either kind lets a small file expand without end."""
            raise XrlError(f"{path}:{parser.CurrentLineNumber}: entity and attribute declarations are not read")

        parser.StartElementHandler, parser.EndElementHandler = start, end
        parser.CharacterDataHandler, parser.buffer_text = builder.data, True
        parser.EntityDeclHandler = parser.AttlistDeclHandler = declaration
        text = read_text(path)
        try:
            parser.Parse(_well_formed(text), True)
        except expat.ExpatError as error:
            hint = "; check the quotes around attributes, and keep -- out of comments"
            invalid = expat.errors.messages[error.code].startswith("not well-formed")
            cause = f"{expat.errors.messages[error.code]}{hint * invalid}"
            raise XrlError(f"{path}:{error.lineno}:{error.offset + 1}: not XML: {cause}") from None
        return builder.close()


def tag_of(element: Element) -> str:
    return element.get("ID", "") if element.tag in WRAPPERS else element.tag


def _well_formed(text: str) -> str:
    """BehaviorTree.CPP's parser takes blank lines before `<?xml`, and a bare `<` or `&` in an attribute."""
    text = re.sub(r"^(\s*)<\?xml[^>\n]*>", r"\1", text)
    return _MARKUP.sub(lambda found: _QUOTED.sub(_escaped, found[0]) if found["tag"] else found[0], text)


def _escaped(quoted: re.Match[str]) -> str:
    """The library also keeps line breaks and tabs. Each break is repeated after the value, to keep line numbers."""
    text = _BARE_AMPERSAND.sub("&amp;", quoted[0]).replace("<", "&lt;").replace("\r\n", "\n")
    return text.replace("\t", "&#9;").replace("\n", "&#10;") + "\n" * text.count("\n")
