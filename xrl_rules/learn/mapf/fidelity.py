"""How closely a policy follows a sample of decisions, and which features it leans on."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrl_rules.envs.mapf.sensors import ACTIONS, CELLS, CENTRE, CHANNELS, WIDTH
from xrl_rules.ir.policy import Policy
from xrl_rules.learn.mapf.actors import Actor, as_actor
from xrl_rules.learn.mapf.decisions import Decisions
from xrl_rules.learn.statistics import aligned

IMPORTANCE_ROWS = 10_000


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
    """For each feature, how much probability moves when it is shuffled among the decisions, as a share of all.

    The result has the 245 features of the window. What it lacks of 1 is the share of what is sensed beyond them.
    """
    actor, random = as_actor(subject), np.random.default_rng(seed)
    observations = random.permutation(decisions.observations)[:IMPORTANCE_ROWS]
    before, moved = actor.probabilities(observations), np.zeros(observations.shape[1])
    for at, values in enumerate(observations.T.copy()):
        if values.min() < values.max():
            observations[:, at] = np.roll(values, 1)
            moved[at] = np.abs(actor.probabilities(observations) - before).sum()
            observations[:, at] = values
    return moved[:WIDTH] / (moved.sum() or 1)


def importance_maps(shares: Any) -> dict[str, NDArray[np.float64]]:
    """Split the shares of the window's features into a map for each channel, as a row of its 49 cells.

    The centre of the heading channel holds the distance, which is no heading, so it gets a map of its own.
    """
    maps = dict(zip(CHANNELS, np.reshape(shares, (len(CHANNELS), CELLS)), strict=True))
    is_centre = np.arange(CELLS) == CENTRE
    distance = np.where(is_centre, maps["heading"], 0.0)
    maps["heading"] = np.where(is_centre, 0.0, maps["heading"])
    return {"distance": distance, **maps}
