"""Playing episodes, and how well they went."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.envs.gym.environment import Environment, Source, as_environment
from xrl_rules.errors import InputError, blaming, located
from xrl_rules.ir.policy import Policy
from xrl_rules.ir.size import counted
from xrl_rules.learn.figures import aligned, estimate
from xrl_rules.learn.gym.teachers import Teacher
from xrl_rules.learn.players import Player
from xrl_rules.learn.trajectories import Trajectories, joined
from xrl_rules.parallel import held_back, spread, width

FIRST_SEED = 2**32  # every episode that learning plays has a seed from here up, so lower ones are unseen
HORIZON = 10_000  # for an environment that has no limit of its own
PARTS_A_WORKER = 16


def training_seeds(seed: int, count: int) -> range:
    first = int(np.random.default_rng(seed).integers(FIRST_SEED, 2**61))
    return range(first, first + count)


def as_agent(subject: Any, environment: Environment) -> Player | Teacher:
    if isinstance(subject, Policy):
        return Player(subject, environment.features, environment.actions)
    return subject if isinstance(subject, Player | Teacher) else Teacher(subject, environment)


def play(
    subject: Any, env: Source, seeds: Iterable[int] = range(100), *, noise: float = 0.0, horizon: int = HORIZON
) -> Trajectories:
    """One episode for each seed, which the environment is reset with. `noise` is the chance of a random action.

    The subject None plays at random.
    """
    environment, seeds = as_environment(env), list(seeds)
    if not seeds:
        raise InputError("there must be at least one episode")
    agent = None if subject is None else as_agent(subject, environment)
    job = partial(_episodes, agent, environment, noise, horizon)
    if not environment.repeatable or (isinstance(agent, Teacher) and not agent.repeatable):
        held_back(
            f"the {'teacher' if environment.repeatable else 'environment'} may carry state from one episode to the "
            "next, so it plays in this process; if it does not, give it the attribute repeatable = True"
        )
        return job(seeds)
    size = -(-len(seeds) // (PARTS_A_WORKER * width()))
    return joined(list(spread(job, [seeds[start : start + size] for start in range(0, len(seeds), size)])))


def _episodes(
    agent: Player | Teacher | None, environment: Environment, noise: float, horizon: int, seeds: list[int]
) -> Trajectories:
    rows, taken, rewards, lengths = list[Any](), [], [], []
    with environment.make() as world:
        for seed in seeds:
            if isinstance(agent, Player):
                agent.start(seed)
            random, first = np.random.default_rng([seed, 1]), len(rows)
            with located(f"the episode with seed {seed}"), blaming("the environment"):
                observation, _ = world.reset(seed=seed)
                for _ in range(horizon):
                    rows.append(environment.layout.row(observation))
                    if agent is None or (noise and random.random() < noise):
                        taken.append(int(random.integers(len(environment.actions))))
                    else:
                        taken.append(agent.act(rows[-1]))
                    observation, reward, terminated, truncated, _ = world.step(taken[-1] + environment.first_action)
                    rewards.append(reward)
                    if terminated or truncated:
                        break
            lengths.append(len(rows) - first)
    arrays = np.array(rows), np.array(taken), np.array(rewards, np.float64), np.array(lengths)
    return Trajectories(environment.features, environment.actions, *arrays)


@dataclass(frozen=True, slots=True, eq=False)
class Evaluation:
    """`fidelity` is the share of the policy's own steps at which the teacher would do the same."""

    returns: NDArray[np.float64]
    lengths: NDArray[np.intp]
    fidelity: float | None = None

    @property
    def mean(self) -> float:
        return float(self.returns.mean())

    def as_dict(self) -> dict[str, Any]:
        figures: dict[str, Any] = {"episodes": len(self.returns)}
        for name, values in (("return", self.returns), ("length", self.lengths)):
            figures[name], figures[f"{name}_margin"] = estimate(values)
        figures["worst_return"] = float(self.returns.min())
        return figures | ({} if self.fidelity is None else {"fidelity": self.fidelity})

    def __str__(self) -> str:
        digits = 1 if np.abs(self.returns).max() > 10 else 3
        rows = [["return", estimate(self.returns).text(digits)], ["worst return", f"{self.returns.min():,.{digits}f}"]]
        rows += [["length", estimate(self.lengths).text(1)]]
        rows += [] if self.fidelity is None else [["fidelity", f"{self.fidelity:.3f}"]]
        return f"{counted(len(self.returns), 'episode')}: mean and 95% interval\n{aligned(rows)}"


def evaluate(
    subject: Any, env: Source, seeds: Iterable[int] = range(100), *, teacher: Any = None, horizon: int = HORIZON
) -> Evaluation:
    environment = as_environment(env)
    played, fidelity = play(subject, environment, seeds, horizon=horizon), None
    if teacher is not None:
        fidelity = float((as_teacher(teacher, environment).scores(played.rows).argmax(axis=1) == played.taken).mean())
    return Evaluation(played.returns, played.lengths, fidelity)


def as_teacher(model: Any, environment: Environment) -> Teacher:
    return model if isinstance(model, Teacher) else Teacher(model, environment)
