"""Comments and spare subtrees survive when a policy is written again, also after it has been changed."""

import re

from hypothesis import given

import xrl_rules as xrl
from xrl_rules.exporters.fingerprint import policy_hash
from xrl_rules.testing.strategies.inputs import writers
from xrl_rules.testing.strategies.policy_text import SMALL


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


def test_simplify_keeps_a_define_that_only_an_unused_subtree_reads():
    policy = xrl.parse("define far = x > 5\nsubtree Spare { when far: go }\nif x > 1 { go } else { stop }")
    assert "define far = x > 5" in xrl.export(xrl.simplify(policy), "xrl")
