"""Chances as exact fractions, for small processes."""

from fractions import Fraction
from heapq import heapify, heappop, heappush
from itertools import pairwise

from xrl_rules.verification.chances.process import START, WON, Process

BITS_A_STEP = 500  # arithmetic on so many more bits takes about as long as one more step on small numbers
MOST_BITS = 12_000  # Python does not print a number of many more

Row = dict[int, Fraction]
"""The chance of going to each node."""


class TooMuchWork(Exception):
    """The fractions take more steps of arithmetic than were allowed."""


class ExactSolver:
    """Computes the greatest or the least chance to win. Raises `TooMuchWork` after about `work` steps of arithmetic.

    The exact `weights` of the edges take the place of the process's own.
    """

    def __init__(self, process: Process, weights: list[Fraction], maximise: bool, work: int) -> None:
        self._work_left = work
        self._best = max if maximise else min
        targets = process.targets.tolist()
        rows = [_row(targets[start:stop], weights[start:stop]) for start, stop in pairwise(process.first_edge.tolist())]
        self._choices = [rows[start:stop] for start, stop in pairwise(process.first_choice.tolist())]
        self._values = [Fraction(node == WON) for node in range(process.node_count)]

    def within(self, ticks: int) -> list[Fraction]:
        """Each node's chance to win in so many ticks."""
        for _ in range(ticks):
            later = self._values
            self._values = later[:START] + [self._best(map(self._mean, rows)) for rows in self._choices[START:]]
            if self._values == later:
                break
        return self._values

    def for_ever(self, first_node: list[int]) -> list[Fraction]:
        """Each node's chance to win at all, in the process of a `Reduction`, by policy iteration on each component."""
        for start, stop in pairwise(first_node):
            chosen = {node: self._best(self._choices[node], key=self._mean) for node in range(start, stop)}
            while True:
                self._evaluate(chosen, start)
                best = {node: self._best(self._choices[node], key=self._mean) for node in chosen}
                better = {node: row for node, row in best.items() if self._mean(row) != self._values[node]}
                if not better:
                    break
                chosen |= better
        return self._values

    def _evaluate(self, chosen: dict[int, Row], start: int) -> None:
        """Set the values of a component under fixed choices, by Gaussian elimination and back substitution."""
        eliminated: dict[int, Row] = {}  # for each node, where a run first gets to among the later nodes, or wins
        for node, given in chosen.items():
            row = {target: chance for target, chance in given.items() if target >= start}
            row[WON] = self._mean({target: chance for target, chance in given.items() if target < start})
            pending = [target for target in row if start <= target < node]
            heapify(pending)
            while pending:
                earlier = heappop(pending)
                through = row.pop(earlier)
                for target, chance in eliminated[earlier].items():
                    if start <= target < node and target not in row:
                        heappush(pending, target)
                    row[target] = self._counted(row.get(target, 0) + through * chance)
            leaving = 1 - row.pop(node, Fraction(0))
            eliminated[node] = {target: chance / leaving for target, chance in row.items()}
        for node in reversed(eliminated):
            self._values[node] = self._mean(eliminated[node])

    def _mean(self, row: Row) -> Fraction:
        return sum((self._counted(chance * self._values[target]) for target, chance in row.items()), Fraction(0))

    def _counted(self, result: Fraction) -> Fraction:
        bits = result.denominator.bit_length()
        self._work_left -= 1 + bits // BITS_A_STEP
        if self._work_left < 0 or bits > MOST_BITS:
            raise TooMuchWork
        return result


def _row(targets: list[int], weights: list[Fraction]) -> Row:
    total = sum(weights)
    row: Row = {}
    for target, weight in zip(targets, weights, strict=True):
        row[target] = row.get(target, 0) + weight / total
    return row
