"""How names, labels and numbers are written, and read back."""

import json
import re

from xrl_rules.ir.controls import SHAPES
from xrl_rules.ir.features import Value
from xrl_rules.ir.policy import Label

FORMAT_VERSION = 1
STAMP = "policy hash"  # what an export's comment calls the hash
RULES_HEADING = "# The first rule that matches decides."

# Words that start a test or a node. A name spelled like one must be quoted, or it would change meaning.
TEST_WORDS = """action exists false forall none not true
    last_action once previously""".split()  # noqa: SIM905
NODE_WORDS = """action check choose elif else if prefer selector sequence when
    last_action parallel task""".split()  # noqa: SIM905
# Words that have a meaning only in places where a name is rare. The printer quotes them all the same.
OTHER_WORDS = """actions allowed always and assume default define feature forbid forbidden group implies in
    is missing never or policy property then weight where xrl
    any as decreases dialect eventually key model set since stable subtree use variable with
    input next sense start state world""".split()  # noqa: SIM905

EVENT_WORDS = ("ticked", "succeeded", "failed", "running", "halted")

_KEYWORD = re.compile("|".join([*TEST_WORDS, *NODE_WORDS, *OTHER_WORDS, *SHAPES, *EVENT_WORDS]), re.IGNORECASE)
_IDENTIFIER = re.compile(r"[^\W\d]\w*")


def keyword_of(token: str) -> str:
    """In lower case. To a pattern that ignores case, three more letters are an i or an s."""
    return " ".join(token.translate(str.maketrans("İıſ", "iis")).lower().split())


def is_bare(name: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(name)) and not _KEYWORD.fullmatch(name)


def quoted(text: str, mark: str = '"') -> str:
    """The text between two marks. Characters that do not show are escaped, as in JSON."""
    escaped = (
        "\\" + c if c in (mark, "\\") else c if c.isprintable() else json.dumps(c)[1:-1].replace("\x7f", r"\u007f")
        for c in text
    )
    return mark + "".join(escaped) + mark


def unquoted(token: str) -> str:
    """The inverse of `quoted`. Raises `ValueError` for an unknown escape."""
    as_json = re.sub(r'\\.|"', lambda m: {"\\`": "`", '"': '\\"'}.get(m[0], m[0]), token[1:-1])
    text: str = json.loads(f'"{as_json}"', strict=False)
    text.encode()  # half of a surrogate pair could not be saved again
    return text


def name_text(name: str) -> str:
    return name if is_bare(name) else quoted(name, "`")


def word_text(text: str) -> str:
    """For a place where no keyword can stand."""
    return text if _IDENTIFIER.fullmatch(text) and text.lower() not in ("true", "false") else quoted(text)


def label_text(label: Label) -> str:
    match label:
        case bool():
            return str(label).lower()
        case str():
            return label if is_bare(label) else quoted(label)
        case bytes():
            return "b" + quoted(label.decode("latin-1"))
    return repr(label)


def number_text(number: float) -> str:
    return repr(number + 0.0).removesuffix(".0")


def value_text(value: Value) -> str:
    if value is None or value != value:
        return "missing"
    return number_text(value) if isinstance(value, float) else label_text(value)
