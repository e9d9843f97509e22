"""The commands that take a source, and the demo: their options, exit statuses and errors."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
import skops.io
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import xrl_rules as xrl

CAR = """
feature gap: float32 or missing; feature wet: bool; feature `Drive mode`: {eco, sport}; feature unused: int
if gap < 1.5 or gap is missing { brake } elif wet or `Drive mode` == eco { hold } else { go }
"""
MODEL = DecisionTreeClassifier().fit([[0, 0], [1, 0]], ["left", "right"])


@pytest.fixture(autouse=True)
def car(cli):
    Path("car.xrl").write_text(CAR)


@pytest.mark.parametrize(
    ("properties", "status", "verdicts"),
    [
        (["never wet and action == go"], 0, ["proved"]),
        (["never action == go", "never action == none"], 1, ["refuted", "proved"]),
        (["assume wet and not wet", "never action == go"], 3, ["vacuous"]),
    ],
)
def test_verify_exits_by_verdict(cli, properties, status, verdicts):
    arguments = [part for text in properties for part in ("-p", text)]
    code, out, _ = cli("verify", "car.xrl", "--json", *arguments)
    assert (code, [result["verdict"] for result in json.loads(out)]) == (status, verdicts)
    Path("spec.xrl").write_text("\n".join(properties))
    code, out, _ = cli("verify", "car.xrl", "spec.xrl")
    assert code == status and out.startswith(verdicts[0])


def test_diff_exits_by_verdict(cli):
    assert cli("convert", "car.xrl", "--simplify", "-o", "car.txt")[:2] == (0, "")
    assert cli("diff", "car.xrl", "car.txt")[:2] == (0, "equivalent\n")
    Path("other.xrl").write_text(CAR.replace("1.5", "2.5"))
    code, out, _ = cli("diff", "car.xrl", "other.xrl", "--json")
    assert code == 1 and json.loads(out)["differences"][0]["inputs"]["gap"] == 2


def test_a_model_takes_names_and_declarations(cli):
    skops.io.dump(MODEL, "model.skops")
    options = [
        "--feature-names",
        'a,"b, c"',
        "--action-names",
        "x,y",
        "--feature",
        "a: int in [0, 3]",
        "--missing",
        "a",
    ]
    policy = xrl.parse(cli("convert", "model.skops", *options)[1])
    assert policy.features == (xrl.Feature("a", "int", 0, 3, missing=True), xrl.Feature("b, c", "float32"))
    assert policy.actions == ("x", "y")


class Marker:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


@pytest.mark.parametrize("name", ["model.pkl", "model.JOBLIB", "model.joblib.gz", "model.skops", "model.xrl"])
def test_a_pickle_runs_no_code_unless_trusted(cli, name):
    Path(name).write_bytes(pickle.dumps(Marker()))
    code, _, err = cli("rules", name)
    assert code == 2 and not Path("ran").exists()
    if not name.endswith(("skops", "xrl")):
        assert "--trust-pickle" in err and "code" in err
        joblib.dump(MODEL, name)
        assert "THEN action = left" in cli("rules", name, "--trust-pickle")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rules absent.xrl", "absent.xrl: cannot read it"),
        ("rules absent.skops", "absent.skops: cannot read it"),
        ("rules forest.skops", "RandomForestClassifier"),
        ("rules .", "cannot read it"),
        ("rules wide.xrl", "not UTF-8"),
        ("rules car.xrl --missing gap", "does not apply to policy text"),
        ("convert car.xrl -o car.docx", "--to"),
        ("convert car.xrl --to pytrees", "did you mean 'py_trees'"),
        ("convert car.xrl -o absent/car.txt", "cannot write it"),
        ("convert forest.skops -o forest.skops --to xrl", "would lose it"),
        ("verify car.xrl", "no property"),
        ("verify car.xrl -p wet", "a property starts with 'always', 'never'"),
        ("run car.xrl absent.npy", "cannot read it"),
        ("run car.xrl objects.npy", "objects"),
        ("run car.xrl objects.npy -o car.xrl", "would lose it"),
        ("verify", "Missing argument"),
    ],
)
def test_bad_input_is_named_and_exits_with_2(cli, arguments, message):
    skops.io.dump(RandomForestClassifier(1).fit([[0], [1]], [0, 1]), "forest.skops")
    Path("wide.xrl").write_text(CAR, encoding="utf-16")
    np.save("objects.npy", np.array([[None] * 4]))
    code, out, err = cli(*arguments.split())
    assert (code, out) == (2, "") and message in err


def test_the_demo_tells_the_whole_story(cli):
    code, out, _ = cli("demo")
    assert code == 0 and out.index("refuted  no_obstacle") < out.index("A an agent") < out.index("proved  no_obstacle")
    assert out.count("proved  no_collision") == 3 and "with 0 bumps and 0 conflicts" in out
    assert sorted(out.split("The files:")[1].split()) == sorted(map(str, Path("xrl-demo").iterdir()))
    assert xrl.verify(xrl.load("xrl-demo/safe.txt")) and not xrl.verify(xrl.load("xrl-demo/plain.xrl"))
    Path("xrl-demo/notes.txt").touch()
    assert "other work" in cli("demo")[2]


def test_a_threshold_proof_loads_no_heavy_library():
    script = (
        "import sys, xrl_rules.cli, xrl_rules as xrl; xrl.verify(xrl.load('car.xrl'), 'never action == go');"
        "print({'numba', 'numpy', 'py_trees', 'pydot', 'sklearn', 'z3'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_a_spec_is_never_overwritten_and_can_be_used_again(cli):
    Path("spec.xrl").write_text("group slow = brake, hold; define dry = not wet; always dry or action != go")
    assert cli("convert", "car.xrl", "--spec", "spec.xrl", "-o", "spec.xrl")[0] == 2
    assert cli("convert", "car.xrl", "--spec", "spec.xrl", "-o", "car.xrl")[0] == 0
    assert cli("verify", "car.xrl", "spec.xrl")[0] == 0


def test_output_is_utf8_whatever_the_locale(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    command = [sys.executable, "-m", "xrl_rules", "verify", "car.xrl", "-p", "property 速: never action == none"]
    assert "proved  速" in subprocess.check_output(command).decode()


@pytest.mark.parametrize("command", ["convert", "rules", "run", "verify", "lint", "repair", "diff", "report"])
def test_a_command_has_each_option_that_an_error_about_its_source_can_name(cli, command):
    text = cli(command, "--help")[1]
    for option in ("dialect", "node", "tree", "stable", "constant", "feature", "missing", "trust-pickle"):
        assert f"--{option} " in text


def test_diff_gives_each_source_the_options_that_apply_to_it(cli):
    import skops.io
    from sklearn.tree import DecisionTreeClassifier

    skops.io.dump(DecisionTreeClassifier().fit([[0], [1]], ["a", "b"]), "model.skops")
    Path("rules.xrl").write_text("feature wet: bool; if wet { b } else { a }")
    options = ["--feature-names", "wet", "--feature", "wet: bool"]
    assert cli("diff", "model.skops", "rules.xrl", *options)[:2] == (0, "equivalent\n")
    assert "does not apply" in cli("diff", "rules.xrl", "rules.xrl", *options)[2]
    retry = '<RetryUntilSuccessful num_attempts="2"><A/></RetryUntilSuccessful>'
    Path("a.xml").write_text(f'<root><BehaviorTree ID="M">{retry}</BehaviorTree></root>')
    assert "--dialect" in cli("diff", "a.xml", "a.xml")[2]
    assert cli("diff", "a.xml", "a.xml", "--dialect", "btcpp3")[0] == 0
