"""Users' models behind one interface: rows of features in, a score for each action out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.analysis.state import require_stateless
from xrl_rules.envs.gym.binding import GymAdapter
from xrl_rules.envs.gym.environment import Environment
from xrl_rules.errors import InputError, wrap_errors
from xrl_rules.files import AnyPath
from xrl_rules.ir.nodes import FAIL
from xrl_rules.ir.policy import Policy
from xrl_rules.learn.mining.baselines import ClonedNetwork
from xrl_rules.learn.models.classifiers import Classifier
from xrl_rules.learn.models.loading import (
    is_baselines3,
    is_instance,
    is_sklearn,
    is_torch_module,
    module_scores,
    unwrap_predict,
)
from xrl_rules.learn.models.mlp import Layer, logits, save_layers, softmax

Masks = NDArray[np.bool_] | None
"""Which actions the environment allows, as its method `action_masks` gives them; None if it has no such method."""


@dataclass(frozen=True, slots=True, eq=False)
class Network:
    """The NumPy network that `xrl train --env` makes: dense layers with ELU between them."""

    layers: tuple[Layer, ...]

    def scores(self, rows: NDArray[Any]) -> Any:
        """Return the logit of each action for each row of features, as [rows, actions]."""
        return logits(self.layers, rows.astype(np.float32)).T

    def probabilities(self, rows: NDArray[Any]) -> NDArray[np.float32]:
        """Return the probability of each action for each row of features, as [rows, actions]."""
        return softmax(self.scores(rows).T)

    def save(self, path: AnyPath) -> None:
        """Write the weights as an `.npz` file that `load_teacher` reads."""
        save_layers(self.layers, path)


class Teacher:
    """A model of any kind, wrapped so that it scores the actions of an environment. It takes the best-scoring action.

    The model is a Stable-Baselines3 model, a torch module, a fitted classifier, a policy without state, or a function.
    A function takes one observation, and returns an action, an action's name, or a score for each action. Scores may
    be logits, Q-values or probabilities. `normalization` is the `VecNormalize` of a Stable-Baselines3 model that was
    loaded without it. Raises `InputError` for any other kind of model, or one that does not fit the environment.

    The attribute `repeatable` says that an answer depends on the observation alone, so that workers can share the
    episodes. A user's own model says so by an attribute of the same name.

    >>> import numpy as np
    >>> from xrl_rules import gym
    >>> teacher = gym.Teacher(lambda observation: int(observation[2] > 0), gym.Environment("CartPole-v1"))
    >>> teacher.scores(np.array([[0, 0, -0.1, 0], [0, 0, 0.1, 0]])).tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """

    def __init__(self, model: Any, environment: Environment, normalization: Any = None) -> None:
        self.environment = environment
        model = unwrap_predict(model)
        if is_baselines3(model):
            from xrl_rules.learn.gym.baselines3 import wrap_model

            model = wrap_model(model, normalization, environment)
        elif normalization is not None:
            raise InputError("only a Stable-Baselines3 model takes a normalization")
        self._score: Callable[[NDArray[Any], Masks], Any]
        if is_instance(model, "xrl_rules.learn.gym.baselines3", "Baselines3Agent"):
            self._score = model.scores
        else:
            score = _scoring_function(model, environment)
            self._score = lambda rows, _masks: score(rows)
        is_known_stateless = isinstance(model, Network | ClonedNetwork) or is_sklearn(model)
        self.repeatable = bool(getattr(model, "repeatable", is_known_stateless))

    def scores(self, rows: NDArray[Any], masks: Masks = None) -> NDArray[np.float64]:
        """Return a score for each action in each row of features, as [rows, actions].

        Only a model that was trained with action masks reads `masks`. Raises `InputError` if the model fails, or gives
        the wrong number of scores, or no finite best score.
        """
        count = len(self.environment.actions)
        with wrap_errors("the model"):
            scores = np.asarray(self._score(rows, masks), np.float64)
        if scores.shape != (len(rows), count):
            raise InputError(f"the teacher gives the shape {scores.shape[1:]}, and there are {count} actions to score")
        if not np.isfinite(scores.max(axis=1)).all():
            raise InputError("the teacher gives scores that are NaN or infinite")
        return scores

    def act(self, row: NDArray[np.float64], mask: Masks = None) -> int:
        """Return the position, among the environment's actions, of the best action for one row of features."""
        masks = None if mask is None else mask[None]
        return int(self.scores(row[None], masks).argmax())


def as_teacher(model: Any, environment: Environment) -> Teacher:
    """Wrap a model as a `Teacher` for the environment. A `Teacher` is returned as it is."""
    return model if isinstance(model, Teacher) else Teacher(model, environment)


def _scoring_function(model: Any, environment: Environment) -> Callable[[NDArray[Any]], Any]:
    """Return a function from rows of features to the model's scores [rows, actions], for each kind of model."""
    layout = environment.layout
    if isinstance(model, Network):
        return model.scores
    if isinstance(model, Policy):
        require_stateless(model, "teaching", "; a teacher answers from one observation")
        return GymAdapter(model, environment).probabilities
    if is_torch_module(model):
        return lambda rows: module_scores(model, layout.observations(rows))
    if isinstance(model, ClonedNetwork):
        # A policy with no rules is enough to match the clone's features and actions with the environment's.
        adapter = GymAdapter(Policy(model.features, model.actions, FAIL), environment)
        one_hot = np.eye(len(model.actions))
        return lambda rows: adapter.to_given_actions(one_hot[model.predict(adapter.row(rows))])
    if hasattr(model, "classes_"):
        classifier = Classifier(model, environment.features)
        scores_of_labels = np.array([_answer_as_scores(label, environment) for label in classifier.labels], float)
        return lambda rows: classifier.probabilities(rows) @ scores_of_labels
    if callable(model):
        return lambda rows: [_answer_as_scores(model(layout.observations(row)), environment) for row in rows]
    raise InputError(
        f"a teacher is a callable, a torch module or a Stable-Baselines3 model, not a {type(model).__name__}"
    )


def _answer_as_scores(answer: Any, environment: Environment) -> Any:
    """Turn a model's answer for one observation into a score for each action.

    The answer is an action's number, an action's name, or the scores themselves. It may be the first item of a tuple,
    as the `predict` of Stable-Baselines3 gives it.
    """
    actions = environment.actions
    if isinstance(answer, tuple):
        are_scores = len(answer) == len(actions) and all(isinstance(item, float | np.floating) for item in answer)
        if not are_scores:
            answer = answer[0]
    if hasattr(answer, "detach"):  # a torch tensor
        answer = answer.detach()
    values = np.asarray(answer).ravel()
    if values.size != 1:
        return values

    action = values.item()
    numbers = range(environment.first_action, environment.first_action + len(actions))
    if action in numbers:
        position = numbers.index(action)
    elif action in actions:
        position = actions.index(action)
    else:
        raise InputError(f"the teacher gives {action!r}, and the actions are {numbers[0]} to {numbers[-1]}")
    return np.arange(len(actions)) == position
