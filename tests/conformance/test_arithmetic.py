"""Every executor computes a term to the last bit as Python computes its text, through overflow and missing values."""

import math
import re
from collections import Counter
from random import Random
from xml.etree import ElementTree

import numpy as np
import pytest
from oracles.terms import evaluator, let_lines, random_lets, random_term
from test_conformance import EXECUTORS, exported, z3_actions

import xrl_rules as xrl
from xrl_rules.errors import LimitError, UnsupportedError
from xrl_rules.testing import CompiledC, assert_export_agrees

NAMES = ["x", "y", "n", "on"]
NUMBERS = ["0", "1", "2", "3", "0.1", "1.7", "1e-3"]
TERMS = 24
DECLARATIONS = f"""
actions less, equal, more, neither
feature x: float64 or missing; feature y: float32; feature n: int; feature on: bool
feature which: int in [0, {TERMS}]; feature expected: float64
"""


def random_values(random):
    x = random.choice([random.uniform(-3, 3)] * 6 + [0.0, 1e-200, 1e200, -1e308, None])
    n = random.choice([random.randint(-9, 9), random.randrange(2**53)])
    return {"x": x, "y": random.uniform(-3, 3), "n": n, "on": random.random() < 0.5}


def comparing(term):
    """A tree that tells how a term compares with the feature `expected`."""
    tests = f"if {term} == expected {{ equal }} elif {term} < expected {{ less }} elif {term} != expected {{ more }}"
    return tests + " else { neither }"


def test_every_executor_gets_the_last_bit_of_a_term():
    random = Random(1)
    lets = {"c": "-0.3", **random_lets(random, NAMES, NUMBERS)}
    terms = [random_term(random, [*NAMES, *lets], NUMBERS, 3) for _ in range(TERMS)]
    arms = [f"if which == {number} {{ {comparing(term)} }}" for number, term in enumerate(terms)]
    policy = xrl.parse(DECLARATIONS + let_lines(lets) + " el".join(arms))
    rows, labels = [], []
    for number, term in enumerate(terms):
        evaluate = evaluator(lets, term)
        for _ in range(8):
            values = random_values(random)
            value = evaluate(values | {"y": np.float32(values["y"])})
            rows.append([*values.values(), number, value if math.isfinite(value) else 0.0])
            special = "neither" if math.isnan(value) else "more" if value > 0 else "less"
            labels.append("equal" if math.isfinite(value) else special)
    assert len(Counter(labels)) == 4
    for name, execute in EXECUTORS.items():
        assert execute(policy, rows, 0) == labels, name
    fused = CompiledC(policy, flags=("-O2", "-march=native", "-ffp-contract=fast"))
    assert [fused.tick(row) for row in rows] == labels
    assert list(z3_actions(policy, rows[::24])) == [{policy.actions.index(label)} for label in labels[::24]]


def test_a_product_of_variables_rounds_although_they_are_whole():
    policy = xrl.parse("""
        variable n: int in [0, 100000001] = 100000001
        let big = 100000001
        if n * n - 10000000200000000 == 0 and big * big * n - big * big * big == 0 { rounded } else { exact }""")
    for controller in (exported(policy, 0), xrl.to_py_trees(policy), CompiledC(policy)):
        assert controller.tick([]) == "rounded"
    assert xrl.Runner(policy).act([]) == "rounded"


@pytest.mark.parametrize("value", ["x * x", "x * x * 0", "far * far", "half", "-(x + half) * v"])
def test_a_set_fails_where_its_term_is_out_of_range_or_not_a_number(value):
    lets = {"far": "1e200", "half": "0.5"}
    policy = xrl.parse(f"""
        feature x: float64 or missing; variable v: float64 in [-9, 9] = 1
        {let_lines(lets)} selector {{ sequence {{ set v = {value}; stored }}; failed }}""")
    for x in (2.0, 4.0, 1e200, None):
        expected = "stored" if abs(evaluator(lets, value)({"x": x, "v": 1})) <= 9 else "failed"
        assert xrl.Runner(policy).act([x]) == exported(policy, 0).tick([x]) == expected
        assert xrl.to_py_trees(policy).tick([x]) == expected


@pytest.mark.parametrize("format", ["python", "py_trees", "c", "xrl"])
def test_a_term_at_the_limit_of_nesting(format):
    term = "x"
    for _ in range(99):
        term = f"x - ({term})"
    policy = xrl.parse(f"feature x: float64 in [-9, 9]; if {term} + x > 1 {{ a }} else {{ b }}")
    assert assert_export_agrees(policy, format, ticks=20).rules == (2, 2)


@pytest.mark.parametrize("format", ["python", "py_trees", "c"])
def test_a_product_too_long_for_a_compiler_is_refused(format):
    with pytest.raises(LimitError, match="1,001 parts"):
        xrl.export(xrl.parse(f"when {' * '.join(['x'] * 1001)} > 1: a"), format)


def scripts_of(policy):
    return [node.get("code") for node in ElementTree.fromstring(xrl.export(policy, "btcpp")).iter() if node.get("code")]


def test_a_script_in_xml_has_the_operations_of_its_term():
    random = Random(0)
    for _ in range(60):
        lets = {"c": "-0.3", **random_lets(random, ["x", "y"], NUMBERS)}
        term = random_term(random, ["x", "y", *lets], NUMBERS, 2)
        declarations = "feature x, y: float64 in [-3, 3]; key z: float64\n" + let_lines(lets)
        test, assignment = scripts_of(xrl.parse(declarations + f"sequence {{ check {term} < z; set z = {term} }}"))
        values = {"x": random.uniform(-3, 3), "y": random.uniform(-3, 3), "z": 0}
        expected = evaluator(lets, term)(values)
        assert evaluator({}, re.sub("^z := ", "", assignment))(values) == expected
        is_less = evaluator({}, test)
        assert is_less(values | {"z": math.nextafter(expected, math.inf)}) and not is_less(values | {"z": expected})


@pytest.mark.parametrize("term", ["x - 2 * y", "x * y", "x * x + y * y", "(x - y) * (x - y)"])
def test_a_comparison_that_meets_no_nan_stays_plain_in_xml(term):
    assert scripts_of(xrl.parse(f"let value = {term}; check value < 10")) == [f"{term} < 10"]


def test_xml_refuses_to_store_a_product_that_can_overflow():
    with pytest.raises(UnsupportedError, match=r"x \* y can overflow"):
        xrl.export(xrl.parse("feature x, y: float64; key z: float64; let area = x * y; set z = area"), "btcpp")
