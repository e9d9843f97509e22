import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from sklearn.tree import DecisionTreeClassifier

SHARED = Path(__file__).parents[2] / "shared"

common = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=150, derandomize=True, **common)
settings.register_profile("long", max_examples=3000, **common)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the outside test data in ../shared is absent")
    return SHARED


@pytest.fixture
def cli(capsysbinary, monkeypatch, tmp_path):
    """Run `xrl` in a scratch folder: gives the exit status, standard output and standard error."""
    from xrl_rules.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["xrl", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsysbinary.readouterr()
        return stop.value.code, out.decode(), err.decode()

    return run


@pytest.fixture(scope="session")
def decisions(shared):
    with np.load(shared / "data/cactus/decisions.npz") as data:
        return data["observations"], data["probabilities"].argmax(axis=1)


@pytest.fixture(scope="session")
def path_finding_tree(decisions):
    return cache(
        lambda depth: DecisionTreeClassifier(criterion="entropy", max_depth=depth, random_state=0).fit(*decisions)
    )
