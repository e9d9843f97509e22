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


@pytest.fixture
def solver_alone(monkeypatch):
    """Every system counts as too large to list, so each question over time is left to the solver."""
    monkeypatch.setattr("xrl_rules.verification.explicit.exploration.MAX_STATES", -1)


@pytest.fixture
def states_alone(monkeypatch):
    """The solver gives up at once, so each question over time is left to the search over states."""
    from xrl_rules.errors import Undecided

    def give_up(*_):
        raise Undecided("the solver is switched off")

    for method in ("can_hold", "find_tick", "find_run", "require_endless_run"):
        monkeypatch.setattr(f"xrl_rules.verification.engines.symbolic.SymbolicEngine.{method}", give_up)


@pytest.fixture(params=["solver_alone", "states_alone"])
def each_engine(request):
    """Runs a test once with each engine for questions over time. Its value is the name of that engine's fixture."""
    request.getfixturevalue(request.param)
    return request.param


@pytest.fixture(scope="session")
def decisions(shared):
    with np.load(shared / "data/cactus/decisions.npz") as data:
        return data["observations"], data["probabilities"].argmax(axis=1)


@pytest.fixture(scope="session")
def path_finding_tree(decisions):
    return cache(
        lambda depth: DecisionTreeClassifier(criterion="entropy", max_depth=depth, random_state=0).fit(*decisions)
    )
