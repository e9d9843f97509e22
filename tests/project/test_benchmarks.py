"""The benchmarks are too slow for the tests, but what they import from the product has to exist."""

import ast
from importlib import import_module
from pathlib import Path

import pytest

SCRIPTS = sorted((Path(__file__).parents[2] / "benchmarks").glob("*.py"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)
def test_what_a_script_imports_exists(script):
    for statement in ast.walk(ast.parse(script.read_text(encoding="utf-8"))):
        if isinstance(statement, ast.ImportFrom) and statement.module.startswith("xrl_rules"):
            module = import_module(statement.module)
            for imported in statement.names:
                assert hasattr(module, imported.name) or import_module(f"{statement.module}.{imported.name}")
