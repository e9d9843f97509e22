"""How much of a policy there is to read."""

import xrl_rules as xrl


def test_size_counts_tests_where_they_are_written():
    policy = xrl.parse("""
        actions a, b; group all = a, b; feature x: int; feature free[all]: bool
        define far = x > 1 or x < -1; forbid d in all when not free[d]
        selector { when far and x != 5: a; when far: b; choose d in all where free[d] }
        never x > 0 and action == a""")
    assert (xrl.size(policy).rules, xrl.size(policy).conditions) == (3, 5)
