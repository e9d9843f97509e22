"""A teacher for an environment, from a file, a folder or a name."""

from pathlib import Path
from typing import Any

from xrl_rules.envs.gym.environment import Environment, Source, as_environment
from xrl_rules.errors import InputError, located
from xrl_rules.files import AnyPath
from xrl_rules.importers.model_files import require_trust
from xrl_rules.learn.gym.normalization import NONE
from xrl_rules.learn.gym.teachers import Network, Teacher
from xrl_rules.learn.models.loading import is_baselines3_file, load_model, require_file
from xrl_rules.learn.models.mlp import FORMAT_VERSION, read_layers
from xrl_rules.tables.arrays import archive, require_version


def load_teacher(
    source: AnyPath, env: Source, *, normalization: AnyPath | None = None, trust_pickle: bool = False
) -> Teacher:
    """Load a teacher for an environment.

    The source is a file of weights from `xrl train`, a Stable-Baselines3 `.zip` file, the folder of an RL Zoo agent,
    a saved classifier or torch module, or a `module:name`. `normalization` is the file that `VecNormalize.save` wrote.
    """
    environment = as_environment(env)
    path = Path(source)
    if is_baselines3_file(path):
        return _baselines3_teacher(path, environment, normalization, trust_pickle)
    if path.suffix.lower() == ".npz":
        model = _trained_network(path, environment)
    else:
        model = load_model(str(source), trust_pickle)
    statistics = _statistics(normalization, trust_pickle)
    with located(source):
        return Teacher(model, environment, statistics)


def _trained_network(path: Path, environment: Environment) -> Network:
    with archive(path) as arrays:
        if "teacher_version" not in arrays:
            raise InputError("not a teacher from xrl train; name a function that builds yours, as module:name")
        require_version(arrays, "teacher_version", FORMAT_VERSION)
        return Network(read_layers(arrays, len(environment.features), len(environment.actions)))


def _baselines3_teacher(path: Path, environment: Environment, normalization: AnyPath | None, trusted: bool) -> Teacher:
    require_file(path)
    with located(path):
        require_trust(trusted, "a Stable-Baselines3 file")
        from xrl_rules.learn.gym.baselines3_files import read_agent, zoo_files

        model, beside = zoo_files(path, environment) if path.is_dir() else (path, None)
    statistics = _statistics(normalization or beside, trusted)
    with located(model):
        return Teacher(read_agent(model, statistics, environment), environment)


def _statistics(normalization: AnyPath | None, trusted: bool) -> Any:
    if normalization is None:
        return None
    if str(normalization) == NONE:
        return NONE
    require_file(normalization)
    with located(normalization):
        require_trust(trusted, "the file of a VecNormalize")
        from xrl_rules.learn.gym.baselines3_files import read_statistics

        return read_statistics(Path(normalization))
