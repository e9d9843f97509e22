"""Questions about the runs of a fleet: any map, and any number of agents that all run one policy.

A collision is between two agents that are at most two steps apart. So it is enough to look at two, at each such offset,
on a patch where everything else is arbitrary. Each has its own draws, and any memory at all. Where the solver finds a
fault, the simulator must show one on a real map, from a reset.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, product

from xrl_rules.envs.mapf.abstraction import ORIGIN, Agent, Cell, Patch
from xrl_rules.envs.mapf.candidates import MARGIN, maps_following
from xrl_rules.envs.mapf.counterexamples import Detector, small_maps, ticks_of
from xrl_rules.envs.mapf.faults import Fleet, LoopDetector
from xrl_rules.envs.mapf.instances import Instances
from xrl_rules.envs.mapf.sensors import HEADING, MOVES, ROUTE, Sensing, cell_index
from xrl_rules.errors import Undecided, UnsupportedError
from xrl_rules.ir.conditions import Condition
from xrl_rules.ir.policy import Policy, Spec
from xrl_rules.lowering.stateful import lower_stateful
from xrl_rules.lowering.system import TransitionSystem
from xrl_rules.smt.relaxation import Relaxation
from xrl_rules.smt.solver import Solver
from xrl_rules.smt.terms import all_of, any_of, apply, equal, negation
from xrl_rules.smt.unrolling import Unrolling
from xrl_rules.verification.results import Bounded
from xrl_rules.verification.runs import PolicyRuns
from xrl_rules.verification.worlds.base import Counterexample, Limits

WITHIN_TWO_STEPS = [(down, right) for down, right in product(range(-2, 3), repeat=2) if 0 < abs(down) + abs(right) <= 2]


@dataclass(frozen=True, slots=True)
class Violation:
    """What must never happen in a step, both for the solver and for the simulator.

    Attributes:
        modelled: Gives the term that says that it happens, from one `Agent` or two.
        observed: Makes a detector that spots it in the simulator.
        offsets: Where a second agent may stand. The solver is asked once for each; None means one agent alone.
        condition: The condition on one agent's tick that `Agent.meets_condition` stands for, if any.
    """

    modelled: Callable[..., str]
    observed: Callable[[], Detector]
    offsets: Sequence[Cell | None] = (None,)
    condition: Condition | None = None


class FleetRuns:
    """The runs of any fleet that follows this policy. It takes none of the policy's assumptions as given."""

    vacuity = None  # there is always a map

    def __init__(self, policy: Policy, limits: Limits) -> None:
        self.policy = policy
        self.fleet = Fleet(policy)
        self._timeout = limits.timeout
        self._without_world = PolicyRuns(replace(policy, spec=Spec()), limits)

    @property
    def is_stateless(self) -> bool:
        """Whether each tick of the policy depends on its observation alone."""
        return self._without_world.is_stateless

    def violation_where(self, condition: Condition) -> Violation:
        """The violation that consists of this condition holding in one agent's tick."""
        observed = partial(self.fleet.holding, condition)
        return Violation(lambda agent: agent.meets_condition, observed, condition=condition)

    def can_hold_soon(self, condition: Condition) -> bool:
        """False if the condition is proved to hold on no map. Raises `Undecided` unless that is quick to tell."""
        candidates = self._candidates(self.violation_where(condition))
        return next(candidates, None) is not None and self._without_world.can_hold_soon(condition)

    def find_violation(self, violation: Violation) -> Counterexample | None:
        """A map on which the violation happens, or None if it happens on none. Raises `Undecided` otherwise."""
        candidates = self._candidates(violation)
        first = next(candidates, None)
        if first is None:
            return None
        # What no input brings about, no map does. That proof also knows exact floats and the tree's memory.
        with suppress(Undecided):
            if violation.condition and not self._without_world.can_hold(violation.condition, self._timeout / 2):
                return None
        with _simulating():
            found = self._simulate(chain([first], small_maps((2, 4, 8)), candidates), violation.observed)
        if found is None:
            raise Undecided("the solver sees a fault, but no map was found that shows it")
        return found

    def find_endless_run(self, aim: Condition) -> Counterexample | None:
        """A map on which a lone agent goes round for ever without meeting the aim, or None if it always meets it."""
        if self._always_gets_nearer(aim, along_route=False) or self._always_gets_nearer(aim, along_route=True):
            return None
        with _simulating():
            actor = self.fleet.actor
            if actor.sensing >= Sensing.TRAIL:  # visits never repeat
                raise Bounded("no measure always falls, and no loop is searched for with trail or route sensing")
            for certain, moving in product((True, False), repeat=2):  # the most telling loop first
                remark = "the last tick finds the agent as it was before, so this can repeat for ever"
                if not certain:
                    remark += ", but only with unlucky draws each time"
                detector = partial(LoopDetector, actor, self.fleet.holding(aim), certain, moving)
                if found := self._simulate(small_maps([1]), detector, remark):
                    return found._replace(ends_in_a_loop=True)
        raise Bounded("no loop was found on small maps, and no measure always falls")

    def _simulate(
        self, maps: Iterable[Instances], detector: Callable[[], Detector], remark: str = ""
    ) -> Counterexample | None:
        scene = self.fleet.find(maps, detector)
        if scene is None:
            return None
        return Counterexample(ticks_of(self.policy, scene), remark, replace(scene, remark=remark))

    def _candidates(self, violation: Violation) -> Iterator[Instances]:
        """For each offset at which the solver sees the violation, maps that follow its model."""
        deadline = time.monotonic() + self._timeout
        system = lower_stateful(self.policy, [violation.condition] if violation.condition else [])
        for offset in violation.offsets:
            patch = Patch(Relaxation(system.slots))
            cells = [ORIGIN] if offset is None else [ORIGIN, offset]
            agents = [self._agent(patch, system, place) for place in cells]
            happens = violation.modelled(*agents)
            solver = Solver(patch.encoding, incremental=True)
            model = solver.model([happens], deadline)
            if model is None:
                continue
            near_goals = [apply("<=", agent.distance, MARGIN - 2) for agent in agents]
            model = (  # the simplest that there is
                solver.model([happens, *near_goals, patch.empty_except(cells)], deadline)
                or solver.model([happens, *near_goals], deadline)
                or model
            )
            yield maps_following(model, patch, agents)

    def _agent(self, patch: Patch, system: TransitionSystem, place: Cell) -> Agent:
        """An agent at this place that takes one tick of the policy, with any memory at all."""
        agent = Agent(patch, place)
        agent.follow(self.policy, Unrolling(system, patch.encoding, anywhere=True).extend())
        return agent

    def _always_gets_nearer(self, aim: Condition, *, along_route: bool) -> bool:
        """Whether, until the aim is met, each move is free and shortens the way: along the route, or straight."""
        system = lower_stateful(self.policy, [aim])
        patch = Patch(Relaxation(system.slots))
        agent = self._agent(patch, system, ORIGIN)
        is_nearer = {}
        for number, move in enumerate(MOVES[1:]):
            sensor = ROUTE + number if along_route else HEADING + cell_index(*move)
            is_nearer[move] = apply(">", agent.sensed(sensor), "0.0")
        gets_nearer = any_of(all_of([agent.enters(move), nearer]) for move, nearer in is_nearer.items())
        facts = [patch.empty_except([ORIGIN])]
        if along_route:  # the goal can be reached
            facts.append(any_of([equal(agent.distance, 0), *is_nearer.values()]))
        strays = [negation(agent.meets_condition), negation(gets_nearer)]
        return Solver(patch.encoding).model([*facts, *strays], time.monotonic() + self._timeout) is None


@contextmanager
def _simulating() -> Iterator[None]:
    """Around a search in the simulator. A policy or a property that it cannot run leaves the question open."""
    try:
        yield
    except UnsupportedError as error:
        raise Undecided(str(error)) from None
