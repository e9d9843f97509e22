"""The policy's hash: what changes it, what does not, and where it appears."""

from dataclasses import replace
from pathlib import Path

from hypothesis import given, settings

import xrl_rules as xrl
from xrl_rules import exporters
from xrl_rules.exporters.fingerprint import policy_hash
from xrl_rules.ir.policy import Spec
from xrl_rules.testing import policies

EXAMPLES = Path(__file__).parents[2] / "examples"
WAREHOUSE = xrl.load(EXAMPLES / "warehouse.xrl")
FEW = settings(max_examples=settings.default.max_examples // 6)


@FEW
@given(policies(floats=True) | policies(memory=True))
def test_the_hash_outlasts_saving_and_follows_the_meaning(policy):
    hashed = policy_hash(policy)
    assert policy_hash(xrl.parse(xrl.export(policy, "xrl"))) == hashed
    assert policy_hash(replace(policy, name="other", spec=WAREHOUSE.spec)) == hashed
    assert policy_hash(replace(policy, default=None if policy.default is not None else 0)) != hashed


def test_the_hash_leaves_out_the_defines_and_groups_of_a_spec():
    text = """group moves = a, b; feature free[moves]: bool; feature x: int; define near = x < 3; define slow = near
        if slow and (exists d in moves: free[d]) { a } else { b }"""
    spec = "\ngroup first = a; define far = x > 9; forall d in first: never far and action == d"
    hashed = policy_hash(xrl.parse(text))
    assert policy_hash(xrl.parse(text + spec)) == hashed
    assert policy_hash(xrl.parse(text.replace("x < 3", "x < 4"))) != hashed
    assert policy_hash(xrl.parse("actions a, b; " + text.replace("= a, b", "= b, a"))) != hashed


def test_every_export_carries_the_hash():
    policy = xrl.load(EXAMPLES / "lift.xrl")
    noted = xrl.parse(xrl.export(policy, "xrl").replace("{ up }", "{ up (support 3) }"))
    assert policy_hash(noted) == policy_hash(replace(policy, spec=Spec()))
    for format in (*exporters.FORMATS, "svg"):
        assert policy_hash(policy).encode() in exporters.export_bytes(policy, format), format
