"""Playing instances to their end, and playing them again from their recorded actions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrl_rules.envs.mapf.instances import Instances
from xrl_rules.envs.mapf.sensors import OBSERVATION_SIZES, VIEW_RADIUS, Sensing
from xrl_rules.envs.mapf.simulator import HORIZON, Outcome, Simulator
from xrl_rules.errors import InputError
from xrl_rules.runner import splitmix

AGENTS_PER_BATCH = 2048
CELLS_PER_BATCH = 4_000_000

ActFunction = Callable[[NDArray[np.float32], NDArray[np.int64]], NDArray[Any]]
"""Takes observations and a random 63-bit number for each, and returns an action for each."""


class EpisodeStep(NamedTuple):
    """What happened at one time in the instances that were still `active`.

    `observations` has a row for each of their agents, and is overwritten by the next step. `actions` is
    [active instances, agents].
    """

    time: int
    active: NDArray[np.intp]
    observations: NDArray[np.float32]
    actions: NDArray[Any]
    outcome: Outcome


class InstanceBatch(NamedTuple):
    """Consecutive instances of a larger set. `first` is the position of the first of them in that set."""

    instances: Instances
    first: int


def split_into_batches(instances: Instances, first: int = 0) -> list[InstanceBatch]:
    """Split instances into batches that are small enough to simulate in the processor's cache, and in bounded memory.

    The instances are numbered from `first` on.
    """
    _, height, width = instances.obstacles.shape
    cells = (height + 2 * VIEW_RADIUS) * (width + 2 * VIEW_RADIUS)
    size = max(1, min(AGENTS_PER_BATCH // instances.agents, CELLS_PER_BATCH // cells))
    return [InstanceBatch(instances[start : start + size], first + start) for start in range(0, len(instances), size)]


def play(
    simulator: Simulator, act: ActFunction, seed: int, first: int = 0, horizon: int = HORIZON
) -> Iterator[EpisodeStep]:
    """Step the simulator with the actions from `act`, and yield each step, until all agents are on their goals.

    At most `horizon` steps are taken. Agent `a` of instance `i` gets the random numbers that
    `Runner(policy, seed, stream=(first + i) * agents + a)` would, so a result does not depend on the batches.
    """
    count = len(simulator.instances)
    agents = simulator.instances.agents
    streams = np.arange(first * agents, (first + count) * agents, dtype=np.uint64).reshape(count, agents)
    states = splitmix.start(seed, streams)
    for time in range(horizon):
        active = simulator.active
        if not len(active):
            return
        observations = simulator.observe()
        draws = splitmix.draw(states[active].ravel(), time + 1).astype(np.int64)
        actions = act(observations, draws)
        outcome = simulator.step(actions)
        yield EpisodeStep(time, active, observations, actions.reshape(len(active), agents), outcome)


@dataclass(frozen=True, slots=True, eq=False)
class Episodes:
    """One episode of each instance, kept as its actions. The simulator gives back all the rest.

    `lengths` has the number of steps in each episode. `actions` is [instances, steps, agents], padded with waits.
    """

    instances: Instances
    lengths: NDArray[Any]
    actions: NDArray[Any]

    @property
    def decisions(self) -> int:
        """The number of actions that were taken, over all agents and steps."""
        return int(self.lengths.sum()) * self.instances.agents

    def replay(self, sensing: Sensing = Sensing.WINDOW) -> Iterator[tuple[int, Simulator]]:
        """Play the episodes again, and yield the time and the simulator before each step.

        Raises `InputError` if the actions do not give episodes of the recorded lengths.
        """
        simulator = Simulator(self.instances, sensing)
        for time in range(self.lengths.max(initial=0)):
            if not np.array_equal(simulator.active, np.flatnonzero(self.lengths > time)):
                raise InputError("the dataset is damaged: its actions do not give its episodes")
            yield time, simulator
            simulator.step(self.actions[simulator.active, time])

    def positions(self, steps: int) -> NDArray[np.int32]:
        """Return where the agents are at the start and after each of so many steps: [instances, steps + 1, agents, 2].

        `steps` is at least the length of the longest episode. Agents stay where they are once their episode has ended.
        """
        positions = np.empty((len(self.instances), steps + 1, self.instances.agents, 2), np.int32)
        simulator = Simulator(self.instances)
        longest = self.lengths.max(initial=0)
        for time in range(longest):
            positions[:, time] = simulator.positions
            simulator.step(self.actions[simulator.active, time])
        positions[:, longest:] = simulator.positions[:, None]
        return positions

    def observations(self, wanted: NDArray[np.bool_], sensing: Sensing = Sensing.WINDOW) -> NDArray[np.float32]:
        """Return the observation behind each wanted decision.

        `wanted` has a flag for every decision, in the order of time, then instance, then agent.
        """
        observations = np.empty((wanted.sum(), OBSERVATION_SIZES[sensing]), np.float32)
        filled = 0
        wanted_later = wanted.reshape(-1, self.instances.agents)
        for _, simulator in self.replay(sensing):
            wanted_now, wanted_later = np.split(wanted_later, [len(simulator.active)])
            needed = wanted_now.any(axis=1)  # only these instances are worth observing
            rows = simulator.observe(simulator.active[needed])[wanted_now[needed].ravel()]
            observations[filled : filled + len(rows)] = rows
            filled += len(rows)
        return observations


def play_episodes(
    batch: InstanceBatch, act: ActFunction, *, sensing: Sensing, seed: int, horizon: int = HORIZON
) -> Episodes:
    """Play each instance of a batch once, with the actions from `act`, and return the episodes."""
    instances = batch.instances
    lengths = np.zeros(len(instances), np.int32)
    actions = np.zeros((len(instances), horizon, instances.agents), np.uint8)
    for step in play(Simulator(instances, sensing), act, seed, batch.first, horizon):
        actions[step.active, step.time] = step.actions
        lengths[step.active] = step.time + 1
    return Episodes(instances, lengths, actions[:, : lengths.max()])
