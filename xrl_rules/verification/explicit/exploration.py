"""A breadth-first search of all the states that a transition system can reach, and the graph that it gives."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.errors import TooLarge, Undecided
from xrl_rules.language.printer import domain_text
from xrl_rules.lowering.program import NOWHERE
from xrl_rules.lowering.system import TransitionSystem
from xrl_rules.verification.counterexamples.replay import Run, TickInputs
from xrl_rules.verification.explicit.expansion import Edges, Stack, expand
from xrl_rules.verification.explicit.machine import MAX_PICKS, build_machine, new_stack
from xrl_rules.verification.explicit.options import MAX_OPTIONS, fewest_starts, slots_read
from xrl_rules.verification.explicit.states import empty_set, with_larger_table

MAX_STATES = 12_000_000
MAX_EDGES = 60_000_000
MAX_WATCHED = 32  # a label has a bit for each
FEWEST_MOVES = 1024  # between two looks at the limits; a search starts with these, and doubles them
MOST_MOVES = 2**18
GROWTH = 64

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Graph:
    """States, numbered in the order in which they were found, with one edge for each tick that can happen in a state.

    State 0 is that before the first tick. A state's edges are grouped into *choices*: those of a choice have the same
    inputs and differ in their draws.

    Attributes:
        first_choice: The first choice of each state, followed by the number of choices.
        first_edge: The first edge of each choice, followed by the number of edges.
        targets: The state after each edge.
        labels: For each edge, a bit for each watched condition, which is set if it holds.
        recorded: For each edge, the values of the recorded slots. An input that the tick never read is infinite.
    """

    first_choice: NDArray[np.int32]
    first_edge: NDArray[np.int32]
    targets: NDArray[np.int32]
    labels: NDArray[np.uint32]
    recorded: NDArray[np.float64]

    @property
    def state_count(self) -> int:
        return len(self.first_choice) - 1

    @cached_property
    def first_edge_of_state(self) -> NDArray[np.int32]:
        """The first edge of each state, followed by the number of edges."""
        return self.first_edge[self.first_choice]

    def sources(self, edges: Any) -> Any:
        """The state that an edge leaves, or those that an array of edges leave."""
        return np.searchsorted(self.first_edge_of_state, np.asarray(edges, np.int32), side="right") - 1

    def holds(self, condition: int) -> NDArray[np.bool_]:
        """For each edge, whether the watched condition with this number holds in its tick."""
        return (self.labels & np.uint32(1 << condition)).astype(np.bool_)


class Exploration:
    """The search of one system, which can be taken further bit by bit. Raises `TooLarge` if that plainly cannot end.

    The graph keeps the values of the `recorded` slots with each edge; `expansion.CHANCE` stands for its
    chance. With `inputs_first`, the inputs of a tick are picked without regard to its draws, as a chance requires.

    >>> import xrl_rules as xrl
    >>> from xrl_rules.lowering.stateful import lower_stateful
    >>> policy = xrl.parse("if last_action == left { right } else { choose left, right }")
    >>> exploration = Exploration(lower_stateful(policy))
    >>> exploration.finish(deadline=time.monotonic() + 60)
    >>> exploration.graph().targets.tolist()
    [1, 2, 2, 1, 2]
    """

    def __init__(self, system: TransitionSystem, recorded: Sequence[int] = (), *, inputs_first: bool = False) -> None:
        assert len(system.results) <= MAX_WATCHED
        self.system = system
        self.is_complete = False
        self.moves = 0
        read = slots_read(*system.programs)  # a variable that nothing reads makes no difference to a state
        self.variables = [slot for slot in system.initial_state if slot in read]
        for slot in self.variables:
            if not system.slots[slot].whole:
                raise TooLarge(f"the variable {system.slots[slot].name} is a float")
        if (starts := fewest_starts(system)) > MAX_STATES:
            raise TooLarge(f"there are {starts:,} states at the start, and the limit is {MAX_STATES:,}")
        self._machine = build_machine(system, recorded, inputs_first)
        self._stack = new_stack(self._machine)
        self._cursor = self._stack.cursor[0]
        self._states = empty_set([(slot, system.slots[slot]) for slot in self.variables])
        self._edges = Edges(
            first_choice=np.zeros(1, np.int32),
            first_edge=np.zeros(1, np.int32),
            targets=np.zeros(0, np.int32),
            labels=np.zeros(0, np.uint32),
            recorded=np.zeros((0, len(recorded))),
        )
        self._first_edge_with: dict[int, int] = {}

    @property
    def draws_are_biased(self) -> bool:
        """Whether an assumption rules out some draws and not others, or something is picked in view of a draw."""
        return bool(self._cursor["draws_are_biased"])

    def first_edge_where(self, condition: int) -> int | None:
        """The first edge so far in whose tick a watched condition holds. No other is nearer to the start."""
        return self._first_edge_with.get(condition)

    def finish(self, deadline: float, most_moves: float = math.inf, until: Callable[[], bool] = lambda: False) -> None:
        """Find every state, or stop as soon as `until` gives True.

        Raises `TooLarge` past a limit on the size. Raises `Undecided` once `time.monotonic()` has passed the deadline,
        or the search has made so many moves in all.
        """
        is_spent = self.moves >= most_moves
        while not (self.is_complete or until()):
            if is_spent:
                self._check_limits()
                raise Undecided(f"the search ran out of time after {self._cursor['states']:,} states")
            self._advance()
            is_spent = self.moves >= most_moves or time.monotonic() > deadline

    def _advance(self) -> None:
        self._check_limits()
        moves = min(max(self.moves, FEWEST_MOVES), MOST_MOVES)
        self._make_room(moves)
        old_edges = int(self._cursor["edges"])
        self.is_complete = expand(self._machine, self._stack, self._states, self._edges, moves, np.iinfo(np.int64).max)
        self.moves += moves
        _log.debug("%s states found, %s searched", f"{self._cursor['states']:,}", f"{self._cursor['source'] + 1:,}")

        labels = self._edges.labels[old_edges : self._cursor["edges"]]
        seen = int(np.bitwise_or.reduce(labels))
        for condition in range(len(self.system.results)):
            if seen >> condition & 1 and condition not in self._first_edge_with:
                self._first_edge_with[condition] = old_edges + int(np.argmax(labels >> condition & 1))

    def graph(self) -> Graph:
        """The graph so far, in which the states that are still to be searched have no edges.

        It shares the search's arrays, and is good only until the search is advanced.
        """
        source, states, choices, edges = (int(self._cursor[name]) for name in ("source", "states", "choices", "edges"))
        found = self._edges
        found.first_choice[source + 1 : states + 1] = choices
        found.first_edge[choices] = edges
        return Graph(
            first_choice=found.first_choice[: states + 1],
            first_edge=found.first_edge[: choices + 1],
            targets=found.targets[:edges],
            labels=found.labels[:edges],
            recorded=found.recorded[:edges],
        )

    def run_along(self, edges: Sequence[int] | NDArray[Any]) -> Run:
        """What has to happen in each tick for a run to take these edges. The step of each is taken again to tell."""
        graph = self.graph()
        stack = new_stack(self._machine)
        cursor = stack.cursor[0]
        run = []
        for edge, source in zip(edges, graph.sources(edges), strict=True):
            cursor["source"] = source - 1
            cursor["states"] = graph.state_count
            cursor["choices"] = graph.first_choice[source]
            cursor["edges"] = graph.first_edge_of_state[source]
            cursor["depth"] = 0
            expand(self._machine, stack, self._states, self._edges, self.moves, int(edge))
            run.append(self._picked(stack))
        return run

    def _picked(self, stack: Stack) -> TickInputs:
        """The picks on a stack. An input that was not picked has its value nearest to zero."""
        system = self.system
        depth = stack.cursor[0]["depth"]
        inputs = [feature.nearest_to_zero for feature in system.slots[: system.input_count]]
        tick = TickInputs(inputs, answers={}, writes={}, action=int(stack.frames[depth, system.action]))
        for slot, call, value in stack.picks[["slot", "call", "value"]][:depth].tolist():
            if slot == system.answer:
                tick.answers[call] = int(value)
            elif call != NOWHERE:
                tick.writes.setdefault(call, {})[slot] = value
            elif slot != system.action:
                tick.inputs[slot] = value
        return tick

    def _check_limits(self) -> None:
        cursor = self._cursor
        if cursor["depth"] == MAX_PICKS:
            raise TooLarge(f"one tick reads more than {MAX_PICKS:,} inputs and answers")
        if cursor["stuck_at"] != NOWHERE:
            feature = self.system.slots[cursor["stuck_at"]]
            raise TooLarge(f"{feature.name}, {domain_text(feature)}, can have more than {MAX_OPTIONS:,} values")
        if cursor["states"] > MAX_STATES:
            raise TooLarge(f"there are more than {MAX_STATES:,} states")
        if cursor["edges"] > MAX_EDGES:
            raise TooLarge(f"there are more than {MAX_EDGES:,} transitions between states")

    def _make_room(self, moves: int) -> None:
        states, choices, edges = (int(self._cursor[name]) for name in ("states", "choices", "edges"))
        found = self._edges
        words, first_choice = _with_rows([self._states.words, found.first_choice], states + moves + 2, MAX_STATES)
        (first_edge,) = _with_rows([found.first_edge], choices + moves + 1, MAX_EDGES)
        by_edge = _with_rows([found.targets, found.labels, found.recorded], edges + moves, MAX_EDGES)
        self._edges = Edges(first_choice, first_edge, *by_edge)
        self._states = with_larger_table(self._states._replace(words=words), states, states + moves + 1)


def _with_rows(arrays: Iterable[NDArray[Any]], count: int, limit: int) -> list[NDArray[Any]]:
    """The arrays, or longer copies, with at least `count` rows. A search stops soon after it has filled `limit` rows.

    New rows take no memory until they are used, so a copy has plenty of them.
    """
    rows = max(count, min(GROWTH * count, limit + 2 * MOST_MOVES + 2))
    result = []
    for array in arrays:
        larger = array
        if len(array) < count:
            larger = np.empty((rows, *array.shape[1:]), array.dtype)
            larger[: len(array)] = array
        result.append(larger)
    return result
