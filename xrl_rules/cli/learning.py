"""`xrl train` and `xrl record`."""

import math
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from xrl_rules.cli.environments import Env, Normalization, agent_from, environment_from
from xrl_rules.cli.shared import Names, TrustPickle, given, progress, progress_bar, refuse
from xrl_rules.cli.workers import with_workers
from xrl_rules.cli.world import Map, Seed, Subject, instances_from, subject_from
from xrl_rules.errors import XrlError, optional_import
from xrl_rules.files import refuse_overwriting, require_folder
from xrl_rules.importers.sources import files_read


def train(
    output: Annotated[Path, Option("--output", "-o", help="The weights; the learning curve goes beside them.")] = Path(
        "teacher.npz"
    ),
    epochs: Annotated[int | None, Option(min=1, help="By default, as many as the shipped teacher had.")] = None,
    env: Env = None,
    steps: Annotated[int | None, Option(min=1, help="Steps to play, with --env. By default 300,000.")] = None,
    discount: Annotated[float | None, Option(min=0, max=1, help="With --env. By default 0.99.")] = None,
    trace: Annotated[float | None, Option(min=0, max=1, help="The lambda of the advantages, with --env: 0.95.")] = None,
    learning_rate: Annotated[float | None, Option(min=0, help="The first one, with --env: 0.0015.")] = None,
    entropy: Annotated[float | None, Option(min=0, help="The first bonus for exploring, with --env: 0.01.")] = None,
    width: Annotated[int | None, Option(min=1, max=4096, help="Of the two hidden layers, with --env: 64.")] = None,
    seed: Seed = 0,
) -> None:
    """Train a teacher: by PPO in an environment, or by CACTUS for path finding. Run it again to resume."""
    if output.suffix.lower() != ".npz":
        raise XrlError(f"{output}: a teacher's file ends in .npz")
    require_folder(output)
    options = given(
        steps=steps, discount=discount, trace=trace, learning_rate=learning_rate, entropy=entropy, width=width
    )
    refuse("with --env", epochs=epochs) if env else refuse("without --env", **options)
    with optional_import("torch", "train"):
        from xrl_rules.learn import cactus, training

    if env:
        environment = environment_from(env)
        from xrl_rules.learn.gym.actor_critic import ActorCritic, Settings

        run: Any = ActorCritic(environment, Settings(env, seed, **options))
    else:
        run = cactus.Cactus(cactus.Settings(seed, **given(epochs=epochs)))
    remark = "return {0.mean_return:.4g}" if env else "radius {0.radius}, completion {0.completion:.2f}"
    with progress_bar("training", run.settings.epochs) as bar:
        training.train(output, run, lambda done, epoch: bar(done, remark.format(epoch)))
    progress(f"wrote {output} and {output.with_suffix('.png')}")


@with_workers
def record(
    source: Subject = "teacher",
    output: Annotated[Path, Option("--output", "-o", help="The dataset to write.")] = Path("dataset.npz"),
    instances: Annotated[Path | None, Option(help="An .npz, .scen or .map file; else maps are generated.")] = None,
    map: Map = None,
    size: Annotated[list[int] | None, Option(min=1, help="Can be repeated. By default 10, 40 and 80.")] = None,
    density: Annotated[list[float] | None, Option(min=0, max=1, help="Likewise; 0, 0.1, 0.2 and 0.3.")] = None,
    agents: Annotated[list[int] | None, Option(min=1, help="Likewise; 4, 8 and 16.")] = None,
    count: Annotated[
        int | None,
        Option("--count", "--episodes", min=1, help="Episodes, or maps for each combination. By default 100."),
    ] = None,
    env: Env = None,
    noise: Annotated[float | None, Option(min=0, max=1, help="The chance of a random action, with --env.")] = None,
    steps: Annotated[
        int | None, Option(min=1, help="The longest episode, with --env. By default its own limit.")
    ] = None,
    feature_names: Names = None,
    action_names: Names = None,
    normalization: Normalization = None,
    seed: Seed = 0,
    trust_pickle: TrustPickle = False,
) -> None:
    """Record the episodes of a teacher or a policy."""
    refuse_overwriting(output, *files_read(source), instances, map, normalization)
    require_folder(output)
    if env:
        refuse("with --env", instances=instances, map=map, size=size, density=density, agents=agents)
        if output.suffix.lower() != ".npz":
            raise XrlError(f"{output}: a file of trajectories ends in .npz")
        environment = environment_from(env, feature_names, action_names, steps)
        from xrl_rules.learn.gym.rollouts import play, training_seeds

        agent = agent_from(source, environment, trust_pickle, normalization)
        seeds = [environment.learning_seed(drawn) for drawn in training_seeds(seed, count or 100)]
        played = play(agent, environment, seeds, **given(noise=noise, horizon=steps))
        played.save(output)
        print(f"{len(played):,} episodes: {len(played.rows):,} steps, mean return {played.returns.mean():.4g}")
        progress(f"wrote {output}")
        return
    from xrl_rules.learn.mapf import dataset

    refuse("without --env", noise=noise, steps=steps)
    refuse("without --env", feature_names=feature_names, action_names=action_names, normalization=normalization)
    if map and not instances:
        raise XrlError("--map goes with a scenario; to generate agents on a map, give it as --instances")
    if instances is None:
        axes = size or dataset.SIZES, density or dataset.DENSITIES, agents or dataset.AGENTS
        groups, total = dataset.grid(count or 100, *axes, seed), (count or 100) * math.prod(len(axis) for axis in axes)
    elif size or density or len(agents or ()) > 1:
        raise XrlError("--instances takes no --size or --density, and one --agents at most")
    else:
        maps = instances_from(instances, map, agents[0] if agents else None, count, seed)
        groups, total = iter([maps]), len(maps)
    with progress_bar("recording", total) as bar:
        made = dataset.record(subject_from(source, trust_pickle), groups, output, seed, bar)
    print(f"{total:,} episodes: {made.count('train'):,} decisions to train on and {made.count('test'):,} to test on")
    progress(f"wrote {output}")
