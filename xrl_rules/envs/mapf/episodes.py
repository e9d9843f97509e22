"""Playing instances to their end, and playing them again from their actions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrl_rules.envs.mapf.instances import Instances
from xrl_rules.envs.mapf.sensors import REACH, WIDTHS, Sensing
from xrl_rules.envs.mapf.simulator import HORIZON, Outcome, Simulator
from xrl_rules.errors import InputError
from xrl_rules.runner import splitmix

AGENTS_A_BATCH = 2048
CELLS_A_BATCH = 4_000_000

Act = Callable[[NDArray[np.float32], NDArray[np.int64]], NDArray[Any]]
"""From observations and a 63-bit draw for each, to actions."""


class Step(NamedTuple):
    """One step of the `active` instances. The observations are overwritten by the next step."""

    time: int
    active: NDArray[np.intp]
    observations: NDArray[np.float32]
    actions: NDArray[Any]
    outcome: Outcome


class Part(NamedTuple):
    """Some instances of a larger set, and the position there of the first."""

    instances: Instances
    first: int


def batches(instances: Instances) -> list[Part]:
    """Parts that are small enough to simulate in the processor's cache, and in bounded memory."""
    _, height, width = instances.obstacles.shape
    size = max(
        1, min(AGENTS_A_BATCH // instances.agents, CELLS_A_BATCH // ((height + 2 * REACH) * (width + 2 * REACH)))
    )
    return [Part(instances[start : start + size], start) for start in range(0, len(instances), size)]


def play(simulator: Simulator, act: Act, seed: int, first: int = 0, horizon: int = HORIZON) -> Iterator[Step]:
    """Step until every agent is on its goal, or time is up.

    Agent `a` of instance `i` draws as `Runner(policy, seed, stream=(first + i) * agents + a)` does, so a result
    does not depend on how instances are batched.
    """
    count, agents = len(simulator.instances), simulator.instances.agents
    streams = np.arange(first * agents, (first + count) * agents, dtype=np.uint64).reshape(count, agents)
    states = splitmix.start(seed, streams)
    for time in range(horizon):
        if not len(active := simulator.active):
            return
        observations = simulator.observe()
        actions = act(observations, splitmix.draw(states[active].ravel(), time + 1).astype(np.int64))
        yield Step(time, active, observations, actions.reshape(len(active), agents), simulator.step(actions))


@dataclass(frozen=True, slots=True, eq=False)
class Played:
    """`actions` is [instances, steps, agents], padded with waits past `lengths`."""

    instances: Instances
    lengths: NDArray[Any]
    actions: NDArray[Any]

    @property
    def decisions(self) -> int:
        return int(self.lengths.sum()) * self.instances.agents

    def replay(self, sensing: Sensing = Sensing.WINDOW) -> Iterator[tuple[int, Simulator]]:
        """The time and the simulator before each step, for its `positions`, `active` and `observe()`."""
        simulator = Simulator(self.instances, sensing)
        for time in range(self.lengths.max(initial=0)):
            if not np.array_equal(simulator.active, np.flatnonzero(self.lengths > time)):
                raise InputError("the dataset is damaged: its actions do not give its episodes")
            yield time, simulator
            simulator.step(self.actions[simulator.active, time])

    def observations(self, kept: NDArray[np.bool_], sensing: Sensing = Sensing.WINDOW) -> NDArray[np.float32]:
        """Of the decisions that are `kept`, which has one value for each: by time, then instance, then agent."""
        seen, agents = np.empty((kept.sum(), WIDTHS[sensing]), np.float32), self.instances.agents
        waiting, done = kept.reshape(-1, agents), 0
        for _, simulator in self.replay(sensing):
            now, waiting = np.split(waiting, [len(simulator.active)])
            needed = now.any(axis=1)
            rows = simulator.observe(simulator.active[needed])[now[needed].ravel()]
            seen[done : done + len(rows)] = rows
            done += len(rows)
        return seen


def played(part: Part, act: Act, sensing: Sensing, seed: int, horizon: int = HORIZON) -> Played:
    instances, lengths = part.instances, np.zeros(len(part.instances), np.int32)
    actions = np.zeros((len(instances), horizon, instances.agents), np.uint8)
    for step in play(Simulator(instances, sensing), act, seed, part.first, horizon):
        actions[step.active, step.time], lengths[step.active] = step.actions, step.time + 1
    return Played(instances, lengths, actions[:, : lengths.max()])
