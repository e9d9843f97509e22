"""An object in a user's own code, given as `module:name` or `file.py:name`. It is imported because they named it."""

import re
import runpy
import sys
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any

from xrl_rules.errors import XrlError

NAME = re.compile(r"(.+\.py|[\w.]+):(\w+)")


def is_name(source: object) -> bool:
    return not Path(str(source)).exists() and bool(NAME.fullmatch(str(source)))


def named(source: object, *, call: bool = False) -> Any:
    """With `call`, what the object makes, if it is a function."""
    module, name = str(source).rsplit(":", 1)
    sys.path.insert(0, str(Path(module).parent) if module.endswith(".py") else "")
    try:
        with redirect_stdout(sys.stderr):
            found = (runpy.run_path(module) if module.endswith(".py") else vars(import_module(module))).get(name)
            made = found() if call and callable(found) else found
    except (Exception, SystemExit) as error:  # it is the user's own code
        raise XrlError(f"{type(error).__name__}: {error}") from error
    finally:
        sys.path.pop(0)
    if found is None:
        raise XrlError(f"{module} has no '{name}'")
    return made
