"""`xrl mine`: mine a behavior tree from recorded episodes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import click

from xrl_rules.analysis.size import size
from xrl_rules.cli import options
from xrl_rules.cli.environments import GymJob
from xrl_rules.cli.jobs import Job, JobCommand, run_job
from xrl_rules.cli.output import print_json, progress
from xrl_rules.cli.specs import GivenSpec, PathFindingSpec
from xrl_rules.errors import errors_at
from xrl_rules.exporters import format_of, save
from xrl_rules.files import refuse_overwriting, require_folder
from xrl_rules.importers.sources import source_files
from xrl_rules.ir.nodes import FAIL
from xrl_rules.ir.policy import Policy

if TYPE_CHECKING:
    from xrl_rules.envs.gym.environment import Environment
    from xrl_rules.learn.data.trajectories import Trajectories
    from xrl_rules.learn.mining.miner import Mined
    from xrl_rules.learn.statistics import Estimate, Rate

DATASET_ROWS = 100_000  # about the most steps that are taken from a path finding dataset


@dataclass(frozen=True, kw_only=True)
class Mining(Job):
    """The settings and the steps that all kinds of mining share."""

    data: Path
    output: Path = Path("mined.xrl")
    scorer: Literal["jump", "encoder"] = "encoder"
    depth: int = 3
    leaves: int = 48
    terms: int = 1
    keep: float = 0.98
    rules: int | None = None
    segments: Literal["episodes", "rewards"] = "episodes"
    draw: bool = False
    baselines: bool = False
    stability: int | None = None
    spec: Path | None = None
    properties: tuple[str, ...] = ()
    seed: int = 0
    as_json: bool = False

    def check_output(self, *inputs: Path) -> None:
        """Raise `XrlError` if the output has no known format or no folder, or would replace an input."""
        format_of(self.output, None)
        require_folder(self.output)
        refuse_overwriting(self.output, self.data, self.spec, *inputs)

    def mine(self, trajectories: "Trajectories", judge: Callable[[Policy], float] | None = None) -> "list[Mined]":
        """Mine one tree, or with `--stability` one for each seed. `judge` gives a tree's return, for pruning."""
        from xrl_rules import mining

        seeds = range(self.seed, self.seed + (self.stability or 1))
        return [
            mining.mine(
                trajectories,
                scorer=self.scorer,
                depth=self.depth,
                leaves=self.leaves,
                terms=self.terms,
                keep=self.keep,
                rules=self.rules,
                segments=self.segments,
                draw=self.draw,
                judge=judge,
                seed=seed,
            )
            for seed in seeds
        ]

    def save_and_summarize(
        self, policy: Policy, results: "list[Mined]", mean_return: "Callable[[Any], Estimate | Rate] | None" = None
    ) -> None:
        """Write `policy`, the final form of the first result, and print its figures.

        If `mean_return` is given, the figures include what it gives for the policy and for each baseline.
        """
        from xrl_rules import mining

        save(policy, self.output)
        baselines = mining.baselines(results[0], self.terms, self.seed) if self.baselines else None
        stability = mining.stability(results) if self.stability else None
        summary = mining.summary(replace(results[0], policy=policy), baselines, mean_return, stability)
        if self.as_json:
            print_json(summary.as_dict())
        else:
            print(summary)
        progress(f"wrote {self.output}: {size(policy)}")


@dataclass(frozen=True, kw_only=True)
class OfflineMining(Mining):
    """Mine from a file of trajectories alone."""

    SCOPE: ClassVar[str] = "without --env"

    feature_names: list[str] | None = None
    action_names: list[str] | None = None
    features: dict[str, str] | None = None
    ignore: tuple[str, ...] = ()
    decimal: str | None = None

    def run(self) -> None:
        self.check_output()
        trajectories = self.load_trajectories()
        spec = GivenSpec(self.spec, self.properties)
        spec.require_repairable(trajectories.policy(FAIL))
        results = self.mine(trajectories)
        self.save_and_summarize(spec.repair(results[0].policy), results)

    def load_trajectories(self) -> "Trajectories":
        from xrl_rules import mining

        return mining.load_trajectories(
            self.data,
            feature_names=self.feature_names,
            action_names=self.action_names,
            features=self.features,
            ignore=self.ignore,
            decimal=self.decimal,
        )


@dataclass(frozen=True, kw_only=True)
class GymMining(GymJob, OfflineMining):
    """Mine from a file of trajectories, and play in the environment to confirm the pruning and to give returns."""

    episodes: int = 100

    def run(self) -> None:
        self.check_output(*source_files(self.env))
        trajectories = self.load_trajectories()
        declarations = trajectories.policy(FAIL)
        spec = GivenSpec(self.spec, self.properties)
        spec.require_repairable(declarations)
        environment = self._environment_for(declarations)

        from xrl_rules import gym
        from xrl_rules.learn.gym.rollouts import FIRST_SEED
        from xrl_rules.learn.statistics import mean_return

        def play(model: Any, seeds: list[int]) -> "Estimate | Rate":
            return mean_return(gym.evaluate(model, environment, seeds, horizon=self.horizon).returns)

        unseen_seeds = list(range(self.episodes))
        learning_seeds = [environment.learning_seed(FIRST_SEED + seed) for seed in unseen_seeds]
        results = self.mine(trajectories, judge=lambda policy: play(policy, learning_seeds).mean)
        self.save_and_summarize(spec.repair(results[0].policy), results, lambda model: play(model, unseen_seeds))

    def _environment_for(self, declarations: Policy) -> "Environment":
        """Return the environment, named as the trajectories are. Raise `XrlError` if the two do not fit."""
        is_csv = self.data.suffix.lower() != ".npz"
        job = replace(self, feature_names=None) if is_csv else self  # in a CSV file, the names only pick columns
        environment = job.make_environment().named_as(declarations)

        from xrl_rules.envs.gym.binding import GymAdapter

        with errors_at(self.env):
            GymAdapter(declarations, environment)
        return environment


@dataclass(frozen=True, kw_only=True)
class PathFindingMining(Mining):
    """Mine from a path finding dataset. The tree gets the mask of blocked moves."""

    SCOPE: ClassVar[str] = "for a path finding dataset"

    def run(self) -> None:
        from xrl_rules.learn.mapf.dagger import masked_policy
        from xrl_rules.learn.mapf.dataset import Dataset

        self.check_output()
        trajectories = Dataset(self.data).trajectories(DATASET_ROWS)
        spec = PathFindingSpec(self.spec, self.properties)
        spec.require_repairable(masked_policy(FAIL))
        results = self.mine(trajectories)
        policy = masked_policy(results[0].policy.root)
        self.save_and_summarize(spec.repair(policy), results)


@click.command(cls=JobCommand, jobs=[OfflineMining, GymMining, PathFindingMining])
@click.argument("data", type=options.PATH, help="Trajectories: from xrl record, an .npz file of arrays, or a CSV file.")
@options.output("The behavior tree to write.")
@click.option("--scorer", type=click.Choice(["jump", "encoder"]), help="What ranks the subgoals.")
@click.option("--depth", type=click.IntRange(0, 8), help="How deep subgoals nest.")
@click.option("--leaves", type=options.POSITIVE, help="The most leaves in a task's tree, before pruning.")
@options.terms
@click.option("--keep", type=options.FRACTION, help="What pruning keeps of the evaluation.")
@click.option("--rules", type=options.POSITIVE, help="Prune to this many rules, whatever it costs.")
@click.option(
    "--segments",
    type=click.Choice(["episodes", "rewards"]),
    help="With rewards, each one ends a segment, as in a rally.",
)
@click.option("--draw", is_flag=True, help="Leaves draw their actions as often as the recording did.")
@click.option("--env", metavar="ID", help="Confirm the pruning, and give returns, in this environment.")
@click.option("--episodes", type=options.POSITIVE, help="Episodes to play each tree for.")
@click.option("--steps", type=options.POSITIVE, help="The longest episode, in place of the environment's own limit.")
@click.option("--baselines", is_flag=True, help="Compare with two plain trees and a network.")
@click.option("--stability", type=click.IntRange(min=2), metavar="N", help="Compare the trees of N seeds.")
@options.spec_to_meet
@options.properties
@options.feature_names
@options.action_names
@options.features
@click.option("--ignore", metavar="NAME", multiple=True, help="A column that is no feature. Can be repeated.")
@options.decimal
@options.seed
@options.as_json
@options.workers
def mine(**arguments: Any) -> None:
    """Mine a behavior tree, with subgoals and fallback plans, from recorded episodes."""
    from xrl_rules.learn.mapf.dataset import is_dataset

    if is_dataset(arguments["data"]):  # no option tells: both kinds of recording are .npz files
        run_job(PathFindingMining, arguments)
    elif arguments["env"]:
        run_job(GymMining, arguments)
    else:
        run_job(OfflineMining, arguments)
