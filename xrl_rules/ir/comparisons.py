"""A comparison of two sums, in the one form that it has whichever way it was read."""

from collections.abc import Callable
from operator import eq, ge, gt, le, lt, ne

from xrl_rules.ir.conditions import MIRRORED, Compare, Constant, Linear, Operator, Ref, Sum, Test

Part = tuple[float, Ref | None]

HOLDS = {"<": lt, "<=": le, ">": gt, ">=": ge, "==": eq, "!=": ne}


def add_part(parts: list[Part], part: Part) -> None:
    """Constants are folded only at the start, where that rounds alike."""
    if len(parts) == 1 and parts[0][1] is None and part[1] is None:
        part = parts.pop()[0] + part[0], None
    parts.append(part)


def compared(left: list[Part], sign: Operator, right: list[Part], stored: Callable[[Ref, float], float]) -> Test:
    """`stored` rounds a number that is compared with one feature alone."""
    match left, right:
        case [(first, None)], [(second, None)]:
            return Constant(HOLDS[sign](first, second))
        case [(1.0, Ref() as ref)], [(literal, None)]:
            return Compare(ref, sign, stored(ref, literal))
        case [(literal, None)], [(1.0, Ref() as ref)]:
            return Compare(ref, MIRRORED[sign], stored(ref, literal))
    return Linear(Sum(tuple(left)), sign, Sum(tuple(right)))
