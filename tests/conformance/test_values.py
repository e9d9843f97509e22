"""A value means the same to every executor, and in a table to learn from."""

import os
import subprocess
import sys
from datetime import date
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import xrl_rules as xrl
from xrl_rules import mining
from xrl_rules.exporters.codegen.python_source import controller_class
from xrl_rules.tables.typed import columns_of, table_of
from xrl_rules.testing import CompiledC

MISSING = [
    None,
    np.nan,
    np.float32("nan"),
    np.array(np.nan),
    pd.NA,
    pd.NaT,
    np.datetime64("NaT"),
    np.timedelta64("NaT"),
]
MISSING += [np.ma.masked, np.ma.array(1, mask=True), Decimal("NaN"), Decimal("sNaN")]
OPEN = '{oslo, rome, "(other)"}'


def answers(policy, values):
    """What the executors give for each value of the one feature. Each set has one answer if they agree."""
    runner = xrl.Runner(policy)

    def in_a_batch(observation):
        rows = np.empty((1, 1), object)
        rows[0, 0] = observation["x"]
        return runner.run(rows)[0]

    def answer(tick, value):
        try:
            return tick({"x": value})
        except ValueError:
            return "refused"

    python = controller_class(xrl.export(policy, "python"))()
    ticks = [runner.act, in_a_batch, python.tick, xrl.to_py_trees(policy).tick, CompiledC(policy, flags=("-O0",)).tick]
    return [{answer(tick, value) for tick in ticks} for value in values]


@pytest.mark.parametrize("role", ["feature", "key"])
@pytest.mark.parametrize("domain", [OPEN, "{oslo, rome}", "bool", "int", "float32", "float64"])
def test_every_kind_of_missing_value_is_missing(role, domain):
    policy = xrl.parse(f"{role} x: {domain} or missing; if x is missing {{ gap }} else {{ known }}")
    assert answers(policy, MISSING) == [{"gap"}] * len(MISSING)


def test_an_open_enumeration_refuses_what_is_missing_and_takes_anything_else():
    policy = xrl.parse(f"feature x: {OPEN}; if x == rome {{ go }} else {{ stay }}")
    assert answers(policy, MISSING) == [{"refused"}] * len(MISSING)
    others = ["Rome", 1, Decimal(1), date(2020, 1, 1), [np.nan], np.array([np.nan, 1]), b"rome"]
    assert answers(policy, [np.str_("rome"), *others]) == [{"go"}] + [{"stay"}] * len(others)


def test_any_real_number_is_a_number_and_nothing_else_is():
    policy = xrl.parse("feature x: float64; if x > 1 { high } else { low }")
    assert answers(policy, [Decimal("1.5"), Fraction(3, 2), np.array(1.5), 2**80]) == [{"high"}] * 4
    assert answers(policy, ["2", bytearray(b"2"), np.complex128(2 + 1j), 10**400]) == [{"refused"}] * 4


@pytest.mark.parametrize("cells", [["rome", "oslo"], np.array(["rome", "oslo"], object), [1, 2], [1.0, 2.0]])
def test_a_mask_holds_in_any_container(cells):
    policy = xrl.parse(f"feature x: {OPEN} or missing; if x is missing {{ gap }} else {{ known }}")
    table = np.ma.array(cells, mask=[True, False]).reshape(2, 1)
    runner = xrl.Runner(policy)
    assert runner.run(table) == runner.run(list(table)) == list(map(runner.act, table)) == ["gap", "known"]
    for data in (table, list(table), {"feat0": table[:, 0]}):
        assert np.isnan(table_of(columns_of(data)).rows[:, 0]).tolist() == [True, False]


def test_an_integer_that_scikit_learn_rounds_two_ways_is_refused():
    low, high, between = 2**60, 2**60 + 2**37, 2**60 + 2**36 + 1
    model = DecisionTreeClassifier().fit([[low], [high]], ["early", "late"])
    assert model.predict([[between]]) != model.predict(np.array([[between]]))
    policy = xrl.from_sklearn(model, feature_names=["x"])
    assert answers(policy, [low + 1, between, np.int64(between), high - 1]) == [
        {"early"},
        {"refused"},
        {"refused"},
        {"late"},
    ]
    runner = xrl.Runner(policy)
    for call, given in ((runner.predict, [[between]]), (runner.act, [between]), (runner.tick, [between])):
        with pytest.raises(xrl.InputError, match="either of two float32 values"):
            call(np.array(given))


def test_an_integer_is_never_taken_for_the_position_of_a_member_with_another_number():
    policy = xrl.parse('feature x: {"1", "2", "3"}; if x == "1" { first } else { later }')
    assert answers(policy, ["1", 0, 1, np.int8(2)]) == [{"first"}, {"first"}, {"refused"}, {"refused"}]
    runner = xrl.Runner(policy)
    for call, given in ((runner.predict, pd.DataFrame({"x": [1]})), (runner.tick, np.array([1]))):
        with pytest.raises(xrl.InputError, match="the member '1' or the position of '2'"):
            call(given)


@pytest.mark.parametrize("value", [0.1, 0.7, 0.0999999999, 0.09999999, 0.7000001, 1e300, np.nan])
def test_a_table_takes_the_values_that_the_runner_takes(value):
    domain = "float32 in [0.1, 0.7]"
    (expected,) = answers(xrl.parse(f"feature x: {domain}; if x > 0.5 {{ fits }} else {{ fits }}"), [value])
    try:
        mining.trajectories({"x": [value, 0.3]}, ["a", "b"], episodes=[0, 0], features={"x": domain})
        found = "fits"
    except xrl.InputError:
        found = "refused"
    assert {found} == expected == {"fits" if value in (0.1, 0.7, 0.0999999999) else "refused"}


def test_a_table_reads_numbers_and_text_as_the_runner_does():
    assert table_of(columns_of({"x": [0, 1]}), {"x": OPEN}).rows.tolist() == [[2], [2]]
    features, rows = table_of(columns_of([[1.5, "a"], [2.5, "b"]]))
    assert [feature.kind for feature in features] == ["float64", "enum"] and rows.tolist() == [[1.5, 0], [2.5, 1]]
    with pytest.raises(xrl.InputError, match="'x' holds both text, such as 'a', and 0"):
        table_of(columns_of({"x": ["a", "b", 0]}))


def test_predict_works_where_compiled_code_cannot_be_kept(tmp_path):
    """numba may use only its own folder here, and a file stands where that would be made."""
    (tmp_path / "file").touch()
    settings = {"NUMBA_CACHE_DIR": f"{tmp_path}/file/cache", "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator"}
    script = """if True:
        import sys, numpy, xrl_rules as xrl
        runner = xrl.Runner(xrl.parse("feature x, y: float64; if x + y > 1 { over } else { under }"))
        print(*set(runner.predict(numpy.ones((1_000_000, 2)))), "numba" in sys.modules)"""
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | settings, text=True) == "over True\n"
    )
