"""The layout, identifiers and size limit that all generated source code shares."""

import re
from collections.abc import Iterable

from xrl_rules.errors import LimitError

INDENT = "    "
WIDTH = 120
MAX_SUM_PARTS = 1_000
_MAX_NAME_LENGTH = 40


def identifiers(names: Iterable[str], prefix: str) -> list[str]:
    """Return a distinct identifier for each name, made of the prefix and of the name's ASCII letters and digits.

    Give each kind of name its own prefix, which keeps the identifiers apart from keywords and from other kinds.
    """
    taken: dict[str, None] = {}  # an ordered set
    for name in names:
        identifier = prefix + re.sub(r"[^A-Za-z0-9]+", "_", name)[:_MAX_NAME_LENGTH]
        if identifier in taken:
            identifier += f"__{len(taken)}"
        taken[identifier] = None
    return list(taken)


def require_short_sum(parts: int) -> None:
    """Raise LimitError if a sum of this many parts is too long for a Python or C compiler."""
    if parts > MAX_SUM_PARTS:
        raise LimitError(f"a compiler cannot take a sum of {parts:,} parts; the limit is {MAX_SUM_PARTS:,}")
