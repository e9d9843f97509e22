"""`solve`, the one place that goes from real arithmetic, to bounded rounding errors, to IEEE floats."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from xrl_rules.errors import Undecided
from xrl_rules.ir.features import Feature
from xrl_rules.lowering.program import Program
from xrl_rules.smt.approximation import RealApproximation
from xrl_rules.smt.encoding import Encoding, in_arithmetic
from xrl_rules.smt.relaxation import Relaxation
from xrl_rules.smt.solver import Model, Solver

APPROXIMATION_SECONDS = 1.0

Answer = TypeVar("Answer")


@dataclass(frozen=True, slots=True)
class Query(Generic[Answer]):
    """A question about some programs, which can be put in any encoding of their arithmetic.

    Attributes:
        features: The features that the programs share.
        programs: The programs that the question is about.
        floats: The positions of the features that are rounded in arithmetic. If there are none, reals are exact.
        encode: Adds the question to an encoding. Gives the term that must hold, and a function that reads the
            answer from a model of it.
        replays: Whether an answer is a true one when the programs really run.
    """

    features: tuple[Feature, ...]
    programs: Sequence[Program]
    floats: set[int]
    encode: Callable[[Encoding], tuple[str, Callable[[Model], Answer]]]
    replays: Callable[[Answer], bool]


def solve(
    query: Query[Answer], deadline: float, *, relaxed_solver: Solver | None = None, approximate: bool = True
) -> Answer | None:
    """An answer that replays, or None if it is proved that there is none. Raises `Undecided` otherwise.

    It tries three encodings, from the fastest to the slowest:

    1. Plain reals, unless `approximate` is false. This finds most answers at once, but proves nothing.
    2. Reals with rounding errors. This admits every float computation, so finding nothing is a proof.
    3. IEEE floats, which are exact. They are needed only if the answers so far rest on errors that no float has.

    A caller with many related queries can pass an incremental `relaxed_solver`, on a `Relaxation`, for the second.
    """
    if approximate and query.floats:
        answer = _approximate_answer(query, min(deadline, time.monotonic() + APPROXIMATION_SECONDS))
        if answer is not None and query.replays(answer):
            return answer

    relaxation = relaxed_solver.encoding if relaxed_solver else Relaxation(query.features)
    assert isinstance(relaxation, Relaxation)
    goal, read = query.encode(relaxation)
    model = (relaxed_solver or Solver(relaxation)).model([goal], deadline)
    if model is None:
        return None
    if query.replays(answer := read(model)):
        return answer

    if query.floats:
        model = (relaxed_solver or Solver(relaxation)).model([goal, relaxation.clear_of_edges()], deadline)
        if model is not None and query.replays(answer := read(model)):
            return answer
        answer = _answer(query, Encoding(query.features, query.floats), deadline)
        if answer is None or query.replays(answer):
            return answer
    raise Undecided("the solver's counterexample did not replay")


def solve_for_point(
    features: tuple[Feature, ...],
    programs: Sequence[Program],
    goal: Callable[[Encoding], str],
    replays: Callable[[list[float]], bool],
    timeout: float,
) -> list[float] | None:
    """`solve` for a question about one tick, whose answer is a value for each feature. `goal` encodes the question."""
    query = Query(features, programs, in_arithmetic(programs), lambda encoding: (goal(encoding), Model.point), replays)
    return solve(query, time.monotonic() + timeout)


def _approximate_answer(query: Query[Answer], deadline: float) -> Answer | None:
    approximation = RealApproximation(query.features, query.programs)
    with suppress(Undecided):
        return _answer(query, approximation, deadline) if approximation.is_useful else None
    return None


def _answer(query: Query[Answer], encoding: Encoding, deadline: float) -> Answer | None:
    goal, read = query.encode(encoding)
    model = Solver(encoding).model([goal], deadline)
    return None if model is None else read(model)
