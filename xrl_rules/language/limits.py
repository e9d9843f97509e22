"""Counts tokens while a text is parsed, so that a huge text is refused before its syntax tree fills the memory.

A count here may fall short of the true one. The readers check nodes and nesting exactly, once the text is parsed.
"""

from collections.abc import Callable, Container

from lark import Token

from xrl_rules.errors import LimitError
from xrl_rules.ir.policy import MAX_NESTING, MAX_NODES

MAX_WORDS = 1_000_000  # in one statement, or in one node without its children
_MAX_OPEN = 50 * MAX_NESTING  # far more than in a tree and a condition that both nest to the limit

TOO_DEEP = f"nested deeper than the limit of {MAX_NESTING} levels"

# These are the names of terminals in the grammars.
_STATEMENT_KEYWORDS = {
    *("_POLICY", "_ACTIONS", "ROLE", "_FORBID", "_DEFAULT", "_SUBTREE", "_DIALECT", "_MODEL"),
    *("_GROUP", "_DEFINE", "LET", "_ASSUME", "ALWAYS", "NEVER", "EVENTUALLY", "EVENTUALLY_ALWAYS", "WHENEVER"),
    *("_WORLD", "STATE", "INPUT", "RANDOM", "_START", "_SENSE", "_NEXT"),
}
_CONTROL_KEYWORDS = {"COMPOSITE", "CONTROL"}
_NODE_KEYWORDS = {*_CONTROL_KEYWORDS, "CHECK", "WHEN", "IF", "ELIF", "TASK", "USE", "SET", "CHOOSE", "PREFER"}
_LABELS = {"NAME", "QUOTED", "NUMBER", "STRING", "BYTES", "TRUE", "FALSE", "ACTION"}
_OPENING_BRACKETS = {"LPAR", "LBRACE"}
_CLOSING_BRACKETS = {"RPAR", "RBRACE"}
_SIGNS = {"PLUS", "MINUS"}
# All that follows one of these nests within it, until an `and`, a bracket or the like. The second set ends nothing.
_NESTING_OPERATORS = {"NOT", "ONCE", "PREVIOUSLY", "_IMPLIES", "FORALL", "EXISTS", "QMARK", "WHEN"}
_WITHIN_OPERANDS = {"COMPARE", "_IN", "COLON"}


def too_many(things: str) -> str:
    """The message for a policy with more nodes, statements or features than the limit."""
    return f"more {things} than the limit of {MAX_NODES:,}"


class TextLimitError(LimitError):
    """A text has passed a limit at the character with the index `offset`."""

    def __init__(self, cause: str, offset: int) -> None:
        super().__init__(cause)
        self.offset = offset


class TokenCounter:
    """Counts the statements, nodes, words and levels of nesting of one text.

    `expected` gives the terminals that the parser could take next.
    """

    def __init__(self, expected: Callable[[], Container[str]]) -> None:
        self._expected = expected
        self._statements = 0
        self._nodes = 0
        self._words = 0  # since the start of the latest statement or node
        self._open_brackets = 0
        self._open_operators = 0  # in a row, as in `not not x` or `a implies b implies c`
        self._head = ""  # the terminal that started the latest statement or node; empty after a `{`
        self._previous = ""  # the terminal of the previous token

    def count(self, token: Token) -> None:
        """Count a token that the parser is about to take. Raises `TextLimitError` if the token passes a limit."""
        terminal = token.type
        if terminal in _LABELS:
            # A label is a leaf where any node could start. The settings of a control node look the same to the parser.
            if self._head not in _CONTROL_KEYWORDS and "CHECK" in self._expected():
                self._open_operators = 0
                self._start_node(token)
        elif terminal not in _WITHIN_OPERANDS:
            self._count_nesting(token)
            self._count_start(token)
        self._previous = terminal
        self._words += 1
        if self._words > MAX_WORDS:
            raise _past_limit(f"more words and signs in one place than the limit of {MAX_WORDS:,}", token)

    def _count_nesting(self, token: Token) -> None:
        terminal = token.type
        if terminal in _NESTING_OPERATORS or (terminal in _SIGNS and self._previous in _SIGNS):
            self._open_operators += 1
        else:
            self._open_operators = 0
        if terminal in _OPENING_BRACKETS:
            self._open_brackets += 1
        elif terminal in _CLOSING_BRACKETS:
            self._open_brackets -= 1
        if self._open_brackets + self._open_operators > _MAX_OPEN:
            raise _past_limit(TOO_DEEP, token)

    def _count_start(self, token: Token) -> None:
        """Count the statement or the node that a keyword starts, if it starts one."""
        terminal = token.type
        if terminal == "LBRACE":
            self._head = ""
        elif terminal == "WHEN" and self._head == "_FORBID":
            self._head = ""  # this `when` is part of the forbid, and the next one is a node
        elif terminal in _NODE_KEYWORDS:
            self._start_node(token)
        elif terminal in _STATEMENT_KEYWORDS:
            self._start_statement(token)

    def _start_node(self, token: Token) -> None:
        self._head = token.type
        self._words = 0
        self._nodes += 1
        if self._nodes > MAX_NODES:
            raise _past_limit(too_many("nodes"), token)

    def _start_statement(self, token: Token) -> None:
        self._head = token.type
        self._words = 0
        self._statements += 1
        if self._statements > MAX_NODES:
            raise _past_limit(too_many("statements"), token)


def _past_limit(cause: str, token: Token) -> TextLimitError:
    return TextLimitError(cause, token.start_pos or 0)
