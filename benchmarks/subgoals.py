"""Mining on two tasks whose subgoals are known, and on path finding. Prints Markdown tables."""

import runpy
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from timing import table

import xrl_rules as xrl
from xrl_rules import gym, mapf, mining
from xrl_rules.learn.gym.rollouts import training_seeds
from xrl_rules.learn.mapf.dagger import masked_policy

EXAMPLES = Path(__file__).parents[1] / "examples"
TEACHER = runpy.run_path(EXAMPLES / "gym/navigator.py")["act"]
DATASETS, EPISODES, NOISE = range(10), 100, 0.1
TRUE = {"has key", "door open"}
ORDER = "never action == toggle and not has_key"


def measured(env, scorer, seed):
    data = gym.play(TEACHER, env, training_seeds(seed, EPISODES), noise=NOISE)
    start = time.process_time()
    mined = mining.mine(data, scorer=scorer)
    seconds, names = time.process_time() - start, [subgoal.name for subgoal in mined.subgoals]
    models = {"mined": mined.policy, "unpruned": mined.unpruned, **mining.baselines(mined)}
    returns = {name: gym.evaluate(model, env).returns for name, model in models.items()}
    figures = mining.summary(mined).figures
    stable = mining.stability([mined, mining.mine(data, scorer=scorer, seed=1)])
    return {
        "found": len(TRUE & set(names)) / len(TRUE),
        "kept": len(names),
        "others": sum(name not in TRUE for name in names),
        "wall": names.count("past wall"),
        **{f"{name} success": (own > 0).mean() for name, own in returns.items()},
        **{name: figures["mined"][name] / figures["unpruned"][name] for name in ("nodes", "evaluation")},
        "return": returns["mined"].mean() / returns["unpruned"].mean(),
        "proved": bool(xrl.verify(mined.policy, ORDER)),
        "subgoals stay": stable.subgoals,
        "decisions stay": stable.decisions,
        "rules": figures["mined"]["rules"],
        "seconds": seconds,
    }


def column(task, scorer):
    env = gym.Environment(f"xrl/{task}-v0")
    runs = [measured(env, scorer, seed) for seed in DATASETS]
    mean = {name: np.mean([run[name] for run in runs]) for name in runs[0]}
    return {
        "key and door found": f"{mean['found']:.0%}",
        "kept subgoals that are neither": f"{mean['others'] / mean['kept']:.0%}",
        "the same, apart from `past wall`": f"{(mean['others'] - mean['wall']) / mean['kept']:.0%}",
        **{name: f"{value:.1%}" for name, value in mean.items() if name.endswith("success")},
        **{f"{name}, pruned over unpruned": f"{mean[name]:.2f}" for name in ("nodes", "evaluation", "return")},
        "proved never to toggle without the key": f"{mean['proved']:.0%}",
        **{f"{name} with another seed": f"{mean[name]:.0%}" for name in ("subgoals stay", "decisions stay")},
        "rules": f"{mean['rules']:.0f}",
        "CPU seconds to mine": f"{mean['seconds']:.1f}",
    }


def path_finding():
    """The mined tree is that of `xrl record --size 40 --agents 8 --count 25`, and `xrl mine` with the options below."""
    from xrl_rules.learn.mapf.dataset import generate_grid

    with TemporaryDirectory() as folder:
        recorded = mapf.record(mapf.load_teacher(), generate_grid(25, [40], agents=[8]), Path(folder) / "runs.npz")
        mined = mining.mine(recorded.trajectories(100_000), scorer="jump", draw=True, rules=16)
    maps = mapf.generate(100, 40, [0, 0.1, 0.2, 0.3], 8, seed=12345)
    seen = mapf.collect(mapf.load_teacher(), maps[:20], 2000).observations
    for name, policy in {
        "mined": masked_policy(mined.policy.root),
        "distilled": xrl.load(EXAMPLES / "mapf/tree.xrl"),
    }.items():
        rows = seen[:, [[feature.name for feature in mapf.FEATURES].index(own.name) for own in policy.features]]
        same = list(map(xrl.to_py_trees(policy).tick, rows)) == xrl.Runner(policy).predict(rows).tolist()
        completion = (f"{part['completion'].mean:.3f}" for part in mapf.evaluate(policy, maps).by_density().values())
        subgoals = ", ".join(subgoal.name for subgoal in mined.subgoals) * (name == "mined")
        yield (
            name,
            str(xrl.size(policy)),
            subgoals,
            *completion,
            xrl.verify(policy)[0].verdict,
            "the same" if same else "differs",
        )


if __name__ == "__main__":
    columns = {f"{t}, {s}": column(t, s) for t in ("DoorKey", "DoorOrDetour") for s in ("jump", "encoder")}
    names = next(iter(columns.values()))
    table(["", *columns], ([name, *(own[name] for own in columns.values())] for name in names))
    table(["tree", "size", "subgoals", "density 0", "0.1", "0.2", "0.3", "`no_bump`", "in py_trees"], path_finding())
