"""Users' own models: loading them, and asking them."""

import inspect
import sys
from pathlib import Path
from typing import Any

from xrl_rules.errors import blaming, located
from xrl_rules.importers.model_files import TORCH, is_pickle, read_runnable
from xrl_rules.importers.named import is_name, named


def is_model(source: str) -> bool:
    return is_name(source) or is_pickle(Path(source)) or Path(source).suffix.lower() in (".skops", *TORCH)


def load_model(source: str, trust_pickle: bool) -> Any:
    """From a skops, pickle, joblib or torch file, or by name. A named function of no arguments makes the model."""
    with located(source):
        if is_name(source):
            found = named(source)
            makes = (inspect.isfunction(found) or inspect.isclass(found)) and not inspect.signature(found).parameters
            with blaming("the model"):
                return found() if makes else found
        return read_runnable(Path(source), trust_pickle)


def kind_of(value: object, module: str, name: str) -> bool:
    """`isinstance`, without importing a heavy library that the value cannot have come from."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def is_module(model: object) -> bool:
    return kind_of(model, "torch.nn", "Module")


def module_scores(module: Any, batch: Any) -> Any:
    """What a torch module gives for a batch, with dropout and the like switched off."""
    import torch

    def tensors(part: Any) -> Any:
        if isinstance(part, dict):
            return {key: tensors(inner) for key, inner in part.items()}
        if isinstance(part, tuple):
            return tuple(map(tensors, part))
        return torch.from_numpy(part).to(like.device if indexed and part.dtype.kind in "iu" else like)

    indexed = any(isinstance(layer, torch.nn.Embedding) for layer in module.modules())

    like, training = next(module.parameters(), torch.zeros(0)), module.training
    try:
        with torch.no_grad():
            output = module.eval()(tensors(batch))
    finally:
        module.train(training)
    output = output[0] if isinstance(output, tuple) else output
    return (output.logits if hasattr(output, "logits") else output).double().cpu().numpy()
