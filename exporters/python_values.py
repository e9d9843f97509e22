"""How both Python exports check a value that they read. Its source is copied in."""

import math
from array import array
from typing import Any

Domain = tuple[Any, float, float, bool]  # the type or the members, the least, the most, and whether it may be missing


def checked(name: str, given: Any, domain: Domain) -> float:
    """The value as a number, rounded to its type. A member is its position, and a missing value is NaN."""
    kind, least, most, missing = domain
    value = _number(given, kind)
    if least <= value <= most or (missing and value != value):
        return value
    declared = kind if isinstance(kind, tuple) else f"{kind} from {least} to {most}"
    raise ValueError(f"feature {name!r} is {given!r}, which is outside its declared domain, {declared}")


def is_unset(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or (value != value) is True


def _number(given: Any, kind: Any) -> float:
    """The number for a value, or infinity, which is in no domain."""
    if given is None or type(given).__name__ == "NAType":
        return math.nan
    if isinstance(kind, tuple) and "(other)" in kind and given == given:
        return kind.index(given if isinstance(given, str) and given in kind else "(other)")
    if isinstance(given, str | bytes):
        return kind.index(given) if isinstance(kind, tuple) and given in kind else math.inf
    try:
        value = float(given)
    except (TypeError, ValueError, OverflowError):
        return math.inf
    if kind == "float32":
        return array("f", [value])[0]
    return value if kind == "float64" or value.is_integer() or value != value else math.inf
