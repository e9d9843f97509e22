"""The search over states: the standard cases, its limits, the hand-over to the solver, and its graph algorithms."""

import logging
import re
from pathlib import Path
from random import Random

import networkx as nx
import numpy as np
import pytest
from hypothesis import assume, given, settings

import xrl_rules as xrl
from xrl_rules.errors import Undecided
from xrl_rules.language.reader import read_condition
from xrl_rules.testing.strategies.inputs import stateful_writers
from xrl_rules.verification.engines.symbolic import SymbolicEngine
from xrl_rules.verification.explicit import graphs
from xrl_rules.verification.explicit.engine import ExplicitEngine
from xrl_rules.verification.worlds.base import Limits

WORLDS = Path(__file__).parents[1] / "data/worlds"
GO = xrl.parse("go")


def verify_case(name):
    return xrl.verify(xrl.load(WORLDS / f"{name}.xrl"), world=WORLDS / f"{name}_world.xrl")


@pytest.mark.parametrize("name", ["taxi", "cruise", "twins", "lake"])
def test_each_case_has_the_verdicts_in_its_comments(name):
    expected = re.findall(r"# (proved|refuted)", (WORLDS / f"{name}_world.xrl").read_text())
    assert [result.verdict for result in verify_case(name)] == [*expected, "proved"]


def test_the_cruise_controller_crashes_in_tick_13():
    ticks = verify_case("cruise")[0].counterexample
    runner = xrl.Runner(xrl.load(WORLDS / "cruise.xrl"))
    gap, speed, lead = (ticks[0].inputs[name] for name in ("gap", "speed", "lead"))
    assert len(ticks) == 13 and 30 <= gap < 80 and speed == lead
    for tick in ticks[:-1]:
        action = runner.act({"gap": gap, "speed": speed, "lead": lead})
        gap += lead - speed
        speed = min(max(speed + {"brake": -2, "hold": 0, "accelerate": 1}[action], 0), 20)
        lead = min(max(lead + tick.inputs["a"], 0), 20)
    assert gap <= 0


@pytest.mark.usefixtures("states_alone")
def test_floats_that_meet_only_thresholds_are_listed():
    policy = xrl.parse("""feature x: float32 or missing; variable n: int in [0, 300] = 0
        selector { when x > 0.25 and x < 0.5: set n = n + 1; when x is missing: set n = 0; stop }""")
    reached, beyond = xrl.verify(policy, "never n == 300; assume true; always n > 0 implies not x is missing")
    assert len(reached.counterexample) == 300 and all(0.25 < tick.inputs["x"] < 0.5 for tick in reached.counterexample)
    assert beyond.verdict == "proved"
    assert len(str(reached).splitlines()) < 120 and "..." in str(reached)


@pytest.mark.usefixtures("states_alone")
def test_inputs_that_a_tick_does_not_read_cost_nothing():
    rules = "; ".join(f"when sensor{number}: left" for number in range(200))
    policy = xrl.parse(f"selector {{ {rules}; right }}")
    assert xrl.verify(policy, world="state n: int in [0, 1]; never action == none")


@pytest.mark.usefixtures("states_alone")
def test_a_state_can_be_wider_than_a_word():
    names = [f"x{number}" for number in range(5)]
    world = f"state {', '.join(names)}: int in [-1000000000000, 1000000000000]\n"
    world += "".join(
        f"start {name} == -1000000000000; next {name} = {name} + 1 when x0 < -999999999990\n" for name in names
    )
    same, still, _ = xrl.verify(GO, "always x0 == x4; always x4 < -999999999990", world)
    assert same and len(still.counterexample) == 11


@pytest.mark.usefixtures("each_engine")
@pytest.mark.parametrize("domain", ["int in [0, 3]", "float64", "int in [0, 3] or missing"])
def test_a_task_can_write_any_value_to_a_key_that_is_sensed(domain):
    policy = xrl.parse(f"key k: {domain}; sequence {{ task Look; check k == 2; task Grab }}")
    grabs, before, _ = xrl.verify(policy, "never ticked(Grab); never k is not missing and k != 0", "sense k = 0")
    assert grabs.counterexample[0].events[0].writes == {"k": 2}
    assert before.verdict == "proved"


@pytest.mark.usefixtures("each_engine")
def test_a_start_that_no_state_meets_is_named():
    result, _ = xrl.verify(GO, "never n == 1", "state n: int in [0, 3]; start n == 1; start n == 2")
    assert result.verdict == "vacuous" and result.reason.endswith("the world's start")


def test_more_properties_than_a_label_has_bits():
    spec = "; ".join(f"never n == {2 * number}" for number in range(40))
    results = xrl.verify(GO, spec, "state n: int in [0, 99]; start n == 0; next n = n + 3 when n < 90")
    assert [len(result.counterexample) for result in results[:40]] == [
        0 if 2 * n % 3 else 2 * n // 3 + 1 for n in range(40)
    ]


COUNTING = "state n: int in [0, 1000000000]; start n == 0; next n = n + 2 when n < 999999990\n"


def test_the_solver_takes_over_from_too_many_states(monkeypatch):
    monkeypatch.setattr("xrl_rules.verification.explicit.exploration.MAX_STATES", 5000)
    early, bound, far, ranges = xrl.verify(
        GO, "never n == 400; always n < 999999999; never n == 100000", COUNTING, ticks=4, timeout=3
    )
    assert len(early.counterexample) == 201 and bound and ranges
    assert far.verdict == "bounded"
    assert "no violation within 4 ticks" in far.reason and "more than 5,000 states" in far.reason


@pytest.mark.parametrize(
    "claim",
    [
        "never n == 200000",
        "eventually n > 200000",
        "eventually n == 200000 within 150000",
        "whenever n == 199990 then n == 0 within 3",
        "eventually always n < 200000 within 3",
    ],
)
def test_a_run_that_is_too_long_to_replay_refutes_without_being_shown(claim):
    world = "state n: int in [0, 200000]; start n == 0; next n = n + 1 when n < 200000"
    result, _ = xrl.verify(GO, claim, world)
    assert (result.verdict, result.counterexample) == ("refuted", [])
    assert "over 100,000 ticks" in result.reason


def test_an_input_in_float_arithmetic_is_left_to_the_solver():
    policy = xrl.parse("feature x, y: float64 in [0, 1]; if x + y > 3 { left } else { right }")
    assert xrl.verify(policy, "never action == left", "state n: bool; next n = true")


def test_a_loop_is_found_although_the_states_are_too_many(monkeypatch, states_alone):
    monkeypatch.setattr("xrl_rules.verification.explicit.exploration.MAX_STATES", 5000)
    world = COUNTING.replace("when", "when push and") + "input push: bool"
    assert xrl.verify(GO, "eventually n > 100", world)[0].reason.endswith("can repeat for ever")


def test_the_search_reports_its_progress(caplog):
    with caplog.at_level(logging.DEBUG, "xrl_rules"):
        verify_case("cruise")
    assert any(re.fullmatch(r"[\d,]+ states found, [\d,]+ searched", message) for message in caplog.messages)


@settings(max_examples=settings.default.max_examples // 15)
@given(stateful_writers)
def test_both_engines_agree_on_trees_with_tasks_keys_and_timers(writer):
    """The solver's side is held to an exhaustive search of the runner elsewhere. Here tasks also write keys."""
    policy = xrl.parse(writer.policy(2))
    assume(2 <= len(writer.tasks) <= 5)
    first, second = writer.random.sample(writer.tasks, 2)
    engines = ExplicitEngine(policy, None, [], has_chances=False), SymbolicEngine(policy, None, [])
    for text in (
        f"ticked({first}) and failed({second})",
        f"halted({first})",
        f"running({first}) and once failed({second})",
    ):
        try:
            listed, solved = (engine.find_tick(read_condition(policy, text), Limits()) for engine in engines)
        except Undecided as error:
            assert "replay" not in str(error)
            assume(False)
        assert (listed and len(listed.ticks)) == (solved and len(solved.ticks)), text


def random_graph(seed):
    random = Random(seed)
    count = random.randint(1, 12)
    edges = sorted((random.randrange(count), random.randrange(count)) for _ in range(random.randrange(2 * count)))
    usable = np.array([random.random() < 0.8 for _ in edges], bool)
    first = np.searchsorted([source for source, _ in edges], range(count + 1)).astype(np.int32)
    reference = nx.DiGraph([edge for edge, is_usable in zip(edges, usable, strict=True) if is_usable])
    reference.add_nodes_from(range(count))
    return (first, np.array([target for _, target in edges], np.int32), usable), reference


def test_components_and_paths_are_those_of_networkx():
    for seed in range(300):
        graph, reference = random_graph(seed)
        states = np.arange(len(reference), dtype=np.int32)
        component = graphs.components(*graph, states)
        found = {frozenset(states[component == number].tolist()) for number in set(component)}
        assert found == set(map(frozenset, nx.strongly_connected_components(reference)))
        assert all(component[source] >= component[target] for source, target in reference.edges)
        for goal, length in nx.single_source_shortest_path_length(reference, 0).items():
            assert len(graphs.shortest_path(*graph, 0, int(goal))) == length

        longest = graphs.longest_paths(*graph, component, graphs.grouped(component, len(states))[1])
        ahead = reference.subgraph({0} | nx.descendants(reference, 0))
        assert longest[0] == (
            nx.dag_longest_path_length(ahead) if nx.is_directed_acyclic_graph(ahead) else graphs.ENDLESS
        )
