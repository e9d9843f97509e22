"""Playing instances to their end."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrl_rules.envs.mapf.instances import Instances
from xrl_rules.envs.mapf.sensors import REACH
from xrl_rules.envs.mapf.simulator import HORIZON, Outcome, Simulator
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


def batches(instances: Instances) -> Iterator[slice]:
    """Parts that are small enough to simulate in the processor's cache, and in bounded memory."""
    _, height, width = instances.obstacles.shape
    size = max(
        1, min(AGENTS_A_BATCH // instances.agents, CELLS_A_BATCH // ((height + 2 * REACH) * (width + 2 * REACH)))
    )
    return (slice(start, min(start + size, len(instances))) for start in range(0, len(instances), size))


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
