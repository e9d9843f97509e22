"""`xrl mine` and `xrl study`."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from xrl_rules.analysis.size import size
from xrl_rules.cli.distilling import check_spec, meeting
from xrl_rules.cli.environments import Terms, environment_from
from xrl_rules.cli.shared import Decimal, Declared, Json, Names, Properties, declared, given, listed, progress, refuse
from xrl_rules.cli.workers import with_workers
from xrl_rules.cli.world import Seed
from xrl_rules.errors import located
from xrl_rules.exporters import format_of, save
from xrl_rules.files import refuse_overwriting, require_folder
from xrl_rules.importers.sources import files_read
from xrl_rules.ir.nodes import FAIL

if TYPE_CHECKING:
    from xrl_rules.learn.statistics import Estimate, Rate

DATASET_ROWS = 100_000


@with_workers
def mine(
    data: Annotated[Path, Argument(help="Trajectories: from xrl record, an .npz file of arrays, or a CSV file.")],
    output: Annotated[Path, Option("--output", "-o", help="The behavior tree to write.")] = Path("mined.xrl"),
    scorer: Annotated[
        Literal["jump", "encoder"] | None, Option(help="What ranks the subgoals. By default encoder.")
    ] = None,
    depth: Annotated[int | None, Option(min=0, max=8, help="How deep subgoals nest. By default 3.")] = None,
    leaves: Annotated[
        int | None, Option(min=1, help="The most in a task's tree, before pruning. By default 48.")
    ] = None,
    terms: Terms = None,
    keep: Annotated[float | None, Option(min=0, max=1, help="What pruning keeps of the evaluation: 0.98.")] = None,
    rules: Annotated[int | None, Option(min=1, help="Prune to this many rules, whatever it costs.")] = None,
    segments: Annotated[
        Literal["episodes", "rewards"] | None, Option(help="With rewards, each one ends a segment, as in a rally.")
    ] = None,
    draw: Annotated[bool, Option("--draw", help="Leaves draw their actions as often as the recording did.")] = False,
    env: Annotated[str | None, Option(metavar="ID", help="Confirm the pruning, and give returns, in this one.")] = None,
    episodes: Annotated[int | None, Option(min=1, help="To play each tree for, with --env. By default 100.")] = None,
    steps: Annotated[
        int | None, Option(min=1, help="The longest episode, with --env. By default its own limit.")
    ] = None,
    baselines: Annotated[bool, Option("--baselines", help="Compare with two plain trees and a network.")] = False,
    stability: Annotated[int | None, Option(min=2, metavar="N", help="Compare the trees of N seeds.")] = None,
    spec: Annotated[Path | None, Option(help="A spec that the result must meet. It is repaired and proved.")] = None,
    properties: Properties = None,
    feature_names: Names = None,
    action_names: Names = None,
    feature: Declared = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="NAME", help="A column that is no feature. Can be repeated.")
    ] = None,
    decimal: Decimal = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Mine a behavior tree, with subgoals and fallback plans, from recorded episodes."""
    from xrl_rules import mining
    from xrl_rules.learn.mapf.dagger import masked_policy
    from xrl_rules.learn.mapf.dataset import Dataset, is_dataset

    format_of(output, None)
    require_folder(output)
    refuse_overwriting(output, data, spec, *files_read(env or ""))
    reading = given(
        feature_names=listed(feature_names), action_names=listed(action_names), ignore=ignore, decimal=decimal
    )
    reading |= given(features=declared(feature))
    if not env:
        refuse("without --env", episodes=episodes, steps=steps)
    if path_finding := is_dataset(data):
        refuse("for a path finding dataset", env=env, **reading)
    recorded = Dataset(data).trajectories(DATASET_ROWS) if path_finding else mining.load_trajectories(data, **reading)
    options = given(scorer=scorer, depth=depth, leaves=leaves, terms=terms, keep=keep, rules=rules, segments=segments)
    play: Any = None
    declarations = masked_policy(FAIL) if path_finding else recorded.policy(FAIL)
    check_spec(declarations, spec, properties, path_finding)
    if env:
        from xrl_rules.learn.gym.teachers import player_of

        renamed = feature_names if data.suffix.lower() == ".npz" else None  # in a CSV file, the names pick columns
        environment = environment_from(env, renamed, action_names, steps).named_as(declarations)
        with located(env):
            player_of(declarations, environment)
        play = partial(_return, environment, episodes or 100, **given(horizon=steps))
        options["judge"] = lambda policy: play(policy, tuning=True).mean
    results = [mining.mine(recorded, draw=draw, seed=seed + at, **options) for at in range(stability or 1)]
    mined = masked_policy(results[0].policy.root) if path_finding else results[0].policy
    policy = meeting(mined, spec, properties, path_finding)
    save(policy, output)
    others = mining.baselines(results[0], terms or 1, seed) if baselines else None
    figures = mining.summary(
        replace(results[0], policy=policy), others, play, mining.stability(results) if stability else None
    )
    print(json.dumps(figures.as_dict(), indent=2) if as_json else figures)
    progress(f"wrote {output}: {size(policy)}")


def _return(environment: Any, episodes: int, model: Any, tuning: bool = False, **options: int) -> "Estimate | Rate":
    """Return the model's mean return: on the seeds of learning while `tuning`, and else on unseen ones."""
    from xrl_rules.learn.gym.rollouts import FIRST_SEED, evaluate
    from xrl_rules.learn.statistics import mean_return

    seeds = [environment.learning_seed(FIRST_SEED + at) if tuning else at for at in range(episodes)]
    return mean_return(evaluate(model, environment, seeds, **options).returns)


def study(
    answers: Annotated[Path, Argument(help="A CSV file: method, correct, questions and the six NASA-TLX scales.")],
    decimal: Decimal = None,
    as_json: Json = False,
) -> None:
    """Give the cost-effectiveness of each explanation in a study of your own."""
    from xrl_rules.learn.mining.study import cost_effectiveness
    from xrl_rules.learn.statistics import aligned

    findings = cost_effectiveness(answers, decimal)
    rows = [
        [name, str(f.rows), f.understanding.text(1), f.effort.text(1), f"{f.ratio:.2f}"] for name, f in findings.items()
    ]
    figures = {
        name: {
            "rows": f.rows,
            **f.understanding.as_dict("understanding"),
            **f.effort.as_dict("effort"),
            "ratio": f.ratio,
        }
        for name, f in findings.items()
    }
    heads = ["method", "rows", "understanding %", "mental effort", "cost-effectiveness"]
    print(json.dumps(figures, indent=2) if as_json else aligned([heads, *rows]))
