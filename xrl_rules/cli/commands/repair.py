"""`xrl repair`: make the properties of a policy hold."""

from pathlib import Path

import click

from xrl_rules.analysis.size import size
from xrl_rules.cli import options
from xrl_rules.cli.heartbeat import heartbeat
from xrl_rules.cli.loader import Loader
from xrl_rules.cli.output import print_policy, progress, protect_source
from xrl_rules.cli.shields import additions, shield_lines
from xrl_rules.cli.specs import GivenSpec
from xrl_rules.exporters import save
from xrl_rules.files import refuse_overwriting
from xrl_rules.importers.sources import source_files
from xrl_rules.ir.policy import Label, Policy
from xrl_rules.repairing import Setting, shield_texts
from xrl_rules.transforms.repair.api import repair_texts
from xrl_rules.verification.diff import diff


@click.command()
@options.source
@click.argument("spec", type=options.PATH, required=False, help="A spec file, to hold beside the policy's own spec.")
@options.properties
@options.world_to_shield_in
@options.world_env
@options.output("The policy to write; else it is printed.")
@click.option("--default", metavar="ACTION", help="For rules that are left without an action.")
@click.option("--data", type=options.PATH, help="Observations on which to count the cost: CSV, .npy or .npz.")
@options.decimal
@options.timeout
@options.loader
def repair(
    source: Path,
    spec: Path | None,
    properties: tuple[str, ...],
    world: str | None,
    env: str | None,
    output: Path | None,
    default: str | None,
    data: Path | None,
    decimal: str | None,
    timeout: float,
    loader: Loader,
) -> None:
    """Change a policy so that its properties hold, and prove them. In a world, this adds a shield."""
    if output:
        protect_source(source, output)
        refuse_overwriting(output, spec, data, Path(world) if world else None, *source_files(env or ""))
    policy, environment = loader.load_with_environment(source, env)
    texts = GivenSpec(spec, properties).texts()
    default_action = _action_named(default, policy)
    with heartbeat():
        if world or env:
            shielded = shield_texts(policy, texts, Setting(world, environment), default_action, timeout)
            repaired = shielded.policy
            lines = shield_lines(policy, shielded)
        else:
            repaired = repair_texts(policy, texts, default_action, timeout)
            lines = [
                *additions(policy, repaired),
                f"every property is proved, and each safe action is as before; from {size(policy)} to {size(repaired)}",
                str(diff(policy, repaired, timeout=timeout)),
            ]
    if data:
        from xrl_rules.transforms.repair.changed_rows import count_changed_rows

        changed, total = count_changed_rows(policy, repaired, data, decimal)
        lines.append(f"the action changes on {changed:,} of {total:,} rows")
    summary = "\n".join(lines)

    if output:
        save(repaired, output)
        print(summary)
        progress(f"wrote {output}")
    else:
        progress(summary)
        print_policy(repaired)


def _action_named(name: str | None, policy: Policy) -> Label | None:
    """Return the policy's action that is spelled so, which may be a number or a bool; else the name itself."""
    for action in policy.actions:
        if name in (str(action), str(action).lower()):
            return action
    return name
