"""Counterexamples as small maps: searched for in the simulator, made as small as they can be, and drawn."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from xrl_rules.envs.mapf.binding import BoundPolicy, action_number, column
from xrl_rules.envs.mapf.drawing import grid_text, save_moves
from xrl_rules.envs.mapf.episodes import Step, play
from xrl_rules.envs.mapf.instances import Instances, generate, misplaced
from xrl_rules.envs.mapf.sensors import ACTIONS, Sensing
from xrl_rules.envs.mapf.simulator import Simulator
from xrl_rules.files import AnyPath
from xrl_rules.ir.policy import Policy
from xrl_rules.runner.runner import Runner
from xrl_rules.verification.results import CounterexampleTick

TICKS = 24
TRIES = 200  # streams of draws for each smaller map

Fault = Callable[[Step], Any]
"""[instances, agents]: who is at fault in this step."""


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
        simulator = Simulator(Instances(self.obstacles[None], self.positions[:1], self.goals[None]), Sensing.ROUTE)
        for actions in self.actions:
            yield simulator.observe(np.arange(1)).copy()
            simulator.step(actions)

    @property
    def letters(self) -> list[str]:
        return [chr(ord("A") + agent % 26) for agent in range(len(self.goals))]

    @property
    def culprit(self) -> int:
        """The first agent at fault. The counterexample's ticks are its own."""
        return int(self.faulty.argmax())

    def __str__(self) -> str:
        asks = (
            ", ".join(f"{who} {action}" for who, action in zip(self.letters, tick, strict=True)) for tick in self.asked
        )
        grid = grid_text(self.obstacles, self.positions[0], self.goals)
        return "\n".join(
            [grid, "# is a wall, A an agent and a its goal", *(f"tick {at}: {text}" for at, text in enumerate(asks, 1))]
        )

    def save(self, path: AnyPath) -> None:
        save_moves(path, self.obstacles, self.positions, self.goals, self.actions[-1])


def ticks_of(policy: Policy, scene: Scene) -> list[CounterexampleTick]:
    """The scene as the first agent at fault lived it, replayed in a runner."""
    agent, runner, ticks = scene.culprit, Runner(policy), []
    for observations, actions in zip(scene.observations(), scene.actions, strict=True):
        seen = observations[agent]
        inputs = {feature.name: feature.decode(float(seen[column(feature.name)])) for feature in policy.features}
        why = runner.explain(inputs)
        label, chance = next(
            (label, chance) for label, chance in why.chances if label is None or action_number(label) == actions[agent]
        )
        ticks.append(CounterexampleTick(inputs, tuple(why.inputs), label, chance, why.rule, why.rule_text))
        if label is not None:
            runner.remember(label)
    return ticks


def small_maps(fleets: Iterable[int]) -> Iterator[Instances]:
    for size, count in ((4, 100), (7, 150), (14, 100), (40, 25)):
        for agents in fleets:
            yield generate(count, size, (0, 0.15, 0.3), agents, [size, agents])


def find_scene(
    actor: BoundPolicy, sensing: Sensing, candidates: Iterable[Instances], fault: Callable[[], Fault]
) -> Scene | None:
    """The first fault on any of the candidates, with as few agents, walls and cells as will do."""
    first = partial(_first, actor, sensing)
    scene = next(filter(None, (first(instances, fault(), TICKS) for instances in candidates)), None)
    while scene:
        tries = (first(instance[[0] * TRIES], fault(), len(scene.actions)) for instance in _smaller(scene))
        if (smaller := next(filter(None, tries), None)) is None:
            break
        scene = smaller
    return scene


def _first(actor: BoundPolicy, sensing: Sensing, instances: Instances, fault: Fault, ticks: int) -> Scene | None:
    simulator = Simulator(instances, sensing)
    positions, actions = [simulator.positions], []
    for step in play(simulator, actor.act, seed=0, horizon=ticks):
        actions.append(np.zeros(instances.starts.shape[:2], int))
        actions[-1][step.active] = step.actions
        if (faults := fault(step)).any():
            row = int(faults.any(axis=1).argmax())
            at = step.active[row]
            return Scene(
                instances.obstacles[at],
                instances.goals[at],
                np.array(positions)[:, at],
                np.array(actions)[:, at],
                faults[row],
            )
        positions.append(simulator.positions)
    return None


def _smaller(scene: Scene) -> Iterator[Instances]:
    """Each has one agent, one edge or some walls less, or a nearer goal. None has more goals out of reach."""
    walls, starts, goals = scene.obstacles, scene.positions[0], scene.goals
    options = [(walls, np.delete(starts, at, 0), np.delete(goals, at, 0)) for at in range(len(goals)) if len(goals) > 1]
    used = np.vstack([*scene.positions, goals])
    for axis, side in ((0, 0), (0, -1), (1, 0), (1, -1)):
        if side % walls.shape[axis] not in used[:, axis]:
            shift = np.eye(2, dtype=np.int32)[axis] * (side == 0)
            options.append((np.delete(walls, side, axis), starts - shift, goals - shift))
    for agent, axis in product(range(len(goals)), (0, 1)):
        gap = goals[agent, axis] - starts[agent, axis]
        for shift in dict.fromkeys((int(gap / 2), int(np.sign(gap)))):
            nearer = goals.copy()
            nearer[agent, axis] -= shift
            options += [(walls, starts, nearer)] * (
                shift != 0 and not misplaced(walls[None], starts[None], nearer[None])
            )
    cells = np.argwhere(walls)
    nearness = np.abs(cells[:, None] - used).sum(axis=2).min(axis=1, initial=999)
    for gone in [cells[nearness > 3], cells[nearness > 1], *cells[:64, None]]:
        fewer = walls.copy()
        fewer[tuple(gone.T)] = False
        options += [(fewer, starts, goals)] * bool(len(gone))
    instances = (Instances(*(array[None] for array in option)) for option in options)
    most = _cut_off(Instances(walls[None], starts[None], goals[None]))
    return (instance for instance in instances if _cut_off(instance) <= most)


def _cut_off(instance: Instances) -> int:
    return int((Simulator(instance).path_lengths() < 0).sum())
