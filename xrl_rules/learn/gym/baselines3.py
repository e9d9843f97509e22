"""Stable-Baselines3 models, and those of sb3-contrib, as teachers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.envs.gym.environment import Environment
from xrl_rules.envs.gym.spaces import Layout, action_count
from xrl_rules.errors import InputError, UnsupportedError, optional_import
from xrl_rules.learn.gym.normalization import resolve_normalization
from xrl_rules.learn.models.loading import evaluation_mode, is_instance

with optional_import("stable-baselines3", "baselines3"):
    from stable_baselines3.common.base_class import BaseAlgorithm
    from stable_baselines3.dqn.policies import DQNPolicy, QNetwork


class Baselines3Agent:
    """The policy network of a Stable-Baselines3 model, connected to an environment so that it can score its actions.

    `training_state` has the attributes of the algorithm that trained the network, as far as they are known. Raises
    `InputError` if the network does not fit the environment or lacks the normalization that it was trained with, and
    `UnsupportedError` if it is recurrent.
    """

    def __init__(
        self, network: Any, training_state: Mapping[str, Any], normalization: Any, environment: Environment
    ) -> None:
        if hasattr(network, "lstm_actor"):
            raise UnsupportedError("the model is recurrent, and a teacher answers from one observation")
        self.network = network
        self.layout = Layout(network.observation_space)
        _require_same_sizes(len(self.layout.features), action_count(network.action_space), environment)
        _require_same_structure(self.layout, environment.layout)
        self.repeatable = network.device.type == "cpu"  # a GPU is not shared out among workers
        self.needs_masks = is_instance(network, "sb3_contrib.common.maskable.policies", "MaskableActorCriticPolicy")
        if self.needs_masks and not environment.has_masks:
            raise InputError(
                "the model was trained with action masks, and the environment has no method action_masks; "
                "give the environment as it was in training, in its ActionMasker for example"
            )
        self.normalization = None  # the next call may play episodes with this agent
        self.normalization = resolve_normalization(self, training_state, normalization, environment)

    def scores(self, rows: NDArray[Any], masks: NDArray[np.bool_] | None) -> NDArray[np.float64]:
        """Return a score for each of the environment's actions in each row. One that a mask rules out gets -inf."""
        observations = self.layout.observations(rows)
        if self.normalization is not None:
            observations = self.normalization.normalize_obs(observations)
        with evaluation_mode(self.network):
            outputs = np.array(_network_outputs(self.network, observations), np.float64)
        if self.needs_masks:
            if masks is None:
                raise InputError("the model was trained with action masks, so it must be asked with them")
            outputs[~masks] = -np.inf
        return _shift_to_action_positions(outputs, int(self.network.action_space.start))


def wrap_model(model: Any, normalization: Any, environment: Environment) -> Baselines3Agent:
    """Connect an algorithm such as `PPO`, or only its `policy`, to an environment.

    Without a `normalization`, an algorithm brings the `VecNormalize` that it is attached to, if there is one.
    """
    if not isinstance(model, BaseAlgorithm):
        return Baselines3Agent(model, {}, normalization, environment)
    if normalization is None:
        normalization = model.get_vec_normalize_env()
    return Baselines3Agent(model.policy, vars(model), normalization, environment)


def _network_outputs(network: Any, observations: Any) -> Any:
    """Return Q-values or logits. For a network that has neither, return 1 for its action and 0 for the others."""
    inputs, _ = network.obs_to_tensor(observations)
    if isinstance(network, DQNPolicy | QNetwork):
        q_network = network.q_net if isinstance(network, DQNPolicy) else network
        return q_network(inputs).cpu().numpy()
    if hasattr(network, "quantile_net_target"):
        return network.quantile_net(inputs).mean(dim=1).cpu().numpy()
    if hasattr(network, "get_distribution"):
        return network.get_distribution(inputs).distribution.logits.cpu().numpy()
    actions, _ = network.predict(observations, deterministic=True)
    return np.eye(network.action_space.n)[actions]


def _shift_to_action_positions(outputs: NDArray[np.float64], start: int) -> NDArray[np.float64]:
    """Move each output to the position of the action that it stood for in training.

    Stable-Baselines3 ignores the `start` of a Discrete space: it sends the number of the output to the environment.
    """
    if start == 0:
        return outputs
    count = outputs.shape[1]
    positions = np.arange(count) - start
    inside = (positions >= 0) & (positions < count)
    best = outputs.argmax(axis=1)
    if not inside[best].all():
        raise InputError(
            f"the model gives the action {best[~inside[best]][0]}, and its actions are {start} to {start + count - 1}; "
            "Stable-Baselines3 ignores the start of a Discrete space, so train it on one that starts at 0"
        )
    scores = np.full_like(outputs, -np.inf)
    scores[:, positions[inside]] = outputs[:, inside]
    return scores


def _require_same_sizes(inputs: int, outputs: int, environment: Environment) -> None:
    features = len(environment.features)
    actions = len(environment.actions)
    if (inputs, outputs) == (features, actions):
        return
    cause = f"the model has {inputs} inputs and {outputs} actions, and the environment {features} and {actions}"
    if outputs == actions and inputs % features == 0:
        frames = inputs // features
        cause += (
            f"; if it was trained on a stack of {frames} frames, give a function that wraps the environment "
            f"in gymnasium.wrappers.FrameStackObservation(env, {frames}, padding_type='zero')"
        )
    raise InputError(cause)


def _require_same_structure(model: Layout, environment: Layout) -> None:
    """The model must take the environment's observations as they are, or with their arrays flattened."""
    shapes = {path: part.shape for path, part in environment.parts}
    same_parts = [path for path, _ in model.parts] == list(shapes)
    if same_parts and all(part.shape in (shapes[path], (np.prod(shapes[path]),)) for path, part in model.parts):
        return
    raise InputError(f"the model takes {model.space}, and the environment shows {environment.space}")
