"""`xrl distill`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from xrl_rules.cli.shared import Properties, TrustPickle, loaded, progress, progress_bar, with_spec
from xrl_rules.cli.world import Seed, Subject, subject_from
from xrl_rules.errors import XrlError
from xrl_rules.exporters import content, format_of, save
from xrl_rules.files import refuse_overwriting, require_folder
from xrl_rules.ir.claims import trimmed
from xrl_rules.ir.policy import Policy
from xrl_rules.ir.size import size
from xrl_rules.verify.repair import repair

if TYPE_CHECKING:
    from xrl_rules.learn.actors import Actor

DATASET_ROWS = 1_000_000


def distill(
    teacher: Subject = "teacher",
    output: Annotated[Path | None, Option("--output", "-o", help="The policy to write; else it is printed.")] = None,
    leaves: Annotated[int | None, Option(min=1, help="The most leaves. By default 16.")] = None,
    depth: Annotated[int | None, Option(min=1, max=100, help="The greatest depth. With --plain, by default 4.")] = None,
    plain: Annotated[bool, Option("--plain", help="The paper's tree: one action a leaf, no mask, no DAgger.")] = False,
    data: Annotated[Path | None, Option(help="A dataset from xrl record, to start a tree from.")] = None,
    rounds: Annotated[int, Option(min=1, help="Rounds of DAgger.")] = 8,
    tuning: Annotated[int, Option(min=0, help="Steps of tuning the weights in closed loop.")] = 400,
    words: Annotated[
        str | None, Option(metavar="LEVEL_OR_FILE", help="Learn a rule list: window, trail, route, or a template.")
    ] = None,
    rules: Annotated[int, Option(min=1, help="The most rules in a rule list.")] = 8,
    conditions: Annotated[int, Option(min=1, help="The most conditions in a rule list.")] = 50,
    steps: Annotated[int, Option(min=1, help="Changes to try on a rule list.")] = 4000,
    curve: Annotated[Path | None, Option(help="Draw a rule list's size against completion in this .png.")] = None,
    spec: Annotated[Path | None, Option(help="A spec that the result must meet. It is repaired and proved.")] = None,
    properties: Properties = None,
    seed: Seed = 0,
    trust_pickle: TrustPickle = False,
) -> None:
    """Fit a decision tree, or a list of rules, to a teacher."""
    from xrl_rules.envs.mapf.binding import with_every_sensor
    from xrl_rules.learn import distill as learner
    from xrl_rules.learn.dataset import Dataset

    if (words and (plain or leaves or depth or data)) or (curve and not words):
        raise XrlError("--words and --curve are for a rule list; --plain, --leaves, --depth and --data for a tree")
    for path in filter(None, (output, curve)):
        format_of(path, None)
        require_folder(path)
        refuse_overwriting(path, Path(teacher), data, spec, Path(words) if words else None)
    actor = subject_from(teacher, trust_pickle)
    decisions = None if data is None else Dataset(data).sample("train", DATASET_ROWS, seed)
    if words:
        policy = _rule_list(
            actor, words, spec, properties, curve, rules=rules, conditions=conditions, steps=steps, seed=seed
        )
    else:
        with_spec(with_every_sensor(learner.blank()), spec, properties)  # a slip in the spec shows before the work
        if plain:
            decisions = decisions or learner.teacher_decisions(actor, seed=seed)
            policy = learner.plain_tree(decisions, depth=depth or (None if leaves else 4), leaves=leaves).policy
        else:
            with progress_bar("distilling", rounds) as bar:
                policy = learner.distill(
                    actor,
                    leaves=leaves or (None if depth else learner.LEAVES),
                    depth=depth,
                    rounds=rounds,
                    tuning=tuning,
                    decisions=decisions,
                    seed=seed,
                    progress=lambda done, completion: bar(done, f"completion {completion:.3f}"),
                )
        if spec or properties:
            policy = trimmed(repair(with_spec(with_every_sensor(policy), spec, properties)))
    if output:
        save(policy, output)
        progress(f"wrote {output}: {size(policy)}")
    else:
        sys.stdout.buffer.write(content(policy, "xrl"))


def _rule_list(
    teacher: "Actor", words: str, spec: Path | None, properties: list[str] | None, curve: Path | None, **options: int
) -> Policy:
    from xrl_rules.learn.mapf_rules import LEVELS, learn_rules, template

    given = template(words) if words in LEVELS else loaded(Path(words), False, None)
    with progress_bar("refining", options["steps"]) as bar:
        points = learn_rules(teacher, with_spec(given, spec, properties), **options, progress=bar)
    for point in points:
        progress(f"{point.size}: completion {point.completion:.3f}")
    if curve:
        from xrl_rules.learn.plots import save_size_curve

        save_size_curve(curve, [(point.size.rules, point.completion) for point in points])
    return points[-1].policy
