"""`state_of` reads the tree to say whether a policy has state, and the stateless lowering finds out as it goes."""

from hypothesis import given
from hypothesis import strategies as st

from xrl_rules.analysis.state import state_of
from xrl_rules.lowering.stateless import HasState, lower
from xrl_rules.testing import policies


@given(st.booleans().flatmap(lambda memory: policies(memory=memory)))
def test_both_ways_to_find_state_agree(policy):
    try:
        lower(policy)
    except HasState:
        assert state_of(policy)
    else:
        assert not state_of(policy)
