"""Tables 1 to 5 and Figure 2 of Lahire's paper, with the shipped teacher. Prints Markdown.

Usage: python benchmarks/paper.py [FOLDER [MAPS]], with the paper's 1000 maps for each combination by default.
"""

import resource
import sys
import time
from pathlib import Path

import numpy as np
from timing import table

import xrl_rules as xrl
from xrl_rules import mapf
from xrl_rules.learn.mapf.dataset import generate_grid
from xrl_rules.learn.mapf.decisions import Decisions, concatenate_decisions
from xrl_rules.learn.plots import save_importance

ROWS = 1_000_000
SAFE_TREE = Path(__file__).parents[1] / "examples/mapf/tree.xrl"
# The paper's own figures: precision, recall and F1; then completion and total reward.
REPORT = {"north": ".87 .78 .82", "south": ".76 .78 .77", "west": ".81 .86 .83", "east": ".81 .83 .82"}
BY_DEPTH = {4: (0.81, 0.885, -551), 5: (0.82, 0.904, -507), 6: (0.84, 0.894, -537), 7: (0.85, 0.898, -534)}
BY_DEPTH[8] = BY_DEPTH[7]
NETWORK = {(40, 0): (0.921, -473), (40, 0.1): (0.267, -1866), (40, 0.2): (0.073, -2257), (40, 0.3): (0.033, -2331)}
NETWORK |= {(10, 0): (0.627, -1194), (80, 0): (0.940, -623)}
TREE = {(40, 0): (0.885, -551), (40, 0.1): (0.221, -1956), (40, 0.2): (0.081, -2241), (40, 0.3): (0.040, -2322)}
TREE |= {(10, 0): (0.627, -1212), (80, 0): (0.952, -624)}


def first_steps(dataset, split):
    """One decision for each agent of each episode."""
    parts = []
    for episodes in dataset.episodes(split):
        for _, simulator in episodes.replay():
            labels = episodes.probabilities[simulator.active, 0].reshape(-1, len(mapf.ACTIONS))
            parts.append(Decisions(simulator.observe().copy(), labels.astype(np.float32)))
            break
    return concatenate_decisions(parts)


def main(folder=Path("xrl-paper"), maps=1000):
    started, teacher, safe = time.perf_counter(), mapf.load_teacher(), xrl.load(SAFE_TREE)
    folder.mkdir(exist_ok=True)
    dataset = mapf.record(teacher, generate_grid(maps), folder / "dataset.npz")
    megabytes, recorded = dataset.path.stat().st_size / 1e6, time.perf_counter() - started
    print(f"{36 * maps:,} episodes, {dataset.count():,} decisions, {megabytes:,.0f} MB, in {recorded:.0f} s")

    fitted, held_out = {}, {}
    for name, take in (("first steps", first_steps), ("trajectories", lambda data, split: data.sample(split, ROWS))):
        decisions = take(dataset, "train")
        fitted[name] = {depth: mapf.plain_tree(decisions, depth=depth) for depth in BY_DEPTH}
        del decisions
        decisions = take(dataset, "test")
        held_out[name] = {depth: mapf.fidelity(tree.policy, decisions) for depth, tree in fitted[name].items()}
        del decisions
    trees = {depth: tree.policy for depth, tree in fitted["trajectories"].items()}
    xrl.save(trees[4], folder / "rules.txt")
    save_importance(folder / "importance.png", fitted["trajectories"][4].importance)

    def played(subject, size, density):
        result = mapf.evaluate(subject, mapf.generate(maps, size, density, 8, seed=[2027, size]))
        return f"{result['completion'].text(3)}, {result['total_reward'].mean:,.0f}"

    def theirs(completion, reward):
        return f"{completion:.3f}, {reward:,}"

    def scores(name, action):
        precision, recall, f1, support = held_out[name][4].actions[action]
        return f"{precision:.2f} {recall:.2f} {f1:.2f} ({support:,})"

    def comparison(title, settings, label):
        print(f"\n{title}")
        header = [label, "paper's network", "teacher", "paper's tree", "plain tree", "safe tree"]
        rows = (
            (
                f"{key[label == 'density']}",
                theirs(*NETWORK[key]),
                played(teacher, *key),
                theirs(*TREE[key]),
                played(trees[4], *key),
                played(safe, *key),
            )
            for key in settings
        )
        table(header, rows)

    print("\nTable 1: precision, recall and F1 at depth 4, with support")
    rows = ((a, REPORT.get(a, "").replace(".", "0."), *(scores(name, a) for name in fitted)) for a in mapf.ACTIONS)
    table(["action", "paper", *fitted], rows)
    print("\nTable 3: by depth, at size 40 without obstacles")
    header = ["depth", "paper's accuracy", "on first steps", "on trajectories", "paper's tree", "plain tree"]
    rows = (
        (
            str(depth),
            f"{accuracy:.2f}",
            *(f"{held_out[name][depth].accuracy:.2f}" for name in fitted),
            theirs(*result),
            played(trees[depth], 40, 0),
            played(fitted["first steps"][depth].policy, 40, 0),
        )
        for depth, (accuracy, *result) in BY_DEPTH.items()
    )
    table([*header, "fitted to first steps"], rows)
    comparison("Table 4: by density, at size 40", [(40, density) for density in (0, 0.1, 0.2, 0.3)], "density")
    comparison("Tables 2 and 5: by size, without obstacles", [(size, 0) for size in (10, 40, 80)], "size")
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(
        f"\nFigure 2 is {folder / 'importance.png'}. In all: {time.perf_counter() - started:.0f} s, {gigabytes:.1f} GB"
    )


if __name__ == "__main__":
    main(*(convert(argument) for convert, argument in zip((Path, int), sys.argv[1:], strict=False)))
