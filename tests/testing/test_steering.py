"""A guided walk of the box walker agrees with the interpreter, so steered ticks arrive where they aim."""

from random import Random

from harness_cases import FEW
from hypothesis import given
from hypothesis import strategies as st

from xrl_rules.testing import policies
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
