"""A tree that all allies share, mined from a teacher's battles on SMAX. Run it through `make smax`.

It trains the teachers that examples/smax lacks, writes the trees there, and prints Markdown tables.
"""

from functools import partial
from pathlib import Path

import numpy as np
from battle import Battle
from timing import table

import xrl_rules as xrl
from xrl_rules import gym, mining
from xrl_rules.learn.gym.rollouts import training_seeds
from xrl_rules.learn.statistics import rate

FOLDER = Path(__file__).parents[1] / "examples/smax"
STEPS = {"3m": 600_000, "2s3z": 1_500_000}
RECORDED, JUDGED, UNSEEN, WIN = 500, training_seeds(1, 200), range(500), 1.9
SPEC = """
property nearest_is_fit: never action == attack_nearest and not (nearest_alive and nearest_in_range)
property weakest_is_fit: never action == attack_weakest and not (weakest_alive and weakest_in_range)
"""


def safe(policy):
    return xrl.repair(policy, SPEC, default="hold")


def teacher_of(scenario, env):
    if not (path := FOLDER / f"{scenario}.npz").exists():
        gym.train(env, path, steps=STEPS[scenario], discount=0.995, learning_rate=7e-4)
    return gym.load_teacher(path, env)


def tactics(played):
    """How often it shoots the weakest where that is not the nearest, and how often it retreats."""
    column = dict(zip((feature.name for feature in played.features), played.rows.T, strict=True))
    action = np.array(played.actions)[played.taken]
    choice = (column["weakest_health"] < column["nearest_health"]) & (column["weakest_in_range"] > 0)
    focus = action[choice & np.strings.startswith(action, "attack")] == "attack_weakest"
    engaged = column["attackers"] > 0
    retreats = (action[engaged & side] == "retreat" for side in (column["advantage"] < 0, column["advantage"] >= 0))
    return [f"{share.mean():.0%}" if len(share) else "" for share in (focus, *retreats)]


def rows(scenario):
    env = gym.Environment(partial(Battle, scenario))
    env.takes_64_bit_seeds = True  # Battle seeds Gymnasium's own generator
    teacher = teacher_of(scenario, env)

    def wins(policy):
        return (gym.evaluate(safe(policy), env, JUDGED).returns > WIN).mean()

    mined = mining.mine(gym.play(teacher, env, training_seeds(0, RECORDED)), terms=3, rules=32, judge=wins)
    tree = safe(mined.policy)
    xrl.save(tree, FOLDER / f"{scenario}.xrl")
    xrl.save(tree, FOLDER / f"{scenario}.svg", max_nodes=200)
    proof = ", ".join({result.verdict for result in xrl.verify(tree)})
    subgoals = ", ".join(subgoal.name for subgoal in mined.subgoals) or "none"
    for name, subject in {"random": None, "teacher": teacher, "mined tree": tree}.items():
        played = gym.play(subject, env, UNSEEN)
        about = [str(xrl.size(tree)), subgoals, proof] if subject is tree else [""] * 3
        yield scenario, name, rate(played.returns > WIN).percent().text(1), *tactics(played), *about


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    heads = [
        "map",
        "policy",
        "wins, %",
        "focus",
        "retreats if outnumbered",
        "retreats if not",
        "size",
        "subgoals",
        "proof",
    ]
    table(heads, (row for scenario in STEPS for row in rows(scenario)))
