"""Any Gymnasium environment with discrete actions: teachers, episodes, distillation and evaluation."""

from collections.abc import Callable
from typing import Any

from xrl_rules.errors import optional_import
from xrl_rules.files import AnyPath

with optional_import("gymnasium", "gym"):
    from xrl_rules.envs.gym.environment import Environment, Source, as_environment
    from xrl_rules.learn.gym.loading import load_teacher
    from xrl_rules.learn.gym.rollouts import evaluate, play
    from xrl_rules.learn.gym.teachers import Teacher
    from xrl_rules.learn.gym.viper import distill

__all__ = ["Environment", "Teacher", "distill", "evaluate", "load_teacher", "play", "train"]


def train(
    env: Source, path: AnyPath, *, progress: Callable[[int, Any], object] = lambda *_: None, **settings: Any
) -> Teacher:
    """Train by PPO, and save the weights. The settings include `steps`, `discount`, `entropy`, `width` and `seed`."""
    with optional_import("torch", "train"):
        from xrl_rules.learn import training
        from xrl_rules.learn.gym.actor_critic import ActorCritic, Settings

    environment = as_environment(env)
    run = ActorCritic(environment, Settings(environment.name, **settings))
    return Teacher(training.train(path, run, progress), environment)
