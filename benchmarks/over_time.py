"""Proofs and ticks of behavior trees with memory. Prints Markdown tables."""

from functools import partial
from itertools import count
from pathlib import Path
from random import Random

from timing import seconds, table

import xrl_rules as xrl
from xrl_rules.ir.nodes import descendants

NAV2 = Path(__file__).parents[2] / "shared/data/bt_xml/nav2__navigate_to_pose_w_replanning_and_recovery.xml"
PLANNED = "once (succeeded(any(ComputePathToPose)) or succeeded(ValidatePath))"
NAV2_CLAIMS = {
    "it never follows a path before planning or validating one": f"always ticked(any(FollowPath)) implies {PLANNED}",
    "navigation never fails right after a recovery succeeds": "never succeeded(BackUp) and failed(NavigateRecovery)",
}
KINDS = ["sequence memory", "selector memory"] * 2 + ["sequence", "selector", "parallel"]


def mission(nodes, random, names):
    if nodes == 1:
        return f"task t{next(names)}" if random.random() < 0.8 else f"check sensor{random.randrange(20)}"
    if nodes == 2 or random.random() < 0.1:
        return (
            f"{random.choice(['invert', 'retry times=3', 'force_success'])} {{ {mission(nodes - 1, random, names)} }}"
        )
    cuts = sorted(random.sample(range(1, nodes - 1), min(random.randint(1, 4), nodes - 2)))
    sizes = (end - start for start, end in zip([0, *cuts], [*cuts, nodes - 1], strict=True))
    return f"{random.choice(KINDS)} {{ {'; '.join(mission(size, random, names) for size in sizes)} }}"


def guarded(nodes):
    """A random mission that ends in Drive, under a guard that is checked in each tick and one that memory skips."""
    body = f"force_success {{ {mission(nodes - 7, Random(nodes), count())} }}"
    return xrl.parse(f"sequence {{ check safe; sequence memory {{ check charged; task Plan; {body}; task Drive }} }}")


def decide(policy, claim, verdict):
    assert xrl.verify(policy, claim)[0].verdict == verdict


def proofs():
    claims = {
        "always ticked(Drive) implies safe": "proved",
        "always ticked(Drive) implies once succeeded(Plan)": "proved",
        "always ticked(Drive) implies charged": "refuted",
    }
    for nodes in (30, 100, 300, 1000, 3000):
        policy = guarded(nodes)
        times = (seconds(partial(decide, policy, *item), repeats=1) for item in claims.items())
        yield f"{len(list(descendants(policy.root))):,}", *times


def ticks():
    for nodes in (30, 1000):
        policy = guarded(nodes)
        seen, answers = {feature.name: True for feature in policy.features}, ["success"] * 6 + ["running", "failure"]

        def run(tick, seen=seen, answers=answers):
            random = Random(0)
            for _ in range(2000):
                tick(seen, lambda _: random.choice(answers))

        yield f"{nodes:,}", *(seconds(partial(run, way(policy).tick)) / 2e-3 for way in (xrl.Runner, xrl.to_py_trees))


def nav2():
    policy = xrl.load(NAV2, "nav2")
    for name, claim in NAV2_CLAIMS.items():
        (result,) = xrl.verify(policy, claim)
        yield name, result.verdict, seconds(partial(xrl.verify, policy, claim), repeats=1)


if __name__ == "__main__":
    table(["nodes", "a guard holds, s", "an order holds, s", "a skipped guard is refuted, s"], proofs())
    table(["nodes", "Runner.tick, µs", "py_trees export, µs"], ticks())
    if NAV2.exists():
        table(["Nav2's default tree", "verdict", "seconds"], nav2())
