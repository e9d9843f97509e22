"""`xrl train`: train a neural teacher, in a Gymnasium environment or for path finding."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import click

from xrl_rules.cli import options
from xrl_rules.cli.jobs import Job, JobCommand, run_job
from xrl_rules.cli.output import progress, progress_bar
from xrl_rules.errors import XrlError, optional_import
from xrl_rules.files import require_folder


@dataclass(frozen=True, kw_only=True)
class Training(Job):
    """The settings that both kinds of training share."""

    output: Path = Path("teacher.npz")
    seed: int = 0

    def check_output(self) -> None:
        if self.output.suffix.lower() != ".npz":
            raise XrlError(f"{self.output}: a teacher's file ends in .npz")
        require_folder(self.output)

    def train(self, learner: Any, remark: str) -> None:
        """Run the learner under a progress bar. `remark` is a format for the figures of the latest `epoch`."""
        from xrl_rules.learn import training

        with progress_bar("training", learner.settings.epochs) as update:
            training.train(self.output, learner, lambda done, epoch: update(done, remark.format(epoch=epoch)))
        progress(f"wrote {self.output} and {self.output.with_suffix('.png')}")


@dataclass(frozen=True, kw_only=True)
class GymTraining(Training):
    """Train by PPO in a Gymnasium environment."""

    SCOPE: ClassVar[str] = "with --env"

    env: str
    steps: int = 300_000
    discount: float = 0.99
    trace: float = 0.95
    learning_rate: float = 1.5e-3
    entropy: float = 0.01
    width: int = 64

    def run(self) -> None:
        self.check_output()
        from xrl_rules import gym

        with optional_import("torch", "train"):
            from xrl_rules.learn.gym.actor_critic import ActorCritic, Settings

        settings = Settings(
            self.env,
            seed=self.seed,
            steps=self.steps,
            discount=self.discount,
            gae_lambda=self.trace,
            learning_rate=self.learning_rate,
            entropy=self.entropy,
            width=self.width,
        )
        self.train(ActorCritic(gym.Environment(self.env), settings), remark="return {epoch.mean_return:.4g}")


@dataclass(frozen=True, kw_only=True)
class PathFindingTraining(Training):
    """Train by CACTUS for path finding."""

    SCOPE: ClassVar[str] = "without --env"

    epochs: int = 500

    def run(self) -> None:
        self.check_output()
        with optional_import("torch", "train"):
            from xrl_rules.learn.cactus import Cactus, Settings

        learner = Cactus(Settings(seed=self.seed, epochs=self.epochs))
        self.train(learner, remark="radius {epoch.radius}, completion {epoch.completion:.2f}")


@click.command(cls=JobCommand, jobs=[GymTraining, PathFindingTraining])
@options.output("The weights; the learning curve goes beside them.")
@click.option("--epochs", type=options.POSITIVE, help="Epochs to train for.")
@options.env
@click.option("--steps", type=options.POSITIVE, help="Steps to play.")
@click.option("--discount", type=options.FRACTION, help="The discount of later rewards.")
@click.option("--trace", type=options.FRACTION, help="The lambda of generalized advantage estimation.")
@click.option("--learning-rate", type=options.NumberRange(min=0), help="The learning rate at the start.")
@click.option("--entropy", type=options.NumberRange(min=0), help="The bonus for exploring, at the start.")
@click.option("--width", type=click.IntRange(1, 4096), help="The width of the two hidden layers.")
@options.seed
def train(**arguments: Any) -> None:
    """Train a teacher: by PPO in an environment, or by CACTUS for path finding. Run it again to resume."""
    run_job(GymTraining if arguments["env"] else PathFindingTraining, arguments)
