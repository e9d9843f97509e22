"""How many behavior-changing mutants `assert_agrees` catches, beside uniform random inputs.

Every mutant of each policy is tried. One that neither method catches counts as a miss, unless it is shown to behave
just as the original does: by `diff` for a decision tree, and by a search of every pair of states for a behavior tree.
"""

import itertools
import re
import sys
import time
from collections import defaultdict
from random import Random

import numpy as np
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier
from timing import table

import xrl_rules as xrl
from xrl_rules.ir.nodes import descendants
from xrl_rules.testing import Failure, Outcomes, assert_agrees
from xrl_rules.testing.inputs.stimuli import OUTCOMES

SECONDS = 10
MOST_SEARCHED = 300_000  # ticks, in showing that an uncaught mutant keeps the behavior
UNIFORM_ROWS, UNIFORM_TICKS, RUN = 1_000_000, 10_000, 30
ACTIONS = ("a0", "a1", "a2", "a3", "a4")
COMPARISON = re.compile(r"(\w+) ([<>]=?) (-?[\d.]+(?:e[-+]?\d+)?)")
FLIPPED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


def decision_tree(seed):
    rows, labels = make_classification(20_000, 10, n_informative=8, n_classes=5, random_state=seed)
    rows = (rows - rows.min(axis=0)) / np.ptp(rows, axis=0)
    model = DecisionTreeClassifier(max_leaf_nodes=200, random_state=0).fit(rows, labels)
    features = {f"feat{at}": "float32 in [0, 1]" for at in range(10)}
    return xrl.from_sklearn(model, action_names=ACTIONS, features=features)


def behavior_tree(seed):
    """A random tree of 50 nodes, with guards, tasks, memory and five or more actions. Each node can be ticked."""
    random, tasks = Random(seed), itertools.count()

    def test():
        return f"x{random.randrange(12)} {random.choice(list(FLIPPED))} {random.randint(5, 95) / 100}"

    def node(size, acts):
        """An action never succeeds, so there is none early in a sequence, or below a decorator."""
        if size == 1:
            return random.choice([f"check {test()}", f"task t{next(tasks)}"])
        if size == 2 and acts:
            return f"when {test()}: {random.choice(ACTIONS)}"
        if size == 2 or random.random() < 0.1:
            return f"{random.choice(['invert', 'retry times=2'])} {{ {node(size - 1, False)} }}"
        kind = random.choice(["sequence", "selector"])
        cuts = [0, *sorted(random.sample(range(1, size - 1), min(size - 2, random.randint(1, 3)))), size - 1]
        children = (node(b - a, acts and (kind == "selector" or b == size - 1)) for a, b in itertools.pairwise(cuts))
        return f"{kind} {random.choice(['', 'memory'])} {{ {'; '.join(children)} }}"

    features = "".join(f"feature x{at}: float{(32, 64)[at % 2]} in [0, 1]\n" for at in range(12))
    while True:
        policy = xrl.parse(f"actions {', '.join(ACTIONS)}\n{features}{node(50, True)}")
        assert len(list(descendants(policy.root))) == 50
        if xrl.size(policy).rules >= 5 and all(finding.kind == "skipped guard" for finding in xrl.lint(policy)):
            return policy


def mutants(policy):
    text, features = xrl.export(policy, "xrl"), {feature.name: feature for feature in policy.features}
    start = text.index("\n\n", text.rindex("\nfeature "))

    def changed(match, new):
        return xrl.parse(text[: match.start()] + new + text[match.end() :])

    for match in COMPARISON.finditer(text, start):
        name, sign, number = match.groups()
        feature = features[name]
        for moved in (feature.below(feature.stored(float(number))), feature.above(feature.stored(float(number)))):
            yield "threshold moved one step", changed(match, f"{name} {sign} {moved!r}")
        yield "comparison flipped", changed(match, f"{name} {FLIPPED[sign]} {number}")
    for match in re.compile(r"\ba(\d)\b").finditer(text, start):
        yield "action swapped", changed(match, ACTIONS[(int(match[1]) + 1) % len(ACTIONS)])
    for match in re.compile(" memory").finditer(text, start):
        yield "memory dropped", changed(match, "")


def uniform_rows(policy):
    rows = np.random.default_rng(0).random((UNIFORM_ROWS, len(policy.features)))
    expected = xrl.Runner(policy).predict(rows)
    return lambda mutant: not np.array_equal(xrl.Runner(mutant).predict(rows), expected)


def uniform_ticks(policy):
    random, names = Random(0), re.findall(r"task (\w+)", xrl.export(policy, "xrl"))
    steps = [
        ([random.random() for _ in policy.features], {name: [random.choice(OUTCOMES)] for name in names})
        for _ in range(UNIFORM_TICKS)
    ]

    def ticks(runner):
        for at, (row, outcomes) in enumerate(steps):
            if at % RUN == 0:
                runner.reset()
            yield runner.tick(row, Outcomes(outcomes))

    expected = list(ticks(xrl.Runner(policy)))
    return lambda mutant: any(a != b for a, b in zip(ticks(xrl.Runner(mutant)), expected, strict=True))


class Choices(dict):
    """Values that are picked when first asked for. The other picks wait in `pending`."""

    def __init__(self, picks, options, pending):
        super().__init__(picks)
        self.options, self.pending = options, pending

    def __missing__(self, key):
        first, *others = self.options.get(key, OUTCOMES)
        self.pending += [{**self, key: other} for other in others]
        return self.setdefault(key, first)

    def tasks(self):
        calls = defaultdict(itertools.count)
        return lambda name: self[name, next(calls[name])]


def same_over_time(policy, mutant):
    """Try each outcome, and a value between each two thresholds, in every pair of states that can be reached."""
    options = {feature.name: {0.0, 1.0} for feature in policy.features}
    features = {feature.name: feature for feature in policy.features}
    for name, sign, number in COMPARISON.findall(xrl.export(policy, "xrl") + xrl.export(mutant, "xrl")):
        value = features[name].stored(float(number))
        options[name].add(value if sign in ("<=", ">") else features[name].below(value))
    runners = xrl.Runner(policy), xrl.Runner(mutant)

    def states():
        return tuple(r._memory.state for r in runners)

    seen, searched = set(waiting := [states()]), itertools.count()
    while waiting:
        before, pending = waiting.pop(), [{}]
        while pending:
            choices, ticks = Choices(pending.pop(), options, pending), []
            for runner, state in zip(runners, before, strict=True):
                runner._memory.state = state
                ticks.append(runner.tick(choices, choices.tasks()))
            if ticks[0] != ticks[1] or next(searched) > MOST_SEARCHED:
                return False
            if (after := states()) not in seen:
                seen.add(after)
                waiting.append(after)
    return True


def caught(policy, mutant):
    """Whether the harness fails the mutant in time, and the CPU time that it takes, shrinking included."""
    start = time.process_time()
    try:
        assert_agrees(policy, mutant)
    except Failure:
        return time.process_time() - start <= SECONDS, time.process_time() - start
    return False, time.process_time() - start


def lines(title, policies, uniform, same):
    results = defaultdict(list)
    for policy in policies:
        by_chance = uniform(policy)
        for kind, mutant in mutants(policy):
            (found, seconds), lucky = caught(policy, mutant), by_chance(mutant)
            results[kind].append((found, lucky, seconds) if found or lucky or not same(policy, mutant) else None)
    for kind, tried in [*results.items(), ("all", list(itertools.chain(*results.values())))]:
        found, lucky, seconds = zip(*filter(None, tried), strict=True)
        rates = (f"{sum(hits)} ({sum(hits) / len(hits):.1%})" for hits in (found, lucky))
        yield title, kind, str(len(tried)), str(len(found)), *rates, max(seconds)


if __name__ == "__main__":
    first = int(sys.argv[1]) if sys.argv[1:] else 0
    trees = lines("200-leaf tree", [decision_tree(first)], uniform_rows, lambda *both: xrl.diff(*both).equivalent)
    behaviors = lines(
        "three 50-node behavior trees", map(behavior_tree, range(first, first + 3)), uniform_ticks, same_over_time
    )
    header = ["policy", "mutation", "mutants", "change behavior", "harness", "uniform inputs", "slowest, CPU s"]
    table(header, itertools.chain(trees, behaviors))
