"""Rule lists for path finding: started from a teacher, and refined on what they achieve."""

from collections.abc import Callable
from functools import cache, lru_cache, partial
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from xrl_rules.analysis.size import Size, size
from xrl_rules.envs.mapf.abstraction import require_domains
from xrl_rules.envs.mapf.binding import BoundPolicy, sensing_of
from xrl_rules.envs.mapf.instances import Instances, generate
from xrl_rules.envs.mapf.sensors import Sensing
from xrl_rules.envs.mapf.simulator import HORIZON
from xrl_rules.envs.mapf.world import verify_mapf
from xrl_rules.errors import InputError
from xrl_rules.ir.nodes import Option
from xrl_rules.ir.policy import Policy
from xrl_rules.language.reader import read_policy
from xrl_rules.learn.mapf.actors import Actor
from xrl_rules.learn.mapf.decisions import collect
from xrl_rules.learn.mapf.evaluate import measured
from xrl_rules.learn.rule_lists import Rules, RuleSearch, Stage
from xrl_rules.parallel import parallel_map, workers
from xrl_rules.verification.prover import TIMEOUT

LEVELS = ("window", "trail", "route")
RULES, CONDITIONS, STEPS = 8, 50, 4000
IMITATION_STEPS, STEPS_A_ROUND = 400, 250
STAGES = (Stage(1, 0.02), Stage(1, 0.008), Stage(2, 0.002), Stage(4, 0.0))
JUDGING_TRIALS = 16


class Point(NamedTuple):
    """The best list that was found of one size, and its completion on maps that the search never saw."""

    policy: Policy
    size: Size
    completion: float


def template(level: str) -> Policy:
    """The words for a level of sensing, with the right of way."""
    if level not in LEVELS:
        raise InputError(f"unknown sensing '{level}'; the levels are {', '.join(LEVELS)}")
    parts = (files("xrl_rules.learn") / f"{name}_words.xrl" for name in LEVELS[: LEVELS.index(level) + 1])
    return read_policy(f"policy {level}\n" + "".join(part.read_text(encoding="utf-8") for part in parts), level)


def shipped(level: str) -> Policy:
    """The rule list that was learned from the template of this level."""
    return read_policy((files("xrl_rules.learn") / f"{level}.xrl").read_text(encoding="utf-8"), level)


@workers()
def learn_rules(
    teacher: Actor,
    words: Policy,
    *,
    rules: int = RULES,
    conditions: int = CONDITIONS,
    steps: int = STEPS,
    seed: int = 0,
    progress: Callable[[int], object] = lambda _: None,
) -> list[Point]:
    """The curve of size against completion: each point has more rules than the last, and does better.

    Every point is proved in the mapf world, with the template's own spec.
    """
    require_domains(words)
    search = RuleSearch(words, rules, conditions, seed)
    decisions = collect(
        teacher, generate(20, 40, 0.3, 8, [seed, 0]), 4000, seed, sensing=max(sensing_of(words), Sensing.MEMORY)
    ).under_way()

    def imitation(policy: Policy, _: int) -> float:
        return float(np.minimum(BoundPolicy(policy).probabilities(decisions[0]), decisions[1]).sum(axis=1).mean())

    found, achievement = dict[int, list[Rules]](), partial(_achievement, seed)
    with workers(1):  # a trial takes less time than sending the decisions would
        best = search.climb(((Option(search.each),),), imitation, [Stage(1, 0)], min(steps, IMITATION_STEPS), 0, bool)
    for done in range(0, steps, STEPS_A_ROUND):  # fresh maps each round, so that luck does not add up
        more = min(STEPS_A_ROUND, steps - done)
        best = search.climb(
            best, achievement, STAGES, more, JUDGING_TRIALS + done, lambda r: found.setdefault(len(r), []).append(r)
        )
        progress(done + more)

    @cache
    def judged(candidate: Rules) -> float:
        runs = parallel_map(partial(_played, seed, search.policy(candidate)), range(min(JUDGING_TRIALS, steps)))
        return float(np.mean([completion for completion, _ in runs]))

    curve: list[Point] = []
    for count in range(len(best), 0, -1):  # the smaller lists come from dropping the rule that is missed least
        best = max([best, *found.get(count, [])[-3:]], key=judged)
        curve.insert(0, Point(search.policy(best), size(search.policy(best)), judged(best)))
        best = max((best[:at] + best[at + 1 :] for at in range(count)), key=judged) if count > 1 else best
    verdicts = [verify_mapf(point.policy, TIMEOUT) for point in curve]
    if not any(verdicts):
        raise InputError(f"no list that was found is proved safe; see to the template's forbids:\n{verdicts[-1]}")
    proved = [point for point, results in zip(curve, verdicts, strict=True) if results]
    return [point for at, point in enumerate(proved) if all(point.completion > p.completion for p in proved[:at])]


_bound = lru_cache(maxsize=1)(BoundPolicy)


@lru_cache(maxsize=JUDGING_TRIALS)
def _maps(seed: int, trial: int) -> tuple[Instances, Instances]:
    """A few agents on their own, and a crowd."""
    return generate(20, 40, (0.2, 0.3, 0.3), 8, [seed, 1, trial]), generate(4, 40, 0.3, 64, [seed, 2, trial])


def _played(seed: int, policy: Policy, trial: int) -> tuple[float, float]:
    """The completion, and the mean time of arrival as a share of the horizon."""
    runs = [(measured(_bound(policy), instances, trial), instances.agents) for instances in _maps(seed, trial)]
    delay = np.mean([run["flowtime"].mean() / agents for run, agents in runs]) / HORIZON
    return float(np.average([run["completion"].mean() for run, _ in runs], weights=(2, 1))), float(delay)


def _achievement(seed: int, policy: Policy, trial: int) -> float:
    completion, delay = _played(seed, policy, trial)
    return completion - 0.1 * delay  # time is a smoother guide than arrival alone
