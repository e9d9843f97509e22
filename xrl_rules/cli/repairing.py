"""`xrl repair`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from xrl_rules.analysis.size import size
from xrl_rules.cli.heartbeat import heartbeat
from xrl_rules.cli.shared import Decimal, Properties, Source, Timeout, progress, spec_texts
from xrl_rules.cli.source_options import Loader, with_source_options
from xrl_rules.exporters import content, format_of, save
from xrl_rules.files import refuse_overwriting
from xrl_rules.importers.sources import files_read
from xrl_rules.ir.policy import Policy
from xrl_rules.language.printer import Printer
from xrl_rules.transforms.repair.api import repair_texts
from xrl_rules.verification.diff import diff
from xrl_rules.verification.prover import TIMEOUT


@with_source_options
def repair(
    source: Source,
    spec: Annotated[Path | None, Argument(help="A spec file, to hold beside the policy's own spec.")] = None,
    properties: Properties = None,
    output: Annotated[Path | None, Option("--output", "-o", help="The policy to write; else it is printed.")] = None,
    default: Annotated[str | None, Option(metavar="ACTION", help="For rules that are left without an action.")] = None,
    data: Annotated[Path | None, Option(help="Observations on which to count the cost: CSV, .npy or .npz.")] = None,
    decimal: Decimal = None,
    timeout: Timeout = TIMEOUT,
    *,
    loader: Loader,
) -> None:
    """Change a policy as little as possible so that its properties hold, and prove them."""
    if output:
        in_place = format_of(output, None) == "xrl" and source.suffix.lower() == ".xrl"
        refuse_overwriting(output, spec, data, *([] if in_place else files_read(source)))
    policy = loader.load(source)
    label = next((action for action in policy.actions if default in (str(action), str(action).lower())), default)
    with heartbeat():
        safe = repair_texts(policy, spec_texts(spec, properties), label, timeout)
        changes = diff(policy, safe, timeout=timeout)
    printer = Printer(safe)
    report = [f"added: {printer.forbid(forbid)}" for forbid in safe.forbids[len(policy.forbids) :]]
    report += [f"added: {printer.define(define)}" for define in safe.defines[len(policy.defines) :]]
    report.append(f"every property is proved, and each safe action is as before; from {size(policy)} to {size(safe)}")
    report.append(str(changes))
    if data:
        report.append(_cost(policy, safe, data, decimal))
    if output:
        save(safe, output)
        print(*report, sep="\n")
        progress(f"wrote {output}")
    else:
        progress("\n".join(report))
        sys.stdout.buffer.write(content(safe, "xrl"))


def _cost(policy: Policy, safe: Policy, data: Path, decimal: Decimal) -> str:
    from xrl_rules.runner.runner import Runner
    from xrl_rules.tables.observations import blocks

    runners, changed, total = (Runner(policy), Runner(safe)), 0, 0
    needed = sorted({at for runner in runners for at in runner.features_read})
    for rows, place in blocks(data, policy.features, needed, decimal):
        before, after = (runner.predict(rows, place=place) for runner in runners)
        changed, total = changed + int((before != after).sum()), total + len(before)
    return f"the action changes on {changed:,} of {total:,} rows"
