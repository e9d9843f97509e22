"""Finding an input with Z3, for the questions that a walk with boxes cannot settle."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from fractions import Fraction
from typing import Any

import z3

from xrl_rules.errors import Undecided
from xrl_rules.ir.features import Feature
from xrl_rules.lowering.program import Program
from xrl_rules.smt.approximation import SKETCH_SECONDS, RealApproximation
from xrl_rules.smt.encoding import Equations, all_of, in_arithmetic
from xrl_rules.smt.relaxation import Relaxation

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
    if (sketch := RealApproximation(features, programs)).helps:
        with suppress(Undecided):
            rough = _check(sketch, [goal(sketch)], min(deadline, time.monotonic() + SKETCH_SECONDS))
            if rough is not None and replays(rough):
                return rough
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
    if (model := Solver(equations, deadline).model(terms)) is None:
        return None
    point = [min(max(0.0, feature.least), feature.most) for feature in equations.features]
    for at, missing in equations.absent.items():
        point[at] = model.value(at, equations.current[at], missing)
    return point


class Model:
    def __init__(self, equations: Equations, model: Any) -> None:
        self._equations, self._model = equations, model

    def _constant(self, symbol: str) -> Any:
        context = self._model.ctx
        if symbol in ("true", "false"):
            return z3.BoolVal(symbol == "true", context)
        return z3.Const(symbol, sort(self._equations.sorts[symbol], context))

    def holds(self, symbol: str) -> bool:
        return bool(z3.is_true(self._model.eval(self._constant(symbol), model_completion=True)))

    def number(self, symbol: str) -> int:
        return int(self._model.eval(self._constant(symbol), model_completion=True).as_long())

    def value(self, at: int, symbol: str, missing: str = "false") -> float:
        return value_in(self._model, self._equations.features[at], self._constant(symbol), self._constant(missing))


class Solver:
    """Z3 on a script that may grow between questions. Raises `Undecided` when it gives up."""

    def __init__(self, equations: Equations, deadline: float) -> None:
        self.equations, self.deadline = equations, deadline
        self._solver, self._lines = z3.Solver(ctx=z3.Context()), 0

    def model(self, terms: list[str], *, again: bool = False) -> Model | None:
        """Values that meet the script and the terms. With `again`, the terms do not count in later questions."""
        equations, solver = self.equations, self._solver
        condition = equations.unknown("Bool") if again else "true"
        solver.from_string("\n".join([*equations.lines[self._lines :], f"(assert (=> {condition} {all_of(terms)}))"]))
        self._lines = len(equations.lines)
        sat = _decide(solver, [z3.Bool(condition, solver.ctx)] if again else [], self.deadline)
        return Model(equations, solver.model()) if sat else None


def unreachable(equations: Equations, step: str, states: list[tuple[str, str, str]], bad: str, deadline: float) -> bool:
    """Whether Spacer finds an invariant that rules out a bad step. Each state is `(first, before, after)`."""
    context = z3.Context()
    sorts = " ".join(equations.sorts[before] for _, before, _ in states)
    first, before, after = (f"(reachable {' '.join(terms)})" for terms in zip(*states, strict=True))
    goals = [first, before, after, step, bad]
    script = [f"(declare-fun reachable ({sorts}) Bool)", *equations.lines, *(f"(assert {goal})" for goal in goals)]
    *facts, first, before, after, step, bad = z3.parse_smt2_string("\n".join(script), ctx=context)
    symbols = [z3.Const(symbol, sort(name, context)) for symbol, name in equations.sorts.items()]
    taken, solver = z3.And(before, step, *facts), z3.SolverFor("HORN", ctx=context)
    solver.add(first, z3.ForAll(symbols, z3.Implies(taken, after)), z3.ForAll(symbols, z3.Not(z3.And(taken, bad))))
    return _decide(solver, [], deadline)


def _decide(solver: Any, conditions: list[Any], deadline: float) -> bool:
    solver.set(ctrl_c=False, timeout=int(min(max(1000 * (deadline - time.monotonic()), 1), 2**31)))
    answer = _interruptibly(solver, conditions)
    if answer == z3.unknown:
        late = time.monotonic() >= deadline - 0.01
        raise Undecided(
            "the solver ran out of time" if late else f"the solver gave up: {solver.reason_unknown()[:200]}"
        )
    return bool(answer == z3.sat)


def _interruptibly(solver: Any, conditions: list[Any]) -> Any:
    """Z3 would swallow Ctrl-C and answer unknown. So it runs in a thread, and this one hears the signal."""
    with ThreadPoolExecutor(1) as pool:
        checking = pool.submit(solver.check, *conditions)
        try:
            return checking.result()
        finally:
            while not checking.done():
                solver.ctx.interrupt()
                time.sleep(0.01)


def sort(name: str, context: Any = None) -> Any:
    return getattr(z3, name if name.startswith("Float") else f"{name}Sort")(context)


def value_in(model: Any, feature: Feature, variable: Any, missing: Any) -> float:
    """The feature's value in a model. A real is rounded up to the feature's kind, which changes no threshold test."""
    if z3.is_true(model.eval(missing, model_completion=True)):
        return math.nan
    value = model.eval(z3.fpToReal(variable, variable.ctx) if z3.is_fp(variable) else variable, model_completion=True)
    if z3.is_bool(value):
        return float(z3.is_true(value))
    value = value.approx(30) if z3.is_algebraic_value(value) else value
    exact = Fraction(value.as_long()) if z3.is_int_value(value) else value.as_fraction()
    nearest = feature.floor(float(exact))
    return nearest if nearest >= exact else feature.above(nearest)
