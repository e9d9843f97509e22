"""The export as rule text."""

import re

import xrl_rules as xrl


def test_rule_text_merges_bounds_and_each_rule_of_a_tree_stands_alone():
    tree = xrl.parse("if x <= 5 { if x <= 1 { a } elif y > 0 { b } else { c } } elif x <= 9 { a } else { b }")
    assert re.findall(r"IF (.*) THEN", xrl.export(tree, "rules")) == [
        "x <= 1",
        "x > 1 AND x <= 5 AND y > 0",
        "x > 1 AND x <= 5 AND y <= 0",
        "x > 5 AND x <= 9",
        "x > 9",
    ]
