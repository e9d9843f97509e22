"""Properties over time and counts get the verdicts of a plain search, which shares no code with the product."""

import re
from collections import Counter
from fractions import Fraction
from itertools import product
from math import comb
from pathlib import Path
from random import Random
from typing import NamedTuple

import networkx as nx
import pytest

import xrl_rules as xrl

WORLDS = Path(__file__).parents[1] / "data/worlds"
DEPTH = 30  # of the search with counts; the machines have 3 states, and the limits are below 5
TESTS = {
    "x == 0": lambda tick: tick.x == 0,
    "x > 0": lambda tick: tick.x > 0,
    "x == 2": lambda tick: tick.x == 2,
    "x != 1": lambda tick: tick.x != 1,
    "gust": lambda tick: tick.gust,
    "action == up": lambda tick: tick.action == "up",
    "(action == down or x == 1)": lambda tick: tick.action == "down" or tick.x == 1,
}


class Tick(NamedTuple):
    x: int
    gust: bool
    action: str


class Machine:
    """A random table of the actions and the next `x`, for each `x` and `gust`. It starts with `x` at 0."""

    def __init__(self, random):
        cases = list(product(range(3), [False, True]))
        self.actions = {case: random.choice([["up"], ["up"], ["down"], ["up", "down"]]) for case in cases}
        self.following = {(x, gust): random.choice([min(x + 1, 2)] * 3 + [0, 1]) for x, gust in cases}

    def ticks(self, x):
        return [Tick(x, gust, action) for gust in (False, True) for action in self.actions[x, gust]]

    def after(self, tick):
        return self.following[tick.x, tick.gust]

    def verify(self, spec, in_world):
        """The product's results, with `x` as the state of a world or as a variable of the policy."""
        tests = {(x, gust): f"x == {x} and gust == {str(gust).lower()}" for x, gust in self.actions}
        rules = " ".join(f"when {tests[case]}: choose {', '.join(self.actions[case])};" for case in tests)
        head = "actions up, down; feature gust: bool;"
        if in_world:
            policy = f"{head} feature x: int in [0, 2]; selector {{ {rules} }}"
            changes = "; ".join(f"next x = {self.following[case]} when {tests[case]}" for case in tests)
            world = f"world w; state x: int in [0, 2]; start x == 0; {changes}; {spec}"
            return xrl.verify(xrl.parse(policy), world=world)[:-1]
        changes = " ".join(f"when {tests[case]}: set n = {self.following[case]};" for case in tests)
        tree = f"sequence {{ set x = n; selector {{ {changes} }} selector {{ {rules} }} }}"
        return xrl.verify(xrl.parse(f"{head} variable x, n: int in [0, 2] = 0; {tree}"), spec)

    def replayed(self, counterexample):
        run = []
        for shown in counterexample:
            run.append(Tick(self.after(run[-1]) if run else 0, shown.inputs["gust"], shown.action))
            assert run[-1] in self.ticks(run[-1].x)
        return run

    def graph(self):
        """The ticks that can be reached, each with an edge to those that can follow it."""
        every = [tick for x in range(3) for tick in self.ticks(x)]
        graph = nx.DiGraph((tick, later) for tick in every for later in self.ticks(self.after(tick)))
        return graph.subgraph(reached(graph, self.ticks(0)))

    def shortest_breach(self, monitor):
        """The length of a shortest run that the monitor rejects, or None. The monitor's counts have no limit."""
        layer = {(0, (0, 0))}
        for length in range(1, DEPTH):
            steps = [(tick, *monitor(*memory, tick)) for x, memory in layer for tick in self.ticks(x)]
            if any(is_broken for *_, is_broken in steps):
                return length
            layer = {(self.after(tick), (first, second)) for tick, first, second, _ in steps}
        return None


def reached(graph, starts):
    return {tick for start in starts if start in graph for tick in nx.descendants(graph, start) | {start}}


def safety_properties(random):
    """Each property that one tick can break, with a monitor: from two numbers and a tick to new ones and a breach."""
    (a, is_a), (b, is_b), (c, is_c) = random.sample(list(TESTS.items()), 3)
    limit = random.randrange(4)

    def eventually(ticks, seen, tick):
        return ticks + 1, seen or is_a(tick), ticks == limit and not (seen or is_a(tick))

    def whenever(waited, _, tick):
        waited = 0 if is_b(tick) else waited + (waited > 0 or is_a(tick))
        return waited, 0, waited > limit

    def for_good(ticks, _, tick):
        return ticks + 1, 0, ticks >= limit and not is_b(tick)

    def afresh(count, _, tick):
        count = 0 if is_b(tick) else count + is_c(tick)
        return count, 0, count > limit

    def with_feature(first, second, tick):
        first = 0 if is_c(tick) else first + is_a(tick)
        second += is_b(tick)
        return first, second, first + 2 * second == tick.x + limit

    def nested(inner, outer, tick):
        inner += is_a(tick)
        outer += inner == 2
        return inner, outer, outer > limit and inner < 4

    def difference(_, __, tick):  # each tick with `a` is counted on both sides, the second time a tick later
        return 0, 0, is_a(tick) > tick.x

    return {
        f"eventually {a} within {limit}": eventually,
        f"whenever {a} then {b} within {limit}": whenever,
        f"eventually always {b} within {limit}": for_good,
        f"always count({c}, reset by {b}) <= {limit}": afresh,
        f"never count({a}, reset by {c}) + 2 * count({b}) == x + {limit}": with_feature,
        f"never {limit} < count(count({a}) == 2) and count({a}) < 4": nested,
        f"always count({a}) - x <= count(previously {a})": difference,
    }


@pytest.mark.parametrize("in_world", [True, False])
def test_deadlines_and_counts_are_broken_by_the_shortest_runs_of_a_plain_search(each_engine, in_world):
    seen = Counter()
    for seed in range(3 if each_engine == "solver_alone" else 20):
        random = Random(2 * seed + in_world)
        machine = Machine(random)
        properties = safety_properties(random)
        results = machine.verify("; ".join(properties), in_world)
        for (text, monitor), result in zip(properties.items(), results, strict=True):
            length = machine.shortest_breach(monitor)
            expected = ("refuted", length) if length else ("proved", 0)
            assert (result.verdict, len(result.counterexample)) == expected, (seed, text)
            memory = (0, 0)
            for number, tick in enumerate(machine.replayed(result.counterexample), 1):
                *memory, is_broken = monitor(*memory, tick)
                assert is_broken == (number == length), (seed, text)
            seen[result.verdict] += 1
    assert min(seen["proved"], seen["refuted"]) >= 4


def waits_for_ever(graph, starts, is_goal):
    unmet = graph.subgraph(tick for tick in graph if not is_goal(tick))
    return not nx.is_directed_acyclic_graph(unmet.subgraph(reached(unmet, starts)))


@pytest.mark.parametrize("in_world", [True, False])
def test_properties_without_a_deadline_are_broken_by_true_loops(each_engine, in_world):
    seen = set()
    for seed in range(8 if each_engine == "solver_alone" else 30):
        random = Random(2 * seed + in_world)
        machine = Machine(random)
        graph = machine.graph()
        (a, is_a), (b, is_b) = random.sample(list(TESTS.items()), 2)
        results = machine.verify(f"eventually {b}; whenever {a} then {b}; eventually always {b}", in_world)
        are_broken = [
            waits_for_ever(graph, machine.ticks(0), is_b),
            waits_for_ever(graph, filter(is_a, graph), is_b),
            any(not is_b(tick) and tick in reached(graph, graph[tick]) for tick in graph),
        ]
        for form, (result, is_broken) in enumerate(zip(results, are_broken, strict=True)):
            assert result.verdict == ("refuted" if is_broken else "proved"), (seed, result.claim)
            seen.add((form, is_broken))
            if is_broken:
                run = machine.replayed(result.counterexample)
                loop = run[int(re.match(r"ticks? (\d+)", result.reason)[1]) - 1 :]
                assert machine.after(loop[-1]) == loop[0].x
                unanswered = any(is_a(tick) and not any(map(is_b, run[at:] + loop)) for at, tick in enumerate(run))
                assert [not any(map(is_b, run)), unanswered, not all(map(is_b, loop))][form], (seed, result.claim)
    assert len(seen) == 6, "each form is both proved and refuted"


CLOCK = "world clock; state x: int in [0, 4]; start x == 0; next x = x + 1 when x < 4; next x = 0;"


def in_world(world, policy="go", **options):
    return xrl.verify(xrl.parse(policy), world=world, **options)[:-1]


def test_a_missed_deadline_is_put_into_words(each_engine):
    spec = "eventually x == 4 within 3; whenever x == 2 then x == 0 within 2; eventually always x > 0 within 2"
    assert [result.reason for result in in_world(CLOCK + spec)] == [
        "it is due in tick 1, and has not held by tick 4",
        "it is due in tick 3, and has not held by tick 5",
        "it is to hold for good from tick 3 on, and does not hold in tick 6",
    ]


def test_a_distant_deadline_is_proved_or_broken_by_a_loop(each_engine):
    spec = "whenever x == 1 then x == 0 within 1000000; whenever x == 1 then x > 4 within 1000000"
    met, missed = in_world(CLOCK + spec)
    assert met and missed.verdict == "refuted" and missed.ends_in_a_loop


def test_the_solver_gives_a_shortest_loop(solver_alone):
    (result,) = in_world(CLOCK + "eventually always x != 3")
    assert result.reason == "ticks 1 to 5 can repeat for ever"


def test_a_wait_that_the_solver_cannot_bound_is_not_proved(solver_alone):
    (result,) = in_world(CLOCK + "whenever x == 1 then x == 0", ticks=3)
    assert result.verdict == "bounded" and result.reason.startswith("no loop within 3 ticks, and no proof")


def test_a_count_can_be_assumed_and_can_drive_a_world(each_engine):
    world = """world w; input gust: bool; state worn: bool; start not worn; next worn = true when count(gust) >= 3
        assume count(gust, reset by not gust) <= 1; never worn; whenever gust then not gust within 1"""
    wears, calms = in_world(world)
    assert len(wears.counterexample) == 6 and calms
    (ended,) = xrl.verify(xrl.parse("go"), "assume count(true) <= 3; always action == go")
    assert ended.verdict == "vacuous"


def test_each_action_of_a_forall_has_a_count_of_its_own(each_engine):
    policy = xrl.parse("""actions a, b; group g = a, b; feature cap[a]: int in [1, 1]; feature cap[b]: int in [3, 3]
        if last_action == a { b } else { a }""")
    (result,) = xrl.verify(policy, "forall d in g: never action == b and action == d and count(action == d) > cap[d]")
    assert len(result.counterexample) == 8


def test_a_difference_that_drifts_is_not_cut_short(solver_alone):
    """`b` leads by up to 6, and then `a` catches up. A register that stopped early would see `a` overtake too soon."""
    policy = xrl.parse("feature a, b: bool; go")
    spec = """assume a implies count(true) > 6; assume b implies count(true) <= 6; assume a or b
        always count(a) <= count(b)"""
    (result,) = xrl.verify(policy, spec)
    assert len(result.counterexample) == 13


def test_only_a_proof_about_a_difference_rests_on_counts_staying_small(solver_alone):
    policy = xrl.parse("feature asked, ready: bool; when asked and ready: serve")
    spec = "always count(action == serve) <= count(asked); always count(asked, reset by true) == 0"
    difference, plain = xrl.verify(policy, spec)
    assert difference and plain
    assert set(difference.assumptions) - set(plain.assumptions) == {"no sum or difference of counts reaches 10^15"}


def test_a_count_past_the_solvers_ticks_is_reached_by_listing_states():
    (result,) = xrl.verify(xrl.parse("feature a: bool; go"), "always count(a) <= 300")
    assert len(result.counterexample) == 301


def test_the_chance_of_a_count_is_binomial():
    (result,) = in_world("world w; random hit: bool; chance(never count(hit and count(true) <= 6) > 3) >= 0.5")
    assert result and result.exact_chance == Fraction(sum(comb(6, hits) for hits in range(4)), 2**6)


TWINS = """world twins; state y, x: int in [0, 1000]; start x == 0 and y == 0
    next x = x + 1 when x < 1000; next y = y + 1 when y < 1000;"""


@pytest.fixture
def induction_alone(solver_alone, monkeypatch):
    """Spacer proves nothing, so that a test need not wait for it to run out of time."""
    monkeypatch.setattr("xrl_rules.verification.engines.induction.is_unreachable", lambda *_: False)


def test_the_solver_proves_the_twins(solver_alone):
    assert xrl.verify(xrl.load(WORLDS / "twins.xrl"), world=WORLDS / "twins_world.xrl")


@pytest.mark.parametrize(
    ("lemma", "claim"),
    [
        ("always x == y", "never x == 1000 and y < 1000"),
        ("always x == y", "eventually y == 1000 decreases 1000 - x"),
        ("always x == y", "eventually always x < 1000 or y == 1000 within 1"),
        ("always x == y and (not once x == 500 or y >= 500)", "never once x == 500 and y == 400"),
        ("always x == y and count(x < 1000) <= y + 1", "never count(x < 1000) == 900 and y < 800"),
    ],
)
def test_a_proved_invariant_is_a_lemma_wherever_it_stands(induction_alone, lemma, claim):
    assert [result.verdict for result in in_world(TWINS + claim, ticks=3)] == ["bounded"]
    assert all(in_world(f"{TWINS} {lemma}; {claim}", ticks=3))
    assert all(in_world(f"{TWINS} {claim}; {lemma}", ticks=3))


def test_a_lemma_bounds_a_wait(solver_alone):
    spec = "whenever x > 0 then x < 1000 or y == 1000; eventually always x < 1000 or y == 1000; always x == y"
    assert all(in_world(TWINS + spec, ticks=4, timeout=10))


def test_what_is_not_proved_is_no_lemma(induction_alone):
    results = in_world(TWINS + "never x == 900; never x >= 900; never x == 1; never x == 2", ticks=3)
    assert [result.verdict for result in results] == ["bounded", "bounded", "refuted", "refuted"]


def test_a_lemma_does_not_hide_a_value_that_leaves_its_range(solver_alone):
    world = "world w; state x: int in [0, 3]; start x == 0; sense seen = x; next x = x + 1 when x < 3; always x < 3"
    lemma, ranges = xrl.verify(xrl.parse("feature seen: int in [0, 2]; go"), world=world)
    assert (lemma.verdict, ranges.verdict) == ("unknown", "refuted")


def test_a_lemma_proves_that_values_stay_within_their_ranges(induction_alone):
    world = """state full, empty: int in [0, 1000000000]; start full + empty == 1000000000
        next full = full + 1 when empty > 0; next empty = empty - 1 when empty > 0
        always full + empty == 1000000000"""
    assert xrl.verify(xrl.parse("go"), world=world, ticks=3)
