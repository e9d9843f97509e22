"""Reading a skops file without trusting anything that could run code."""

import io
import json
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import skops.io

from xrl_rules.errors import UnsupportedError, XrlError
from xrl_rules.importers.file_kinds import SKOPS, refuse_other_kinds
from xrl_rules.importers.model_files import parts_of, require_trust
from xrl_rules.importers.sklearn.releases import load_checked
from xrl_rules.importers.sklearn.tree_arrays import reachable_nodes
from xrl_rules.importers.sklearn.wrappers import DISTILL, SEARCHES

TRUSTED = [
    "sklearn.tree._tree.Tree",  # skops holds it back as `predict` follows its arrays unchecked. They are checked here.
    "sklearn.compose._column_transformer._RemainderColsList",
    "sklearn.utils.validation.check_array",  # a tree with categorical features converts its other columns with it
    "numpy.dtype",
]
SCHEMA = "schema.json"


def read_skops(path: Path) -> Any:
    """A tree with the steps around it, to be imported."""
    data = _predicting_part(path)
    if untrusted := [name for name in skops.io.get_untrusted_types(data=data) if name not in TRUSTED]:
        raise UnsupportedError(
            f"it holds {', '.join(untrusted)}, which is no part of a decision tree or of a step that can be undone. "
            + DISTILL
        )
    return _loaded(data, TRUSTED)


def _loaded(data: bytes, trusted: list[str]) -> Any:
    with ZipFile(io.BytesIO(data)) as archive:
        schema = archive.read(SCHEMA)
    return load_checked(schema, lambda: skops.io.loads(data, trusted=trusted))


def _predicting_part(path: Path) -> bytes:
    """The file without what only served to fit the model. A scorer or a column selector then needs no trust."""
    refuse_other_kinds(path, SKOPS)
    with ZipFile(path) as source, ZipFile(buffer := io.BytesIO(), "w") as target:
        target.writestr(SCHEMA, json.dumps(json.loads(source.read(SCHEMA), object_hook=_pruned)))
        for name in source.namelist():
            if name != SCHEMA:
                target.writestr(name, source.read(name))
    return buffer.getvalue()


def _pruned(node: dict[str, Any]) -> dict[str, Any]:
    kind = node.get("__class__") if node.get("__loader__") == "ObjectNode" else None
    if kind in (*SEARCHES, "ColumnTransformer"):
        state = node["content"]
        needed = {"best_estimator_", "refit"} if kind in SEARCHES else state["content"].keys() - {"transformers"}
        state["content"] = {name: value for name, value in state["content"].items() if name in needed}
        del state["key_types"]["content"][len(state["content"]) :]  # every key is text
    return node


def read_runnable_skops(path: Path, trusted: bool) -> Any:
    """Any model. Its trees are checked here, as `predict` will follow their arrays."""
    untrusted = skops.io.get_untrusted_types(data=(data := _predicting_part(path)))
    if others := [name for name in untrusted if name not in TRUSTED]:
        require_trust(trusted, f"a skops file with {', '.join(others)}")
    model = _loaded(data, untrusted)
    for part in parts_of(model):
        if hasattr(part, "tree_") and hasattr(part, "n_features_in_") and reachable_nodes(part) is None:
            raise XrlError("one of its trees is damaged")
    return model
