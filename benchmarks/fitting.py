"""A tree of depth 8 on 1,000,000 path finding decisions, beside scikit-learn's. Prints a Markdown table.

scikit-learn takes one label a row. Actions drawn from the teacher's probabilities, under the entropy criterion,
aim at the same loss as ours. Each tree is judged by its splits alone: a leaf predicts the teacher's mean probabilities
over its training rows, and the cross-entropy is that of other episodes. Ratios are to scikit-learn's best time.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.tree import DecisionTreeClassifier
from timing import seconds, table

import xrl_rules as xrl
from xrl_rules import mapf
from xrl_rules.ir.nodes import Act, leaves, with_leaves
from xrl_rules.learn.mapf.dataset import generate_grid

ROWS, HELD_OUT, DEPTH, MAPS = 1_000_000, 500_000, 8, 50
DRAWS = 3


def leaf_finder(policy):
    """From observations to the numbers of their leaves."""
    numbers = tuple(range(len(leaves(policy.root))))
    root = with_leaves(policy.root, map(Act, numbers))
    runner, names = xrl.Runner(xrl.Policy(policy.features, numbers, root)), [f.name for f in mapf.FEATURES]
    return lambda rows: runner.predict(rows[:, [names.index(feature.name) for feature in policy.features]])


def cross_entropy(leaf_of, training, held_out):
    reached = leaf_of(training.observations)
    totals = np.stack([np.bincount(reached, column) for column in training.probabilities.T], axis=1) + 0.01
    chances = (totals / totals.sum(axis=1, keepdims=True))[leaf_of(held_out.observations)]
    return f"{-(held_out.probabilities * np.log(chances)).sum(axis=1).mean():.4f}"


def fitted(training, labels):
    peer = DecisionTreeClassifier(criterion="entropy", max_depth=DEPTH, random_state=0)
    return seconds(lambda: peer.fit(training.observations, labels), repeats=1), peer


def drawn(probabilities, seed):
    return (probabilities / np.random.default_rng(seed).exponential(size=probabilities.shape)).argmax(axis=1)


def rows(folder):
    dataset = mapf.record(mapf.load_teacher(), generate_grid(MAPS), folder / "dataset.npz")
    training, held_out = dataset.sample("train", ROWS), dataset.sample("test", HELD_OUT)
    assert dataset.count("train") >= ROWS
    time, peer = fitted(training, training.probabilities.argmax(axis=1))
    times, peers = zip(*(fitted(training, drawn(training.probabilities, seed)) for seed in range(DRAWS)), strict=True)
    theirs, losses, made = min(time, *times), sorted(cross_entropy(p.apply, training, held_out) for p in peers), []
    yield "scikit-learn, likeliest actions", time, "", cross_entropy(peer.apply, training, held_out)
    yield f"scikit-learn, {DRAWS} draws of actions", min(times), "", f"{losses[0]} to {losses[-1]}"
    ours = seconds(lambda: made.append(mapf.plain_tree(training, depth=DEPTH).policy), repeats=DRAWS)
    yield "`mapf.plain_tree`", ours, theirs / ours, cross_entropy(leaf_finder(made[0]), training, held_out)
    command = [sys.executable, "-m", "xrl_rules", "distill", "--plain", f"--depth={DEPTH}", "--workers=1"]
    command += ["--data", dataset.path, "-o", folder / "tree.xrl"]
    ours = seconds(lambda: subprocess.run(command, check=True, capture_output=True), repeats=DRAWS)
    loss = cross_entropy(leaf_finder(xrl.load(folder / "tree.xrl")), training, held_out)
    yield "`xrl distill --plain`, with start-up and replaying the dataset", ours, theirs / ours, loss


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        table(["depth 8, 1,000,000 rows", "seconds", "ratio", "held-out cross-entropy"], rows(Path(folder)))
