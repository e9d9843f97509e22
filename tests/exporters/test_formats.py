import re
import subprocess
import sys
from xml.etree import ElementTree

import cvc5
import numpy as np
import py_trees
import pytest
import z3
from hypothesis import given, settings
from py_trees.common import Status
from sklearn.tree import DecisionTreeClassifier

import xrl_rules as xrl
from xrl_rules.testing.strategies.inputs import writers
from xrl_rules.testing.strategies.policy_text import SMALL

ROVER = xrl.parse("""
    policy rover; feature gap: float32; feature wall: bool; forbid go when wall; default wait
    selector { when gap < 1.9: stop; when gap < 50: go }""")


def test_rule_text_merges_bounds_and_each_rule_of_a_tree_stands_alone():
    tree = xrl.parse("if x <= 5 { if x <= 1 { a } elif y > 0 { b } else { c } } elif x <= 9 { a } else { b }")
    assert re.findall(r"IF (.*) THEN", xrl.export(tree, "rules")) == [
        "x <= 1",
        "x > 1 AND x <= 5 AND y > 0",
        "x > 1 AND x <= 5 AND y <= 0",
        "x > 5 AND x <= 9",
        "x > 9",
    ]


def test_the_py_trees_module_needs_only_py_trees(tmp_path):
    xrl.save(ROVER, tmp_path / "rover.py")
    script = "import sys; sys.modules.update(xrl_rules=None, numpy=None); import rover;"
    script += "print(rover.Controller().tick([1.8, 0]))"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("stop\n", "")


def test_composites_are_stock_and_controllers_share_nothing():
    clients = len(py_trees.blackboard.Blackboard.clients)
    first, second = xrl.to_py_trees(ROVER), xrl.to_py_trees(ROVER)
    composites = {type(node) for node in first.root.iterate() if node.children}
    assert composites == {py_trees.composites.Selector, py_trees.composites.Sequence}
    first.observe({"gap": 0})
    second.observe({"gap": 9, "wall": False})
    py_trees.composites.Parallel(
        "both", py_trees.common.ParallelPolicy.SuccessOnAll(), [first.root, second.root]
    ).tick_once()
    assert (first.conclude(), second.conclude()) == ("stop", "go")
    assert len(py_trees.blackboard.Blackboard.clients) == clients
    with pytest.raises(ValueError, match="no value for the feature 'gap'"):
        first.tick({})


class Motor(py_trees.behaviour.Behaviour):
    def __init__(self, name, log, answer=Status.RUNNING):
        super().__init__(name)
        self.log, self.answer = log, answer

    def setup(self, **arguments):
        self.log.append(f"setup {self.name} {arguments}")

    def update(self):
        self.log.append(self.name)
        return self.answer

    def terminate(self, new_status):
        self.log.append(f"end {self.name}")


def test_a_bound_behaviour_runs_while_its_action_is_given():
    log = []
    controller = xrl.to_py_trees(ROVER, bindings={"go": Motor("drive", log), "wait": lambda: Motor("idle", log)})
    controller.setup(port=3)
    assert [controller.tick(row) for row in ([9, 0], [9, 0], [9, 1], [0, 0])] == ["go", "go", "wait", "stop"]
    assert log == [
        "setup drive {'port': 3}",
        "setup idle {'port': 3}",
        "drive",
        "drive",
        "end drive",
        "idle",
        "end idle",
    ]


@pytest.mark.parametrize(
    ("bindings", "message"),
    [({"og": None}, "the actions are"), ({"go": 3}, "py_trees behaviour"), ({"go": Motor("m", [], None)}, "no status")],
)
def test_a_bad_binding_is_named(bindings, message):
    with pytest.raises(ValueError, match=message):
        xrl.to_py_trees(ROVER, bindings=bindings).tick([9, 0])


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


def cvc5_answers(script):
    solver = cvc5.Solver(cvc5.TermManager())
    solver.setOption("incremental", "true")
    parser = cvc5.InputParser(solver)
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, script, "policy")
    output = ""
    while not (command := parser.nextCommand()).isNull():
        output += command.invoke(solver, parser.getSymbolManager())
    return output.split()


@settings(max_examples=40)
@given(writers)
def test_another_solver_reaches_the_same_verdict(writer):
    writer.arithmetic = False
    policy = xrl.parse(writer.policy(SMALL) + "\n" + writer.spec())
    (result,) = xrl.verify(policy)
    consistent = ["unsat" if result.verdict == "vacuous" else "sat"] * len(policy.spec.assumptions)
    assert cvc5_answers(xrl.export(policy, "smt2")) == [*consistent, "sat" if result.verdict == "refuted" else "unsat"]


def test_the_script_computes_in_floats():
    policy = xrl.parse("""
        feature x: float32; feature `a|b`: int in [0, 9]; if x + 1 > x { 0 } else { 1 }
        always action == 0; always x < 100 and x > 0 implies action == 0; never 0.1 * `a|b` == 0.3""")
    script = xrl.export(policy, "smt2")
    assert cvc5_answers(script) == ["sat", "unsat", "unsat"]
    assert z3.Z3_eval_smtlib2_string(z3.Context().ref(), script).split() == ["sat", "unsat", "unsat"]


def test_a_query_of_ones_own():
    terms, other = xrl.to_z3(ROVER), xrl.to_z3(ROVER)
    solver = z3.Solver()
    solver.add(terms.constraints, other.constraints)
    assert solver.check(terms.test("gap >= 1.9 and action == stop")) == z3.unsat
    assert solver.check(terms.inputs["gap"] == other.inputs["gap"], terms.action != other.action) == z3.sat
    rows = [side.observation(solver.model()) for side in (terms, other)]
    assert sorted(xrl.Runner(ROVER).act(row) for row in rows) == ["go", "wait"]
    with pytest.raises(xrl.UnsupportedError, match="floats=True"):
        terms.test("2 * gap > 1")
    exact = xrl.to_z3(ROVER, floats=True)
    assert z3.Solver().check(exact.constraints, exact.test("2 * gap > 4 and action == stop")) == z3.unsat
