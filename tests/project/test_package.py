"""What the built wheel holds, and that each module can be imported by its name."""

import inspect
import pkgutil
import shutil
import subprocess
import sys
import zipfile
from importlib import import_module
from pathlib import Path

import xrl_rules

ROOT = Path(__file__).parents[2]
SOURCES = {"xrl_rules": "xrl_rules", "exporters": "xrl_rules/exporters", "grammars": "xrl_rules/grammars"}


def test_the_wheel_holds_every_module_and_nothing_else(tmp_path):
    for name in SOURCES:
        shutil.copytree(ROOT / name, tmp_path / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    expected = {
        f"{installed}/{path.relative_to(tmp_path / name).as_posix()}"
        for name, installed in SOURCES.items()
        for path in (tmp_path / name).rglob("*.*")
    }
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True, capture_output=True)
    with zipfile.ZipFile(next((tmp_path / "dist").glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info" not in name} == expected


def test_no_function_hides_a_module_of_its_package():
    for module in pkgutil.walk_packages(xrl_rules.__path__, "xrl_rules."):
        package, _, name = module.name.rpartition(".")
        assert inspect.ismodule(vars(import_module(package)).get(name, inspect)), module.name
