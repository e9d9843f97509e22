"""What an agent can sense, as constraints on a patch of an arbitrary map with arbitrary other agents.

The patch admits every real situation, and more: the sizes of the heading's components, other agents' goals, visits
and routes are only loosely tied to each other. So what cannot happen here cannot happen on any map.
"""

from xrl_rules.envs.mapf import sensors
from xrl_rules.envs.mapf.binding import action_number, column
from xrl_rules.envs.mapf.sensors import (
    AGENT,
    BLOCKED,
    CELLS,
    CLAIMED,
    GOAL,
    HEADING,
    MOVES,
    OFFSETS,
    ROUTE,
    SENSORS,
    VISITS,
)
from xrl_rules.errors import InputError
from xrl_rules.ir.policy import Policy
from xrl_rules.language.printer import domain_text
from xrl_rules.smt.encoding import Equations, all_of, any_of, integer
from xrl_rules.smt.unrolling import TickTerms

Cell = tuple[int, int]
LARGEST = 2**24  # up to here the observation's float32 holds every whole number


def require_domains(policy: Policy) -> None:
    """A range that the policy declares is not taken as given: the world must keep within it."""
    for feature in policy.features:
        sensor = SENSORS[column(feature.name)]
        fits = feature.least <= sensor.least and feature.most >= min(sensor.most, LARGEST)
        if not fits or feature.members or (feature.whole and not sensor.whole):
            raise InputError(
                f"'{feature.name}' is declared {domain_text(feature)}, but a map can give any {domain_text(sensor)}"
            )


def moved(cell: Cell, move: Cell) -> Cell:
    return cell[0] + move[0], cell[1] + move[1]


class Patch:
    """Cells are declared as they are first mentioned. `standing` is 0, or the distance plus 1 of the agent there."""

    def __init__(self, equations: Equations) -> None:
        self.equations = equations
        self.walls: dict[Cell, str] = {}
        self.standing: dict[Cell, str] = {}

    def hold(self, *facts: str) -> None:
        self.equations.lines.append(f"(assert {all_of(facts)})")

    def count(self) -> str:
        self.hold(f"(<= 0 {(symbol := self.equations.unknown('Int'))} {LARGEST})")
        return symbol

    def wall(self, cell: Cell) -> str:
        if cell not in self.walls:
            self.walls[cell], self.standing[cell] = self.equations.unknown("Bool"), self.count()
            self.hold(f"(=> {self.walls[cell]} (= {self.standing[cell]} 0))")
        return self.walls[cell]

    def agent(self, cell: Cell) -> str:
        self.wall(cell)
        return self.standing[cell]


class Agent:
    """One agent on the patch. Its goal lies `down` rows and `right` columns away."""

    def __init__(self, patch: Patch, place: Cell) -> None:
        self.patch, self.place = patch, place
        self.down, self.right = (patch.equations.unknown("Int") for _ in range(2))
        self.distance = f"(+ (abs {self.down}) (abs {self.right}))"
        patch.hold(f"(= {patch.agent(place)} (+ {self.distance} 1))")
        self._sensed: dict[int, str] = {}

    def sensed(self, at: int) -> str:
        """The real number in this column of its observation."""
        if at not in self._sensed:
            self._sensed[at] = self._window(at) if at < sensors.WIDTH else self._further(at)
        return self._sensed[at]

    def _window(self, at: int) -> str:
        patch, offset, channel = self.patch, OFFSETS[at % CELLS], at - at % CELLS
        cell, here = moved(self.place, offset), offset == (0, 0)
        wall, other = patch.wall(cell), "0" if here else patch.agent(cell)
        on_goal = f"(and (= {self.down} {integer(offset[0])}) (= {self.right} {integer(offset[1])}))"
        patch.hold(f"(=> {on_goal} (not {wall}))")
        if channel == HEADING and offset in MOVES[1:]:
            ahead = f"(+ (* {integer(offset[0])} {self.down}) (* {integer(offset[1])} {self.right}))"
            across, size = self.right if offset[0] else self.down, patch.equations.unknown("Real")
            larger = f"(=> (>= {ahead} (abs {across})) (> {size} 0.7)) (=> (<= {ahead} (abs {across})) (< {size} 0.71))"
            patch.hold(
                f"(< 0.0 {size})",
                f"(<= {size} 1.0)",
                f"(=> (> {ahead} 0) (and {larger} (=> (= {across} 0) (= {size} 1.0))))",
            )
            return f"(ite (and (> {ahead} 0) (= {other} 0)) {size} 0.0)"
        if channel == CLAIMED:
            patch.hold(f"(=> {wall} (= {(owner := patch.count())} 0))")
            return f"(to_real (ite {on_goal} {self.distance} {owner}))"
        terms = {
            HEADING: self.distance if here else "0",
            GOAL: f"(ite {on_goal} 1 0)",
            BLOCKED: f"(ite (or {wall} (> {other} 0)) 1 0)",
            AGENT: other,
        }
        return f"(to_real {terms[channel]})"

    def _further(self, at: int) -> str:
        patch, value = self.patch, self.patch.count()
        wall = patch.wall(moved(self.place, MOVES[1 + (at - VISITS) % 4]))
        patch.hold(f"(=> {wall} (= {value} 0))")
        if at >= ROUTE:
            patch.hold(f"(<= {value} 1)", f"(=> (= {self.distance} 0) (= {value} 0))")
        return f"(to_real {value})"

    def runs(self, policy: Policy, tick: TickTerms) -> None:
        """Tie the inputs of a tick to what this agent senses. `meets_test` is then the tick's one test, if any."""
        for at, (symbol, missing) in tick.inputs.items():
            value = self.patch.equations.real_value(at, symbol)
            self.patch.hold(f"(= {value} {self.sensed(column(policy.features[at].name))})", f"(not {missing})")
        self.meets_test = all_of(tick.results)
        numbers = [action_number(label) for label in policy.actions]
        self.asks = [
            any_of(f"(= {tick.action} {at})" for at, own in enumerate(numbers) if own == n) for n in range(len(MOVES))
        ]

    def bumps(self) -> str:
        return any_of(
            f"(and {asks} {self.patch.wall(moved(self.place, move))})"
            for asks, move in zip(self.asks, MOVES, strict=True)
        )

    def enters(self, cell: Cell) -> str:
        """It asks for this cell, which is a free neighbour."""
        moves = (number for number, move in enumerate(MOVES) if number and moved(self.place, move) == cell)
        return any_of(f"(and {self.asks[number]} (not {self.patch.wall(cell)}))" for number in moves)

    def collides(self, other: "Agent") -> str:
        """Both ask for one cell, or it asks for the other's cell while that stays or comes the other way."""
        around = [moved(self.place, move) for move in MOVES[1:]]
        leaves = any_of(
            other.enters(cell) for cell in (moved(other.place, move) for move in MOVES[1:]) if cell != self.place
        )
        shared = (all_of([self.enters(cell), other.enters(cell)]) for cell in around)
        return any_of([*shared, all_of([self.enters(other.place), f"(not {leaves})"])])
