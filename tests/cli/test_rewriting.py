"""A command that rewrites a policy file keeps its comments and its properties."""

import re
from pathlib import Path

import pytest

import xrl_rules as xrl

HALL = """# The margin of 1.5 m was agreed in review
actions stop, ahead, left
feature gap: float64 in [0, 30]
feature crowd: bool
if gap < 1.50 { stop } else { left }   # keep left in the hall
property no_crowd_rush: never crowd and action == ahead
# Checked on site
property margin: always gap < 1.5 implies action == stop
"""
FAR = "never gap > 20 and action == left"


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("command", [("repair", "--default", "ahead"), ("convert",), ("convert", "--simplify")])
def test_a_file_that_is_rewritten_keeps_its_comments_and_properties(cli, command, line_end):
    Path("hall.xrl").write_bytes(HALL.replace("\n", line_end).encode())
    assert cli(command[0], "hall.xrl", *command[1:], "-p", FAR, "-o", "hall.xrl")[0] == 0
    text = Path("hall.xrl").read_text()
    assert "# The margin of 1.5 m was agreed in review\nactions" in text
    assert "# Checked on site\nproperty margin" in text
    assert re.search(r"left.*  # keep left in the hall\n", text)
    verdicts = {result.name: bool(result) for result in xrl.verify(xrl.load("hall.xrl"))}
    assert verdicts == {"no_crowd_rush": True, "margin": True, FAR: command[0] == "repair"}
    assert cli(command[0], "hall.xrl", *command[1:], "-p", FAR, "-o", "hall.xrl")[0] == 0
    assert Path("hall.xrl").read_text() == text


def test_a_repair_takes_the_default_only_where_an_own_property_allows_it():
    runner = xrl.Runner(xrl.repair(xrl.parse(HALL), FAR, default="ahead"))
    assert [runner.act(row) for row in ([25, False], [25, True], [5, True])] == ["ahead", "stop", "left"]


def test_a_script_for_a_solver_asks_only_the_properties_that_were_given(cli):
    Path("hall.xrl").write_text(HALL)
    assert cli("convert", "hall.xrl", "-p", FAR, "--to", "smt2")[1].count("(check-sat)") == 1


def test_a_given_assumption_does_not_weaken_the_own_properties_unnoticed(cli):
    Path("hall.xrl").write_text(HALL)
    assert "also narrow" in cli("convert", "hall.xrl", "-p", "assume not crowd")[2]
    assert "also narrow" not in cli("convert", "hall.xrl", "-p", FAR)[2]
