"""Random small worlds get the verdicts of an explicit search, which shares no code with the product.

Each part of a world is written twice: as text for the prover, and as a Python expression for the search.
"""

from collections import Counter
from itertools import product
from random import Random
from types import SimpleNamespace

import networkx as nx

import xrl_rules as xrl

STATES = list(product(range(4), [False, True]))  # x and lit
INPUTS = list(product([False, True], range(2)))  # gust and push
ACTIONS = ["stay", "up", "down"]


def comparison(random, name):
    text = f"{name} {random.choice(['<', '<=', '>', '==', '!='])} {random.randrange(4)}"
    return text, f"({name} is not None and {text})"


def combined(random, atoms):
    """One of the atoms, its negation, or two of them joined."""
    (text, code), (other_text, other_code) = (random.choice(atoms) for _ in range(2))
    word = random.choice(["", "", "not", "and", "or"])
    if word in ("and", "or"):
        return f"({text} {word} {other_text})", f"({code} {word} {other_code})"
    return f"{word} {text}", f"({word} {code})"


def random_world(random):
    def about_state():
        return [comparison(random, "x"), comparison(random, "x"), ("lit", "lit")]

    inputs = [("gust", "gust"), ("push == 1", "push == 1")]
    acts = [(f"action == {action}", f"action == '{action}'") for action in ACTIONS]
    is_missing = ("seen is missing", "seen is None")
    rules = [
        (combined(random, [comparison(random, "seen"), is_missing, ("lit", "lit")]), random.sample(ACTIONS, count))
        for count in (1, random.choice([1, 1, 2]))
    ]
    up_to = random.choice([3, 3, 3, 3, 4])  # 4 lets x leave its range
    changes = [
        ("x + 1", (f"action == up and x < {up_to}", f"action == 'up' and x < {up_to}")),
        ("x - 1", ("action == down and x > 0", "action == 'down' and x > 0")),
    ]
    if random.random() < 0.5:
        changes.insert(random.randrange(3), (random.choice(["push", "x", "3 - x"]), combined(random, inputs)))
    given = [
        combined(random, inputs),
        ("seen is not missing", "seen is not None"),
        ("seen is not missing", "seen is not None"),
        ("previously gust implies not gust", "not (gust_before and gust)"),
        ("previously gust implies push == 1", "not gust_before or push == 1"),
        ("not previously gust", "not gust_before"),
        ("gust", "gust"),
    ]
    return SimpleNamespace(
        rules=rules,
        otherwise=random.choice(ACTIONS),
        start=combined(random, [*about_state(), ("x == 0", "x == 0"), ("gust", "gust")]),
        changes=changes,
        lights=combined(random, about_state() + inputs + acts),
        given=random.sample(given, random.randrange(4)),
        owed=random.choice([[], [comparison(random, "x")]]),
        never=combined(random, about_state() + acts),
        eventually=combined(random, about_state() + acts + inputs),
    )


def texts(world):
    arms = " el".join(f"if {test} {{ choose {', '.join(actions)} }}" for (test, _), actions in world.rules)
    policy = f"""actions stay, up, down; feature seen: int in [0, 3] or missing; feature lit: bool
        {arms} else {{ {world.otherwise} }}"""
    lines = [
        "world small; state x: int in [0, 3]; state lit: bool; input gust: bool; input push: int in [0, 1]",
        f"start {world.start[0]}; sense seen = x",
        *(f"next x = {value} when {test}" for value, (test, _) in world.changes),
        f"next lit = true when {world.lights[0]}; next lit = false",
        *(f"assume {test}" for test, _ in world.given + world.owed),
        f"never {world.never[0]}; eventually {world.eventually[0]}",
    ]
    return policy, "\n".join(lines)


def holds(test, tick):
    return eval(test[1], {}, dict(tick))


def ticks_from(world, x, lit, gust_before):
    """Each tick that the assumptions about inputs admit in this state."""
    for (gust, push), seen in product(INPUTS, [x, None]):
        tick = {"x": x, "lit": lit, "gust_before": gust_before, "gust": gust, "push": push, "seen": seen}
        if all(holds(test, tick) for test in world.given):
            for action in next((actions for test, actions in world.rules if holds(test, tick)), [world.otherwise]):
                yield tuple({**tick, "action": action}.items())


def explored(world):
    """The graph of the ticks that can be reached, the first ticks, and whether x can leave its range."""
    first = [tick for state in STATES for tick in ticks_from(world, *state, False) if holds(world.start, tick)]
    graph, pending, leaves_range = nx.DiGraph(), list(first), False
    graph.add_nodes_from(first)
    while pending:
        tick = pending.pop()
        value = next((value for value, test in world.changes if holds(test, tick)), "x")
        if (x := holds((value, value), tick)) not in range(4):
            leaves_range = True
            continue
        for following in ticks_from(world, x, holds(world.lights, tick), dict(tick)["gust"]):
            if following not in graph:
                pending.append(following)
            graph.add_edge(tick, following)
    return graph, first, leaves_range


def searched(world):
    """The verdicts on `never`, `eventually`, the assumption about state if there is one, and the ranges."""
    graph, first, leaves_range = explored(world)
    waiting = graph.subgraph(tick for tick in graph if not holds(world.eventually, tick))
    reached = {tick for start in first if start in waiting for tick in nx.descendants(waiting, start) | {start}}
    broken = [
        any(holds(world.never, tick) for tick in graph),
        not nx.is_directed_acyclic_graph(waiting.subgraph(reached)),
        *(not all(holds(test, tick) for tick in graph) for test in world.owed),
        leaves_range,
    ]
    unbroken = "unknown" if leaves_range else "vacuous" if nx.is_directed_acyclic_graph(graph) else "proved"
    return ["refuted" if is_broken else unbroken for is_broken in broken]


def test_random_worlds_get_the_verdicts_of_an_explicit_search(each_engine):
    seen = Counter()
    for seed in range(100):
        world = random_world(Random(seed))
        policy, text = texts(world)
        verdicts = [result.verdict for result in xrl.verify(xrl.parse(policy), world=text)]
        assert verdicts == searched(world), f"{policy}\n{text}"
        seen.update(enumerate(verdicts[:2]))
    assert len(seen) == 8, "each of four verdicts is reached for both kinds of property"
