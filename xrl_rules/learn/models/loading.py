"""Users' own models: loading them, and asking them."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from xrl_rules.errors import InputError, located, wrap_errors
from xrl_rules.files import AnyPath
from xrl_rules.importers.model_files import TORCH, is_pickle, read_runnable
from xrl_rules.importers.user_code import is_name, named


def is_model(source: str) -> bool:
    return is_name(source) or is_pickle(Path(source)) or Path(source).suffix.lower() in (".skops", *TORCH)


def is_baselines3_file(path: Path) -> bool:
    """Whether this is a Stable-Baselines3 `.zip` file, or a folder that may hold one."""
    return path.suffix.lower() == ".zip" or path.is_dir()


def require_file(path: AnyPath) -> None:
    if not Path(path).exists():
        raise InputError(f"{path}: cannot read it: No such file or directory")


def load_model(source: str, trust_pickle: bool) -> Any:
    """From a skops, pickle, joblib or torch file, or by name. A named function of no arguments makes the model."""
    if not is_name(source):
        require_file(source)
    with located(source):
        if is_name(source):
            found = named(source)
            makes = (inspect.isfunction(found) or inspect.isclass(found)) and not inspect.signature(found).parameters
            with wrap_errors("the model"):
                return found() if makes else found
        return read_runnable(Path(source), trust_pickle)


def kind_of(value: object, module: str, name: str) -> bool:
    """`isinstance`, without importing a heavy library that the value cannot have come from."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def is_module(model: object) -> bool:
    return kind_of(model, "torch.nn", "Module")


def is_baselines3(model: object) -> bool:
    """Whether this is a Stable-Baselines3 algorithm, or the policy network of one."""
    is_algorithm = kind_of(model, "stable_baselines3.common.base_class", "BaseAlgorithm")
    return is_algorithm or kind_of(model, "stable_baselines3.common.policies", "BasePolicy")


def behind_predict(model: Any) -> Any:
    """Return the model that a `predict` method of Stable-Baselines3 or scikit-learn belongs to; else the argument.

    The method alone would draw its actions at random in the one library, and take only whole tables in the other.
    """
    if not inspect.ismethod(model) or model.__name__ != "predict":
        return model
    owner = model.__self__
    return owner if is_baselines3(owner) or kind_of(owner, "sklearn.base", "BaseEstimator") else model


@contextmanager
def evaluating(module: Any) -> Iterator[None]:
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

    like = next(module.parameters(), torch.zeros(0))

    def tensors(part: Any, keep_integers: bool) -> Any:
        if isinstance(part, dict):
            return {key: tensors(inner, keep_integers) for key, inner in part.items()}
        if isinstance(part, tuple):
            return tuple(tensors(inner, keep_integers) for inner in part)
        is_index = keep_integers and part.dtype.kind in "iu" and part.dtype != "int8"  # MultiBinary has int8 flags
        return torch.tensor(part).to(like.device, torch.int64 if is_index else like.dtype)

    with evaluating(module):
        try:
            output = module(tensors(batch, keep_integers=True))
        except RuntimeError:
            output = module(tensors(batch, keep_integers=False))
    output = output[0] if isinstance(output, tuple) else output
    return (output.logits if hasattr(output, "logits") else output).double().cpu().numpy()
