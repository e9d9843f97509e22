"""Samples of what a path finding teacher would do: observations, each with the teacher's probabilities."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from xrl_rules.envs.mapf.episodes import play_episodes, split_into_batches
from xrl_rules.envs.mapf.instances import Instances
from xrl_rules.envs.mapf.sensors import ACTIONS, DISTANCE, FEATURE_COUNT, Sensing
from xrl_rules.errors import InputError
from xrl_rules.learn.mapf.actors import Actor
from xrl_rules.parallel import parallel_map


class Decisions(NamedTuple):
    """Agents' `observations` [decisions, features], and a teacher's `probabilities` for them [decisions, 5]."""

    observations: NDArray[np.float32]
    probabilities: NDArray[np.float32]

    def off_goal(self) -> "Decisions":
        """Keep the decisions of agents that are off their goals.

        Waiting on a goal is common and easy, so it would flatter any comparison with the teacher.
        """
        is_off_goal = self.observations[:, DISTANCE] > 0
        return Decisions(self.observations[is_off_goal], self.probabilities[is_off_goal])


def concatenate_decisions(parts: Iterable[Decisions]) -> Decisions:
    """Join samples of decisions into one, keeping only the window's features of each observation."""
    whole = Decisions(np.zeros((0, FEATURE_COUNT), np.float32), np.zeros((0, len(ACTIONS)), np.float32))
    for part in parts:
        for array, addition in zip(whole, part, strict=True):
            start, columns = array.shape
            array.resize((start + len(addition), columns), refcheck=False)  # in place, so that nothing is held twice
            array[start:] = addition[:, :columns]
    return whole


def collect(
    teacher: Actor,
    instances: Instances,
    rows: int,
    seed: int = 0,
    driver: Actor | None = None,
    sensing: Sensing = Sensing.WINDOW,
) -> Decisions:
    """Play the instances, and return a uniform sample of at most `rows` observations with the teacher's probabilities.

    The agents are moved by the `driver`, or by the teacher if there is none. Observations hold all that either of them
    senses, and at least the level `sensing`. Raises `InputError` if every agent starts on its goal.

    >>> from xrl_rules import mapf
    >>> instances = mapf.generate(count=4, size=10, density=0.1, agents=4)
    >>> decisions = mapf.collect(mapf.load_teacher(), instances, rows=50)
    >>> decisions.observations.shape, decisions.probabilities.shape
    ((50, 245), (50, 5))
    """
    random = np.random.default_rng(seed)
    driver = driver or teacher
    sensing = max(sensing, teacher.sensing, driver.sensing)
    play_batch = partial(play_episodes, act=driver.act, sensing=sensing, seed=seed)

    # Reservoir sampling: every decision gets a random key, and those with the lowest keys are the sample. The cutoff
    # falls as keys come in, so that few observations are ever computed or held.
    kept: list[NDArray[np.float32]] = []
    kept_keys: list[NDArray[np.float64]] = []
    cutoff = 1.0
    for episodes in parallel_map(play_batch, split_into_batches(instances)):
        new_keys = random.random(episodes.decisions)
        contenders = np.concatenate([*kept_keys, new_keys[new_keys < cutoff]])
        if len(contenders) > 2 * rows:
            cutoff = np.partition(contenders, rows)[rows]
            kept = [observations[keys < cutoff] for observations, keys in zip(kept, kept_keys, strict=True)]
            kept_keys = [keys[keys < cutoff] for keys in kept_keys]
        is_kept = new_keys < cutoff
        kept.append(episodes.observations(is_kept, sensing))
        kept_keys.append(new_keys[is_kept])
    if cutoff == 1 and not any(len(keys) for keys in kept_keys):
        raise InputError("every agent starts on its goal, so there are no decisions")

    lowest = np.argsort(np.concatenate(kept_keys))[:rows]
    observations = np.concatenate(kept)[lowest]
    with threadpool_limits(1):  # as in a worker, for the same last digits
        return Decisions(observations, teacher.probabilities(observations))
