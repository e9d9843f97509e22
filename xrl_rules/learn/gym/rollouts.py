"""Playing episodes, and how well they went."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.analysis.size import counted
from xrl_rules.envs.gym.environment import Env, Environment, Source, as_environment
from xrl_rules.errors import InputError, located, wrap_errors
from xrl_rules.ir.policy import Policy
from xrl_rules.learn.data.trajectories import Trajectories, joined
from xrl_rules.learn.gym.teachers import Masks, Teacher, player_of
from xrl_rules.learn.models.binding import Player
from xrl_rules.learn.statistics import Estimate, Rate, aligned, estimate, mean_return, rate
from xrl_rules.parallel import held_back, parallel_map, width

FIRST_SEED = 2**32  # learning draws its seeds from here up, so that small ones are unseen
HORIZON = 10_000  # for an environment that has no limit of its own
PARTS_A_WORKER = 16


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Played(Trajectories):
    """Episodes that were just played. `masks` has a row for each step, and `terminated` a flag for each episode.

    An episode that did not terminate was cut, by the environment's time limit or by the horizon.
    """

    masks: Masks
    terminated: NDArray[np.bool_]


def training_seeds(seed: int, count: int) -> range:
    first = int(np.random.default_rng(seed).integers(FIRST_SEED, 2**61))
    return range(first, first + count)


def as_agent(subject: Any, environment: Environment) -> Player | Teacher:
    if isinstance(subject, Policy):
        return player_of(subject, environment)
    return subject if isinstance(subject, Player | Teacher) else Teacher(subject, environment)


def play(
    subject: Any, env: Source, seeds: Iterable[int] = range(100), *, noise: float = 0.0, horizon: int = HORIZON
) -> Played:
    """One episode for each seed, which the environment is reset with. `noise` is the chance of a random action.

    The subject None plays at random.
    """
    environment, seeds = as_environment(env), list(seeds)
    if not seeds:
        raise InputError("there must be at least one episode")
    if horizon < 1:
        raise InputError("an episode must have at least one step")
    agent = None if subject is None else as_agent(subject, environment)
    job = partial(_episodes, agent, environment, noise, horizon)
    if not environment.repeatable or (isinstance(agent, Teacher) and not agent.repeatable):
        held_back(
            f"the {'teacher' if environment.repeatable else 'environment'} may carry state from one episode to the "
            "next, so it plays in this process; if it does not, give it the attribute repeatable = True"
        )
        return job(seeds)
    size = -(-len(seeds) // (PARTS_A_WORKER * width()))
    return joined(list(parallel_map(job, [seeds[start : start + size] for start in range(0, len(seeds), size)])))


def _episodes(
    agent: Player | Teacher | None, environment: Environment, noise: float, horizon: int, seeds: list[int]
) -> Played:
    with environment.make() as world:
        episodes = [_episode(world, agent, environment, noise, horizon, seed) for seed in seeds]
    return joined(episodes)


def _episode(
    world: Env, agent: Player | Teacher | None, environment: Environment, noise: float, horizon: int, seed: int
) -> Played:
    rows, masks, taken, rewards = [], [], [], []
    random = np.random.default_rng([seed, 1])
    terminated = False
    if isinstance(agent, Player):
        agent.start(seed)
    with located(f"the episode with seed {seed}"), wrap_errors("the environment"):
        observation, _ = world.reset(seed=seed)
        for _ in range(horizon):
            row = environment.layout.row(observation)
            mask = np.array(world.get_wrapper_attr("action_masks")(), bool).ravel() if environment.has_masks else None
            if agent is None or (noise and random.random() < noise):
                action = int(random.integers(len(environment.actions)))
            else:
                action = agent.act(row, mask) if isinstance(agent, Teacher) else agent.act(row)
            observation, reward, terminated, truncated, _ = world.step(action + environment.first_action)
            rows.append(row)
            masks.append(mask)
            taken.append(action)
            rewards.append(reward)
            if terminated or truncated:
                break
    return Played(
        features=environment.features,
        actions=environment.actions,
        rows=np.array(rows),
        taken=np.array(taken),
        rewards=np.array(rewards, np.float64),
        lengths=np.array([len(rows)]),
        name=environment.policy_name,
        masks=np.array(masks) if environment.has_masks else None,
        terminated=np.array([bool(terminated)]),
    )


@dataclass(frozen=True, slots=True, eq=False)
class Evaluation:
    """Each array has a value for each episode. `agreed` counts the steps at which the teacher would do the same."""

    returns: NDArray[np.float64]
    lengths: NDArray[np.intp]
    terminated: NDArray[np.bool_]
    horizon: int
    agreed: NDArray[Any] | None = None

    @property
    def mean(self) -> float:
        return float(self.returns.mean())

    @property
    def fidelity(self) -> float | None:
        """The share of the policy's own steps at which the teacher would do the same, if there is a teacher."""
        return None if self.agreed is None else float(self.agreed.sum() / self.lengths.sum())

    def return_text(self) -> str:
        """Return the mean return with its 95% interval."""
        return mean_return(self.returns).text(self._digits)

    def as_dict(self) -> dict[str, Any]:
        figures: dict[str, Any] = {"episodes": len(self.returns)}
        for name, figure in self._figures().items():
            figures |= figure.as_dict(name)
        return figures | {"worst_return": float(self.returns.min()), "truncated": int((~self.terminated).sum())}

    def __str__(self) -> str:
        figures = self._figures()
        rows = [
            ["return", self.return_text()],
            ["worst return", f"{self.returns.min():,.{self._digits}f}"],
            ["length", figures["length"].text(1)],
        ]
        if "fidelity" in figures:
            rows.append(["fidelity", figures["fidelity"].text(3)])
        heading = f"{counted(len(self.returns), 'episode')}: mean and 95% interval"
        return "\n".join([heading, aligned(rows), *self._cuts()])

    @property
    def _digits(self) -> int:
        return 1 if np.abs(self.returns).max() > 10 else 3

    def _figures(self) -> dict[str, Estimate | Rate]:
        figures = {"return": mean_return(self.returns), "length": estimate(self.lengths)}
        if self.agreed is not None:
            figures["fidelity"] = rate(self.agreed / self.lengths, weights=self.lengths)
        return figures

    def _cuts(self) -> Iterator[str]:
        """Yield a sentence for each limit that cut episodes short."""
        at_horizon = self.lengths >= self.horizon
        for limit, reached in (("The environment's time limit", ~at_horizon), ("The limit on steps", at_horizon)):
            lengths = self.lengths[reached & ~self.terminated]
            if len(lengths):
                steps = ("" if lengths.min() == lengths.max() else "up to ") + counted(int(lengths.max()), "step")
                episodes = f"{len(lengths):,} of {counted(len(self.lengths), 'episode')}"
                yield f"{limit} cut {episodes} at {steps}; nothing later is measured."


def evaluate(
    subject: Any, env: Source, seeds: Iterable[int] = range(100), *, teacher: Any = None, horizon: int = HORIZON
) -> Evaluation:
    """Play one episode for each seed, of at most `horizon` steps. With a `teacher`, also measure the fidelity to it."""
    environment = as_environment(env)
    played = play(subject, environment, seeds, horizon=horizon)
    agreed = None
    if teacher is not None:
        wanted = as_teacher(teacher, environment).scores(played.rows, played.masks).argmax(axis=1)
        agreed = np.bincount(played.episode, wanted == played.taken)
    return Evaluation(played.returns, played.lengths, played.terminated, horizon, agreed)


def as_teacher(model: Any, environment: Environment) -> Teacher:
    return model if isinstance(model, Teacher) else Teacher(model, environment)
