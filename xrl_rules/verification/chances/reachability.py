"""The chance of reaching a goal: as a fraction where that is quick, and otherwise between two bounds."""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrl_rules.verification.chances.bounds import Bounds, bounds_for_ever, bounds_within
from xrl_rules.verification.chances.equations import LOW, Equations, normalise, step_back
from xrl_rules.verification.chances.exact import ExactSolver, TooMuchWork
from xrl_rules.verification.chances.process import START, Process, process_of, reduce
from xrl_rules.verification.explicit.exploration import Graph

PRECISION = 1e-6  # bounds are at most so far apart, relative to the upper one, if floats and the time allow
EXACT_WORK = 50_000  # steps of arithmetic on fractions, which take a few tenths of a second
EXACT_WORK_TO_DECIDE = 5_000_000  # where the bounds leave the question open
STEPS_AN_EDGE = 2  # at the least


class Question(NamedTuple):
    """What is asked of a graph that has recorded the chance of each edge.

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


def chance_of_reaching(
    graph: Graph, question: Question, fractions: Callable[[], list[Fraction] | None], deadline: float
) -> Answer:
    """Answer a question about a graph in which every state has a choice. Raises `Undecided` past the deadline.

    `fractions` gives the exact chance of each edge, if it can.
    """
    process = process_of(graph, question.is_goal, graph.recorded.ravel())
    if question.within is None:
        after_start = _bounds_for_ever(process, question, deadline)
        at_start = after_start
    else:
        equations = _equations(process, question)
        after_start = bounds_within(equations, question.within, deadline)
        at_start = after_start[: START + 1].copy()
        step_back(equations, START, START + 1, after_start, at_start)

    low, high = map(Fraction, at_start[START].tolist())
    work = EXACT_WORK if question.is_decided(low, high) else EXACT_WORK_TO_DECIDE
    if low < high and len(graph.targets) <= work / STEPS_AN_EDGE and (chances := fractions()):
        with suppress(TooMuchWork):
            low = high = _exact_chance(graph, question, chances, work)
    return Answer(low, high, _best_first_edge(process, after_start[:, LOW], question.maximise))


def _bounds_for_ever(process: Process, question: Question, deadline: float) -> Bounds:
    reduction = reduce(process, question.maximise)
    normalise(reduction.process.first_edge, reduction.process.weights)
    equations = _equations(reduction.process, question)
    bounds = bounds_for_ever(equations, reduction.first_node, reduction.nodes[START], question.will_do, deadline)
    return bounds[reduction.nodes]


def _equations(process: Process, question: Question) -> Equations:
    roundings = 2 * question.most_draws + 1  # two products for each draw, and their quotient
    return Equations(*process, roundings, question.maximise)


def _exact_chance(graph: Graph, question: Question, chances: list[Fraction], work: int) -> Fraction:
    """Raises `TooMuchWork`. The process has positions in `chances` for its weights, so that they follow their edges."""
    process = process_of(graph, question.is_goal, np.arange(len(chances), dtype=np.float64))
    if question.within is not None:
        return ExactSolver(process, chances, question.maximise, work).within(question.within + 1)[START]
    reduction = reduce(process, question.maximise)
    weights = [chances[int(position)] for position in reduction.process.weights]
    solver = ExactSolver(reduction.process, weights, question.maximise, work)
    return solver.for_ever(reduction.first_node.tolist())[int(reduction.nodes[START])]


def _best_first_edge(process: Process, values: NDArray[np.float64], maximise: bool) -> int:
    """The first edge of that choice of the first tick which has the best mean value."""
    first_edge = process.first_edge[: process.first_choice[START + 1] + 1]
    edges = slice(first_edge[-1])
    means = np.add.reduceat(process.weights[edges] * values[process.targets[edges]], first_edge[:-1])
    return int(first_edge[np.argmax(means) if maximise else np.argmin(means)])
