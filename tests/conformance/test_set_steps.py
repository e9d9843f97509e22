"""The steps of a `set`, beside plain Python: in every executor, and in proofs."""

from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st
from oracles.recordings import EXECUTORS

import xrl_rules as xrl

DECLARED = """
stable key n: int in [0, 3]; stable key k: int in [0, 3] or missing
stable key x: float64 in [-2, 2]; stable key y: float64 in [-2, 2]
assume x == 0.1 or x == -0.7; assume y == 0.2 or y == 1
never succeeded(Root); never failed(Root)
"""
VALUES = {"n": range(4), "k": [0, 1, 3, None], "x": [0.1, -0.7], "y": [0.2, 1.0]}
RANGES = {"n": (0, 3), "k": (0, 3), "x": (-2, 2), "y": (-2, 2)}
NAN = float("nan")

tests = st.sampled_from(
    ["n > 1", "k <= n", "x + y > 0.3", "x < y", "k == 1", "3 * x > 0.3", "x + 0.2 == 0.3", "n == 0"]
)
wholes = st.sampled_from(["0", "3", "n", "k", "n + 1", "k - 1", "n + k", "2 * n - k"])
reals = st.sampled_from(["0.5", "x", "y", "n", "x + y", "3 * x", "0.1 * n + x", "y - x + 0.1", "k - y"])
assignments = st.one_of(
    st.tuples(st.sampled_from("nk"), st.none() | tests, wholes, wholes),
    st.tuples(st.sampled_from("xy"), st.none() | tests, reals, reals),
)
scripts = st.lists(assignments | assignments | tests, min_size=1, max_size=3)


def step_text(step):
    if isinstance(step, str):
        return f"require({step})"
    target, test, yes, no = step
    return f"{target} = ({test}) ? {yes} : {no}" if test else f"{target} = {yes}"


def expected_status(script, goal, inputs):
    keys = {name: NAN if value is None else value for name, value in inputs.items()}
    for step in script:
        if isinstance(step, str):
            if not eval(step, {}, keys):
                return "error"
            continue
        target, test, yes, no = step
        value = eval(yes if test is None or eval(test, {}, keys) else no, {}, keys)
        if not RANGES[target][0] <= value <= RANGES[target][1]:
            return "failure"
        keys[target] = value
    return "success" if eval(goal, {}, keys) else "failure"


def policy_of(script, goal):
    return xrl.parse(f'{DECLARED}\nsequence "Root" {{ set {", ".join(map(step_text, script))}; check {goal} }}')


def every_input():
    return [dict(zip(VALUES, values, strict=True)) for values in product(*VALUES.values())]


@settings(max_examples=settings.default.max_examples // 4)
@given(scripts, tests)
def test_every_executor_takes_the_steps_as_python_does(script, goal):
    for make in EXECUTORS.values():
        executor = make(policy_of(script, goal))
        for inputs in every_input():
            executor.tick(inputs)
            assert executor.status == expected_status(script, goal, inputs)


@settings(max_examples=settings.default.max_examples // 3)
@given(scripts, tests)
def test_a_proof_agrees_with_trying_every_input(script, goal):
    statuses = {expected_status(script, goal, inputs) for inputs in every_input()}
    results = xrl.verify(policy_of(script, goal), ticks=2)
    turns_on_rounding = "0.3" in f"{script} {goal}"  # a proof for any number of ticks allows for any rounding error
    for result, status in zip(results, ("success", "failure"), strict=True):
        assert (result.verdict == "refuted") == (status in statuses)
        assert result.verdict in ("proved", "refuted") or turns_on_rounding
        if result and not turns_on_rounding:
            assert any("the tree can throw" in warning for warning in result.warnings) == ("error" in statuses)
