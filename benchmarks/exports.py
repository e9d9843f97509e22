"""Exported Python and C on one row, beside m2cgen's; and exported py_trees beside a plain behavior tree."""

import ctypes
import sys

import m2cgen
import numpy as np
import py_trees
from timing import each_row, table, turns
from trees import SHAPES, rows, tree

import xrl_rules as xrl
from xrl_rules.exporters.codegen.python_source import controller_class
from xrl_rules.testing.subjects.compiled import compile_library

ROWS = 2_000
LOOP = """
void loop(const double *rows, int count, int *actions) {
    %s
    for (int at = 0; at < count; at++, rows += FEATURES) { %s }
}
"""
OURS = LOOP % (
    "policy_state state; policy_start(&state, 0, 0);",
    "actions[at] = policy_tick(&state, rows, NULL).action;",
)
THEIRS = LOOP % (
    "double scores[5];",
    "score((double *)rows, scores); actions[at] = 0;"
    "for (int k = 1; k < 5; k++) if (scores[k] > scores[actions[at]]) actions[at] = k;",
)


def compared(ours, peer):
    """Microseconds a row for each, and our speed over theirs."""
    first, second = turns(ours, peer, repeats=15)
    return 1e6 * first / ROWS, 1e6 * second / ROWS, second / first


def in_python(features, leaves):
    model, data, theirs = tree(leaves, features), rows(ROWS, 1, features), {}
    exec(m2cgen.export_to_python(model), theirs)
    tick, line = controller_class(xrl.export(xrl.from_sklearn(model), "python"))().tick, [features, leaves]
    for given in (data, data.tolist()):
        assert list(map(tick, given)) == model.predict(data).tolist()
        line += compared(each_row(tick, given), each_row(theirs["score"], given))
    return line


def in_c(features, leaves):
    model, data, actions = tree(leaves, features), rows(ROWS, 1, features).astype(float), np.empty((2, ROWS), np.int32)
    sources = xrl.export(xrl.from_sklearn(model), "c") + OURS, m2cgen.export_to_c(model) + THEIRS
    loops = [compile_library(source, "-std=c99", "-O2", f"-DFEATURES={features}").loop for source in sources]
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in (data, *actions)]
    figures = compared(*(lambda at=at: loops[at](pointers[0], ROWS, pointers[1 + at]) for at in (0, 1)))
    assert actions[0].tolist() == model.predict(data).tolist()
    return features, leaves, *figures


def plain_behavior_tree(nodes, at, current):
    """A selector and a sequence a split."""
    if nodes.children_left[at] < 0:
        return py_trees.behaviours.Running("act")
    check, feature, threshold = py_trees.behaviours.Success("test"), int(nodes.feature[at]), nodes.threshold[at]
    check.update = lambda: py_trees.common.Status["SUCCESS" if current[0][feature] <= threshold else "FAILURE"]
    low, high = (plain_behavior_tree(nodes, side[at], current) for side in (nodes.children_left, nodes.children_right))
    return py_trees.composites.Selector("", False, [py_trees.composites.Sequence("", False, [check, low]), high])


def in_py_trees(features, leaves):
    model, data, current = tree(leaves, features), rows(ROWS, 2, features), [None]
    root, tick = plain_behavior_tree(model.tree_, 0, current), xrl.to_py_trees(xrl.from_sklearn(model)).tick
    assert list(map(tick, data)) == model.predict(data).tolist()

    def plain_tick(row):
        current[0] = row
        root.tick_once()

    return features, leaves, *compared(each_row(tick, data), each_row(plain_tick, data))


if __name__ == "__main__":
    sys.setrecursionlimit(100_000)  # for m2cgen
    size, peer = ["features", "leaves"], ["m2cgen", "ratio"]
    table([*size, "Python, a float32 row, µs", *peer, "a list", *peer], (in_python(*shape) for shape in SHAPES))
    table([*size, "C at -O2, µs", *peer], (in_c(*shape) for shape in SHAPES if shape[1] <= 1_000))
    table([*size, "py_trees export, µs", "plain py_trees", "ratio"], (in_py_trees(*shape) for shape in SHAPES))
