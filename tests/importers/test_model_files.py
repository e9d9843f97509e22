"""Models that another release of scikit-learn saved, and files that are given as a source and are none."""

import gzip
import io
import pickle
from pathlib import Path
from zipfile import ZipFile

import joblib
import numpy as np
import pytest
import safetensors.numpy
import sklearn
import skops.io
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import xrl_rules as xrl

SAVED = Path(__file__).parents[1] / "data/sklearn_versions"
X, Y = [[0.0], [1.0], [2.0]], [0, 0, 1]
TREE = DecisionTreeClassifier().fit(X, Y)


def feature_release(release):
    return tuple(map(int, release.split(".")[:2]))


@pytest.mark.parametrize("name", ["tree-1.3.2.joblib", "tree-1.10.0.skops", "f32-1.6.0.skops", "imputer-1.6.0.skops"])
def test_a_saved_model_gives_its_own_releases_predictions_or_both_releases_are_named(name):
    path = SAVED / name
    kind, release = path.stem.split("-")
    saved, installed = feature_release(release), feature_release(sklearn.__version__)
    stores_trees_alike = (saved < (1, 10)) == (installed < (1, 10))
    if saved != installed and not (kind == "tree" and stores_trees_alike):
        with pytest.raises(xrl.UnsupportedError, match=f"{name}.*scikit-learn {release}.* {sklearn.__version__}"):
            xrl.load(path, trust_pickle=True)
        return
    if kind == "f32":
        rows = np.load(path.with_suffix(".rows.npy"))
    else:
        rows = np.genfromtxt(SAVED / "rows.csv", delimiter=",", skip_header=1)
    predicted = xrl.Runner(xrl.load(path, trust_pickle=True)).predict(rows)
    assert predicted.tolist() == np.load(path.with_suffix(".npy")).tolist()


@pytest.mark.parametrize("suffix", [".skops", ".pkl", ".joblib", ".joblib.z", ".joblib.gz", ".pkl.bz2", ".pkl.xz"])
def test_only_a_tree_on_its_own_is_taken_from_another_release(cli, monkeypatch, suffix):
    models = {
        "tree": TREE,
        "pipeline": make_pipeline(StandardScaler(), DecisionTreeClassifier()).fit(X, Y),
        "forest": RandomForestClassifier(2).fit(X, Y),
    }
    with monkeypatch.context() as patch:
        patch.setattr("sklearn.base.__version__", "1.4.2")
        for name, model in models.items():
            (skops.io.dump if suffix == ".skops" else joblib.dump)(model, name + suffix)
    Path("rows.csv").write_text("x\n0\n1\n2\n")
    assert xrl.load("tree" + suffix, trust_pickle=True) == xrl.from_sklearn(TREE)
    for command in (["rules", "pipeline" + suffix], ["distill", "forest" + suffix, "--data", "rows.csv"]):
        status, _, error = cli(*command, "--trust-pickle")
        assert (
            status == 2
            and f"saved by scikit-learn 1.4.2, and the installed scikit-learn {sklearn.__version__}" in error
        )


def test_a_pipeline_is_taken_from_another_patch_release(monkeypatch, tmp_path):
    model = make_pipeline(StandardScaler(), DecisionTreeClassifier()).fit(X, Y)
    with monkeypatch.context() as patch:
        patch.setattr("sklearn.base.__version__", "{}.{}.99".format(*feature_release(sklearn.__version__)))
        skops.io.dump(model, tmp_path / "model.skops")
    assert xrl.load(tmp_path / "model.skops") == xrl.from_sklearn(model)


def written(save, *arguments, **options):
    buffer = io.BytesIO()
    save(buffer, *arguments, **options)
    return buffer.getvalue()


def zipped(*members):
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for member in members:
            archive.writestr(member, "")
    return buffer.getvalue()


WRAP = "xrl distill FILE.py:FUNCTION"
ONNX = b"\x08\n\x12\x08skl2onnx\x1a\x061.20.0\xff"
FILES = [
    ("model.onnx", ONNX, "an ONNX model", WRAP),
    ("model.bin", ONNX, "an ONNX model", WRAP),
    ("onnx.pkl", ONNX, "an ONNX model", WRAP),
    ("onnx.skops", ONNX, "an ONNX model", WRAP),
    ("model.json", b'{"learner":{"attributes":{}}}', "an XGBoost model", WRAP),
    ("model.ubj", b"{L\0\0\0\0\0\0\0\x07learner{L\xff", "an XGBoost model", WRAP),
    ("dump.txt", b"booster[0]:\n0:[f0<0.5] yes=1,no=2", "an XGBoost model", WRAP),
    ("dump.json", b'[\n  { "nodeid": 0, "depth": 0', "an XGBoost model", WRAP),
    ("model.txt", b"tree\nversion=v4\nnum_class=1\n", "a LightGBM model", WRAP),
    ("model.xml", b'<?xml version="1.0"?>\n<PMML version="4.4"/>', "a PMML model", WRAP),
    ("model.keras", zipped("config.json", "model.weights.h5"), "a Keras model", WRAP),
    ("model.safetensors", safetensors.numpy.save({"w": np.zeros(2)}), "a safetensors file", WRAP),
    ("rows.npy", written(np.save, X), "a NumPy file", "xrl run POLICY TABLE"),
    ("rows.npz", written(np.savez, X=X), "a NumPy file", "xrl run POLICY TABLE"),
    ("rows.csv", b"x,y\n1,2\n", "a table", "xrl run POLICY TABLE"),
    ("teacher.npz", written(np.savez, teacher_version=1), "a teacher from xrl train", "xrl distill"),
    ("actor.pt", zipped("actor/data.pkl", "actor/version"), "a PyTorch file", "--trust-pickle"),
    ("agent.zip", zipped("data", "policy.pth"), "a Stable-Baselines3 agent", "--env NAME"),
    ("model.dat", pickle.dumps(TREE), "a pickle", "name it .pkl"),
    ("pickle.skops", pickle.dumps(TREE), "a pickle", "name it .pkl"),
    ("model.gz", gzip.compress(pickle.dumps(TREE)), "a compressed file", "name it .joblib"),
    ("model.zip", skops.io.dumps(TREE), "a skops file", "ends in .skops"),
    ("skops.joblib", skops.io.dumps(TREE), "a skops file", "ends in .skops"),
    ("trees.py", b"import py_trees\n", "Python code", "FILE.py:NAME"),
    ("photos.zip", zipped("door.png"), "a zip archive", "A source is"),
    ("door.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "a binary file", "A source is"),
]


@pytest.mark.parametrize(("name", "content", "kind", "remedy"), FILES, ids=[name for name, *_ in FILES])
def test_a_file_that_is_no_source_is_named_with_what_to_do(cli, name, content, kind, remedy):
    Path(name).write_bytes(content)
    status, _, error = cli("rules", name)
    assert status == 2 and f"{name}: this is {kind}" in error and remedy in error and "UTF-8" not in error


@pytest.mark.parametrize("text", ["tree", "booster", "binf", "x", "PAR1", "CBM1", "BZh"])
def test_a_policy_that_starts_like_such_a_file_is_read(tmp_path, text):
    (tmp_path / "policy.txt").write_text(text + "\n")
    assert xrl.load(tmp_path / "policy.txt").actions == (text,)
