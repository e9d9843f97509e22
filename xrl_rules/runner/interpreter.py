"""The interpreter, which follows one path through a program.

`step` runs as plain Python for one observation, and numba compiles the same function for a batch. So `step` and
`run_rows` keep to the Python that numba knows, and read the program in a flat form, as a list of cells.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, assert_never

from xrl_rules.garbage_collection import collector_paused
from xrl_rules.ir.conditions import NO_ACTION
from xrl_rules.ir.features import Feature, FeatureType
from xrl_rules.ir.floats import cut32, round32
from xrl_rules.ir.values import in_domain
from xrl_rules.lowering.program import (
    NO_RULE,
    NOWHERE,
    ONE,
    Ask,
    Draw,
    Emit,
    Halted,
    Instruction,
    Less,
    Multiply,
    Offer,
    Program,
    Split,
    Stop,
    Term,
    Write,
    features_read,
    successors,
)

# The operations of cells. A `Less` takes several: those that add up its left sum, SWITCH_SIDES, those of its right
# sum, and LESS or AT_MOST. The first three are those that read a feature.
SPLIT, ADD, ADD_ROUNDED, CONSTANT, SWITCH_SIDES, LESS, AT_MOST, EMIT, OFFER, DRAW, STOP, EFFECT = range(12)
# These are for a product. SAVE sets the running sum aside in the scratch array, and the others combine the two again.
SAVE, MULTIPLY, ADD_TO_SAVED = range(12, 15)

# What `step` gives in place of a status.
REFUSED = -1
PAUSED = -2

_CERTAIN = Fraction(1)


@dataclass(slots=True)
class Cell:
    """An instruction in the one shape that both Python and numba can hold."""

    operation: int
    first: int = 0  # where to go on to; after a test, if it holds
    second: int = 0  # where to go if the test fails, or if a draw has no candidate
    third: int = 0  # where a missing value goes, or NOWHERE; for an action, its rule
    index: int = 0  # a feature, an action, the position of an effect, or a position in the scratch array
    number: float = 0.0  # a threshold, a coefficient or a weight
    least: float = 0.0  # the feature's domain, before rounding
    most: float = 0.0
    whole: bool = False


def step(
    cells: Any, at: int, row: Any, default: int, random: int, offers: Any, scratch: Any
) -> tuple[int, int, int, int, float]:
    """Run a program from the position `at` on one row of values, and give `(status, action, rule, offered, value)`.

    `default` is the action if none is emitted, and `random` the number that a draw uses. The positions of the
    candidates of a draw are left in the first `offered` items of `offers`. `scratch` has room for
    `Interpreter.scratch_size` floats, and what it holds before and afterwards does not matter.

    It can also end early, in two ways. At a value outside its domain, the status is `REFUSED` and the action is that
    value's feature. At an instruction with an effect, the status is `PAUSED` minus that instruction's position, and
    if it is a write, `value` is what it is to write.
    """
    action = default
    rule = NO_RULE
    offered = total_weight = 0
    left_sum = running_sum = 0.0
    while True:
        cell = cells[at]
        operation = cell.operation
        if operation <= ADD_ROUNDED:
            value = float(row[cell.index])
            # This is `in_domain`, written out because a call would take longer than all the rest of a split.
            if value >= cell.least and value <= cell.most and not (cell.whole and value != math.floor(value)):
                if operation == SPLIT:
                    at = cell.first if value <= cell.number else cell.second
                else:
                    running_sum += cell.number * (round32(value) if operation == ADD_ROUNDED else value)
                    at = cell.first
            elif math.isnan(value) and cell.third != NOWHERE:
                if operation != SPLIT:
                    running_sum = value
                at = cell.third
            else:
                return REFUSED, cell.index, 0, 0, 0.0
        elif operation == EMIT:
            action = cell.index
            rule = cell.third
            at = cell.first
        elif operation == STOP:
            return at, action, rule, offered, 0.0
        elif operation == OFFER:
            offers[offered] = at
            offered += 1
            total_weight += int(cell.number)
            at = cell.first
        elif operation == DRAW:
            at = cell.second
            if offered:
                remaining = random % total_weight
                chosen = 0
                while remaining >= cells[offers[chosen]].number:
                    remaining -= int(cells[offers[chosen]].number)
                    chosen += 1
                action = cells[offers[chosen]].index
                rule = cell.third
                at = cell.first
        elif operation == EFFECT:
            return PAUSED - cell.index, action, rule, offered, running_sum
        elif operation == CONSTANT:
            running_sum += cell.number
            at = cell.first
        elif operation == SWITCH_SIDES:
            left_sum = running_sum
            running_sum = 0.0
            at = cell.first
        elif operation >= SAVE:
            if operation == SAVE:
                scratch[cell.index] = running_sum
                running_sum = 0.0
            elif operation == MULTIPLY:
                running_sum = scratch[cell.index] * running_sum
            else:
                running_sum = scratch[cell.index] + cell.number * running_sum
            at = cell.first
        else:
            holds = left_sum < running_sum if operation == LESS else left_sum <= running_sum
            running_sum = 0.0
            at = cell.first if holds else cell.second


def run_rows(
    cells: Any, entries: Any, default: int, offers: Any, scratch: Any, rows: Any, draws: Any, actions: Any, weights: Any
) -> None:
    """Run a program on each row, and fill in `actions`. A row whose feature f is refused gets `NO_ACTION - 1 - f`.

    `entries` has the position at which each row starts, or `~action` if its action is known already. `draws` has a
    random number for each row, and may be empty if the program draws nothing. `weights` is either empty, or zeros that
    get the weight of each action in each row.
    """
    for row in range(len(rows)):
        status = offered = 0
        action = ~entries[row]
        if action < 0:
            random = draws[row] if len(draws) else 0
            status, action, _, offered, _ = step(cells, entries[row], rows[row], default, random, offers, scratch)
        actions[row] = NO_ACTION - 1 - action if status == REFUSED else action
        if len(weights) and actions[row] > NO_ACTION:
            weights[row, action] = offered == 0
            for offer in range(offered):
                weights[row, cells[offers[offer]].index] += cells[offers[offer]].number


def accepted(feature: Feature) -> tuple[float, float]:
    """The least and the most that an input may be, before it is rounded to the feature's type."""
    if feature.kind is FeatureType.FLOAT32:
        return -cut32(-feature.least), cut32(feature.most)
    return feature.least, feature.most


class Interpreter:
    """A program as the cells that `step` reads, with the facts that its callers need.

    Each instruction keeps its position, and the further cells of a sum come after all of those. `longest_path` is
    the most instructions that one tick can run, and `most_offers` the most candidates that it can draw from.
    `scratch_size` is how many floats `step` needs to set aside for brackets and products.
    """

    @collector_paused()
    def __init__(self, program: Program) -> None:
        self.program = program
        self.features = program.features
        self.entry = program.entry
        self.default = program.default
        self.features_read = sorted({at for instruction in program.code for at in features_read(instruction)})
        self._accepted = [accepted(feature) for feature in program.features]
        self.scratch_size = 0
        self.cells = [Cell(STOP)] * len(program.code)
        lengths: list[int] = []  # along the worst path from each instruction
        offers: list[int] = []
        for position, instruction in enumerate(program.code):
            self.cells[position] = self._cell(instruction, position)
            after = successors(instruction)
            lengths.append(1 + max([lengths[target] for target in after], default=0))
            offers.append(isinstance(instruction, Offer) + max([offers[target] for target in after], default=0))
        self.longest_path: int = lengths[self.entry]
        self.most_offers: int = offers[self.entry]

    def new_scratch(self) -> list[float]:
        """A scratch array for `step`. Threads must not share one."""
        return [0.0] * self.scratch_size

    def accepts(self, feature: int, number: float) -> bool:
        """Whether the number is in the domain of the feature at this position, so that `step` would not refuse it."""
        declared = self.features[feature]
        return bool(in_domain(number, *self._accepted[feature], declared.whole, declared.missing))

    def chances(self, action: int, offers: list[int]) -> dict[int, Fraction]:
        """The probability of each action, in a tick that `step` ended with this action and these offers."""
        if not offers:
            return {action: _CERTAIN}
        candidates = [self.cells[position] for position in offers]
        total_weight = sum(int(cell.number) for cell in candidates)
        chances: dict[int, Fraction] = {}
        for cell in candidates:
            chances[cell.index] = chances.get(cell.index, 0) + Fraction(int(cell.number), total_weight)
        return chances

    def _cell(self, instruction: Instruction, position: int) -> Cell:
        match instruction:
            case Split(feature, threshold, low, high, missing):
                if self.features[feature].kind is FeatureType.FLOAT32:
                    threshold = cut32(threshold)
                return self._reading_cell(SPLIT, feature, threshold, low, high, missing)
            case Emit(action, rule, then):
                return Cell(EMIT, then, third=rule, index=action)
            case Less(left, right, strict, yes, no):
                comparison = self._append(Cell(LESS if strict else AT_MOST, yes, no))
                right_side = self._append(Cell(SWITCH_SIDES, self._append_sum(right, comparison)))
                return self.cells[self._append_sum(left, right_side)]
            case Offer(action, weight, then):
                return Cell(OFFER, then, index=action, number=weight)
            case Draw(rule, then, empty):
                return Cell(DRAW, then, empty, rule)
            case Write(_, value, _):
                return self.cells[self._append_sum(value, self._append(Cell(EFFECT, index=position)))]
            case Ask() | Halted():
                return Cell(EFFECT, index=position)
            case Stop():
                return Cell(STOP)
            case _:
                assert_never(instruction)

    def _reading_cell(self, operation: int, feature: int, number: float, first: int, second: int, missing: int) -> Cell:
        least, most = self._accepted[feature]
        return Cell(operation, first, second, missing, feature, number, least, most, self.features[feature].whole)

    def _append_sum(self, term: Term, then: int, saved: int = 0) -> int:
        """Append the cells that add up a term and go on to `then`. Gives the position of the first.

        `saved` is how many floats of the scratch array the terms around this one are using.
        """
        for coefficient, feature in reversed(term):
            if isinstance(feature, Multiply):
                then = self._append(Cell(ADD_TO_SAVED, then, index=saved, number=coefficient))
                then = self._append_save(saved, self._append_product(feature, then, saved + 1))
            elif feature == ONE:
                then = self._append(Cell(CONSTANT, then, number=coefficient))
            else:
                declared = self.features[feature]
                operation = ADD_ROUNDED if declared.kind is FeatureType.FLOAT32 else ADD
                missing = then if declared.missing else NOWHERE
                then = self._append(self._reading_cell(operation, feature, coefficient, then, 0, missing))
        return then

    def _append_product(self, product: Multiply, then: int, saved: int) -> int:
        first, *others = product.factors
        for factor in reversed(others):
            then = self._append(Cell(MULTIPLY, then, index=saved))
            then = self._append_save(saved, self._append_sum(factor, then, saved + 1))
        return self._append_sum(first, then, saved)

    def _append_save(self, index: int, then: int) -> int:
        self.scratch_size = max(self.scratch_size, index + 1)
        return self._append(Cell(SAVE, then, index=index))

    def _append(self, cell: Cell) -> int:
        self.cells.append(cell)
        return len(self.cells) - 1
