"""A comparison of two sums, in the one form that it has whichever way it was read."""

from collections.abc import Callable, Iterable
from operator import eq, ge, gt, le, lt, ne

from xrl_rules.ir.conditions import MIRRORED, Compare, Condition, Constant, Linear, Operator, Ref, Sum
from xrl_rules.ir.features import Feature

Part = tuple[float, Ref | None]

HOLDS = {"<": lt, "<=": le, ">": gt, ">=": ge, "==": eq, "!=": ne}


def add_part(parts: list[Part], part: Part) -> None:
    """Constants are folded only at the start, where that rounds alike."""
    if len(parts) == 1 and parts[0][1] is None and part[1] is None:
        part = parts.pop()[0] + part[0], None
    parts.append(part)


def is_whole(parts: Iterable[Part], declaration: Callable[[Ref], Feature]) -> bool:
    """Whether a sum is a whole number, whatever values its features have."""
    return all(factor.is_integer() and (ref is None or declaration(ref).whole) for factor, ref in parts)


def _unrounded(_: Ref, number: float) -> float:
    return number + 0.0


def compared(
    left: list[Part], sign: Operator, right: list[Part], stored: Callable[[Ref, float], float] = _unrounded
) -> Condition:
    """`stored` rounds a number that is compared with one feature alone."""
    match left, right:
        case [(first, None)], [(second, None)]:
            return Constant(HOLDS[sign](first, second))
        case [(1.0, Ref() as ref)], [(literal, None)]:
            return Compare(ref, sign, stored(ref, literal))
        case [(literal, None)], [(1.0, Ref() as ref)]:
            return Compare(ref, MIRRORED[sign], stored(ref, literal))
    return Linear(Sum(tuple(left)), sign, Sum(tuple(right)))
