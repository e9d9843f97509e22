"""Checking observations against their declared domains. This source is copied into both kinds of Python export."""

from struct import Struct
from typing import Any

from xrl_rules.ir.values import EXACT_INTEGERS, PLAIN, UNFIT, in_domain, number_for

Domain = tuple[Any, float, float, bool]  # the type or the members, the least, the most, and whether it may be missing
VIEWS = set("?bBhHiIlLqQfd")
_SINGLE = Struct("<f")
_USUAL_TYPES = {"bool": (bool, int), "int": (int,), "float32": (float,), "float64": (float,)}


def members_of(domain: Domain) -> tuple[str, ...]:
    return domain[0] if type(domain[0]) is tuple else ()


def checked(name: str, given: Any, domain: Domain) -> float:
    """The value as a number, rounded to its type. A member is its position, and a missing value is NaN."""
    kind, least, most, may_be_missing = domain
    members = kind if type(kind) is tuple else ()
    if not members and type(given) in _USUAL_TYPES[kind] and least <= given <= most:
        return _SINGLE.unpack(_SINGLE.pack(given))[0] if kind == "float32" else float(given)
    if type(given) in PLAIN and not members and abs(given) <= EXACT_INTEGERS:
        value = float(given)
    else:
        value = number_for(given, members, kind == "float32")
    if kind == "float32":
        try:
            value = _SINGLE.unpack(_SINGLE.pack(value))[0]
        except OverflowError:
            value = UNFIT
    if in_domain(value, least, most, kind not in ("float32", "float64"), may_be_missing):
        return value
    declared = members or f"{kind} from {least} to {most}"
    raise ValueError(f"feature {name!r} is {given!r}, which is outside its declared domain, {declared}")


def by_position(row: Any) -> Any:
    """The row as something that gives its values by position, also if it is a NumPy or a pandas row."""
    is_vector = type(row).__name__ == "ndarray" and row.ndim == 1 and row.dtype.kind in "biuf"
    return row.data if is_vector and row.data.format in VIEWS else getattr(row, "iloc", row)


def is_by_name(observation: Any) -> bool:
    """Whether the observation is a mapping by name. A pandas row whose labels are numbers is not."""
    return hasattr(observation, "keys") and 0 not in observation


def require_row(observation: Any, width: int) -> None:
    """Raise ValueError unless the observation is one row of so many values."""
    if type(observation) is list and len(observation) == width:
        return
    sized = hasattr(observation, "__len__") and hasattr(observation, "__getitem__")
    if not sized or isinstance(observation, (str, bytes)) or getattr(observation, "ndim", 1) != 1:
        raise ValueError("an observation is a mapping by name, or one row of values in declared order")
    if len(observation) != width:
        raise ValueError(f"the observation has {len(observation)} values for {width} features")
