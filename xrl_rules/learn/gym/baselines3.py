"""Stable-Baselines3 models as teachers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xrl_rules.envs.gym.environment import Environment
from xrl_rules.envs.gym.spaces import Layout, action_count
from xrl_rules.errors import InputError, UnsupportedError, needing

with needing("stable-baselines3", "baselines3"):
    import torch
    from stable_baselines3.common.save_util import load_from_zip_file


@dataclass(frozen=True, slots=True, eq=False)
class Agent:
    network: Any
    normalization: Any

    @property
    def repeatable(self) -> bool:
        """A GPU is not shared out among workers."""
        return bool(self.network.device.type == "cpu")

    def require_fit(self, environment: Environment) -> None:
        own = len(Layout(self.network.observation_space).features), action_count(self.network.action_space)
        if own != (given := (len(environment.features), len(environment.actions))):
            raise InputError(
                "the model has {} inputs and {} actions, and the environment {} and {}".format(*own, *given)
            )
        if hasattr(self.network, "lstm_actor"):
            raise UnsupportedError("the model is recurrent, and a teacher answers from one observation")

    @torch.no_grad()
    def scores_of(self, observations: Any) -> Any:
        self.network.set_training_mode(False)
        seen = self.normalization.normalize_obs(observations) if self.normalization else observations
        inputs, _ = self.network.obs_to_tensor(seen)
        if hasattr(self.network, "q_net"):
            return self.network.q_net(inputs).cpu().numpy()
        return self.network.get_distribution(inputs).distribution.logits.cpu().numpy()


def from_algorithm(model: Any, normalization: Any) -> Agent:
    return _agent(model.policy, vars(model), normalization or model.get_vec_normalize_env())


def from_zip(path: Path, normalization: Any) -> Agent:
    """The file of any algorithm. It holds pickles."""
    data, weights, _ = load_from_zip_file(path, device="cpu")
    if not data or "policy" not in weights:
        raise InputError("not a Stable-Baselines3 model")
    network = data["policy_class"](
        data["observation_space"], data["action_space"], lambda _: 0, **data["policy_kwargs"]
    )
    network.load_state_dict(weights["policy"])
    return _agent(network, data, normalization)


def _agent(network: Any, state: Any, normalization: Any) -> Agent:
    if normalization is None and state.get("_last_original_obs") is not None:
        raise InputError(
            "the model was trained under VecNormalize, and acts wrongly without its statistics; "
            "pass the file that VecNormalize.save wrote as --normalization (normalization=...)"
        )
    if normalization is not None and not hasattr(normalization, "normalize_obs"):
        raise InputError(f"the normalization is a {type(normalization).__name__}, and not a VecNormalize")
    for name in ("class_attributes", "returns") * (normalization is not None):
        vars(normalization).setdefault(name, None)  # one that was loaded lacks these, and cannot be pickled without
    return Agent(network, normalization)
