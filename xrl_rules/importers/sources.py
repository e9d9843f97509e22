"""Loading a policy from any kind of file."""

from pathlib import Path
from typing import Any, NamedTuple

from xrl_rules.errors import XrlError, located
from xrl_rules.files import AnyPath, read_text
from xrl_rules.importers.file_kinds import refuse_other_kinds
from xrl_rules.importers.model_files import is_pickle, loading, read_pickle
from xrl_rules.importers.pytrees.reader import from_py_trees
from xrl_rules.importers.sklearn.reader import from_sklearn
from xrl_rules.importers.user_code import NAME, is_name, named
from xrl_rules.ir.policy import Policy
from xrl_rules.language.reader import read_policy


class SourceKind(NamedTuple):
    """A kind of source, and the options of `load` that apply to it."""

    description: str
    options: frozenset[str]


FACTORY = SourceKind("a py_trees tree", frozenset({"stable"}))
MODEL = SourceKind("a model", frozenset({"feature_names", "action_names", "missing", "features"}))
XML = SourceKind("XML", frozenset({"dialect", "nodes", "stable", "tree", "constants"}))
TEXT = SourceKind("policy text, which has its own declarations", frozenset())


def parse(text: str) -> Policy:
    """The policy that `.xrl` text or rule text describes."""
    return read_policy(text, "<text>")


def load(path: AnyPath, dialect: str | None = None, *, trust_pickle: bool = False, **options: Any) -> Policy:
    """The policy in a text or XML file, in a saved scikit-learn model, or from a py_trees factory, `module:name`.

    XML takes a `dialect`, `nodes`, `stable`, `tree` and `constants`; a factory takes `stable`; and a model takes the
    options of `from_sklearn`. Loading a pickle runs code, so it needs `trust_pickle`.
    """
    options["dialect"] = dialect
    given = {name: value for name, value in options.items() if value is not None}
    kind = kind_of_source(path)
    for name in given.keys() - kind.options:
        raise XrlError(f"{path}: {name} does not apply to {kind.description}")
    if kind is FACTORY:
        with located(path):
            return from_py_trees(named(path, call=True), **given)
    if kind is MODEL:
        with located(path), loading():
            return from_sklearn(_read_tree(Path(path), trust_pickle), **given)
    with located(path):
        refuse_other_kinds(Path(path))
    if kind is XML:
        from xrl_rules.importers.btcpp import read_xml

        return read_xml(Path(path), **given)
    return read_policy(read_text(path), str(path))


def kind_of_source(path: AnyPath) -> SourceKind:
    suffix = Path(path).suffix.lower()
    if is_name(path):
        return FACTORY
    if is_pickle(Path(path)) or suffix == ".skops":
        return MODEL
    return XML if suffix == ".xml" else TEXT


def files_read(path: AnyPath) -> list[Path]:
    """The files that loading this source reads, so that no output takes their place."""
    if Path(path).suffix.lower() == ".xml":
        from xrl_rules.importers.btcpp.document import Document

        return Document(Path(path)).files
    module = factory[1] if (factory := NAME.fullmatch(str(path))) else ""
    return [Path(path), Path(module), Path(module.replace(".", "/") + ".py")] if module else [Path(path)]


def _read_tree(path: Path, trust_pickle: bool) -> Any:
    if is_pickle(path):
        return read_pickle(path, trust_pickle)
    from xrl_rules.importers.skops_files import read_skops

    return read_skops(path)
