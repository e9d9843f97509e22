"""`Runner.predict` and `Runner.act`, beside scikit-learn and onnxruntime."""

import os
from functools import cache, partial
from unittest import mock

import onnxruntime
import pandas as pd
import skl2onnx
from timing import each_row, seconds, table, turns
from trees import SHAPES, rows, tree

import xrl_rules as xrl
from xrl_rules.runner import blocks

BATCH, SINGLE = 1_000_000, 20_000


@cache
def onnx_graph(features, leaves):
    return skl2onnx.to_onnx(tree(leaves, features), rows(1, 0, features), options={"zipmap": False}).SerializeToString()


def onnx(features, leaves, threads=0):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(onnx_graph(features, leaves), options)
    return lambda batch: session.run(["label"], {"X": batch})


def batch(features, leaves):
    """Each is timed on its own, as onnxruntime's threads keep the cores busy for a while after a run."""
    model, data = tree(leaves, features), rows(BATCH, 1, features)
    runner = xrl.Runner(policy := xrl.from_sklearn(model))
    frame = pd.DataFrame(data, columns=[feature.name for feature in policy.features])
    assert (runner.predict(data) == model.predict(data)).all()

    def speed(predict, given=data, repeats=9):
        return BATCH / seconds(partial(predict, given), repeats) / 1e6

    plain = speed(model.predict)
    ours, by_name = speed(runner.predict), speed(runner.predict, frame)
    with mock.patch.object(blocks, "THREADS", 1):
        alone = speed(runner.predict)
    peer, peer_alone = speed(onnx(features, leaves)), speed(onnx(features, leaves, 1))
    ratios = ours / max(plain, peer), alone / max(plain, peer_alone)
    return features, leaves, ours, by_name, plain, peer, ratios[0], alone, peer_alone, ratios[1]


def single(features, leaves):
    model, data = tree(leaves, features), rows(SINGLE, 2, features)
    act = xrl.Runner(policy := xrl.from_sklearn(model)).act
    named = [dict(zip((feature.name for feature in policy.features), row, strict=True)) for row in data.tolist()]
    assert list(map(act, data)) == list(map(act, named)) == model.predict(data).tolist()
    jobs = (act, data), (act, named), (onnx(features, leaves), data[:, None])
    times = [1e6 * time / SINGLE for time in turns(*(each_row(*job) for job in jobs))]
    return features, leaves, *times, 1e6 * seconds(each_row(model.predict, data[:500, None])) / 500, times[2] / times[0]


if __name__ == "__main__":
    print(f"{os.cpu_count()} cores; predict uses {blocks.THREADS}")
    header = ["features", "leaves", "predict, million rows/s", "a data frame", "scikit-learn", "onnxruntime", "ratio"]
    table([*header, "predict, one thread", "onnxruntime", "ratio"], (batch(*shape) for shape in SHAPES))
    header = ["features", "leaves", "act, µs", "a dict", "onnxruntime", "scikit-learn", "ratio"]
    table(header, (single(*shape) for shape in SHAPES))
