"""The box walker, which answers questions about thresholds without a solver.

A box gives each feature a range of values. The walker runs a program on a whole box at once, and cuts the box in
parts wherever a threshold runs through it. It visits every part, or follows the one path that a `Guide` chooses.
"""

import math
from collections.abc import Container, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import repeat

from xrl_rules.ir.features import Feature
from xrl_rules.ir.floats import FLOAT64_MAX
from xrl_rules.lowering.program import (
    NO_RULE,
    NOWHERE,
    Ask,
    Draw,
    Emit,
    Halted,
    Instruction,
    Less,
    Offer,
    Program,
    Split,
    Stop,
    Write,
    evaluate_term,
)

Range = tuple[float, float, bool]
"""`(low, high, missing)`: the values above `low` and up to `high`, and a missing value if `missing`.

`high` is a value of the feature's type, so the range has a value whenever `low < high`.
"""

Box = list[Range]
"""A range for each feature of a program, by position."""

Branch = tuple[int, Range]
"""A way out of a split: the position of the next instruction, and the values that go there."""

Offers = tuple[tuple[int, int], ...]
"""The actions that a tick may give, as pairs of an action and its weight."""

End = tuple[int, Offers, int]
"""How a tick ends: its status, the actions that it may give, and the rule that gives them."""

ONLY_MISSING: Range = (math.inf, math.inf, True)

_BASE_STEPS = 200_000
_STEPS_PER_INSTRUCTION = 50
_RESTORE = -1  # in place of a position: put a range back into the box, and go on backtracking


class NeedsSolver(Exception):
    """A walk met an instruction that boxes cannot decide, such as a comparison of sums, or took too many steps."""


class Guide:
    """Makes the choices on a walk that follows a single path. A subclass may narrow the walk's box as it chooses.

    Each method that a subclass does not override raises `NeedsSolver`.
    """

    def choose_branch(self, position: int, split: Split, options: list[Branch]) -> Branch:
        """Return the way to leave the split at this position: one of the options, or a part of one."""
        raise NeedsSolver

    def decide_comparison(self, comparison: Less) -> bool:
        """Return whether a comparison of sums holds on this path."""
        raise NeedsSolver

    def fix_value(self, feature: int) -> float:
        """Return the value of a feature, first choosing one if the box still leaves it open."""
        raise NeedsSolver

    def answer(self, call: Ask) -> None:
        """Put the answer of a task or a timer into the box, along with any keys that the task writes."""
        raise NeedsSolver


class Walker:
    """Runs programs on boxes of inputs.

    All walks of one walker share a budget, `steps`, which grows with the size of `programs`. Trees stay well within
    it, but lists of overlapping rules may not. Three options let a walk go where it would raise `NeedsSolver`:

    - With `guessing`, a comparison of sums goes both ways. `guessed` is then set, and from there on a box may hold
      inputs that do not lead to its end.
    - With a set `written`, the programs may write registers that they never read. The set collects those registers.
    - With a `guide`, a walk follows only the path that the guide chooses, through any kind of instruction.
    """

    def __init__(
        self, *programs: Program, guessing: bool = False, written: set[int] | None = None, guide: Guide | None = None
    ) -> None:
        self.guessing = guessing
        self.guessed = False
        self.written = written
        self.guide = guide
        self.steps = _BASE_STEPS + _STEPS_PER_INSTRUCTION * sum(len(program.code) for program in programs)

    def ends(self, program: Program, box: Box, wanted: Container[int] | None = None) -> Iterator[End]:
        """Yield each way that a tick can end for inputs in the box; with `wanted`, those that may give such an action.

        While the caller holds an end, `box` is narrowed in place to the inputs that lead there. It is restored when
        the walk is over, except after a guided walk. Raises `NeedsSolver` if boxes cannot decide the program.
        """
        code = program.code
        guide = self.guide
        default = ((program.default, 1),)
        at = program.entry
        offers: Offers = ()
        rule = NO_RULE
        pending: list[tuple[int, int, Range, Offers, int]] = []  # position, feature, its range there, offers, rule
        steps = 0
        while True:
            steps += 1
            instruction = code[at]
            if type(instruction) is Split:
                feature, threshold, below, above, if_missing = instruction
                values = box[feature]
                low, high, missing = values
                if guide is not None:
                    at, box[feature] = guide.choose_branch(at, instruction, branches(instruction, values))
                elif not missing and high <= threshold:
                    at = below
                elif not missing and low >= threshold:
                    at = above
                elif _rejoins(code, box, below, above) and if_missing in (NOWHERE, below, above):
                    at = min(below, above)
                elif missing:
                    pending.append((_RESTORE, feature, values, offers, rule))
                    first, *others = _merged_branches(instruction, values)
                    pending += [(target, feature, part, offers, rule) for target, part in others]
                    at, box[feature] = first
                else:
                    pending.append((_RESTORE, feature, values, offers, rule))
                    pending.append((above, feature, (threshold, high, False), offers, rule))
                    box[feature] = (low, threshold, False)
                    at = below
            elif type(instruction) is Emit:
                action, rule, at = instruction
                offers = ((action, 1),)
            elif type(instruction) is Stop:
                self.steps -= steps
                steps = 0
                if self.steps < 0:
                    raise NeedsSolver
                for action, _ in offers or default:
                    if wanted is None or action in wanted:
                        yield at, offers or default, rule
                        break
                at = _RESTORE
                while at == _RESTORE:
                    if not pending:
                        return
                    at, feature, box[feature], offers, rule = pending.pop()
            elif type(instruction) is Offer:
                action, weight, at = instruction
                offers = (*offers, (action, weight))
            elif type(instruction) is Draw:
                if offers:
                    rule = instruction.rule
                at = instruction.then if offers else instruction.empty
            elif type(instruction) is Less:
                if guide is not None:
                    at = instruction.yes if guide.decide_comparison(instruction) else instruction.no
                elif self.guessing:
                    self.guessed = True
                    pending.append((instruction.no, 0, box[0], offers, rule))  # neither way narrows the box
                    at = instruction.yes
                else:
                    raise NeedsSolver
            else:
                assert isinstance(instruction, Write | Ask | Halted)
                self._apply_effect(instruction, program, box)
                at = instruction.then

    def _apply_effect(self, effect: Write | Ask | Halted, program: Program, box: Box) -> None:
        if self.guide is None:
            if self.written is None or not isinstance(effect, Write):
                raise NeedsSolver
            self.written.add(effect.target)
        elif isinstance(effect, Write):
            value = evaluate_term(effect.value, self.guide.fix_value)
            self.guide.fix_value(effect.target)  # or the guide would take the written value for an input
            box[effect.target] = only_value(program.features[effect.target].stored(value))
        elif isinstance(effect, Ask):
            self.guide.answer(effect)


def follow_path(program: Program, box: Box, guide: Guide) -> End:
    """Run one tick along the path that the guide chooses, and return how it ends. The box is narrowed in place."""
    return next(Walker(program, guide=guide).ends(program, box))


def branches(split: Split, values: Range) -> list[Branch]:
    """Cut a range at a split. Return the parts that are not empty: the lower, the upper, then the missing value."""
    low, high, missing = values
    threshold = split.threshold
    found: list[Branch] = []
    if low < high and low < threshold:
        found.append((split.low, (low, min(high, threshold), False)))
    if low < high and threshold < high:
        found.append((split.high, (max(low, threshold), high, False)))
    if missing:
        found.append((split.missing, ONLY_MISSING))
    return found


def comparison_holds(comparison: Less, values: Mapping[int, float]) -> bool:
    """Return whether a comparison of sums holds, given the values of its features by position."""
    left = evaluate_term(comparison.left, values.__getitem__)
    right = evaluate_term(comparison.right, values.__getitem__)
    return left < right if comparison.strict else left <= right


def skip_splits(program: Program, position: int, feature: int, value: float) -> int:
    """Return where the program goes from a position, past any splits on one feature, if that has the given value."""
    while type(split := program.code[position]) is Split and split.feature == feature:
        ((position, _),) = branches(split, only_value(value))
    return position


def _merged_branches(split: Split, values: Range) -> list[Branch]:
    """Cut a range that has a missing value. That value stays with a part that goes the same way, to save a walk."""
    *present, missing = branches(split, values)
    if all(target != split.missing for target, _ in present):
        return [*present, missing]
    return [(target, (low, high, target == split.missing)) for target, (low, high, _) in present]


def _rejoins(code: list[Instruction], box: Box, first: int, second: int) -> bool:
    """Return whether one way out of a split only leads back to the other.

    That is so when a later part of an `and` is already false. Cutting the box there would double the work for
    nothing, once for every rule in a list.
    """
    join, at = (first, second) if first < second else (second, first)
    while at != join:
        split = code[at]
        if type(split) is not Split or (split.low != join and split.high != join):
            return False
        targets = {target for target, _ in branches(split, box[split.feature])} - {join}
        if len(targets) > 1:
            return False
        at = targets.pop() if targets else join
    return True


def whole_domain(features: tuple[Feature, ...]) -> Box:
    """Return the box of all inputs that the features accept."""
    return [_domain(feature) for feature in features]


@lru_cache(maxsize=4096)
def _domain(feature: Feature) -> Range:
    return feature.below(feature.least), feature.most, feature.missing


def only_value(value: float) -> Range:
    """Return the range that holds just this value. NaN stands for a missing value."""
    if math.isnan(value):
        return ONLY_MISSING
    value = max(value, -FLOAT64_MAX)  # a range has no room below minus infinity
    return math.nextafter(value, -math.inf), value, False


def point_in(features: tuple[Feature, ...], box: Box, near: Iterable[float] | None = None) -> list[float]:
    """Return the point of the box that is nearest to zero, or to `near`, which has a value of each feature's type.

    A feature whose range holds only a missing value gets NaN.
    """
    return [
        math.nan if low >= high else min(max(aim, feature.above(low)), high)
        for feature, (low, high, _), aim in zip(features, box, near or repeat(0.0), strict=False)
    ]
