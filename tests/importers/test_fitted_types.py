"""A pipeline computes in the type of its data, and the import finds that type or asks for it."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, OneHotEncoder, RobustScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import xrl_rules as xrl

ROUND_DATA = {
    "tenths": lambda random, shape: random.normal(50, 9, shape).round(1),
    "hundredths around zero": lambda random, shape: random.normal(0, 1, shape).round(2),
    "whole numbers": lambda random, shape: random.integers(18, 400, shape),
}
DATA = ROUND_DATA | {"measurements": lambda random, shape: random.normal(3, 2, shape)}
RECORDING_STEPS = [
    lambda: [MinMaxScaler()],
    lambda: [MaxAbsScaler()],
    lambda: [RobustScaler()],
    lambda: [StandardScaler(), MinMaxScaler()],
    *(lambda how=how: [SimpleImputer(strategy=how), StandardScaler()] for how in ("mean", "most_frequent", "constant")),
]


def fitted(steps, rows, seed=0, **options):
    """A model with noisy labels, which has a threshold between many neighbours among the first 500 rows."""
    numbers = np.asarray(rows, float)[:500]
    labels = numbers.sum(axis=1) + np.random.default_rng(seed).normal(0, numbers.std(), len(numbers))
    tree = DecisionTreeClassifier(random_state=0, **options)
    return make_pipeline(*steps, tree).fit(rows[:500], labels > np.median(labels))


def made(data, dtype, seed=0):
    return DATA[data](np.random.default_rng(seed), (3000, 2)).astype(dtype)


def assert_equals_predict(model, rows, kinds, **options):
    policy = xrl.from_sklearn(model, **options)
    assert [feature.kind for feature in policy.features] == kinds
    assert xrl.Runner(policy).predict(rows).tolist() == model.predict(rows).tolist()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("steps", RECORDING_STEPS)
@pytest.mark.parametrize("data", ["tenths", "measurements"])
def test_a_step_that_records_its_type_gives_the_features_theirs(data, steps, dtype):
    rows = made(data, dtype)
    assert_equals_predict(fitted(steps(), rows), rows, [dtype] * 2)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("data", ROUND_DATA)
def test_the_thresholds_on_round_numbers_show_the_type(data, dtype):
    rows = made(data, dtype)
    assert_equals_predict(fitted([StandardScaler()], rows), rows, [dtype] * 2)


@pytest.mark.parametrize("scaler", [StandardScaler(with_mean=False), RobustScaler(with_centering=False)])
@pytest.mark.parametrize("data", DATA)
def test_a_scaler_that_only_divides_equals_predict_on_float32_or_asks(data, scaler):
    rows = made(data, "float32")
    model = fitted([scaler], rows)
    try:
        policy = xrl.from_sklearn(model)
    except xrl.UnsupportedError as error:
        assert "Declare the type" in str(error)
    else:
        assert xrl.Runner(policy).predict(rows).tolist() == model.predict(rows).tolist()


@settings(max_examples=settings.default.max_examples // 3)
@given(st.sampled_from(list(DATA)), st.sampled_from([30, 500]), st.sampled_from([2, None]), st.integers(0, 999))
def test_float64_data_needs_no_declaration(data, count, depth, seed):
    rows = made(data, "float64", seed)
    assert_equals_predict(fitted([StandardScaler()], rows[:count], seed, max_depth=depth), rows, ["float64"] * 2)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_float32_measurements_leave_the_type_open_so_it_is_asked_for(dtype):
    rows = made("measurements", "float32").astype(dtype)
    model = fitted([StandardScaler()], rows)
    with pytest.raises(xrl.UnsupportedError, match=r"feature 'feat0'.*StandardScaler does not record.*'\*: float32'"):
        xrl.from_sklearn(model)
    assert_equals_predict(model, rows, [dtype] * 2, features={"*": dtype})


@pytest.mark.parametrize("depth", [3, None])
@pytest.mark.parametrize("unit", [1, 3600])
def test_timestamps_in_float32_are_asked_about_and_others_are_not(unit, depth):
    rows = 1_700_000_000 + unit * np.random.default_rng(0).integers(1_000_000 // unit, size=(3000, 1))
    assert_equals_predict(fitted([StandardScaler()], rows, max_depth=depth), rows, ["float64"])
    narrow = rows.astype("float32")
    model = fitted([StandardScaler()], narrow, max_depth=depth)
    every_value = np.unique(np.arange(1_699_990_000, 1_701_010_000, 16).astype("float32"))[:, None]
    if (model.predict(every_value) != model.predict(every_value.astype(float))).any():
        with pytest.raises(xrl.UnsupportedError, match="Declare the type"):
            xrl.from_sklearn(model)
    else:  # with the arithmetic of some releases, the type changes no answer of a small tree
        with suppress(xrl.UnsupportedError):
            assert_equals_predict(model, every_value, ["float64"])
    assert_equals_predict(model, narrow, ["float32"], features={"*": "float32"})


def test_a_type_that_changes_no_answer_is_not_asked_for():
    rows = made("measurements", "float32")
    model = make_pipeline(StandardScaler(), DecisionTreeClassifier()).fit(rows, ["only"] * len(rows))
    assert_equals_predict(model, rows, ["float64"] * 2)


@pytest.mark.parametrize("scaler", [StandardScaler, MinMaxScaler])
def test_a_column_of_a_float32_array_may_be_declared_int(scaler):
    rows = made("whole numbers", "float32")
    assert_equals_predict(fitted([scaler()], rows), rows, ["int"] * 2, features={"*": "int"})


def test_a_declared_type_comes_before_the_fitted_one():
    model = fitted([MinMaxScaler()], made("tenths", "float32"))
    assert_equals_predict(model, made("tenths", "float64"), ["float64"] * 2, features={"*": "float64"})


def test_each_branch_of_a_frame_has_its_own_type():
    numbers = made("tenths", "float64")
    frame = pd.DataFrame({"narrow": numbers[:, 0].astype("f"), "wide": numbers[:, 1], "gears": np.arange(3000) % 3})
    branches = (StandardScaler(), ["narrow"]), (StandardScaler(), ["wide"]), (OneHotEncoder(), ["gears"])
    model = fitted([make_column_transformer(*branches), MaxAbsScaler()], frame)
    assert_equals_predict(model, frame, ["float32", "float64", "int"])


@pytest.mark.parametrize("strategy", ["mean", "constant"])
def test_a_marker_is_looked_for_in_the_type_of_the_data(strategy):
    rows = np.array([[-999.9], [-5], [-4], [1], [2], [3]], np.float32)
    imputer = SimpleImputer(missing_values=-999.9, strategy=strategy)
    model = make_pipeline(imputer, DecisionTreeClassifier()).fit(rows, [1, 0, 0, 1, 1, 1])
    assert_equals_predict(model, rows, ["float32"])


def test_a_model_that_was_fitted_on_float16_is_refused():
    with pytest.raises(xrl.UnsupportedError, match="feature 'feat0': the model was fitted on float16"):
        xrl.from_sklearn(fitted([MinMaxScaler()], made("tenths", "float16")))
