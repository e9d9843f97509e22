"""Recognizing a file that was given as a policy or a model but cannot be read as one, such as an ONNX model or a table.

The error can then say what the file is and what to do with it, in place of a parser's complaint about its first byte.
"""

import codecs
import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

from xrl_rules.errors import UnsupportedError

HEAD_BYTES = 4096


class FileKind(NamedTuple):
    """A file format as an error message names it, with advice on what to do with such a file."""

    name: str
    remedy: str


_WRAP_ADVICE = (
    "To approximate a model with rules, write a function that loads it and gives its predictions, and run "
    "xrl distill FILE.py:FUNCTION with --data TABLE or --env NAME"
)
_DISTILL_ADVICE = "To approximate it with rules, run xrl distill on it with "
_DATA_ADVICE = "Data comes after the policy, as in xrl run POLICY TABLE, or as --data to xrl distill MODEL"
_SOURCE_ADVICE = (
    "A source is .xrl or rule text, a behavior tree as XML, or a scikit-learn tree saved with skops or joblib"
)

PICKLE = FileKind(
    "a pickle or joblib file", "If it holds a model and you trust it, name it .pkl and pass --trust-pickle"
)
COMPRESSED = FileKind("a compressed file", "Unpack it, or if joblib wrote it, name it .joblib and pass --trust-pickle")
SKOPS = FileKind("a skops file", "Give it a name that ends in .skops")
TORCH = FileKind(
    "a PyTorch file", f"{_DISTILL_ADVICE}--trust-pickle and --data TABLE or --env NAME. Its name must end in .pt"
)
BINARY = FileKind("a binary file of an unknown kind", f"{_SOURCE_ADVICE}. {_WRAP_ADVICE}")
_ONNX = FileKind("an ONNX model", _WRAP_ADVICE)
_XGBOOST = FileKind("an XGBoost model", _WRAP_ADVICE)
_KERAS = FileKind("a Keras model", _WRAP_ADVICE)
_NUMPY = FileKind("a NumPy file", f"{_DATA_ADVICE}. {_WRAP_ADVICE}")
_TABLE = FileKind("a table", _DATA_ADVICE)
_OTHER_TABLE = FileKind("a Parquet or Excel table", f"Save it as CSV. {_DATA_ADVICE}")

# The first pattern that the start of the file matches decides.
_BY_MAGIC_BYTES = {
    rb"\x93NUMPY": _NUMPY,
    rb"\x80\x02\x8a\x0al\xfc\x9cF": TORCH,
    rb"\x80[\x02-\x05]": PICKLE,
    rb"\x1f\x8b|\x78[\x01\x5e\x9c\xda]|BZh\d1AY|\xfd7zXZ|\x5d\x00\x00|\x04\x22M\x18": COMPRESSED,
    rb"\x08[\x01-\x1f][\x12\x1a\x22\x28\x32\x3a\x42]": _ONNX,
    rb'\{\s*"(learner|Config)"\s*:|\{L\x00{7}.(learner|Config)|binf.{0,20}\x00': _XGBOOST,
    rb'booster\[0\]:|\[\s*\{\s*"nodeid"': _XGBOOST,
    rb"tree\r?\nversion=v\d": FileKind("a LightGBM model", _WRAP_ADVICE),
    rb"CBM1.{0,20}\x00": FileKind("a CatBoost model", _WRAP_ADVICE),
    rb"\x89HDF": FileKind("an HDF5 file, such as a Keras model", _WRAP_ADVICE),
    rb".\x00{3}TFL3": FileKind("a TensorFlow Lite model", _WRAP_ADVICE),
    rb'.{4}\x00{4}\{"': FileKind("a safetensors file of weights", _WRAP_ADVICE),
    rb"(<\?xml[^>]*>)?\s*<PMML\b": FileKind("a PMML model", _WRAP_ADVICE),
    rb"PAR1\x15": _OTHER_TABLE,
}
# A zip archive is known by the name of a file in it.
_BY_ARCHIVE_MEMBER = {
    "schema.json": SKOPS,
    "*/data.pkl": TORCH,
    "policy.pth": FileKind("a Stable-Baselines3 agent", f"{_DISTILL_ADVICE}--env NAME and --trust-pickle"),
    "teacher_version.npy": FileKind("a teacher from xrl train", f"{_DISTILL_ADVICE}its --env, if it has one"),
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
_ARCHIVE = FileKind("a zip archive", _SOURCE_ADVICE)


def refuse_other_kinds(path: Path, *expected: FileKind) -> None:
    """Raise `UnsupportedError` if the file is recognized as a kind other than the expected ones.

    The message says what the file is and what to do with it. A file that may be plain text always passes.
    """
    kind = _kind_of(path)
    if kind is not None and kind not in expected:
        raise UnsupportedError(f"this is {kind.name}. {kind.remedy}")


def _kind_of(path: Path) -> FileKind | None:
    """Recognize a file by its first bytes or its suffix. Return None if it may be text, or cannot be read.

    A file that cannot be read is left for the caller's own reader to report.
    """
    try:
        if not path.is_file():  # looking into a pipe would use it up
            return None
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
        if head.startswith(b"PK\x03\x04"):
            return _kind_of_archive(path)
    except (OSError, BadZipFile):
        return None
    for pattern, kind in _BY_MAGIC_BYTES.items():
        if re.match(pattern, head, re.DOTALL):
            return kind
    if path.suffix.lower() in _BY_SUFFIX:
        return _BY_SUFFIX[path.suffix.lower()]
    return BINARY if _is_binary(head) else None


def _kind_of_archive(path: Path) -> FileKind:
    with ZipFile(path) as archive:
        members = archive.namelist()
    for pattern, kind in _BY_ARCHIVE_MEMBER.items():
        if any(fnmatchcase(member, pattern) for member in members):
            return kind
    return _ARCHIVE


def _is_binary(head: bytes) -> bool:
    """Whether the first bytes of a file rule out text: they are neither UTF-8 nor UTF-16, and have control codes."""
    is_utf16 = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    is_utf8 = "\ufffd" not in head.decode(errors="replace")[:-1]  # the last character may be cut
    has_control_codes = re.search(rb"[\x01-\x08\x0e-\x1a]", head) is not None
    return has_control_codes and not is_utf16 and not is_utf8
