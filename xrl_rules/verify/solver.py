"""Finding an input with Z3, for the questions that a walk with boxes cannot settle."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import z3

from xrl_rules.exporters.equations import Equations, in_arithmetic
from xrl_rules.exporters.z3_terms import sort, value_in
from xrl_rules.ir.features import Feature
from xrl_rules.lowering.program import Program
from xrl_rules.verify.boxes import point_in, whole_domain
from xrl_rules.verify.relaxation import Relaxation
from xrl_rules.verify.results import Undecided

Goal = Callable[[Equations], str]


def solve(
    features: tuple[Feature, ...],
    programs: Sequence[Program],
    goal: Goal,
    replays: Callable[[list[float]], bool],
    timeout: float,
) -> list[float] | None:
    """An input that meets the goal and replays, or None if there is none. Raises `Undecided` otherwise."""
    deadline = time.monotonic() + timeout
    relaxed, floating = Relaxation(features), in_arithmetic(programs)
    question = goal(relaxed)
    if (candidate := _check(relaxed, [question], deadline)) is None:
        return None
    if floating:
        clear = _check(relaxed, [question, relaxed.clear_of_edges()], deadline)
        if clear is not None and replays(clear):
            return clear
        if not replays(candidate):
            exact = Equations(features, floating)
            candidate = _check(exact, [goal(exact)], deadline)
    if candidate is None or replays(candidate):
        return candidate
    raise Undecided("the solver's counterexample did not replay")


def _check(equations: Equations, terms: list[str], deadline: float) -> list[float] | None:
    context = z3.Context()
    solver = z3.Solver(ctx=context)
    solver.set(ctrl_c=False, timeout=int(min(max(1000 * (deadline - time.monotonic()), 1), 2**31)))
    solver.from_string("\n".join([*equations.lines, *(f"(assert {term})" for term in terms)]))
    answer = _interruptibly(solver)
    if answer == z3.unsat:
        return None
    if answer != z3.sat:
        reason = solver.reason_unknown()
        raise Undecided(
            "the solver ran out of time" if time.monotonic() >= deadline - 0.01 else f"the solver gave up: {reason}"
        )
    model, point = solver.model(), point_in(equations.features, whole_domain(equations.features))
    for at in equations.declared:
        variable = z3.Const(f"x{at}", sort(equations.sort(at), context))
        point[at] = value_in(model, equations.features[at], variable, z3.Bool(f"m{at}", context))
    return point


def _interruptibly(solver: Any) -> Any:
    """Z3 would swallow Ctrl-C and answer unknown. So it runs in a thread, and this one hears the signal."""
    with ThreadPoolExecutor(1) as pool:
        checking = pool.submit(solver.check)
        try:
            return checking.result()
        finally:
            while not checking.done():
                solver.ctx.interrupt()
                time.sleep(0.01)
