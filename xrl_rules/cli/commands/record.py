"""`xrl record`: play episodes and save them, in a Gymnasium environment or for path finding."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import click

from xrl_rules.cli import options
from xrl_rules.cli.environments import GymJob, load_agent
from xrl_rules.cli.jobs import Job, JobCommand, run_job
from xrl_rules.cli.output import progress, progress_bar
from xrl_rules.cli.path_finding import SHIPPED_TEACHER, load_actor, refuse_map_without_instances
from xrl_rules.errors import XrlError
from xrl_rules.files import refuse_overwriting, require_folder
from xrl_rules.importers.sources import source_files

if TYPE_CHECKING:
    from xrl_rules.envs.mapf.instances import Instances


@dataclass(frozen=True, kw_only=True)
class Recording(Job):
    """The settings that all kinds of recording share."""

    source: str = SHIPPED_TEACHER
    output: Path = Path("dataset.npz")
    seed: int = 0
    trust_pickle: bool = False

    def check_output(self, *inputs: Path | None) -> None:
        """Raise `XrlError` if the output has no folder, or would replace the source or one of the other inputs."""
        refuse_overwriting(self.output, *source_files(self.source), *inputs)
        require_folder(self.output)

    def record_path_finding(self, groups: "Iterable[Instances]", episodes: int) -> None:
        """Play each instance of each group once, and write the dataset. `episodes` is the number of instances."""
        from xrl_rules.learn.mapf import dataset

        with progress_bar("recording", episodes) as update:
            actor = load_actor(self.source, self.trust_pickle)
            recorded = dataset.record(actor, groups, self.output, self.seed, update)
        training = recorded.count("train")
        print(f"{episodes:,} episodes: {training:,} decisions to train on and {recorded.count('test'):,} to test on")
        progress(f"wrote {self.output}")


@dataclass(frozen=True, kw_only=True)
class GymRecording(Recording, GymJob):
    """Record trajectories in a Gymnasium environment."""

    count: int = 100
    noise: float = 0.0
    normalization: Path | None = None

    def run(self) -> None:
        self.check_output(self.normalization)
        if self.output.suffix.lower() != ".npz":
            raise XrlError(f"{self.output}: a file of trajectories ends in .npz")
        from xrl_rules import gym
        from xrl_rules.learn.gym.rollouts import training_seeds

        environment = self.make_environment()
        agent = load_agent(self.source, environment, trust_pickle=self.trust_pickle, normalization=self.normalization)
        seeds = [environment.learning_seed(seed) for seed in training_seeds(self.seed, self.count)]
        episodes = gym.play(agent, environment, seeds, noise=self.noise, horizon=self.horizon)
        episodes.save(self.output)
        print(f"{len(episodes):,} episodes: {len(episodes.rows):,} steps, mean return {episodes.returns.mean():.4g}")
        progress(f"wrote {self.output}")


@dataclass(frozen=True, kw_only=True)
class GeneratedMapsRecording(Recording):
    """Record path finding on `count` generated maps for each combination of size, density and number of agents."""

    SCOPE: ClassVar[str] = "to generated maps"

    sizes: tuple[int, ...] = (10, 40, 80)
    densities: tuple[float, ...] = (0.0, 0.1, 0.2, 0.3)
    agents: tuple[int, ...] = (4, 8, 16)
    count: int = 100

    def run(self) -> None:
        from xrl_rules.learn.mapf.dataset import generate_grid

        self.check_output()
        groups = generate_grid(self.count, self.sizes, self.densities, self.agents, self.seed)
        combinations = len(self.sizes) * len(self.densities) * len(self.agents)
        self.record_path_finding(groups, episodes=self.count * combinations)


@dataclass(frozen=True, kw_only=True)
class InstanceFileRecording(Recording):
    """Record path finding on the instances in a file."""

    SCOPE: ClassVar[str] = "with --instances"

    instances: Path
    map: Path | None = None
    agents: tuple[int, ...] = ()
    count: int | None = None

    def run(self) -> None:
        from xrl_rules.envs.mapf.formats import load_instances

        self.check_output(self.instances, self.map)
        if len(self.agents) > 1:
            raise XrlError("--instances takes one --agents at most")
        agents = self.agents[0] if self.agents else None
        maps = load_instances(self.instances, map=self.map, agents=agents, count=self.count, seed=self.seed)
        self.record_path_finding([maps], episodes=len(maps))


@click.command(cls=JobCommand, jobs=[GeneratedMapsRecording, InstanceFileRecording, GymRecording])
@click.argument("source", default=SHIPPED_TEACHER, help=options.AGENT_HELP)
@options.output("The dataset to write.")
@options.instances
@options.scenario_map
@click.option("--size", "sizes", type=options.POSITIVE, multiple=True, help="The side of a map. Can be repeated.")
@click.option(
    "--density", "densities", type=options.FRACTION, multiple=True, help="The share of obstacles. Can be repeated."
)
@click.option("--agents", type=options.POSITIVE, multiple=True, help="The agents on a map. Can be repeated.")
@click.option("--count", "--episodes", type=options.POSITIVE, help="Episodes, or maps for each combination.")
@options.env
@click.option("--noise", type=options.FRACTION, help="The chance of a random action.")
@click.option("--steps", type=options.POSITIVE, help="The longest episode, in place of the environment's own limit.")
@options.feature_names
@options.action_names
@options.normalization
@options.seed
@options.trust_pickle
@options.workers
def record(**arguments: Any) -> None:
    """Record the episodes of a teacher or a policy."""
    if arguments["env"]:
        run_job(GymRecording, arguments)
    else:
        refuse_map_without_instances(arguments["map"], arguments["instances"])
        run_job(InstanceFileRecording if arguments["instances"] else GeneratedMapsRecording, arguments)
