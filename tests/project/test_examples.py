"""Every script in examples/ runs to its end, from any folder. Each asserts its own result."""

import runpy
from pathlib import Path

import pytest

SCRIPTS = sorted((Path(__file__).parents[2] / "examples").glob("*.py"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)
def test_a_script(script, tmp_path, monkeypatch):
    """A script that is written for pytest has its tests called too."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", [str(script)])
    for name, function in runpy.run_path(str(script), run_name="__main__").items():
        if name.startswith("test_"):
            function()
