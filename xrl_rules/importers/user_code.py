"""Importing an object from the user's own code, given a reference of the form `module:name` or `file.py:name`.

This runs the module. It needs no further consent, because the user named it.
"""

import re
import runpy
import sys
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any

from xrl_rules.errors import XrlError

_REFERENCE = re.compile(r"(?P<module>.+\.py|[\w.]+):\w+")


def is_object_reference(source: object) -> bool:
    """Whether the source has the form `module:name` or `file.py:name`, and is not the path of an existing file."""
    return not Path(str(source)).exists() and bool(_REFERENCE.fullmatch(str(source)))


def module_files(source: object) -> list[Path]:
    """List the paths at which the module of a `module:name` reference may lie. Any other source has none."""
    reference = _REFERENCE.fullmatch(str(source))
    if reference is None:
        return []
    module = reference["module"]
    return [Path(module), Path(module.replace(".", "/") + ".py")]


def import_object(source: object, *, call: bool = False) -> Any:
    """Import and return the object that `module:name` or `file.py:name` refers to.

    With `call`, an object that is callable is called without arguments, and its result is returned. Whatever the user's
    code prints goes to standard error. Raises `XrlError` if that code fails, or does not define the name.
    """
    module, name = str(source).rsplit(":", 1)
    is_file = module.endswith(".py")
    sys.path.insert(0, str(Path(module).parent) if is_file else "")
    try:
        with redirect_stdout(sys.stderr):
            namespace = runpy.run_path(module) if is_file else vars(import_module(module))
            found = namespace.get(name)
            result = found() if call and callable(found) else found
    except (Exception, SystemExit) as error:  # the user's code can raise anything
        raise XrlError(f"{type(error).__name__}: {error}") from error
    finally:
        sys.path.pop(0)
    if found is None:
        raise XrlError(f"{module} has no '{name}'")
    return result
