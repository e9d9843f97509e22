"""`xrl evaluate`: measure a policy or a teacher, in a Gymnasium environment or for path finding."""

from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import click

from xrl_rules.analysis.size import count_text
from xrl_rules.cli import options
from xrl_rules.cli.environments import GymJob, load_agent
from xrl_rules.cli.jobs import Job, JobCommand, run_job
from xrl_rules.cli.output import print_json, progress, require_suffix
from xrl_rules.cli.path_finding import load_actor, refuse_map_without_instances
from xrl_rules.errors import XrlError
from xrl_rules.files import atomic_write, refuse_overwriting, require_folder

if TYPE_CHECKING:
    from xrl_rules.envs.mapf.instances import Instances
    from xrl_rules.learn.mapf.actors import Actor

SAMPLE_ROWS = 100_000  # the decisions on which fidelity and importance are measured


@dataclass(frozen=True, kw_only=True)
class Evaluation(Job):
    """The settings that all kinds of evaluation share."""

    source: str
    teacher: str | None = None
    seed: int = 0
    as_json: bool = False
    trust_pickle: bool = False


@dataclass(frozen=True, kw_only=True)
class GymEvaluation(Evaluation, GymJob):
    """Measure the return over `count` episodes of a Gymnasium environment."""

    count: int = 100
    normalization: Path | None = None

    def run(self) -> None:
        from xrl_rules import gym
        from xrl_rules.learn.models.loading import is_baselines3_file

        environment = self.make_environment()

        def load(source: str, normalization: Path | None) -> Any:
            return load_agent(source, environment, trust_pickle=self.trust_pickle, normalization=normalization)

        normalizes_teacher = self.teacher and not is_baselines3_file(Path(self.source))
        agent = load(self.source, None if normalizes_teacher else self.normalization)
        teacher = None
        if self.teacher:
            teacher = load(self.teacher, self.normalization if normalizes_teacher else None)
            if teacher is None:
                raise XrlError("--teacher cannot be random play")

        seeds = range(self.seed, self.seed + self.count)
        result = gym.evaluate(agent, environment, seeds, teacher=teacher, horizon=self.horizon)
        if self.as_json:
            print_json(result.as_dict())
        else:
            print(result)


@dataclass(frozen=True, kw_only=True)
class PathFindingEvaluation(Evaluation):
    """Measure a path finding agent, and write the files that are asked for. A subclass says on which instances."""

    steps: int = 256
    runs: int = 1
    paths: Path | None = None
    importance: Path | None = None
    animation: Path | None = None
    episode: int | None = None

    @abstractmethod
    def make_instances(self) -> "Instances":
        """Return the instances to play."""

    def input_files(self) -> list[Path]:
        """Return the files that no output may replace."""
        return [Path(name) for name in (self.source, self.teacher) if name]

    def run(self) -> None:
        self._check_outputs()
        actor = load_actor(self.source, self.trust_pickle)
        teacher = load_actor(self.teacher, self.trust_pickle) if self.teacher else None
        maps = self.make_instances()
        episode = self.episode or 0
        if episode >= len(maps):
            raise XrlError(f"--episode {episode}: the instances are numbered from 0 to {len(maps) - 1}")

        figures, text = self._measure(actor, teacher, maps)
        if self.paths:
            self._save_paths(self.paths, actor, maps)
        if self.importance:
            self._save_importance(self.importance, actor, maps)
        if self.animation:
            self._save_animation(self.animation, actor, maps, episode)

        if self.as_json:
            print_json(figures)
        else:
            print(text)
        for output in filter(None, (self.paths, self.importance, self.animation)):
            progress(f"wrote {output}")

    def _check_outputs(self) -> None:
        if self.episode is not None and not self.animation:
            raise XrlError("--episode does not apply without --animation")
        for output, suffix in ((self.paths, ".npz"), (self.importance, ".png"), (self.animation, ".gif")):
            if output:
                require_suffix(output, suffix)
                require_folder(output)
                refuse_overwriting(output, *self.input_files())

    def _measure(self, actor: "Actor", teacher: "Actor | None", maps: "Instances") -> tuple[dict[str, Any], str]:
        """Return the figures twice: as a dictionary for JSON, and as text. With a teacher, they include fidelity."""
        from xrl_rules.learn.mapf.decisions import collect
        from xrl_rules.learn.mapf.evaluate import evaluate
        from xrl_rules.learn.mapf.fidelity import fidelity

        result = evaluate(actor, maps, range(self.seed, self.seed + self.runs), self.steps)
        figures = result.as_dict()
        text = f"{self._heading(maps)}\n{result}"
        if teacher is not None:
            decisions = collect(teacher, maps, SAMPLE_ROWS, self.seed, sensing=actor.sensing).off_goal()
            agreement = fidelity(actor, decisions)
            figures["fidelity"] = agreement.as_dict()
            text += f"\n\nFidelity on the teacher's episodes, for agents off their goals: {agreement}"
        return figures, text

    def _heading(self, maps: "Instances") -> str:
        instances = f"{count_text(len(maps), 'instance')} of {count_text(maps.agents, 'agent')}"
        heading = f"{instances}, {count_text(self.runs, 'run')} each"
        return f"{heading}: mean and 95% interval" if len(maps) > 1 else heading

    def _save_paths(self, output: Path, actor: "Actor", maps: "Instances") -> None:
        import numpy as np

        from xrl_rules.learn.mapf.evaluate import paths

        arrays = paths(actor, maps, self.seed, self.steps)._asdict()
        with atomic_write(output) as file:
            np.savez_compressed(file, **arrays)

    def _save_importance(self, output: Path, actor: "Actor", maps: "Instances") -> None:
        from xrl_rules.envs.mapf.sensors import Sensing
        from xrl_rules.learn.mapf.decisions import collect
        from xrl_rules.learn.mapf.fidelity import importance
        from xrl_rules.learn.plots import save_importance

        decisions = collect(actor, maps, SAMPLE_ROWS, self.seed)
        shares = importance(actor, decisions, self.seed)
        save_importance(output, shares, senses_more=actor.sensing > Sensing.WINDOW)

    def _save_animation(self, output: Path, actor: "Actor", maps: "Instances", episode: int) -> None:
        from xrl_rules.envs.mapf.drawing import save_animation
        from xrl_rules.learn.mapf.evaluate import paths

        played = paths(actor, maps[[episode]], self.seed, self.steps, first=episode)
        positions = played.positions[0, : played.lengths[0] + 1]
        save_animation(output, maps.obstacles[episode], positions, maps.goals[episode])


@dataclass(frozen=True, kw_only=True)
class GeneratedMapsEvaluation(PathFindingEvaluation):
    """Measure a path finding agent on `count` generated maps of each density."""

    SCOPE: ClassVar[str] = "to generated maps"

    size: int = 40
    densities: tuple[float, ...] = (0.0, 0.1, 0.2, 0.3)
    agents: int = 8
    count: int = 100

    def make_instances(self) -> "Instances":
        from xrl_rules.envs.mapf.instances import generate

        return generate(self.count, self.size, self.densities, self.agents, self.seed)


@dataclass(frozen=True, kw_only=True)
class InstanceFileEvaluation(PathFindingEvaluation):
    """Measure a path finding agent on the instances in a file."""

    SCOPE: ClassVar[str] = "with --instances"

    instances: Path
    map: Path | None = None
    agents: int | None = None
    count: int | None = None

    def make_instances(self) -> "Instances":
        from xrl_rules.envs.mapf.formats import load_instances

        return load_instances(self.instances, map=self.map, agents=self.agents, count=self.count, seed=self.seed)

    def input_files(self) -> list[Path]:
        return [*super().input_files(), self.instances]


@click.command(cls=JobCommand, jobs=[GeneratedMapsEvaluation, InstanceFileEvaluation, GymEvaluation])
@click.argument("source", help=options.AGENT_HELP)
@options.instances
@options.scenario_map
@click.option("--size", type=options.POSITIVE, help="The side of a map.")
@click.option(
    "--density", "densities", type=options.FRACTION, multiple=True, help="The share of obstacles. Can be repeated."
)
@click.option("--agents", type=options.POSITIVE, help="How many to generate, or to take from the file.")
@click.option("--count", "--episodes", type=options.POSITIVE, help="Episodes, or instances for each density.")
@click.option(
    "--steps", type=click.IntRange(1, 100_000), help="The longest episode, in place of an environment's own limit."
)
@options.seed
@click.option("--runs", type=options.POSITIVE, help="Play each instance this often, with the seeds from --seed up.")
@click.option("--teacher", help="Report fidelity to this teacher; 'teacher' is the shipped one.")
@click.option("--paths", type=options.PATH, help="Write the first run's positions and actions to this .npz.")
@click.option("--importance", type=options.PATH, help="Draw the importance maps in this .png.")
@click.option("--animation", type=options.PATH, help="Draw an episode of the first run in this .gif.")
@click.option("--episode", type=click.IntRange(min=0), help="The instance to animate, if not the first.")
@options.env
@options.feature_names
@options.action_names
@options.normalization
@options.as_json
@options.trust_pickle
@options.workers
def evaluate(**arguments: Any) -> None:
    """Measure a policy or a teacher in an environment, or on path finding instances."""
    if arguments["env"]:
        run_job(GymEvaluation, arguments)
    else:
        refuse_map_without_instances(arguments["map"], arguments["instances"])
        run_job(InstanceFileEvaluation if arguments["instances"] else GeneratedMapsEvaluation, arguments)
