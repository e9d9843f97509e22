"""Simple facts that hold in every reachable state, to strengthen an induction (the Houdini method).

A proof of "Drive only after Plan" needs "if the cursor is past Plan, Plan has succeeded". Such facts relate two
registers near the nodes that the spec names. All of them are guessed, and those that one tick can break are
dropped until none can.
"""

from itertools import combinations

from xrl_rules.lowering.stateful import Timed
from xrl_rules.smt.encoding import Equations, all_of, any_of, integer
from xrl_rules.smt.relaxation import Relaxation
from xrl_rules.smt.solver import Solver
from xrl_rules.smt.unrolling import Unrolling

MOST_THRESHOLDS = 48

Literal = tuple[int, int, bool]
"""`(register, threshold, at_most)`: whether the register is at most the threshold."""

Fact = tuple[Literal, Literal]
"""At least one of the two holds."""


def facts_text(facts: list[Fact], equations: Equations, state: dict[int, str]) -> str:
    def text(register: int, threshold: int, at_most: bool) -> str:
        test = (
            f"(not {state[register]})"
            if equations.sort(register) == "Bool"
            else f"(<= {state[register]} {integer(threshold)})"
        )
        return test if at_most else f"(not {test})"

    return all_of(any_of(text(*literal) for literal in fact) for fact in facts)


def invariant_facts(timed: Timed, deadline: float, *, every: bool) -> list[Fact]:
    """Without `every`, only facts about the past are guessed, which is much quicker."""
    features = timed.tick.features
    whole = (
        at for at in timed.nearby if features[at].whole and features[at].most - features[at].least < MOST_THRESHOLDS
    )
    cuts = [(at, cut) for at in whole for cut in range(int(features[at].least), int(features[at].most))]
    literals = [(*cut, at_most) for cut in cuts[:MOST_THRESHOLDS] for at_most in (False, True)]
    guesses = [
        *((one, one) for one in literals),
        *(pair for pair in combinations(literals, 2) if pair[0][0] != pair[1][0]),
    ]
    facts = _true_in([fact for fact in guesses if every or fact[0][0] in timed.past], timed.state)

    run = Unrolling(timed, equations := Relaxation(features), anywhere=True)
    before, assumed = dict(equations.current), run.extend().assumed
    after, solver = dict(equations.current), Solver(equations, deadline)
    for at in timed.nearby:  # a model gives values only for declared symbols
        symbol = equations.unknown(equations.sort(at))
        equations.lines.append(f"(assert (= {symbol} {after[at]}))")
        after[at] = symbol
    while facts:
        held, holds = (facts_text(facts, equations, state) for state in (before, after))
        if (model := solver.model([assumed, held, f"(not {holds})"], again=True)) is None:
            break
        facts = _true_in(facts, {at: model.value(at, after[at]) for at in timed.nearby})
    return facts


def _true_in(facts: list[Fact], state: dict[int, float]) -> list[Fact]:
    return [fact for fact in facts if any((state[at] <= cut) == at_most for at, cut, at_most in fact)]
