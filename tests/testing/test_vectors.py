"""Test vectors fire every rule that can fire, and read back as they were written."""

import csv
import io
from dataclasses import replace
from pathlib import Path

import pytest
from harness_cases import FEW, ROVER
from hypothesis import given
from oracles.semantics import Oracle, every_input

import xrl_rules as xrl
from xrl_rules import testing
from xrl_rules.tables.cells import action_lines
from xrl_rules.testing.strategies.inputs import writers
from xrl_rules.testing.strategies.policy_text import SMALL


@FEW
@given(writers)
def test_vectors_fire_each_rule_that_any_input_fires_once(writer):
    policy = xrl.parse(writer.policy(SMALL) + f"\nassume {writer.test()}")
    admitted = [seen for seen in every_input(policy) if Oracle(policy, seen).holds(policy.spec.assumptions[0], {})]
    if not admitted:
        with pytest.raises(xrl.XrlError, match="no test vectors"):
            testing.vectors(policy)
        return
    runner, found = xrl.Runner(policy), testing.vectors(policy)
    assert sorted((v.rule for v in found), key=str) == sorted({runner.explain(seen).rule for seen in admitted}, key=str)
    for vector in found:
        assert vector.inputs in admitted and runner.explain(vector.inputs).rule == vector.rule
        assert {vector.action, *vector.others} == set(map(policy.label, Oracle(policy, vector.inputs).outcome()[1]))


def test_vectors_with_state_are_runs_that_replay():
    policy = xrl.parse("""variable n: int in [0, 3] = 0
        selector { sequence { task Try; set n = n + 1; when n == 3: late }; when n > 5: dead; early }""")
    runner, found = xrl.Runner(policy), testing.vectors(policy)
    assert [(v.run, v.tick, v.rule) for v in found] == [(1, 1, 3), (1, 2, 3), (1, 3, 1)]
    assert [runner.tick(v.inputs, v.outcomes()).action for v in found] == ["early", "early", "late"]


def test_vectors_as_csv_run_and_hold_no_formula(cli):
    Path("p.xrl").write_text(
        'feature rule: float32 or missing; if rule > 0.1 { "=1+1" } elif rule < -3 { b } else { c }'
    )
    assert cli("convert", "p.xrl", "-o", "v.csv")[0] == 0
    rows = list(csv.DictReader(io.StringIO(Path("v.csv").read_text())))
    assert (
        [row["expected action"] for row in rows] == cli("run", "p.xrl", "v.csv")[1].split()[1:] == ["'=1+1", "b", "c"]
    )
    odd = replace(ROVER, features=(ROVER.features[0], replace(ROVER.features[1], name="=1+1")))
    assert testing.vectors_csv(odd).startswith("gap,'=1+1,rule,")


def test_vectors_with_protected_names_and_members_read_back(cli):
    Path("p.xrl").write_text("""feature `=1+1`: {"-", "+", " a", " A", "(other)"}
        if `=1+1` == "-" { w } elif `=1+1` == "+" { x }
        elif `=1+1` == " a" { y } elif `=1+1` == " A" { z } else { v }""")
    assert cli("convert", "p.xrl", "-o", "v.csv")[0] == 0
    assert cli("run", "p.xrl", "v.csv")[1].split()[1:] == ["w", "x", "y", "z", "v"]


def test_a_carriage_return_in_a_label_starts_no_row():
    assert action_lines(["a\r=1+1", 1, True, 1.0, ""]) == b'"a\r=1+1"\n1\nTrue\n1.0\n""\n'
