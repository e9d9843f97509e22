"""Counterexamples as small maps: searched for in the simulator, made as small as they can be, and drawn."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from xrl_rules.envs.mapf.binding import BoundPolicy, action_number, feature_column
from xrl_rules.envs.mapf.drawing import grid_text, save_moves
from xrl_rules.envs.mapf.episodes import EpisodeStep, play
from xrl_rules.envs.mapf.instances import Instances, find_misplacement, generate
from xrl_rules.envs.mapf.sensors import ACTIONS, Sensing
from xrl_rules.envs.mapf.simulator import Simulator
from xrl_rules.files import AnyPath
from xrl_rules.ir.policy import Policy
from xrl_rules.runner.runner import Runner
from xrl_rules.verification.counterexamples.ticks import CounterexampleTick

TICKS = 24
TRIES = 200  # streams of draws for each smaller map

Detector = Callable[[EpisodeStep], Any]
"""Looks at each step of the simulator in turn, and says who is at fault in it, as bools [instances, agents]."""


@dataclass(frozen=True, slots=True, eq=False)
class Scene:
    """A run from a reset that ends in a fault, with the positions before each tick and the actions asked for.

    `idle` tells which agents gave no action in the last tick; `actions` has them wait. `remark` is about a loop.
    """

    obstacles: Any
    goals: Any
    positions: Any
    actions: Any
    faulty: Any
    idle: Any = None
    remark: str = ""

    @property
    def asked(self) -> list[list[str]]:
        """The name of each agent's action, tick by tick."""
        names = [[ACTIONS[action] for action in tick] for tick in self.actions]
        for agent in np.flatnonzero(self.idle):
            names[-1][agent] = "none"
        return names

    def observations(self) -> Iterator[Any]:
        """What the agents sense, tick by tick."""
        simulator = Simulator(Instances(self.obstacles[None], self.positions[:1], self.goals[None]), max(Sensing))
        for actions in self.actions:
            yield simulator.observe(np.arange(1)).copy()
            simulator.step(actions)

    @property
    def letters(self) -> list[str]:
        """The letter that stands for each agent in text and in pictures."""
        return [chr(ord("A") + agent % 26) for agent in range(len(self.goals))]

    @property
    def culprit(self) -> int:
        """The first agent at fault. The counterexample's ticks are its own."""
        return int(self.faulty.argmax())

    def __str__(self) -> str:
        lines = [grid_text(self.obstacles, self.positions[0], self.goals), "# is a wall, A an agent and a its goal"]
        for number, actions in enumerate(self.asked, 1):
            moves = ", ".join(f"{letter} {action}" for letter, action in zip(self.letters, actions, strict=True))
            lines.append(f"tick {number}: {moves}")
        return "\n".join(lines)

    def save(self, path: AnyPath) -> None:
        """Draw the map and the agents' moves in a PNG file."""
        save_moves(path, self.obstacles, self.positions, self.goals, self.actions[-1])


def ticks_of(policy: Policy, scene: Scene) -> list[CounterexampleTick]:
    """The ticks of the first agent at fault in a scene, replayed in a `Runner`."""
    agent = scene.culprit
    runner = Runner(policy)
    ticks = []
    for observations, actions in zip(scene.observations(), scene.actions, strict=True):
        seen = observations[agent]
        inputs = {
            feature.name: feature.decode(float(seen[feature_column(feature.name)])) for feature in policy.features
        }
        why = runner.explain(inputs)
        label, chance = next(
            (label, chance) for label, chance in why.chances if label is None or action_number(label) == actions[agent]
        )
        ticks.append(CounterexampleTick(inputs, tuple(why.inputs), label, chance, why.rule, why.rule_text))
        if label is not None:
            runner.remember(label)
    return ticks


def small_maps(fleets: Iterable[int]) -> Iterator[Instances]:
    """Batches of generated maps, from small to large, for each of these numbers of agents."""
    for size, count in ((4, 100), (7, 150), (14, 100), (40, 25)):
        for agents in fleets:
            yield generate(count, size, (0, 0.15, 0.3), agents, [size, agents])


def find_scene(
    actor: BoundPolicy, sensing: Sensing, candidates: Iterable[Instances], detector: Callable[[], Detector]
) -> Scene | None:
    """The first fault on any of the candidates, shrunk to as few agents, walls and cells as will do; or None."""

    def first_fault(batches: Iterable[Instances], ticks: int) -> Scene | None:
        scenes = (_first_fault(actor, sensing, instances, detector(), ticks) for instances in batches)
        return next(filter(None, scenes), None)

    scene = first_fault(candidates, TICKS)
    while scene:
        copies = (instance[[0] * TRIES] for instance in _smaller_maps(scene))
        smaller = first_fault(copies, len(scene.actions))
        if smaller is None:
            break
        scene = smaller
    return scene


def _first_fault(
    actor: BoundPolicy, sensing: Sensing, instances: Instances, detector: Detector, ticks: int
) -> Scene | None:
    simulator = Simulator(instances, sensing)
    positions = [simulator.positions]
    actions = []
    for step in play(simulator, actor.act, seed=0, horizon=ticks):
        actions.append(np.zeros(instances.starts.shape[:2], int))
        actions[-1][step.active] = step.actions
        faults = detector(step)
        if faults.any():
            row = int(faults.any(axis=1).argmax())
            instance = step.active[row]
            return Scene(
                obstacles=instances.obstacles[instance],
                goals=instances.goals[instance],
                positions=np.array(positions)[:, instance],
                actions=np.array(actions)[:, instance],
                faulty=faults[row],
            )
        positions.append(simulator.positions)
    return None


def _smaller_maps(scene: Scene) -> Iterator[Instances]:
    """The simpler versions of a scene's map in which no more goals are out of reach."""
    most = _count_cut_off(Instances(scene.obstacles[None], scene.positions[:1], scene.goals[None]))
    for walls, starts, goals in _simplifications(scene):
        instance = Instances(walls[None], starts[None], goals[None])
        if _count_cut_off(instance) <= most:
            yield instance


def _simplifications(scene: Scene) -> Iterator[tuple[Any, Any, Any]]:
    """The walls, starts and goals with one agent less, one edge less, a nearer goal, or fewer walls."""
    walls = scene.obstacles
    starts = scene.positions[0]
    goals = scene.goals
    used = np.vstack([*scene.positions, goals])
    if len(goals) > 1:
        for agent in range(len(goals)):
            yield walls, np.delete(starts, agent, 0), np.delete(goals, agent, 0)
    for axis, side in product((0, 1), (0, -1)):
        if side % walls.shape[axis] not in used[:, axis]:
            shift = np.zeros(2, np.int32)
            shift[axis] = 1 if side == 0 else 0
            yield np.delete(walls, side, axis), starts - shift, goals - shift
    for agent, axis in product(range(len(goals)), (0, 1)):
        gap = goals[agent, axis] - starts[agent, axis]
        for distance in dict.fromkeys((int(gap / 2), int(np.sign(gap)))):
            nearer = goals.copy()
            nearer[agent, axis] -= distance
            if distance and not find_misplacement(walls[None], starts[None], nearer[None]):
                yield walls, starts, nearer
    cells = np.argwhere(walls)
    distances = np.abs(cells[:, None] - used).sum(axis=2).min(axis=1, initial=999)
    for removed in [cells[distances > 3], cells[distances > 1], *cells[:64, None]]:
        if len(removed):
            fewer = walls.copy()
            fewer[tuple(removed.T)] = False
            yield fewer, starts, goals


def _count_cut_off(instance: Instances) -> int:
    """How many agents have no way to their goal."""
    return int((Simulator(instance).path_lengths() < 0).sum())
