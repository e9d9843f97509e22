"""The training loop, with checkpoints from which a stopped run resumes."""

from collections.abc import Callable, Container
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from threadpoolctl import threadpool_limits

from xrl_rules.errors import InputError
from xrl_rules.files import AnyPath, atomic_write
from xrl_rules.learn.ppo import Trainer

CHECKPOINT_EPOCHS = 10

# A checkpoint holds a trainer's settings and modules by name. These are the names that earlier releases wrote.
_RENAMED = {
    "clip": "clip_range",
    "doubt": "exploration_weight",
    "gains": "return_moments",
    "inputs": "observation_moments",
    "local_loss": "local_loss_weight",
    "steps_a_radius": "steps_per_radius",
    "trace": "gae_lambda",
}

# What `xrl train` and `gym.train` call the settings that have other names here.
_OPTION_NAMES = {"clip_range": "clip", "gae_lambda": "trace"}


def train(path: AnyPath, trainer: Trainer[Any, Any], progress: Callable[[int, Any], object] = lambda *_: None) -> Any:
    """Run all of a trainer's epochs, save its teacher at `path`, which is `NAME.npz`, and return the teacher.

    The learning curve goes to `NAME.png`. `progress` is called after each epoch, with its number and its summary.
    `NAME.checkpoint` exists until the run ends, and a run that finds that file resumes from it. Raises `InputError` if
    the checkpoint is damaged, or is of a run with other settings.
    """
    checkpoint = Path(path).with_suffix(".checkpoint")
    if checkpoint.exists():
        _restore_checkpoint(trainer, checkpoint)
    with threadpool_limits(1):  # these networks are too small to gain from threads, and sums then add up alike
        while len(trainer.history) < trainer.settings.epochs:
            if len(trainer.history) % CHECKPOINT_EPOCHS == 0:
                _save_checkpoint(trainer, checkpoint)
            summary = trainer.run_epoch()
            progress(len(trainer.history), summary)
    teacher = trainer.teacher()
    teacher.save(path)
    trainer.save_curve(Path(path).with_suffix(".png"))
    checkpoint.unlink(missing_ok=True)
    return teacher


def _save_checkpoint(trainer: Trainer[Any, Any], path: Path) -> None:
    state = {
        "networks": trainer.state_dict(),
        "optimizer": trainer.optimizer.state_dict(),
        "settings": asdict(trainer.settings),
        "history": [tuple(epoch) for epoch in trainer.history],
    }
    with atomic_write(path) as file:
        torch.save(state, file)


def _restore_checkpoint(trainer: Trainer[Any, Any], path: Path) -> None:
    settings = asdict(trainer.settings)
    try:
        state = torch.load(path, weights_only=True)
        stored_settings = _migrate_names(state["settings"], settings)
        differences = [
            f"{_OPTION_NAMES.get(name, name)} {value}"
            for name, value in stored_settings.items()
            if value != settings[name]
        ]
        if not differences:
            trainer.load_state_dict(_migrate_names(state["networks"], trainer.state_dict()))
            trainer.optimizer.load_state_dict(state["optimizer"])
            trainer.history = [trainer.epoch_type(*epoch) for epoch in state["history"]]
    except Exception:  # a damaged file can make a loader raise anything
        raise InputError(f"{path}: not a checkpoint that can be resumed; delete it to start afresh") from None
    if differences:
        raise InputError(f"{path}: this unfinished run has {', '.join(differences)}; resume it so, or delete it")


def _migrate_names(stored: dict[str, Any], current_names: Container[str]) -> dict[str, Any]:
    """Return a checkpoint's entries under today's names. In a dotted name, only the first part is ever renamed."""
    migrated = {}
    for name, value in stored.items():
        if name not in current_names:
            first, dot, rest = name.partition(".")
            name = _RENAMED.get(first, first) + dot + rest
        migrated[name] = value
    return migrated
