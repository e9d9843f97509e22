"""BehaviorTree.CPP XML, versions 3 and 4, with Nav2's control nodes."""

from collections.abc import Collection, Mapping
from numbers import Real
from pathlib import Path

from xrl_rules.errors import DialectNeeded, XrlError, did_you_mean
from xrl_rules.garbage_collection import collector_paused
from xrl_rules.importers.btcpp.document import Document
from xrl_rules.importers.btcpp.reader import read_tree
from xrl_rules.importers.btcpp.tags import DIALECTS, NAV2, NAV2_TAGS, VERSION
from xrl_rules.ir.floats import FLOAT64_MAX
from xrl_rules.ir.policy import Policy


@collector_paused()
def read_xml(
    path: Path,
    dialect: str | None = None,
    nodes: Mapping[str, str] | None = None,
    stable: Collection[str] | None = None,
    tree: str | None = None,
    constants: Mapping[str, float] | None = None,
) -> Policy:
    """Without a dialect, the file is read in each that it could be in, and the readings must agree."""
    if dialect is not None and dialect not in DIALECTS:
        raise XrlError(f"unknown dialect '{dialect}'; {did_you_mean(dialect, DIALECTS) or ', '.join(DIALECTS)}")
    for name, value in (constants or {}).items():
        if not isinstance(value, Real) or not abs(value) <= FLOAT64_MAX:
            raise XrlError(f"the constant {name} is {value!r}, which is not a finite number")
    document = Document(path)
    family = NAV2 if document.tags & NAV2_TAGS else [name for name in DIALECTS if name not in NAV2]
    candidates = [name for name in ([dialect] if dialect else family) if document.version in (None, VERSION[name])]
    if not candidates:
        raise XrlError(f'{path}: it says BTCPP_format="{document.version}", which {dialect or "no dialect"} is not')
    readings, errors = [], []
    for candidate in candidates:
        try:
            readings.append(
                read_tree(
                    document,
                    candidate,
                    nodes or {},
                    [stable] if isinstance(stable, str) else stable or (),
                    tree,
                    constants or {},
                )
            )
        except XrlError as error:
            errors.append(error)
    if not readings:
        if len(set(map(str, errors))) == 1:
            raise errors[0]
        raise XrlError("\n".join(f"as {name}: {error}" for name, error in zip(candidates, errors, strict=True)))
    if any((reading.root, reading.features) != (readings[0].root, readings[0].features) for reading in readings):
        choices = " or ".join(f"--dialect {reading.dialect}" for reading in readings)
        cause = "it does not say which release it is for, and that changes its meaning"
        raise DialectNeeded(f"{path}: {cause}. Pass {choices}", readings)
    return readings[0]
