"""`Runner`: the containers that it takes, its draws and its errors."""

import pickle
from collections import Counter
from contextlib import nullcontext
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import xrl_rules as xrl
from xrl_rules.exporters.codegen.python_source import controller_class
from xrl_rules.runner import batch_engine, splitmix

POLICY = xrl.parse("""
    feature speed: float32 in [0, 0.1]; feature lanes: int; feature wet: bool or missing; feature mode: {slow, fast}
    feature unused: float64
    if speed >= 0.1 { brake } elif lanes > 1 and wet { hold } elif mode == fast { go } else { hold }""")
GOOD = {"speed": 0.0, "lanes": 2, "wet": False, "mode": "fast", "unused": float("nan")}
DICE = xrl.parse("choose a, b weight 3")


@pytest.fixture(params=["python", "compiled"])
def predict(request, monkeypatch):
    monkeypatch.setattr(batch_engine, "PYTHON_STEPS", -1 if request.param == "compiled" else np.inf)
    return lambda rows, policy=POLICY: xrl.Runner(policy).predict(rows).tolist()


def test_the_generator_gives_the_reference_sequence_of_splitmix64():
    outputs = [splitmix.mix((1234567 + tick * splitmix.GAMMA) & splitmix.MASK) for tick in (1, 2, 3)]
    assert outputs == [6457827717110365317, 3203168211198807973, 9817491932198370423]


def test_draws_follow_the_weights_and_repeat_for_a_seed():
    def draws(runner):
        return runner.predict(np.zeros((4000, 0))).tolist()

    runner = xrl.Runner(DICE, seed=5)
    first = draws(runner)
    assert 900 < Counter(first)["a"] < 1100
    assert (
        first != draws(runner) and first != draws(xrl.Runner(DICE, 6)) and first != draws(xrl.Runner(DICE, 5, stream=1))
    )
    runner.reset()
    assert runner.explain([]).action == runner.act([]) == first[0] and draws(runner)[:-1] == first[1:]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("speed", value) for value in (0.11, -1e-9, np.inf, np.nan, None, pd.NA, "0.05", 10**400, [1, 2])),
        *(("lanes", value) for value in (1.5, 2**53, 1e300)),
        ("wet", 2),
        ("mode", "Fast"),
        ("mode", 2),
    ],
    ids=lambda value: str(value)[:9],
)
def test_a_value_outside_the_domain_is_refused_everywhere(predict, name, value):
    bad = GOOD | {name: value}
    with pytest.raises(xrl.InputError, match=f"feature '{name}' .*declared domain"):
        xrl.Runner(POLICY).act(bad)
    with pytest.raises(ValueError, match=f"feature '{name}' .*declared domain"):
        xrl.to_py_trees(POLICY).tick(bad)
    with pytest.raises(xrl.InputError, match=f"row 1: feature '{name}'"):
        predict(pd.DataFrame([GOOD, bad], dtype=object))


def test_a_range_applies_after_rounding(predict):
    assert predict([[0.1, 0, 0, 0, 0], [0.100000002, 0, 0, 0, 0], [-1e-60, 0, 0, 0, 0]]) == ["brake", "brake", "hold"]


def test_the_containers_that_people_use(predict):
    frame = pd.DataFrame([GOOD, GOOD | {"wet": True}, GOOD | {"wet": None, "mode": "slow"}])
    numbers = np.array([[0, 2, 0, 1, 0], [0, 2, 1, 1, 0], [0, 2, np.nan, 0, 0]])
    masked = np.ma.array(np.nan_to_num(numbers, nan=1), mask=np.isnan(numbers))
    typed = frame.astype({"wet": "boolean", "lanes": "Int64", "mode": "category"}).drop(columns="unused")
    tables = [frame, typed, frame.to_numpy(), frame.to_numpy().tolist(), pd.DataFrame(numbers), masked]
    for table in [*tables, numbers.astype(">f8"), numbers.astype(np.float16), np.asfortranarray(numbers)]:
        assert predict(table) == ["go", "hold", "hold"]
    for row in (GOOD, list(GOOD.values()), frame.iloc[0], pd.Series(numbers[0]), numbers[0], numbers[0].astype(int)):
        assert xrl.Runner(POLICY).act(row) == xrl.to_py_trees(POLICY).tick(row) == "go"
    assert predict([]) == []


@pytest.mark.parametrize(
    ("call", "given", "message"),
    [
        ("act", {"Speed": 0}, "no value for the feature 'speed'; is it 'Speed'"),
        ("act", np.zeros(2), "2 values, but the policy has 5"),
        ("act", np.zeros((1, 5)), "one row"),
        ("act", 3, "one row"),
        ("predict", np.zeros(5), "act takes one row"),
        ("predict", [[0] * 5, [0] * 4], "equal length"),
        ("predict", np.zeros((2, 6)), "6 values"),
        ("predict", pd.DataFrame({"speed": [0]}), "no value for the feature 'lanes'"),
    ],
)
def test_a_wrong_shape_is_named(call, given, message):
    with pytest.raises(xrl.InputError, match=message):
        getattr(xrl.Runner(POLICY), call)(given)


def test_a_tick_without_an_action(predict):
    policy = xrl.parse("when x > 0: a")
    assert xrl.Runner(policy).tick([0]).action is None and xrl.to_py_trees(policy).tick([0]) is None
    with pytest.raises(xrl.InputError, match="default"):
        xrl.Runner(policy).act([0])
    with pytest.raises(xrl.InputError, match="row 1: .*default"):
        predict([[1], [0]], policy)


def test_an_if_does_not_fall_through_and_a_selector_does():
    head = "feature wall: bool; forbid go when wall; default wait\n"
    assert xrl.Runner(xrl.parse(head + "if true { go } else { turn }")).act([True]) == "wait"
    assert xrl.Runner(xrl.parse(head + "selector { when true: go; turn }")).act([True]) == "turn"


def test_mixed_labels_keep_their_types(predict):
    policy = xrl.parse('if x > 1 { 1 } elif x > 0 { true } else { "1" }')
    assert list(map(type, predict([[2], [1], [0]], policy))) == [int, bool, str]


def test_explain_gives_the_rule_and_what_was_read():
    assert str(xrl.Runner(POLICY).explain(GOOD | {"speed": 0.07})) == (
        "action: go\nby rule 3: IF mode == fast THEN action = go\n"
        "read: speed = 0.07, lanes = 2, wet = false, mode = fast"
    )


def test_a_number_is_no_listed_member_of_an_open_enumeration_in_any_container(predict):
    policy = xrl.parse('feature city: {oslo, rome, "(other)"}; if city == rome { go } else { stay }')
    numbers = np.array([[1.0], [7.0]])
    tables = [numbers, numbers.astype(int), numbers.tolist(), pd.DataFrame(numbers, columns=["city"])]
    assert [predict(table, policy) for table in tables] == [["stay", "stay"]] * 4
    assert {xrl.Runner(policy).act(row) for row in [*numbers, *numbers.tolist()]} == {"stay"}


@pytest.mark.parametrize("width", [3, 700])
def test_any_layout_in_memory_gives_the_models_answers(predict, width):
    random = np.random.default_rng(0)
    data = np.where(random.random((600, width)) < 0.1, np.nan, random.random((600, width), np.float32))
    model = DecisionTreeClassifier(random_state=0).fit(data[:300], random.integers(0, 4, 300))
    policy = xrl.from_sklearn(model, missing=True)
    frame = pd.DataFrame(data, columns=[feature.name for feature in policy.features])
    for rows in (data, np.asfortranarray(data), data[::-2], data[:, ::-1], np.broadcast_to(data[0], data.shape)):
        assert predict(rows, policy) == model.predict(rows).tolist()
    assert predict(frame, policy) == predict(frame.iloc[:, ::-1], policy) == model.predict(data).tolist()


def test_a_runner_of_a_long_chain_can_be_copied_after_use():
    runner = xrl.Runner(xrl.parse(" el".join(f"if x <= {at} {{ {at % 3} }}" for at in range(3000)) + " else { 3 }"))
    assert runner.act([2999.0]) == pickle.loads(pickle.dumps(runner)).act([2999.0]) == 2


@pytest.mark.parametrize("domain", ["float64 in [0, 10]", "float32 in [0, 10]", "int in [0, 10] or missing"])
@pytest.mark.parametrize("threshold", [-5, -1, 0, 4.5, 10, 15])
def test_every_executor_refuses_just_what_is_outside_the_domain(predict, domain, threshold):
    policy = xrl.parse(f"feature x: {domain}; if x <= {threshold} {{ low }} else {{ high }}")
    exported = controller_class(xrl.export(policy, "python"))()
    ways = [xrl.Runner(policy).act, exported.tick, xrl.to_py_trees(policy).tick, lambda row: predict([row], policy)[0]]
    for value in (-np.inf, -6, -5, -3, -0.5, 0, 4, 4.5, 10, 10.5, 12, 15, 16, np.inf, np.nan):
        fits = "missing" in domain if np.isnan(value) else 0 <= value <= 10 and not ("int" in domain and value % 1)
        unaligned = np.zeros(9, np.uint8)[1:].view(float)
        unaligned[0] = value
        for way, row in product(ways, ([value], [float(value)], np.array([value], float), unaligned)):
            with nullcontext() if fits else pytest.raises(ValueError, match="declared domain"):
                assert way(row) == ("low" if value <= threshold else "high") or not fits
