"""Completion of the shipped policies on public maps, which are read from ../shared/data. Prints Markdown tables."""

from functools import partial
from pathlib import Path

from timing import seconds, table

import xrl_rules as xrl
from xrl_rules import mapf

DATA = Path(__file__).parents[2] / "shared/data"
LISTS = {
    name: xrl.load(Path(__file__).parents[1] / f"examples/mapf/{name}.xrl") for name in ("window", "trail", "route")
}
SEEDS, HORIZON = range(10), 1024


def completion(subject, instances, horizon=256):
    result = mapf.evaluate(subject, instances, SEEDS, horizon)
    if subject in LISTS.values():
        assert result["conflicts"].mean == result["bumps"].mean == 0
    return f"{result['completion'].mean:.3f}"


def primal():
    few, crowd = (mapf.load_instances(DATA / f"primal/size40_agents{agents}.npz") for agents in (8, 64))
    sets = [few[few.density.round(2) == density] for density in (0, 0.1, 0.2, 0.3)] + [crowd[crowd.density > 0.25]]
    subjects = {"published CACTUS actor": mapf.load_teacher(DATA / "cactus/actor.npz"), "teacher": mapf.load_teacher()}
    subjects["tree"] = xrl.load(Path(__file__).parents[1] / "examples/mapf/tree.xrl")
    for name, subject in (subjects | LISTS).items():
        yield name, *(completion(subject, instances) for instances in sets)


def moving_ai():
    sets = {path.stem: mapf.load_instances(path, agents=32) for path in sorted(DATA.glob("movingai/*.scen"))}
    sets["Berlin_1_256, 1,000 agents"] = mapf.load_instances(DATA / "movingai/Berlin_1_256.map", agents=1000, count=1)
    for name, instances in sets.items():
        yield name, *(completion(subject, instances, HORIZON) for subject in (mapf.load_teacher(), *LISTS.values()))


def proof(policy):
    assert xrl.verify(policy, world="mapf")


if __name__ == "__main__":
    proofs = ((name, str(xrl.size(policy)), seconds(partial(proof, policy), 3)) for name, policy in LISTS.items())
    table(["list", "size", "both proofs, s"], proofs)
    if DATA.exists():
        table(["density", "0", "0.1", "0.2", "0.3", "0.3, 64 agents"], primal())
        table(["MovingAI", "teacher", *LISTS], moving_ai())
