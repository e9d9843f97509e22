"""Feeds Lark's parser from a grammar's own terminals, and stops as soon as a text is past a limit.

As in Lark's contextual lexer, only the terminals that can stand at a place are tried there. This one keeps no
line numbers, which makes it several times as fast, and it lets `phrases` take text that has been parsed before.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any, NamedTuple

from lark import Lark, Token
from lark.lexer import Lexer

from xrl_rules.errors import LimitError
from xrl_rules.ir.policy import MAX_NESTING, MAX_NODES

MAX_WORDS = 1_000_000  # in one statement, or in one node without its children
_MAX_STACK = 50 * MAX_NESTING  # far more than the parser needs for a tree and a test that both nest to the limit

TOO_DEEP = f"nested deeper than the limit of {MAX_NESTING} levels"
TOO_MANY = f"more {{}} than the limit of {MAX_NODES:,}"


class PastLimit(LimitError):
    def __init__(self, cause: str, offset: int) -> None:
        super().__init__(cause)
        self.offset = offset


@dataclass(frozen=True, slots=True)
class Stretch:
    """The part of a text to parse.

    `phrases` has a function for some declared terminals. It takes an offset, and may give a token that starts there.
    """

    text: str
    start: int
    end: int
    phrases: Mapping[str, Callable[[int], Any]] = field(default_factory=dict)


class _Word(Token):
    __slots__ = ()
    line = column = end_line = end_column = None
    value = property(str)
    end_pos = property(lambda self: self.start_pos + len(self))


class _Context(NamedTuple):
    """For one state of the parser: how to match the next word, and what a word begins if it is taken there."""

    match: Callable[[str, int, int], Any]
    phrase: str | None
    begins: str | None


class _Lexer(Lexer):
    __future_interface__ = 2

    def __init__(self, settings: Any) -> None:
        ranked = sorted(settings.terminals, key=lambda t: (-t.priority, -t.pattern.max_width, -len(t.pattern.value)))
        self._patterns = {terminal.name: terminal.pattern.to_regexp() for terminal in ranked}
        self._blank = "|".join(self._patterns.pop(name) for name in settings.ignore)
        self._contexts: dict[int, _Context] = {}

    def _matcher(self, terminals: Collection[str], *others: str) -> Callable[[str, int, int], Any]:
        named = [f"(?P<{name}>{pattern})" for name, pattern in self._patterns.items() if name in terminals]
        return re.compile(f"(?:{self._blank})*+(?:{'|'.join([*named, *others]) or '(?!)'})").match

    def _context(self, state: int, moves: Collection[str]) -> _Context:
        declared = (name for name in moves if name.isalpha() and name.isupper() and name not in self._patterns)
        begins = "statements" if "_statement" in moves else "nodes" if "node" in moves else None
        return self._contexts.setdefault(state, _Context(self._matcher(moves, r"\Z"), next(declared, None), begins))

    def lex(self, lexer_state: Any, parser_state: Any) -> Iterator[Token]:
        stretch, stack, contexts = lexer_state.text, parser_state.state_stack, self._contexts
        text, at, end, phrases = stretch.text, stretch.start, stretch.end, stretch.phrases
        states, begun, words = parser_state.parse_conf.states, {"statements": 0, "nodes": 0}, 0
        while True:
            match, phrase, _ = contexts.get(stack[-1]) or self._context(stack[-1], states[stack[-1]])
            if phrase in phrases and (token := phrases[phrase](at)):
                at = token.end_pos
            else:
                # What cannot stand here is still cut out as a word, for the parser to complain of.
                found = match(text, at, end) or self._matcher(self._patterns, "(?P<STRAY>.)")(text, at, end)
                if (kind := found.lastgroup) is None:
                    return
                token = str.__new__(_Word, found[kind])
                token.type = kind
                token.start_pos, at = found.span(kind)
            yield token
            begins = (contexts.get(stack[-2]) or self._context(stack[-2], states[stack[-2]])).begins
            if begins and token.type not in ("SEMICOLON", "RBRACE"):
                begun[begins], words = begun[begins] + 1, 0
                if begun[begins] > MAX_NODES:
                    raise PastLimit(TOO_MANY.format(begins), token.start_pos)
            if (words := words + 1) > MAX_WORDS:
                raise PastLimit(f"more words and signs in one place than the limit of {MAX_WORDS:,}", token.start_pos)
            if len(stack) > _MAX_STACK:
                raise PastLimit(TOO_DEEP, token.start_pos)


def parser_of(grammars: Collection[str], starts: Collection[str]) -> Lark:
    """A parser that takes a `Stretch`. Its tables take long to build, so they are kept beside the byte code."""
    tables = Path(cache_from_source(__file__)).with_suffix(f".{'-'.join(grammars)}.tables")
    parts = ((files("xrl_rules.grammars") / f"{name}.lark").read_text(encoding="utf-8") for name in grammars)
    return Lark("\n".join(parts), parser="lalr", lexer=_Lexer, start=list(starts), cache=str(tables))
