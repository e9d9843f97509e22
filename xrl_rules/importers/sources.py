"""Loading a policy from any source: policy text, XML, a saved model, or a function that builds a py_trees tree."""

from pathlib import Path
from typing import Any, NamedTuple

from xrl_rules.errors import XrlError, errors_at
from xrl_rules.files import AnyPath, read_text
from xrl_rules.importers.file_kinds import refuse_other_kinds
from xrl_rules.importers.model_files import is_pickle, read_pickle, wrap_load_errors
from xrl_rules.importers.pytrees.reader import from_py_trees
from xrl_rules.importers.sklearn.reader import from_sklearn
from xrl_rules.importers.user_code import import_object, is_object_reference, module_files
from xrl_rules.ir.policy import Policy
from xrl_rules.language.reader import read_policy


class SourceKind(NamedTuple):
    """A kind of source as error messages describe it, with the names of the options of `load` that apply to it."""

    description: str
    options: frozenset[str]


FACTORY = SourceKind("a py_trees tree", frozenset({"stable"}))
MODEL = SourceKind("a model", frozenset({"feature_names", "action_names", "missing", "features"}))
XML = SourceKind("XML", frozenset({"dialect", "nodes", "stable", "tree", "constants"}))
TEXT = SourceKind("policy text, which has its own declarations", frozenset())


def parse(text: str) -> Policy:
    """Read a policy from a string, written in the `.xrl` language or as `IF ... THEN ...` rules.

    A mistake in the text raises `ParseError`, which gives its line and column.

    >>> import xrl_rules as xrl
    >>> policy = xrl.parse("IF gap <= 5 THEN brake. ELSE cruise.")
    >>> xrl.Runner(policy).act({"gap": 3})
    'brake'
    """
    return read_policy(text, "<text>")


def load(path: AnyPath, dialect: str | None = None, *, trust_pickle: bool = False, **options: Any) -> Policy:
    """Read a policy from a file, or from a function that builds a py_trees tree.

    The form of `path` decides how it is read, and which options apply:

    - `.xml` is a BehaviorTree.CPP tree. `dialect` names the release of the library that it is for, and `tree` the main
      tree. `nodes` maps the tags of custom control nodes to the known nodes that they behave like. `stable` lists the
      blackboard keys that no task writes, and `constants` gives the values of enumerations in scripts.
    - `.skops`, `.joblib` or `.pkl` is a saved scikit-learn tree, and takes the options of `from_sklearn`. Loading a
      pickle or joblib file can run any code, so it needs `trust_pickle=True`.
    - `module:name` or `file.py:name` names a py_trees tree or a function that returns one, and takes `stable`.
    - Any other file is policy text, as for `parse`.

    Raises `XrlError` if the source cannot be read or converted exactly, or if an option does not apply to it.

    >>> import xrl_rules as xrl
    >>> xrl.load("examples/lift.xrl").actions
    ('hold', 'up', 'down')
    >>> tree = xrl.load("examples/navigate.xml", "nav2", stable=["emergency_stop"])
    >>> [(key.name, key.role) for key in tree.features]
    [('emergency_stop', 'stable key')]
    """
    options["dialect"] = dialect
    given = {name: value for name, value in options.items() if value is not None}
    kind = kind_of_source(path)
    misplaced = [name for name in given if name not in kind.options]
    if misplaced:
        raise XrlError(f"{path}: {misplaced[0]} does not apply to {kind.description}")
    if kind is FACTORY:
        with errors_at(path):
            return from_py_trees(import_object(path, call=True), **given)
    if kind is MODEL:
        with errors_at(path), wrap_load_errors():
            return from_sklearn(_read_saved_tree(Path(path), trust_pickle), **given)
    with errors_at(path):
        refuse_other_kinds(Path(path))
    if kind is XML:
        from xrl_rules.importers.btcpp.loading import read_xml

        return read_xml(Path(path), **given)
    return read_policy(read_text(path), str(path))


def kind_of_source(path: AnyPath) -> SourceKind:
    """Tell from the form of a path which kind of source it names. The file is not opened."""
    suffix = Path(path).suffix.lower()
    if is_object_reference(path):
        return FACTORY
    if is_pickle(Path(path)) or suffix == ".skops":
        return MODEL
    return XML if suffix == ".xml" else TEXT


def source_files(path: AnyPath) -> list[Path]:
    """List the files that loading a source may read, so that a command can refuse to overwrite them.

    The list has the files that an XML file includes, and the Python file behind `module:name`.
    """
    if Path(path).suffix.lower() == ".xml":
        from xrl_rules.importers.btcpp.document import Document

        return Document(Path(path)).files
    return [Path(path), *module_files(path)]


def _read_saved_tree(path: Path, trust_pickle: bool) -> Any:
    if is_pickle(path):
        return read_pickle(path, trust_pickle)
    from xrl_rules.importers.skops_files import read_skops_tree

    return read_skops_tree(path)
