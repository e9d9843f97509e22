"""Recognising files that are given as a policy or a model and are neither, to say what they are and what to do."""

import codecs
import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

from xrl_rules.errors import UnsupportedError

HEAD_BYTES = 4096


class FileKind(NamedTuple):
    name: str
    remedy: str


_WRAP = (
    "To approximate a model with rules, write a function that loads it and gives its predictions, and run "
    "xrl distill FILE.py:FUNCTION with --data TABLE or --env NAME"
)
_DISTILL = "To approximate it with rules, run xrl distill on it with "
_DATA = "Data comes after the policy, as in xrl run POLICY TABLE, or as --data to xrl distill MODEL"
_SOURCES = "A source is .xrl or rule text, a behavior tree as XML, or a scikit-learn tree saved with skops or joblib"

PICKLE = FileKind(
    "a pickle or joblib file", "If it holds a model and you trust it, name it .pkl and pass --trust-pickle"
)
COMPRESSED = FileKind("a compressed file", "Unpack it, or if joblib wrote it, name it .joblib and pass --trust-pickle")
SKOPS = FileKind("a skops file", "Give it a name that ends in .skops")
TORCH = FileKind("a PyTorch file", f"{_DISTILL}--trust-pickle and --data TABLE or --env NAME. Its name must end in .pt")
BINARY = FileKind("a binary file of an unknown kind", f"{_SOURCES}. {_WRAP}")
_ONNX = FileKind("an ONNX model", _WRAP)
_XGBOOST = FileKind("an XGBoost model", _WRAP)
_KERAS = FileKind("a Keras model", _WRAP)
_NUMPY = FileKind("a NumPy file", f"{_DATA}. {_WRAP}")
_TABLE = FileKind("a table", _DATA)
_OTHER_TABLE = FileKind("a Parquet or Excel table", f"Save it as CSV. {_DATA}")

# The first pattern that the start of the file matches decides.
_BY_START = {
    rb"\x93NUMPY": _NUMPY,
    rb"\x80\x02\x8a\x0al\xfc\x9cF": TORCH,
    rb"\x80[\x02-\x05]": PICKLE,
    rb"\x1f\x8b|\x78[\x01\x5e\x9c\xda]|BZh\d1AY|\xfd7zXZ|\x5d\x00\x00|\x04\x22M\x18": COMPRESSED,
    rb"\x08[\x01-\x1f][\x12\x1a\x22\x28\x32\x3a\x42]": _ONNX,
    rb'\{\s*"(learner|Config)"\s*:|\{L\x00{7}.(learner|Config)|binf.{0,20}\x00': _XGBOOST,
    rb'booster\[0\]:|\[\s*\{\s*"nodeid"': _XGBOOST,
    rb"tree\r?\nversion=v\d": FileKind("a LightGBM model", _WRAP),
    rb"CBM1.{0,20}\x00": FileKind("a CatBoost model", _WRAP),
    rb"\x89HDF": FileKind("an HDF5 file, such as a Keras model", _WRAP),
    rb".\x00{3}TFL3": FileKind("a TensorFlow Lite model", _WRAP),
    rb'.{4}\x00{4}\{"': FileKind("a safetensors file of weights", _WRAP),
    rb"(<\?xml[^>]*>)?\s*<PMML\b": FileKind("a PMML model", _WRAP),
    rb"PAR1\x15": _OTHER_TABLE,
}
_BY_MEMBER = {
    "schema.json": SKOPS,
    "*/data.pkl": TORCH,
    "policy.pth": FileKind("a Stable-Baselines3 agent", f"{_DISTILL}--env NAME and --trust-pickle"),
    "teacher_version.npy": FileKind("a teacher from xrl train", f"{_DISTILL}its --env, if it has one"),
    "*.npy": _NUMPY,
    "model.weights.h5": _KERAS,
    "xl/workbook.xml": _OTHER_TABLE,
}
_BY_SUFFIX = {
    ".onnx": _ONNX,
    ".csv": _TABLE,
    ".tsv": _TABLE,
    ".py": FileKind("Python code", "Name the function in it that builds a py_trees tree or a model, as FILE.py:NAME"),
}
_ARCHIVE = FileKind("a zip archive", _SOURCES)


def refuse_other_kinds(path: Path, *expected: FileKind) -> None:
    """Raise an error that says what the file is, if it is of a known kind that is not among the expected ones."""
    kind = _kind_of(path)
    if kind is not None and kind not in expected:
        raise UnsupportedError(f"this is {kind.name}. {kind.remedy}")


def _kind_of(path: Path) -> FileKind | None:
    """What the file is, or None if it may be text. The reader that comes next reports a file that cannot be read."""
    try:
        if not path.is_file():  # looking into a pipe would use it up
            return None
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
        if head.startswith(b"PK\x03\x04"):
            return _kind_of_archive(path)
    except (OSError, BadZipFile):
        return None
    for pattern, kind in _BY_START.items():
        if re.match(pattern, head, re.DOTALL):
            return kind
    if path.suffix.lower() in _BY_SUFFIX:
        return _BY_SUFFIX[path.suffix.lower()]
    return BINARY if _is_binary(head) else None


def _kind_of_archive(path: Path) -> FileKind:
    with ZipFile(path) as archive:
        members = archive.namelist()
    for pattern, kind in _BY_MEMBER.items():
        if any(fnmatchcase(member, pattern) for member in members):
            return kind
    return _ARCHIVE


def _is_binary(head: bytes) -> bool:
    """Whether these bytes are no text in any usual encoding: they are not UTF-8, and have control characters."""
    is_wide_text = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    is_utf8 = "\ufffd" not in head.decode(errors="replace")[:-1]  # the last character may be cut
    return not is_wide_text and not is_utf8 and re.search(rb"[\x01-\x08\x0e-\x1a]", head) is not None
