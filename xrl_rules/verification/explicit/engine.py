"""Questions about the runs of a policy, answered on the graph of all its states."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np

from xrl_rules.analysis.size import count_text
from xrl_rules.analysis.state import needs_memory
from xrl_rules.analysis.temporal import watched_for
from xrl_rules.analysis.usage import FreeVariables, reachable_atoms
from xrl_rules.errors import Undecided
from xrl_rules.ir.conditions import Condition, Linear, all_of
from xrl_rules.ir.floats import INT_MAX
from xrl_rules.ir.policy import Policy, Property
from xrl_rules.ir.world import WorldDescription
from xrl_rules.lowering.stateful import LEAVES_RANGE, lower_stateful
from xrl_rules.lowering.system import TransitionSystem
from xrl_rules.verification.chances.chance import Chance
from xrl_rules.verification.chances.reachability import Question, chance_of_reaching
from xrl_rules.verification.counterexamples.replay import Replayer, Run
from xrl_rules.verification.counterexamples.ticks import CounterexampleTick, inputs_text
from xrl_rules.verification.explicit import paths
from xrl_rules.verification.explicit.expansion import CHANCE, DENOMINATOR, NUMERATOR
from xrl_rules.verification.explicit.exploration import MAX_WATCHED, Exploration, Graph
from xrl_rules.verification.explicit.graphs import ENDLESS
from xrl_rules.verification.explicit.options import has_few_values
from xrl_rules.verification.results import Vacuous
from xrl_rules.verification.worlds.base import (
    Counterexample,
    Limits,
    late,
    looping,
    missed,
    no_first_tick,
    shown_features,
)

SMALLEST_CHANCE = 1e-280
LONGEST_SHRUNK = 30  # ticks; shrinking takes time in the square of a run's length
LONGEST_WAIT_SHOWN = 1000  # ticks; a longer wait is shown as a loop, if it has one
LONGEST_RUN_SHOWN = 100_000  # ticks, which take about ten seconds to replay and to put into words

_TOO_LONG = Counterexample([], f"the run that breaks it has over {LONGEST_RUN_SHOWN:,} ticks, and is not shown")


class ExplicitEngine:
    """Searches the runs that meet the policy's assumptions, in a world or in none.

    The conditions that it is `expecting` to be asked about share one graph, but for those that would make it larger.
    With `has_chances`, that graph serves for chances too. Each method raises `Undecided` if it has no answer within its
    limits, and keeps what it has found for the next call.
    """

    def __init__(
        self, policy: Policy, world: WorldDescription | None, expecting: Iterable[Condition], has_chances: bool
    ) -> None:
        self._policy = policy
        self._world = world
        self._has_chances = has_chances
        wanted = [LEAVES_RANGE, *expecting] if world else expecting
        self._shared_conditions = [test for test in dict.fromkeys(wanted) if self._can_share(test)]
        del self._shared_conditions[MAX_WATCHED:]
        self._shared: Exploration | None = None
        self._latest: dict[Condition, Exploration] = {}

    def can_hold(self, condition: Condition, limits: Limits) -> bool:
        """Whether the condition holds in some tick of some run."""
        exploration, number = self._watching(condition)
        return _first_edge_where(exploration, number, limits) is not None

    def find_tick(self, condition: Condition, limits: Limits) -> Counterexample | None:
        """A shortest run in whose last tick the condition holds, or None if there is none."""
        exploration, number = self._watching(condition)
        edge = _first_edge_where(exploration, number, limits)
        if edge is None:
            return None
        edges = paths.path_through(exploration.graph(), edge)
        if len(edges) > LONGEST_RUN_SHOWN:
            return _TOO_LONG
        run = exploration.run_along(edges)
        replayer = Replayer(self._policy, exploration.system)
        _require_replay(number in replayer.true_conditions(run))
        if len(run) <= LONGEST_SHRUNK:
            run = replayer.shrink(run, {number})
        return Counterexample(replayer.describe(run, shown_features(self._policy, self._world, condition)))

    def find_run(self, claim: Property, limits: Limits) -> Counterexample | None:
        """A run that breaks an `eventually`, an `eventually always` or a `whenever`, or None if there is none."""
        if claim.mode == "eventually always" and claim.within is not None:
            lapse = self.find_tick(watched_for(claim), limits)
            return missed(lapse.ticks, claim) if lapse and lapse.ticks else lapse
        exploration, number = self._watching(watched_for(claim))
        try:
            _explore(exploration, limits)
        except Undecided:
            if found := self._find_run_so_far(claim, exploration, number):
                return found
            raise
        return self._find_run_so_far(claim, exploration, number)

    def require_endless_run(self, limits: Limits) -> None:
        """Raise `Vacuous` if the assumptions end every run."""
        exploration = self._shared_exploration()
        _explore(exploration, limits)
        graph = exploration.graph()
        if not _has_dead_end(graph):
            return
        longest = int(paths.longest_paths(graph, paths.every_edge(graph))[0])
        if longest == 0:
            raise no_first_tick(self._world)
        if longest != ENDLESS:
            raise Vacuous(f"the assumptions end every run: none meets them for {count_text(longest + 1, 'tick')}")

    def chance(self, claim: Property, limits: Limits) -> Chance:
        """The chance that a property speaks of, for the start and the inputs that are worst for its claim."""
        assert claim.chance is not None
        bound = claim.chance
        deadline = time.monotonic() + limits.timeout
        exploration, number = self._watching(watched_for(claim))
        _explore(exploration, limits)
        graph = exploration.graph()
        self._require_chances_exist(exploration, graph, limits)

        def as_claimed(low: Fraction, high: Fraction) -> Chance:
            """An `always` or a `never` holds unless its violation is reached."""
            return Chance(low, high) if claim.mode == "eventually" else Chance(1 - high, 1 - low)

        question = Question(
            is_goal=graph.holds(number),
            maximise=bound.is_upper == (claim.mode == "eventually"),
            within=claim.within,
            most_draws=1 + len(self._world.distributions if self._world else ()),
            is_decided=lambda low, high: as_claimed(low, high).meets(bound) is not None,
        )
        answer = chance_of_reaching(graph, question, partial(_fractions, exploration.system), deadline)
        has_choices = len(graph.first_edge) - 1 > graph.state_count
        worst_start = self._start_text(exploration, answer.first_edge)
        return replace(as_claimed(answer.low, answer.high), has_choices=has_choices, worst_start=worst_start)

    def _can_share(self, condition: Condition) -> bool:
        """Whether the condition adds no memory to the states, and has no sum that may need many values of an input."""
        policy = self._policy
        has_sum = any(isinstance(atom, Linear) for atom in reachable_atoms(policy, [condition]))
        inputs = FreeVariables(policy, [condition]).features - (self._world.determined if self._world else set())
        has_wide_input = any(feature.name in inputs and not has_few_values(feature) for feature in policy.features)
        return not (has_sum and has_wide_input) and not needs_memory(policy, condition)

    def _watching(self, condition: Condition) -> tuple[Exploration, int]:
        """A search that watches the condition, and the condition's number there."""
        if condition in self._shared_conditions:
            return self._shared_exploration(), self._shared_conditions.index(condition)
        if condition not in self._latest:
            self._latest = {}  # so that two large graphs need not fit in memory together
            self._latest[condition] = self._new_exploration([condition])
        return self._latest[condition], 0

    def _shared_exploration(self) -> Exploration:
        self._shared = self._shared or self._new_exploration(self._shared_conditions)
        return self._shared

    def _new_exploration(self, watched: list[Condition]) -> Exploration:
        system = lower_stateful(self._policy, watched, all_of(self._policy.spec.assumptions), world=self._world)
        recorded = (CHANCE,) if self._has_chances else ()
        return Exploration(system, recorded, inputs_first=self._has_chances)

    def _find_run_so_far(self, claim: Property, exploration: Exploration, number: int) -> Counterexample | None:
        """A counterexample in the graph as far as it is known."""
        graph = exploration.graph()
        is_unmet = graph.holds(number)
        if claim.within is not None:
            longest = paths.longest_paths(graph, is_unmet)
            if longest.max(initial=0) <= claim.within:
                return None
            if claim.within < LONGEST_WAIT_SHOWN or longest.max() != ENDLESS:
                # A wait is cut off where it is too long to show, as it may be far longer.
                edges = paths.path_ending_with(graph, is_unmet, longest, min(claim.within, LONGEST_RUN_SHOWN) + 1)
                if len(edges) > LONGEST_RUN_SHOWN:
                    return _TOO_LONG
                return late(self._describe(claim, exploration, edges, number, is_unmet), claim.within)
        usable = paths.every_edge(graph) if claim.mode == "eventually always" else is_unmet
        lasso = paths.find_lasso(graph, usable, recurring=is_unmet)
        if lasso is None:
            return None
        if len(lasso.edges) > LONGEST_RUN_SHOWN:
            return _TOO_LONG
        ticks = self._describe(claim, exploration, lasso.edges, number, is_unmet, lasso.loop_start)
        return looping(ticks, lasso.loop_start)

    def _describe(
        self,
        claim: Property,
        exploration: Exploration,
        edges: list[int],
        number: int,
        is_unmet: paths.Mask,
        loop_start: int | None = None,
    ) -> list[CounterexampleTick]:
        """The ticks along a path, once the runner has shown them to do what the graph says."""
        run = exploration.run_along(edges)
        replayer = Replayer(self._policy, exploration.system)
        states = [exploration.system.initial_state]
        for edge, tick, replayed in zip(edges, run, replayer.replay(run), strict=True):
            state, meets_assumptions, true_conditions = replayed.transition
            _require_replay(meets_assumptions and tick.action in replayed.result.chances)
            _require_replay((number in true_conditions) == is_unmet[edge])
            states.append({slot: state[slot] for slot in exploration.variables})
        if loop_start is not None:
            _require_replay(states[-1].items() <= states[loop_start].items())
        return replayer.describe(run, shown_features(self._policy, self._world, watched_for(claim)))

    def _require_chances_exist(self, exploration: Exploration, graph: Graph, limits: Limits) -> None:
        """Raise `Undecided` unless every run goes on for ever, with draws that follow their weights."""
        if self._world and self.can_hold(LEAVES_RANGE, limits):
            raise Undecided("a value can leave its range, and the world says nothing of what follows")
        if exploration.draws_are_biased:
            raise Undecided(
                "there is no chance to speak of: a start or an assumption rules out some draws and not others, "
                "or a task answers after a random value has been sensed"
            )
        if _has_dead_end(graph):
            self.require_endless_run(limits)
            raise Undecided("there is no chance to speak of: the assumptions end some runs")
        if not graph.recorded.min() > SMALLEST_CHANCE:
            raise Undecided("the draws of one tick have a chance that is too small for a float")

    def _start_text(self, exploration: Exploration, edge: int) -> str:
        """The world's states in the tick of an edge from state 0. It is empty if that state has only one choice."""
        if self._world is None or exploration.graph().first_choice[1] == 1:
            return ""
        run: Run = exploration.run_along([edge])
        (tick,) = Replayer(self._policy, exploration.system).describe(run, set())
        names = self._world.shown or [state.name for state in self._world.states]
        start = {name: tick.inputs[name] for name in names}
        return inputs_text(start, tuple(start)) if start else ""


def _explore(exploration: Exploration, limits: Limits, until: Callable[[], bool] = lambda: False) -> None:
    exploration.finish(time.monotonic() + limits.timeout, limits.moves, until)


def _first_edge_where(exploration: Exploration, condition: int, limits: Limits) -> int | None:
    _explore(exploration, limits, until=lambda: exploration.first_edge_where(condition) is not None)
    return exploration.first_edge_where(condition)


def _fractions(system: TransitionSystem) -> list[Fraction] | None:
    """The exact chance of each edge, from a second search. It is None if floats are too narrow to hold them."""
    exploration = Exploration(system, (NUMERATOR, DENOMINATOR), inputs_first=True)
    exploration.finish(deadline=math.inf)
    recorded = exploration.graph().recorded
    if recorded.max() > INT_MAX:
        return None
    return [Fraction(int(numerator), int(denominator)) for numerator, denominator in recorded.tolist()]


def _has_dead_end(graph: Graph) -> bool:
    return bool(np.any(graph.first_choice[1:] == graph.first_choice[:-1]))


def _require_replay(is_as_expected: bool) -> None:
    if not is_as_expected:
        raise Undecided("the search's counterexample did not replay")
