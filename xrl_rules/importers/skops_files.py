"""Reading a skops file without trusting anything in it that could run code.

A skops file is a zip archive, with the model's objects described in a JSON schema and its arrays in other members.
"""

import io
import json
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import skops.io

from xrl_rules.errors import UnsupportedError, XrlError
from xrl_rules.importers.file_kinds import SKOPS, refuse_other_kinds
from xrl_rules.importers.model_files import nested_objects, require_trust
from xrl_rules.importers.sklearn.internals import SAFE_PRIVATE_TYPES
from xrl_rules.importers.sklearn.releases import load_if_compatible
from xrl_rules.importers.sklearn.tree_arrays import reachable_nodes
from xrl_rules.importers.sklearn.wrappers import DISTILL_ADVICE, SEARCHES

# The types that skops does not trust by default, and that are loaded here without asking.
_SAFE_TYPES = [
    *SAFE_PRIVATE_TYPES,
    "sklearn.utils.validation.check_array",  # a tree with categorical features converts its other columns with it
    "numpy.dtype",
]
_SCHEMA = "schema.json"


def read_skops_tree(path: Path) -> Any:
    """Load a decision tree, with any pipeline or search around it, for `from_sklearn` to check and convert.

    Raises `UnsupportedError` if the file holds a type that is not known to be safe.
    """
    archive = _archive_for_prediction(path)
    unsafe = _unsafe_types(archive)
    if unsafe:
        raise UnsupportedError(
            f"it holds {', '.join(unsafe)}, which is no part of a decision tree or of a step that can be undone. "
            + DISTILL_ADVICE
        )
    return _load(archive, _SAFE_TYPES)


def read_skops_model(path: Path, trusted: bool) -> Any:
    """Load any scikit-learn model, to ask it for predictions.

    A type that is not known to be safe raises `UnsupportedError`, unless the user trusts the file. A damaged tree in
    the model raises `XrlError`, because `predict` would follow its arrays without checking their bounds.
    """
    archive = _archive_for_prediction(path)
    unsafe = _unsafe_types(archive)
    if unsafe:
        require_trust(trusted, f"a skops file with {', '.join(unsafe)}")
    model = _load(archive, [*_SAFE_TYPES, *unsafe])
    trees = [part for part in nested_objects(model) if hasattr(part, "tree_") and hasattr(part, "n_features_in_")]
    if any(reachable_nodes(tree) is None for tree in trees):
        raise XrlError("one of its trees is damaged")
    return model


def _unsafe_types(archive: bytes) -> list[str]:
    return [name for name in skops.io.get_untrusted_types(data=archive) if name not in _SAFE_TYPES]


def _load(archive: bytes, trusted_types: list[str]) -> Any:
    with ZipFile(io.BytesIO(archive)) as members:
        schema = members.read(_SCHEMA)
    return load_if_compatible(schema, lambda: skops.io.loads(archive, trusted=trusted_types))


def _archive_for_prediction(path: Path) -> bytes:
    """Return a copy of the file without the attributes that only served to fit the model.

    A search's scorer and a column selector are functions, which would otherwise need the user's trust.
    """
    refuse_other_kinds(path, SKOPS)
    buffer = io.BytesIO()
    with ZipFile(path) as source, ZipFile(buffer, "w") as target:
        schema = json.loads(source.read(_SCHEMA), object_hook=_drop_fitting_attributes)
        target.writestr(_SCHEMA, json.dumps(schema))
        for name in source.namelist():
            if name != _SCHEMA:
                target.writestr(name, source.read(name))
    return buffer.getvalue()


def _drop_fitting_attributes(node: dict[str, Any]) -> dict[str, Any]:
    """Remove what `predict` does not need from a schema node that describes a search or a `ColumnTransformer`."""
    class_name = node.get("__class__") if node.get("__loader__") == "ObjectNode" else None
    if class_name not in (*SEARCHES, "ColumnTransformer"):
        return node
    state = node["content"]
    attributes = state["content"]
    needed = {"best_estimator_", "refit"} if class_name in SEARCHES else attributes.keys() - {"transformers"}
    state["content"] = {name: value for name, value in attributes.items() if name in needed}
    # skops lists the type of each attribute's name. They are all strings, so only their number matters.
    del state["key_types"]["content"][len(state["content"]) :]
    return node
