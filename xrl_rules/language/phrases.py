"""Parsing each repeated phrase once.

In the rules of a tree, a test near the root stands in thousands of rules, and small leaves have the same notes. The
patterns here only find where such a phrase ends. The grammar still parses it, and if that fails, the text goes to
the parser word by word. So they change neither what is accepted nor any message.
"""

import re
from typing import Any

from lark import Lark, Tree, UnexpectedInput

from xrl_rules.language.lexer import Stretch

_REACH = 100_000  # characters; a longer premise is parsed word by word

_QUOTE = r"""(?:`[^`\\\n]*+`|"[^"\\\n]*+")"""
_BRACKETS = rf"""\((?:[^()`"#{{]++|{_QUOTE}|\([^()`"#{{]*+\))*+\)"""
_WORD = rf"""(?:[^\s()`"#{{]++|{_QUOTE}|{_BRACKETS})++"""
_WORDS = rf"(?!forall\b|exists\b){_WORD}(?:\s++(?!and\b|then\b){_WORD})*+"  # a quantifier reaches past an `and`
_CONJUNCT = re.compile(rf"\s*+({_WORDS})\s++(?:(and)\b|(?=then\b))", re.IGNORECASE)
_NOTES = re.compile(r"\s*+(\([^()#]*+\))")


class Phrase(Tree[Any]):
    """A tree that the parser takes as one token. Its children are shared with the other places where they stand."""

    line = column = end_line = end_column = None

    def __init__(self, data: str, children: list[Any], start: int, end: int) -> None:
        self.data, self.children, self.type = data, children, data.upper()
        self.start_pos, self.end_pos = start, end


class Phrases:
    """Those of one text."""

    def __init__(self, parser: Lark, text: str) -> None:
        self._parser, self._text = parser, text
        self._conjuncts: dict[str, Any] = {}
        self._notes: dict[str, Any] = {}

    def premise(self, start: int) -> Phrase | None:
        """Several tests joined by `and`, up to a `then`."""
        found, at, end, text = [], start, start + _REACH, self._text
        while conjunct := _CONJUNCT.match(text, at, end):
            found.append(conjunct)
            at = conjunct.end()
            if conjunct.lastindex == 1:
                break
        if not conjunct or len(found) == 1:
            return None
        known = self._conjuncts
        parts = [known.get(conjunct[1]) or self._parsed(conjunct, "conjunct", known) for conjunct in found]
        return Phrase("premise", [part.children[0] for part in parts], found[0].start(1), at) if all(parts) else None

    def notes(self, start: int) -> Phrase | None:
        found = _NOTES.match(self._text, start, start + _REACH)
        notes = found and self._parsed(found, "notes", self._notes)
        return Phrase("notes", notes.children, *found.span(1)) if found and notes else None

    def _parsed(self, found: re.Match[str], rule: str, known: dict[str, Any]) -> Any:
        if (phrase := found[1]) not in known:
            try:
                known[phrase] = self._parser.parse(Stretch(self._text, *found.span(1)), rule)
            except UnexpectedInput:
                known[phrase] = None
        return known[phrase]
