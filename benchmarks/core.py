"""Proofs, the runner, conversions and start-up, each beside its peer. Prints Markdown tables."""

import subprocess
import sys
import tempfile
from fractions import Fraction
from functools import partial
from pathlib import Path

import onnxruntime
import py_trees
import skl2onnx
import z3
from timing import seconds, table
from trees import ACTIONS, rows, tree
from trees import WIDE as FEATURES

import xrl_rules as xrl

SIZES = (16, 1_000, 50_000)
PATIENCE = 60  # seconds for the peer's solver
EXAMPLE = Path(__file__).parents[1] / "examples/warehouse.xrl"
COURIER = Path(__file__).parents[2] / "shared/examples/courier.xrl"


def nested_if_proof(model, limits):
    """The usual encoding: one real a feature, one `If` a split."""
    nodes, x = model.tree_, [z3.Real(f"x{at}") for at in range(FEATURES)]
    left, right, feature, threshold = nodes.children_left, nodes.children_right, nodes.feature, nodes.threshold
    winners, actions, terms = nodes.value[:, 0].argmax(axis=1), [z3.IntVal(a) for a in range(ACTIONS)], {}
    for at in reversed(range(nodes.node_count)):
        if left[at] < 0:
            terms[at] = actions[winners[at]]
        else:
            terms[at] = z3.If(x[feature[at]] <= threshold[at], terms.pop(left[at]), terms.pop(right[at]))
    solver = z3.Solver()
    solver.add(terms[0] == 0, *(x[at] > z3.RealVal(Fraction(limit)) for at, limit in limits.items()))
    solver.set(timeout=1000 * PATIENCE)
    assert solver.check() != z3.sat


def our_proof(policy, spec):
    assert all(xrl.verify(policy, spec))


def proofs():
    for leaves in SIZES:
        model = tree(leaves)
        policy, spec = xrl.from_sklearn(model), "never action == 0 and feat0 > 0.75"
        ours = seconds(partial(our_proof, policy, spec))
        whole = seconds(lambda: our_proof(xrl.from_sklearn(model), spec))  # noqa: B023
        peer = seconds(partial(nested_if_proof, model, {0: 0.75}), repeats=3 if leaves < 10_000 else 1)
        figures = (1e3 * peer, peer / ours)
        yield leaves, 1e3 * ours, 1e3 * whole, *(figures if peer < PATIENCE else (f"over {f:,.0f}" for f in figures))


def onnx(model, data):
    graph = skl2onnx.to_onnx(model, data[:1], options={"zipmap": False})
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    return lambda batch: session.run(["label"], {"X": batch})


def each_row(act, data):
    return 1e6 * seconds(lambda: [act(row) for row in data]) / len(data)


def batches():
    data = rows(500_000, seed=1)
    for leaves in SIZES:
        model = tree(leaves)
        ways = xrl.Runner(xrl.from_sklearn(model)).predict, model.predict, onnx(model, data)
        yield leaves, *(len(data) / seconds(partial(way, data)) / 1e6 for way in ways)


def plain_behavior_tree(nodes, at, row):
    """A selector and a sequence a split."""
    if nodes.children_left[at] < 0:
        return py_trees.behaviours.Running("act")
    check, feature, threshold = py_trees.behaviours.Success("test"), int(nodes.feature[at]), nodes.threshold[at]
    check.update = lambda: py_trees.common.Status["SUCCESS" if row[0][feature] <= threshold else "FAILURE"]
    left, right = (plain_behavior_tree(nodes, side[at], row) for side in (nodes.children_left, nodes.children_right))
    return py_trees.composites.Selector("", False, [py_trees.composites.Sequence("", False, [check, left]), right])


def single_rows():
    data = rows(1_000, seed=2)
    for leaves in SIZES:
        model, current = tree(leaves), [None]
        policy, root = xrl.from_sklearn(model), plain_behavior_tree(model.tree_, 0, current)

        def plain_tick(row, root=root, current=current):
            current[0] = row
            root.tick_once()

        one_row_batches = data[:, None]
        yield (
            leaves,
            each_row(xrl.Runner(policy).act, data),
            each_row(onnx(model, data), one_row_batches),
            each_row(model.predict, one_row_batches),
            each_row(xrl.to_py_trees(policy).tick, data),
            each_row(plain_tick, data),
        )


def conversions():
    columns = []
    for leaves in (1_000, 5_000, 50_000):
        model = tree(leaves)
        policy = xrl.from_sklearn(model)
        smaller = xrl.simplify(policy)
        jobs = {"from_sklearn": partial(xrl.from_sklearn, model)}
        jobs |= {f"export {name}": partial(xrl.export, policy, name) for name in xrl.exporters.FORMATS}
        jobs |= {f"parse {name}": partial(xrl.parse, xrl.export(policy, name)) for name in ("xrl", "rules")}
        jobs |= {"simplify": partial(xrl.simplify, policy), "diff with that": partial(xrl.diff, policy, smaller)}
        columns.append([seconds(job, repeats=1) for job in jobs.values()])
    return zip(jobs, *columns, strict=True)


def commands():
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "rows.csv")
        data.write_text("x,y\n" + "".join(f"{x:.4f},{y:.4f}\n" for x, y in rows(1_000, seed=3)[:, :2]) * 1_000)
        Path(folder, "rules.txt").write_text("IF x > 0.5 AND y > 0.5 THEN action = 1. ELSE action = 0.")
        lines = {"--help": ["--help"], "rules warehouse.xrl": ["rules", EXAMPLE]}
        lines |= {f"verify {path.name}": ["verify", path] for path in (EXAMPLE, COURIER) if path.exists()}
        lines["run, a million CSV rows"] = ["run", Path(folder, "rules.txt"), data]
        for name, arguments in lines.items():
            command = [Path(sys.executable).with_name("xrl"), *arguments]
            yield f"xrl {name}", seconds(partial(subprocess.run, command, capture_output=True))


if __name__ == "__main__":
    table(["leaves", "verify, ms", "with from_sklearn, ms", "nested If in Z3, ms", "ratio to verify"], proofs())
    table(["leaves", "predict, million rows/s", "scikit-learn", "onnxruntime"], batches())
    table(["leaves", "act, µs", "onnxruntime", "scikit-learn", "py_trees export", "plain py_trees"], single_rows())
    table(["seconds", "1,000 leaves", "5,000", "50,000"], conversions())
    table(["command", "seconds"], commands())
