"""How closely a policy follows a sample of decisions, and which features it depends on."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrl_rules.envs.mapf.sensors import ACTIONS, CENTRE, CHANNELS, FEATURE_COUNT, WINDOW_CELLS
from xrl_rules.ir.policy import Policy
from xrl_rules.learn.mapf.actors import Actor, as_actor
from xrl_rules.learn.mapf.decisions import Decisions
from xrl_rules.learn.statistics import format_table

IMPORTANCE_ROWS = 10_000


class ActionScore(NamedTuple):
    """How well a policy predicts one action of the teacher. `support` is how often that is the teacher's likeliest."""

    precision: float
    recall: float
    f1: float
    support: int


@dataclass(frozen=True, slots=True)
class Fidelity:
    """How closely a policy follows a teacher.

    `accuracy` is the share of decisions in which both have the same likeliest action, and `actions` breaks that down by
    action. `overlap` is the probability mass that the two have in common, from 0 to 1.
    """

    accuracy: float
    overlap: float
    actions: dict[str, ActionScore]

    def as_dict(self) -> dict[str, Any]:
        """Return the figures as plain numbers by name, as `xrl evaluate --json` prints them."""
        scores = {action: score._asdict() for action, score in self.actions.items()}
        return {"accuracy": self.accuracy, "overlap": self.overlap, "actions": scores}

    def __str__(self) -> str:
        rows = [["", *ActionScore._fields]]
        for name, score in self.actions.items():
            rows.append(
                [name, f"{score.precision:.2f}", f"{score.recall:.2f}", f"{score.f1:.2f}", f"{score.support:,}"]
            )
        return f"accuracy {self.accuracy:.3f}, overlap {self.overlap:.3f}\n{format_table(rows)}"


def fidelity(subject: Policy | Actor, decisions: Decisions) -> Fidelity:
    """Measure how closely a policy follows the teacher on a sample of the teacher's decisions.

    The result has the `accuracy` of the likeliest actions, precision and recall for each of the `actions`, and the
    `overlap`, which is the probability mass that the policy and the teacher have in common.

    >>> from xrl_rules import mapf
    >>> teacher = mapf.load_teacher()
    >>> decisions = mapf.collect(teacher, mapf.generate(count=4, size=10, density=0.1, agents=4), rows=100)
    >>> mapf.fidelity(teacher, decisions).accuracy
    1.0
    """
    from sklearn.metrics import precision_recall_fscore_support

    probabilities = as_actor(subject).probabilities(decisions.observations)
    expected = decisions.probabilities.argmax(axis=1)
    predicted = probabilities.argmax(axis=1)
    metrics = precision_recall_fscore_support(expected, predicted, labels=range(len(ACTIONS)), zero_division=0)
    actions = {name: ActionScore(*(metric[index].item() for metric in metrics)) for index, name in enumerate(ACTIONS)}
    accuracy = float((expected == predicted).mean())
    return Fidelity(accuracy, overlap(decisions.probabilities, probabilities), actions)


def overlap(first: NDArray[Any], second: NDArray[Any]) -> float:
    """Return the mean probability mass that two tables [decisions, actions] have in common. Equal tables give 1."""
    return float(np.minimum(first, second).sum(axis=1).mean())


def importance(subject: Policy | Actor, decisions: Decisions, seed: int = 0) -> NDArray[np.float64]:
    """Return the permutation importance of each of the window's 245 features, for a policy or a teacher.

    A feature's importance is how much the probabilities of the actions change when its values are shuffled among the
    decisions, as a share of that change over all features. If the shares add up to less than 1, the rest belongs to
    features beyond the window.

    >>> import xrl_rules as xrl
    >>> from xrl_rules import mapf
    >>> decisions = mapf.collect(mapf.load_teacher(), mapf.generate(count=4, size=10, density=0.1, agents=4), rows=100)
    >>> shares = mapf.importance(xrl.parse("IF distance > 2 THEN north. ELSE wait."), decisions)
    >>> mapf.FEATURES[shares.argmax()].name, float(shares.max())
    ('distance', 1.0)
    """
    actor = as_actor(subject)
    observations = np.random.default_rng(seed).permutation(decisions.observations)[:IMPORTANCE_ROWS]
    baseline = actor.probabilities(observations)
    changes = np.zeros(observations.shape[1])
    for column, values in enumerate(observations.T.copy()):
        if values.min() < values.max():
            observations[:, column] = np.roll(values, 1)  # the rows are in random order, so this is a shuffle
            changes[column] = np.abs(actor.probabilities(observations) - baseline).sum()
            observations[:, column] = values
    return changes[:FEATURE_COUNT] / (changes.sum() or 1)


def importance_maps(shares: Any) -> dict[str, NDArray[np.float64]]:
    """Split the shares of the window's features into a map for each channel, as a row of its 49 cells.

    The centre of the heading channel holds the distance, which is no heading, so it gets a map of its own.
    """
    maps = dict(zip(CHANNELS, np.reshape(shares, (len(CHANNELS), WINDOW_CELLS)), strict=True))
    is_centre = np.arange(WINDOW_CELLS) == CENTRE
    distance = np.where(is_centre, maps["heading"], 0.0)
    maps["heading"] = np.where(is_centre, 0.0, maps["heading"])
    return {"distance": distance, **maps}
