"""Agent-steps a second on one core, observations included, beside POGEMA; and speed and memory as agents grow.

Usage: python benchmarks/simulator.py [PYTHON], where PYTHON has POGEMA. It pins old releases of its own.
"""

import subprocess
import sys
import tracemalloc
from functools import partial

import numpy as np
from timing import seconds, table

CASES = ((10, 4), (40, 16), (80, 64), (256, 1000))
CROWDS = ((16, 8), (50, 100), (160, 1000), (512, 10_000))  # about 25 cells for each agent
DENSITY, STEPS = 0.2, 256


def actions(agents):
    return np.random.default_rng(0).integers(0, 5, (STEPS, agents))


def pogema_rate(size, agents):
    from pogema import GridConfig, pogema_v0

    config = GridConfig(
        size=size,
        density=DENSITY,
        num_agents=agents,
        obs_radius=3,
        max_episode_steps=STEPS,
        on_target="nothing",
        seed=0,
    )
    env, moves = pogema_v0(config), actions(agents).tolist()

    def episode():
        env.reset()
        return seconds(lambda: [env.step(move) and None for move in moves], repeats=1)

    return STEPS * agents / min(episode() for _ in range(5))


def batched_rate(size, agents):
    from xrl_rules import mapf

    count = max(2048 // agents, 1)
    instances, moves = mapf.generate(count, size, DENSITY, agents), actions(count * agents)

    def episodes(simulator):
        for move in moves:
            simulator.step(move[: len(simulator.observe())])

    return moves.size / min(seconds(partial(episodes, mapf.Simulator(instances)), repeats=1) for _ in range(5))


def pettingzoo_rate(size, agents):
    from xrl_rules.envs.mapf.parallel_env import MapfEnv

    env = MapfEnv(size, DENSITY, agents)
    moves = [dict(zip(env.possible_agents, move, strict=True)) for move in actions(agents).tolist()]

    def episode():
        env.reset(seed=0)
        return seconds(lambda: [env.step(move) and None for move in moves], repeats=1)

    return STEPS * agents / min(episode() for _ in range(5))


def rows(python):
    for size, agents in CASES:
        ours = batched_rate(size, agents)
        peer = python and float(subprocess.check_output([python, __file__, "--pogema", str(size), str(agents)]))
        yield f"{size}x{size}, {agents}", ours, pettingzoo_rate(size, agents), peer or "", ours / peer if peer else ""


def crowd(size, agents):
    """One map. The time includes setting up, and the memory is the most that NumPy and Python hold at once."""
    from xrl_rules import mapf
    from xrl_rules.envs.mapf.sensors import Sensing

    instances, moves = mapf.generate(1, size, DENSITY, agents), actions(agents)

    def episode(sensing):
        simulator = mapf.Simulator(instances, sensing)
        for move in moves:
            simulator.step(move[: len(simulator.observe())])

    yield f"{size}x{size}, {agents:,}"
    for sensing in (Sensing.WINDOW, Sensing.TRAIL, Sensing.ROUTE):
        yield moves.size / seconds(partial(episode, sensing), repeats=3) / 1e6
        tracemalloc.start()
        episode(sensing)
        yield tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()


if __name__ == "__main__":
    if sys.argv[1:2] == ["--pogema"]:
        print(pogema_rate(*map(int, sys.argv[2:])))
    else:
        table(["map, agents", "Simulator", "MapfEnv, one map", "POGEMA", "ratio"], rows("".join(sys.argv[1:2])))
        heads = (head for level in ("window", "trail", "route") for head in (f"{level}, million steps/s", "MB"))
        table(["one map, agents", *heads], (crowd(*case) for case in CROWDS))
