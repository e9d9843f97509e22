"""Hints for syntax errors: a guess at what the writer meant."""

import re

from lark import Lark

from xrl_rules.errors import did_you_mean
from xrl_rules.ir.controls import SHAPES

_MOST_LISTED = 16  # a longer list of expected words would not help
_LONGEST_ENDING = 200  # characters of a line that are searched

_STATEMENT_WORDS = (
    *SHAPES,
    *("actions", "always", "assume", "check", "choose", "default", "define", "elif", "else", "eventually", "feature"),
    *("forall", "forbid", "group", "if", "input", "key", "never", "next", "policy", "prefer", "property", "sense"),
    *("set", "start", "state", "task", "use", "variable", "when", "world", "chance", "random", "whenever"),
)
_HINTS_BY_CHARACTER = {
    "&": "write 'and'",
    "|": "write 'or'",
    "!": "write 'not', or '!=' to compare",
    "'": 'a label goes in "double quotes", a name in `backticks`',
    "^": "write a power as a product: x * x",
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
_HINTS_BY_WORD = {  # for words that are keywords only in their whole form
    "chance": "write it as in: chance(eventually goal) >= 0.8",
    "random": "write it as in: random slip: int in [-1, 1] weights 1 8 1",
    "reset": "write it as in: count(failed(Dock), reset by succeeded(Dock))",
    "weights": "only a random takes weights, as plain numbers on the same line: weights 1 8 1",
    "whenever": "write it as in: whenever request then answer",
    "within": "a number of ticks follows on the same line, as in: eventually goal within 10",
}
_NESTED = r"(?:always|never|eventually)\s+\S+"  # such a word is read as a name, so what follows it is unexpected
_HINTS_BY_ENDING = {  # of the line up to and with the token, in a place where a property may start
    r"\bthen\s+eventually\s+\S+": "leave out 'eventually', as in: whenever request then answer",
    r"\balways\s+eventually\s+\S+": "for again and again, write as in: whenever true then goal",
    r"\bimplies\s+eventually\s+\S+": _HINTS_BY_WORD["whenever"],
    rf"\bassume\s+(?:{_NESTED}|chance\s*\()": "an assume is a plain condition, which holds in every tick",
    rf"\b(?:always|never|eventually|then|and|or|not)\s+{_NESTED}": "one property cannot stand inside another",
    r"\bwithin\s+\d+\s+(?:tick|step|action)s?": "within takes just the number, as in: eventually goal within 10",
    r"\b(?:eventually|then)\s+within\s+\d+": "within comes last, as in: eventually goal within 10",
    r"\bchance\s*\(.*\)\s*[<>]=?[\s\d./]+within": "write it as in: chance(eventually goal within 10) >= 0.8",
}
_TERMINAL_DESCRIPTIONS = {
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
    "COUNT": "a number",
    "RESET_BY": "'reset by'",
    "REQUIRE": "a test",
    "ANY": "'any'",
    "CHANCE": "'chance'",
    "EVENTUALLY_ALWAYS": "'eventually'",
    "LET": "'let'",
    "RANDOM": "'random'",
    "WEIGHTS": "'weights'",
    "WHENEVER": "'whenever'",
    "WITHIN": "'within'",
    "$END": "the end of the text",
}


def syntax_hint(parser: Lark, start: str, before: str, found: str, accepted: set[str]) -> str:
    """A hint for an unexpected token, or an empty string if there is nothing useful to say.

    `start` is the rule that the text was parsed by, and `before` is the line up to the token. `found` is the token's
    text, which is empty at the end of the text. `accepted` has the terminals that could stand in the token's place.
    """
    if found in _HINTS_BY_CHARACTER:
        return _HINTS_BY_CHARACTER[found]
    if found == "%" and before[-1:].isdigit():
        return "write 80% as 0.8"
    for ending, hint in _HINTS_BY_ENDING.items() if "ALWAYS" in accepted else ():
        if re.search(f"{ending}$", f"{before[-_LONGEST_ENDING:]} {found}", re.IGNORECASE):
            return hint
    if found.lower() in _HINTS_BY_WORD:
        return _HINTS_BY_WORD[found.lower()]
    follows_when = "COLON" in accepted and (found.lower() == "let" or re.search(r"\bwhen\b", before, re.IGNORECASE))
    if "let" in (_first_word(before), found.lower()) and start != "world" and (follows_when or found.lower() == "when"):
        return "only in a world can a let have cases with 'when'"
    if found in ("=", "[") and re.search(r"\blet\s+\w+\s*$", before, re.IGNORECASE):
        return "a let stands outside the tree, and has a plain name, as in: let spare = income - 2 * debt"
    if found == "*" and before.endswith("*"):
        return _HINTS_BY_CHARACTER["^"]
    if found == "=" and "COMPARE" in accepted:
        return "write '==' to compare"
    if found == "," and before[-1:].isdigit():
        return "a number takes a decimal point, as in 0.5"
    if found == "." and before[-1:].isalpha():
        return "a name with a dot in it goes in `backticks`"

    expected = sorted({_describe_terminal(parser, terminal) for terminal in accepted})
    keywords = [description.strip("'") for description in expected if description.startswith("'")]
    keywords = [keyword for keyword in keywords if keyword != "let"]  # it is too like names such as `wet` and `left`
    if found.isalpha() and (suggestion := did_you_mean(found, keywords)):
        return suggestion
    if start == "spec" and "ALWAYS" in accepted and "COMPARE" not in accepted and not before.strip():
        return "a property starts with 'always', 'never', 'eventually', 'whenever' or 'chance'"
    word = _first_word(before + found)
    if word not in (*_STATEMENT_WORDS, "let") and (suggestion := did_you_mean(word, _STATEMENT_WORDS)):
        return f"the line starts with '{word}': {suggestion}"
    if found.isalpha() and "COMPARE" in accepted:
        return "join tests with 'and' or 'or'; a name with a space in it goes in `backticks`"
    if not found and "RBRACE" in accepted:
        return "a '{' is not closed"
    return "expected " + " or ".join(expected) if len(expected) <= _MOST_LISTED else ""


def _first_word(line: str) -> str:
    word = re.match(r"\s*(\w*)", line)
    return word[1].lower() if word else ""


def _describe_terminal(parser: Lark, terminal: str) -> str:
    """What a message calls a terminal: a phrase such as `a number`, or a keyword or a sign in quotes."""
    if terminal in _TERMINAL_DESCRIPTIONS:
        return _TERMINAL_DESCRIPTIONS[terminal]
    spelling = parser.get_terminal(terminal).pattern.value.removesuffix(r"\b")
    return f"'{spelling}'"
