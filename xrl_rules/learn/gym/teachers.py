"""Users' models behind one interface: rows of features in, a score for each action out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.envs.gym.environment import Environment
from xrl_rules.errors import InputError, blaming
from xrl_rules.files import AnyPath
from xrl_rules.ir.nodes import FAIL
from xrl_rules.ir.policy import Policy
from xrl_rules.learn.classifiers import Classifier
from xrl_rules.learn.mining.baselines import Clone
from xrl_rules.learn.models import is_module, kind_of, module_scores
from xrl_rules.learn.network import Layer, logits, save_layers, softmax
from xrl_rules.learn.players import Player

LEAST_CHANCE = 1e-6


@dataclass(frozen=True, slots=True, eq=False)
class Network:
    """A teacher from `xrl train --env`."""

    layers: tuple[Layer, ...]

    def scores(self, rows: NDArray[Any]) -> Any:
        return logits(self.layers, rows.astype(np.float32)).T

    def probabilities(self, rows: NDArray[Any]) -> NDArray[np.float32]:
        return softmax(self.scores(rows).T)

    def save(self, path: AnyPath) -> None:
        save_layers(self.layers, path)


class Teacher:
    """It takes the action of the highest score. Scores are logits or Q-values; probabilities become their logarithms.

    `normalization` is the `VecNormalize` of a Stable-Baselines3 model that was loaded without it.
    It is `repeatable` if an answer depends on the observation alone. A user's own code says so by such an attribute.
    """

    def __init__(self, model: Any, environment: Environment, normalization: Any = None) -> None:
        self.environment = environment
        if kind_of(model, "stable_baselines3.common.base_class", "BaseAlgorithm"):
            from xrl_rules.learn.gym.baselines3 import from_algorithm

            model = from_algorithm(model, normalization)
        elif normalization is not None:
            raise InputError("only a Stable-Baselines3 model takes a normalization")
        self._ask = _asker(model, environment)
        fitted = isinstance(model, Network | Clone) or kind_of(model, "sklearn.base", "BaseEstimator")
        self.repeatable = bool(getattr(model, "repeatable", fitted))

    def scores(self, rows: NDArray[Any]) -> NDArray[np.float64]:
        count = len(self.environment.actions)
        with blaming("the model"):
            scores = np.asarray(self._ask(rows), np.float64)
        if scores.shape != (len(rows), count):
            raise InputError(f"the teacher gives the shape {scores.shape[1:]}, and there are {count} actions to score")
        if not np.isfinite(scores.max(axis=1)).all():
            raise InputError("the teacher gives scores that are NaN or infinite")
        return scores

    def act(self, row: NDArray[np.float64]) -> int:
        return int(self.scores(row[None]).argmax())


def _asker(model: Any, environment: Environment) -> Callable[[NDArray[Any]], Any]:
    if hasattr(model, "scores_of"):
        model.require_fit(environment)
        return lambda rows: model.scores_of(environment.layout.observations(rows))
    if isinstance(model, Network):
        return model.scores
    if isinstance(model, Policy):
        player, certain = Player(model, environment.features, environment.actions), np.eye(len(environment.actions))
        return lambda rows: certain[[player.act(row) for row in rows]]
    if is_module(model):
        return lambda rows: module_scores(model, environment.layout.observations(rows))
    if isinstance(model, Clone):
        wiring = Player(Policy(model.features, model.actions, FAIL), environment.features, environment.actions)
        return lambda rows: wiring.placed(np.eye(len(model.actions))[model.predict(wiring.row(rows))])
    if hasattr(model, "classes_"):
        classifier = Classifier(model, environment.features)
        places = np.array([_answer(label, environment) for label in classifier.labels], float)
        return lambda rows: classifier.probabilities(rows) @ places
    if callable(model):
        return lambda rows: [_answer(model(environment.layout.observations(row)), environment) for row in rows]
    raise InputError(
        f"a teacher is a callable, a torch module or a Stable-Baselines3 model, not a {type(model).__name__}"
    )


def _answer(answer: Any, environment: Environment) -> Any:
    """An action, its name, or a score for each action; first in a tuple, as `predict` gives it, or alone."""
    actions = environment.actions
    answer = answer[0] if isinstance(answer, tuple) else answer
    answer = np.asarray(answer.detach() if hasattr(answer, "detach") else answer).ravel()
    if answer.size != 1:
        return answer
    value, numbers = answer.item(), range(environment.first_action, environment.first_action + len(actions))
    if value not in numbers and value not in actions:
        raise InputError(f"the teacher gives {value!r}, and the actions are {numbers[0]} to {numbers[-1]}")
    return np.arange(len(actions)) == (numbers.index(value) if value in numbers else actions.index(value))


def preferences(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """How far each action falls short of the best, as a negative number."""
    if scores.min() >= 0 and np.allclose(scores.sum(axis=1), 1, atol=1e-3):
        scores = np.log(np.maximum(scores, LEAST_CHANCE))
    short: NDArray[np.float64] = scores - scores.max(axis=1, keepdims=True)
    masked = short < -1e6
    return np.where(masked, min(short[~masked].min(), -1), short)
