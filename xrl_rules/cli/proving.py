"""`xrl verify` and `xrl diff`."""

import json
from dataclasses import asdict
from fractions import Fraction
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from xrl_rules.cli.shared import (
    REFUTED,
    UNDECIDED,
    Json,
    Missing,
    Properties,
    Source,
    Timeout,
    TrustPickle,
    loaded,
    with_spec,
)
from xrl_rules.language.spelling import label_text
from xrl_rules.verify.diff import diff as compared
from xrl_rules.verify.properties import TIMEOUT
from xrl_rules.verify.properties import verify as verified
from xrl_rules.verify.results import Verdict


def verify(
    source: Source,
    spec: Annotated[Path | None, Argument(help="A spec file. Without one or -p, the policy's own spec.")] = None,
    properties: Properties = None,
    as_json: Json = False,
    timeout: Timeout = TIMEOUT,
    missing: Missing = None,
    trust_pickle: TrustPickle = False,
) -> None:
    """Prove each property, or show a counterexample."""
    results = verified(with_spec(loaded(source, trust_pickle, missing), spec, properties), timeout=timeout)
    print(_json([asdict(result) for result in results]) if as_json else results)
    if not all(results):
        raise Exit(REFUTED if any(result.verdict is Verdict.REFUTED for result in results) else UNDECIDED)


def diff(
    first: Source, second: Source, as_json: Json = False, timeout: Timeout = TIMEOUT, trust_pickle: TrustPickle = False
) -> None:
    """Prove that two policies act alike, or show where they part."""
    result = compared(*(loaded(source, trust_pickle, None) for source in (first, second)), timeout=timeout)
    print(_json(asdict(result)) if as_json else result)
    if not result.equivalent:
        raise Exit(REFUTED if result.differences else UNDECIDED)


def _json(value: object) -> str:
    return json.dumps(value, indent=2, default=lambda v: float(v) if isinstance(v, Fraction) else label_text(v))
