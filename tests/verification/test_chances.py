"""Chances agree with Storm, with closed formulas, and with each other in fractions and in floats."""

import json
from fractions import Fraction
from itertools import product
from pathlib import Path
from random import Random

import pytest
from oracles.storm import storm_chance

import xrl_rules as xrl
from xrl_rules.errors import LimitError, ParseError

WORLDS = Path(__file__).parents[1] / "data/worlds"
GO = xrl.parse("go")
CELLS = 7


@pytest.fixture
def floats_alone(monkeypatch):
    for limit in ("EXACT_WORK", "EXACT_WORK_TO_DECIDE"):
        monkeypatch.setattr(f"xrl_rules.verification.chances.reachability.{limit}", 0)


def first_result(world, policy=GO, **options):
    return xrl.verify(policy, world=world, **options)[0]


def random_model(random):
    """A policy and a world as text, the same in the PRISM language, and the goal in both.

    The world jumps by a table of the cell, the action, an input and a draw. The policy sees the cell and a noisy bit.
    """
    pushes = random.choice([1, 2, 2, 3])
    slips = [random.randint(1, 9) for _ in range(3)]
    noise = [random.randint(1, 4) for _ in range(2)]
    goal, trap, *starts = random.sample(range(CELLS), random.choice([3, 3, 4]))
    goal_action = random.choice([None, None, 0, 1])
    leaves = {key: random.choice([(1, 0), (0, 1), (1, 3), (2, 1)]) for key in product(range(CELLS), range(2))}
    jumps = {}
    for cell, push in product(range(CELLS), range(pushes)):
        reach = [cell] if cell == trap else random.sample(range(CELLS), random.choice([1, 3, 3, 5]))
        jumps |= {(cell, action, push, slip): random.choice(reach) for action, slip in product(range(2), range(3))}

    def leaf(weights):
        return "choose " + ", ".join(f"{action} weight {weight}" for action, weight in enumerate(weights) if weight)

    rules = "\n".join(f"when cell == {cell} and seen == {bit}: {leaf(leaves[cell, bit])}" for cell, bit in leaves)
    policy = f"actions 0, 1; feature cell: int in [0, {CELLS - 1}]; feature seen: int in [0, 1]; selector {{ {rules} }}"
    world = [
        f"state cell: int in [0, {CELLS - 1}]; input push: int in [0, {pushes - 1}]",
        f"random slip: int in [0, 2] weights {' '.join(map(str, slips))}",
        f"random noise: int in [0, 1] weights {noise[0]} {noise[1]}; sense seen = noise",
        "start " + " or ".join(f"cell == {start}" for start in starts),
        *(
            f"next cell = {target} when cell == {cell} and slip == {slip} and action == {action} and push == {push}"
            for (cell, action, push, slip), target in jumps.items()
        ),
        f"define goal = cell == {goal}" + ("" if goal_action is None else f" and action == {goal_action}"),
    ]

    commands = [f"[] cell = -1 -> (cell'={start});" for start in starts] + [f"[] cell = {CELLS} -> true;"]
    for cell, push in product(range(CELLS), range(pushes)):
        updates = []
        for bit, action, slip in product(range(2), range(2), range(3)):
            weights = leaves[cell, bit]
            chance = Fraction(noise[bit] * weights[action] * slips[slip], sum(noise) * sum(weights) * sum(slips))
            is_goal = cell == goal and goal_action in (None, action)
            if chance:
                updates.append(f"{chance}: (cell'={CELLS if is_goal else jumps[cell, action, push, slip]})")
        commands.append(f"[] cell = {cell} -> {' + '.join(updates)};")
    prism = f"mdp module world cell: [-1..{CELLS}] init -1; {' '.join(commands)} endmodule"
    return xrl.parse(policy), "\n".join(world), prism


def storm_questions(prism, ticks):
    """Each property with its chance by Storm. Storm's first step picks the start, and its last enters the goal."""
    least, most, least_soon, most_soon = (
        storm_chance(prism, f"P{extreme}=? [F{bound} cell = {CELLS}]", exact=True)[0]
        for bound, extreme in product(["", f"<={ticks + 2}"], ["min", "max"])
    )
    return {
        "chance(eventually goal) >= 0.5": least,
        "chance(eventually goal) <= 0.5": most,
        f"chance(eventually goal within {ticks}) > 0.5": least_soon,
        f"chance(eventually goal within {ticks}) < 0.5": most_soon,
        "chance(never goal) >= 0.5": 1 - most,
        "chance(always not goal) <= 0.5": 1 - least,
    }


@pytest.mark.parametrize("arithmetic", ["fractions", "floats"])
def test_chances_in_random_worlds_are_those_of_storm(arithmetic, request):
    if arithmetic == "floats":
        request.getfixturevalue("floats_alone")
    between = 0
    for seed in range(35):
        random = Random(f"{arithmetic} {seed}")
        policy, world, prism = random_model(random)
        expected = storm_questions(prism, random.randrange(8))
        results = xrl.verify(policy, "\n".join(expected), world)
        for (claim, chance), result in zip(expected.items(), results, strict=False):
            low, high = result.chance
            assert low <= chance <= high <= low + 1e-9, (seed, claim)
            if arithmetic == "fractions" or chance in (0, 1):
                assert result.exact_chance == chance, (seed, claim)
            if arithmetic == "fractions" or chance != 0.5:
                holds = eval(f"chance {claim.split(') ')[1]}", {"chance": chance})
                assert result.verdict == ("proved" if holds else "refuted"), (seed, claim)
            between += 0 < chance < 1
    assert between > 70


def test_the_lake_has_its_two_chances():
    reach, in_time, dry, _ = xrl.verify(xrl.load(WORLDS / "lake.xrl"), world=WORLDS / "lake_world.xrl")
    assert (reach.verdict, in_time.verdict, dry.verdict) == ("proved", "refuted", "refuted")
    assert reach.exact_chance == Fraction(14, 17) and reach.reason == "the chance is 14/17, about 0.8235294118"
    assert in_time.reason == "the chance is about 0.7401648978"
    assert (dry.chance, dry.exact_chance) == (None, None)


def test_a_chance_is_json(cli):
    status, out, _ = cli(
        "verify", WORLDS / "lake.xrl", "--world", WORLDS / "lake_world.xrl", "--json", "--picture", "a.dot"
    )
    reach = json.loads(out)[0]
    assert status == 1 and reach["exact_chance"] == "14/17"
    assert reach["chance"][0] < Fraction(14, 17) < reach["chance"][1]


def test_a_refuted_chance_says_that_it_has_no_picture(cli):
    Path("coin.xrl").write_text("choose left, right; chance(always action == left) > 0")
    status, _, err = cli("verify", "coin.xrl", "--picture", "coin.dot")
    assert status == 1 and "no counterexample to draw" in err and not Path("coin.dot").exists()


def ruin(goal, start, up, down, claim):
    """A gambler who stakes one coin at a time."""
    return f"""state coins: int in [0, {goal}]; random toss: bool weights {down} {up}; start coins == {start}
        next coins = coins when coins == 0 or coins == {goal}
        next coins = coins + 1 when toss; next coins = coins - 1
        chance(eventually coins == {goal}) {claim}"""


@pytest.mark.usefixtures("floats_alone")
@pytest.mark.parametrize(
    ("goal", "start", "up", "down"), [(20_000, 5000, 1, 1), (300, 2, 51, 49), (60, 1, 1, 3), (5000, 1, 3, 2)]
)
def test_bounds_enclose_long_runs_and_rare_events(goal, start, up, down):
    odds = Fraction(down, up)
    chance = Fraction(start, goal) if up == down else (1 - odds**start) / (1 - odds**goal)
    low, high = first_result(ruin(goal, start, up, down, ">= 0.1")).chance
    assert low <= chance <= high <= low * (1 + 1e-5)


@pytest.mark.usefixtures("floats_alone")
@pytest.mark.parametrize(("sign", "toss"), [(">=", 0), ("<=", 1)])
def test_an_adversary_picks_the_coin_in_a_long_game(sign, toss):
    world = f"""state coins: int in [0, 2000]; input fair: bool; start coins == 1000
        random toss: bool; random loaded: bool weights 1001 1000
        next coins = coins when coins == 0 or coins == 2000
        next coins = coins + 1 when fair and toss or not fair and loaded; next coins = coins - 1
        chance(eventually coins == 2000) {sign} 0.4"""
    chance = Fraction(1, 2) if toss else 1 / (1 + Fraction(1001, 1000) ** 1000)
    low, high = first_result(world).chance
    assert low <= chance <= high <= low + 1e-6


@pytest.mark.parametrize(
    ("claim", "verdict"), [(">= 1/3", "proved"), ("> 1/3", "refuted"), ("<= 1/3", "proved"), ("< 1/3", "refuted")]
)
def test_a_limit_that_equals_the_chance_is_decided_in_fractions(claim, verdict):
    assert first_result(ruin(300, 100, 1, 1, claim)).verdict == verdict


@pytest.mark.usefixtures("floats_alone")
def test_a_limit_within_the_bounds_is_unknown():
    result = first_result(ruin(300, 100, 1, 1, ">= 1/3"))
    assert result.verdict == "unknown" and result.reason.endswith("does not settle the claim")
    assert result.chance[0] < Fraction(1, 3) < result.chance[1]


def test_a_wrong_guess_at_the_bounds_is_never_accepted(monkeypatch, floats_alone):
    def guess_a_half(self, bounds, _slack):
        bounds[2:] = 0.5  # far from the ends, no sweep would change this
        return True

    monkeypatch.setattr("xrl_rules.verification.chances.elimination.Elimination.improve", guess_a_half)
    result = first_result(ruin(3000, 1000, 1, 1, ">= 0.4"))
    assert (result.verdict, result.chance) == ("unknown", (0, 1))


def test_fractions_take_over_where_runs_are_too_long_for_floats():
    world = """state x: int in [-40, 40]; start x == 0; random gust: bool weights 3 1; random side: bool
        next x = x when x == 40 or x == -40
        next x = x + 1 when x > 0 and gust or x < 0 and not gust or x == 0 and side; next x = x - 1
        chance(eventually x == 40) >= 0.5"""
    assert first_result(world).exact_chance == Fraction(1, 2)


def test_a_way_out_that_is_lost_in_rounding_gives_wide_bounds():
    world = """state n: int in [0, 4]; start n == 0; random a, b: bool weights 10000000000 1
        next n = n when n > 2; next n = 3 when a and b and n == 0; next n = 4 when a and b
        next n = 0 when n == 2; next n = n + 1
        chance(eventually n == 3) >= 0.3"""
    result = first_result(world)
    assert result.verdict == "unknown" and result.chance == pytest.approx((0, 1))


def test_a_sum_of_floats_in_another_property_leaves_a_chance_alone():
    policy = xrl.parse("feature x, y: float64 in [0, 1]; go")
    assert xrl.verify(policy, "never x + y > 3; chance(eventually coin) >= 1", "random coin: bool")


@pytest.mark.usefixtures("states_alone")
def test_a_chance_is_computed_although_the_states_were_first_listed_for_an_assumption():
    policy = xrl.parse("feature x: bool or missing; choose left, right")
    assert xrl.verify(policy, "assume x is not missing or count(true) > 3; chance(eventually action == left) >= 1")


def test_an_input_does_not_see_the_draws_of_its_tick():
    world = """state won, done: bool; start not won and not done; random coin: bool; input guess: bool
        next won = true when not done and coin == guess; next done = true
        chance(eventually won) <= 0.5; chance(eventually won) >= 0.5"""
    assert xrl.verify(GO, world=world)
    drawing = xrl.parse("choose left, right")
    matches = "(action == left and guess or action == right and not guess)"
    assert xrl.verify(drawing, world=world.replace("coin == guess", matches))


def test_a_policy_has_chances_without_a_world():
    policy = xrl.parse("feature x: float32; if x > 1.5 { choose left, right weight 3 } else { choose left, right }")
    results = xrl.verify(
        policy, "chance(eventually action == left within 1) >= 0.4; chance(eventually action == left) >= 1"
    )
    assert [result.exact_chance for result in results] == [Fraction(7, 16), 1]
    assert results[0].reason == "at worst, the chance is 0.4375"


def test_the_worst_start_is_named():
    result = first_result(ruin(10, 3, 1, 1, ">= 0.5").replace("coins == 3", "coins >= 3"))
    assert (result.verdict, result.reason) == ("refuted", "at worst, the chance is 0.3, from coins = 3")


@pytest.mark.parametrize(
    ("policy", "statement", "cause"),
    [
        ("go", "assume not coin", "rules out some draws"),
        ("go", "start coin", "rules out some draws"),
        ("go", "input gust: bool; assume not previously gust", "the assumptions end some runs"),
        ("go", "state n: int in [0, 3]; next n = n + 1 when coin", "a value can leave its range"),
        ("feature coin: bool; when coin: task Look", "", "a task answers after"),
    ],
)
def test_a_world_without_a_distribution_over_runs_has_no_chance(policy, statement, cause):
    result = first_result(f"random coin: bool; {statement}; chance(eventually coin) >= 0", xrl.parse(policy))
    assert result.verdict == "unknown" and cause in result.reason


def test_assumptions_that_end_every_run_make_a_chance_vacuous():
    assert (
        xrl.verify(xrl.parse("feature x: bool; go"), "assume x and not x; chance(always x) >= 1")[0].verdict
        == "vacuous"
    )


def test_a_world_that_is_too_large_for_a_chance_is_an_error(monkeypatch):
    with pytest.raises(LimitError, match=r"x, int in \[0, 1000000000\], can have more than 12,000,000 values"):
        first_result("state x: int in [0, 1000000000]; start x != 3; chance(eventually x == 1) >= 0.5")
    with pytest.raises(LimitError, match="there are 1,000,000,000 states at the start"):
        first_result("state x, y, z: int in [0, 9999]; start x < 9.5; chance(eventually x == 1) >= 0.5")
    monkeypatch.setattr("xrl_rules.verification.explicit.exploration.MAX_STATES", 100)
    with pytest.raises(LimitError, match="too large for a chance.*more than 100 states"):
        first_result(ruin(5000, 1, 1, 1, ">= 0.5"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("random slip: int in [-1, 1] weights 1 8", "1:29: slip has 3 values, but there are 2 weights"),
        ("random slip: {a, b} weights 1", "slip has 2 values, but there is 1 weight"),
        ("random slip: bool weights 1 0", "a weight is above 0"),
        ("random slip: bool weights 1 -2", "a weight is above 0"),
        ("random slip: bool weights 1 1e-30", "these weights add up to"),
        ("random slip: bool weights 1 1e999999999", "more than 400 digits"),
        ("input slip: bool weights 1 2", "only a random takes weights"),
        ("chance(always true) >= 80", "a number from 0 to 1"),
        ("chance(always true) >= 0/0", "divides by zero"),
        ("chance(always true) >= 80%", "write 80% as 0.8"),
        ("chance(eventually true) >= 0.8 within 3", r"chance\(eventually goal within 10\)"),
        ("assume chance(always true) >= 0.8", "an assume is a plain condition"),
        ("random slip: bool weights (1, 2)", "as plain numbers on the same line"),
        ("chance(always true) == 0.5", "compared with >="),
        ("chance(whenever true then true) >= 0.5", "a chance is that of"),
        ("chance(true) >= 0.5", "write it as in: chance"),
    ],
)
def test_a_slip_names_its_cause(text, cause):
    with pytest.raises(ParseError, match=cause):
        first_result(text)


@pytest.mark.parametrize("weights", ["0.1, 0.7, 0.2", "1/10 7/10 1/5"])
def test_weights_may_be_decimals_or_fractions(weights):
    world = f"random slip: {{a, b, c}} weights {weights}; chance(eventually slip == b within 0) >= 0.7"
    assert first_result(world).exact_chance == Fraction(7, 10)
