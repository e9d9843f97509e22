"""`xrl convert`: write a policy in another format."""

import sys
from dataclasses import replace
from pathlib import Path

import click

from xrl_rules.analysis.size import size
from xrl_rules.cli import exit_status, options
from xrl_rules.cli.heartbeat import heartbeat
from xrl_rules.cli.loader import Loader
from xrl_rules.cli.output import progress, protect_source
from xrl_rules.cli.specs import GivenSpec
from xrl_rules.errors import DialectNeeded, XrlError
from xrl_rules.exporters import FORMATS, PICTURES, export_bytes, format_of
from xrl_rules.files import refuse_overwriting, write
from xrl_rules.ir.policy import Policy
from xrl_rules.transforms.simplify.api import simplify

VECTORS = "vectors"
_POLICY_FORMATS = {"xrl", "rules"}  # these keep the policy's own spec beside a given one
_DRAWINGS = {"dot", *PICTURES}


@click.command()
@options.source
@click.option(
    "--output",
    "-o",
    "outputs",
    type=options.PATH,
    multiple=True,
    help="Ends in .xrl, .txt, .py, .c, .xml, .dot, .svg, .png, .smt2 or .csv. Can be repeated.",
)
@click.option("--to", metavar="FORMAT", help=", ".join([*FORMATS, *PICTURES, VECTORS]))
@click.option("--check", is_flag=True, help="First run each export against the source.")
@options.simplify
@click.option("--spec", type=options.PATH, help="A spec file to carry in the output.")
@options.properties
@click.option("--max-nodes", type=options.POSITIVE, metavar="N", help="Fold a picture beyond this many nodes.")
@options.loader
def convert(
    source: Path,
    outputs: tuple[Path, ...],
    to: str | None,
    check: bool,
    simplify_first: bool,
    spec: Path | None,
    properties: tuple[str, ...],
    max_nodes: int | None,
    loader: Loader,
) -> None:
    """Write a policy in another format, or its test vectors."""
    targets = [(path, _output_format(path, to)) for path in outputs]
    formats = list(dict.fromkeys(format for _, format in targets)) or [to or "xrl"]
    for path, format in targets:
        refuse_overwriting(path, spec)
        protect_source(source, path, format)

    policy = _load(loader, source, formats)
    own_spec = policy.spec
    policy = GivenSpec(spec, properties).attach_to(policy)
    given_spec = policy.spec
    if _POLICY_FORMATS.intersection(formats):
        policy = replace(policy, spec=own_spec.extended(given_spec))
        if own_spec.properties and policy.spec.assumptions != own_spec.assumptions:
            progress("note: in the policy's text, the given assumptions also narrow the policy's own properties")
    if simplify_first:
        policy = simplify_with_progress(policy)

    exports = {}
    for format in formats:
        exported = policy if format in _POLICY_FORMATS else replace(policy, spec=given_spec)
        exports[format] = _export(exported, format, max_nodes)
    if check:
        _check_exports(policy, formats)
    for path, format in targets:
        write(path, exports[format])
        progress(f"wrote {path}")
    if not targets:
        sys.stdout.buffer.write(exports[formats[0]])


def simplify_with_progress(policy: Policy) -> Policy:
    """Return the simplified policy, and print its size before and after to standard error."""
    with heartbeat():
        smaller = simplify(policy)
    progress(f"simplified from {size(policy)} to {size(smaller)}")
    return smaller


def _output_format(path: Path, to: str | None) -> str:
    if to == VECTORS or (to is None and path.suffix.lower() == ".csv"):
        return VECTORS
    return format_of(path, to)


def _load(loader: Loader, source: Path, formats: list[str]) -> Policy:
    """Load the source. XML that reads differently in several dialects can still be drawn, in the first of them."""
    try:
        return loader.load(source)
    except DialectNeeded as error:
        if not _DRAWINGS.issuperset(formats):
            raise
        policy: Policy = error.readings[0]
        progress(f"drawn as {policy.dialect}; the file could be for another release (--dialect)")
        return policy


def _export(policy: Policy, format: str, max_nodes: int | None) -> bytes:
    if format != VECTORS:
        return export_bytes(policy, format, max_nodes)
    from xrl_rules.testing import vectors_csv

    return vectors_csv(policy).encode()


def _check_exports(policy: Policy, formats: list[str]) -> None:
    """Run each export that can be run against the policy. Exit with the status "refuted" if one differs."""
    from xrl_rules.testing import Failure, assert_export_agrees
    from xrl_rules.testing.exports import HOW_TESTED, why_untestable

    obstacles = {format: why_untestable(policy, format) for format in formats}
    if all(obstacles.values()):
        raise XrlError(f"--check has nothing to run: {'; '.join(obstacles.values())}")
    for format, reason in obstacles.items():
        if reason:
            progress(f"not checked: {reason}")
            continue
        try:
            agreement = assert_export_agrees(policy, format)
        except Failure as failure:
            progress(f"the {format} export differs from its source, so nothing was written: {failure}")
            sys.exit(exit_status.REFUTED)
        progress(f"checked {format}: {HOW_TESTED[format]}\n  same {agreement}")
