"""Every executor does what BehaviorTree.CPP itself did."""

import os
import re
from dataclasses import replace

import pytest
from oracles.recordings import EXECUTORS, loaded, recordings, replay

import xrl_rules as xrl

REFUSED_AT_MOST = {"controls": 0, "traces": 0.06, "releases": 0.1, "odd": 0.2, "terms": 0}
EVERY_RECORDING = bool(os.environ.get("EVERY_RECORDING"))  # `make recordings` sets it
STRIDES = {"runner": 1, "python": 4, "py_trees": 4, "c": 40}
SCRIPT = re.compile('code="(.*?)"')


def policies(name, path, stride=1):
    for record in recordings(name)[:: 1 if EVERY_RECORDING else stride]:
        if policy := loaded(record, path / "tree.xml"):
            yield record, policy


@pytest.mark.parametrize("name", REFUSED_AT_MOST)
@pytest.mark.parametrize("executor", EXECUTORS)
def test_no_tick_differs_from_the_library(tmp_path, name, executor):
    replayed = 0
    for record, policy in policies(name, tmp_path, STRIDES[executor]):
        replay(record, EXECUTORS[executor](policy))
        replayed += 1
    if executor == "runner":
        assert replayed >= len(recordings(name)) * (1 - REFUSED_AT_MOST[name])
    assert replayed


@pytest.mark.parametrize("name", REFUSED_AT_MOST)
def test_a_tree_is_the_same_through_text_and_xml(tmp_path, name):
    for record, policy in policies(name, tmp_path, 3):
        assert xrl.parse(xrl.export(policy, "xrl")) == policy
        again = loaded({**record, "xml": xrl.export(policy, "btcpp")}, tmp_path / "again.xml")
        assert (again.dialect, again.models) == (policy.dialect, policy.models)
        replay(record, EXECUTORS["runner"](again))


def test_a_policy_with_terms_does_as_its_xml_did_in_the_library():
    for record in recordings("exports"):
        policy = xrl.parse(record["policy"])
        assert SCRIPT.findall(xrl.export(policy, "btcpp")) == SCRIPT.findall(record["xml"])
        replay(record, EXECUTORS["runner"](policy))


def pinned(record):
    """A test that holds if the first ticks call just the tasks that the recording did. None if it throws."""
    names, test = list(record["outcomes"]), "not previously true"
    if not names or any(tick["status"] == "throws" for tick in record["ticks"]):
        return None
    for number, tick in enumerate(record["ticks"][:3]):
        events = [f"{'' if name in tick['ticked'] else 'not '}ticked({name})" for name in names]
        test = " and ".join([f"previously ({test})" if number else test, *events])
    return test


@pytest.mark.parametrize("name", ["traces", "odd"])
def test_no_run_of_the_library_is_proved_impossible(tmp_path, name):
    checked = 0
    for record in recordings(name)[:: 4 if EVERY_RECORDING else 30]:
        policy = loaded(record, tmp_path / "tree.xml")
        if policy and (run := pinned(record)):
            stable = replace(policy, features=tuple(replace(key, role="stable key") for key in policy.features))
            assert xrl.verify(stable, f"never {run}")[0].verdict == "refuted", record["xml"]
            checked += 1
    assert checked
