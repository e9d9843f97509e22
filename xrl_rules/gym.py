"""Any Gymnasium environment with discrete actions: teachers, episodes, distillation and evaluation."""

from collections.abc import Callable
from typing import Any

from xrl_rules.errors import optional_import
from xrl_rules.files import AnyPath

with optional_import("gymnasium", "gym"):
    from xrl_rules.envs.gym.environment import Environment, EnvironmentSource, as_environment
    from xrl_rules.learn.gym.loading import load_teacher
    from xrl_rules.learn.gym.rollouts import evaluate, play
    from xrl_rules.learn.gym.teachers import Teacher
    from xrl_rules.learn.gym.viper import distill

__all__ = ["Environment", "Teacher", "distill", "evaluate", "load_teacher", "play", "train"]


def train(
    env: EnvironmentSource,
    path: AnyPath,
    *,
    progress: Callable[[int, Any], object] = lambda *_: None,
    seed: int = 0,
    steps: int = 300_000,
    discount: float = 0.99,
    entropy: float = 0.01,
    width: int = 64,
    trace: float = 0.95,
    learning_rate: float = 1.5e-3,
    clip: float = 0.2,
    passes: int = 4,
    minibatch: int = 256,
    leaning: float = 1.0,
    leaning_share: float = 0.15,
) -> Teacher:
    """Train a neural teacher by PPO, save its weights at `path` and its learning curve beside them, and return it.

    A run that was stopped resumes when it is called again with the same path and settings. With other settings, that
    call raises `InputError`. Training needs torch.

    - `steps` is the number of steps to play, in epochs of 2,048. After each epoch, `progress` is called with the
      epoch's number and a summary that has `steps` and `mean_return`.
    - `width` is the size of the two hidden layers.
    - `discount` and `trace` are the gamma and the lambda of generalized advantage estimation.
    - `learning_rate` and `entropy`, the weight of the entropy bonus, both fall linearly to 0 over the run.
    - `clip` is PPO's clip range. Each epoch makes `passes` passes over its steps, in minibatches of `minibatch`.
    - `leaning` is the standard deviation of a random bias on each action's logit, drawn once an episode, which helps to
      explore. It fades to 0 over the first `leaning_share` of the run.

    >>> from xrl_rules import gym
    >>> teacher = gym.train("CartPole-v1", "pole.npz", steps=2048, width=8)
    >>> len(gym.play(teacher, "CartPole-v1", seeds=range(2)))
    2
    """
    with optional_import("torch", "train"):
        from xrl_rules.learn import training
        from xrl_rules.learn.gym.actor_critic import ActorCritic, Settings

    environment = as_environment(env)
    settings = Settings(
        environment=environment.name,
        seed=seed,
        steps=steps,
        discount=discount,
        entropy=entropy,
        width=width,
        gae_lambda=trace,
        learning_rate=learning_rate,
        clip_range=clip,
        passes=passes,
        minibatch=minibatch,
        leaning=leaning,
        leaning_share=leaning_share,
    )
    network = training.train(path, ActorCritic(environment, settings), progress)
    return Teacher(network, environment)
