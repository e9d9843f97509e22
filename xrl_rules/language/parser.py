"""Lark's parser for the grammars of the toolkit, made to stop as soon as a text passes a limit."""

from collections.abc import Collection
from dataclasses import dataclass
from importlib.resources import files
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from xrl_rules.language.limits import TokenCounter


@dataclass(frozen=True, slots=True)
class TextSpan:
    """The part of a text to parse: the characters from the index `start` up to `end`."""

    text: str
    start: int
    end: int


class LimitedParser(Lark):
    """A LALR parser that counts each token against the limits on the size of a text before it takes the token."""

    def parse(self, text: TextSpan, start: str | None = None, on_error: None = None) -> Tree[Any]:  # type: ignore[override]
        """The syntax tree of a part of a text, by the rule `start`. Tokens have their offsets in the whole text.

        Raises `TextLimitError` past a limit. Any mistake raises `UnexpectedToken`, even a character that starts no
        token, and the error's `interactive_parser` tells what could have stood there.
        """
        offset = text.start
        parser = self.parse_interactive(text.text[offset : text.end], start)
        counter = TokenCounter(parser.choices)
        token: Any = None
        try:
            for token in parser.iter_parse():
                if offset:
                    token.start_pos += offset
                    token.end_pos += offset
                counter.count(token)
            tree: Tree[Any] = parser.feed_eof(token)  # type: ignore[no-untyped-call]
        except UnexpectedCharacters as error:
            stray = Token("STRAY", error.char, offset + (error.pos_in_stream or 0))
            raise UnexpectedToken(stray, error.allowed, interactive_parser=parser) from None  # type: ignore[no-untyped-call]
        except UnexpectedToken as error:
            error.interactive_parser = parser
            raise
        return tree


def parser_of(grammars: Collection[str], starts: Collection[str]) -> LimitedParser:
    """A parser for the named files of grammars/ taken together, which can start at any of the rules in `starts`."""
    folder = files("xrl_rules.grammars")
    grammar = "\n".join((folder / f"{name}.lark").read_text(encoding="utf-8") for name in grammars)
    # The tables take long to build, so they are kept beside the byte code.
    tables = Path(cache_from_source(__file__)).with_suffix(f".{'-'.join(grammars)}.tables")
    return LimitedParser(grammar, parser="lalr", start=list(starts), cache=str(tables))
