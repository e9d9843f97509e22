"""How well a policy or a teacher does in closed loop."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrl_rules.envs.mapf.episodes import Part, batches, play
from xrl_rules.envs.mapf.instances import Instances
from xrl_rules.envs.mapf.simulator import HORIZON, Simulator
from xrl_rules.errors import InputError
from xrl_rules.ir.policy import Policy
from xrl_rules.learn.mapf.actors import Actor, as_actor
from xrl_rules.learn.statistics import Estimate, Rate, aligned, estimate, rate
from xrl_rules.parallel import parallel_map, workers

RATES = ("completion", "success")
MEASURES = (*RATES, "total_reward", "flowtime", "flowtime_bound", "conflicts", "bumps")


@dataclass(frozen=True, slots=True, eq=False)
class Evaluation:
    """`episodes` has each measure as [seeds, instances]."""

    episodes: dict[str, NDArray[np.float64]]
    density: NDArray[np.float64] | None

    def __getitem__(self, measure: str) -> Estimate | Rate:
        """Seeds are averaged first: runs on one instance are not independent samples of the maps."""
        by_instance = self.episodes[measure].mean(axis=0)
        return rate(by_instance) if measure in RATES else estimate(by_instance)

    def by_density(self) -> dict[float, "Evaluation"]:
        labels = [] if self.density is None else np.unique(self.density).tolist()
        return {d: Evaluation({m: v[:, self.density == d] for m, v in self.episodes.items()}, None) for d in labels}

    def as_dict(self) -> dict[str, Any]:
        seeds, instances = self.episodes["completion"].shape
        figures: dict[str, Any] = {"instances": instances, "seeds": seeds}
        for measure in MEASURES:
            figures |= self[measure].as_dict(measure)
        groups = [{"density": density, **group.as_dict()} for density, group in self.by_density().items()]
        return figures | ({"by_density": groups} if groups else {})

    def __str__(self) -> str:
        groups = {f"density {density:g}": group for density, group in self.by_density().items()}
        groups = {**groups, "all": self} if 1 < len(groups) <= 8 else {"all": self}
        rows = [["", *groups]]
        for measure in MEASURES:
            digits = 3 if measure in RATES else 1
            rows.append([measure.replace("_", " "), *(group[measure].text(digits) for group in groups.values())])
        return aligned(rows)


@workers()
def evaluate(
    subject: Policy | Actor, instances: Instances, seeds: Iterable[int] = (0,), horizon: int = HORIZON
) -> Evaluation:
    """Play every instance once for each seed."""
    actor, seeds, parts = as_actor(subject), list(seeds), batches(instances)
    if not seeds:
        raise InputError("an evaluation needs at least one seed")

    def run(job: tuple[Part, int]) -> dict[str, Any]:
        part, seed = job
        return measured(actor, part.instances, seed, part.first, horizon)

    runs = list(parallel_map(run, list(product(parts, seeds))))
    bounds = list(parallel_map(partial(_flowtime_bound, horizon), parts))
    runs = [own | {"flowtime_bound": bounds[at // len(seeds)]} for at, own in enumerate(runs)]
    by_seed = [runs[at :: len(seeds)] for at in range(len(seeds))]
    episodes = {name: np.block([[own[name] for own in row] for row in by_seed]).astype(float) for name in MEASURES}
    return Evaluation(episodes, instances.density)


def _flowtime_bound(horizon: int, part: Part) -> Any:
    lengths = Simulator(part.instances).path_lengths()
    return np.where(lengths < 0, horizon, np.minimum(lengths, horizon)).sum(axis=1)


def measured(actor: Actor, instances: Instances, seed: int, first: int = 0, horizon: int = HORIZON) -> dict[str, Any]:
    """One run of each instance, all in one batch."""
    simulator, shape = Simulator(instances, actor.sensing), (len(instances), instances.agents)
    totals, arrivals = np.zeros((3, *shape), np.int32), np.zeros(shape, np.int32)
    for step in play(simulator, actor.act, seed, first, horizon):
        totals[:, step.active] += step.outcome
        arrivals[step.active] = np.where(step.outcome.rewards != 0, step.time + 1, arrivals[step.active])
    return {
        "completion": simulator.on_goal.mean(axis=1),
        "success": simulator.on_goal.all(axis=1),
        "flowtime": arrivals.sum(axis=1),
        **dict(zip(("total_reward", "bumps", "conflicts"), totals.sum(axis=2), strict=True)),
    }


class Paths(NamedTuple):
    """`positions` is [instances, steps + 1, agents, 2], and the requested `actions` [instances, steps, agents].

    An episode that ends early is padded with waits. `lengths` gives the steps that each took.
    """

    positions: NDArray[np.int32]
    actions: NDArray[np.int8]
    lengths: NDArray[np.int32]


def paths(
    subject: Policy | Actor, instances: Instances, seed: int = 0, horizon: int = HORIZON, first: int = 0
) -> Paths:
    """The episodes that `evaluate` measures for this seed, if the instances stand from position `first` on."""
    parts = [part._replace(first=first + part.first) for part in batches(instances)]
    made = parallel_map(partial(_paths, as_actor(subject), seed, horizon), parts)
    return Paths(*map(np.concatenate, zip(*made, strict=True)))


def _paths(actor: Actor, seed: int, horizon: int, part: Part) -> Paths:
    instances = part.instances
    simulator, lengths = Simulator(instances, actor.sensing), np.zeros(len(instances), np.int32)
    positions = np.repeat(instances.starts[:, None], horizon + 1, axis=1)
    actions = np.zeros((len(instances), horizon, instances.agents), np.int8)
    for step in play(simulator, actor.act, seed, part.first, horizon):
        actions[step.active, step.time], lengths[step.active] = step.actions, step.time + 1
        positions[:, step.time + 1] = simulator.positions
    positions[:, lengths.max() :] = simulator.positions[:, None]
    return Paths(positions, actions, lengths)
