"""Text to syntax tree, with errors that point at the place of the mistake."""

import re
from collections import defaultdict
from functools import cache
from itertools import islice
from typing import Any, Literal, TypeGuard

from lark import Token, Tree, UnexpectedToken

from xrl_rules.errors import ParseError, require_type
from xrl_rules.files import require_text_size
from xrl_rules.ir.policy import MAX_NODES
from xrl_rules.language.hints import syntax_hint
from xrl_rules.language.limits import TextLimitError, too_many
from xrl_rules.language.parser import LimitedParser, TextSpan, parser_of
from xrl_rules.language.spelling import FORMAT_VERSION

Syntax = Tree[Any] | Token
"""A piece of a syntax tree."""

Statements = defaultdict[str, list[Any]]
"""The statements of a text, by the name of their rule in the grammar. Nodes and rules are all under "body"."""

_BODY_RULES = {"act", "options", "check", "when", "chain", "control", "named", "set", "rule", "last_rule"}
_PHRASES = {"PREMISE", "NOTES"}  # terminals that stand for several words, as policy.lark explains
_LINES_THAT_START_AN_ARM = (r"\n *+((?:el)?if\b)", r"\n *+(when\b[^:\n]*+: *\w)")


@cache
def _parser() -> LimitedParser:
    grammars = ("expression", "spec", "policy", "world")
    return parser_of(grammars, starts=("policy", "spec", "condition", "domain", "world", "conjunct", "notes"))


class SourceText:
    """A text to parse, and the name of its file for error messages. Raises `LimitError` if the text is too large."""

    def __init__(self, text: str, file: str) -> None:
        require_type(text, str, "text (xrl.load reads a file)")
        require_text_size(file, len(text))
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.file = file

    def parse(self, start: Literal["policy", "spec", "condition", "domain", "world"]) -> Tree[Any]:
        """The syntax tree of the text, by the rule `start`. Raises `ParseError` for a mistake or past a limit."""
        self._check_version()
        self._check_number_of_arms()
        try:
            return _parser().parse(TextSpan(self.text, 0, len(self.text)), start)
        except UnexpectedToken as error:
            raise self._syntax_error(error, start) from None
        except TextLimitError as error:
            raise ParseError(str(error), self.text, error.offset, self.file) from None

    def parse_phrase(self, rule: Literal["conjunct", "notes"], start: int, end: int) -> Tree[Any]:
        """The syntax tree of the text between two offsets: a conjunct of a `PREMISE` token, or a `NOTES` token."""
        return _parser().parse(TextSpan(self.text, start, end), rule)

    def error(self, place: Syntax, cause: str, hint: str = "") -> ParseError:
        """An error to raise, which points at the first token of `place`."""
        return ParseError(cause, self.text, _first_offset(place), self.file, hint)

    def _check_version(self) -> None:
        """Refuse a later format version before parsing, as its text may not even parse."""
        header = re.match(r"(?:\s|#[^\n]*)*+xrl\s+([0-9.]+)", self.text, re.IGNORECASE)
        if header and header[1] != str(FORMAT_VERSION):
            cause = f"format version {header[1]} is not known to this release, which reads {FORMAT_VERSION}"
            raise ParseError(cause, self.text, header.start(1), self.file, "upgrade xrl-rules")

    def _check_number_of_arms(self) -> None:
        """Refuse a text with too many arms by counting the lines that start one, which is far quicker than parsing."""
        most_arms = MAX_NODES // 2  # an arm and its child are two nodes
        if self.text.count("\n") <= most_arms:
            return
        for pattern in _LINES_THAT_START_AN_ARM:
            arms = re.finditer(pattern, self.text, re.IGNORECASE)
            first_extra = next(islice(arms, most_arms, None), None)
            if first_extra:
                raise ParseError(too_many("nodes"), self.text, first_extra.start(1), self.file)

    def _syntax_error(self, error: UnexpectedToken, start: str) -> ParseError:
        if error.token.type == "$END":
            offset = error.token.end_pos or 0
            found = ""
            cause = "the text ends too early"
        else:
            offset = error.pos_in_stream or 0
            found = _first_word(error.token)
            cause = f"unexpected {found[:40]!r}"
        line_start = self.text.rfind("\n", 0, offset) + 1
        parser: Any = error.interactive_parser
        accepted = parser.accepts() - _PHRASES
        hint = syntax_hint(_parser(), start, before=self.text[line_start:offset], found=found, accepted=accepted)
        return ParseError(cause, self.text, offset, self.file, hint)


def is_token(syntax: Syntax | None, *terminals: str) -> TypeGuard[Token]:
    """Whether a piece of syntax is a token of one of these terminals."""
    return isinstance(syntax, Token) and syntax.type in terminals


def is_name(syntax: Syntax) -> TypeGuard[Token]:
    """Whether a piece of syntax is a name, bare or in backticks."""
    return isinstance(syntax, Token) and syntax.type in ("NAME", "QUOTED")


def group_statements(tree: Tree[Any]) -> Statements:
    """The statements of a parsed policy, spec or world, grouped by their rule and otherwise in the order written."""
    statements: Statements = defaultdict(list)
    for statement in tree.children:
        if isinstance(statement, Tree):
            rule = "body" if statement.data in _BODY_RULES else str(statement.data)
            statements[rule].append(statement)
    return statements


def _first_offset(place: Syntax) -> int:
    """Where the first token of a piece of syntax starts. It does not recurse, as the syntax may nest past the limit."""
    pending: list[Syntax | None] = [place]
    while pending:
        syntax = pending.pop()
        if isinstance(syntax, Token):
            return syntax.start_pos or 0
        if syntax is not None:
            pending += reversed(syntax.children)
    return 0


def _first_word(token: Token) -> str:
    """The text of a token, or just the first word or sign of a whole phrase."""
    word = re.match(r"`[^`]*`|[\w\u0300-\u036f]+|.", token) if token.type in _PHRASES else None
    return word[0] if word else str(token)
