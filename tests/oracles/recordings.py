"""Replay recordings of BehaviorTree.CPP on any executor. data/btcpp/README.md has their format."""

import gzip
import json
from functools import cache
from pathlib import Path

import xrl_rules as xrl
from xrl_rules.exporters.codegen.python_source import controller_class
from xrl_rules.testing import CompiledC

DATA = Path(__file__).parents[1] / "data/btcpp"
OUTCOMES = {"S": "success", "F": "failure", "R": "running"}


@cache
def recordings(name):
    with gzip.open(DATA / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def loaded(record, path):
    """The policy, or None if it is refused."""
    path.write_text(record["xml"], encoding="utf-8")
    try:
        policy = xrl.load(path, record["family"], constants=record.get("constants"))
        xrl.Runner(policy)
    except xrl.XrlError:
        return None
    return policy


def scripted(outcomes):
    """Each task's answers call by call. The last repeats."""
    left = {name: list(letters) for name, letters in outcomes.items()}

    def answer(name):
        letters = left.get(name, "S")
        return OUTCOMES[letters.pop(0) if len(letters) > 1 else letters[0]]

    return answer


class Running:
    """The runner, with the interface of the exports."""

    def __init__(self, policy):
        self.runner = xrl.Runner(policy)
        self.blackboard = self.runner.blackboard

    def tick(self, observation, **callbacks):
        self.status = self.runner.tick(observation, **callbacks).status


EXECUTORS = {
    "runner": Running,
    "python": lambda policy: controller_class(xrl.export(policy, "python"))(),
    "py_trees": xrl.to_py_trees,
    "c": lambda policy: CompiledC(policy, flags=("-O0",)),
}


def agrees(real, executor, key, record):
    """Values agree whatever their types. C has no texts, so there "(other)" is any that is no member of the key."""
    ours = executor.blackboard.get(key)
    if real is None or ours is None:
        return real is ours
    if isinstance(executor, CompiledC) and str(ours).startswith("("):
        return real not in next(feature.members for feature in executor.policy.features if feature.name == key)
    numbers = {"true": 1, "false": 0, **record["constants"]}
    return real == ours or float(numbers.get(real, real)) == float(numbers.get(ours, ours))


def replay(record, executor):
    """Assert that each tick does what it did in the library."""
    answer, blackboard = scripted(record["outcomes"]), {}
    for real in record["ticks"]:
        ticked, halted, expired = [], [], list(real.get("expired", ()))

        def task(name, ticked=ticked):
            ticked.append(name)
            return answer(name)

        def timer(name, expired=expired):
            return name in expired and not expired.remove(name)  # at a second look it has been started again

        try:
            executor.tick(real.get("writes", {}), tasks=task, halts=halted.append, timers=timer)
        except (xrl.InputError, ValueError):  # a key is unset that no proof takes to be
            assert real["status"] == "throws"
            return
        assert (ticked, executor.status) == (real["ticked"], real["status"].replace("throws", "error"))
        if real["status"] == "throws":
            return
        before = real.get("halted_before", [])
        assert (sorted(halted[: len(before)]), halted[len(before) :]) == (sorted(before), real["halted"])
        blackboard = real.get("blackboard", blackboard | real.get("writes", {}))
        for key in record.get("keys", {}).get("tree", ()):
            assert agrees(blackboard.get(key), executor, key, record), key
