"""How properties over time and counts are read and printed, and where they are refused."""

import pytest

import xrl_rules as xrl
from xrl_rules.errors import ParseError, UnsupportedError

HEAD = "actions go, stop; group g = go, stop; feature a, b: bool; feature n: int in [0, 9]; feature f: float64; go;"


def printed(spec):
    policy = xrl.parse(HEAD + spec)
    assert xrl.parse(xrl.export(policy, "xrl")) == policy
    return next(line for line in xrl.export(policy, "xrl").splitlines() if line.startswith(spec.split()[0].lower()))


@pytest.mark.parametrize(
    "spec",
    [
        "eventually a within 0",
        "whenever a or b then action == go",
        "whenever once a then b since a within 12",
        "eventually always not a",
        "eventually always count(a) >= 2 within 3",
        "always count(a) <= count(b)",
        "always -count(a) + 2 * count(b) - n + 1 != 0",
        "always count(a) - n * n < 3",
        "always 3 >= count(a since b)",
        "always count(not 1 < n + n) == 0",
        "never count(a or b, reset by count(true) == 4) > n",
        "forall d in g: always count(action == d) <= 3",
        "assume count(a, reset by not a) < 3",
        "define worn = count(a) > 100",
    ],
)
def test_a_spec_is_printed_as_it_is_written(spec):
    assert printed(spec) == spec


@pytest.mark.parametrize(
    ("spec", "canonical"),
    [
        ("ALWAYS COUNT (a, RESET BY b) < 2", "always count(a, reset by b) < 2"),
        ("always 1 + count(a) * 3 - 2 * (count(b) - n) < 2", "always 3 * count(a) - 2 * count(b) + 1 + 2 * n < 2"),
        ("always 0 <= count(a) <= 2", "always 0 <= count(a) and count(a) <= 2"),
    ],
)
def test_a_comparison_of_counts_is_multiplied_out(spec, canonical):
    assert printed(spec) == canonical


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("always count(a)", "this is a number, not a test"),
        ("always count(n) < 3", "n is int, not bool"),
        ("always count(a) < f", "only whole numbers"),
        ("always count(a) < 1e15", r"below 10\^15"),
        ("always count(a) <= 0.1 * count(true)", r"10 \* count\(late\) <= count\(true\)"),
        ("always 2000000 * count(a) < 3", "at most 1,000,000"),
        ("always count(a) * count(b) < 3", "only by a number"),
        ("always n * count(a) < 3", "only by a number"),
        ("always count(a) / 2 < 3", "only by a number"),
        ("always count(a) == true", "expected a number"),
        ("always count(a) is missing", "feature"),
        ("always count(a reset by b) < 3", r"count\(failed\(Dock\), reset by"),
        ("always count(a, b) < 3", "'reset by'"),
        ("always " + "count(" * 120 + "a" + ") > 0" * 120, "nested deeper"),
        ("let k = count(a)", "only in a comparison"),
        ("eventually a decreases 3 - count(b)", "only in a comparison"),
        ("forbid go when count(a) > 3", "only a spec can speak"),
        ("define worn = count(a) > 3; forbid go when worn", "only a spec can speak"),
        ("assume count(action == go) < 3", "only a property can test the action"),
        ("always a within 3", "always takes no within"),
        ("eventually a within 1.5", "a whole number of ticks"),
        ("whenever a then b within -1", "a whole number of ticks"),
        ("eventually always a decreases n", "only eventually takes a measure"),
    ],
)
def test_a_mistake_is_named(text, cause):
    with pytest.raises(ParseError, match=cause):
        xrl.parse(HEAD + text)


@pytest.mark.parametrize(
    ("spec", "hint"),
    [
        ("whenever a then eventually b", "leave out 'eventually'"),
        ("always eventually a", "whenever true then goal"),
        ("always a implies eventually b", "whenever request then answer"),
        ("eventually never a", "cannot stand inside another"),
        ("assume always a", "an assume is a plain condition"),
        ("eventually a within 3 ticks", "just the number"),
        ("eventually within 3 a", "within comes last"),
        ("P(eventually a) >= 0.5", "'whenever' or 'chance'"),
    ],
)
def test_a_habit_from_other_logics_gets_a_hint(spec, hint):
    with pytest.raises(ParseError) as caught:
        xrl.verify(xrl.parse(HEAD), spec)
    assert hint in str(caught.value)


@pytest.mark.parametrize(("kind", "rest"), [("bool", "\nnever always"), ("int", " - 1 > 0")])
def test_a_feature_called_always_keeps_its_meaning_after_eventually(kind, rest):
    policy = xrl.parse(f"feature always: {kind}; go; eventually always{rest}")
    assert policy.spec.properties[0].mode == "eventually"


@pytest.mark.parametrize("name", ["count", "within", "whenever", "chance", "random", "weights", "reset", "by"])
def test_a_feature_or_an_action_can_be_called_like_a_word_of_a_spec(name):
    as_feature = xrl.parse(f"""feature {name}: bool; selector {{ choose go where {name} (support 3); stop }}
        always count({name}, reset by {name}) == 0; whenever ({name}) then {name} within 0
        eventually always {name} or not {name}""")
    as_action = xrl.parse(f"""feature a: bool; selector {{ check a\n {name} (support 3) }}
        whenever not a then action == {name} within 0""")
    for policy in (as_feature, as_action):
        assert xrl.parse(xrl.export(policy, "xrl")) == policy
        assert xrl.verify(policy)


def test_simplify_and_lint_keep_what_a_count_reads():
    policy = xrl.parse("feature a, b, c: bool; define low = c; when a: go; assume count(b, reset by low) <= 1")
    assert xrl.simplify(policy).spec == policy.spec
    assert xrl.parse(xrl.export(xrl.simplify(policy), "xrl")).features == policy.features
    assert not any("never" in str(finding) for finding in xrl.lint(policy))


def test_repair_without_a_world_and_the_mapf_world_refuse_counts():
    with pytest.raises(UnsupportedError, match="one tick"):
        xrl.repair(xrl.parse(HEAD), "always count(action == go) <= 2")
    with pytest.raises(UnsupportedError, match="in the mapf world a property is about one tick"):
        xrl.verify(xrl.load("examples/mapf/window.xrl"), "always count(action == north) <= 2", "mapf")
