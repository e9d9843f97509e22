"""Text to syntax tree, with errors that point at the place."""

import re
from functools import cache
from itertools import islice
from typing import Any, Literal

from lark import Lark, Token, Tree, UnexpectedToken

from xrl_rules.errors import ParseError, did_you_mean, require_type
from xrl_rules.files import require_text_size
from xrl_rules.ir.controls import SHAPES
from xrl_rules.ir.policy import MAX_NODES
from xrl_rules.language.lexer import TOO_MANY, PastLimit, Stretch, parser_of
from xrl_rules.language.phrases import Phrases
from xrl_rules.language.spelling import FORMAT_VERSION

Syntax = Tree[Any] | Token

_STATEMENT_WORDS = (
    *SHAPES,
    *("actions", "always", "assume", "check", "choose", "default", "define", "elif", "else", "eventually", "feature"),
    *("forall", "forbid", "group", "if", "input", "key", "never", "next", "policy", "prefer", "property", "sense"),
    *("set", "start", "state", "task", "use", "variable", "when", "world"),
)
_FOREIGN = {
    "&": "write 'and'",
    "|": "write 'or'",
    "!": "write 'not', or '!=' to compare",
    "'": 'a label goes in "double quotes", a name in `backticks`',
    "“": 'a label goes in straight "double quotes"',
    '"': "this quote is not closed on its line",
    "`": "this backtick is not closed on its line",
    "−": "write a plain '-'",
    "–": "write a plain '-'",
    "\0": "save the file with the encoding UTF-8",
    "≤": "write '<='",
    "≥": "write '>='",
    "≠": "write '!='",
}
_DESCRIBED = {
    "NAME": "a name",
    "QUOTED": "a name",
    "NUMBER": "a number",
    "STRING": "a string",
    "BYTES": "a string",
    "COMPARE": "a comparison",
    "ROLE": "'feature'",
    "COMPOSITE": "'selector'",
    "CONTROL": "a node",
    "SET": "a node",
    "USE": "a node",
    "EVENT": "a test",
    "REQUIRE": "a test",
    "ANY": "'any'",
    "$END": "the end of the text",
}


@cache
def _parser() -> Lark:
    starts = ("policy", "spec", "condition", "domain", "world", "conjunct", "notes")
    return parser_of(("expression", "spec", "policy", "world"), starts)


class Source:
    """One text, and the name that errors call it by."""

    def __init__(self, text: str, file: str) -> None:
        require_type(text, str, "text (xrl.load reads a file)")
        require_text_size(file, len(text))
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.file = file

    def parse(self, start: Literal["policy", "spec", "condition", "domain", "world"]) -> Tree[Any]:
        self._check_version()
        self._check_arms()
        phrases = Phrases(_parser(), self.text)
        whole = Stretch(self.text, 0, len(self.text), {"PREMISE": phrases.premise, "NOTES": phrases.notes})
        try:
            return _parser().parse(whole, start)
        except UnexpectedToken as error:
            raise self._explain(error, start) from None
        except PastLimit as error:
            raise ParseError(str(error), self.text, error.offset, self.file) from None

    def error(self, place: Syntax, cause: str, hint: str = "") -> ParseError:
        """An error at the first token of `place`."""
        pending: list[Syntax | None] = [place]
        while pending and not isinstance(pending[-1], Token):
            if isinstance(tree := pending.pop(), Tree):
                pending += reversed(tree.children)
        offset = pending[-1].start_pos if pending and isinstance(pending[-1], Token) else 0
        return ParseError(cause, self.text, offset or 0, self.file, hint)

    def _check_version(self) -> None:
        """Look before parsing: a later format may not even parse."""
        header = re.match(r"(?:\s|#[^\n]*)*+xrl\s+([0-9.]+)", self.text, re.IGNORECASE)
        if header and header[1] != str(FORMAT_VERSION):
            cause = f"format version {header[1]} is not known to this release, which reads {FORMAT_VERSION}"
            raise ParseError(cause, self.text, header.start(1), self.file, "upgrade xrl-rules")

    def _check_arms(self) -> None:
        """An arm and its child are two nodes. Counting the lines that start one is far quicker than parsing them."""
        most = MAX_NODES // 2
        for arm in (r"(?:el)?if\b", r"when\b[^:\n]*+: *\w") if self.text.count("\n") > most else ():
            for extra in islice(re.finditer(rf"\n *+({arm})", self.text, re.IGNORECASE), most, None):
                raise ParseError(TOO_MANY.format("nodes"), self.text, extra.start(1), self.file)

    def _explain(self, error: UnexpectedToken, start: str) -> ParseError:
        parser: Any = error.interactive_parser
        accepted: set[str] = parser.accepts() - {"PREMISE", "NOTES"}
        if error.token.type == "$END":
            offset, found = error.token.end_pos or 0, ""
            cause = "the text ends too early"
        else:
            offset = error.pos_in_stream or 0
            found = str(error.token) if isinstance(error.token, Token) else self.text[offset]
            cause = f"unexpected {found[:40]!r}"
        line = self.text[self.text.rfind("\n", 0, offset) + 1 : offset]
        hint = _hint(line, found, accepted, start)
        return ParseError(cause, self.text, offset, self.file, hint)


def _hint(before: str, found: str, accepted: set[str], start: str) -> str:
    """Guess what went wrong from the line so far, the token found, and the tokens that could stand there."""
    expected = sorted({_DESCRIBED.get(name) or _spelled(name) for name in accepted})
    first = re.match(r"\s*(\w*)", before + found)
    word = first[1].lower() if first else ""
    if found in _FOREIGN:
        return _FOREIGN[found]
    if found == "=" and "COMPARE" in accepted:
        return "write '==' to compare"
    if found == "," and before[-1:].isdigit():
        return "a number takes a decimal point, as in 0.5"
    if found == "." and before[-1:].isalpha():
        return "a name with a dot in it goes in `backticks`"
    if close := found.isalpha() and did_you_mean(found, (w[1:-1] for w in expected if w[0] == "'")):
        return close
    if start == "spec" and "ALWAYS" in accepted and "COMPARE" not in accepted and not before.strip():
        return "a property starts with 'always' or 'never'"
    if word not in _STATEMENT_WORDS and (close := did_you_mean(word, _STATEMENT_WORDS)):
        return f"the line starts with '{word}': {close}"
    if found.isalpha() and "COMPARE" in accepted:
        return "join tests with 'and' or 'or'; a name with a space in it goes in `backticks`"
    if not found and "RBRACE" in accepted:
        return "a '{' is not closed"
    return "expected " + " or ".join(expected) if len(expected) <= 16 else ""


def _spelled(terminal: str) -> str:
    return "'" + _parser().get_terminal(terminal).pattern.value.removesuffix(r"\b") + "'"
