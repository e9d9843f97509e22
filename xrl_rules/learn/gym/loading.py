"""Loading a teacher for a Gymnasium environment from a file, a folder, or a name in the user's code."""

from pathlib import Path
from typing import Any

from xrl_rules.envs.gym.environment import Environment, EnvironmentSource, as_environment
from xrl_rules.errors import InputError, errors_at
from xrl_rules.files import AnyPath
from xrl_rules.importers.model_files import require_trust
from xrl_rules.learn.gym.normalization import NO_NORMALIZATION
from xrl_rules.learn.gym.teachers import Network, Teacher
from xrl_rules.learn.models.loading import is_baselines3_file, load_model, require_file
from xrl_rules.learn.models.mlp import FORMAT_VERSION, read_layers
from xrl_rules.tables.arrays import open_arrays, require_version


def load_teacher(
    source: AnyPath, env: EnvironmentSource, *, normalization: AnyPath | None = None, trust_pickle: bool = False
) -> Teacher:
    """Load a teacher for an environment.

    The source is a file of weights from `xrl train`, a Stable-Baselines3 `.zip` file, the folder of an RL Zoo agent,
    a saved classifier or torch module, or a `module:name`. `normalization` is the file that `VecNormalize.save` wrote.
    A file that holds a pickle can run code as it loads, so it is refused without `trust_pickle`. Raises `InputError` if
    the source cannot be read, or does not fit the environment.

    >>> from pathlib import Path
    >>> from xrl_rules import gym
    >>> _ = Path("my_teacher.py").write_text("def act(observation): return int(observation[3] > 0)")
    >>> teacher = gym.load_teacher("my_teacher.py:act", "CartPole-v1")
    >>> gym.evaluate(teacher, "CartPole-v1", seeds=range(2), horizon=20).mean
    20.0
    """
    environment = as_environment(env)
    path = Path(source)
    if is_baselines3_file(path):
        return _load_baselines3(path, environment, normalization, trust_pickle)
    is_trained_here = path.suffix.lower() == ".npz"
    model = _read_network(path, environment) if is_trained_here else load_model(str(source), trust_pickle)
    statistics = _load_statistics(normalization, trust_pickle)
    with errors_at(source):
        return Teacher(model, environment, statistics)


def _read_network(path: Path, environment: Environment) -> Network:
    with open_arrays(path) as arrays:
        if "teacher_version" not in arrays:
            raise InputError("not a teacher from xrl train; name a function that builds yours, as module:name")
        require_version(arrays, "teacher_version", FORMAT_VERSION)
        return Network(read_layers(arrays, len(environment.features), len(environment.actions)))


def _load_baselines3(
    path: Path, environment: Environment, normalization: AnyPath | None, trust_pickle: bool
) -> Teacher:
    require_file(path)
    with errors_at(path):
        require_trust(trust_pickle, "a Stable-Baselines3 file")
        from xrl_rules.learn.gym.baselines3_files import find_zoo_files, read_agent

        if path.is_dir():
            path, statistics_file = find_zoo_files(path, environment)
            normalization = normalization or statistics_file
    statistics = _load_statistics(normalization or None, trust_pickle)
    with errors_at(path):
        return Teacher(read_agent(path, statistics, environment), environment)


def _load_statistics(normalization: AnyPath | None, trust_pickle: bool) -> Any:
    """Return the `VecNormalize` in a file. None and the word "none" are passed on."""
    if normalization is None:
        return None
    if str(normalization) == NO_NORMALIZATION:
        return NO_NORMALIZATION
    require_file(normalization)
    with errors_at(normalization):
        require_trust(trust_pickle, "the file of a VecNormalize")
        from xrl_rules.learn.gym.baselines3_files import read_statistics

        return read_statistics(Path(normalization))
