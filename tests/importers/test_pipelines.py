"""Trees inside searches and pipelines. The oracle is the whole model's own `predict`."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.frozen import FrozenEstimator
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.metrics import make_scorer
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    HalvingGridSearchCV,
    HalvingRandomSearchCV,
    KFold,
    RandomizedSearchCV,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    OrdinalEncoder,
    PowerTransformer,
    RobustScaler,
    StandardScaler,
)
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

import xrl_rules as xrl
from xrl_rules.analysis.size import tree_conditions
from xrl_rules.ir.conditions import Compare, atoms
from xrl_rules.testing import assert_export_agrees

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")

ROWS = 90
SCALERS = [
    StandardScaler,
    lambda: StandardScaler(with_mean=False),
    lambda: StandardScaler(with_std=False, copy=False),
    lambda: MinMaxScaler((-3, 7), clip=True),
    MinMaxScaler,
    MaxAbsScaler,
    RobustScaler,
]
ENCODERS = [
    OneHotEncoder,
    lambda: OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    lambda: OneHotEncoder(drop="first", handle_unknown="ignore"),
    lambda: OneHotEncoder(drop="if_binary", dtype=np.float32),
    lambda: OneHotEncoder(max_categories=3, handle_unknown="infrequent_if_exist"),
    OrdinalEncoder,
    lambda: OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2),
    lambda: OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan),
]
UNSEEN = {"colour": ["mauve", "?", "missing_value", np.nan], "gears": [3, 5, 99], "wet": []}


def tree(**options):
    return DecisionTreeClassifier(random_state=0, **options)


def table(seed=0, dtype=float, gaps=False):
    """Random labels make a tree with a threshold nearly everywhere."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "mass": random.normal(1e4, 30, ROWS).astype(dtype),
            "drift": (random.normal(0, 1e-3, ROWS) * (random.random(ROWS) > 0.2)).astype(dtype),
            "age": random.integers(-1, 25, ROWS).astype(dtype),
            "colour": pd.Series(random.choice(["red", "green", "blue", "?", "a|b"], ROWS), dtype=object),
            "gears": random.choice([2, 4, 6, 7], ROWS),
            "wet": random.random(ROWS) < 0.5,
            "note": [f"row {at}" for at in range(ROWS)],
        }
    )
    for name in ("mass", "drift", "colour") * gaps:
        frame.loc[random.random(ROWS) < 0.15, name] = np.nan
    return frame, random.choice(["go", "stop", "turn"], ROWS)


def probes(policy, frame):
    """Training rows with one cell changed: to the floats around a threshold, an end of the domain, or a stranger."""
    tried = {feature.name: set() for feature in policy.features}
    for atom in (atom for test in tree_conditions(policy.root) for atom in atoms(test) if isinstance(atom, Compare)):
        tried[atom.feature.name].add(atom.value)
    parts = [frame]
    for feature in (feature for feature in policy.features if feature.name != "note"):
        dtype = frame[feature.name].dtype
        if feature.name in UNSEEN:
            values = [*frame[feature.name].unique(), *UNSEEN[feature.name]]
        else:
            centres = np.array([*tried[feature.name], 0, -1], dtype)
            values = [*centres, *np.nextafter(centres, np.inf), *np.nextafter(centres, -np.inf), np.nan]
            values += [feature.least, feature.most]
        parts += [frame.assign(**{feature.name: pd.Series([value] * len(frame), dtype=dtype)}) for value in values]
    return parts


def outcome(predictor, rows):
    try:
        return predictor.predict(rows.copy()).tolist()
    except ValueError:
        return "refused"


def assert_same(model, frame, **options):
    """Within the domain both answer alike. The domain leaves out only what the model refuses, or undeclared gaps."""
    policy = xrl.from_sklearn(model, **options)
    runner, parts = xrl.Runner(policy), probes(policy, frame)
    answered = [rows for rows in parts if within(policy, rows) and outcome(runner, rows) != "refused"]
    rows = pd.concat(answered)
    assert runner.predict(rows).tolist() == model.predict(rows.copy()).tolist()
    for rows in (rows for rows in parts if not any(rows is other for other in answered)):
        assert outcome(model, rows) == "refused" or (rows.isna().any() > frame.isna().any()).any()
    assert answered[0] is frame and xrl.parse(xrl.export(policy, "xrl")) == policy
    return policy


def within(policy, rows):
    for feature in (feature for feature in policy.features if feature.name != "note"):
        cells = rows[feature.name].dropna()
        if feature.members:
            fits = "(other)" in feature.members or set(cells) <= set(feature.members)
        else:
            fits = cells.astype(float).between(feature.least, feature.most).all()
        if not fits or (len(cells) < len(rows) and not feature.missing):
            return False
    return True


@st.composite
def pipelines(draw):
    def some(*makers, most=1):
        return [make() for make in draw(st.lists(st.sampled_from(makers), max_size=most))]

    imputers = [SimpleImputer, lambda: SimpleImputer(strategy="median", add_indicator=True)]
    numbers = make_pipeline(*some(*SCALERS), *some(*imputers), *some(*SCALERS, most=2), "passthrough")
    marker = some(lambda: SimpleImputer(missing_values=-1, add_indicator=draw(st.booleans())))
    fillers = [
        lambda: SimpleImputer(strategy="most_frequent", add_indicator=True),
        lambda: SimpleImputer(strategy="constant"),
    ]
    encoders = [draw(st.sampled_from(ENCODERS))() for _ in range(2)]
    columns = make_column_transformer(
        (numbers, ["drift", "mass"]),
        (make_pipeline(*marker, *some(*SCALERS), "passthrough"), ["age"]),
        (make_pipeline(*some(*fillers), encoders[0]), ["colour"]),
        (encoders[1], ["wet", "gears"]),
        ("drop", ["note"]),
        *[("passthrough", ["gears"])] * draw(st.booleans()),
    )
    if not any(getattr(encoder, "sparse_output", False) for encoder in encoders) and draw(st.booleans()):
        columns.set_output(transform="pandas")
    last = draw(st.sampled_from([DecisionTreeClassifier, ExtraTreeClassifier]))(random_state=0, max_leaf_nodes=30)
    return make_pipeline(columns, *some(MaxAbsScaler, SCALERS[1], SimpleImputer), last)


@settings(max_examples=settings.default.max_examples // 5)
@given(pipelines(), st.sampled_from("fd"), st.sampled_from("fd"), st.booleans(), st.integers(0, 99))
def test_any_pipeline_equals_predict_around_every_threshold(model, fitted_on, given, gaps, seed):
    model.fit(*table(seed, fitted_on, gaps))
    declared = dict.fromkeys(["mass", "drift", "age"], np.dtype(given).name)
    features = None if fitted_on == given == "d" else declared
    missing = True if seed % 2 else ["mass", "drift"] * gaps  # a tree cannot always show that it met NaN
    assert_same(model, table(seed, given, gaps)[0], features=features, missing=missing)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("scaler", SCALERS)
def test_every_split_of_a_scaled_array_changes_sides_where_the_model_does(scaler, dtype):
    """One feature and alternating labels: every threshold separates two answers, so none can be off by a float."""
    values = np.sort(np.random.default_rng(1).normal(3, 0.7, 200)).astype(dtype)[:, None]
    model = make_pipeline(scaler(), tree()).fit(values.copy(), np.arange(200) % 2)
    policy = xrl.from_sklearn(model, features={"*": "float32"} if dtype == "float32" else None)
    cuts = np.array([test.value for test in tree_conditions(policy.root)], dtype)[:, None]
    below, above = (model.predict(side.copy()) for side in (cuts, np.nextafter(cuts, np.inf)))
    assert policy.features[0].kind == dtype and len(cuts) > 190 and (below != above).all()
    assert (xrl.Runner(policy).predict(cuts) == below).all()
    assert (xrl.Runner(policy).predict(np.nextafter(cuts, np.inf)) == above).all()


@pytest.mark.parametrize("scaler", [MaxAbsScaler, SCALERS[1]])
def test_a_sparse_matrix_is_scaled_with_its_own_rounding(scaler):
    frame, labels = table()
    columns = make_column_transformer(
        (OneHotEncoder(), ["colour"]), ("passthrough", ["mass", "drift", "age"]), sparse_threshold=1
    )
    model = make_pipeline(columns, scaler(), tree()).fit(frame, labels)
    assert columns.sparse_output_ and not any(f.missing for f in assert_same(model, frame).features)
    with pytest.raises(xrl.UnsupportedError, match="DecisionTreeClassifier refuses missing values, so 'mass'"):
        xrl.from_sklearn(model, missing=["mass"])


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_float32_columns_stay_so_in_a_frame_and_widen_in_an_array(output):
    frame, labels = table(dtype="f")
    first = make_column_transformer(("passthrough", ["mass"]), (OneHotEncoder(sparse_output=False), ["colour"]))
    second = make_column_transformer((StandardScaler(), [0]))
    model = make_pipeline(first.set_output(transform=output), second, tree()).fit(frame, labels)
    assert_same(model, frame, features={"mass": "float32"})


def test_the_domain_ends_where_a_step_overflows_though_a_later_one_clips():
    frame, labels = table(dtype="f")
    model = make_pipeline(StandardScaler(), MinMaxScaler(clip=True), tree()).fit(frame[["drift"]], labels)
    assert 1e35 < assert_same(model, frame[["drift"]], features={"drift": "float32"}).features[0].high < 1e36


def mixed(encoder=None, last=None):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    encoder = encoder or OneHotEncoder(handle_unknown="ignore")
    return make_pipeline(
        make_column_transformer((numbers, make_column_selector("mass|age")), (encoder, ["colour"])), last or tree()
    )


def test_rules_are_in_the_original_columns_and_units():
    frame = table(gaps=True)[0]
    labels = np.where(frame.colour == "red", "stop", np.where(frame.age > 17, "go", "wait"))
    text = xrl.export(xrl.simplify(xrl.from_sklearn(mixed().fit(frame, labels), features={"age": "int"})), "rules")
    assert 'feature colour: {"?", "a|b", blue, green, red, "(other)"} or missing' in text
    assert "colour == red" in text and ("age > 17 " in text or "age <= 17 " in text)


def test_every_executor_takes_gaps_and_unseen_categories():
    frame, labels = table(gaps=True)
    policy = xrl.from_sklearn(model := mixed().fit(frame, labels))
    rows = pd.concat([frame, frame.assign(colour="mauve"), frame.assign(colour=np.nan, mass=np.nan)])
    controller, records = xrl.to_py_trees(policy), rows.to_dict("records")
    assert [controller.tick(row) for row in records] == model.predict(rows).tolist()
    for same in (xrl.simplify(policy), xrl.parse(xrl.export(policy, "rules"))):
        assert [xrl.Runner(same).act(row) for row in records] == model.predict(rows).tolist()


def test_a_counterexample_replays_on_the_model():
    frame, labels = table()
    policy = xrl.from_sklearn(model := mixed(OneHotEncoder()).fit(frame, labels))
    (result,) = xrl.verify(policy, "never (mass > 1e30 or mass is missing) and colour != red and action == go")
    assert model.predict(pd.DataFrame([result.counterexample[0].inputs]).astype({"mass": float})) == ["go"]


def test_a_number_that_the_encoder_refuses_gets_no_action():
    rows = np.array([[2], [4], [8]])
    runner = xrl.Runner(xrl.from_sklearn(make_pipeline(OneHotEncoder(), tree()).fit(rows, ["a", "b", "c"])))
    assert runner.predict(rows).tolist() == ["a", "b", "c"]
    for stranger in (3, 9, 2.5):
        with pytest.raises(xrl.InputError):
            runner.act([stranger])


@pytest.mark.parametrize(("blank", "marker"), [(None, None), ("?", "?"), (pd.NA, pd.NA), (None, np.nan)])
def test_an_imputer_may_look_for_any_marker(blank, marker):
    rows = np.array([["a"], ["a"], ["b"], ["c"], [blank]], object)
    model = make_pipeline(SimpleImputer(missing_values=marker, strategy="constant"), OneHotEncoder(), tree())
    model.fit(rows, [0, 0, 1, 2, 3])
    if marker is np.nan:
        with pytest.raises(xrl.UnsupportedError, match="both None and NaN"):
            xrl.from_sklearn(model)
    else:
        assert xrl.Runner(xrl.from_sklearn(model)).predict(rows).tolist() == [0, 0, 1, 2, 3]


def numbering(**options):
    return OrdinalEncoder(handle_unknown="use_encoded_value", **options)


def floors(blank):
    return np.array([["dry"], ["dry"], ["dry"], ["wet"], ["icy"], [blank]], object)


@pytest.mark.parametrize(
    ("steps", "blank", "last"),
    [
        ([SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")], np.nan, "go"),
        ([SimpleImputer(strategy="most_frequent"), numbering(unknown_value=9)], np.nan, "go"),
        ([numbering(unknown_value=9, encoded_missing_value=-1)], np.nan, "ask"),
        ([OneHotEncoder(handle_unknown="ignore")], None, "ask"),
    ],
)
def test_where_none_and_nan_go_different_ways_each_goes_its_own(steps, blank, last):
    model = make_pipeline(*steps, tree()).fit(floors(blank), ["go"] * 3 + ["stop"] * 2 + [last])
    assert model.predict(floors(None))[-1] != model.predict(floors(np.nan))[-1]
    policy = xrl.parse(xrl.export(xrl.from_sklearn(model), "rules"))
    exported = {}
    exec(xrl.export(policy, "python"), exported)
    for rows in (floors(None), floors(np.nan)):
        expected = model.predict(rows).tolist()
        assert xrl.Runner(policy).predict(rows).tolist() == expected
        for tick in (xrl.Runner(policy).act, xrl.to_py_trees(policy).tick, exported["Controller"]().tick):
            assert list(map(tick, rows)) == expected
    on_nan = model.predict(floors(np.nan))[-1]
    (result,) = xrl.verify(policy, f"never feat0 is missing and action == {on_nan}")
    assert "feat0 = missing" in result.summary()
    assert model.predict(np.array([[result.counterexample[0].inputs["feat0"]]], object)) == on_nan
    for format in ("python", "py_trees", "c"):
        assert_export_agrees(policy, format)


@settings(max_examples=settings.default.max_examples // 2)
@given(
    st.sampled_from([np.nan, None, pd.NA, "?"]),
    st.sampled_from([None, "most_frequent", "constant"]),
    st.sampled_from(ENCODERS),
    st.lists(st.integers(0, 2), min_size=6, max_size=6),
)
def test_by_default_no_kind_of_gap_gets_another_answer_than_the_models(marker, strategy, encoder, labels):
    imputers = [SimpleImputer(missing_values=marker, strategy=strategy, add_indicator=True)] if strategy else []
    blank = np.nan if marker is pd.NA else marker
    model = make_pipeline(*imputers, encoder(), tree()).fit(floors(blank), labels)
    runner = xrl.Runner(xrl.from_sklearn(model))
    for gap in (None, np.nan):
        ours, theirs = outcome(runner, floors(gap)), outcome(model, floors(gap))
        assert ours == theirs or "refused" in (ours, theirs)


def test_numbers_in_a_column_of_objects_have_two_kinds_of_gap_too():
    rows = np.array([[1], [1], [5], [6], [7], [np.nan]], object)
    model = make_pipeline(SimpleImputer(strategy="most_frequent"), tree()).fit(rows, [0, 0, 1, 1, 1, 0])
    model[-1].tree_.missing_go_to_left[0] = False
    assert model.predict(np.array([[np.nan], [None]])).tolist() == [0, 1]
    assert not xrl.from_sklearn(model).features[0].missing


@pytest.mark.parametrize("strategy", ["mean", "median", "most_frequent", "constant"])
@pytest.mark.parametrize("dtype", ["Int64", "Float64", "Float32"])
def test_an_imputer_may_look_for_na_in_a_nullable_column(dtype, strategy):
    frame = pd.DataFrame({"load": pd.array([1, 2, 2, None, 9, 7], dtype)})
    imputer = SimpleImputer(missing_values=pd.NA, strategy=strategy, add_indicator=True)
    model = make_pipeline(imputer, StandardScaler(), tree()).fit(frame, [0, 1, 1, 2, 0, 1])
    assert xrl.Runner(xrl.from_sklearn(model)).predict(frame).tolist() == [0, 1, 1, 2, 0, 1]


@pytest.mark.parametrize("keep", [True, False])
def test_a_column_that_was_empty_in_training_keeps_the_others_in_place(keep):
    frame, labels = table()
    frame = frame[["mass", "drift", "age"]].assign(mass=np.nan)
    assert_same(
        make_pipeline(StandardScaler(), SimpleImputer(keep_empty_features=keep), tree()).fit(frame, labels), frame
    )


@pytest.mark.parametrize("search", [GridSearchCV, RandomizedSearchCV, HalvingGridSearchCV, HalvingRandomSearchCV])
def test_a_search_gives_its_best_model_inside_or_outside_a_pipeline(search):
    frame, labels = table()
    outside = search(mixed(), {"decisiontreeclassifier__max_depth": [3, 5]}, cv=2)
    inside = mixed(last=search(tree(), {"max_depth": [3, 5]}, cv=2))
    for model in (outside.fit(frame, labels), FrozenEstimator(inside.fit(frame, labels))):
        assert_same(model, frame)


def test_a_saved_search_loads_without_trusting_its_scorer(cli):
    frame, labels = table(gaps=True)
    grid = {"decisiontreeclassifier__max_depth": range(4, 6)}
    model = GridSearchCV(mixed(), grid, scoring=make_scorer(agreement), cv=KFold(2)).fit(frame, labels)
    skops.io.dump(model, "model.skops")
    rows = pd.concat([frame, frame.assign(colour="mauve")])
    rows.to_csv("rows.csv", index=False)
    assert cli("convert", "model.skops", "-o", "policy.xrl")[0] == 0 and xrl.load("policy.xrl") == xrl.from_sklearn(
        model
    )
    printed = cli("run", "model.skops", "rows.csv")[1]
    assert printed.split()[-len(rows) :] == model.predict(rows).tolist()
    assert "feature mass: float32" in cli("convert", "model.skops", "--feature", "*: float32")[1]


@pytest.mark.parametrize("text", ["str", "category", object])
def test_a_saved_pipeline_takes_any_way_to_pick_and_store_columns(text, tmp_path):
    frame, labels = table(gaps=True)
    frame = frame.drop(columns="note").astype({"colour": text})
    words = make_pipeline(SimpleImputer(strategy="most_frequent"), ENCODERS[4]())
    numbers = make_pipeline(SimpleImputer(add_indicator=True), RobustScaler(), MinMaxScaler())
    steps = (numbers, slice(0, 2)), (words, frame.columns == "colour"), (OrdinalEncoder(), [-2]), (MaxAbsScaler(), [])
    model = make_pipeline(make_column_transformer(*steps, remainder="passthrough"), tree()).fit(frame, labels)
    skops.io.dump(model.set_output(transform="pandas"), tmp_path / "model.skops")
    policy = xrl.load(tmp_path / "model.skops")
    assert xrl.Runner(policy).predict(frame).tolist() == labels.tolist()


def agreement(wanted, given):
    return np.mean(wanted == given)


class Doubled(StandardScaler):
    def transform(self, rows):
        return 2 * super().transform(rows)


def test_a_saved_model_with_code_of_its_own_is_not_loaded(cli):
    skops.io.dump(make_pipeline(Doubled(), tree()).fit([[0], [1]], [0, 1]), "model.skops")
    code, _, error = cli("convert", "model.skops", "-o", "policy.xrl")
    assert code == 2 and "Doubled" in error and "xrl distill" in error and not Path("policy.xrl").exists()


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([PCA(), tree()], "PCA"),
        ([Normalizer(), tree()], "Normalizer"),
        ([PowerTransformer(), tree()], "PowerTransformer"),
        ([KNNImputer(), tree()], "KNNImputer"),
        ([FunctionTransformer(np.sin), tree()], "FunctionTransformer"),
        ([Doubled(), tree()], "Doubled"),
        ([make_column_transformer((PCA(), [0, 1])), tree()], "PCA"),
        ([ColumnTransformer([("a", "passthrough", [0])], transformer_weights={"a": 3}), tree()], "transformer_weights"),
        ([StandardScaler(), OneHotEncoder(), tree()], "encodes 'feat0' after that has been scaled"),
        ([StandardScaler(), SimpleImputer(missing_values=0), tree()], "looks for 0.0 in 'feat0'"),
        ([StandardScaler(), RandomForestClassifier(2)], "RandomForestClassifier"),
        ([GridSearchCV(RandomForestClassifier(2), {}, cv=2)], "RandomForestClassifier"),
        ([FixedThresholdClassifier(tree(), threshold=0.2)], "FixedThresholdClassifier"),
    ],
)
def test_what_cannot_be_exact_is_refused_by_name(steps, message):
    model = make_pipeline(*steps).fit(np.arange(16.0).reshape(8, 2) ** 2, [0, 1] * 4)
    with pytest.raises(xrl.UnsupportedError, match=f"{message}.*xrl distill MODEL --data TABLE"):
        xrl.from_sklearn(model)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": {"colour": "int"}}, "takes text there"),
        ({"features": {"colour": "{red, mauve}"}}, "OneHotEncoder refuses the category 'mauve'"),
        ({"missing": ["colour"]}, "OneHotEncoder refuses missing values, so 'colour'"),
        ({"features": {"standardscaler__mass": "int"}}, "has no feature"),
    ],
)
def test_a_declaration_that_the_model_contradicts_is_named(options, message):
    with pytest.raises(xrl.XrlError, match=message):
        xrl.from_sklearn(mixed(OneHotEncoder()).fit(*table()), **options)


def test_a_declared_enumeration_is_matched_by_name():
    frame, labels = table()
    model, rows = (
        mixed().fit(frame, labels),
        pd.concat([frame.assign(colour=name) for name in ("red", "mauve", "blue")]),
    )
    policy = xrl.from_sklearn(model, features={"colour": "{red, mauve, blue}"})
    assert xrl.Runner(policy).predict(rows).tolist() == model.predict(rows).tolist()
    with pytest.raises(xrl.XrlError, match=r"knows the category '\?'"):
        xrl.from_sklearn(model, features={"colour": '{red, "(other)"}'})


def test_a_model_that_is_not_ready_is_named():
    lost = GridSearchCV(tree(), {}, cv=2, refit=False).fit([[0], [1]] * 2, [0, 1] * 2)
    half = make_pipeline(StandardScaler(), tree().fit([[0], [1]], [0, 1]))
    damaged = make_pipeline(MinMaxScaler(), tree()).fit([[0], [1]], [0, 1])
    damaged[0].scale_[0] = -math.pi
    cases = {"refit=False": lost, "GridSearchCV is not fitted": GridSearchCV(tree(), {}), "StandardScaler is not": half}
    for message, model in (cases | {"damaged": damaged}).items():
        with pytest.raises(xrl.XrlError, match=message):
            xrl.from_sklearn(model)
