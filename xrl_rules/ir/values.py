"""Which number a user's value stands for, whether it is missing, and whether it is in a domain.

The source of this module is copied into both Python exports, so that they read a value as the runner does.
"""

import math
import re
from numbers import Integral, Real
from typing import Any

OTHER = "(other)"  # a member that stands for every value which is not listed
FURTHER_OTHER = "(other {})"  # members for the second and later of several values that are not listed
NONE = "(None)"  # a member that stands for Python's None, which is then not a missing value
NUMERAL = "(= {})"  # a member that stands for every unlisted way to write one number
TOLERANCE = 2.0**-23  # within which BehaviorTree.CPP takes two numbers to be equal
TRUTHS = {"true": True, "false": False}  # the texts that its scripts take for a bool
UNFIT = math.inf  # outside every domain, so a tick refuses it if it reads it
PLAIN: set[Any] = {bool, int, float}
EXACT_INTEGERS = 2**53  # a float64 holds every whole number up to here


def is_missing(value: Any) -> bool:
    """Whether the value is None, a NaN of any type, NaT, pandas' NA, or a masked element of an array."""
    if type(value) in PLAIN or type(value) is str:
        return bool(value != value)
    if value is None:
        return True
    if getattr(value, "ndim", 0):
        return False
    try:
        differs = value != value
        return type(differs).__name__ in ("NAType", "MaskedConstant") or bool(differs)
    except ArithmeticError:  # a signalling NaN cannot even be compared
        return True
    except (TypeError, ValueError):  # an object that holds arrays has no plain answer
        return False


def number_for(value: Any, members: tuple[str, ...], float32: bool) -> float:
    """The number for a value of a feature with these members, if any. It is not yet rounded to float32.

    A member is its position and a missing value is NaN. What stands for no number gives `UNFIT`.
    """
    if isinstance(value, str) and value in members:
        return float(members.index(value))
    if value is None and NONE in members:
        return float(members.index(NONE))
    if is_missing(value):
        return math.nan
    if OTHER in members:
        return float(members.index(_numeral_for(value, members) or OTHER))
    if isinstance(value, (str, bytes, bytearray, complex)) or is_misleading_position(value, members):
        return UNFIT
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return UNFIT
    return UNFIT if float32 and rounds_two_ways(value, number) else number


def spelled_number(text: str) -> float | None:
    """The number that the whole text spells, as BehaviorTree.CPP reads one, or None."""
    return float(text) if re.fullmatch(r"-?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?", text) else None


def _numeral_for(value: Any, members: tuple[str, ...]) -> str | None:
    """The member such as "(= 2)" that stands for a value such as "02", "2.0" or 2."""
    number: Any = spelled_number(value) if isinstance(value, str) else value
    for member in members if isinstance(number, Real) else ():
        listed = spelled_number(member[3:-1]) if member == NUMERAL.format(member[3:-1]) else None
        if listed is not None and abs(float(number) - listed) <= TOLERANCE:
            return member
    return None


def is_misleading_position(value: Any, members: tuple[str, ...]) -> bool:
    """Whether the value is an integer that reads as the name of one member, and is the position of another."""
    if not members or not isinstance(value, Integral) or isinstance(value, bool) or not 0 <= int(value) < len(members):
        return False
    return str(value) in members and members[int(value)] != str(value)


def rounds_two_ways(value: Any, number: float) -> bool:
    """Whether the value is an integer whose nearest float64, `number`, is halfway between two float32 values.

    scikit-learn rounds such an integer one way in a list, and may round it the other way in an array of integers.
    """
    if not EXACT_INTEGERS <= abs(number) < math.inf or int(value) == int(number):
        return False
    mantissa, _ = math.frexp(number)
    return mantissa * 2**25 % 2 == 1


def in_domain(number: Any, least: float, most: float, whole: bool, may_be_missing: bool) -> Any:
    """Whether a number that is rounded to its type is in the domain. An array gets an answer for each element."""
    fits = (least <= number) & (number <= most)
    if whole:
        fits = fits & (number % 1 == 0)
    return fits | (number != number) if may_be_missing else fits
