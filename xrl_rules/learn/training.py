"""A training run that can be stopped and resumed."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from threadpoolctl import threadpool_limits

from xrl_rules.errors import InputError
from xrl_rules.files import AnyPath, replacing
from xrl_rules.learn.ppo import Run

CHECKPOINT_EPOCHS = 10


def train(path: AnyPath, run: Run[Any, Any], progress: Callable[[int, Any], object] = lambda *_: None) -> Any:
    """Train a teacher and save it as `NAME.npz`, with its learning curve in `NAME.png`.

    `NAME.checkpoint` is there until the run ends. A run that finds it goes on from it.
    """
    checkpoint, curve = Path(path).with_suffix(".checkpoint"), Path(path).with_suffix(".png")
    if checkpoint.exists():
        _restore(run, checkpoint)
    with threadpool_limits(1):  # these networks are too small to gain from threads, and sums then add up alike
        while len(run.history) < run.settings.epochs:
            if len(run.history) % CHECKPOINT_EPOCHS == 0:
                _save(run, checkpoint)
            progress(len(run.history) + 1, run.epoch())
    run.teacher().save(path)
    run.save_curve(curve)
    checkpoint.unlink(missing_ok=True)
    return run.teacher()


def _save(run: Run[Any, Any], path: Path) -> None:
    state = {"networks": run.state_dict(), "optimizer": run.optimizer.state_dict()}
    with replacing(path) as file:
        torch.save(state | {"settings": asdict(run.settings), "history": list(map(tuple, run.history))}, file)


def _restore(run: Run[Any, Any], path: Path) -> None:
    try:
        state = torch.load(path, weights_only=True)
        changed = [f"{name} {old}" for name, old in state["settings"].items() if old != getattr(run.settings, name)]
        if not changed:
            run.load_state_dict(state["networks"])
            run.optimizer.load_state_dict(state["optimizer"])
            run.history = [run.record(*epoch) for epoch in state["history"]]
    except Exception:  # a damaged file can make a loader raise anything
        raise InputError(f"{path}: not a checkpoint that can be resumed; delete it to start afresh") from None
    if changed:
        raise InputError(f"{path}: this unfinished run has {', '.join(changed)}; resume it so, or delete it")
