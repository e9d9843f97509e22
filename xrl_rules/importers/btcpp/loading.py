"""Reading an XML file as a policy, in the dialect that the user names or else in each that the file could be in."""

from collections.abc import Collection, Mapping
from numbers import Real
from pathlib import Path
from xml.etree.ElementTree import Element

from xrl_rules.errors import DialectNeeded, XrlError, did_you_mean
from xrl_rules.garbage_collection import collector_paused
from xrl_rules.importers.btcpp.document import Document
from xrl_rules.importers.btcpp.key_types import infer_keys
from xrl_rules.importers.btcpp.models import NodeModels, model_text, usual_version_attributes
from xrl_rules.importers.btcpp.reader import NodeReader
from xrl_rules.importers.btcpp.sites import SubtreeExpander
from xrl_rules.importers.btcpp.survey import survey_keys
from xrl_rules.importers.btcpp.tags import DIALECTS, NAV2, NAV2_TAGS, VERSION
from xrl_rules.importers.stable_keys import listed_keys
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
    """Read a BehaviorTree.CPP file, and the files that it includes, as a policy. The options are those of `load`.

    Without a dialect, the file is read in each dialect that it could be in, and `DialectNeeded` is raised if the
    resulting policies differ. A fault in the file raises `XrlError`, which names the line.
    """
    constants = constants or {}
    _check_options(dialect, constants)
    document = Document(path)
    candidates = _candidate_dialects(document, dialect)
    if not candidates:
        raise XrlError(f'{path}: it says BTCPP_format="{document.version}", which {dialect or "no dialect"} is not')

    stable_keys = listed_keys(stable)
    policies = []
    errors = {}
    for candidate in candidates:
        try:
            policy = _read_in_dialect(
                document, candidate, behaves_like=nodes or {}, stable=stable_keys, main=tree, constants=constants
            )
            policies.append(policy)
        except XrlError as error:
            errors[candidate] = error
    if not policies:
        raise _combine_errors(errors)

    first, *others = policies
    if any(other.root != first.root or other.features != first.features for other in others):
        choices = " or ".join(f"--dialect {policy.dialect}" for policy in policies)
        cause = "it does not say which release it is for, and that changes its meaning"
        raise DialectNeeded(f"{path}: {cause}. Pass {choices}", policies)
    return first


def _check_options(dialect: str | None, constants: Mapping[str, float]) -> None:
    if dialect is not None and dialect not in DIALECTS:
        raise XrlError(f"unknown dialect '{dialect}'; {did_you_mean(dialect, DIALECTS) or ', '.join(DIALECTS)}")
    for name, value in constants.items():
        if not isinstance(value, Real) or not abs(value) <= FLOAT64_MAX:
            raise XrlError(f"the constant {name} is {value!r}, which is not a finite number")


def _candidate_dialects(document: Document, chosen: str | None) -> list[str]:
    """List the dialects that fit the user's choice, the document's tags, and the version that the document states."""
    if chosen:
        dialects = [chosen]
    elif document.tags & NAV2_TAGS:
        dialects = list(NAV2)
    else:
        dialects = [dialect for dialect in DIALECTS if dialect not in NAV2]
    return [dialect for dialect in dialects if document.version in (None, VERSION[dialect])]


def _combine_errors(errors: Mapping[str, XrlError]) -> XrlError:
    """Return the error that every dialect gave, or else one that lists each dialect's own."""
    if len(set(map(str, errors.values()))) == 1:
        return next(iter(errors.values()))
    return XrlError("\n".join(f"as {dialect}: {error}" for dialect, error in errors.items()))


def _read_in_dialect(
    document: Document,
    dialect: str,
    *,
    behaves_like: Mapping[str, str],
    stable: Collection[str],
    main: str | None,
    constants: Mapping[str, float],
) -> Policy:
    models = NodeModels(document.models)
    expander = SubtreeExpander(document, models, dialect, behaves_like=behaves_like, constants=constants)
    name, root_site = expander.expand_main_tree(main)
    keys = infer_keys(survey_keys(root_site, models), stable, constants)
    root = NodeReader(dialect, keys, behaves_like=behaves_like, tree_names=expander.trees).read(root_site)

    model_lines = list(document.models)
    version_attributes = {"BTCPP_format": str(document.version)} if document.version else {}
    if version_attributes != usual_version_attributes(keys.version):
        # The root is kept as a model, so that an export states the version as the file did.
        model_lines.insert(0, model_text(Element("root", version_attributes)))
    return Policy(tuple(keys.features.values()), (), root, name or None, dialect=dialect, models=tuple(model_lines))
