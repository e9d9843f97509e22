"""The time and memory of each step that takes a whole tree, at two sizes."""

import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import skops.io
from timing import seconds, table
from trees import NARROW, WIDE, tree

import xrl_rules as xrl

FILES = {"xrl": "a.xrl", "rules": "a.txt", "btcpp": "a.xml"}


def jobs(model, folder):
    policy = xrl.from_sklearn(model)
    skops.io.dump(model, folder / "a.skops")
    yield "from_sklearn", partial(xrl.from_sklearn, model)
    yield "load .skops", partial(xrl.load, folder / "a.skops")
    for format in xrl.exporters.FORMATS:
        yield f"save {format}", partial(xrl.save, policy, folder / FILES.get(format, "other"), format)
    for format in FILES:
        yield f"load {format}", partial(xrl.load, folder / FILES[format])
    yield "simplify", partial(xrl.simplify, policy)
    yield "diff with that", partial(xrl.diff, policy, xrl.simplify(policy))


def megabytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def measured(leaves, features):
    with tempfile.TemporaryDirectory() as folder:
        found = jobs(tree(leaves, features), Path(folder))
        return {name: (seconds(job, repeats=2), megabytes(job)) for name, job in found}


if __name__ == "__main__":
    for features in (NARROW, WIDE):
        small, large = measured(5_000, features), measured(50_000, features)
        header = [f"{features} features", "5,000 leaves, s", "50,000", "5,000, peak MB", "50,000"]
        table(header, ((job, small[job][0], large[job][0], small[job][1], large[job][1]) for job in small))
