"""A teacher or a policy for an environment, from a file or a name."""

from pathlib import Path

from xrl_rules.envs.gym.environment import Source, as_environment
from xrl_rules.errors import InputError, located
from xrl_rules.files import AnyPath
from xrl_rules.importers.model_files import loading, read_pickle, require_trust
from xrl_rules.learn.gym.teachers import Network, Teacher
from xrl_rules.learn.models import load_model
from xrl_rules.learn.network import FORMAT_VERSION, read_layers
from xrl_rules.runner.arrays import archive, require_version


def load_teacher(
    source: AnyPath, env: Source, *, normalization: AnyPath | None = None, trust_pickle: bool = False
) -> Teacher:
    """Weights from `xrl train`, a Stable-Baselines3 `.zip`, a saved classifier or torch module, or a `module:name`."""
    environment, path, statistics = as_environment(env), Path(source), None
    if normalization is not None:
        with located(normalization):
            statistics = read_pickle(Path(normalization), trust_pickle)
    if path.suffix.lower() == ".npz":
        with archive(path) as arrays:
            if "teacher_version" not in arrays:
                raise InputError("not a teacher from xrl train; name a function that builds yours, as module:name")
            require_version(arrays, "teacher_version", FORMAT_VERSION)
            model = Network(read_layers(arrays, len(environment.features), len(environment.actions)))
            return Teacher(model, environment, statistics)
    if path.suffix.lower() != ".zip":
        found = load_model(str(source), trust_pickle)
        with located(source):
            return Teacher(found, environment, statistics)
    with located(source):
        require_trust(trust_pickle, "a Stable-Baselines3 file")
        from xrl_rules.learn.gym.baselines3 import from_zip

        with loading():
            return Teacher(from_zip(path, statistics), environment)
