"""Samples of what a teacher would do."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from xrl_rules.envs.mapf.episodes import batches, played
from xrl_rules.envs.mapf.instances import Instances
from xrl_rules.envs.mapf.sensors import ACTIONS, CENTRE, HEADING, WIDTH, Sensing
from xrl_rules.errors import InputError
from xrl_rules.learn.mapf.actors import Actor
from xrl_rules.parallel import parallel_map


class Decisions(NamedTuple):
    """`observations` is [decisions, 245], and the teacher's `probabilities` [decisions, 5]."""

    observations: NDArray[np.float32]
    probabilities: NDArray[np.float32]

    def under_way(self) -> "Decisions":
        """Those of agents that are off their goals. Waiting on a goal is common and easy, and would flatter."""
        moving = self.observations[:, HEADING + CENTRE] > 0
        return Decisions(self.observations[moving], self.probabilities[moving])


def joined(parts: Iterable[Decisions]) -> Decisions:
    """The parts as one, with only the window of each observation. It grows in place, so they are not held twice."""
    whole = Decisions(np.zeros((0, WIDTH), np.float32), np.zeros((0, len(ACTIONS)), np.float32))
    for part in parts:
        for array, more in zip(whole, part, strict=True):
            start, columns = array.shape
            array.resize((start + len(more), columns), refcheck=False)
            array[start:] = more[:, :columns]
    return whole


def collect(
    teacher: Actor,
    instances: Instances,
    rows: int,
    seed: int = 0,
    driver: Actor | None = None,
    sensing: Sensing = Sensing.WINDOW,
) -> Decisions:
    """An even sample of at most `rows` of the observations that the driver meets, labelled by the teacher."""
    random, driver, kept, keys = np.random.default_rng(seed), driver or teacher, list[Any](), list[Any]()
    sensing, highest = max(sensing, teacher.sensing, driver.sensing), 1.0
    for episodes in parallel_map(partial(played, act=driver.act, sensing=sensing, seed=seed), batches(instances)):
        drawn = random.random(episodes.decisions)  # the rows with the lowest keys stay
        if len(contenders := np.concatenate([*keys, drawn[drawn < highest]])) > 2 * rows:
            highest = np.partition(contenders, rows)[rows]
            kept = [seen[key < highest] for seen, key in zip(kept, keys, strict=True)]
            keys = [key[key < highest] for key in keys]
        kept.append(episodes.observations(drawn < highest, sensing))
        keys.append(drawn[drawn < highest])
    if highest == 1 and not any(map(len, keys)):
        raise InputError("every agent starts on its goal, so there are no decisions")
    observations = np.concatenate(kept)[np.argsort(np.concatenate(keys))[:rows]]
    with threadpool_limits(1):  # as in a worker, for the same last digits
        return Decisions(observations, teacher.probabilities(observations))
