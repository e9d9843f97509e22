"""Parsing an XML file and the files that it includes, keeping the line of every element for error messages."""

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
# A comment, a CDATA section, or a start tag. The first two are matched only so that tags within them are passed over.
_MARKUP = re.compile(
    rf"""<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:]]>|\Z)|(?P<tag><\w(?:[^<>"']++|{_QUOTED.pattern})*+)""", re.DOTALL
)
_BARE_AMPERSAND = re.compile(r"&(?!(?:lt|gt|amp|quot|apos|#[0-9]+|#x[0-9a-fA-F]+);)")


class Document:
    """A parsed behavior tree file, together with the files that it includes. A fault in any raises `XrlError`.

    - `root` is the first file's root element, and `version` its `BTCPP_format`, or None if it states none.
    - `trees` has the ID and the element of each `<BehaviorTree>`, in order. An ID may occur twice.
    - `models` has each entry of a `<TreeNodesModel>` as one line of XML.
    - `tags` has the node types that the trees use, and `files` the paths that were read.
    - `places` gives the `file:line` of each element.
    """

    def __init__(self, path: Path) -> None:
        self.places: dict[Element, str] = {}
        self.trees: list[tuple[str, Element]] = []
        self.models: list[str] = []
        self.files: list[Path] = []
        self._included: set[Path] = set()
        self.root = self._read(path, includers=())
        version = self.root.get("BTCPP_format", "").strip()
        if version not in ("", "3", "4"):
            raise self.error(self.root, f'BTCPP_format="{version}" is not known; this release reads 3 and 4')
        self.version = int(version) if version else None
        self.tags = {tag_of(element) for _, tree in self.trees for element in tree.iter()}

    def error(self, element: Element, cause: str) -> XrlError:
        """Build an error whose message starts with the file and line of an element."""
        return XrlError(f"{self.places[element]}: {cause}")

    def _read(self, path: Path, includers: tuple[Path, ...]) -> Element:
        """Collect a file's trees and models, after those of its includes. `includers` is the chain that led to it."""
        root = self._parse(path)
        self.files.append(path)
        if root.tag != "root":
            raise self.error(root, f"a behavior tree file starts with <root>, not <{root.tag}>")
        for include in root.findall("include"):
            self._include(include, path, includers)
        self.trees += [(tree.get("ID", ""), tree) for tree in root.findall("BehaviorTree")]
        self.models += [model_text(model) for models in root.findall("TreeNodesModel") for model in models]
        return root

    def _include(self, include: Element, path: Path, includers: tuple[Path, ...]) -> None:
        """Read the file that an `<include>` in the file at `path` names, unless it has been read already."""
        if "ros_pkg" in include.attrib or not include.get("path"):
            raise self.error(include, "an include needs a path, relative to this file; ROS packages are not looked up")
        target = path.parent / include.get("path", "").replace("\\", "/")
        if not os.path.isfile(target):  # Path.is_file would raise on some names
            raise self.error(include, f"there is no file {target} to include")
        chain = (*includers, path.resolve())
        if target.resolve() in chain:
            raise self.error(include, f"{target} includes itself")
        if len(includers) >= MAX_NESTING:
            raise self.error(include, f"includes are nested over {MAX_NESTING} levels deep")
        if target.resolve() not in self._included:
            self._read(target, chain)
            self._included.add(target.resolve())

    def _parse(self, path: Path) -> Element:
        """Parse one file. This drives expat directly, because ElementTree's parser does not give line numbers."""
        builder = TreeBuilder()
        parser = expat.ParserCreate()
        file_name = str(path)
        depth = 0

        def start_element(tag: str, attributes: dict[str, str]) -> None:
            nonlocal depth
            depth += 1
            place = f"{file_name}:{parser.CurrentLineNumber}"
            self.places[builder.start(tag, attributes)] = place
            if depth > MAX_NESTING + 3 or len(self.places) > MAX_NODES:
                raise LimitError(f"{place}: past the limit of {MAX_NESTING} levels or {MAX_NODES:,} nodes")

        def end_element(tag: str) -> None:
            nonlocal depth
            depth -= 1
            builder.end(tag)

        def refuse_declaration(*_: object) -> None:
            # Either kind of declaration lets a small file expand without end.
            raise XrlError(f"{path}:{parser.CurrentLineNumber}: entity and attribute declarations are not read")

        parser.StartElementHandler = start_element
        parser.EndElementHandler = end_element
        parser.CharacterDataHandler = builder.data
        parser.EntityDeclHandler = refuse_declaration
        parser.AttlistDeclHandler = refuse_declaration
        parser.buffer_text = True
        text = read_text(path)
        try:
            parser.Parse(_make_well_formed(text), True)
        except expat.ExpatError as error:
            cause = expat.errors.messages[error.code]
            if cause.startswith("not well-formed"):
                cause += "; check the quotes around attributes, and keep -- out of comments"
            raise XrlError(f"{path}:{error.lineno}:{error.offset + 1}: not XML: {cause}") from None
        return builder.close()


def tag_of(element: Element) -> str:
    """Return the node type of an element, which is `X` for both `<X/>` and `<Action ID="X"/>`."""
    return element.get("ID", "") if element.tag in WRAPPERS else element.tag


def _make_well_formed(text: str) -> str:
    """Mend what the library accepts and XML does not: blank lines before `<?xml`, and a bare `<` or `&` in a value."""
    text = re.sub(r"^(\s*)<\?xml[^>\n]*>", r"\1", text)
    return _MARKUP.sub(_escape_attributes, text)


def _escape_attributes(markup: re.Match[str]) -> str:
    return _QUOTED.sub(_escape_value, markup[0]) if markup["tag"] else markup[0]


def _escape_value(quoted: re.Match[str]) -> str:
    """Escape an attribute's value so that expat reads it as the library does, with its tabs and line breaks."""
    text = _BARE_AMPERSAND.sub("&amp;", quoted[0]).replace("<", "&lt;").replace("\r\n", "\n")
    line_breaks = "\n" * text.count("\n")  # repeated after the value, so that later lines keep their numbers
    return text.replace("\t", "&#9;").replace("\n", "&#10;") + line_breaks
