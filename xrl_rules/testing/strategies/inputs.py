"""Hypothesis strategies for observations, task outcomes, path-finding instances and whole policies."""

from collections.abc import Sequence
from random import Random
from typing import TYPE_CHECKING

from hypothesis import reject
from hypothesis import strategies as st

from xrl_rules.errors import XrlError
from xrl_rules.importers.sources import parse
from xrl_rules.ir.features import Value
from xrl_rules.ir.policy import Policy, require_policy
from xrl_rules.testing.assertions import with_spec
from xrl_rules.testing.inputs.runs import boundary_ticks
from xrl_rules.testing.inputs.steering import Steering
from xrl_rules.testing.inputs.stimuli import OUTCOMES, Outcomes, Stimulus
from xrl_rules.testing.reference import Model
from xrl_rules.testing.strategies.policy_text import FLOATS, SMALL, PolicyWriter, StatefulPolicyWriter

if TYPE_CHECKING:
    from xrl_rules.envs.mapf.instances import Instances

# Seeded writers of random policy text, without state and with it.
writers = st.builds(PolicyWriter, st.randoms(use_true_random=True), st.booleans())
stateful_writers = st.builds(StatefulPolicyWriter, st.randoms(use_true_random=True))


def observations(policy: Policy, spec: str | None = None) -> st.SearchStrategy[dict[str, Value]]:
    """Return a strategy for observations by name, within the assumptions of `spec`, or else of the policy's own spec.

    They are drawn to reach each rule, and to lie just on either side of the thresholds of the policy and the spec.
    For a policy with state they aim at what a first tick can reach; `state_machine` goes further.

    >>> import xrl_rules as xrl
    >>> from hypothesis import find
    >>> from xrl_rules.testing import observations
    >>> policy = xrl.parse("feature gap: float64; if gap < 1.9 { stop } else { go }")
    >>> find(observations(policy), lambda seen: seen["gap"] == 1.9)
    {'gap': 1.9}
    """
    require_policy(policy)
    policy = with_spec(policy, spec)
    model = Model(policy, [claim for claim in policy.spec.properties if claim.is_invariant])
    steering = Steering(model)

    def meets_assumptions(step: Stimulus) -> bool:
        model.reset()
        model.tick(step)
        return model.admits()

    def draw_steered(random: Random) -> Stimulus:
        model.reset()
        return steering.advance(random, random.choice(steering.goals)) or reject()

    steps = st.randoms(note_method_calls=False).map(draw_steered)
    at_boundaries = [step for step in boundary_ticks(policy) if meets_assumptions(step)]
    if at_boundaries:
        steps = st.one_of(st.sampled_from(at_boundaries), steps)
    return steps.map(lambda step: step.observation(policy.features))


def task_outcomes(policy: Policy, *, calls: int = 4) -> st.SearchStrategy[Outcomes]:
    """Return a strategy for the `tasks` argument of `Runner.tick`, with up to `calls` outcomes for each task.

    The outcomes shrink to success.

    >>> import xrl_rules as xrl
    >>> from hypothesis import find
    >>> from xrl_rules.testing import task_outcomes
    >>> find(task_outcomes(xrl.parse("task Drive")), lambda tasks: True)
    Outcomes({'Drive': ['success']})
    """
    require_policy(policy)
    task_names = Model(policy).tasks.values()
    outcomes = st.lists(st.sampled_from(OUTCOMES), min_size=1, max_size=calls)
    return st.fixed_dictionaries(dict.fromkeys(task_names, outcomes)).map(Outcomes)


@st.composite
def mapf_instances(
    draw: st.DrawFn, *, max_size: int = 7, densities: Sequence[float] = (0, 0.1, 0.3), max_agents: int | None = None
) -> "Instances":
    """Return a strategy for one path-finding instance: a square map, with agents that can reach their goals.

    A side has up to `max_size` cells, and the share of obstacles is one of `densities`. There is at least one agent,
    and at most `max_agents` or one in every free cell.

    >>> from hypothesis import find
    >>> from xrl_rules.testing import mapf_instances
    >>> find(mapf_instances(max_size=3), lambda instance: True).agents
    1
    """
    from xrl_rules.envs.mapf.instances import generate

    size = draw(st.integers(2, max_size))
    density = draw(st.sampled_from(densities))
    free_cells = size * size - round(density * size * size)
    if not free_cells:
        reject()
    agents = draw(st.integers(1, min(free_cells, max_agents or free_cells)))
    seed = draw(st.integers(0, 2**32))
    goal_radius = draw(st.sampled_from([None, 1]))
    return generate(1, size, density, agents, seed, goal_radius)


def policies(*, floats: bool = False, memory: bool = False) -> st.SearchStrategy[Policy]:
    """Return a strategy for whole policies, over a few features of their own. They shrink to shallow trees.

    Without `memory` they have every kind of test, leaf and forbid, on a domain that is small enough to list unless it
    has `floats`. With `memory` they have tasks, a key, a variable and every kind of control node. Asking for both
    raises `XrlError`.

    >>> from hypothesis import find
    >>> from xrl_rules.testing import policies
    >>> find(policies(), lambda policy: True).actions
    ('stay', 'up', 'down', 7)
    """
    if floats and memory:
        raise XrlError("policies with memory have no floats; ask for one or the other")
    depths = st.sampled_from([1, 2, 3])
    if memory:
        return st.builds(StatefulPolicyWriter.policy, stateful_writers, depths).map(parse)
    declarations = FLOATS if floats else SMALL
    return st.builds(PolicyWriter.policy, writers, st.just(declarations), depths).map(parse)
