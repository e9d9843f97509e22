"""The second paper's Table 1 and Figure 3. Prints Markdown tables, and draws docs/pictures/coverage.png.

`python benchmarks/atari.py --mine` first mines the trees in examples/atari again, and draws each example.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from timing import table

import xrl_rules as xrl
from xrl_rules import gym, mining
from xrl_rules.learn.gym.rollouts import training_seeds
from xrl_rules.learn.mining.baselines import cloned_network, converted_tree, flat_tree
from xrl_rules.learn.mining.measures import COVERAGE_FLOOR, compute_coverage, node_count, taken_probabilities
from xrl_rules.learn.statistics import estimate

ROOT = Path(__file__).parents[1]
UNSEEN, RECORDED, COVERED, TERMS, RULES = range(30), 25, 20, 3, 64
NOISY = {"Pong": (40, 0.2), "Breakout": (100, 0.2)}  # games, and the share of random actions
PAPER = {  # its DQN, and its tree
    "Pong": (17.9, 18.9),
    "Freeway": (29.1, 30.0),
    "Breakout": (386.2, 381.5),
    "SpaceInvaders": (1911, 1887),
    "Bowling": (41.2, 40.7),
    "Boxing": (74.8, 70.9),
}


def coverage(model, games):
    """With the interval of the games' own coverages."""
    right = taken_probabilities(model, games)
    each = [
        compute_coverage(right[games.episode == at], games.only(np.arange(len(games)) == at))[1]
        for at in range(len(games))
    ]
    return estimate(each)._replace(mean=compute_coverage(right, games).coverage)


def measured(game):
    env, stem = gym.Environment(f"xrl/{game}-v0"), ROOT / "examples/atari" / game.lower()
    teacher = gym.load_teacher(f"{stem}.npz", env)
    count, noise = NOISY.get(game, (RECORDED, 0.0))
    recorded = gym.play(teacher, env, training_seeds(0, count), noise=noise)
    if "--mine" in sys.argv:
        segments = "rewards" if game in ("Pong", "Freeway", "Bowling") else "episodes"
        xrl.save(mining.mine(recorded, terms=TERMS, rules=RULES, segments=segments).policy, f"{stem}_mined.xrl")
        for name in (stem, f"{stem}_mined"):
            xrl.save(xrl.load(f"{name}.xrl"), f"{name}.svg", max_nodes=200)
    mined = xrl.load(f"{stem}_mined.xrl")
    models = {
        "distilled": xrl.load(f"{stem}.xrl"),
        "mined": mined,
        "flat tree": flat_tree(recorded, xrl.size(mined).conditions),
        "converted tree": converted_tree(recorded, node_count(mined.root)),
        "cloned network": cloned_network(recorded),
    }
    played = {
        name: gym.play(model, env, UNSEEN) for name, model in ({"random": None, "teacher": teacher} | models).items()
    }
    scores = {name: estimate(games.returns) for name, games in played.items()}
    unseen = played["teacher"].only(np.arange(len(UNSEEN)) < COVERED)
    sizes = {name: xrl.size(model).rules for name, model in models.items() if isinstance(model, xrl.Policy)}
    print(game, scores, file=sys.stderr)
    return scores, sizes, {name: coverage(model, unseen) for name, model in models.items()}


def score_rows(results):
    for name in results["Pong"][0]:
        cells = (s[name].text(1) + (f" ({sizes[name]})" if name in sizes else "") for s, sizes, _ in results.values())
        yield name, *cells
    for name in ("distilled", "mined"):
        gains = (
            (s[name].mean - s["random"].mean) / (s["teacher"].mean - s["random"].mean) for s, _, _ in results.values()
        )
        yield f"share of the gain, {name}", *(f"{gain:.0%}" for gain in gains)
    for at, name in enumerate(("the paper's DQN", "the paper's tree")):
        yield name, *(f"{PAPER[game][at]:,}" for game in results)


def draw(results, path):
    figure, names = Figure(figsize=(10, 3.6), layout="constrained"), list(results["Pong"][2])
    axes = figure.subplots()
    for at, name in enumerate(names):
        means, margins = zip(*(own[name] for _, _, own in results.values()), strict=True)
        axes.bar(np.arange(len(results)) + (at - 2) * 0.16, means, 0.16, yerr=margins, label=name)
    axes.axhline(COVERAGE_FLOOR, color="black", linestyle=":", label="always wrong")
    axes.set(xticks=range(len(results)), xticklabels=list(results), ylabel="coverage", ylim=(0, 1))
    figure.legend(loc="outside upper center", ncols=6)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    results = {game: measured(game) for game in PAPER}
    table(["score (rules)", *results], score_rows(results))
    table(
        ["coverage", *results],
        ([name, *(own[name].text(2) for *_, own in results.values())] for name in results["Pong"][2]),
    )
    draw(results, ROOT / "docs/pictures/coverage.png")
