"""`xrl convert` and `xrl rules`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from xrl_rules.analysis.size import size
from xrl_rules.cli.heartbeat import heartbeat
from xrl_rules.cli.shared import REFUTED, Properties, Simplify, Source, progress, with_spec
from xrl_rules.cli.source_options import Loader, with_source_options
from xrl_rules.errors import DialectNeeded, XrlError
from xrl_rules.exporters import FORMATS, PICTURES, content, format_of
from xrl_rules.files import refuse_overwriting, write
from xrl_rules.importers.sources import files_read
from xrl_rules.ir.policy import Policy
from xrl_rules.transforms.simplify.api import simplify as simplified

VECTORS = "vectors"


@with_source_options
def convert(
    source: Source,
    output: Annotated[
        list[Path] | None,
        Option(
            "--output", "-o", help="Ends in .xrl, .txt, .py, .c, .xml, .dot, .svg, .png, .smt2 or .csv. Repeatable."
        ),
    ] = None,
    to: Annotated[str | None, Option(metavar="FORMAT", help=", ".join([*FORMATS, *PICTURES, VECTORS]))] = None,
    check: Annotated[bool, Option("--check", help="First run each export against the source.")] = False,
    simplify: Simplify = False,
    spec: Annotated[Path | None, Option(help="A spec file to carry in the output.")] = None,
    properties: Properties = None,
    max_nodes: Annotated[int | None, Option(min=1, metavar="N", help="Fold a picture beyond this many nodes.")] = None,
    *,
    loader: Loader,
) -> None:
    """Write a policy in another format, or its test vectors."""
    targets = [(path, _format(path, to)) for path in output or ()]
    formats = list(dict.fromkeys(format for _, format in targets)) or [to or "xrl"]
    for path, format in targets:
        in_place = format == "xrl" and source.suffix.lower() == ".xrl"
        refuse_overwriting(path, spec, *([] if in_place else files_read(source)))
    try:
        policy = loader.load(source)
    except DialectNeeded as error:
        if not set(formats) <= {"dot", *PICTURES}:
            raise
        policy = error.readings[0]
        progress(f"drawn as {policy.dialect}; the file could be for another release (--dialect)")
    own, policy = policy.spec, with_spec(policy, spec, properties)
    given = policy.spec
    is_policy_file = {format: format in ("xrl", "rules") for format in formats}
    both = own.extended(given) if any(is_policy_file.values()) else given
    if any(is_policy_file.values()) and own.properties and both.assumptions != own.assumptions:
        progress("note: in the policy's text, the given assumptions also narrow the policy's own properties")
    policy = _simplified_if(simplify, replace(policy, spec=both))
    contents = {
        format: _content(policy if is_policy_file[format] else replace(policy, spec=given), format, max_nodes)
        for format in formats
    }
    if check:
        _check(policy, formats)
    for path, format in targets:
        write(path, contents[format])
        progress(f"wrote {path}")
    if not targets:
        sys.stdout.buffer.write(contents[formats[0]])


def _format(path: Path, to: str | None) -> str:
    return VECTORS if to == VECTORS or (to is None and path.suffix.lower() == ".csv") else format_of(path, to)


def _content(policy: Policy, format: str, max_nodes: int | None) -> bytes:
    if format != VECTORS:
        return content(policy, format, max_nodes)
    from xrl_rules.testing import vectors_csv

    return vectors_csv(policy).encode()


def _check(policy: Policy, formats: list[str]) -> None:
    from xrl_rules.testing import Failure, assert_export_agrees
    from xrl_rules.testing.exports import HOW, obstacle

    obstacles = {format: obstacle(policy, format) for format in formats}
    if all(obstacles.values()):
        raise XrlError(f"--check has nothing to run: {'; '.join(obstacles.values())}")
    for format, reason in obstacles.items():
        if reason:
            progress(f"not checked: {reason}")
            continue
        try:
            progress(f"checked {format}: {HOW[format]}\n  same {assert_export_agrees(policy, format)}")
        except Failure as failure:
            progress(f"the {format} export differs from its source, so nothing was written: {failure}")
            raise Exit(REFUTED) from None


@with_source_options
def rules(source: Source, simplify: Simplify = False, *, loader: Loader) -> None:
    """Print a policy as IF ... THEN rules, or a tree with state as an outline."""
    policy = loader.load(source)
    sys.stdout.buffer.write(content(_simplified_if(simplify, policy), "rules"))


def _simplified_if(wanted: bool, policy: Policy) -> Policy:
    if not wanted:
        return policy
    with heartbeat():
        smaller = simplified(policy)
    progress(f"simplified from {size(policy)} to {size(smaller)}")
    return smaller
