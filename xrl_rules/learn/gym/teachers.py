"""Users' models behind one interface: rows of features in, a score for each action out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.analysis.state import require_stateless
from xrl_rules.envs.gym.environment import Environment
from xrl_rules.errors import InputError, wrap_errors
from xrl_rules.files import AnyPath
from xrl_rules.ir.nodes import FAIL
from xrl_rules.ir.policy import Policy
from xrl_rules.learn.mining.baselines import Clone
from xrl_rules.learn.models.binding import Player
from xrl_rules.learn.models.classifiers import Classifier
from xrl_rules.learn.models.loading import behind_predict, is_baselines3, is_module, kind_of, module_scores
from xrl_rules.learn.models.mlp import Layer, logits, save_layers, softmax

LEAST_CHANCE = 1e-6

Masks = NDArray[np.bool_] | None
"""Which actions the environment allows, as its method `action_masks` gives them; None if it has no such method."""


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
        model = behind_predict(model)
        if is_baselines3(model):
            from xrl_rules.learn.gym.baselines3 import agent_of

            model = agent_of(model, normalization, environment)
        elif normalization is not None:
            raise InputError("only a Stable-Baselines3 model takes a normalization")
        self._ask: Callable[[NDArray[Any], Masks], Any]
        if kind_of(model, "xrl_rules.learn.gym.baselines3", "Agent"):
            self._ask = model.scores
        else:
            ask = _asker(model, environment)
            self._ask = lambda rows, _: ask(rows)
        fitted = isinstance(model, Network | Clone) or kind_of(model, "sklearn.base", "BaseEstimator")
        self.repeatable = bool(getattr(model, "repeatable", fitted))

    def scores(self, rows: NDArray[Any], masks: Masks = None) -> NDArray[np.float64]:
        """Return a score for each action in each row. Only a model that was trained with masks reads `masks`."""
        count = len(self.environment.actions)
        with wrap_errors("the model"):
            scores = np.asarray(self._ask(rows, masks), np.float64)
        if scores.shape != (len(rows), count):
            raise InputError(f"the teacher gives the shape {scores.shape[1:]}, and there are {count} actions to score")
        if not np.isfinite(scores.max(axis=1)).all():
            raise InputError("the teacher gives scores that are NaN or infinite")
        return scores

    def act(self, row: NDArray[np.float64], mask: Masks = None) -> int:
        return int(self.scores(row[None], None if mask is None else mask[None]).argmax())


def player_of(policy: Policy, environment: Environment) -> Player:
    """Wire a policy to an environment's features and actions."""
    named = environment.named_as(policy)
    return Player(policy, named.features, named.actions, named.first_action)


def _asker(model: Any, environment: Environment) -> Callable[[NDArray[Any]], Any]:
    if isinstance(model, Network):
        return model.scores
    if isinstance(model, Policy):
        require_stateless(model, "teaching", "; a teacher answers from one observation")
        return player_of(model, environment).probabilities
    if is_module(model):
        return lambda rows: module_scores(model, environment.layout.observations(rows))
    if isinstance(model, Clone):
        wiring = player_of(Policy(model.features, model.actions, FAIL), environment)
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
    if isinstance(answer, tuple):
        are_scores = len(answer) == len(actions) and all(isinstance(item, float | np.floating) for item in answer)
        answer = answer if are_scores else answer[0]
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
