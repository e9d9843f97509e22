"""Z3, behind the few calls that the provers need. Each raises `Undecided` when Z3 gives up or its time runs out."""

import math
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from typing import Any, NamedTuple

import z3

from xrl_rules.errors import Undecided
from xrl_rules.ir.features import Feature
from xrl_rules.smt.encoding import Encoding
from xrl_rules.smt.terms import FALSE, TRUE, all_of, apply, implies


class Model:
    """The values that the solver found for the symbols of an encoding."""

    def __init__(self, encoding: Encoding, model: Any) -> None:
        self._encoding = encoding
        self._model = model

    def holds(self, symbol: str) -> bool:
        """The value of a symbol of the sort Bool."""
        return bool(z3.is_true(self._model.eval(self._constant(symbol), model_completion=True)))

    def number(self, symbol: str) -> int:
        """The value of a symbol of the sort Int."""
        return int(self._model.eval(self._constant(symbol), model_completion=True).as_long())

    def value(self, at: int, symbol: str, missing: str = FALSE) -> float:
        """The value of a symbol for the feature at this position, in that feature's type; NaN if it is missing."""
        return value_in(self._model, self._encoding.features[at], self._constant(symbol), self._constant(missing))

    def point(self) -> list[float]:
        """A value for each feature in the encoding's frame. One that no program read is as near to 0 as it can be."""
        frame = self._encoding.frame
        point = [feature.nearest_to_zero for feature in self._encoding.features]
        for at, missing in frame.missing.items():
            point[at] = self.value(at, frame.values[at], missing)
        return point

    def _constant(self, symbol: str) -> Any:
        context = self._model.ctx
        if symbol in (TRUE, FALSE):
            return z3.BoolVal(symbol == TRUE, context)
        return z3.Const(symbol, z3_sort(self._encoding.sorts[symbol], context))


class Solver:
    """Z3 on the script of an encoding.

    An `incremental` solver takes any number of questions, between which the script may grow, and keeps what it has
    learned. Any other is for one question, which Z3 can then simplify more.
    """

    def __init__(self, encoding: Encoding, *, incremental: bool = False) -> None:
        self.encoding = encoding
        self._incremental = incremental
        self._solver = z3.Solver(ctx=z3.Context())
        self._lines_sent = 0

    def model(self, terms: Iterable[str], deadline: float) -> Model | None:
        """Values that meet the script and all the terms, or None if there are none.

        `deadline` is a value of `time.monotonic()`.
        """
        encoding = self.encoding
        goal = all_of(terms)
        switch = encoding.unknown("Bool") if self._incremental else TRUE  # it is on for this question only
        self._solver.from_string(
            "\n".join([*encoding.lines[self._lines_sent :], apply("assert", implies(switch, goal))])
        )
        self._lines_sent = len(encoding.lines)
        assumptions = [z3.Bool(switch, self._solver.ctx)] if self._incremental else []
        return Model(encoding, self._solver.model()) if _is_satisfiable(self._solver, assumptions, deadline) else None


class StateVariable(NamedTuple):
    """The terms for a state variable after a reset, before an encoded step, and after that step."""

    initial: str
    before: str
    after: str


def is_unreachable(encoding: Encoding, variables: list[StateVariable], allowed: str, bad: str, deadline: float) -> bool:
    """Whether no run of `allowed` steps takes a `bad` one. The encoding holds one step, from any state.

    Spacer, Z3's solver for Horn clauses, decides this by searching for an inductive invariant.
    """
    context = z3.Context()
    sorts = " ".join(encoding.sorts[variable.before] for variable in variables)
    reachable = [apply("reachable", *terms) for terms in zip(*variables, strict=True)]
    assertions = [apply("assert", term) for term in (*reachable, allowed, bad)]
    script = "\n".join([f"(declare-fun reachable ({sorts}) Bool)", *encoding.lines, *assertions])
    *facts, initial, before, after, is_allowed, is_bad = z3.parse_smt2_string(script, ctx=context)

    symbols = [z3.Const(symbol, z3_sort(sort, context)) for symbol, sort in encoding.sorts.items()]
    takes_step = z3.And(before, is_allowed, *facts)
    solver = z3.SolverFor("HORN", ctx=context)
    solver.add(initial)
    solver.add(z3.ForAll(symbols, z3.Implies(takes_step, after)))
    solver.add(z3.ForAll(symbols, z3.Not(z3.And(takes_step, is_bad))))
    return _is_satisfiable(solver, [], deadline)


def true_variables(clauses: Iterable[Iterable[int]], deadline: float) -> list[int] | None:
    """The variables that are true in some solution of a formula of propositional logic, or None if it has none.

    As in the DIMACS format, variables are numbered from 1, and a negative number in a clause is a negated variable.
    """
    lines = [" ".join(map(str, [*clause, 0])) for clause in clauses]
    solver = z3.SolverFor("QF_FD", ctx=z3.Context())
    solver.from_string("\n".join([f"p cnf 0 {len(lines)}", *lines, ""]))
    if not _is_satisfiable(solver, [], deadline):
        return None
    model = solver.model()
    return [int(symbol.name().removeprefix("k!")) for symbol in model.decls() if z3.is_true(model[symbol])]


def has_passed(deadline: float) -> bool:
    """Whether the time is up. Z3 may stop a moment early, so that counts too."""
    return time.monotonic() >= deadline - 0.01


def z3_sort(name: str, context: Any = None) -> Any:
    """Z3's object for a sort such as "Int" or "Float32"."""
    return getattr(z3, name if name.startswith("Float") else f"{name}Sort")(context)


def value_in(model: Any, feature: Feature, variable: Any, missing: Any) -> float:
    """A feature's value in a Z3 model. A real is rounded up to the feature's type, which changes no threshold test."""
    if z3.is_true(model.eval(missing, model_completion=True)):
        return math.nan
    if z3.is_fp(variable):
        variable = z3.fpToReal(variable, variable.ctx)
    value = model.eval(variable, model_completion=True)
    if z3.is_bool(value):
        return float(z3.is_true(value))
    if z3.is_algebraic_value(value):
        value = value.approx(30)
    exact = Fraction(value.as_long()) if z3.is_int_value(value) else value.as_fraction()
    nearest = feature.floor(float(exact))
    return nearest if nearest >= exact else feature.above(nearest)


def _is_satisfiable(solver: Any, assumptions: list[Any], deadline: float) -> bool:
    milliseconds = 1000 * (deadline - time.monotonic())
    solver.set(ctrl_c=False, timeout=int(min(max(milliseconds, 1), 2**31)))
    answer = _check_interruptibly(solver, assumptions)
    if answer != z3.unknown:
        return bool(answer == z3.sat)
    if has_passed(deadline):
        raise Undecided("the solver ran out of time")
    raise Undecided(f"the solver gave up: {solver.reason_unknown()[:200]}")


def _check_interruptibly(solver: Any, assumptions: list[Any]) -> Any:
    """Z3 would swallow Ctrl-C and answer unknown. So it runs in another thread, and this one hears the signal."""
    with ThreadPoolExecutor(1) as pool:
        checking = pool.submit(solver.check, *assumptions)
        try:
            return checking.result()
        finally:
            while not checking.done():
                solver.ctx.interrupt()
                time.sleep(0.01)
