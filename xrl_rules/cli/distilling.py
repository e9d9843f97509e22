"""`xrl distill`."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from xrl_rules.analysis.size import size
from xrl_rules.analysis.usage import trimmed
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
    progress,
    progress_bar,
    refuse,
    with_spec,
)
from xrl_rules.cli.workers import with_workers
from xrl_rules.cli.world import SHIPPED, Seed, Subject, subject_from
from xrl_rules.errors import XrlError, located
from xrl_rules.exporters import content, format_of, save
from xrl_rules.files import refuse_overwriting, require_folder
from xrl_rules.importers.file_kinds import refuse_other_kinds
from xrl_rules.importers.sources import files_read, load
from xrl_rules.ir.nodes import FAIL
from xrl_rules.ir.policy import Policy
from xrl_rules.transforms.repair.api import repair, require_repairable

if TYPE_CHECKING:
    from xrl_rules.learn.mapf.actors import Actor

DATASET_ROWS = 1_000_000
JUDGING_MAPS = 100  # of each density, as for `xrl evaluate`

ENVIRONMENT, TABLE = "with --env", "to a table"
RULE_LIST, PLAIN_TREE, TREE = "to a rule list (--words)", "with --plain", "to a path finding tree"
_TREE_SIZE = {"leaves", "depth"}
_NAMES = {"feature_names", "action_names"}
_OPTIONS_OF_JOB = {
    ENVIRONMENT: {*_TREE_SIZE, *_NAMES, "terms", "rounds", "rows", "tuning", "steps", "normalization"},
    TABLE: {*_TREE_SIZE, *_NAMES, "data", "terms", "feature", "decimal"},
    RULE_LIST: {"words", "rules", "conditions", "steps", "curve"},
    PLAIN_TREE: {*_TREE_SIZE, "data", "plain"},
    TREE: {*_TREE_SIZE, "data", "rounds", "tuning"},
}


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
    from xrl_rules.learn.trees.grow import LEAVES

    job = _job(teacher, env, data, words, plain)
    chosen = given(leaves=leaves, depth=depth, plain=plain, data=data, terms=terms, rounds=rounds, rows=rows)
    chosen |= given(tuning=tuning, words=words, rules=rules, conditions=conditions, steps=steps, curve=curve)
    chosen |= given(feature_names=feature_names, action_names=action_names, feature=feature, decimal=decimal)
    chosen |= given(normalization=normalization)
    refuse(job, **{name: value for name, value in chosen.items() if name not in _OPTIONS_OF_JOB[job]})
    if output:
        format_of(output, None)
    if curve and curve.suffix.lower() != ".png":
        raise XrlError(f"{curve}: this file's name must end in .png")
    inputs = [*files_read(teacher), *files_read(env or ""), data, spec, normalization, Path(words) if words else None]
    for path in filter(None, (output, curve)):
        require_folder(path)
        refuse_overwriting(path, *inputs)

    limits: dict[str, Any] = {"leaves": leaves or (None if depth else LEAVES), "depth": depth, "seed": seed}
    measure = None
    if env:
        environment = environment_from(env, feature_names, action_names, steps)
        agent = agent_from(teacher, environment, trust_pickle, normalization)
        if agent is None:
            raise XrlError("random play has nothing to teach")
        check_spec(Policy(environment.features, environment.actions, FAIL), spec, properties)
        options = limits | given(terms=terms, rounds=rounds, rows=rows, tuning=tuning, horizon=steps)
        policy = meeting(_from_environment(agent, environment, **options), spec, properties)
        measure = partial(_return_in_play, policy, environment, **given(horizon=steps))
    elif data and job == TABLE:
        options = limits | given(terms=terms, action_names=listed(action_names), features=declared(feature))
        options["check"] = partial(check_spec, spec=spec, properties=properties)
        options["finish"] = partial(meeting, spec=spec, properties=properties)
        policy = _from_table(teacher, trust_pickle, data, listed(feature_names), decimal, **options)
    elif words:
        sizes = {"rules": rules or 8, "conditions": conditions or 50, "steps": steps or 4000}
        policy = _rule_list(subject_from(teacher, trust_pickle), words, spec, properties, curve, **sizes, seed=seed)
    else:
        if plain:
            limits |= {"leaves": leaves, "depth": depth or (None if leaves else 4)}
        options = limits | given(rounds=rounds, tuning=tuning)
        policy = _path_finding_tree(subject_from(teacher, trust_pickle), data, plain, spec, properties, **options)
        measure = None if plain else partial(_completion, policy)

    if output:
        save(policy, output)
    else:
        sys.stdout.buffer.write(content(policy, "xrl"))
    if measure:  # only now, so that an error in play does not lose the policy
        progress(measure())
    if output:
        progress(f"wrote {output}: {size(policy)}")


def _job(teacher: str, env: str | None, data: Path | None, words: str | None, plain: bool) -> str:
    """Tell from the arguments which of the command's jobs is meant."""
    from xrl_rules.learn.mapf.dataset import is_dataset
    from xrl_rules.learn.models.loading import is_model, require_file

    if env:
        return ENVIRONMENT
    if words:
        return RULE_LIST
    if data:
        require_file(data)
    if data and not is_dataset(data):
        if not is_model(teacher):
            with located(teacher):
                refuse_other_kinds(Path(teacher))
            raise XrlError(
                f"{data} is not a dataset from xrl record, and for a table {teacher} must be a saved classifier"
            )
        return TABLE
    if plain and data and teacher != SHIPPED:
        raise XrlError(f"with --plain and --data the tree is fitted to the dataset alone; leave out {teacher}")
    return PLAIN_TREE if plain else TREE


def check_spec(
    declarations: Policy, spec: Path | None, properties: list[str] | None, path_finding: bool = False
) -> None:
    """Raise an error, before any work, if no policy with these declarations can be repaired to meet the spec."""
    if spec or properties:
        require_repairable(_carrying(declarations, spec, properties, path_finding))


def meeting(policy: Policy, spec: Path | None, properties: list[str] | None, path_finding: bool = False) -> Policy:
    """The policy, repaired to meet the spec if there is one."""
    if not spec and not properties:
        return policy
    repaired = repair(_carrying(policy, spec, properties, path_finding))
    return trimmed(repaired) if path_finding else repaired


def _carrying(policy: Policy, spec: Path | None, properties: list[str] | None, path_finding: bool) -> Policy:
    """Return the policy with the spec. In path finding, the spec may speak of any sensor."""
    if path_finding:
        from xrl_rules.envs.mapf.binding import with_every_sensor

        policy = with_every_sensor(policy)
    return with_spec(policy, spec, properties)


def _from_environment(teacher: Any, environment: Any, **options: Any) -> Policy:
    from xrl_rules.learn.gym import viper

    with progress_bar("distilling", options.get("rounds", viper.ROUNDS)) as bar:
        return viper.distill(
            teacher, environment, **options, progress=lambda done, mean: bar(done, f"this round's tree: {mean:.4g}")
        )


def _return_in_play(policy: Policy, environment: Any, **options: Any) -> str:
    from xrl_rules.learn.gym.rollouts import evaluate

    result = evaluate(policy, environment, **options)
    return f"On {len(result.returns)} unseen episodes, the policy has mean return {result.return_text()}"


def _completion(policy: Policy) -> str:
    from xrl_rules.envs.mapf.instances import generate
    from xrl_rules.learn.mapf.dataset import DENSITIES
    from xrl_rules.learn.mapf.evaluate import evaluate

    maps = generate(JUDGING_MAPS, 40, DENSITIES, 8, 0)
    return f"On {len(maps)} unseen maps, the policy has completion {evaluate(policy, maps)['completion'].text(3)}"


def _from_table(
    source: str, trust_pickle: bool, data: Path, names: list[str] | None, decimal: str | None, **options: Any
) -> Policy:
    from xrl_rules.learn.models.classifiers import categories_of, inputs_of
    from xrl_rules.learn.models.loading import load_model
    from xrl_rules.learn.surrogate import approximate
    from xrl_rules.tables.typed import read_columns

    if data.suffix.lower() in (".npy", ".npz"):
        refuse("to a NumPy file", decimal=decimal)
    model = load_model(source, trust_pickle)
    if inputs_of(model) and names != inputs_of(model):
        refuse("to a model that knows the names of its columns", feature_names=names)
    columns = read_columns(
        data, inputs_of(model) or names or (), decimal, options.get("features"), list(categories_of(model))
    )
    made = approximate(model, columns, **options)
    progress(f"This is {made}.")
    return made.policy


def _path_finding_tree(
    teacher: "Actor", data: Path | None, plain: bool, spec: Path | None, properties: list[str] | None, **options: Any
) -> Policy:
    from xrl_rules.learn.mapf import dagger as learner
    from xrl_rules.learn.mapf.dataset import Dataset

    check_spec(learner.blank(), spec, properties, path_finding=True)
    decisions = None if data is None else Dataset(data).sample("train", DATASET_ROWS, options["seed"])
    if plain:
        decisions = decisions or learner.teacher_decisions(teacher, seed=options["seed"])
        policy = learner.plain_tree(decisions, depth=options["depth"], leaves=options["leaves"]).policy
    else:
        with progress_bar("distilling", options.get("rounds", learner.ROUNDS)) as bar:
            policy = learner.distill(
                teacher,
                decisions=decisions,
                **options,
                progress=lambda done, mean: bar(done, f"this round's tree: {mean:.3f}"),
            )
    return meeting(policy, spec, properties, path_finding=True)


def _rule_list(
    teacher: "Actor", words: str, spec: Path | None, properties: list[str] | None, curve: Path | None, **options: int
) -> Policy:
    from xrl_rules.learn.mapf.rules import LEVELS, learn_rules, template

    start = template(words) if words in LEVELS else load(words)
    with progress_bar("refining", options["steps"]) as bar:
        points = learn_rules(teacher, with_spec(start, spec, properties), **options, progress=bar)
    for point in points:
        progress(f"{point.size}: completion {point.completion:.3f}")
    if curve:
        from xrl_rules.learn.plots import save_size_curve

        save_size_curve(curve, [(point.size.rules, point.completion) for point in points])
    return points[-1].policy
