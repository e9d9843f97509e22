"""Reading and printing lets, products and brackets, and what they do to the size and the hash."""

from random import Random

import pytest
from oracles.terms import let_lines, random_lets, random_term

import xrl_rules as xrl
from xrl_rules.errors import LimitError, ParseError
from xrl_rules.exporters.fingerprint import policy_hash
from xrl_rules.language.printer import policy_text

LOAN = "let spare = income - 2 * debt\nif spare < 10 { deny } else { approve }"


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        ("(x + y) + z", "x + y + z"),
        ("x + (y + z)", "x + (y + z)"),
        ("(x * y) * z", "x * y * z"),
        ("x * (y * z)", "x * (y * z)"),
        ("x * 2 * y", "2 * x * y"),
        ("2 * (x * y)", "2 * (x * y)"),
        ("2 * x * 3", "2 * x * 3"),
        ("2 * (3 * x)", "2 * (3 * x)"),
        ("(x + 1) * 2", "2 * (x + 1)"),
        ("z + -x * y", "z - x * y"),
        ("x * -(y - 1)", "x * -(y - 1)"),
        ("1 * (x + y) + z", "x + y + z"),
        ("(1 + 2) / 4 * x", "0.75 * x"),
    ],
)
def test_only_brackets_that_change_nothing_are_dropped(written, printed):
    assert f"let t = {printed}\n" in policy_text(xrl.parse(f"let t = {written}; go"))


def test_random_terms_read_back_as_they_were():
    random = Random(0)
    for _ in range(300):
        numbers = ["0", "1", "2", "0.1"]
        term = random_term(random, ["x", "y", "p", "q"], numbers, 3)
        policy = xrl.parse(f"{let_lines(random_lets(random, ['x'], numbers))} when {term} > 1: go")
        assert xrl.parse(policy_text(policy)) == policy, term


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("let a = x; let §a = y; go", "already a let"),
        ("feature x: int; let §x = 1; go", "also a feature"),
        ("let §a = a + 1; go", "only below its line"),
        ("let a = b; let §b = 1; go", "only below its line"),
        ("define a = true; let §a = 1; go", "also a define"),
        ("let a = 1; define §a = true; go", "also a let"),
        ("let a = §x > 1; go", "write define a"),
        ("let a = x; when §a: go", "a is a let"),
        ("let a = x; when §a is missing: go", "a is a let"),
        ("let a = x; set §a = 1", "a is a let"),
        ("let a = 1 when x > 0§; go", "only in a world"),
        ("let a = 1 when x > 0\n§let a = 2\ngo", "only in a world"),
        ("selector { let a §= 1; go }", "outside the tree"),
        ("feature m: {on, off}; let a = 2 * §m; go", "enumeration"),
        ("let a = x §^ 2; go", "as a product"),
        ("let a = x *§* 2; go", "as a product"),
        ("let §not = 1; go", "keyword"),
        ("feature x: int; let spare = x; when §sparse > 1: go", "did you mean 'spare'"),
        ("variable n: int in [0, 9] = 0; set n = §n * (n + 0.5)", "whole numbers"),
    ],
)
def test_a_mistake_is_named_where_it_stands(text, cause):
    with pytest.raises(ParseError, match=cause) as raised:
        xrl.parse(text.replace("§", ""))
    line = text[: text.index("§")].split("\n")
    assert (raised.value.line, raised.value.column) == (len(line), len(line[-1]) + 1)


@pytest.mark.parametrize(
    "text",
    [
        "feature let: int; when let > 1: go",
        "actions let, go; selector { let go }",
        "selector { when x > 1: let action = go }",
        "IF let > 1 THEN let ELSE action = let",
        "variable let: int in [0, 1] = 0; set let = 1",
        "define let = x > 1; when let: go",
    ],
)
def test_let_is_still_a_name(text):
    policy = xrl.parse(text)
    assert not policy.lets and "`let`" not in policy_text(policy) and '"let"' not in policy_text(policy)
    assert xrl.parse(policy_text(policy)) == policy


def test_a_let_may_be_called_let():
    policy = xrl.parse("let let = x * x; when let > 1: let")
    assert xrl.Runner(xrl.parse(policy_text(policy))).act({"x": -2}) == "let"


def test_only_a_let_that_a_tick_uses_is_part_of_the_hash():
    plain = policy_hash(xrl.parse(LOAN))
    assert policy_hash(xrl.parse(LOAN + "; let both = income * debt; always both >= 0")) == plain
    assert policy_hash(xrl.parse(LOAN.replace("2", "3"))) != plain
    for use in ("define d = b > 1; when d: go", "forbid go when b > 1; go", "key x, z: float64; set z = b"):
        assert len({policy_hash(xrl.parse(f"let a = {n} * x; let b = a; {use}")) for n in (2, 3)}) == 2


def test_terms_count_each_mention_of_a_feature_or_a_let():
    assert xrl.size(xrl.parse(LOAN)).terms == 3
    size = xrl.size(
        xrl.parse("""
            let square = x * x; define big = square + 2 * (square - y) > z
            forbid go when wet or x is missing; when big and big and 0 < y < 1: go; always x > y""")
    )
    assert (size.terms, str(size)) == (2 + 4 + 2 + 2, "1 rule, 5 conditions")


def test_lets_are_shown_wherever_the_policy_is():
    policy = xrl.parse(LOAN)
    for format in ("rules", "dot"):
        assert "let spare = income - 2 * debt" in xrl.export(policy, format)
    assert "def let_spare(x):" in xrl.export(policy, "py_trees")


def doubling(count):
    return "let a0 = x + y\n" + "".join(f"let a{n + 1} = a{n} * a{n}\n" for n in range(count))


def test_lets_that_would_grow_exponentially_are_refused_at_once():
    with pytest.raises(ParseError, match="over 100,000 parts"):
        xrl.parse(doubling(40) + "go")
    policy = xrl.parse(doubling(10) + "selector {" + "when a10 > 1: go\n" * 2000 + "}")
    for use in (xrl.Runner, lambda policy: xrl.export(policy, "btcpp")):
        with pytest.raises(LimitError, match="5,000,000 steps"):
            use(policy)


def test_lets_count_towards_the_limit_of_nesting():
    with pytest.raises(ParseError, match="nested deeper"):
        xrl.parse("let a0 = x\n" + "".join(f"let a{n + 1} = a{n} + 1\n" for n in range(1000)) + "go")
    with pytest.raises(ParseError, match="nested deeper"):
        xrl.parse("when " + "x * (" * 101 + "x" + ")" * 101 + " > 1: go")
