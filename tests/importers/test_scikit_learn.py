"""Single scikit-learn trees. The oracle is the model's own `predict`."""

import math
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

import xrl_rules as xrl

X, Y = [[0.0], [1.0], [2.0]], [0, 0, 1]


def fitted(rows=X, labels=Y, **options):
    return DecisionTreeClassifier(random_state=0, **options).fit(rows, labels)


def test_a_threshold_has_the_fewest_digits_and_a_leaf_its_support():
    text = xrl.export(xrl.from_sklearn(fitted([[1.8], [1.8], [2.0]], ["a", "a", "b"])), "rules")
    assert "IF feat0 <= 1.9 THEN action = a (support 2, purity 1)." in text


def test_support_counts_rows_and_the_class_follows_the_weights():
    policy = xrl.from_sklearn(fitted([[0]] * 4, [0, 0, 0, 1], class_weight={0: 1, 1: 5}))
    assert "1 (support 4, purity 0.625, shares 0.375 0.625)" in xrl.export(policy, "xrl")


def test_a_feature_may_be_missing_only_if_the_tree_shows_it_or_the_caller_says_so():
    def optional(model, **options):
        return [feature.missing for feature in xrl.from_sklearn(model, **options).features]

    plain = fitted([[0, 5], [1, 5], [2, 5]])
    assert optional(plain) == [False, False] and optional(plain, missing=["feat1"]) == [False, True]
    assert optional(fitted([[0, 5], [1, 5], [np.nan, 5], [np.nan, 5]], [0, 0, 1, 1])) == [True, False]
    with pytest.raises(xrl.InputError, match="row 1: feature 'feat0' is missing.*missing=True"):
        xrl.Runner(xrl.from_sklearn(plain)).predict([[0, 0], [np.nan, 0]])


def test_a_data_frame_gives_the_names_and_is_read_by_them():
    frame = pd.DataFrame({"Sepal.Length": [1.0, 2, 3, 4], "name": [4.0, 1, 3, 2]})
    model = fitted(frame, ["z", "a", "z", "a"])
    policy = xrl.from_sklearn(model)
    assert [feature.name for feature in policy.features] == list(frame) and policy.actions == ("a", "z")
    assert xrl.Runner(policy).predict(frame[["name", "Sepal.Length"]]).tolist() == model.predict(frame).tolist()
    with pytest.raises(xrl.XrlError, match="another order"):
        xrl.from_sklearn(model, feature_names=["name", "Sepal.Length"])


def test_actions_are_named_in_the_order_of_the_classes_or_by_a_mapping():
    model = fitted(labels=[5, 5, -3])
    for names in (["left", "right"], {5: "right", -3: "left"}):
        assert xrl.Runner(xrl.from_sklearn(model, action_names=names)).predict(X).tolist() == ["right", "right", "left"]


class Subclass(DecisionTreeClassifier):
    pass


@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(2),
        BaggingClassifier(),
        DecisionTreeRegressor(),
        FixedThresholdClassifier(DecisionTreeClassifier(), threshold=0.2),
        Subclass(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_any_other_model_is_refused_by_name(model):
    with pytest.raises(xrl.UnsupportedError, match=type(model).__name__):
        xrl.from_sklearn(model.fit(X, Y))


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (DecisionTreeClassifier(), {}, "not fitted"),
        (fitted(labels=[[0, 5], [1, 6], [1, 7]]), {}, "2 outputs"),
        (fitted(), {"feature_names": ["a", "b"]}, "2 feature names"),
        (fitted([[0, 1]] * 3), {"feature_names": ["a", "a"]}, "two features"),
        (fitted(), {"feature_names": {"a"}}, "a list"),
        (fitted(), {"features": ["feat0: int"]}, "maps names"),
        (fitted(), {"action_names": ["a"]}, "2 classes"),
        (fitted(), {"action_names": ["a", "a"]}, "same action name"),
        (fitted(), {"action_names": ["a", None]}, "label None"),
        (fitted(), {"missing": ["feat_0"]}, "did you mean 'feat0'"),
        (fitted(), {"features": {"feat0": "int in [1"}}, "declaration of feat0"),
    ],
)
def test_a_mistake_is_named(model, options, message):
    with pytest.raises(xrl.XrlError, match=message):
        xrl.from_sklearn(model, **options)


@pytest.mark.parametrize(("field", "value"), [("children_left", 0), ("children_right", 99), ("feature", 7)])
def test_a_damaged_tree_is_refused(field, value):
    model = fitted()
    getattr(model.tree_, field)[0] = value
    with pytest.raises(xrl.XrlError, match="damaged"):
        xrl.from_sklearn(model)


def noisy(**fitting):
    random = np.random.default_rng(0)
    rows = random.normal(size=(200, 3)).round(1)
    return DecisionTreeClassifier(max_depth=5, random_state=0).fit(rows, random.integers(0, 3, 200), **fitting), rows


@given(st.lists(st.tuples(st.sampled_from(["cut", "cut left", "skip", "swap"]), st.integers(0, 999)), max_size=4))
def test_a_tree_that_was_edited_after_fitting_equals_predict(edits):
    model, rows = noisy()
    left, right = model.tree_.children_left, model.tree_.children_right
    for edit, number in edits:
        node = number % len(left)
        if edit == "cut":
            left[node] = right[node] = -1
        elif edit == "cut left":
            left[node] = -1
        elif left[node] != -1 and edit == "swap":
            left[node], right[node] = right[node], left[node]
        elif left[node] != -1 and left[left[node]] != -1:
            left[node] = left[left[node]]
    assert xrl.Runner(xrl.from_sklearn(model, missing=True)).predict(rows).tolist() == model.predict(rows).tolist()


def test_a_split_that_was_cut_off_leaves_one_rule_with_its_support():
    model = fitted(np.arange(8.0)[:, None], [0, 1, 0, 0, 1, 1, 1, 1])
    model.tree_.children_left[1] = model.tree_.children_right[1] = -1
    text = xrl.export(xrl.from_sklearn(model), "rules")
    assert "IF feat0 <= 3.5 THEN action = 0 (support 4, purity 0.75)" in text and text.count("action =") == 2


def test_a_threshold_of_nan_sends_every_number_right():
    model, rows = fitted([[0], [1], [np.nan]], [1, 1, 0]), [[-3e38], [0], [3e38], [np.nan]]
    model.tree_.threshold[0] = np.nan
    for missing_left in (True, False):
        model.tree_.missing_go_to_left[0] = missing_left
        assert xrl.Runner(xrl.from_sklearn(model)).predict(rows).tolist() == model.predict(rows).tolist()


def test_leaves_that_hold_counts_get_the_same_notes_as_those_with_fractions():
    model, _ = noisy()
    with_fractions = xrl.export(xrl.from_sklearn(model), "xrl")
    model.tree_.value[:] *= 64  # before 1.4, scikit-learn stored counts
    assert xrl.export(xrl.from_sklearn(model), "xrl") == with_fractions and "purity 0.5" in with_fractions


@pytest.mark.parametrize("seed", range(5))
def test_with_negative_sample_weights_the_text_parses_back(seed):
    model, rows = noisy(sample_weight=np.random.default_rng(seed).choice([-1, -0.3, 0, 1, 1, 2], 200))
    policy = xrl.from_sklearn(model)
    assert (model.tree_.value[model.apply(rows)] < 0).any()
    for format in ("xrl", "rules"):
        text = xrl.export(policy, format)
        assert xrl.Runner(xrl.parse(text)).predict(rows).tolist() == model.predict(rows).tolist()
        assert all(0 < float(purity) <= 1 for purity in re.findall(r"purity ([^,)]+)", text))


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_a_feature_may_be_missing_only_if_the_model_takes_nan(splitter):
    model = ExtraTreeClassifier(splitter=splitter).fit(X, Y)
    try:
        expected = model.predict([[np.nan]])
    except ValueError:
        with pytest.raises(xrl.UnsupportedError, match="refuses missing"):
            xrl.from_sklearn(model, missing=True)
    else:
        assert xrl.Runner(xrl.from_sklearn(model, missing=True)).act([None]) == expected


def test_a_feature_object_is_checked_and_rounded():
    policy = xrl.from_sklearn(fitted(), features=[xrl.Feature("feat0", "float32", 0, 1.6)])
    assert xrl.Runner(policy).predict([[1.2], [1.6]]).tolist() == [0, 1]
    for arguments in (["flaot"], ["int", 0.5, 3], ["bool", 0, 1], ["enum"], ["float64", math.nan]):
        with pytest.raises(xrl.XrlError, match="feature 'x'"):
            xrl.Feature("x", *arguments)


def test_a_float64_feature_stops_where_scikit_learn_does():
    runner = xrl.Runner(xrl.from_sklearn(fitted(), features={"feat0": "float64"}))
    assert runner.act([3.4028235e38]) == fitted().predict([[3.4028235e38]]) == 1
    with pytest.raises(xrl.InputError):
        runner.act([1e39])


def test_pandas_labels_do_not_reorder_anything():
    model, frame = fitted([[0, 0], [1, 0], [2, 0]]), pd.DataFrame([[0, 2]])[[1, 0]]
    policy = xrl.from_sklearn(model, action_names=pd.Series({1: "go", 0: "stop"}))
    assert model.predict(frame) == 1
    assert xrl.Runner(policy).act(frame.iloc[0]) == xrl.to_py_trees(policy).tick(frame.iloc[0]) == "go"
