"""Users' own models: loading them, telling their kinds apart, and running torch modules."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from xrl_rules.errors import InputError, errors_at, wrap_errors
from xrl_rules.files import AnyPath
from xrl_rules.importers.model_files import TORCH_SUFFIXES, is_pickle, read_model
from xrl_rules.importers.user_code import import_object, is_object_reference


def is_model(source: str) -> bool:
    """Whether an argument names a model that `load_model` takes: a `module:name`, or a pickle, skops or torch file."""
    return (
        is_object_reference(source)
        or is_pickle(Path(source))
        or Path(source).suffix.lower() in (".skops", *TORCH_SUFFIXES)
    )


def is_baselines3_file(path: Path) -> bool:
    """Whether this is a Stable-Baselines3 `.zip` file, or a folder that may hold one."""
    return path.suffix.lower() == ".zip" or path.is_dir()


def require_file(path: AnyPath) -> None:
    """Raise `InputError` if nothing exists at the path."""
    if not Path(path).exists():
        raise InputError(f"{path}: cannot read it: No such file or directory")


def load_model(source: str, trust_pickle: bool) -> Any:
    """Load a model from a skops, pickle, joblib or torch file, or import it by its `module:name`.

    If the name is that of a function or a class without parameters, it is called to make the model. Raises `XrlError`
    if the model cannot be loaded, or if its file could run code and `trust_pickle` is false.
    """
    if not is_object_reference(source):
        require_file(source)
        with errors_at(source):
            return read_model(Path(source), trust_pickle)
    with errors_at(source):
        found = import_object(source)
        is_factory = (inspect.isfunction(found) or inspect.isclass(found)) and not inspect.signature(found).parameters
        with wrap_errors("the model"):
            return found() if is_factory else found


def is_instance(value: object, module: str, name: str) -> bool:
    """Whether the value is an instance of the named class. The module is never imported, as it may be slow to load."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def is_torch_module(model: object) -> bool:
    """Whether the model is a `torch.nn.Module`."""
    return is_instance(model, "torch.nn", "Module")


def is_sklearn(model: object) -> bool:
    """Whether the model is a scikit-learn estimator."""
    return is_instance(model, "sklearn.base", "BaseEstimator")


def is_baselines3(model: object) -> bool:
    """Whether this is a Stable-Baselines3 algorithm, or the policy network of one."""
    is_algorithm = is_instance(model, "stable_baselines3.common.base_class", "BaseAlgorithm")
    return is_algorithm or is_instance(model, "stable_baselines3.common.policies", "BasePolicy")


def unwrap_predict(model: Any) -> Any:
    """Given the `predict` method of a Stable-Baselines3 or scikit-learn model, return that model; else the argument.

    The method alone would draw its actions at random in Stable-Baselines3, and take only whole tables in scikit-learn.
    """
    if not inspect.ismethod(model) or model.__name__ != "predict":
        return model
    owner = model.__self__
    return owner if is_baselines3(owner) or is_sklearn(owner) else model


@contextmanager
def evaluation_mode(module: Any) -> Iterator[None]:
    """Switch off a torch module's dropout and the like, and afterwards put each of its parts back as it was."""
    import torch

    modes = [(part, part.training) for part in module.modules()]
    try:
        module.eval()
        with torch.no_grad():
            yield
    finally:
        for part, training in modes:
            part.training = training


def module_scores(module: Any, batch: Any) -> Any:
    """Return what a torch module gives for a batch, as a NumPy array.

    A module does not declare the type of its input. An embedding or `one_hot` takes only integers and a linear layer
    only floats, so integers go in as they are, and as floats if the module rejects them.
    """
    import torch

    parameter = next(module.parameters(), torch.zeros(0))  # it shows the module's device and type of float

    def to_tensors(part: Any, keep_integers: bool) -> Any:
        if isinstance(part, dict):
            return {key: to_tensors(inner, keep_integers) for key, inner in part.items()}
        if isinstance(part, tuple):
            return tuple(to_tensors(inner, keep_integers) for inner in part)
        is_index = keep_integers and part.dtype.kind in "iu" and part.dtype != "int8"  # MultiBinary has int8 flags
        return torch.tensor(part).to(parameter.device, torch.int64 if is_index else parameter.dtype)

    with evaluation_mode(module):
        try:
            output = module(to_tensors(batch, keep_integers=True))
        except RuntimeError:
            output = module(to_tensors(batch, keep_integers=False))
    if isinstance(output, tuple):
        output = output[0]
    if hasattr(output, "logits"):  # a distribution, or the output of a transformer
        output = output.logits
    return output.double().cpu().numpy()
