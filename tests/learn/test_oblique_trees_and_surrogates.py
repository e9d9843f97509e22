"""Trees with sums that are fitted to any rows, and approximations of classifiers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import xrl_rules as xrl
from xrl_rules import mining
from xrl_rules.learn.trees import tao
from xrl_rules.learn.trees.columns import ColumnEncoder
from xrl_rules.learn.trees.leaves import likeliest_action_leaf, to_policy_nodes
from xrl_rules.learn.trees.routing import predict, rows_by_node

FEATURES = (
    xrl.Feature("a", "float32", missing=True),
    xrl.Feature("b", "float64"),
    xrl.Feature("c", "int"),
    xrl.Feature("d", "bool", missing=True),
    xrl.Feature("e", "enum", members=("x", "y", "z"), missing=True),
)


@settings(max_examples=20)
@given(st.integers(0, 2**32), st.integers(1, 3))
def test_a_fit_has_scikit_learns_cross_entropy(seed, depth):
    random = np.random.default_rng(seed)
    rows = random.integers(0, 9, (400, 2)).astype(float)
    labels = np.clip((rows @ [1, 2] + random.normal(0, 4, 400)) // 8, 0, 2).astype(int)
    tree = tao.grow_greedily(
        ColumnEncoder([xrl.Feature(name, "int") for name in "ab"]), rows, np.eye(3)[labels], leaves=None, depth=depth
    )
    ours = np.zeros((400, 3))
    for branch, own in rows_by_node(tree, rows):
        ours[own] = branch.totals[:3] / branch.totals[3]
    theirs = DecisionTreeClassifier(criterion="entropy", max_depth=depth).fit(rows, labels).predict_proba(rows)
    assert log_loss(labels, ours) == pytest.approx(log_loss(labels, theirs), rel=0.02)


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.integers(1, 3))
def test_the_text_of_a_tree_decides_as_the_tree_and_improving_never_loses(seed, terms):
    random, columns = np.random.default_rng(seed), ColumnEncoder(FEATURES)
    rows = np.c_[random.normal(size=(300, 2)), random.integers([-9, 0, 0], [9, 2, 3], (300, 3))]
    labels = (rows @ random.normal(size=(5, 3)) + random.normal(size=(300, 3))).argmax(axis=1)
    rows[:, [0, 3, 4]] += np.where(random.random((300, 3)) < 0.15, np.nan, 0)
    values, targets = columns.encode(rows), np.eye(3)[labels]
    tree = tao.grow_greedily(columns, values, targets, leaves=8, terms=terms)
    before = (predict(tree, values) == labels).sum()
    tao.optimize_splits(tree, columns, values, targets, terms)
    assert (predict(tree, values) == labels).sum() >= before
    policy = xrl.Policy(FEATURES, (0, 1, 2), to_policy_nodes(tree, columns, likeliest_action_leaf))
    assert xrl.parse(xrl.export(policy, "xrl")) == policy
    assert np.array_equal(xrl.Runner(policy).predict(rows), predict(tree, values))


def test_a_forest_goes_from_file_to_rules_to_proof(cli):
    wine = load_wine(as_frame=True)
    forest = RandomForestClassifier(30, random_state=0).fit(wine.data, wine.target_names[wine.target])
    skops.io.dump(forest, "forest.skops")
    wine.frame.to_csv("wine.csv")
    shuffled = wine.frame[wine.frame.columns[::-1]].rename(columns=str.upper).to_csv(sep=";", decimal=",", index=False)
    Path("sheet.csv").write_text(f"Wines of 1991\n\n{shuffled}", encoding="utf-8-sig", newline="\r\n")
    status, text, remark = cli("distill", "forest.skops", "--data", "wine.csv", "--leaves", 6)
    assert status == 0 and "an approximation, with fidelity 0." in remark and "approximation of RandomForest" in text
    assert cli("distill", "forest.skops", "--data", "sheet.csv", "--leaves", 6)[1] == text
    Path("wine.xrl").write_text(text)
    assert (xrl.Runner(xrl.parse(text)).predict(wine.data) == forest.predict(wine.data)).mean() > 0.9
    claim = "never proline > 1500 and alcohol > 14 and flavanoids > 3 and action == class_2"
    assert cli("verify", "wine.xrl", "-p", claim)[0] == 0
    wine.frame.drop(columns="hue").to_csv("short.csv")
    assert "short.csv: there is no column 'hue'" in cli("distill", "forest.skops", "--data", "short.csv")[2]
    forest.estimators_[3].tree_.feature[0] = 10**6
    skops.io.dump(forest, "forest.skops")
    assert "one of its trees is damaged" in cli("distill", "forest.skops", "--data", "wine.csv")[2]


@pytest.mark.parametrize(
    "kind", [GradientBoostingClassifier(n_estimators=20), HistGradientBoostingClassifier(max_iter=20)]
)
def test_fidelity_is_the_agreement_on_the_held_out_rows(kind):
    rows, labels = load_breast_cancer(return_X_y=True)
    model = kind.fit(rows[:, :8], labels)
    made = mining.approximate(model, rows[:, :8], leaves=6)
    unseen = rows[made.held_out, :8]
    assert (
        len(unseen) == 114
        and 0.9 < made.fidelity.mean == (xrl.Runner(made.policy).predict(unseen) == model.predict(unseen)).mean()
    )


def test_text_columns_and_networks_are_approximated():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"zone": random.choice(["dock", "=1+1", "yard"], 500), "load": random.normal(size=500)})
    model = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["zone"]), remainder="passthrough"), LogisticRegression()
    )
    model.fit(frame, (frame.zone == "=1+1") | (frame.load > 1))
    policy = mining.approximate(model, frame, leaves=6).policy
    assert (xrl.Runner(policy).predict(frame) == model.predict(frame)).mean() > 0.98
    network = torch.nn.Linear(2, 2)
    network.load_state_dict({"weight": torch.tensor([[0.0, 0], [1, -2]]), "bias": torch.zeros(2)})
    made = mining.approximate(network, random.normal(size=(500, 2)), leaves=2, terms=2)
    coefficients = [coefficient for coefficient, _ in made.policy.root.arms[0].test.left.parts]
    assert made.fidelity.mean >= 0.99 and coefficients == pytest.approx([1, -2], rel=0.1)


@pytest.mark.parametrize("zones", [(" south", " north"), ("Yes", "No"), ("01", "02"), ("dock", np.nan)])
def test_a_model_gets_a_files_text_as_it_was_trained_on_it(cli, zones):
    frame = pd.DataFrame({"zone": [*zones] * 30, "load": np.arange(60.0) % 7, "ticket": ["1", "2", "3b"] * 20})
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["zone"]), remainder="passthrough")
    model = make_pipeline(encoder, LogisticRegression()).fit(frame[["zone", "load"]], ["accept", "deny"] * 30)
    skops.io.dump(model, "model.skops")
    frame.to_csv("rows.csv", na_rep="NA")
    policy = xrl.parse(cli("distill", "model.skops", "--data", "rows.csv")[1])
    assert xrl.Runner(policy).predict(frame).tolist() == ["accept", "deny"] * 30
    _, text, remark = cli("distill", "model.skops", "--data", "rows.csv", "-p", "never action == deny")
    assert xrl.verify(xrl.parse(text)) and "fidelity 0." in remark and "fidelity 0." in text


def test_what_cannot_be_approximated_is_refused():
    rows = np.random.default_rng(0).normal(size=(50, 3))
    model = LogisticRegression().fit(rows, rows[:, 0] > 0)
    for arguments, cause in [
        ((LinearRegression().fit(rows, rows[:, 0]), rows), "continuous"),
        ((model, rows[:, :2]), "takes 3 columns, and the data has 2"),
        ((model, np.zeros((20, 8, 8, 3))), "an image"),
        ((model, rows[:4]), "there are 4 rows"),
        ((LogisticRegression(), rows), "not fitted"),
        ((model, np.where(rows > 2, np.inf, rows)), "is inf"),
    ]:
        with pytest.raises(xrl.XrlError, match=cause):
            mining.approximate(*arguments)
