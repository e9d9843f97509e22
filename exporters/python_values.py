"""How both Python exports check a value that they read. Its source is copied in."""

import math
from struct import Struct
from typing import Any

Domain = tuple[Any, float, float, bool]  # the type or the members, the least, the most, and whether it may be missing
PLAIN: set[Any] = {bool, int, float}
_SINGLE, VIEWS = Struct("<f"), set("?bBhHiIlLqQfd")


def checked(name: str, given: Any, domain: Domain) -> float:
    """The value as a number, rounded to its type. A member is its position, and a missing value is NaN."""
    kind, least, most, missing = domain
    if type(given) is float and least <= given <= most and kind in ("float32", "float64"):
        return given if kind == "float64" else _SINGLE.unpack(_SINGLE.pack(given))[0]
    value = _number(given, kind)
    if least <= value <= most or (missing and value != value):
        return value
    declared = kind if isinstance(kind, tuple) else f"{kind} from {least} to {most}"
    raise ValueError(f"feature {name!r} is {given!r}, which is outside its declared domain, {declared}")


def by_position(row: Any) -> Any:
    """A row to index. A view of NumPy's memory gives Python's own numbers, and pandas would go by its labels."""
    is_vector = type(row).__name__ == "ndarray" and row.ndim == 1 and row.dtype.kind in "biuf"
    return row.data if is_vector and row.data.format in VIEWS else getattr(row, "iloc", row)


def is_unset(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or (value != value) is True


def _number(given: Any, kind: Any) -> float:
    """The number for a value, or infinity, which is in no domain."""
    if isinstance(kind, tuple) and isinstance(given, str) and given in kind:
        return kind.index(given)
    plain = type(given) in PLAIN
    if not plain and (given is None or type(given).__name__ == "NAType"):
        return math.nan
    if isinstance(kind, tuple) and "(other)" in kind and given == given:
        return kind.index("(other)")
    if not plain and isinstance(given, (str, bytes)):
        return math.inf
    try:
        value = float(given)
        if kind == "float32":
            value = _SINGLE.unpack(_SINGLE.pack(value))[0]
    except (TypeError, ValueError, OverflowError):
        return math.inf
    return value if kind in ("float32", "float64") or value.is_integer() or value != value else math.inf
