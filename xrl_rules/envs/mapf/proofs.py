"""Proofs for any map, and any number of agents that all run one policy.

A collision is between two agents at most two steps apart. So it is enough to look at two, at each such offset, on a
patch where everything else is arbitrary; each has its own draws, and any memory at all. Where the solver finds a
fault, the simulator must show one on a real map, from a reset.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain, product
from typing import Any

import numpy as np

from xrl_rules.envs.mapf.binding import BoundPolicy, action_number, column
from xrl_rules.envs.mapf.episodes import Step
from xrl_rules.envs.mapf.instances import Instances
from xrl_rules.envs.mapf.model import Agent, Cell, Patch, moved, require_domains
from xrl_rules.envs.mapf.scenes import Fault, Scene, find_scene, small_maps, ticks_of
from xrl_rules.envs.mapf.sensors import CENTRE, HEADING, MOVES, ROUTE, Sensing, cell
from xrl_rules.errors import UnsupportedError
from xrl_rules.exporters.equations import any_of
from xrl_rules.exporters.unrolling import Unrolling
from xrl_rules.ir import conditions as c
from xrl_rules.ir.claims import reached_atoms, violation
from xrl_rules.ir.conditions import Test
from xrl_rules.ir.given import Given
from xrl_rules.ir.nodes import Act, If, When
from xrl_rules.ir.policy import Policy, Property
from xrl_rules.language.printer import Printer
from xrl_rules.lowering.timed import lower_timed
from xrl_rules.verify.relaxation import Relaxation
from xrl_rules.verify.results import Result, Results, Undecided, Verdict
from xrl_rules.verify.solver import Model, Solver

OFFSETS = [(down, right) for down in range(-2, 3) for right in range(-2, 3) if 0 < abs(down) + abs(right) <= 2]
MARGIN = 12  # rows and columns around the first agent on a map that follows a solver's model
ASSUMPTIONS = ("every agent runs this policy, in the game's steps and with its sensors", "distances are below 2^24")
CLAIMS = {
    "no_obstacle": "no agent asks for an obstacle or the outside",
    "no_collision": "no two agents ask for one cell or a swap, and none enters a cell on which another stays",
}


def verify_mapf(policy: Policy, timeout: float) -> Results:
    """The world's two properties, then the policy's assumptions, which are to be proved here, then its properties."""
    require_domains(policy)
    prover, printer = _Prover(policy, timeout), Printer(policy)
    results = [
        prover.result(
            "no_obstacle",
            CLAIMS["no_obstacle"],
            None,
            [None],
            lambda a, _: a.bumps(),
            lambda: lambda s: s.outcome.bumps,
        ),
        prover.result(
            "no_collision",
            CLAIMS["no_collision"],
            None,
            OFFSETS,
            lambda a, b: a.collides(b),
            lambda: lambda s: s.outcome.conflicts,
        ),
    ]
    for claim in [*(Property(None, "always", test) for test in policy.spec.assumptions), *policy.spec.properties]:
        text = printer.claim(claim)
        if any(isinstance(atom, c.Past | c.Happened) for atom in reached_atoms(policy, [violation(claim)])):
            raise UnsupportedError(
                f"{text}: in the mapf world a property is about one tick; verify this one without a world"
            )
        if claim.mode == "eventually":
            results.append(prover.arrival(claim.name or text, text, claim))
        else:
            test = violation(claim)
            results.append(prover.result(claim.name or text, text, test, [None], None, partial(prover.holding, test)))
    return Results(results)


class _Prover:
    def __init__(self, policy: Policy, timeout: float) -> None:
        self.policy, self.timeout = policy, timeout

    def result(
        self,
        name: str,
        claim: str,
        test: Test | None,
        offsets: list[Any],
        goal: Callable[..., str] | None,
        fault: Callable[[], Fault],
    ) -> Result:
        result, deadline = Result(name, claim, Verdict.PROVED, ASSUMPTIONS), time.monotonic() + self.timeout
        try:
            found = (self._possible(test, offset, goal, deadline) for offset in offsets)
            if (first := next(filter(None, found), None)) is None:
                return result
            candidates = chain(first, small_maps((2, 4, 8)), chain.from_iterable(filter(None, found)))
            scene = find_scene(BoundPolicy(self.policy), candidates, fault)
        except (Undecided, UnsupportedError) as error:
            return replace(result, verdict=Verdict.UNKNOWN, reason=str(error))
        if scene is None:
            return replace(
                result, verdict=Verdict.UNKNOWN, reason="the solver sees a fault, but no map was found that shows it"
            )
        return self._refuted(result, scene)

    def _refuted(self, result: Result, scene: Scene, reason: str = "") -> Result:
        return replace(
            result, verdict=Verdict.REFUTED, counterexample=ticks_of(self.policy, scene), scene=scene, reason=reason
        )

    def _possible(
        self, test: Test | None, offset: Cell | None, goal: Callable[..., str] | None, deadline: float
    ) -> list[Instances]:
        """Maps that follow the solver's idea of a fault; none, if there can be no fault."""
        timed = lower_timed(self.policy, [test] if test else [])
        patch = Patch(Relaxation(timed.tick.features))
        agents, ticks = [Agent(patch, place) for place in ((0, 0), offset) if place], []
        for agent in agents:
            ticks.append(Unrolling(timed, patch.equations, anywhere=True).extend())
            agent.runs(self.policy, ticks[-1])
        wanted = goal(agents[0], agents[-1]) if goal else ticks[0].results[0]
        solver = Solver(patch.equations, deadline)
        if (model := solver.model([wanted], again=True)) is None:
            return []
        near = [f"(<= {agent.distance} {MARGIN - 2})" for agent in agents]
        empty = [f"(= {count} 0)" for place, count in patch.standing.items() if place not in ((0, 0), offset)]
        for wishes in ([*near, *empty], near):
            if simpler := solver.model([wanted, *wishes], again=True):
                return [_following(simpler, patch, agents)]
        return [_following(model, patch, agents)]

    def holding(self, test: Test) -> Fault:
        """Who meets the test in a step. For each action, a policy tells that by choosing between two of its own."""
        policy = self.policy
        if any(isinstance(atom, c.IsAllowed) for atom in reached_atoms(policy, [test])):
            raise UnsupportedError("the simulator cannot follow a property that tests what is allowed")
        numbers = [action_number(label) for label in policy.actions]
        others = [number for number in range(len(MOVES)) if number not in numbers]
        whole, numbers = replace(policy, actions=(*policy.actions, *others), forbids=()), numbers + others
        tests = (Given(whole).test(test, numbers.index(number), True) for number in range(len(MOVES)))
        tellers = [BoundPolicy(replace(whole, root=If((When(given, Act(0)),), Act(1)))) for given in tests]

        def fault(step: Step) -> Any:
            rows = [teller.probabilities(step.observations)[:, numbers[0]] > 0 for teller in tellers]
            return np.choose(step.actions.ravel(), rows).reshape(step.actions.shape)

        return fault

    def arrival(self, name: str, text: str, claim: Property) -> Result:
        """For one agent alone, on any map where its goal can be reached."""
        assumptions = (*ASSUMPTIONS, "for eventually: one agent alone, whose goal can be reached")
        result, actor = Result(name, text, Verdict.PROVED, assumptions), BoundPolicy(self.policy)
        measure = [(factor, ref and column(ref.name)) for factor, ref in claim.measure.parts] if claim.measure else []
        if measure and measure != [(1.0, HEADING + CENTRE)]:
            raise UnsupportedError(f"{text}: in the mapf world the measure is distance")
        try:
            if self._always_nears(claim):
                return result
        except Undecided as error:
            return replace(result, verdict=Verdict.UNKNOWN, reason=str(error))
        kinds = product((True, False), repeat=2) if actor.sensing < Sensing.TRAIL else ()  # visits never repeat
        for certain, moving in kinds:  # the most telling loop first
            loops = partial(_Loops, actor, self.holding(claim.test), certain, moving)
            if scene := find_scene(actor, small_maps([1]), loops):
                luck = "" if certain else ", but only with unlucky draws each time"
                return self._refuted(
                    result, scene, f"the last tick finds the agent as it was before, so this can repeat for ever{luck}"
                )
        return replace(
            result, verdict=Verdict.BOUNDED, reason="no loop was found on small maps, and no measure always falls"
        )

    def _always_nears(self, claim: Property) -> bool:
        """Until the claim holds, each move is free and shortens the way: as the crow flies, or by the route."""
        timed = lower_timed(self.policy, [claim.test])
        for along_route in (False, True):
            patch = Patch(Relaxation(timed.tick.features))
            agent, tick = Agent(patch, (0, 0)), Unrolling(timed, patch.equations, anywhere=True).extend()
            agent.runs(self.policy, tick)
            nearer = [
                f"(> {agent.sensed(ROUTE + at if along_route else HEADING + cell(*move))} 0.0)"
                for at, move in enumerate(MOVES[1:])
            ]
            nears = any_of(f"(and {agent.enters(move)} {test})" for move, test in zip(MOVES[1:], nearer, strict=True))
            patch.hold(*(f"(= {count} 0)" for place, count in patch.standing.items() if place != (0, 0)))
            patch.hold(*[f"(or (= {agent.distance} 0) {' '.join(nearer)})"] * along_route)
            if not Solver(patch.equations, time.monotonic() + self.timeout).model(
                [f"(not {tick.results[0]})", f"(not {nears})"]
            ):
                return True
        return False


class _Loops:
    """An agent that has never met its aim has an observation again, and so is in the same place."""

    def __init__(self, actor: BoundPolicy, met: Fault, certain: bool, moving: bool) -> None:
        self.actor, self.met, self.certain, self.moving = actor, met, certain, moving
        self.last: dict[int, int] = {}  # when each instance first had its latest observation
        self.seen: dict[tuple[int, bytes], int] = {}
        self.done: set[int] = set()
        self.drew: dict[int, int] = {}  # when each instance last left something to chance

    def __call__(self, step: Step) -> Any:
        looped, sure = [], self.actor.probabilities(step.observations).max(axis=1) == 1
        self.done.update(step.active[self.met(step)[:, 0]].tolist())
        for at, row, is_sure in zip(step.active.tolist(), step.observations, sure, strict=True):
            first = self.seen.setdefault((at, row.tobytes()), step.time)
            dull = (self.certain and self.drew.get(at, -1) >= first) or (self.moving and self.last.get(at) == first)
            looped.append(first < step.time and at not in self.done and not dull)
            self.last[at] = first
            self.drew[at] = self.drew.get(at, -1) if is_sure else step.time
        return np.array(looped)[:, None]


def _following(model: Model, patch: Patch, agents: list[Agent]) -> Instances:
    """The model's walls and agents, many times over: with its goals first, and then with others."""
    random, side = np.random.default_rng(0), 2 * MARGIN + 1
    walls = np.zeros((side, side), bool)
    for place, symbol in patch.walls.items():
        walls[moved(place, (MARGIN, MARGIN))] = model.holds(symbol)
    distances = {place: model.number(symbol) - 1 for place, symbol in patch.standing.items() if model.number(symbol)}
    known = {agent.place: moved(agent.place, (model.number(agent.down), model.number(agent.right))) for agent in agents}
    places, free, goals = np.array(list(distances)), np.argwhere(~walls) - MARGIN, []
    for attempt in range(300):
        chosen: list[Cell] = []
        for place, distance in distances.items():
            misfit = np.abs(np.abs(free - place).sum(axis=1) - distance) + random.random(len(free)) * (
                1 if attempt < 150 else 9
            )
            ranked = [known[place]] * (place in known and attempt < 30) + list(
                map(tuple, free[np.argsort(misfit)[: len(places)]].tolist())
            )
            chosen.append(
                next(
                    goal
                    for goal in ranked
                    if goal not in chosen and max(map(abs, goal)) <= MARGIN and not walls[moved(goal, (MARGIN, MARGIN))]
                )
            )
        goals.append(chosen)
    starts = np.repeat(places[None], len(goals), axis=0)
    return Instances(
        np.repeat(walls[None], len(goals), axis=0),
        (starts + MARGIN).astype(np.int32),
        (np.array(goals) + MARGIN).astype(np.int32),
    )
