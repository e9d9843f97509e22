"""Datasets of path finding episodes: recording them to a file, and reading them back.

A file holds maps, actions and probabilities, in batches. It has no observations: the simulator gives those back.
"""

import math
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from xrl_rules.envs.mapf.episodes import Episodes, InstanceBatch, play_episodes, split_into_batches
from xrl_rules.envs.mapf.instances import Instances, generate, make_instances
from xrl_rules.envs.mapf.sensors import ACTIONS, DISTANCE, FEATURE_COUNT, FEATURES
from xrl_rules.errors import InputError
from xrl_rules.files import AnyPath, atomic_write
from xrl_rules.ir.policy import Policy
from xrl_rules.learn.data.trajectories import Trajectories, concatenate_trajectories
from xrl_rules.learn.mapf.actors import Actor, as_actor
from xrl_rules.learn.mapf.decisions import Decisions, concatenate_decisions
from xrl_rules.learn.mapf.teacher import Teacher
from xrl_rules.learn.models.mlp import sample
from xrl_rules.parallel import parallel_map
from xrl_rules.tables.arrays import open_arrays, require_version

FORMAT_VERSION = 1
TEST_SHARE = 0.2
MAPS_AT_ONCE = 1000
RESTING_STEPS = 6  # an agent's trajectory ends this long after its last step off the goal

# The paper's grid of map sizes, densities of walls, and numbers of agents.
SIZES = (10, 40, 80)
DENSITIES = (0.0, 0.1, 0.2, 0.3)
AGENTS = (4, 8, 16)

_BATCH_ARRAYS = ("obstacles", "starts", "goals", "test", "lengths", "actions", "probabilities")

Split = Literal["train", "test", "all"]


def generate_grid(
    count: int,
    sizes: Sequence[int] = SIZES,
    densities: Sequence[float] = DENSITIES,
    agents: Sequence[int] = AGENTS,
    seed: int = 0,
) -> Iterator[Instances]:
    """Generate `count` instances for each combination of size, density and number of agents, one set at a time."""
    set_sizes = [min(MAPS_AT_ONCE, count - start) for start in range(0, count, MAPS_AT_ONCE)]
    for index, (size, density, agent_count, set_size) in enumerate(product(sizes, densities, agents, set_sizes)):
        yield generate(set_size, size, density, agent_count, seed=[seed, index])


def record(
    subject: Policy | Actor,
    instances: Instances | Iterable[Instances],
    path: AnyPath,
    seed: int = 0,
    progress: Callable[[int], object] = lambda _: None,
) -> "Dataset":
    """Play each instance once with a policy or a teacher, write the episodes to an `.npz` file, and return the dataset.

    `instances` is one set or several, and a fifth of each set is marked for testing. Episodes are written a batch at a
    time, and `progress` is then called with the number of episodes so far.

    >>> from xrl_rules import mapf
    >>> instances = mapf.generate(count=5, size=8, density=0.1, agents=2)
    >>> dataset = mapf.record(mapf.load_teacher(), instances, "dataset.npz")
    >>> [len(batch.instances) for batch in dataset.episodes("train")]
    [4]
    """
    instance_sets = [instances] if isinstance(instances, Instances) else instances
    record_batch = partial(_record_batch, as_actor(subject), seed)
    decision_counts = []  # for training and for testing, in each batch
    episode_count = 0
    with atomic_write(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as output:
        for number, arrays in enumerate(parallel_map(record_batch, _plan_batches(instance_sets, seed))):
            _write_arrays(output, {f"{number}/{name}": array for name, array in arrays.items()})
            agents = arrays["starts"].shape[1]
            decisions = arrays["lengths"] * agents
            is_test = arrays["test"]
            decision_counts.append([decisions[~is_test].sum(), decisions[is_test].sum()])
            episode_count += len(decisions)
            progress(episode_count)
        counts = np.array(decision_counts, np.int64).reshape(-1, 2)
        _write_arrays(output, {"dataset_version": FORMAT_VERSION, "decisions": counts})
    return Dataset(path)


def _plan_batches(instance_sets: Iterable[Instances], seed: int) -> Iterator[tuple[InstanceBatch, NDArray[np.bool_]]]:
    """Yield each batch of instances, with a flag for each of its episodes that is held out for testing."""
    random = np.random.default_rng(seed)
    streams_used = 0  # every agent of the dataset has a random stream of its own
    for instances in instance_sets:
        is_test = random.permutation(len(instances)) < round(TEST_SHARE * len(instances))
        first = math.ceil(streams_used / instances.agents)
        for batch in split_into_batches(instances, first):
            start = batch.first - first
            yield batch, is_test[start : start + len(batch.instances)]
        streams_used = (first + len(instances)) * instances.agents


def _record_batch(actor: Actor, seed: int, job: tuple[InstanceBatch, NDArray[np.bool_]]) -> dict[str, Any]:
    """Play one batch, and return the arrays that the file holds for it."""
    batch, is_test = job
    instances = batch.instances
    probabilities_by_time = []

    def act_and_record(observations: NDArray[np.float32], draws: NDArray[np.int64]) -> Any:
        probabilities = actor.probabilities(observations)
        probabilities_by_time.append(probabilities.astype(np.float16))
        if isinstance(actor, Teacher):
            return sample(probabilities, draws)  # as its `act` would, without running the network again
        return actor.act(observations, draws)

    episodes = play_episodes(batch, act_and_record, sensing=actor.sensing, seed=seed)
    padded = np.zeros((*episodes.actions.shape, len(ACTIONS)), np.float16)
    for time, probabilities in enumerate(probabilities_by_time):
        padded[episodes.lengths > time, time] = probabilities.reshape(-1, instances.agents, len(ACTIONS))

    arrays: dict[str, Any] = {"obstacles": instances.obstacles, "starts": instances.starts, "goals": instances.goals}
    if instances.density is not None:
        arrays["density"] = instances.density
    return arrays | {"lengths": episodes.lengths, "actions": episodes.actions, "probabilities": padded, "test": is_test}


def _write_arrays(output: zipfile.ZipFile, arrays: Mapping[str, Any]) -> None:
    for name, array in arrays.items():
        with output.open(f"{name}.npy", "w", force_zip64=True) as member:
            np.save(member, array, allow_pickle=False)


@dataclass(frozen=True, slots=True, eq=False)
class RecordedEpisodes(Episodes):
    """Episodes with the `probabilities` that each action was drawn from, as [instances, steps, agents, actions]."""

    probabilities: NDArray[Any]

    def select(self, which: Any) -> "RecordedEpisodes":
        """Return the episodes that a slice or a mask picks."""
        return RecordedEpisodes(
            self.instances[which], self.lengths[which], self.actions[which], self.probabilities[which]
        )


def is_dataset(path: Path) -> bool:
    """Whether the file is a dataset of path finding episodes, as `record` writes them."""
    if not zipfile.is_zipfile(path):
        return False
    with open_arrays(path) as arrays:
        return "dataset_version" in arrays


class Dataset:
    """A file of recorded path finding episodes, which is read a batch at a time as it is needed.

    A `split` is "train", "test" or "all". Raises `InputError` if the file is not a dataset, or is of a later format.

    >>> from xrl_rules import mapf
    >>> _ = mapf.record(mapf.load_teacher(), mapf.generate(count=5, size=8, density=0.1, agents=2), "dataset.npz")
    >>> dataset = mapf.Dataset("dataset.npz")
    >>> decisions = dataset.sample("test", rows=10_000)
    >>> decisions.observations.shape == (dataset.count("test"), 245)
    True
    """

    def __init__(self, path: AnyPath) -> None:
        self.path = Path(path)
        with open_arrays(self.path) as arrays:
            if "dataset_version" not in arrays or "decisions" not in arrays:
                raise InputError("not a dataset; make one with xrl record")
            require_version(arrays, "dataset_version", FORMAT_VERSION)
            self._decision_counts = arrays["decisions"].reshape(-1, 2)

    def count(self, split: Split = "all") -> int:
        """Return the number of decisions in a split. A decision is one action of one agent."""
        train, test = self._decision_counts.sum(axis=0)
        return int({"train": train, "test": test, "all": train + test}[split])

    def episodes(self, split: Split = "all") -> Iterator[RecordedEpisodes]:
        """Yield the episodes of a split in batches, each with one size of map and one number of agents."""
        with open_arrays(self.path) as arrays:
            for number in range(len(self._decision_counts)):
                episodes, is_test = _read_batch(arrays, number)
                in_split = np.ones_like(is_test) if split == "all" else is_test == (split == "test")
                if in_split.any():
                    yield episodes.select(in_split)

    def trajectories(self, rows: int) -> Trajectories:
        """Return a trajectory for each agent in the first episodes of each batch, for mining.

        The episodes are so many as to have about `rows` decisions in all. A trajectory ends a few steps after the
        agent's last arrival, as waiting would outweigh all else. The reward is -1 off the goal, and 0 on it.
        """
        share = min(rows / max(self.count(), 1), 1)
        trajectories: list[Trajectories] = []
        for episodes in self.episodes():
            count = math.ceil(share * len(episodes.lengths))
            trajectories += _agent_trajectories(episodes.select(slice(count)))
        return concatenate_trajectories(trajectories)

    def sample(self, split: Split, rows: int, seed: int = 0) -> Decisions:
        """Return a uniform sample of about `rows` of a split's decisions, or all of them if there are no more."""
        random = np.random.default_rng(seed)
        share = rows / max(self.count(split), 1)
        jobs = ((episodes, random.random(episodes.decisions) < share) for episodes in self.episodes(split))
        return concatenate_decisions(parallel_map(_replay_decisions, jobs))


def _read_batch(arrays: Mapping[str, Any], number: int) -> tuple[RecordedEpisodes, NDArray[np.bool_]]:
    """Return the episodes of one batch of a file, and a flag for each that is held out for testing."""
    absent = [name for name in _BATCH_ARRAYS if f"{number}/{name}" not in arrays]
    if absent:
        raise InputError(f"the dataset is damaged: it has no array {number}/{absent[0]}")
    batch = {name: arrays[f"{number}/{name}"] for name in _BATCH_ARRAYS}
    instances = make_instances(batch["obstacles"], batch["starts"], batch["goals"], arrays.get(f"{number}/density"))
    return RecordedEpisodes(instances, batch["lengths"], batch["actions"], batch["probabilities"]), batch["test"]


def _agent_trajectories(episodes: Episodes) -> Iterator[Trajectories]:
    observations = np.zeros((*episodes.actions.shape, FEATURE_COUNT), np.float32)
    for time, simulator in episodes.replay():
        observations[simulator.active, time] = simulator.observe().reshape(len(simulator.active), -1, FEATURE_COUNT)
    for instance, agent in np.ndindex(len(episodes.instances), episodes.instances.agents):
        is_off_goal = observations[instance, :, agent, DISTANCE] > 0
        last_off_goal = np.flatnonzero(is_off_goal).max(initial=0)
        length = min(last_off_goal + RESTING_STEPS, episodes.lengths[instance])
        yield Trajectories(
            features=FEATURES,
            actions=ACTIONS,
            rows=observations[instance, :length, agent].astype(float),
            taken=episodes.actions[instance, :length, agent].astype(np.intp),
            rewards=-is_off_goal[:length].astype(float),
            lengths=np.array([length]),
        )


def _replay_decisions(job: tuple[RecordedEpisodes, NDArray[np.bool_]]) -> Decisions:
    """Return the flagged decisions of some episodes. The flags are in the order of time, then instance, then agent."""
    episodes, wanted = job
    observations = episodes.observations(wanted)
    is_running = np.arange(episodes.actions.shape[1])[:, None] < episodes.lengths  # [steps, instances]
    probabilities = episodes.probabilities.swapaxes(0, 1)[is_running].reshape(-1, len(ACTIONS))
    return Decisions(observations, probabilities[wanted].astype(np.float32))
