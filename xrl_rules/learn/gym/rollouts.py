"""Playing episodes of a Gymnasium environment with a policy or a teacher, to record or to evaluate them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.envs.adapter import PolicyAdapter
from xrl_rules.envs.gym.binding import GymAdapter
from xrl_rules.envs.gym.environment import Env, Environment, EnvironmentSource, as_environment
from xrl_rules.errors import InputError, errors_at, wrap_errors
from xrl_rules.ir.policy import Policy
from xrl_rules.learn.data.trajectories import Trajectories, concatenate_trajectories
from xrl_rules.learn.gym.evaluation import GymEvaluation
from xrl_rules.learn.gym.teachers import Masks, Teacher, as_teacher
from xrl_rules.parallel import parallel_map, warn_not_parallel, worker_count

FIRST_SEED = 2**32  # learning draws its seeds from here up, so that small ones are unseen
HORIZON = 10_000  # for an environment that has no limit of its own
JOBS_PER_WORKER = 16


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Rollouts(Trajectories):
    """Trajectories that were just played, with the action `masks` of each step and a flag for each episode.

    An episode that has not `terminated` was cut, by the environment's time limit or by the horizon.
    """

    masks: Masks
    terminated: NDArray[np.bool_]


def training_seeds(seed: int, count: int) -> range:
    """Return `count` consecutive episode seeds, drawn from `seed`. They lie far above those that evaluation uses."""
    first = int(np.random.default_rng(seed).integers(FIRST_SEED, 2**61))
    return range(first, first + count)


def as_agent(subject: Any, environment: Environment) -> PolicyAdapter | Teacher:
    """Wrap a policy or a model so that it can act in the environment, unless it is wrapped already."""
    if isinstance(subject, Policy):
        return GymAdapter(subject, environment)
    if isinstance(subject, PolicyAdapter):
        return subject
    return as_teacher(subject, environment)


def play(
    subject: Any,
    env: EnvironmentSource,
    seeds: Iterable[int] = range(100),
    *,
    noise: float = 0.0,
    horizon: int = HORIZON,
) -> Rollouts:
    """Play one episode for each seed, and return every step's observation, action and reward as trajectories.

    The subject is a policy, a `Teacher`, any model that `Teacher` takes, or None to play at random. `noise` is the
    probability of a random action in each step, and an episode is cut after `horizon` steps. Raises `InputError` if the
    subject does not fit the environment, or if either of them fails.

    >>> from xrl_rules import gym
    >>> episodes = gym.play(lambda observation: "left", "CartPole-v1", seeds=range(3), horizon=5)
    >>> episodes.rows.shape, episodes.returns.tolist()
    ((15, 4), [5.0, 5.0, 5.0])
    """
    environment = as_environment(env)
    seeds = list(seeds)
    if not seeds:
        raise InputError("there must be at least one episode")
    if horizon < 1:
        raise InputError("an episode must have at least one step")
    agent = None if subject is None else as_agent(subject, environment)
    job = partial(_play_episodes, agent=agent, environment=environment, noise=noise, horizon=horizon)
    if not environment.repeatable or (isinstance(agent, Teacher) and not agent.repeatable):
        culprit = "teacher" if environment.repeatable else "environment"
        warn_not_parallel(
            f"the {culprit} may carry state from one episode to the next, so it plays in this process; "
            "if it does not, give it the attribute repeatable = True"
        )
        return job(seeds)
    size = math.ceil(len(seeds) / (JOBS_PER_WORKER * worker_count()))
    chunks = [seeds[start : start + size] for start in range(0, len(seeds), size)]
    return concatenate_trajectories(list(parallel_map(job, chunks)))


def evaluate(
    subject: Any,
    env: EnvironmentSource,
    seeds: Iterable[int] = range(100),
    *,
    teacher: Any = None,
    horizon: int = HORIZON,
) -> GymEvaluation:
    """Play one episode for each seed, of at most `horizon` steps, and return their returns and lengths.

    The subject is anything that `play` takes. With a `teacher`, the result also has the `fidelity`: the share of the
    steps at which the teacher would take the same action.

    >>> import xrl_rules as xrl
    >>> from xrl_rules import gym
    >>> policy = xrl.load("examples/gym/cartpole.xrl")
    >>> result = gym.evaluate(policy, "CartPole-v1", seeds=range(3), teacher=policy, horizon=50)
    >>> result.mean, result.fidelity
    (50.0, 1.0)
    """
    environment = as_environment(env)
    rollouts = play(subject, environment, seeds, horizon=horizon)
    agreed = None
    if teacher is not None:
        scores = as_teacher(teacher, environment).scores(rollouts.rows, rollouts.masks)
        agreed = np.bincount(rollouts.episode, scores.argmax(axis=1) == rollouts.taken)
    return GymEvaluation(rollouts.returns, rollouts.lengths, rollouts.terminated, horizon, agreed)


def _play_episodes(
    seeds: list[int], *, agent: PolicyAdapter | Teacher | None, environment: Environment, noise: float, horizon: int
) -> Rollouts:
    episodes = []
    with environment.make() as env:
        for seed in seeds:
            episodes.append(
                _play_episode(env, seed, agent=agent, environment=environment, noise=noise, horizon=horizon)
            )
    return concatenate_trajectories(episodes)


def _play_episode(
    env: Env, seed: int, *, agent: PolicyAdapter | Teacher | None, environment: Environment, noise: float, horizon: int
) -> Rollouts:
    rows = []
    masks = []
    actions = []
    rewards = []
    random = np.random.default_rng([seed, 1])
    terminated = False
    if isinstance(agent, PolicyAdapter):
        agent.reset(seed)
    with errors_at(f"the episode with seed {seed}"), wrap_errors("the environment"):
        observation, _ = env.reset(seed=seed)
        for _ in range(horizon):
            row = environment.layout.row(observation)
            mask = np.array(env.get_wrapper_attr("action_masks")(), bool).ravel() if environment.has_masks else None
            if agent is None or (noise and random.random() < noise):
                action = int(random.integers(len(environment.actions)))
            elif isinstance(agent, Teacher):
                action = agent.act(row, mask)
            else:
                action = agent.act(row)
            observation, reward, terminated, truncated, _ = env.step(action + environment.first_action)
            rows.append(row)
            masks.append(mask)
            actions.append(action)
            rewards.append(reward)
            if terminated or truncated:
                break
    return Rollouts(
        features=environment.features,
        actions=environment.actions,
        rows=np.array(rows),
        taken=np.array(actions),
        rewards=np.array(rewards, np.float64),
        lengths=np.array([len(rows)]),
        name=environment.policy_name,
        masks=np.array(masks) if environment.has_masks else None,
        terminated=np.array([bool(terminated)]),
    )
