"""From a fitted tree to rules, py_trees, a picture, SMT-LIB and a verdict, through the command line.

One tree imitates a path finding network, whose decisions are outside data. Another, which needs none, imitates a
simple walker. Every result is compared with scikit-learn's own `predict`, or with a walk over the tree's arrays.
"""

import runpy
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import skops.io
import z3
from sklearn.tree import DecisionTreeClassifier

import xrl_rules as xrl

BLOCKED = {1: 115, 2: 129, 3: 121, 4: 123}  # for each move, the column that says that its cell is blocked
NEVER_BLOCKED = "never " + " or ".join(f"action == {move} and feat{at} > 0.5" for move, at in BLOCKED.items())


def walker_decisions():
    """A walker wants one move, and waits if that is blocked. A shallow tree cannot learn all of the waiting."""
    random = np.random.default_rng(0)
    rows = (random.random((5000, 245)) < 0.2).astype(np.float32)
    wanted = random.integers(1, 5, len(rows))
    rows[:, 0] = wanted
    is_blocked = rows[np.arange(len(rows)), [BLOCKED[move] for move in wanted]] > 0.5
    return rows, np.where(is_blocked, 0, wanted)


def can_move_into_a_blocked_cell(model):
    """Whether some leaf gives a move, although the splits above it let the move's cell be blocked."""
    tree = model.tree_
    pending = [(0, {})]
    for node, ceilings in pending:
        if tree.children_left[node] < 0:
            move = model.classes_[tree.value[node].argmax()]
            if move in BLOCKED and ceilings.get(BLOCKED[move], np.inf) > 0.5:
                return True
        else:
            pending.append((tree.children_left[node], ceilings | {tree.feature[node]: tree.threshold[node]}))
            pending.append((tree.children_right[node], ceilings))
    return False


@pytest.mark.parametrize(
    ("data", "depth", "verdict"),
    [("network", 4, "proved"), ("network", 8, "refuted"), ("walker", 8, "proved"), ("walker", 2, "refuted")],
)
def test_a_tree_becomes_rules_py_trees_a_picture_a_script_and_a_verdict(cli, request, data, depth, verdict):
    rows, moves = request.getfixturevalue("decisions") if data == "network" else walker_decisions()
    model = DecisionTreeClassifier(criterion="entropy", max_depth=depth, random_state=0).fit(rows, moves)
    predicted = model.predict(rows).tolist()
    assert can_move_into_a_blocked_cell(model) == (verdict == "refuted")

    skops.io.dump(model, "model.skops")
    outputs = [part for name in ("rules.txt", "tree.py", "tree.svg", "tree.smt2") for part in ("-o", name)]
    assert cli("convert", "model.skops", "-p", NEVER_BLOCKED, *outputs)[0] == 0

    rules = xrl.load("rules.txt")
    assert xrl.Runner(rules).predict(rows).tolist() == predicted

    controller = runpy.run_path("tree.py")["Controller"]()
    assert [controller.tick(row) for row in rows[:2000]] == predicted[:2000]

    labels = [text.text for text in ElementTree.parse("tree.svg").iterfind(".//{*}text")]
    assert any(f"feat{model.tree_.feature[0]} " in label for label in labels)

    context = z3.Context()
    answers = z3.Z3_eval_smtlib2_string(context.ref(), Path("tree.smt2").read_text()).split()
    assert answers == ["unsat" if verdict == "proved" else "sat"]

    status, printed, _ = cli("verify", "model.skops", "-p", NEVER_BLOCKED)
    assert printed.startswith(verdict) and status == (0 if verdict == "proved" else 1)

    (result,) = xrl.verify(rules)
    assert result.verdict == verdict and len(result.counterexample) == (verdict == "refuted")
    for tick in result.counterexample:
        assert model.predict([list(tick.inputs.values())]) == tick.action
        assert tick.inputs[f"feat{BLOCKED[tick.action]}"] > 0.5 and len(tick.notable) <= 8
