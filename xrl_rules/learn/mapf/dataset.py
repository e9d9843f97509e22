"""Recorded episodes. A file holds maps, actions and probabilities; the simulator gives back the observations."""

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

from xrl_rules.envs.mapf.episodes import Part, Played, batches, played
from xrl_rules.envs.mapf.instances import Instances, checked, generate
from xrl_rules.envs.mapf.sensors import ACTIONS, CENTRE, FEATURES, HEADING, WIDTH
from xrl_rules.errors import InputError
from xrl_rules.files import AnyPath, replacing
from xrl_rules.ir.policy import Policy
from xrl_rules.learn.data import trajectories
from xrl_rules.learn.data.trajectories import Trajectories
from xrl_rules.learn.mapf.actors import Actor, as_actor
from xrl_rules.learn.mapf.decisions import Decisions, joined
from xrl_rules.learn.mapf.teacher import Teacher
from xrl_rules.learn.models.mlp import sample
from xrl_rules.parallel import parallel_map
from xrl_rules.tables.arrays import archive, require_version

FORMAT_VERSION = 1
TEST_SHARE = 0.2
SIZES, DENSITIES, AGENTS = (10, 40, 80), (0.0, 0.1, 0.2, 0.3), (4, 8, 16)  # the paper's grid
MAPS_AT_ONCE = 1000
RESTING_STEPS = 6

Split = Literal["train", "test", "all"]


def grid(
    count: int,
    sizes: Sequence[int] = SIZES,
    densities: Sequence[float] = DENSITIES,
    agents: Sequence[int] = AGENTS,
    seed: int = 0,
) -> Iterator[Instances]:
    """`count` instances for each combination, made as they are needed."""
    starts = range(0, count, MAPS_AT_ONCE)
    for at, (size, density, fleet, start) in enumerate(product(sizes, densities, agents, starts)):
        yield generate(min(MAPS_AT_ONCE, count - start), size, density, fleet, [seed, at])


def record(
    subject: Policy | Actor,
    instances: Instances | Iterable[Instances],
    path: AnyPath,
    seed: int = 0,
    progress: Callable[[int], object] = lambda _: None,
) -> "Dataset":
    """Play each instance once and write the episodes, a batch at a time. `progress` gets the episodes so far."""
    groups, sizes, done = [instances] if isinstance(instances, Instances) else instances, list[list[int]](), 0
    with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as output:
        for arrays in parallel_map(partial(_recorded, as_actor(subject), seed), _parts(groups, seed)):
            _write(output, {f"{len(sizes)}/{name}": array for name, array in arrays.items()})
            decisions = arrays["lengths"] * arrays["starts"].shape[1]
            sizes.append([decisions[~arrays["test"]].sum(), decisions[arrays["test"]].sum()])
            progress(done := done + len(decisions))
        _write(output, {"dataset_version": FORMAT_VERSION, "decisions": np.array(sizes, np.int64).reshape(-1, 2)})
    return Dataset(path)


def _parts(groups: Iterable[Instances], seed: int) -> Iterator[tuple[Part, NDArray[np.bool_]]]:
    """Each batch, and which of its episodes are held out."""
    random, streams = np.random.default_rng(seed), 0
    for group in groups:
        held_out = random.permutation(len(group)) < round(TEST_SHARE * len(group))
        first = -(-streams // group.agents)  # past the streams of the groups before
        for instances, start in batches(group):
            yield Part(instances, first + start), held_out[start : start + len(instances)]
        streams = (first + len(group)) * group.agents


def _recorded(actor: Actor, seed: int, job: tuple[Part, NDArray[np.bool_]]) -> dict[str, Any]:
    (part, held_out), steps = job, []

    def act(observations: NDArray[np.float32], draws: NDArray[np.int64]) -> Any:
        chances = actor.probabilities(observations)
        steps.append(chances.astype(np.float16))
        return sample(chances, draws) if isinstance(actor, Teacher) else actor.act(observations, draws)

    episodes, instances = played(part, act, actor.sensing, seed), part.instances
    probabilities = np.zeros((*episodes.actions.shape, len(ACTIONS)), np.float16)
    for time, chances in enumerate(steps):
        probabilities[episodes.lengths > time, time] = chances.reshape(-1, instances.agents, len(ACTIONS))
    arrays: dict[str, Any] = {"obstacles": instances.obstacles, "starts": instances.starts, "goals": instances.goals}
    arrays |= {} if instances.density is None else {"density": instances.density}
    arrays |= {"lengths": episodes.lengths, "actions": episodes.actions, "probabilities": probabilities}
    return arrays | {"test": held_out}


def _write(output: zipfile.ZipFile, arrays: Mapping[str, Any]) -> None:
    for name, array in arrays.items():
        with output.open(f"{name}.npy", "w", force_zip64=True) as member:
            np.save(member, array, allow_pickle=False)


@dataclass(frozen=True, slots=True, eq=False)
class Episodes(Played):
    """`probabilities` is [instances, steps, agents, actions]."""

    probabilities: NDArray[Any]

    @property
    def arrays(self) -> tuple[NDArray[Any], ...]:
        return self.lengths, self.actions, self.probabilities


def is_dataset(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with archive(path) as arrays:
        return "dataset_version" in arrays


class Dataset:
    def __init__(self, path: AnyPath) -> None:
        self.path = Path(path)
        with archive(self.path) as arrays:
            if "dataset_version" not in arrays or "decisions" not in arrays:
                raise InputError("not a dataset; make one with xrl record")
            require_version(arrays, "dataset_version", FORMAT_VERSION)
            self._decisions = arrays["decisions"].reshape(-1, 2)

    def count(self, split: Split = "all") -> int:
        """The number of decisions."""
        return int(self._decisions[:, {"train": 0, "test": 1, "all": slice(None)}[split]].sum())

    def episodes(self, split: Split = "all") -> Iterator[Episodes]:
        """A batch at a time. All of a batch have one size of map and one number of agents."""
        with archive(self.path) as arrays:
            for at in range(len(self._decisions)):
                names = ("obstacles", "starts", "goals", "test", "lengths", "actions", "probabilities")
                if absent := [name for name in names if f"{at}/{name}" not in arrays]:
                    raise InputError(f"the dataset is damaged: it has no array {at}/{absent[0]}")
                obstacles, starts, goals, test, *rest = (arrays[f"{at}/{name}"] for name in names)
                instances = checked(obstacles, starts, goals, arrays.get(f"{at}/density"))
                if (which := np.ones_like(test) if split == "all" else test == (split == "test")).any():
                    yield Episodes(instances[which], *(array[which] for array in rest))

    def trajectories(self, rows: int) -> Trajectories:
        """One for each agent, of the first episodes of each batch: about `rows` steps in all.

        It ends a few steps after the agent's last arrival, as waiting would outweigh all else.
        """
        share, parts = rows / max(self.count(), 1), []
        for episodes in self.episodes():
            count = math.ceil(min(share, 1) * len(episodes.lengths))
            first = Episodes(episodes.instances[:count], *(part[:count] for part in episodes.arrays))
            seen = np.zeros((*first.actions.shape, WIDTH), np.float32)
            for time, simulator in first.replay():
                seen[simulator.active, time] = simulator.observe().reshape(len(simulator.active), -1, WIDTH)
            for at, agent in np.ndindex(count, seen.shape[2]):
                away = seen[at, :, agent, HEADING + CENTRE] > 0
                length = min(np.flatnonzero(away).max(initial=0) + RESTING_STEPS, first.lengths[at])
                steps = seen[at, :length, agent].astype(float), first.actions[at, :length, agent].astype(np.intp)
                parts.append(Trajectories(FEATURES, ACTIONS, *steps, -away[:length].astype(float), np.array([length])))
        return trajectories.joined(parts)

    def sample(self, split: Split, rows: int, seed: int = 0) -> Decisions:
        """About `rows` of the split's decisions, each as likely as any other; all, if there are no more."""
        random, share = np.random.default_rng(seed), rows / max(self.count(split), 1)
        jobs = ((episodes, random.random(episodes.decisions) < share) for episodes in self.episodes(split))
        return joined(parallel_map(_decisions, jobs))


def _decisions(job: tuple[Episodes, NDArray[np.bool_]]) -> Decisions:
    episodes, kept = job
    observations = episodes.observations(kept)
    under_way = np.arange(episodes.actions.shape[1])[:, None] < episodes.lengths
    labels = episodes.probabilities.swapaxes(0, 1)[under_way].reshape(-1, len(ACTIONS))
    return Decisions(observations, labels[kept].astype(np.float32))
