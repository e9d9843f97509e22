"""Proofs for any map, and any number of agents that all run one policy.

A collision is between two agents at most two steps apart. So it is enough to look at two, at each such offset, on a
patch where everything else is arbitrary; each has its own draws, and any memory at all. Where the solver finds a
fault, the simulator must show one on a real map, from a reset.
"""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, product

from xrl_rules.analysis.usage import reached_atoms, violation
from xrl_rules.envs.mapf.abstraction import Agent, Cell, Patch, require_domains
from xrl_rules.envs.mapf.binding import column
from xrl_rules.envs.mapf.candidates import MARGIN, maps_following
from xrl_rules.envs.mapf.counterexamples import Fault, Scene, small_maps, ticks_of
from xrl_rules.envs.mapf.faults import Fleet, Loops
from xrl_rules.envs.mapf.instances import Instances
from xrl_rules.envs.mapf.sensors import CENTRE, HEADING, MOVES, ROUTE, Sensing, cell
from xrl_rules.errors import Undecided, UnsupportedError
from xrl_rules.ir import conditions as c
from xrl_rules.ir.conditions import NO_ACTION, Condition
from xrl_rules.ir.policy import Policy, Property, Spec
from xrl_rules.language.printer import Printer
from xrl_rules.lowering.stateful import Timed, lower_timed
from xrl_rules.smt.encoding import any_of
from xrl_rules.smt.relaxation import Relaxation
from xrl_rules.smt.solver import Solver
from xrl_rules.smt.unrolling import Unrolling
from xrl_rules.verification.assumptions import model_assumptions
from xrl_rules.verification.prover import TICKS, Prover, as_assumption
from xrl_rules.verification.results import Bounded, Result, Results, Verdict, verdict_of
from xrl_rules.verification.warnings import warnings

OFFSETS = [(down, right) for down in range(-2, 3) for right in range(-2, 3) if 0 < abs(down) + abs(right) <= 2]
ASSUMPTIONS = (
    "every agent runs this policy, in the game's steps and with its sensors",
    "no sensor fails, and distances and visits are below 2^24",
)
ALONE = "for eventually: one agent alone, whose goal can be reached"

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Violation:
    """What must never happen in a step: `modelled` says it to the solver, and `observed` spots it in the simulator.

    The solver is asked once for each of the `offsets` at which a second agent may stand; None means one agent. Where
    the violation is a `test` on one agent's tick, `modelled` can refer to that agent's `meets_test`.
    """

    modelled: Callable[..., str]
    observed: Callable[[], Fault]
    offsets: Sequence[Cell | None] = (None,)
    test: Condition | None = None


def verify_mapf(policy: Policy, timeout: float, ticks: int = TICKS) -> Results:
    """The world's two properties, then the policy's assumptions, which are to be proved here, then its properties.

    All of them rest on each agent giving an action in every step. Unless that is proved, it is the last result.
    """
    require_domains(policy)
    printer, spec = Printer(policy), policy.spec
    assumed = [Property(None, "always", test) for test in spec.assumptions]
    for claim in (*assumed, *spec.properties):
        if any(isinstance(atom, c.Past | c.Happened) for atom in reached_atoms(policy, [violation(claim)])):
            raise UnsupportedError(
                f"{printer.claim(claim)}: in the mapf world a property is about one tick; "
                "verify this one without a world"
            )
    prover = _FleetProver(policy, timeout, ticks)
    results = [prover.no_obstacle(), prover.no_collision()]
    results += [as_assumption(prover.property(claim)) for claim in assumed]
    results += map(prover.property, spec.properties)
    if has_action := prover.has_action():
        return Results(results)
    doubt = "no run breaks it before an agent gives no action, and the game does not go on from there"
    return Results([*(result.in_doubt(doubt) for result in results), has_action])


class _FleetProver:
    def __init__(self, policy: Policy, timeout: float, ticks: int) -> None:
        self.policy, self.timeout = policy, timeout
        self.fleet = Fleet(policy)
        self.without_world = Prover(replace(policy, spec=Spec()), timeout, ticks)
        self.assumptions = (*ASSUMPTIONS, *model_assumptions(policy))

    def no_obstacle(self) -> Result:
        claim = "no agent asks for an obstacle or the outside"
        return self._result("no_obstacle", claim, partial(self._scene, Violation(Agent.bumps, self.fleet.bumps)))

    def no_collision(self) -> Result:
        claim = "no two agents ask for one cell or a swap, and none enters a cell on which another stays"
        collision = Violation(Agent.collides, self.fleet.conflicts, OFFSETS)
        return self._result("no_collision", claim, partial(self._scene, collision))

    def has_action(self) -> Result:
        claim = "every agent gives an action in every step"
        return self._result("has_action", claim, partial(self._scene, self._meeting(c.ActionIs(NO_ACTION))))

    def property(self, claim: Property) -> Result:
        text = Printer(self.policy).claim(claim)
        if claim.mode == "eventually":
            result = self._arrival(claim.name or text, text, claim)
        else:
            result = self._result(claim.name or text, text, partial(self._scene, self._meeting(violation(claim))))
        return replace(result, warnings=tuple(warnings(self.policy, claim, self._can_hold))) if result else result

    def _meeting(self, test: Condition) -> Violation:
        return Violation(lambda agent: agent.meets_test, partial(self.fleet.holding, test), test=test)

    def _result(self, name: str, claim: str, counterexample: Callable[[], Scene | None]) -> Result:
        _log.info("deciding %s", name)
        result = Result(name, claim, Verdict.PROVED, self.assumptions)
        try:
            scene = counterexample()
        except Undecided as error:
            return replace(result, verdict=verdict_of(error), reason=str(error))
        except UnsupportedError as error:
            return replace(result, verdict=Verdict.UNKNOWN, reason=str(error))
        if scene is None:
            return result
        ticks = ticks_of(self.policy, scene)
        return replace(result, verdict=Verdict.REFUTED, counterexample=ticks, scene=scene, reason=scene.remark)

    def _scene(self, violation: Violation) -> Scene | None:
        """A map on which the violation happens, or None if it happens on none. Raises `Undecided` otherwise."""
        deadline = time.monotonic() + self.timeout
        candidates = self._candidates(violation, deadline)
        if (first := next(candidates, None)) is None:
            return None
        # What no input brings about, no map does. That proof also knows exact floats and the tree's memory.
        with suppress(Undecided):
            if violation.test and not self.without_world.can_hold(violation.test, self.timeout / 2):
                return None
        if scene := self.fleet.find(chain([first], small_maps((2, 4, 8)), candidates), violation.observed):
            return scene
        raise Undecided("the solver sees a fault, but no map was found that shows it")

    def _can_hold(self, test: Condition) -> bool:
        candidates = self._candidates(self._meeting(test), time.monotonic() + self.timeout)
        return next(candidates, None) is not None and self.without_world.can_hold_soon(test)

    def _candidates(self, violation: Violation, deadline: float) -> Iterator[Instances]:
        """For each offset at which the solver sees the violation, maps that follow its model."""
        timed = lower_timed(self.policy, [violation.test] if violation.test else [])
        for offset in violation.offsets:
            patch = Patch(Relaxation(timed.tick.features))
            places = [(0, 0)] if offset is None else [(0, 0), offset]
            agents = [self._agent(patch, timed, place) for place in places]
            wanted, solver = violation.modelled(*agents), Solver(patch.equations, deadline)
            if (model := solver.model([wanted], again=True)) is None:
                continue
            near_goals = [f"(<= {agent.distance} {MARGIN - 2})" for agent in agents]
            nobody_else = [f"(= {count} 0)" for place, count in patch.standing.items() if place not in places]
            wishes = ([*near_goals, *nobody_else], near_goals)
            simpler = (solver.model([wanted, *wish], again=True) for wish in wishes)
            yield maps_following(next(filter(None, simpler), model), patch, agents)

    def _agent(self, patch: Patch, timed: Timed, place: Cell) -> Agent:
        """An agent at this place that takes one tick of the policy, with any memory at all."""
        agent = Agent(patch, place)
        agent.runs(self.policy, Unrolling(timed, patch.equations, anywhere=True).extend())
        return agent

    def _arrival(self, name: str, text: str, claim: Property) -> Result:
        """For one agent alone, on any map where its goal can be reached."""
        measure = [(factor, ref and column(ref.name)) for factor, ref in claim.measure.parts] if claim.measure else []
        if measure and measure != [(1.0, HEADING + CENTRE)]:
            raise UnsupportedError(f"{text}: in the mapf world the measure is distance")
        result = self._result(name, text, partial(self._loop, claim.test))
        return replace(result, assumptions=(*result.assumptions, ALONE))

    def _loop(self, aim: Condition) -> Scene | None:
        """A map on which an agent goes round for ever without meeting the aim, or None if it always meets it."""
        if self._always_nears(aim):
            return None
        actor = self.fleet.actor
        if actor.sensing >= Sensing.TRAIL:  # visits never repeat
            raise Bounded("no measure always falls, and no loop is searched for with trail or route sensing")
        for certain, moving in product((True, False), repeat=2):  # the most telling loop first
            loops = partial(Loops, actor, self.fleet.holding(aim), certain, moving)
            if scene := self.fleet.find(small_maps([1]), loops):
                remark = "the last tick finds the agent as it was before, so this can repeat for ever"
                return replace(scene, remark=remark if certain else f"{remark}, but only with unlucky draws each time")
        raise Bounded("no loop was found on small maps, and no measure always falls")

    def _always_nears(self, aim: Condition) -> bool:
        """Until the aim is met, each move is free and shortens the way: as the crow flies, or by the route."""
        timed = lower_timed(self.policy, [aim])
        for along_route in (False, True):
            patch = Patch(Relaxation(timed.tick.features))
            agent = self._agent(patch, timed, (0, 0))
            nearer = [
                f"(> {agent.sensed(ROUTE + at if along_route else HEADING + cell(*move))} 0.0)"
                for at, move in enumerate(MOVES[1:])
            ]
            nears = any_of(f"(and {agent.enters(move)} {test})" for move, test in zip(MOVES[1:], nearer, strict=True))
            patch.hold(*(f"(= {count} 0)" for place, count in patch.standing.items() if place != (0, 0)))
            if along_route:
                patch.hold(f"(or (= {agent.distance} 0) {' '.join(nearer)})")
            solver = Solver(patch.equations, time.monotonic() + self.timeout)
            if not solver.model([f"(not {agent.meets_test})", f"(not {nears})"]):
                return True
        return False
