"""Learning a short list of path finding rules: first by imitating a teacher, and then on what the rules achieve."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache, lru_cache, partial
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from xrl_rules.analysis.size import Size, size
from xrl_rules.envs.mapf.abstraction import require_domains
from xrl_rules.envs.mapf.binding import BoundPolicy, required_sensing
from xrl_rules.envs.mapf.episodes import InstanceBatch
from xrl_rules.envs.mapf.instances import Instances, generate
from xrl_rules.envs.mapf.sensors import Sensing
from xrl_rules.envs.mapf.simulator import HORIZON
from xrl_rules.envs.mapf.world import MapfWorld
from xrl_rules.errors import InputError
from xrl_rules.ir.nodes import Option
from xrl_rules.ir.policy import Policy
from xrl_rules.language.reader import read_policy
from xrl_rules.learn.mapf.actors import Actor
from xrl_rules.learn.mapf.decisions import collect
from xrl_rules.learn.mapf.evaluate import measure_batch
from xrl_rules.learn.mapf.fidelity import overlap
from xrl_rules.learn.rule_lists import Rules, RuleSearch, Stage
from xrl_rules.parallel import parallel_map, workers
from xrl_rules.verification.prover import prove
from xrl_rules.verification.worlds.base import Limits

LEVELS = ("window", "trail", "route")
RULES = 8
CONDITIONS = 50
STEPS = 4000

IMITATION_STEPS = 400
IMITATION_ROWS = 4000
STEPS_PER_ROUND = 250
STAGES = (Stage(1, 0.02), Stage(1, 0.008), Stage(2, 0.002), Stage(4, 0.0))
JUDGING_TRIALS = 16  # the first trials are kept from the search, to judge its results on
DELAY_PENALTY = 0.1  # time is a smoother guide than arrival alone


class Point(NamedTuple):
    """The best rule list that was found of one size, and its completion on maps that the search never saw."""

    policy: Policy
    size: Size
    completion: float


def template(level: str) -> Policy:
    """Return the template that `learn_rules` starts from, for the level of sensing "window", "trail" or "route".

    The template is a policy with the features and defines that rules may test, the forbids that give the right of way,
    and a first rule that waits on the goal. Raises `InputError` for any other level.

    >>> from xrl_rules import mapf
    >>> "route[north]" in [feature.name for feature in mapf.template("route").features]
    True
    """
    if level not in LEVELS:
        raise InputError(f"unknown sensing '{level}'; the levels are {', '.join(LEVELS)}")
    included = LEVELS[: LEVELS.index(level) + 1]
    text = "".join(_package_text(f"{name}_words.xrl") for name in included)
    return read_policy(f"policy {level}\n{text}", level)


def shipped_rules(level: str) -> Policy:
    """Return the rule list that comes with the package for the level of sensing "window", "trail" or "route"."""
    return read_policy(_package_text(f"{level}.xrl"), level)


def _package_text(name: str) -> str:
    return (files("xrl_rules.learn") / name).read_text(encoding="utf-8")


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
    """Search for short lists of path finding rules, and return the best of each size, from the smallest up.

    `words` is a template, such as `template("window")`. The search first imitates the teacher, and then tries `steps`
    small changes on generated maps, within so many `rules` and `conditions`. `progress` gets the steps so far.

    Each result has a `policy`, its `size` and its `completion`, and does better than the smaller ones before it. Each
    is proved in the mapf world, with the template's own properties. Raises `InputError` if no list can be proved.

    >>> from xrl_rules import mapf
    >>> curve = mapf.learn_rules(mapf.load_teacher(), mapf.template("window"), rules=2, steps=1)
    >>> [point.size.rules for point in curve]
    [2]
    """
    require_domains(words)
    search = RuleSearch(words, rules, conditions, seed)
    best = _imitate(search, teacher, min(steps, IMITATION_STEPS), seed)

    improvements: list[Rules] = []
    for done in range(0, steps, STEPS_PER_ROUND):
        round_steps = min(STEPS_PER_ROUND, steps - done)
        best = search.climb(
            best,
            trial=partial(_trial_score, seed),
            stages=STAGES,
            steps=round_steps,
            first_trial=JUDGING_TRIALS + done,  # fresh maps each round, so that luck does not add up
            on_improvement=improvements.append,
        )
        progress(done + round_steps)

    curve = _size_curve(search, best, improvements, seed=seed, trials=min(JUDGING_TRIALS, steps))
    verdicts = [prove(MapfWorld(point.policy), Limits()) for point in curve]
    if not any(verdicts):
        raise InputError(f"no list that was found is proved safe; see to the template's forbids:\n{verdicts[-1]}")
    proved = [point for point, results in zip(curve, verdicts, strict=True) if results]
    return _pareto_front(proved)


def _imitate(search: RuleSearch, teacher: Actor, steps: int, seed: int) -> Rules:
    """Climb from a rule that moves at random to the list whose probabilities are most like the teacher's."""
    instances = generate(count=20, size=40, density=0.3, agents=8, seed=[seed, 0])
    sensing = max(required_sensing(search.template), Sensing.MEMORY)
    decisions = collect(teacher, instances, IMITATION_ROWS, seed, sensing=sensing).off_goal()

    def likeness(policy: Policy, _trial: int) -> float:
        return overlap(BoundPolicy(policy).probabilities(decisions.observations), decisions.probabilities)

    any_move = ((Option(search.each),),)
    with workers(1):  # a trial takes less time than sending the decisions would
        return search.climb(any_move, likeness, [Stage(trials=1, slack=0)], steps)


def _size_curve(search: RuleSearch, best: Rules, improvements: list[Rules], *, seed: int, trials: int) -> list[Point]:
    """Return a point for each number of rules up to that of `best`, from the smallest up.

    Each size has the last three improvements of that size as candidates, and the next larger list without the rule that
    it misses least.
    """

    @cache
    def completion(candidate: Rules) -> float:
        results = parallel_map(partial(_play_trial, seed, search.policy(candidate)), range(trials))
        return float(np.mean([result.completion for result in results]))

    by_length = defaultdict(list)
    for improvement in improvements:
        by_length[len(improvement)].append(improvement)

    curve: list[Point] = []
    for length in range(len(best), 0, -1):
        best = max([best, *by_length[length][-3:]], key=completion)
        policy = search.policy(best)
        curve.insert(0, Point(policy, size(policy), completion(best)))
        if length > 1:
            shorter = [best[:index] + best[index + 1 :] for index in range(length)]
            best = max(shorter, key=completion)
    return curve


def _pareto_front(curve: list[Point]) -> list[Point]:
    """Keep the points that do better than every smaller one."""
    front: list[Point] = []
    for point in curve:
        if not front or point.completion > front[-1].completion:
            front.append(point)
    return front


class _TrialResult(NamedTuple):
    completion: float
    delay: float  # the mean time of arrival, as a share of the horizon


_bind_policy = lru_cache(maxsize=1)(BoundPolicy)  # a policy plays several trials in a row


@lru_cache(maxsize=JUDGING_TRIALS)
def _trial_instances(seed: int, trial: int) -> tuple[Instances, Instances]:
    """Generate the maps of one trial: many with a few agents, and a few with a crowd."""
    sparse = generate(count=20, size=40, density=(0.2, 0.3, 0.3), agents=8, seed=[seed, 1, trial])
    crowded = generate(count=4, size=40, density=0.3, agents=64, seed=[seed, 2, trial])
    return sparse, crowded


def _play_trial(seed: int, policy: Policy, trial: int) -> _TrialResult:
    completions = []
    arrival_times = []
    for instances in _trial_instances(seed, trial):
        measures = measure_batch(_bind_policy(policy), InstanceBatch(instances, first=0), seed=trial)
        completions.append(measures["completion"].mean())
        arrival_times.append(measures["flowtime"].mean() / instances.agents)
    completion = np.average(completions, weights=(2, 1))  # the sparse maps count double
    return _TrialResult(float(completion), float(np.mean(arrival_times) / HORIZON))


def _trial_score(seed: int, policy: Policy, trial: int) -> float:
    result = _play_trial(seed, policy, trial)
    return result.completion - DELAY_PENALTY * result.delay
