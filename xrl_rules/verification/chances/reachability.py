"""The chance of reaching a goal: as a fraction where that is quick, and otherwise between two bounds."""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrl_rules.ir.floats import INT_MAX
from xrl_rules.verification.chances.bounds import bounds_for_ever, bounds_within
from xrl_rules.verification.chances.equations import HIGH, LOW, Equations, chances_of, step_back
from xrl_rules.verification.chances.exact import ExactSolver, TooMuchWork
from xrl_rules.verification.chances.process import START, Process, process_of, reduce
from xrl_rules.verification.explicit.exploration import Graph

PRECISION = 1e-6  # bounds are at most so far apart, relative to the upper one, if floats and the time allow
EXACT_WORK = 50_000  # steps of arithmetic on fractions, which take a few tenths of a second
EXACT_WORK_TO_DECIDE = 5_000_000  # where the bounds leave the question open


class Question(NamedTuple):
    """What is asked of a graph that has recorded the numerator and the denominator of each edge's chance.

    Attributes:
        is_goal: For each edge, whether its tick meets the goal.
        maximise: Whether the greatest chance over all choices is wanted, or the least.
        within: The most ticks before that which meets the goal, or None for any number.
        most_draws: The most draws in one tick.
        is_decided: Whether a lower and an upper bound on the chance settle the user's claim.
    """

    is_goal: NDArray[np.bool_]
    maximise: bool
    within: int | None
    most_draws: int
    is_decided: Callable[[Fraction, Fraction], bool]

    def will_do(self, low: float, high: float) -> bool:
        """Whether these bounds are close enough, and settle the claim."""
        return high - low <= PRECISION * high and self.is_decided(Fraction(low), Fraction(high))


class Answer(NamedTuple):
    """Bounds on the chance, which are equal if it is known exactly, and a first edge of a run that has that chance."""

    low: Fraction
    high: Fraction
    first_edge: int


def chance_of_reaching(graph: Graph, question: Question, deadline: float) -> Answer:
    """Answer a question about a graph in which every state has a choice. Raises `Undecided` past the deadline."""
    whole = process_of(graph, question.is_goal)
    if question.within is None:
        reduction = reduce(whole, question.maximise)
        process = reduction.process
        nodes = reduction.nodes

        equations = _equations(graph, process, question)
        after_start = bounds_for_ever(equations, reduction.first_node, nodes[START], question.will_do, deadline)
        at_start = after_start
    else:
        process = whole
        nodes = np.arange(whole.node_count, dtype=np.int32)
        equations = _equations(graph, process, question)
        after_start = bounds_within(equations, question.within, deadline)
        at_start = after_start[: START + 1].copy()
        step_back(equations, START, START + 1, after_start, at_start)

    start = nodes[START]
    low = Fraction(at_start[start, LOW])
    high = Fraction(at_start[start, HIGH])
    if low < high and graph.recorded[:, 1].max() <= INT_MAX:  # else the fractions themselves were rounded
        work = EXACT_WORK if question.is_decided(low, high) else EXACT_WORK_TO_DECIDE
        with suppress(TooMuchWork):
            solver = ExactSolver(process, graph.recorded, question.maximise, work)
            if question.within is None:
                low = high = solver.for_ever(reduction.first_node.tolist())[start]
            else:
                low = high = solver.within(question.within + 1)[start]
    return Answer(low, high, _best_first_edge(graph, whole, after_start[nodes, LOW], question.maximise))


def _equations(graph: Graph, process: Process, question: Question) -> Equations:
    chances = chances_of(process.first_edge, process.edges, graph.recorded)
    roundings = 2 * question.most_draws + 1  # two products for each draw, and their quotient
    return Equations(process.first_choice, process.first_edge, process.targets, chances, roundings, question.maximise)


def _best_first_edge(graph: Graph, process: Process, values: NDArray[np.float64], maximise: bool) -> int:
    """The first edge of that choice of the first tick which has the best mean value."""
    first_edge = graph.first_edge[: graph.first_choice[1] + 1]
    numerators, denominators = graph.recorded[: first_edge[-1]].T
    means = np.add.reduceat(numerators / denominators * values[process.targets[: first_edge[-1]]], first_edge[:-1])
    return int(first_edge[np.argmax(means) if maximise else np.argmin(means)])
