"""Proofs about lets, products and brackets, against trying every input."""

import math
import time
from collections import Counter
from itertools import product
from random import Random
from unittest.mock import Mock

import pytest
from oracles.terms import evaluator, let_lines, random_lets, random_term

import xrl_rules as xrl
from xrl_rules.errors import ParseError, Undecided
from xrl_rules.language.reader import read_condition
from xrl_rules.lowering.program import SUCCESS
from xrl_rules.lowering.stateless import lower_condition
from xrl_rules.smt.encoding import Encoding, in_arithmetic
from xrl_rules.smt.relaxation import Relaxation
from xrl_rules.smt.solver import Solver

DECLARATIONS = "feature x, y: int in [-3, 3]; feature on: bool\n"
NAMES = ["x", "y", "on"]
INPUTS = [dict(zip(NAMES, row, strict=True)) for row in product(range(-3, 4), range(-3, 4), [False, True])]


def test_the_largest_value_of_a_term_is_reached_and_never_passed():
    random = Random(0)
    for _ in range(25):
        numbers = ["1", "2", "3", "0.5"]
        lets = random_lets(random, NAMES, numbers)
        term = random_term(random, [*NAMES, *lets], numbers, 2)
        evaluate = evaluator(lets, term)
        largest = max(map(evaluate, INPUTS))
        policy = xrl.parse(DECLARATIONS + let_lines(lets) + "go")
        passed, reached = xrl.verify(policy, f"never {term} > {largest + 0.001}; never {term} >= {largest}")
        assert (passed.verdict, reached.verdict) == ("proved", "refuted"), (lets, term)
        assert evaluate(reached.counterexample[0].inputs) == largest


@pytest.mark.parametrize("exact", [False, True])
def test_each_encoding_that_can_prove_admits_what_really_happens(exact):
    random = Random(1)
    seen = Counter()
    for _ in range(50):
        term = random_term(random, ["x", "y"], ["0", "0.1", "3"], 2)
        values = {name: random.choice([random.uniform(-3, 3)] * 2 + [1e-170, -1e170, 1e308]) for name in "xy"}
        value = evaluator({}, term)(values)
        outcome = f"{term} == {value!r}" if math.isfinite(value) else f"not (-1e308 < {term} < 1e308)"
        if math.isnan(value):
            outcome = f"not ({term} < 0 or {term} >= 0)"
        policy = xrl.parse("feature x, y: float64; go")
        program = lower_condition(policy, read_condition(policy, outcome))
        encoding = Encoding(policy.features, {0, 1}) if exact else Relaxation(policy.features)
        for at, number in enumerate(values.values()):
            encoding.frame.values[at] = encoding.number(at, number)
        happens = encoding.program(program).stops[SUCCESS]
        assert Solver(encoding).model([happens], time.monotonic() + 20), (term, values)
        seen["finite" if math.isfinite(value) else repr(abs(value))] += bool(in_arithmetic([program]))
    assert min(seen[kind] for kind in ("finite", "inf", "nan")) > 0


@pytest.mark.parametrize(
    ("domain", "claim", "verdict"),
    [
        ("float64 in [-10, 10]", "always x * x >= 0", "proved"),
        ("float64 in [-10, 10]", "always x * y == y * x", "proved"),
        ("float64 in [-10, 10]", "always x * y <= 100", "proved"),
        ("float64 in [-10, 10]", "always x * y < 99", "refuted"),
        ("float32 in [-10, 10]", "always (x - y) * (x - y) <= 400", "proved"),
        ("float64 in [0, 1]", "always x > 0 implies x * x > 0", "refuted"),  # it underflows
        ("float64", "always x * x >= 0", "proved"),
        ("float64", "always x * x * 0 == 0", "refuted"),  # infinity times zero
        ("float64", "always x * x - x * x == 0", "refuted"),
        ("float64 in [0, 1]", "always x + (y + 1) == x + y + 1", "refuted"),
    ],
)
def test_laws_of_products_in_floats(domain, claim, verdict):
    assert xrl.verify(xrl.parse(f"feature x, y: {domain}; go"), claim)[0].verdict == verdict


def deciding(test, lets=""):
    return xrl.parse(f"actions a, b; {DECLARATIONS} {lets} if {test} {{ a }} else {{ b }}")


def test_diff_agrees_with_trying_every_input():
    random = Random(2)
    seen = Counter()
    for _ in range(30):
        lets = random_lets(random, NAMES, ["1", "2"])
        first, second = (f"{random_term(random, [*NAMES, *lets], ['1', '2'], 1)} > 4" for _ in range(2))
        same = list(map(evaluator(lets, first), INPUTS)) == list(map(evaluator(lets, second), INPUTS))
        reordered = (
            f"feature on: bool; feature y, x: int in [-3, 3]\n{let_lines(lets)} if {second} {{ a }} else {{ b }}"
        )
        assert xrl.diff(deciding(first, let_lines(lets)), xrl.parse(reordered)).equivalent == same
        seen[same] += 1
    assert len(seen) == 2


def test_diff_looks_at_what_a_let_is_and_not_at_its_name():
    square = deciding("t > 3", "let t = (x + y) * (x + y);")
    assert xrl.diff(square, deciding("x * x + 2 * x * y + y * y > 3")).equivalent
    assert not xrl.diff(square, deciding("t > 3", "let t = (x + y) * (x - y);")).equivalent


def test_lint_simplify_and_repair_see_through_lets():
    policy = xrl.parse(
        DECLARATIONS + "let square = x * x; let area = x * y; if square < 0 { a } elif y > 0 { b } else { c }"
    )
    assert [finding.kind for finding in xrl.lint(policy)] == ["never ticked", "never varies"]
    smaller = xrl.simplify(policy)
    assert (xrl.size(smaller).rules, smaller.lets) == (2, ())
    repaired = xrl.repair(policy, "let more = area + on; never action == b and more > 4")
    runner = xrl.Runner(xrl.parse(xrl.export(repaired, "xrl")))
    for inputs in INPUTS:
        assert (runner.act(inputs) == "b") == (inputs["y"] > 0 and inputs["x"] * inputs["y"] + inputs["on"] <= 4)


def test_simplify_does_not_wait_long_for_each_of_many_proofs_that_fail(monkeypatch):
    timeouts = []

    def give_up(first, second, timeout, statuses):
        timeouts.append(timeout)
        return Mock(differences=Mock(side_effect=Undecided("the solver ran out of time")))

    monkeypatch.setattr("xrl_rules.transforms.simplify.prune.Comparison", give_up)
    xrl.simplify(deciding("x * y > 1 and x * x < 5"), timeout=3)
    assert timeouts[0] == 3 and set(timeouts[1:]) == {0.25}


WALKER = xrl.parse("actions up, down; feature x: int in [-6, 6]; if x * x < 9 { up } else { choose up, down }")
WORLD = "state x: int in [-6, 6]; input gust: int in [-1, 1]; start x == 0\n"


def reachable(step):
    found, pending = {0}, [0]
    while pending:
        x = pending.pop()
        following = {step(x, gust, up) for gust in (-1, 0, 1) for up in ([True] if x * x < 9 else [True, False])}
        pending += following - found
        found |= following
    return found


@pytest.mark.parametrize("seed", range(3))
def test_a_world_with_cases_reaches_the_states_that_a_search_does(each_engine, seed):
    random = Random(seed)
    pushes = [random.choice(["2", "-1", "x", "gust * gust", "2 * (gust - 1)", "x * gust"]) for _ in range(3)]
    limit = random.randrange(4)
    world = f"""{WORLD}
        let push = {pushes[0]} when action == up and gust == 0
        let push = {pushes[1]} when x * gust > {limit}
        let push = {pushes[2]}
        define is_strong = push * push > 4
        let move = -push when is_strong
        let move = 2 * push
        next x = x + move when -6 <= x + move <= 6"""

    def step(x, gust, up):
        push = eval(pushes[0 if up and gust == 0 else 1 if x * gust > limit else 2], {"x": x, "gust": gust})
        move = -push if push * push > 4 else 2 * push
        return x + move if -6 <= x + move <= 6 else x

    states = reachable(step)
    reached = " or ".join(f"x == {x}" for x in states)
    spec = f"always {reached}; never x == {max(states)}; never x == {min(states)}; always move * move >= push * push"
    verdicts = [result.verdict for result in xrl.verify(WALKER, spec, world=world)]
    assert verdicts == ["proved", "refuted", "refuted", "proved", "proved"], world


def test_a_case_may_speak_of_the_past_and_a_measure_may_multiply(each_engine):
    world = f"""{WORLD}
        let push = 0 when previously x == 2
        let push = 1
        let left = 6 - x
        next x = x + push when x < 6
        always x == 3 and previously x == 2 implies push == 0
        never x == 3 and previously x == 3
        eventually x == 2 decreases left * left"""
    assert [result.verdict for result in xrl.verify(WALKER, world=world)] == ["proved", "refuted", "proved", "proved"]


def test_many_lets_with_cases_add_up_without_trying_their_combinations():
    cases = "".join(f"let c{n} = 1 when x > {n % 6}; let c{n} = 0\n" for n in range(40))
    total = " + ".join(f"c{n}" for n in range(40))
    world = f"{WORLD}{cases} next x = x + 1 when x < 6; always {total} <= 40; never {total} == 40"
    assert [result.verdict for result in xrl.verify(WALKER, world=world)] == ["proved", "refuted", "proved"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("let a = 1 when x > 0", "the last case of a must have no when"),
        ("let a = 1 when x > 0; let b = 2; let a = 0", "the last case of a must have no when"),
        ("let a = 0; let a = 1 when x > 0; let a = 2", "already a let"),
        ("let a = 0.5 * x", "whole numbers"),
        ("let a = 1000000 * x; let b = a * a * a * 0", "too large"),
        ("next x = 100000000 * x * (100000000 * x) * 0", "too large"),
        ("let a = 1 when action == up; let a = 0; start a == 0", "only a property"),
        ("let a = 1 when action == up; let a = 0; define d = a > 0; assume d", "only a property"),
        ("let a = 1 when x > 0; let a = 0; eventually x > 0 decreases a", "cannot use a let that has cases"),
        ("let gust = 1", "also a feature"),
    ],
)
def test_a_mistake_in_the_lets_of_a_world(text, cause):
    with pytest.raises(ParseError, match=cause):
        xrl.verify(WALKER, "always true", world=WORLD + text)


def test_a_feature_is_sensed_through_cases_but_not_from_itself_or_the_action(each_engine):
    policy = xrl.parse("feature seen: int in [0, 9]; if seen > 3 { down } else { up }")
    world = WORLD + "let size = -x when {}; let size = x; sense seen = size; next x = x - 1 when action == up"
    verdicts = [
        result.verdict for result in xrl.verify(policy, "never x < -4; never x < -3", world=world.format("x < 0"))
    ]
    assert verdicts == ["proved", "refuted", "proved"]
    for test, cause in (("seen > 0", "'seen' is not a state"), ("action == up", "only a property")):
        with pytest.raises(ParseError, match=cause):
            xrl.verify(policy, "always true", world=world.format(test))


def test_a_let_in_the_path_finding_world():
    policy = xrl.load("examples/mapf/route.xrl")
    results = xrl.verify(policy, "let square = distance * distance; never square == 8; never square == 9", world="mapf")
    assert [result.verdict for result in results][-2:] == ["proved", "refuted"]
