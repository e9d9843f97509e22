"""Deciding threshold questions without a solver, by walking a program with a box of inputs."""

import math
from collections.abc import Container, Iterable, Iterator
from functools import lru_cache
from itertools import repeat

from xrl_rules.ir.features import Feature
from xrl_rules.lowering.program import (
    NO_RULE,
    NOWHERE,
    Draw,
    Emit,
    Instruction,
    Less,
    Offer,
    Program,
    Split,
    Stop,
    Write,
)

Range = tuple[float, float, bool]
"""`(low, high, missing)`: the values above `low` and up to `high`, and a missing one if `missing`.

Both ends are values of the feature's kind, so there is a value in the range whenever `low < high`.
"""

Box = list[Range]
Offers = tuple[tuple[int, int], ...]
End = tuple[int, Offers, int]
"""How a tick ends: its status, its candidates as `(action, weight)`, and the rule that gave them."""

ONLY_MISSING: Range = (math.inf, math.inf, True)
_RESTORE = -1


class NeedsSolver(Exception):
    """The walk met arithmetic, or has taken too many steps."""


@lru_cache(maxsize=4096)
def _domain(feature: Feature) -> Range:
    return feature.below(feature.least), feature.most, feature.missing


def whole_domain(features: tuple[Feature, ...]) -> Box:
    return [_domain(feature) for feature in features]


def point_in(features: tuple[Feature, ...], box: Box, near: Iterable[float] | None = None) -> list[float]:
    """The point of the box that is nearest to zero, or to other values of the features' kinds."""
    return [
        math.nan if low >= high else min(max(aim, feature.above(low)), high)
        for feature, (low, high, _), aim in zip(features, box, near or repeat(0.0), strict=False)
    ]


class Walker:
    """Walks share one budget. Trees stay well within it; lists of overlapping rules may not.

    With `guessing`, a comparison of sums goes both ways. Once it has `guessed`, a box may hold more than it should.
    With `written`, the programs may write registers that they never read, and it collects those.
    """

    def __init__(self, *programs: Program, guessing: bool = False, written: set[int] | None = None) -> None:
        self.guessing, self.guessed, self.written = guessing, False, written
        self.steps = 200_000 + 50 * sum(len(program.code) for program in programs)

    def ends(self, program: Program, box: Box, wanted: Container[int] | None = None) -> Iterator[End]:
        """Each way that a tick can end for inputs in the box, if it can give a `wanted` action.

        While the caller holds an end, `box` is narrowed to just the inputs that lead there. It is whole again
        when the walk is over.
        """
        code, default = program.code, ((program.default, 1),)
        offers: Offers = ()
        at, rule = program.entry, NO_RULE
        forks: list[tuple[int, int, Range, Offers, int]] = []
        steps = 0
        while True:
            steps += 1
            step = code[at]
            if type(step) is Split:
                feature, threshold, below, above, _ = step
                low, high, missing = before = box[feature]
                if not missing and high <= threshold:
                    at = below
                elif not missing and low >= threshold:
                    at = above
                elif _rejoins(code, box, below, above) and step.missing in (NOWHERE, below, above):
                    at = min(below, above)
                else:
                    forks.append((_RESTORE, feature, before, offers, rule))
                    if missing:
                        (at, box[feature]), *others = _parts(step, before)
                        forks += [(target, feature, part, offers, rule) for target, part in others]
                    else:
                        forks.append((above, feature, (threshold, high, False), offers, rule))
                        at, box[feature] = below, (low, threshold, False)
            elif type(step) is Emit:
                at, offers, rule = step.then, ((step.action, 1),), step.rule
            elif type(step) is Stop:
                self.steps, steps = self.steps - steps, 0
                if self.steps < 0:
                    raise NeedsSolver
                for action, _ in offers or default:
                    if wanted is None or action in wanted:
                        yield at, offers or default, rule
                        break
                at = _RESTORE
                while at == _RESTORE:
                    if not forks:
                        return
                    at, feature, box[feature], offers, rule = forks.pop()
            elif type(step) is Offer:
                at, offers = step.then, (*offers, (step.action, step.weight))
            elif type(step) is Draw:
                at, rule = (step.then, step.rule) if offers else (step.empty, rule)
            elif type(step) is Less and self.guessing:
                forks.append((step.no, 0, box[0], offers, rule))
                at, self.guessed = step.yes, True
            elif type(step) is Write and self.written is not None:
                self.written.add(step.target)
                at = step.then
            else:
                raise NeedsSolver


def _parts(split: Split, whole: Range) -> list[tuple[int, Range]]:
    """Where the parts of a range go. A missing value stays with the values that go its way."""
    low, high, missing = whole
    sides = [(split.low, low, min(high, split.threshold)), (split.high, max(low, split.threshold), high)]
    parts = [(to, (start, end, missing and to == split.missing)) for to, start, end in sides if start < end]
    if missing and not any(part[2] for _, part in parts):
        parts.append((split.missing, ONLY_MISSING))
    return parts


def _rejoins(code: list[Instruction], box: Box, first: int, second: int) -> bool:
    """Whether one way out of a split only leads back to the other.

    That is so when a later part of an `and` is already false. Splitting the box there would double the work
    for nothing, once for every rule in a list.
    """
    join, at = (first, second) if first < second else (second, first)
    while at != join:
        step = code[at]
        if type(step) is not Split or (step.low != join and step.high != join):
            return False
        targets = {target for target, _ in _parts(step, box[step.feature])} - {join}
        if len(targets) > 1:
            return False
        at = targets.pop() if targets else join
    return True
