"""The Graphviz export, and the pictures that are drawn from it."""

import re
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import xrl_rules as xrl

ROVER = xrl.parse("""
    policy rover; feature gap: float32; feature wall: bool; forbid go when wall; default wait
    selector { when gap < 1.9: stop; when gap < 50: go }""")


def drawn(policy, path, **options):
    """The lines of text in each node of the picture, with the node's position."""
    xrl.save(policy, path, **options)
    nodes = ElementTree.parse(path).iterfind(".//{*}g[@class='node']")
    return [([text.text for text in node.iterfind("{*}text")], float(node.find("{*}text").get("x"))) for node in nodes]


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize("system_dot", [True, False])
def test_names_stay_text_in_a_picture(tmp_path, monkeypatch, system_dot):
    if not system_dot:
        monkeypatch.setenv("PATH", "")
    names = ["a:b", "<b>", "a&lt;b", "node", "x|y", "<script>", "{a}", "é"]
    model = DecisionTreeClassifier().fit(np.eye(8), names)
    policy = xrl.from_sklearn(model, feature_names=["C:\\new", "\\N", 'a"b', "\x01", "a\\", "x" * 30_000, "edge", "z"])
    text = [line for lines, _ in drawn(policy, tmp_path / "tree.svg") for line in lines]
    assert set(names) <= {line.strip('"') for line in text}
    assert len({"`C:\\\\new`", "`\\\\N`", '`a"b`', "`\\u0001`", "`a\\\\`"} - {line.split()[0] for line in text}) <= 1


def test_children_are_drawn_in_order_of_priority(tmp_path):
    nodes = drawn(xrl.parse("selector { c; b; when x > 0: a }"), tmp_path / "tree.svg")
    place = {lines[0]: x for lines, x in nodes}
    assert place["c"] < place["b"] < place["x > 0"] < place["a"] and {"?", "→"} <= place.keys()


@pytest.mark.parametrize(
    "text", ["".join(f"IF x < {i} THEN {i}. " for i in range(300)), "selector { " + "a " * 300 + "}"]
)
def test_a_large_picture_is_folded_and_accounts_for_every_rule(tmp_path, text):
    nodes = [" ".join(lines) for lines, _ in drawn(xrl.parse(text), tmp_path / "tree.svg", max_nodes=30)]
    shown, folded = re.findall(r"rule (\d+)", " ".join(nodes)), re.findall(r"… (\d+) rules", " ".join(nodes))
    assert len(nodes) <= 30 and sorted(map(int, shown)) == list(range(1, 301 - sum(map(int, folded))))


def test_a_picture_carries_forbids_and_the_default():
    assert "forbid go when wall\\ldefault wait" in xrl.export(ROVER, "dot")


def test_without_graphviz_the_error_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    with pytest.raises(xrl.XrlError, match="pip install pygraphviz"):
        xrl.save(ROVER, tmp_path / "tree.png")
