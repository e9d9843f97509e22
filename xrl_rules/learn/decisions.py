"""Samples of what a teacher would do, and how closely a policy follows them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from xrl_rules.envs.mapf.episodes import batches, played
from xrl_rules.envs.mapf.instances import Instances
from xrl_rules.envs.mapf.sensors import ACTIONS, CENTRE, HEADING, WIDTH, Sensing
from xrl_rules.errors import InputError
from xrl_rules.ir.policy import Policy
from xrl_rules.learn.actors import Actor, as_actor
from xrl_rules.learn.figures import aligned
from xrl_rules.parallel import spread

IMPORTANCE_ROWS = 10_000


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
    for episodes in spread(partial(played, act=driver.act, sensing=sensing, seed=seed), batches(instances)):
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


class ActionScore(NamedTuple):
    precision: float
    recall: float
    f1: float
    support: int


@dataclass(frozen=True, slots=True)
class Fidelity:
    """`accuracy` and the `actions` compare likeliest actions. `overlap` is the probability that both share."""

    accuracy: float
    overlap: float
    actions: dict[str, ActionScore]

    def as_dict(self) -> dict[str, Any]:
        scores = {action: score._asdict() for action, score in self.actions.items()}
        return {"accuracy": self.accuracy, "overlap": self.overlap, "actions": scores}

    def __str__(self) -> str:
        rows = [[name, *(f"{x:.2f}" for x in score[:3]), f"{score.support:,}"] for name, score in self.actions.items()]
        return f"accuracy {self.accuracy:.3f}, overlap {self.overlap:.3f}\n" + aligned(
            [["", *ActionScore._fields], *rows]
        )


def fidelity(subject: Policy | Actor, decisions: Decisions) -> Fidelity:
    from sklearn.metrics import precision_recall_fscore_support

    theirs, ours = decisions.probabilities, as_actor(subject).probabilities(decisions.observations)
    wanted, given = theirs.argmax(axis=1), ours.argmax(axis=1)
    scores = precision_recall_fscore_support(wanted, given, labels=range(len(ACTIONS)), zero_division=0)
    actions = {
        name: ActionScore(*row) for name, *row in zip(ACTIONS, *(column.tolist() for column in scores), strict=True)
    }
    return Fidelity(float((wanted == given).mean()), float(np.minimum(theirs, ours).sum(axis=1).mean()), actions)


def importance(subject: Policy | Actor, decisions: Decisions, seed: int = 0) -> NDArray[np.float64]:
    """For each feature, how much probability moves when it is shuffled among the decisions, as a share of all."""
    actor, random = as_actor(subject), np.random.default_rng(seed)
    observations = random.permutation(decisions.observations)[:IMPORTANCE_ROWS]
    before, moved = actor.probabilities(observations), np.zeros(WIDTH)
    for at, values in enumerate(observations.T[:WIDTH].copy()):
        if values.min() < values.max():
            observations[:, at] = np.roll(values, 1)
            moved[at] = np.abs(actor.probabilities(observations) - before).sum()
            observations[:, at] = values
    return moved / (moved.sum() or 1)
