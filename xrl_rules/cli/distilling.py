"""`xrl distill`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from xrl_rules.cli.environments import Env, Normalization, Terms, agent_from, environment_from
from xrl_rules.cli.shared import (
    Decimal,
    Declared,
    Names,
    Properties,
    TrustPickle,
    declared,
    given,
    listed,
    loaded,
    progress,
    progress_bar,
    refuse,
    with_spec,
)
from xrl_rules.cli.workers import with_workers
from xrl_rules.cli.world import Seed, Subject, subject_from
from xrl_rules.errors import XrlError
from xrl_rules.exporters import content, format_of, save
from xrl_rules.files import refuse_overwriting, require_folder
from xrl_rules.importers.sources import files_read
from xrl_rules.ir.claims import trimmed
from xrl_rules.ir.nodes import FAIL
from xrl_rules.ir.policy import Policy
from xrl_rules.ir.size import size
from xrl_rules.verify.repair import repair

if TYPE_CHECKING:
    from xrl_rules.learn.actors import Actor

DATASET_ROWS = 1_000_000


@with_workers
def distill(
    teacher: Subject = "teacher",
    output: Annotated[Path | None, Option("--output", "-o", help="The policy to write; else it is printed.")] = None,
    leaves: Annotated[int | None, Option(min=1, help="The most leaves. By default 16.")] = None,
    depth: Annotated[int | None, Option(min=1, max=100, help="The greatest depth. With --plain, by default 4.")] = None,
    plain: Annotated[bool, Option("--plain", help="The paper's tree: one action a leaf, no mask, no DAgger.")] = False,
    data: Annotated[
        Path | None, Option(help="A table to ask a classifier about, or a path finding dataset to start from.")
    ] = None,
    env: Env = None,
    terms: Terms = None,
    rounds: Annotated[int | None, Option(min=1, help="Rounds of DAgger: 8, or with --env 20.")] = None,
    rows: Annotated[int | None, Option(min=1, help="Steps to play in a round, with --env. By default 10,000.")] = None,
    tuning: Annotated[int | None, Option(min=0, help="Steps of tuning in closed loop: 400, or with --env 200.")] = None,
    words: Annotated[
        str | None, Option(metavar="LEVEL_OR_FILE", help="Learn a rule list: window, trail, route, or a template.")
    ] = None,
    rules: Annotated[int | None, Option(min=1, help="The most rules in a rule list. By default 8.")] = None,
    conditions: Annotated[int | None, Option(min=1, help="The most conditions in a rule list. By default 50.")] = None,
    steps: Annotated[
        int | None, Option(min=1, help="Changes to try on a rule list (4,000), or with --env the longest episode.")
    ] = None,
    curve: Annotated[Path | None, Option(help="Draw a rule list's size against completion in this .png.")] = None,
    spec: Annotated[Path | None, Option(help="A spec that the result must meet. It is repaired and proved.")] = None,
    properties: Properties = None,
    feature_names: Names = None,
    action_names: Names = None,
    feature: Declared = None,
    decimal: Decimal = None,
    normalization: Normalization = None,
    seed: Seed = 0,
    trust_pickle: TrustPickle = False,
) -> None:
    """Fit a decision tree, or a list of rules, to a teacher: in an environment, on a table, or for path finding."""
    from xrl_rules.learn.dataset import is_dataset
    from xrl_rules.learn.models import is_model
    from xrl_rules.learn.trees import LEAVES

    for path in filter(None, (output, curve)):
        format_of(path, None)
        require_folder(path)
        refuse_overwriting(
            path,
            *files_read(teacher),
            *files_read(env or ""),
            data,
            spec,
            normalization,
            Path(words) if words else None,
        )
    limits = {"leaves": leaves or (None if depth else LEAVES), "depth": depth, "seed": seed}
    listing = {"words": words, "plain": plain, "curve": curve, "rules": rules, "conditions": conditions}
    if env:
        refuse("with --env", data=data, feature=feature, decimal=decimal, **listing)
        environment = environment_from(env, feature_names, action_names)
        agent = agent_from(teacher, environment, trust_pickle, normalization)
        if agent is None:
            raise XrlError("random play has nothing to teach")
        with_spec(Policy(environment.features, environment.actions, FAIL), spec, properties)
        options = limits | given(terms=terms, rounds=rounds, rows=rows, tuning=tuning, horizon=steps)
        policy = meeting(_from_environment(agent, environment, **options), spec, properties)
    elif data and data.exists() and not is_dataset(data):
        if not is_model(teacher):
            raise XrlError(
                f"{data} is not a dataset from xrl record, and for a table {teacher} must be a saved classifier"
            )
        refuse(
            "to a table", rounds=rounds, rows=rows, tuning=tuning, steps=steps, normalization=normalization, **listing
        )
        names = given(
            feature_names=listed(feature_names), action_names=listed(action_names), features=declared(feature)
        )
        policy = _from_table(
            teacher,
            trust_pickle,
            data,
            decimal,
            **limits,
            **given(terms=terms),
            **names,
            finish=lambda made: meeting(made, spec, properties),
        )
    else:
        refuse("to path finding", terms=terms, rows=rows, feature=feature, decimal=decimal, normalization=normalization)
        refuse("to path finding", feature_names=feature_names, action_names=action_names)
        if (words and (plain or leaves or depth or data)) or (curve and not words):
            raise XrlError("--words and --curve are for a rule list; --plain, --leaves, --depth and --data for a tree")
        actor = subject_from(teacher, trust_pickle)
        if words:
            sizes = {"rules": rules or 8, "conditions": conditions or 50, "steps": steps or 4000}
            policy = _rule_list(actor, words, spec, properties, curve, **sizes, seed=seed)
        else:
            limits |= {"leaves": leaves, "depth": depth or (None if leaves else 4)} if plain else {}
            policy = _path_finding_tree(
                actor, data, plain, spec, properties, **limits, **given(rounds=rounds, tuning=tuning)
            )
    if output:
        save(policy, output)
        progress(f"wrote {output}: {size(policy)}")
    else:
        sys.stdout.buffer.write(content(policy, "xrl"))


def meeting(policy: Policy, spec: Path | None, properties: list[str] | None, path_finding: bool = False) -> Policy:
    """The policy, repaired to meet the spec if there is one."""
    if not spec and not properties:
        return policy
    if not path_finding:
        return repair(with_spec(policy, spec, properties))
    from xrl_rules.envs.mapf.binding import with_every_sensor

    return trimmed(repair(with_spec(with_every_sensor(policy), spec, properties)))


def _from_environment(teacher: Any, environment: Any, **options: Any) -> Policy:
    from xrl_rules.learn.gym import viper

    with progress_bar("distilling", options.get("rounds", viper.ROUNDS)) as bar:
        return viper.distill(
            teacher, environment, **options, progress=lambda done, mean: bar(done, f"return {mean:.4g}")
        )


def _from_table(source: str, trust_pickle: bool, data: Path, decimal: str | None, **options: Any) -> Policy:
    from xrl_rules.learn.approximation import approximate
    from xrl_rules.learn.classifiers import categories_of, inputs_of
    from xrl_rules.learn.models import load_model
    from xrl_rules.learn.tables import read_columns

    model = load_model(source, trust_pickle)
    names = options.pop("feature_names", None)
    columns = read_columns(
        data, inputs_of(model) or names or (), decimal, options.get("features"), list(categories_of(model))
    )
    made = approximate(model, columns, **options)
    progress(f"This is {made}.")
    return made.policy


def _path_finding_tree(
    teacher: "Actor", data: Path | None, plain: bool, spec: Path | None, properties: list[str] | None, **options: Any
) -> Policy:
    from xrl_rules.envs.mapf.binding import with_every_sensor
    from xrl_rules.learn import distill as learner
    from xrl_rules.learn.dataset import Dataset

    with_spec(with_every_sensor(learner.blank()), spec, properties)  # a slip in the spec shows before the work
    decisions = None if data is None else Dataset(data).sample("train", DATASET_ROWS, options["seed"])
    if plain:
        decisions = decisions or learner.teacher_decisions(teacher, seed=options["seed"])
        policy = learner.plain_tree(decisions, depth=options["depth"], leaves=options["leaves"]).policy
    else:
        with progress_bar("distilling", options.get("rounds", learner.ROUNDS)) as bar:
            policy = learner.distill(
                teacher, decisions=decisions, **options, progress=lambda done, mean: bar(done, f"completion {mean:.3f}")
            )
    return meeting(policy, spec, properties, path_finding=True)


def _rule_list(
    teacher: "Actor", words: str, spec: Path | None, properties: list[str] | None, curve: Path | None, **options: int
) -> Policy:
    from xrl_rules.learn.mapf_rules import LEVELS, learn_rules, template

    start = template(words) if words in LEVELS else loaded(Path(words), False, None)
    with progress_bar("refining", options["steps"]) as bar:
        points = learn_rules(teacher, with_spec(start, spec, properties), **options, progress=bar)
    for point in points:
        progress(f"{point.size}: completion {point.completion:.3f}")
    if curve:
        from xrl_rules.learn.plots import save_size_curve

        save_size_curve(curve, [(point.size.rules, point.completion) for point in points])
    return points[-1].policy
