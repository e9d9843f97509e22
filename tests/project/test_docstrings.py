"""The examples in docstrings run, and print what they show."""

import doctest
import shutil
from importlib import import_module
from pathlib import Path

import pytest

import xrl_rules

ROOT = Path(__file__).parents[2]


def modules_with_examples():
    for folder, package in (("xrl_rules", "xrl_rules"), ("exporters", "xrl_rules.exporters")):
        for path in sorted((ROOT / folder).rglob("*.py")):
            if ">>> " in path.read_text(encoding="utf-8"):
                parts = path.relative_to(ROOT / folder).with_suffix("").parts
                yield ".".join([package, *parts]).removesuffix(".__init__")


@pytest.mark.parametrize("name", list(modules_with_examples()))
def test_the_examples_of_a_module(name, tmp_path, monkeypatch):
    """They run in an empty folder but for a copy of examples/."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(import_module(name), optionflags=doctest.ELLIPSIS)
    assert attempted > 0
    assert failed == 0


@pytest.mark.parametrize("name", ["", ".gym", ".mapf", ".mining", ".testing"])
def test_each_public_function_and_class_has_an_example(name):
    module = import_module(f"xrl_rules{name}")
    public = [getattr(module, member) for member in module.__all__]
    errors = [item for item in public if isinstance(item, type) and issubclass(item, xrl_rules.XrlError)]
    assert [item for item in public if callable(item) and item not in errors and ">>> " not in item.__doc__] == []
