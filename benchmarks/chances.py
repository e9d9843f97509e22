"""Finite worlds: the small cases as commands, chances beside Storm in its sound mode, and ten million states."""

import resource
import subprocess
import sys
from pathlib import Path

from finite_worlds import pursuit, queues, walk
from timing import seconds, table, turns

import xrl_rules as xrl

sys.path.append(str(Path(__file__).parents[1] / "tests"))
WORLDS = Path(__file__).parents[1] / "tests/data/worlds"


def chance(case):
    return xrl.verify(xrl.parse(case.policy), world=case.world, timeout=600)[0].chance


def small_cases():
    for name in ("taxi", "cruise", "twins", "lake"):
        policy = WORLDS / f"{name}.xrl"
        world = WORLDS / f"{name}_world.xrl"
        command = [sys.executable, "-m", "xrl_rules", "verify", policy, "--world", world]
        in_python = seconds(lambda policy=policy, world=world: xrl.verify(xrl.load(policy), world=world))
        yield name, seconds(lambda command=command: subprocess.run(command, capture_output=True)), in_python


def beside_storm(case):
    from oracles.storm import storm_chance

    answers = {}
    ours, storm = turns(
        lambda: answers.update(ours=chance(case)),
        lambda: answers.update(storm=storm_chance(case.prism, case.formula)),
        repeats=3,
    )
    low, high = answers["ours"]
    value, states = answers["storm"]
    assert low * (1 - 1e-6) <= value <= high * (1 + 1e-6), answers
    return case.name, states, f"{low:.7g}", f"{high - low:.0e}", ours, storm, storm / ours


def ten_million():
    """It runs in a process of its own, so that the peak memory is that of this job."""
    case = walk(3163)
    answer = []
    took = seconds(lambda: answer.extend(chance(case)), repeats=1)
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    row = case.name, 3163**2, f"{answer[0]:.7g}", f"{answer[1] - answer[0]:.0e}", took, gigabytes
    table(["world", "states", "chance", "width of the bounds", "seconds", "peak GB"], [row])


if __name__ == "__main__":
    if sys.argv[1:] == ["large"]:
        ten_million()
    else:
        table(["case", "xrl verify, s", "xrl.verify, s"], small_cases())
        header = ["world", "states", "chance", "width of the bounds", "xrl-rules, s", "Storm, s", "ratio"]
        table(header, map(beside_storm, [walk(1000), pursuit(32), queues(100)]))
        subprocess.run([sys.executable, __file__, "large"], check=True)
