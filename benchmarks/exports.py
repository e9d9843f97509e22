"""Exported Python and C on one row, beside m2cgen's; and the time that an export takes. All in CPU time."""

import ctypes
import sys
import time

import m2cgen
import numpy as np
from timing import table
from trees import FEATURES, rows, tree

import xrl_rules as xrl
from xrl_rules.exporters.python_modules import controller_class
from xrl_rules.testing.compiled import build

ROWS, ROUNDS = 2_000, 15
LOOP = """
void loop(const double *rows, int count, int *actions) {
    %s
    for (int at = 0; at < count; at++, rows += %d) { %s }
}
"""
OURS = LOOP % (
    "policy_state state; policy_start(&state, 0, 0);",
    FEATURES,
    "actions[at] = policy_tick(&state, rows, NULL).action;",
)
THEIRS = LOOP % (
    "double scores[5];",
    FEATURES,
    "score((double *)rows, scores); actions[at] = 0;"
    "for (int k = 1; k < 5; k++) if (scores[k] > scores[actions[at]]) actions[at] = k;",
)


def cpu_seconds(*jobs, rounds=ROUNDS):
    """The best time of each job. They take turns, so that a busy machine slows all alike."""
    times = []
    for job in jobs * rounds:
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return [min(times[at :: len(jobs)]) for at in range(len(jobs))]


def each_row(function, data):
    def job():
        for row in data:
            function(row)

    return job


def in_python(leaves):
    model, data, theirs = tree(leaves), rows(ROWS, seed=1), {}
    exec(m2cgen.export_to_python(model), theirs)
    tick = controller_class(xrl.export(xrl.from_sklearn(model), "python"))().tick
    for form, given in (("list", data.tolist()), ("float32 array", list(data))):
        assert [tick(row) for row in given] == model.predict(data).tolist()
        ours, other = cpu_seconds(each_row(tick, given), each_row(theirs["score"], given))
        yield f"Python, {form}", leaves, 1e6 * ours / ROWS, 1e6 * other / ROWS, other / ours


def in_c(leaves):
    model, data, actions = tree(leaves), rows(ROWS, seed=1).astype(float), np.empty((2, ROWS), np.int32)
    sources = xrl.export(xrl.from_sklearn(model), "c") + OURS, m2cgen.export_to_c(model) + THEIRS
    loops = [build(source, "-std=c99", "-O2").loop for source in sources]
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in (data, *actions)]
    ours, other = cpu_seconds(*(lambda at=at: loops[at](pointers[0], ROWS, pointers[1 + at]) for at in (0, 1)))
    assert actions[0].tolist() == model.predict(data).tolist()
    yield "C, -O2", leaves, 1e6 * ours / ROWS, 1e6 * other / ROWS, other / ours


def export_times(leaves):
    policy = xrl.from_sklearn(model := tree(leaves))
    jobs = [lambda format=format: xrl.export(policy, format) for format in ("python", "c")]
    return leaves, *cpu_seconds(*jobs, lambda: m2cgen.export_to_python(model), rounds=2)


if __name__ == "__main__":
    sys.setrecursionlimit(100_000)  # for m2cgen
    jobs = [*(in_python(leaves) for leaves in (16, 1_000, 50_000)), *map(in_c, (16, 1_000))]
    table(["one row", "leaves", "ours, µs", "m2cgen, µs", "our speed over theirs"], (x for job in jobs for x in job))
    table(["leaves", "export to Python, s", "to C, s", "m2cgen to Python, s"], map(export_times, (5_000, 50_000)))
