"""What an agent can sense, as constraints on a patch of an arbitrary map with arbitrary other agents.

The patch admits every real situation, and more: the sizes of the heading's components, other agents' goals, visits
and routes are only loosely tied to each other. So what cannot happen here cannot happen on any map.
"""

from xrl_rules.envs.mapf import sensors
from xrl_rules.envs.mapf.binding import action_number, feature_column
from xrl_rules.envs.mapf.sensors import (
    AGENT,
    BLOCKED,
    CLAIMED,
    GOAL,
    HEADING,
    MOVES,
    OFFSETS,
    ROUTE,
    SENSORS,
    VISITS,
    WINDOW_CELLS,
)
from xrl_rules.errors import InputError
from xrl_rules.ir.policy import Policy
from xrl_rules.language.printer import domain_text
from xrl_rules.smt.encoding import Encoding
from xrl_rules.smt.terms import all_of, any_of, apply, equal, if_then_else, implies, integer, negation
from xrl_rules.smt.unrolling import TickTerms

Cell = tuple[int, int]
"""A row and a column, counted from the first agent."""

ORIGIN: Cell = (0, 0)
LARGEST = 2**24  # up to here the observation's float32 holds every whole number


def require_domains(policy: Policy) -> None:
    """Raise `InputError` if a map can give one of the policy's features a value outside its declared domain."""
    for feature in policy.features:
        sensor = SENSORS[feature_column(feature.name)]
        fits = feature.least <= sensor.least and feature.most >= min(sensor.most, LARGEST)
        if not fits or feature.members or (feature.whole and not sensor.whole):
            raise InputError(
                f"'{feature.name}' is declared {domain_text(feature)}, but a map can give any {domain_text(sensor)}"
            )


def moved(cell: Cell, move: Cell) -> Cell:
    """The cell that lies so many rows and columns from this one."""
    return cell[0] + move[0], cell[1] + move[1]


class Patch:
    """A part of any map, as symbols of an encoding. A cell is declared when it is first mentioned.

    `walls` says for each cell whether it is a wall. `standing` is 0 for a cell without an agent, and otherwise 1 more
    than that agent's distance from its goal.
    """

    def __init__(self, encoding: Encoding) -> None:
        self.encoding = encoding
        self.walls: dict[Cell, str] = {}
        self.standing: dict[Cell, str] = {}

    def require(self, *facts: str) -> None:
        """Assert that all the facts hold."""
        self.encoding.require(all_of(facts))

    def new_count(self) -> str:
        """A new symbol for any whole number that a sensor can give."""
        symbol = self.encoding.unknown("Int")
        self.require(apply("<=", 0, symbol, LARGEST))
        return symbol

    def wall(self, cell: Cell) -> str:
        """The symbol that says whether the cell is a wall."""
        if cell not in self.walls:
            self.walls[cell] = self.encoding.unknown("Bool")
            self.standing[cell] = self.new_count()
            self.require(implies(self.walls[cell], equal(self.standing[cell], 0)))
        return self.walls[cell]

    def agent(self, cell: Cell) -> str:
        """The symbol for who stands on the cell, as in `standing`."""
        self.wall(cell)
        return self.standing[cell]

    def empty_except(self, cells: list[Cell]) -> str:
        """The term that says that no agent stands on any other of the cells that are declared so far."""
        return all_of(equal(count, 0) for cell, count in self.standing.items() if cell not in cells)


class Agent:
    """One agent on a patch. Its goal lies `down` rows and `right` columns away."""

    def __init__(self, patch: Patch, place: Cell) -> None:
        self.patch = patch
        self.place = place
        self.down = patch.encoding.unknown("Int")
        self.right = patch.encoding.unknown("Int")
        self.distance = apply("+", apply("abs", self.down), apply("abs", self.right))
        patch.require(equal(patch.agent(place), apply("+", self.distance, 1)))
        self._sensed: dict[int, str] = {}

    def sensed(self, at: int) -> str:
        """The term, of the sort Real, for this column of the agent's observation."""
        if at not in self._sensed:
            if at < sensors.FEATURE_COUNT:
                self._sensed[at] = self._in_window(at)
            elif VISITS <= at < ROUTE + len(MOVES[1:]):
                self._sensed[at] = self._trail_or_route(at)
            else:  # another sensor's constraints would make false proofs
                raise NotImplementedError(f"nothing is stated about the sensor in column {at}")
        return self._sensed[at]

    def follow(self, policy: Policy, tick: TickTerms) -> None:
        """Make the agent take a tick of the policy, on what it senses.

        Afterwards `asks` says for each of the game's actions whether the agent takes it, and `meets_condition`
        whether the tick's watched condition holds.
        """
        for at, (symbol, missing) in tick.inputs.items():
            sensed = self.sensed(feature_column(policy.features[at].name))
            self.patch.require(equal(self.patch.encoding.as_real(at, symbol), sensed), negation(missing))
        self.meets_condition = all_of(tick.results)
        numbers = [action_number(label) for label in policy.actions]
        self.asks = [
            any_of(equal(tick.action, action) for action, number in enumerate(numbers) if number == move)
            for move in range(len(MOVES))
        ]

    def bumps(self) -> str:
        """The term that says that the agent asks for a wall."""
        walls = [self.patch.wall(moved(self.place, move)) for move in MOVES]
        return any_of(all_of([asks, wall]) for asks, wall in zip(self.asks, walls, strict=True))

    def enters(self, cell: Cell) -> str:
        """The term that says that the agent asks for this cell, and that it is a neighbour without a wall."""
        moves = [number for number, move in enumerate(MOVES) if number and moved(self.place, move) == cell]
        return any_of(all_of([self.asks[number], negation(self.patch.wall(cell))]) for number in moves)

    def collides(self, other: "Agent") -> str:
        """Both ask for one cell, or this one asks for the other's cell while that stays or comes the other way."""
        other_leaves = any_of(other.enters(cell) for cell in other.neighbours() if cell != self.place)
        share_a_cell = [all_of([self.enters(cell), other.enters(cell)]) for cell in self.neighbours()]
        return any_of([*share_a_cell, all_of([self.enters(other.place), negation(other_leaves)])])

    def neighbours(self) -> list[Cell]:
        """The four cells around the agent."""
        return [moved(self.place, move) for move in MOVES[1:]]

    def _in_window(self, at: int) -> str:
        patch = self.patch
        offset = OFFSETS[at % WINDOW_CELLS]
        channel = at - at % WINDOW_CELLS
        cell = moved(self.place, offset)
        wall = patch.wall(cell)
        other = "0" if offset == ORIGIN else patch.agent(cell)
        is_goal = all_of([equal(self.down, integer(offset[0])), equal(self.right, integer(offset[1]))])
        patch.require(implies(is_goal, negation(wall)))
        if channel == HEADING and offset in MOVES[1:]:
            return self._heading(offset, other)
        if channel == CLAIMED:
            owner = patch.new_count()
            patch.require(implies(wall, equal(owner, 0)))
            return apply("to_real", if_then_else(is_goal, self.distance, owner))
        terms = {
            HEADING: self.distance if offset == ORIGIN else "0",
            GOAL: if_then_else(is_goal, 1, 0),
            BLOCKED: if_then_else(any_of([wall, apply(">", other, 0)]), 1, 0),
            AGENT: other,
        }
        return apply("to_real", terms[channel])

    def _heading(self, move: Cell, other: str) -> str:
        """The part of the unit vector to the goal that points along a move. It is 0 if another agent stands there."""
        rows, columns = move
        ahead = apply("+", apply("*", integer(rows), self.down), apply("*", integer(columns), self.right))
        across = apply("abs", self.right if rows else self.down)
        size = self.patch.encoding.unknown("Real")
        bounds = [  # on the diagonal the size is 0.707
            implies(apply(">=", ahead, across), apply(">", size, "0.7")),
            implies(apply("<=", ahead, across), apply("<", size, "0.71")),
            implies(equal(across, 0), equal(size, "1.0")),
        ]
        is_ahead = apply(">", ahead, 0)
        self.patch.require(apply("<", "0.0", size), apply("<=", size, "1.0"), implies(is_ahead, all_of(bounds)))
        return if_then_else(all_of([is_ahead, equal(other, 0)]), size, "0.0")

    def _trail_or_route(self, at: int) -> str:
        patch = self.patch
        value = patch.new_count()
        wall = patch.wall(self.neighbours()[(at - VISITS) % 4])
        patch.require(implies(wall, equal(value, 0)))
        if at >= ROUTE:
            patch.require(apply("<=", value, 1), implies(equal(self.distance, 0), equal(value, 0)))
        return apply("to_real", value)
