"""Reading the files of Stable-Baselines3 and the folders of the RL Zoo. They hold pickles, so they must be trusted."""

import json
import pickle
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from xrl_rules.envs.gym.environment import Environment
from xrl_rules.errors import InputError, UnsupportedError, optional_import
from xrl_rules.files import read_text
from xrl_rules.importers.model_files import wrap_load_errors
from xrl_rules.learn.gym.baselines3 import Baselines3Agent
from xrl_rules.learn.gym.normalization import LAST_OBSERVATION, LAST_ORIGINAL_OBSERVATION

with optional_import("stable-baselines3", "baselines3"):
    from stable_baselines3.common.save_util import load_from_zip_file

_SPACE_KEYS = ("observation_space", "action_space")
_NEEDED_KEYS = ("policy_class", "policy_kwargs", LAST_OBSERVATION, LAST_ORIGINAL_OBSERVATION, *_SPACE_KEYS)


def read_agent(path: Path, normalization: Any, environment: Environment) -> Baselines3Agent:
    """Load the policy network from the `.zip` file of any algorithm, and connect it to an environment.

    `normalization` is a `VecNormalize`, the word "none", or None if the user has not said.
    """
    with _unpickling_errors():
        with zipfile.ZipFile(path) as file:
            saved = json.loads(file.read("data")) if "data" in file.namelist() else {}
        if "policy_class" not in saved:
            raise InputError("not a Stable-Baselines3 model")
        # Schedules and the like often need the Python or the modules that saved them, and a teacher has no use for any.
        replacements: dict[str, Any] = {key: None for key in saved if key not in _NEEDED_KEYS}
        for key in _SPACE_KEYS:
            if saved[key][":type:"].startswith("<class 'gym."):
                replacements[key] = _gymnasium_space(saved[key])
        data, weights, _ = load_from_zip_file(path, custom_objects=replacements, device="cpu")
        network = _build_network(data)
        network.load_state_dict(weights["policy"])
    return Baselines3Agent(network, data, normalization, environment)


def read_statistics(path: Path) -> Any:
    """Return the `VecNormalize` in a file that `VecNormalize.save` wrote."""
    with _unpickling_errors(), path.open("rb") as file:
        return _UnpicklerWithoutGym(file).load()


def find_zoo_files(folder: Path, environment: Environment) -> tuple[Path, Path | None]:
    """Find the final model in the folder of an RL Zoo agent, and its statistics if it has some.

    The folder is that of one run, such as `logs/ppo/CartPole-v1_1`, or one as the Zoo uploads it. In both, the final
    model is the `.zip` file beside a folder of the same name.
    """
    archives = sorted(folder.glob("*.zip"))
    final_models = [path for path in archives if path.with_suffix("").is_dir()]
    models = final_models or archives
    if len(models) != 1:
        found = ", ".join(str(path.relative_to(folder)) for path in sorted(folder.rglob("*.zip"))[:5])
        raise InputError(f"this is not the folder of one agent; name a model's .zip file (it has {found or 'none'})")
    model = models[0]
    for config in (model.with_suffix("") / "config.yml", folder / "config.yml"):
        if environment.is_id and config.is_file() and "env_wrapper" in read_text(config):
            raise InputError(
                f"{config.name} says that the agent was trained with an env_wrapper; "
                "give a function that makes the wrapped environment, as module:name"
            )
    candidates = (model.with_suffix("") / "vecnormalize.pkl", folder / "vec_normalize.pkl")
    return model, next((path for path in candidates if path.is_file()), None)


def _build_network(data: Any) -> Any:
    """Build the policy network, without its weights."""
    policy_class = data["policy_class"]
    options = dict(data["policy_kwargs"])
    match options.get("net_arch"):
        case [dict() as layers]:  # as releases before 1.8 wrote it
            options["net_arch"] = layers
    if "n_delta" not in data:  # the policies of every algorithm but ARS take a schedule
        options["lr_schedule"] = lambda _: 0.0
    return policy_class(data["observation_space"], data["action_space"], **options)


def _gymnasium_space(saved: dict[str, Any]) -> spaces.Space[Any]:
    """Rebuild a space of the old Gym library from the plain description that stands beside its pickle."""
    kind = saved[":type:"].removesuffix("'>").rpartition(".")[2]
    if kind == "Discrete":
        return spaces.Discrete(int(saved["n"]), start=int(saved.get("start", 0)))
    if kind == "Box":
        shape = saved["_shape"] if "_shape" in saved else saved["shape"]
        return spaces.Box(-np.inf, np.inf, tuple(shape))
    raise UnsupportedError(
        f"the model was saved with a {kind} space of the old Gym library; "
        "load it with Stable-Baselines3, gym and shimmy installed, and save it again"
    )


@contextmanager
def _unpickling_errors() -> Iterator[None]:
    """Turn whatever goes wrong in loading a pickle into an `XrlError`, which names the module if one is missing."""
    with wrap_load_errors():
        try:
            yield
        except ModuleNotFoundError as error:
            raise UnsupportedError(f"it was saved with the module {error.name}, which is not installed") from None


class _GymObject:
    """Stands in for a space of the old Gym library, which the statistics hold and never use."""

    def __init__(self, *_: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


class _UnpicklerWithoutGym(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return _GymObject if module.partition(".")[0] == "gym" else super().find_class(module, name)
