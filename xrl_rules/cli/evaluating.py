"""`xrl evaluate`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from xrl_rules.analysis.size import counted
from xrl_rules.cli.environments import Env, Normalization, agent_from, environment_from
from xrl_rules.cli.shared import Json, Names, TrustPickle, given, progress, refuse
from xrl_rules.cli.workers import with_workers
from xrl_rules.cli.world import Map, Seed, Subject, instances_from, subject_from
from xrl_rules.errors import XrlError
from xrl_rules.files import refuse_overwriting, replacing, require_folder

SAMPLE_ROWS = 100_000


@with_workers
def evaluate(
    source: Subject,
    instances: Annotated[Path | None, Option(help="An .npz, .scen or .map file; else maps are generated.")] = None,
    map: Map = None,
    size: Annotated[int | None, Option(min=1, help="Of generated maps. By default 40.")] = None,
    density: Annotated[
        list[float] | None, Option(min=0, max=1, help="Of generated maps. Can be repeated. By default 0 to 0.3.")
    ] = None,
    agents: Annotated[int | None, Option(min=1, help="How many to generate (8), or to take from the file.")] = None,
    count: Annotated[
        int | None,
        Option("--count", "--episodes", min=1, help="Episodes, or instances for each density. By default 100."),
    ] = None,
    steps: Annotated[
        int | None, Option(min=1, max=100_000, help="The longest episode: 256, or with --env its own limit.")
    ] = None,
    seed: Seed = 0,
    runs: Annotated[int, Option(min=1, help="Play each instance this often, with the seeds from --seed up.")] = 1,
    teacher: Annotated[
        str | None, Option(help="Report fidelity to this teacher; 'teacher' is the shipped one.")
    ] = None,
    paths: Annotated[Path | None, Option(help="Write the first run's positions and actions to this .npz.")] = None,
    importance: Annotated[Path | None, Option(help="Draw the importance maps in this .png.")] = None,
    animation: Annotated[Path | None, Option(help="Draw an episode of the first run in this .gif.")] = None,
    episode: Annotated[int | None, Option(min=0, help="The instance to animate. By default 0, the first.")] = None,
    env: Env = None,
    feature_names: Names = None,
    action_names: Names = None,
    normalization: Normalization = None,
    as_json: Json = False,
    trust_pickle: TrustPickle = False,
) -> None:
    """Measure a policy or a teacher in an environment, or on path finding instances."""
    if env:
        refuse("with --env", instances=instances, map=map, size=size, density=density, agents=agents, paths=paths)
        refuse("with --env", importance=importance, animation=animation, episode=episode, runs=runs > 1)
        environment = environment_from(env, feature_names, action_names, steps)
        from xrl_rules import gym
        from xrl_rules.learn.models.loading import is_baselines3_file

        taught = bool(teacher) and not is_baselines3_file(Path(source))  # then the normalization is the teacher's
        agent = agent_from(source, environment, trust_pickle, None if taught else normalization)
        other = teacher and agent_from(teacher, environment, trust_pickle, normalization if taught else None)
        if teacher and other is None:
            raise XrlError("--teacher cannot be random play")
        returns = gym.evaluate(
            agent, environment, range(seed, seed + (count or 100)), **given(teacher=other, horizon=steps)
        )
        print(json.dumps(returns.as_dict(), indent=2) if as_json else returns)
        return
    refuse("without --env", feature_names=feature_names, action_names=action_names, normalization=normalization)
    if not animation:
        refuse("without --animation", episode=episode)
    import numpy as np

    from xrl_rules.envs.mapf.instances import generate
    from xrl_rules.envs.mapf.sensors import Sensing
    from xrl_rules.envs.mapf.simulator import HORIZON
    from xrl_rules.learn.mapf import evaluate as evaluation
    from xrl_rules.learn.mapf import fidelity as measures
    from xrl_rules.learn.mapf.dataset import DENSITIES
    from xrl_rules.learn.mapf.decisions import collect

    steps = steps or HORIZON
    episode = episode or 0
    outputs = {path: suffix for path, suffix in ((paths, ".npz"), (importance, ".png"), (animation, ".gif")) if path}
    for output, suffix in outputs.items():
        if output.suffix.lower() != suffix:
            raise XrlError(f"{output}: this file's name must end in {suffix}")
        require_folder(output)
        refuse_overwriting(output, Path(source), instances, Path(teacher) if teacher else None)
    if map and not instances:
        raise XrlError("--map goes with a scenario; to generate agents on a map, give it as --instances")
    if instances and (size or density):
        raise XrlError("--size and --density are for generated maps, and --instances has its own")
    actor, reference = subject_from(source, trust_pickle), teacher and subject_from(teacher, trust_pickle)
    if instances:
        maps = instances_from(instances, map, agents, count, seed)
    else:
        maps = generate(count or 100, size or 40, density or DENSITIES, agents or 8, seed)
    if episode >= len(maps):
        raise XrlError(f"--episode {episode}: the instances are numbered from 0 to {len(maps) - 1}")

    result = evaluation.evaluate(actor, maps, range(seed, seed + runs), steps)
    figures, text = result.as_dict(), f"{_heading(len(maps), maps.agents, runs)}\n{result}"
    if reference:
        fidelity = measures.fidelity(
            actor, collect(reference, maps, SAMPLE_ROWS, seed, sensing=actor.sensing).under_way()
        )
        figures["fidelity"] = fidelity.as_dict()
        text += f"\n\nFidelity on the teacher's episodes, for agents off their goals: {fidelity}"
    if paths:
        played = evaluation.paths(actor, maps, seed, steps)
        with replacing(paths) as file:
            np.savez_compressed(file, **played._asdict())
    if importance:
        from xrl_rules.learn.plots import save_importance

        shares = measures.importance(actor, collect(actor, maps, SAMPLE_ROWS, seed), seed)
        save_importance(importance, shares, senses_more=actor.sensing > Sensing.WINDOW)
    if animation:
        from xrl_rules.envs.mapf.drawing import save_animation

        played = evaluation.paths(actor, maps[[episode]], seed, steps, first=episode)
        save_animation(
            animation, maps.obstacles[episode], played.positions[0, : played.lengths[0] + 1], maps.goals[episode]
        )
    print(json.dumps(figures, indent=2) if as_json else text)
    for output in outputs:
        progress(f"wrote {output}")


def _heading(instances: int, agents: int, runs: int) -> str:
    played = f"{counted(instances, 'instance')} of {counted(agents, 'agent')}, {counted(runs, 'run')} each"
    return played + (": mean and 95% interval" if instances > 1 else "")
