"""Follows one path through a program.

`step` is the only executor. It runs as plain Python for one observation, and numba compiles the same
function for a batch, so it keeps to the Python that numba knows.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, assert_never

from xrl_rules.garbage_collection import collector_paused
from xrl_rules.ir.conditions import NO_ACTION
from xrl_rules.ir.features import OTHER, Feature, FeatureType
from xrl_rules.ir.floats import cut32, round32
from xrl_rules.ir.values import in_domain
from xrl_rules.lowering.program import (
    NO_RULE,
    ONE,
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
    Term,
    Write,
    features_read,
    successors,
)

SPLIT, ADD, ADD_ROUNDED, CONSTANT, TURN, LESS, AT_MOST, EMIT, OFFER, DRAW, STOP, EFFECT = range(12)
REFUSED, PAUSED = -1, -2


@dataclass(slots=True)
class Cell:
    """An instruction in the one shape that both Python and numba can hold."""

    operation: int
    first: int = 0  # the successors
    second: int = 0
    third: int = 0  # where a missing value goes; negative if there may be none
    index: int = 0  # a feature, or an action
    number: float = 0.0  # a threshold, a coefficient or a weight
    least: float = 0.0  # the feature's domain, before rounding
    most: float = 0.0
    whole: bool = False


def step(cells: Any, at: int, row: Any, default: int, random: int, offers: Any) -> tuple[int, int, int, int]:
    """Run one tick: `(status, action, rule, number of offers)`, or `(REFUSED, feature, 0, 0)`.

    The positions of the candidates that were offered are left in `offers`. At an instruction with an effect it
    pauses, with `PAUSED` less that position for a status.
    """
    action, rule, offered, weight = default, NO_RULE, 0, 0
    left = total = 0.0
    while True:
        cell = cells[at]
        operation = cell.operation
        if operation <= ADD_ROUNDED:
            value = float(row[cell.index])
            if not cell.least <= value <= cell.most or (cell.whole and value != math.floor(value)):
                if value == value or cell.third < 0:
                    return REFUSED, cell.index, 0, 0
                at, total = cell.third, total if operation == SPLIT else value
            elif operation == SPLIT:
                at = cell.first if value <= cell.number else cell.second
            else:
                total += cell.number * (round32(value) if operation == ADD_ROUNDED else value)
                at = cell.first
        elif operation == EMIT:
            action, rule, at = cell.index, cell.third, cell.first
        elif operation == STOP:
            return at, action, rule, offered
        elif operation == OFFER:
            offers[offered] = at
            offered, weight, at = offered + 1, weight + int(cell.number), cell.first
        elif operation == DRAW:
            at = cell.second
            if offered:
                remaining, chosen = random % weight, 0
                while remaining >= cells[offers[chosen]].number:
                    remaining -= int(cells[offers[chosen]].number)
                    chosen += 1
                action, rule, at = cells[offers[chosen]].index, cell.third, cell.first
        elif operation == EFFECT:
            return PAUSED - at, action, rule, offered
        elif operation == CONSTANT:
            total, at = total + cell.number, cell.first
        elif operation == TURN:
            left, total, at = total, 0.0, cell.first
        else:
            holds = left < total if operation == LESS else left <= total
            total, at = 0.0, cell.first if holds else cell.second


def run(cells: Any, entries: Any, default: int, offers: Any, rows: Any, draws: Any, actions: Any, weights: Any) -> None:
    """Fill in the action of each row. For a refusal, count down from just below `NO_ACTION` to the feature.

    Each row has its own entry, as `Machine.settled` gives them. `draws` may be empty if nothing is drawn. Unless
    `weights` is empty, it gets each candidate's weight.
    """
    for at in range(len(rows)):
        status, action, offered = 0, ~entries[at], 0
        if action < 0:
            random = draws[at] if len(draws) else 0
            status, action, _, offered = step(cells, entries[at], rows[at], default, random, offers)
        actions[at] = NO_ACTION - 1 - action if status == REFUSED else action
        if len(weights) and actions[at] > NO_ACTION:
            weights[at, action] = offered == 0
            for offer in range(offered):
                weights[at, cells[offers[offer]].index] += cells[offers[offer]].number


def accepted(feature: Feature) -> tuple[float, float]:
    """The least and the most that an input may be before it is rounded."""
    if feature.kind is FeatureType.FLOAT32:
        return -cut32(-feature.least), cut32(feature.most)
    return feature.least, feature.most


class Interpreter:
    """A program as cells. An instruction keeps its position; the further cells of a `Less` follow the rest."""

    @collector_paused()
    def __init__(self, program: Program) -> None:
        self.features, self.entry, self.default = program.features, program.entry, program.default
        self.has_other = any(OTHER in feature.members for feature in program.features)
        self.has_float32 = any(feature.kind is FeatureType.FLOAT32 for feature in program.features)
        self.has_misleading_positions = any(feature.has_misleading_positions for feature in program.features)
        self._accepted = [accepted(feature) for feature in program.features]
        self.cells = [Cell(STOP)] * len(program.code)
        lengths: list[int] = []  # along the worst path from each instruction
        offers: list[int] = []
        for at, instruction in enumerate(program.code):
            self.cells[at] = self._cell(instruction)
            after = successors(instruction)
            lengths.append(1 + max([lengths[target] for target in after], default=0))
            offers.append(isinstance(instruction, Offer) + max([offers[target] for target in after], default=0))
        self.features_read = sorted({at for instruction in program.code for at in features_read(instruction)})
        self.longest_path: int = lengths[self.entry]
        self.most_offers: int = offers[self.entry]

    def accepts(self, at: int, number: float) -> bool:
        """Whether a tick that reads this number for the feature at this position goes on."""
        feature = self.features[at]
        return bool(in_domain(number, *self._accepted[at], feature.whole, feature.missing))

    def settled(self, at: int) -> int:
        """`~action` if all that is left from this position is to emit the action; else the position."""
        cell = self.cells[at]
        return ~cell.index if cell.operation == EMIT and self.cells[cell.first].operation == STOP else at

    def chances(self, action: int, offers: list[int]) -> dict[int, Fraction]:
        """How likely each action was in a tick that `step` ended with this action and these offers."""
        total = sum(int(self.cells[at].number) for at in offers)
        chances: dict[int, Fraction] = {}
        for cell in (self.cells[at] for at in offers):
            chances[cell.index] = chances.get(cell.index, 0) + Fraction(int(cell.number), total)
        return chances or {action: Fraction(1)}

    def _cell(self, instruction: Instruction) -> Cell:
        match instruction:
            case Split(feature, threshold, low, high, missing):
                if self.features[feature].kind is FeatureType.FLOAT32:
                    threshold = cut32(threshold)
                return self._reading(SPLIT, feature, threshold, low, high, missing)
            case Emit(action, rule, then):
                return Cell(EMIT, then, third=rule, index=action)
            case Less(left, right, strict, yes, no):
                compare = self._add(Cell(LESS if strict else AT_MOST, yes, no))
                return self.cells[self._sum(left, self._add(Cell(TURN, self._sum(right, compare))))]
            case Offer(action, weight, then):
                return Cell(OFFER, then, index=action, number=weight)
            case Draw(rule, then, empty):
                return Cell(DRAW, then, empty, rule)
            case Write() | Ask() | Halted():
                return Cell(EFFECT)
            case Stop():
                return Cell(STOP)
            case _:
                assert_never(instruction)

    def _reading(self, operation: int, at: int, number: float, first: int, second: int, missing: int) -> Cell:
        return Cell(operation, first, second, missing, at, number, *self._accepted[at], self.features[at].whole)

    def _sum(self, term: Term, then: int) -> int:
        for coefficient, at in reversed(term):
            if at == ONE:
                then = self._add(Cell(CONSTANT, then, number=coefficient))
            else:
                feature = self.features[at]
                operation = ADD_ROUNDED if feature.kind is FeatureType.FLOAT32 else ADD
                then = self._add(self._reading(operation, at, coefficient, then, 0, then if feature.missing else -1))
        return then

    def _add(self, cell: Cell) -> int:
        self.cells.append(cell)
        return len(self.cells) - 1
