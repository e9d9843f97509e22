"""Trees with `categorical_features`. The oracle is the model's own `predict`."""

import itertools

import numpy as np
import pandas as pd
import pytest
import skops.io
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

import xrl_rules as xrl

pytestmark = pytest.mark.skipif(
    "categorical_features" not in DecisionTreeClassifier().get_params(), reason="this needs scikit-learn 1.10"
)

VALUES = {
    "floor": ["dry", "icy", "wet", "a b", "Dry"],
    "speed": [0.1, 0.3, 1.9, 2.0],
    "gears": [10, 30, 20, -4],
    "ratio": [0.1, 0.25, 7.5],
}
STRANGERS = {"floor": ["mud", np.nan, None], "speed": [0.2, 1.95, np.nan], "gears": [0, 1, 25], "ratio": [1.0, np.nan]}


def table(seed, gaps=False):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({name: random.choice(values, 120) for name, values in VALUES.items()})
    frame = frame.astype({"floor": object})
    for name in ("floor", "speed", "ratio") * gaps:
        frame.loc[random.random(len(frame)) < 0.15, name] = np.nan
    return frame, random.integers(0, 2, len(frame))


def every_row():
    rows = list(itertools.product(*(VALUES[name] + STRANGERS[name] for name in VALUES)))
    return pd.DataFrame(rows, columns=list(VALUES), dtype=object).astype({"speed": float, "gears": int, "ratio": float})


def test_a_split_on_a_set_of_codes_is_no_threshold():
    rows = np.arange(4)[:, None]
    model = DecisionTreeClassifier(categorical_features=[0]).fit(rows, [0, 1, 0, 1])
    assert model.get_depth() == 1
    assert xrl.Runner(xrl.from_sklearn(model)).predict(rows).tolist() == [0, 1, 0, 1]


@settings(max_examples=settings.default.max_examples // 5)
@given(
    st.sampled_from([DecisionTreeClassifier, ExtraTreeClassifier]),
    st.sets(st.sampled_from(["gears", "ratio"])),
    st.sampled_from([None, 3, 12]),
    st.booleans(),
    st.integers(0, 99),
)
def test_any_tree_equals_predict_on_known_unknown_and_missing_categories(kind, others, leaves, gaps, seed):
    model = kind(categorical_features=["floor", *sorted(others)], max_leaf_nodes=leaves, random_state=seed)
    policy = xrl.from_sklearn(model.fit(*table(seed, gaps)), missing=True)
    rows = every_row()
    assert xrl.Runner(policy).predict(rows).tolist() == model.predict(rows).tolist()
    assert xrl.parse(xrl.export(policy, "xrl")) == policy


def test_a_random_split_may_have_more_categories_than_a_bit_set_holds():
    rows = np.arange(600)[:, None] % 300
    labels = np.random.default_rng(0).integers(0, 3, len(rows))
    model = ExtraTreeClassifier(categorical_features=[0], max_depth=4, random_state=0).fit(rows, labels)
    tried = np.arange(-2, 310)[:, None]
    assert xrl.Runner(xrl.from_sklearn(model)).predict(tried).tolist() == model.predict(tried).tolist()


def test_a_saved_tree_names_its_categories_and_takes_the_gaps_that_it_met(tmp_path):
    frame, labels = table(0, gaps=True)
    frame = frame.astype({"floor": "category"})
    model = DecisionTreeClassifier(categorical_features="from_dtype", random_state=0).fit(frame, labels)
    skops.io.dump(model, tmp_path / "model.skops")
    policy = xrl.load(tmp_path / "model.skops")
    assert set(policy.features[0].members) == {*VALUES["floor"], "(other)"}
    assert xrl.Runner(policy).predict(frame).tolist() == model.predict(frame).tolist()


@pytest.mark.parametrize(
    "step",
    [SimpleImputer(strategy="most_frequent"), OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)],
)
def test_a_step_may_come_first(step):
    frame, labels = table(1, gaps=True)
    names = ["gears", "ratio"]
    model = make_pipeline(step, DecisionTreeClassifier(categorical_features=[0, 1], random_state=0))
    policy = xrl.from_sklearn(model.fit(frame[names], labels))
    rows = every_row()[names]
    assert xrl.Runner(policy).predict(rows).tolist() == model.predict(rows).tolist()


def test_categories_that_were_scaled_or_that_an_ensemble_keeps_are_refused():
    rows, labels = np.arange(4)[:, None], [0, 1, 0, 1]
    scaled = make_pipeline(StandardScaler(), DecisionTreeClassifier(categorical_features=[0])).fit(rows, labels)
    with pytest.raises(xrl.UnsupportedError, match="encodes 'feat0' after that has been scaled"):
        xrl.from_sklearn(scaled)
    forest = RandomForestClassifier(1, categorical_features=[0]).fit(rows, labels)
    with pytest.raises(xrl.UnsupportedError, match="taken out of an ensemble"):
        xrl.from_sklearn(forest.estimators_[0])
