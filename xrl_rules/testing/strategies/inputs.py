"""Hypothesis strategies for observations, task outcomes, MAPF instances and whole policies."""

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
from xrl_rules.testing.inputs.runs import advance, boundary_runs
from xrl_rules.testing.inputs.steering import Steering
from xrl_rules.testing.inputs.steps import OUTCOMES, Outcomes, Step
from xrl_rules.testing.reference import Model
from xrl_rules.testing.strategies.policy_text import FLOATS, SMALL, TimedWriter, Writer

if TYPE_CHECKING:
    from xrl_rules.envs.mapf.instances import Instances

writers = st.builds(Writer, st.randoms(use_true_random=True), st.booleans())
timed_writers = st.builds(TimedWriter, st.randoms(use_true_random=True))


def observations(policy: Policy, spec: str | None = None) -> st.SearchStrategy[dict[str, Value]]:
    """Mappings by name, within the domain and the assumptions of the spec, or else of the policy's own.

    They are drawn to reach each rule, and to lie just on either side of the thresholds of the policy and the spec.
    For a policy with state they aim at what a first tick can reach; `state_machine` goes further.
    """
    require_policy(policy)
    policy = with_spec(policy, spec)
    model = Model(policy, [claim for claim in policy.spec.properties if claim.mode != "eventually"])
    steering = Steering(model)

    def admitted(step: Step) -> bool:
        model.reset()
        model.tick(step)
        return model.admits()

    def steered(random: Random) -> Step:
        model.reset()
        return advance(steering, random, random.choice(steering.goals)) or reject()

    edges = [step for run in boundary_runs(model) for step in run if admitted(step)]
    steps = st.one_of(*[st.sampled_from(edges)] if edges else [], st.randoms(note_method_calls=False).map(steered))
    return steps.map(lambda step: step.observation(policy.features))


def task_outcomes(policy: Policy, *, calls: int = 4) -> st.SearchStrategy[Outcomes]:
    """Functions for `tick(observation, tasks)`, with up to `calls` outcomes for each task. They shrink to success."""
    require_policy(policy)
    outcomes = st.lists(st.sampled_from(OUTCOMES), min_size=1, max_size=calls)
    return st.fixed_dictionaries(dict.fromkeys(Model(policy).tasks.values(), outcomes)).map(Outcomes)


@st.composite
def mapf_instances(
    draw: st.DrawFn, *, max_size: int = 7, densities: Sequence[float] = (0, 0.1, 0.3), max_agents: int | None = None
) -> "Instances":
    """One square map with agents that can reach their goals, from a lone one up to one in every free cell."""
    from xrl_rules.envs.mapf.instances import generate

    size, density = draw(st.integers(2, max_size)), draw(st.sampled_from(densities))
    if not (free := size * size - round(density * size * size)):
        reject()
    agents = draw(st.integers(1, min(free, max_agents or free)))
    return generate(1, size, density, agents, draw(st.integers(0, 2**32)), draw(st.sampled_from([None, 1])))


def policies(*, floats: bool = False, memory: bool = False) -> st.SearchStrategy[Policy]:
    """Whole policies, over a few features of their own. They shrink to shallow trees.

    Without `memory` they have every kind of test, leaf and forbid, on a domain that is small enough to list unless it
    has `floats`. With `memory` they have tasks, a key, a variable and every kind of control node.
    """
    if floats and memory:
        raise XrlError("policies with memory have no floats; ask for one or the other")
    depths = st.sampled_from([1, 2, 3])
    if memory:
        return st.builds(TimedWriter.policy, timed_writers, depths).map(parse)
    return st.builds(Writer.policy, writers, st.just(FLOATS if floats else SMALL), depths).map(parse)
