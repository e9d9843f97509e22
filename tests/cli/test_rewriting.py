"""A command that rewrites a policy file keeps its comments and its properties."""

import re
from pathlib import Path

import pytest
from hypothesis import given

import xrl_rules as xrl
from xrl_rules.exporters.fingerprint import policy_hash
from xrl_rules.testing.strategies.inputs import writers
from xrl_rules.testing.strategies.policy_text import SMALL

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


def test_a_comment_stays_with_its_own_line_among_equal_ones():
    text = "if x > 0 {\nif y > 0 { a }\nelse { b }\n}\nelse {\nif y > 1 { a }\nelse { b } # the second\n}"
    lines = [line.strip() for line in xrl.export(xrl.parse(text), "xrl").splitlines() if "{ b }" in line]
    assert lines == ["else { b }", "else { b }  # the second"]


def test_the_comment_on_a_rule_that_is_dropped_does_not_move_to_another():
    policy = xrl.parse("feature x: int in [0, 9]\nif x > 5 { a }\nelif x > 7 { b } # for heavy loads\nelse { c }")
    written = xrl.export(xrl.simplify(policy), "xrl")
    assert written.endswith("\n# About a line that has been rewritten: elif x > 7 { b }\n# for heavy loads\n")


def test_what_an_export_wrote_itself_is_not_kept_and_a_name_is_no_comment():
    policy = xrl.parse('feature `a # b`: bool; if `a # b` { "# c" } else { d }')
    rules = xrl.export(policy, "rules")
    assert xrl.export(xrl.parse(rules), "xrl") == xrl.export(policy, "xrl")
    annotated = xrl.export(xrl.parse(rules.replace("# rule 2", "# rule 2  # mine")), "xrl")
    assert annotated == xrl.export(policy, "xrl").replace("{ d }", "{ d }  # mine")


def test_a_subtree_that_is_not_used_is_kept():
    spare = 'subtree Spare {\n  # for the night shift\n  sequence "}" { task Park; task Sleep }  # in this order\n}\n'
    written = xrl.export(xrl.parse(f"{spare}task Drive"), "xrl")
    assert written.endswith(f"task Drive\n\n{spare}") and xrl.export(xrl.parse(written), "xrl") == written


@given(writers)
def test_every_comment_survives_once_and_changes_nothing(writer):
    lines = writer.policy(SMALL).splitlines()
    commented = "\n".join(f"# above {at}.\n{line} # beside {at}." for at, line in enumerate(lines))
    policy = xrl.parse(commented)
    for made in (policy, xrl.simplify(policy)):
        written = xrl.export(made, "xrl")
        assert xrl.parse(written) == made and policy_hash(xrl.parse(written)) == policy_hash(made)
        assert sorted(re.findall(r"# \w+ \d+\.", written)) == sorted(re.findall(r"# \w+ \d+\.", commented))


def test_a_comment_stays_with_a_lone_action_that_is_repaired_or_joined_to_its_test():
    text = "actions stop, go\nselector {\nwhen near:\nstop # too close\n# the usual case\ngo # full speed\n}"
    written = xrl.export(xrl.repair(xrl.parse(f"feature near, wet: bool\n{text}"), "never wet and action == go"), "xrl")
    assert "  when near: stop  # too close\n  # the usual case\n  prefer go, stop  # full speed\n" in written


def test_a_given_assumption_does_not_weaken_the_own_properties_unnoticed(cli):
    Path("hall.xrl").write_text(HALL)
    assert "also narrow" in cli("convert", "hall.xrl", "-p", "assume not crowd")[2]
    assert "also narrow" not in cli("convert", "hall.xrl", "-p", FAR)[2]


def test_simplify_keeps_a_define_that_only_an_unused_subtree_reads():
    policy = xrl.parse("define far = x > 5\nsubtree Spare { when far: go }\nif x > 1 { go } else { stop }")
    assert "define far = x > 5" in xrl.export(xrl.simplify(policy), "xrl")
