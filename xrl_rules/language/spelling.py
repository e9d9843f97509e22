"""How names, labels and numbers are written, and read back."""

import json
import re
from fractions import Fraction

from xrl_rules.ir.controls import SHAPES
from xrl_rules.ir.features import Value
from xrl_rules.ir.policy import Label

FORMAT_VERSION = 1
STAMP = "policy hash"  # what an export's comment calls the hash
RULES_HEADING = "# The first rule that matches decides."

# Words that start a condition or a node. A name spelled like one must be quoted, or it would change meaning.
CONDITION_WORDS = """action exists false forall none not true
    last_action once previously""".split()  # noqa: SIM905
NODE_WORDS = """action check choose elif else if prefer selector sequence when
    last_action parallel task""".split()  # noqa: SIM905
# Words that have a meaning only in places where a name is rare. The printer quotes them all the same.
OTHER_WORDS = """actions allowed always and assume default define feature forbid forbidden group implies in
    is missing never or policy property then weight where xrl
    any as decreases dialect eventually key model set since stable subtree use variable with
    input next sense start state world""".split()  # noqa: SIM905

EVENT_WORDS = ("ticked", "succeeded", "failed", "running", "halted")

_KEYWORD = re.compile("|".join([*CONDITION_WORDS, *NODE_WORDS, *OTHER_WORDS, *SHAPES, *EVENT_WORDS]), re.IGNORECASE)
_IDENTIFIER = re.compile(r"[^\W\d]\w*")
_AS_JSON = {"\\`": "`", '"': '\\"'}  # where the inside of backticks differs from that of a JSON string


def keyword_of(token: str) -> str:
    """The canonical spelling of a keyword, however it was written: in lower case, and with single spaces."""
    # To a pattern that ignores case, these three letters are an i or an s.
    return " ".join(token.translate(str.maketrans("İıſ", "iis")).lower().split())


def is_bare(name: str) -> bool:
    """Whether a name can be written without quotes: it is an identifier, and not a keyword."""
    return bool(_IDENTIFIER.fullmatch(name)) and not _KEYWORD.fullmatch(name)


def quote_text(text: str, mark: str = '"') -> str:
    """The text between two quotation marks. The mark, backslashes and unprintable characters are escaped as in JSON."""
    return mark + "".join([_escape(character, mark) for character in text]) + mark


def _escape(character: str, mark: str) -> str:
    if character in (mark, "\\"):
        return "\\" + character
    if character.isprintable():
        return character
    return json.dumps(character)[1:-1].replace("\x7f", r"\u007f")


def unquote(token: str) -> str:
    """The text inside a quoted token, with its escapes undone. Raises `ValueError` for an unknown escape."""
    as_json = re.sub(r'\\.|"', lambda found: _AS_JSON.get(found[0], found[0]), token[1:-1])
    text: str = json.loads(f'"{as_json}"', strict=False)
    text.encode()  # half of a surrogate pair could not be saved again
    return text


def name_text(name: str) -> str:
    """A name as the policy language writes it: bare if it can be, and otherwise in backticks."""
    return name if is_bare(name) else quote_text(name, "`")


def word_text(text: str) -> str:
    """A string as the value of a setting: bare if it is an identifier, even a keyword, and otherwise in quotes."""
    return text if _IDENTIFIER.fullmatch(text) and text.lower() not in ("true", "false") else quote_text(text)


def label_text(label: Label) -> str:
    """The label of an action or a member as the policy language writes it, so that it parses back with its type."""
    match label:
        case bool():
            return str(label).lower()
        case str():
            return label if is_bare(label) else quote_text(label)
        case bytes():
            return "b" + quote_text(label.decode("latin-1"))
    return repr(label)


def number_text(number: float) -> str:
    """The shortest text that reads back as the same float64. A whole number has no `.0`, and zero has no sign."""
    return repr(number + 0.0).removesuffix(".0")


def fraction_text(number: Fraction) -> str:
    """A fraction as a decimal number, such as `0.8`, if a short one is exactly equal to it; otherwise as in `14/17`."""
    decimal = number_text(float(number))
    return decimal if Fraction(decimal) == number else str(number)


def value_text(value: Value) -> str:
    """The value of a feature as messages and reports show it. None and NaN are shown as `missing`."""
    if value is None or value != value:
        return "missing"
    return number_text(value) if isinstance(value, float) else label_text(value)


def unused_name(wanted: str, taken: set[str]) -> str:
    """The wanted name or, if that is taken, the first of `name_2`, `name_3` and so on that is not."""
    name = wanted
    number = 2
    while name in taken:
        name = f"{wanted}_{number}"
        number += 1
    return name
