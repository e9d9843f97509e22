"""How well a path finding policy or teacher does in closed loop, and the paths that its agents take."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrl_rules.envs.mapf.episodes import InstanceBatch, play, play_episodes, split_into_batches
from xrl_rules.envs.mapf.instances import Instances
from xrl_rules.envs.mapf.simulator import HORIZON, Simulator
from xrl_rules.errors import InputError
from xrl_rules.ir.policy import Policy
from xrl_rules.learn.mapf.actors import Actor, as_actor
from xrl_rules.learn.statistics import Estimate, Rate, estimate, format_table, rate
from xrl_rules.parallel import parallel_map, workers

RATES = ("completion", "success")
MEASURES = (*RATES, "total_reward", "flowtime", "flowtime_bound", "conflicts", "bumps")
MAX_DENSITY_COLUMNS = 8  # in the printed table


@dataclass(frozen=True, slots=True, eq=False)
class MapfEvaluation:
    """The measures of path finding episodes. `result["completion"]` gives one mean with its 95% interval.

    `episodes` has each measure of every episode, as [seeds, instances]. `density` has the instances' labels, if they
    have any. `str` gives a table of all the means.
    """

    episodes: dict[str, NDArray[np.float64]]
    density: NDArray[np.float64] | None

    def __getitem__(self, measure: str) -> Estimate | Rate:
        """Return the mean of a measure over the instances, with its 95% interval."""
        by_instance = self.episodes[measure].mean(axis=0)  # runs on one instance are not independent samples of maps
        return rate(by_instance) if measure in RATES else estimate(by_instance)

    def by_density(self) -> dict[float, "MapfEvaluation"]:
        """Return a separate evaluation for each density of walls. It is empty if the instances have no such labels."""
        if self.density is None:
            return {}
        groups = {}
        for density in np.unique(self.density).tolist():
            episodes = {measure: values[:, self.density == density] for measure, values in self.episodes.items()}
            groups[density] = MapfEvaluation(episodes, density=None)
        return groups

    def as_dict(self) -> dict[str, Any]:
        """Return the means and their intervals as plain numbers by name, as `xrl evaluate --json` prints them."""
        seeds, instances = self.episodes["completion"].shape
        figures: dict[str, Any] = {"instances": instances, "seeds": seeds}
        for measure in MEASURES:
            figures |= self[measure].as_dict(measure)
        if groups := self.by_density():
            figures["by_density"] = [{"density": density, **group.as_dict()} for density, group in groups.items()]
        return figures

    def __str__(self) -> str:
        groups = self.by_density()
        columns = {}
        if 1 < len(groups) <= MAX_DENSITY_COLUMNS:
            columns = {f"density {density:g}": group for density, group in groups.items()}
        columns["all"] = self
        rows = [["", *columns]]
        for measure in MEASURES:
            digits = 3 if measure in RATES else 1
            rows.append([measure.replace("_", " "), *(column[measure].text(digits) for column in columns.values())])
        return format_table(rows)


@workers()
def evaluate(
    subject: Policy | Actor, instances: Instances, seeds: Iterable[int] = (0,), horizon: int = HORIZON
) -> MapfEvaluation:
    """Play every instance once for each seed, for at most `horizon` steps, with a policy or a teacher.

    The result gives these measures by name, each as a mean with its 95% interval:

    - `completion` is the share of agents on their goals at the end, and `success` that of episodes in which all are.
    - `total_reward`, `conflicts` and `bumps` are summed over the agents and steps of an episode.
    - `flowtime` is the sum of the agents' times of last arrival. `flowtime_bound` is the same with shortest paths.

    Raises `InputError` if there are no seeds, or if the policy does not fit the game.

    >>> import xrl_rules as xrl
    >>> from xrl_rules import mapf
    >>> instances = mapf.generate(count=3, size=8, density=0.0, agents=2)
    >>> result = mapf.evaluate(xrl.load("examples/mapf/tree.xrl"), instances, seeds=range(2))
    >>> result["completion"].mean, result["bumps"].mean
    (1.0, 0.0)
    """
    actor = as_actor(subject)
    seeds = list(seeds)
    if not seeds:
        raise InputError("an evaluation needs at least one seed")
    batches = split_into_batches(instances)

    def run(job: tuple[InstanceBatch, int]) -> dict[str, Any]:
        batch, seed = job
        return measure_batch(actor, batch, seed, horizon)

    runs = list(parallel_map(run, list(product(batches, seeds))))
    bounds = list(parallel_map(partial(_flowtime_bounds, horizon=horizon), batches))
    for index, measures in enumerate(runs):
        measures["flowtime_bound"] = bounds[index // len(seeds)]
    runs_by_seed = [runs[index :: len(seeds)] for index in range(len(seeds))]
    episodes = {}
    for name in MEASURES:
        blocks = [[measures[name] for measures in seed_runs] for seed_runs in runs_by_seed]
        episodes[name] = np.block(blocks).astype(float)
    return MapfEvaluation(episodes, instances.density)


def _flowtime_bounds(batch: InstanceBatch, horizon: int) -> Any:
    """Return each instance's flowtime if all its agents could take shortest paths, which no policy can beat."""
    lengths = Simulator(batch.instances).path_lengths()
    return np.where(lengths < 0, horizon, np.minimum(lengths, horizon)).sum(axis=1)


def measure_batch(actor: Actor, batch: InstanceBatch, seed: int, horizon: int = HORIZON) -> dict[str, Any]:
    """Play each instance of a batch once. Return each measure but `flowtime_bound`, with a value for each instance."""
    simulator = Simulator(batch.instances, actor.sensing)
    shape = (len(batch.instances), batch.instances.agents)
    outcome_totals = np.zeros((3, *shape), np.int32)
    arrival_times = np.zeros(shape, np.int32)
    for step in play(simulator, actor.act, seed, batch.first, horizon):
        outcome_totals[:, step.active] += step.outcome
        not_resting = step.outcome.rewards != 0  # only staying on the goal gives a reward of 0
        arrival_times[step.active] = np.where(not_resting, step.time + 1, arrival_times[step.active])
    total_reward, bumps, conflicts = outcome_totals.sum(axis=2)
    return {
        "completion": simulator.on_goal.mean(axis=1),
        "success": simulator.on_goal.all(axis=1),
        "flowtime": arrival_times.sum(axis=1),
        "total_reward": total_reward,
        "bumps": bumps,
        "conflicts": conflicts,
    }


class Paths(NamedTuple):
    """Where every agent stood at each time, and which actions it asked for.

    `positions` is [instances, steps + 1, agents, 2], and `actions` is [instances, steps, agents]. An episode that ends
    early is padded with waits, and `lengths` gives the steps that each episode really took.
    """

    positions: NDArray[np.int32]
    actions: NDArray[np.int8]
    lengths: NDArray[np.int32]


def paths(
    subject: Policy | Actor, instances: Instances, seed: int = 0, horizon: int = HORIZON, first: int = 0
) -> Paths:
    """Play each instance once, and return the agents' `positions` and `actions` and the episodes' `lengths`.

    These are the episodes that `evaluate` measures for the same seed. If the instances are a slice of the set that was
    evaluated, `first` is the position at which that slice starts.

    >>> import xrl_rules as xrl
    >>> from xrl_rules import mapf
    >>> corridor = mapf.make_instances([[0, 0, 0]], starts=[(0, 0)], goals=[(0, 2)])
    >>> played = mapf.paths(xrl.parse("east"), corridor, horizon=3)
    >>> played.positions[0, :, 0].tolist(), played.lengths.tolist()
    ([[0, 0], [0, 1], [0, 2], [0, 2]], [2])
    """
    job = partial(_batch_paths, actor=as_actor(subject), seed=seed, horizon=horizon)
    paths_by_batch = parallel_map(job, split_into_batches(instances, first))
    return Paths(*(np.concatenate(field) for field in zip(*paths_by_batch, strict=True)))


def _batch_paths(batch: InstanceBatch, *, actor: Actor, seed: int, horizon: int) -> Paths:
    episodes = play_episodes(batch, actor.act, sensing=actor.sensing, seed=seed, horizon=horizon)
    padding = (0, horizon - episodes.actions.shape[1])
    actions = np.pad(episodes.actions, [(0, 0), padding, (0, 0)]).astype(np.int8)
    return Paths(episodes.positions(horizon), actions, episodes.lengths)
