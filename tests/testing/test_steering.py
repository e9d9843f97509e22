"""A guided walk of the box walker agrees with the interpreter, so steered ticks arrive where they aim."""

from random import Random

import pytest
from harness_cases import FEW
from hypothesis import given
from hypothesis import strategies as st

import xrl_rules as xrl
from xrl_rules.testing import Failure, assert_agrees, policies
from xrl_rules.testing.inputs.random_guide import RandomGuide, Reachability
from xrl_rules.testing.reference import Model
from xrl_rules.verification.engines.boxes import whole_domain


@FEW
@given(st.one_of(policies(floats=True), policies(memory=True)), st.integers(0, 2**32))
def test_a_guided_walk_ends_as_the_tick_that_is_drawn_from_it(policy, seed):
    model = Model(policy)
    random = Random(seed)
    tick = Reachability(model.system.tick)
    for _ in range(30):
        guide = RandomGuide(model, whole_domain(policy.features), random, keeps=True, writable_keys=model.keys)
        status, offers, _ = guide.run_tick(tick, goal=None)
        expected = model.tick(guide.finish())
        assert status == expected.status
        assert {action for action, _ in offers} == expected.chances.keys()
        model.judge(expected.action)


def test_a_guided_walk_follows_a_product_that_rises_and_falls():
    policy = xrl.parse("feature x: float32 in [-9, 9]; if x * (x - 2) * (x + 2) < 0 { a } else { b }")
    model = Model(policy)
    tick = Reachability(model.system.tick)
    for seed in range(60):
        guide = RandomGuide(model, whole_domain(policy.features), Random(seed), keeps=False, writable_keys=[])
        _, ((action, _),), _ = guide.run_tick(tick, goal=None)
        assert model.tick(guide.finish()).chances.keys() == {action}
        model.judge(action)


def test_the_harness_finds_the_edge_of_a_small_disc():
    policy = xrl.parse("feature x, y: float64 in [-500, 500]; if x * x + y * y < 2 { near } else { far }")
    wider = xrl.parse("feature x, y: float64 in [-500, 500]; if x * x + y * y < 2.000001 { near } else { far }")
    with pytest.raises(Failure):
        assert_agrees(policy, wider, seed=0)
