"""`repair`, against brute force."""

from dataclasses import replace
from itertools import product
from pathlib import Path
from random import Random

import pytest
from oracles.semantics import Oracle, every_input

import xrl_rules as xrl
from xrl_rules.ir.policy import Spec
from xrl_rules.smt import escalation
from xrl_rules.testing.strategies.policy_text import ACTIONS, PolicyWriter
from xrl_rules.transforms.repair import guards
from xrl_rules.transforms.repair.api import require_repairable
from xrl_rules.verification.engines import boxes

ROOTS = [
    "if x > 1 { a } else { b }",
    "choose a, b",
    "prefer b, a",
    "default c; choose a, b",
    "forbid a when y == 0; when x > 0: choose a, b",
    "selector { when y > 2: c; when x < 3: a; b }",
]
CLAIMS = [
    ("never action == a and y > 1", lambda x, y, action: not (action == "a" and y > 1)),
    ("always x == y implies action == c", lambda x, y, action: x != y or action == "c"),
    ("never action != b and x > 2", lambda x, y, action: not (action != "b" and x > 2)),
]


@pytest.mark.parametrize(("root", "claim"), list(product(ROOTS, CLAIMS)))
def test_a_repair_is_safe_and_keeps_all_that_was(root, claim):
    text, holds = claim
    policy = xrl.parse(f"actions a, b, c; feature x, y: int in [0, 3]; {root}")
    before, after = xrl.Runner(policy), xrl.Runner(xrl.parse(xrl.export(xrl.repair(policy, text), "xrl")))
    for row in product(range(4), repeat=2):
        then, now = ({a: p for a, p in dict(r.explain(row).chances).items() if a} for r in (before, after))
        safe = {action for action in then if holds(*row, action)}
        assert (now or not then) and all(holds(*row, action) for action in now)
        assert set(now) == safe or not safe
        assert now == then or safe != set(then) or not then


def test_repair_shows_the_input_where_no_action_is_safe():
    policy = xrl.parse("actions a, b; feature x: int in [0, 9]; a")
    with pytest.raises(xrl.UnsupportedError, match="no action is safe for x = 5"):
        xrl.repair(policy, "never action == a and x >= 5; never action == b and x <= 5")


def test_the_repair_command_gives_the_cost_on_data(cli):
    Path("p.xrl").write_text("actions a, b; feature x: int in [0, 9]; a")
    Path("rows.csv").write_text("x\n1\n2\n3\n9\n")
    code, out, _ = cli("repair", "p.xrl", "-p", "never action == a and x > 5", "--data", "rows.csv", "-o", "q.xrl")
    assert code == 0 and "added: forbid a when x > 5" in out and "changes on 1 of 4 rows" in out
    assert xrl.verify(xrl.load("q.xrl"))


DECLARATIONS = """
actions stay, up, down, 7
group moves = up, down
feature n: int in [0, 1] or missing
feature k: int in [0, 1]
feature mode: {slow, fast, "off road"}
feature free[moves]: bool
"""


def random_spec(writer):
    """Most of these can be met, as each rules out some actions under some test."""
    extra = writer.pick([(), (), ("allowed",)])
    test, action = writer.test(("d",), extra), writer.pick([*ACTIONS, "d", "d", "none"])
    claim = writer.pick(
        [
            *[f"never action == {action} and {test}"] * 4,
            f"never action != {action} and {test}",
            f"always not {test} or not {writer.test(('d',), ('action',), 1)} or action == 7",
        ]
    )
    assumption = writer.pick(["", "", "", f"assume {writer.test((), extra, 1)} or k == 0\n"])
    return f"{assumption}forall d in moves: {claim} and (n is missing or true)"


def safe_actions(oracle, specs):
    """By position, with -1 for no action."""
    met = [spec for spec in specs if all(oracle.holds(test, {}) for test in spec.assumptions)]
    actions = range(-1, len(oracle.policy.actions))
    return {a for a in actions if not any(oracle.breaks(claim, a) for spec in met for claim in spec.properties)}


def check_random_repair(seed):
    """Whether the repair changed the policy. A refusal is right only where some input has no safe action."""
    writer = PolicyWriter(Random(seed), arithmetic=seed % 10 == 0)
    text = writer.policy(DECLARATIONS, writer.pick([1, 2, 2]))
    own, given = writer.pick(["", "", random_spec(writer)]), random_spec(writer)
    policy = xrl.parse(f"{text}\n{own}")
    specs = [policy.spec, xrl.parse(f"{text}\n{given}").spec]
    default = writer.pick([None, None, "stay", "down"])
    oracles = [(inputs, Oracle(policy, inputs)) for inputs in every_input(policy)]
    try:
        repaired = xrl.repair(policy, given, default=default)
    except xrl.UnsupportedError as error:
        assert "no action is safe" in str(error), seed
        assert any(not any(a >= 0 and o.allowed(a) for a in safe_actions(o, specs)) for _, o in oracles), seed
        return False
    written = xrl.parse(xrl.export(repaired, "xrl"))
    assert set(written.spec.properties) == set(xrl.parse(f"{text}\n{own}\n{given}").spec.properties), seed
    changed = False
    for inputs, oracle in oracles:
        after = Oracle(written, inputs)
        then, now = oracle.outcome()[1], after.outcome()[1]
        assert set(now) <= safe_actions(after, specs), seed
        assert -1 not in now or -1 in then, seed
        assert all(oracle.allowed(action) for action in now.keys() - then.keys()), seed
        kept = {a: then[a] for a in then.keys() & safe_actions(oracle, specs) if a >= 0 or default is None}
        assert not kept or now == {a: chance / sum(kept.values()) for a, chance in kept.items()}, seed
        changed |= now != then
    return changed


@pytest.mark.parametrize("part", range(4))
def test_a_thousand_random_repairs_change_no_safe_action(part):
    """A quarter of them each. Only a repair that changes the policy counts."""
    seeds, changed = iter(range(10_000 * part, 10_000 * part + 1000)), 0
    while changed < 250:
        changed += check_random_repair(next(seeds))


def test_random_repairs_are_as_right_when_the_solver_decides(monkeypatch):
    def give_up(*_):
        raise boxes.NeedsSolver

    monkeypatch.setattr(boxes.Walker, "ends", give_up)
    assert sum(map(check_random_repair, range(50_000, 50_040))) > 10


def table(policy):
    runner = xrl.Runner(policy)
    return [runner.tick(row).action for row in product([False, True], repeat=len(policy.features))]


def test_a_default_stays_wherever_it_was_safe():
    policy = xrl.parse("actions stop, go; feature clear, on_crossing: bool; default stop; when clear: go")
    assert table(xrl.repair(policy, "never on_crossing and action == stop")) == ["stop", "go", "go", "go"]


def test_a_new_default_does_not_take_the_place_of_one_that_was_safe():
    policy = xrl.parse("actions stop, slow, go; feature clear, wet: bool; default stop; when clear: go")
    assert table(xrl.repair(policy, "never wet and action == go", default="slow")) == ["stop", "stop", "go", "slow"]


@pytest.mark.parametrize(("own", "given"), [("default turn", None), ("", "turn")])
def test_a_default_does_not_fill_in_for_a_rule_where_it_is_forbidden(own, given):
    policy = xrl.parse(f"actions stop, turn, go; feature wet, narrow: bool; forbid turn when narrow; {own}; go")
    assert table(xrl.repair(policy, "never wet and action == go", default=given)) == ["go", "go", "turn", "stop"]


def test_a_default_is_not_added_where_it_would_override_a_forbid():
    policy = xrl.parse("actions go, turn; feature wet, blocked: bool; forbid go when blocked; when not blocked: turn")
    assert table(xrl.repair(policy, "never wet and action == turn", default="go")) == ["turn", None, "go", None]


def test_a_tree_that_succeeds_without_an_action_is_repaired_and_keeps_its_status_elsewhere():
    policy = xrl.parse("actions stop, go; feature done, on_crossing: bool; default stop; selector { check done; go }")
    repaired = xrl.repair(policy, "never on_crossing and action == stop")
    assert table(repaired) == ["go", "go", "stop", "go"]
    assert xrl.Runner(repaired).tick([True, False]).status == "success"


def test_a_test_of_what_is_allowed_keeps_its_meaning():
    policy = xrl.parse("""actions stop, slow, fast; feature wet, urgent: bool
        if fast is allowed { if urgent { fast } else { slow } } else { stop }""")
    assert table(xrl.repair(policy, "never wet and action == fast")) == ["slow", "fast", "slow", "stop"]


def test_a_repair_that_changes_a_safe_action_is_never_returned(monkeypatch):
    for kind in (guards.ForbidGuards, guards.WhereGuards):
        monkeypatch.setattr(kind, "guard_leaf", lambda self, leaf, fallbacks: self.first_safe([1]))
    with pytest.raises(xrl.UnsupportedError, match="keeps every safe action"):
        xrl.repair(xrl.parse("actions a, b; feature x: bool; a"), "never x and action == a")


def test_the_policys_own_assumption_does_not_weaken_the_given_spec():
    policy = xrl.parse("actions a, b; feature x: int in [0, 9]; a; assume x < 5; always action == a")
    repaired = xrl.repair(policy, "never x > 7 and action == a")
    assert xrl.verify(repaired) and xrl.verify(repaired, "never x > 7 and action == a")
    assert xrl.repair(repaired, "never x > 7 and action == a") == repaired


def test_an_own_property_over_time_is_proved_or_the_repair_is_refused():
    text = "actions a, b; feature x: bool; a; "
    assert xrl.repair(xrl.parse(text + "always action == b implies once x"), "never x and action == a")
    with pytest.raises(xrl.UnsupportedError, match="(?s)one tick.*steady"):
        xrl.repair(xrl.parse(text + "property steady: never previously action == b"), "never x and action == a")


def test_a_property_does_not_take_the_place_of_an_own_one_with_its_name():
    policy = xrl.parse("actions a, b; feature x: bool; a; property p: never action == b and x")
    with pytest.raises(xrl.InputError, match="different property called 'p'"):
        xrl.repair(policy, "property p: never action == a and x")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("never gap <= 0", "never gap <= 0: this is about the state.*--world"),
        ("never gap <= 0 or action == none", "no action is safe for gap = 0$"),
        ("eventually gap > 5", "one tick"),
    ],
)
def test_a_spec_that_no_choice_of_action_can_meet_says_why(spec, message):
    policy = xrl.parse(f"actions stop, go; feature gap: int in [0, 9]; go; {spec}")
    with pytest.raises(xrl.UnsupportedError, match=message):
        xrl.repair(replace(policy, spec=Spec()), spec)
    with pytest.raises(xrl.UnsupportedError, match=message):
        require_repairable(policy)


@pytest.mark.parametrize("default", ["", "default a"])
def test_a_property_with_a_sum_does_not_need_the_solver_once_for_each_rule(monkeypatch, default):
    questions, solve = [], escalation.solve
    monkeypatch.setattr(escalation, "solve", lambda *arguments: questions.append(1) or solve(*arguments))
    rules = "".join(f"IF x <= {bound} THEN action = {'ab'[bound % 2]}.\n" for bound in range(200))
    policy = xrl.parse(f"actions a, b, c; feature x, y: int in [0, 999]; {default}\n{rules}ELSE action = c.")
    runner = xrl.Runner(xrl.repair(policy, "never x + y > 1100 and action == a"))
    assert len(questions) < 10
    assert [runner.act(row) for row in ([100, 999], [102, 998], [102, 999], [198, 903])] == ["a", "a", "b", "b"]


def test_assumptions_that_contradict_the_policys_own_are_named():
    policy = xrl.parse("actions a, b; feature x, y: bool; a; assume not y; never action == none")
    with pytest.raises(xrl.UnsupportedError, match="would assume not y and y, but no input meets"):
        xrl.repair(policy, "assume y; never x and action == a")
