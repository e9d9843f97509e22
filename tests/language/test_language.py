"""Policy text: what parses, what prints back, and what each mistake is told."""

import re
from importlib.resources import files

import pytest
from hypothesis import given
from hypothesis import strategies as st

import xrl_rules as xrl
from xrl_rules.ir.controls import SHAPES
from xrl_rules.ir.nodes import Choose, Prefer
from xrl_rules.language.spelling import is_bare
from xrl_rules.testing.strategies.inputs import writers
from xrl_rules.testing.strategies.policy_text import FLOATS


@pytest.mark.parametrize("name", ["courier.xrl", "tree.xrl", "door.xrl"])
def test_the_examples_give_the_verdicts_in_their_comments(shared, name):
    path = shared / "examples" / name
    policy = xrl.load(path)
    assert [result.verdict for result in xrl.verify(policy)] == re.findall(r"# (proved|refuted)", path.read_text())
    assert xrl.parse(xrl.export(policy, "xrl")) == policy


def test_bare_rule_text_declares_its_features_by_use(shared):
    policy = xrl.load(shared / "examples/rules.txt")
    assert [(f.name, f.kind) for f in policy.features] == [(f"feat{at}", "float64") for at in (17, 23, 25, 31)]
    assert xrl.Runner(policy).predict([[1, 0, 0, 1], [1, 1, 0, 1], [0, 0, 0, 0]]).tolist() == [1, 2, 0]


@given(writers)
def test_text_parses_back_to_the_same_policy(writer):
    policy = xrl.parse(writer.policy(FLOATS) + "\n" + writer.spec())
    text = xrl.export(policy, "xrl")
    assert text.startswith("xrl 1\n") and xrl.parse(text) == policy
    assert xrl.export(xrl.parse(text), "xrl") == text
    assert xrl.parse(xrl.export(policy, "rules")).spec == policy.spec


@given(writers, st.lists(st.tuples(st.integers(0, 999), st.sampled_from(["", *'{}()[]-*/,.:;`"\\\n1x', " and "]))))
def test_damaged_text_raises_only_our_errors_or_round_trips(writer, edits):
    tokens = re.findall(r"\w+|\W", writer.policy(FLOATS) + "\n" + writer.spec())
    for at, replacement in edits[:3]:
        tokens[at % len(tokens)] = replacement
    try:
        policy = xrl.parse("".join(tokens))
    except xrl.ParseError as error:
        assert error.line >= 1 and "^" in str(error)
    else:
        assert xrl.parse(xrl.export(policy, "xrl")) == policy


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("check a and b or c", "check (a and b) or c"),
        ("check a implies b implies c", "check a implies (b implies c)"),
        ("check a or b implies not c and a", "check (a or b) implies ((not c) and a)"),
        ("check not x > 1", "check not (x > 1)"),
        ("check 1 < x <= 2", "check x > 1 and x <= 2"),
        ("check x * 2 - -y > 1 / 4", "check 2 * x + y > 0.25"),
        ("check x\n+ y >\n1 and\na", "check x + y > 1 and a"),
        ("IF a { 1 }\n\n# why\nElse { 2 }", "if a { 1 } else { 2 }"),
        ("if a then action = 1. else if b then 2. else action = 3.", "if a { 1 } elif b { 2 } else { 3 }"),
        ("\ufeffif a {\r1\r\n}\u00a0\telse { 2 } # end", "if a { 1 } else { 2 }"),
        ("check notable and andy", "check `notable` and `andy`"),
        (
            "feature weight: int; choose a where weight > 1 weight 2",
            "feature `weight`: int; choose a where (weight > 1) weight 2",
        ),
        ("feature é: bool; check e\u0301", "feature é: bool; check é"),
        ("İNVERT { task A }; ALWAYſ TİCKED(A)", "invert { task A }; always ticked(A)"),
        ("IF a AND (b AND c) and NOT `d then` THEN x.", "if a and (b and c) and not `d then` { x }"),
        ("IF a AND b OR c AND d THEN x.", "if (a and b) or (c and d) { x }"),
        ("IF a AND b IMPLIES c AND d THEN x.", "if (a and b) implies (c and d) { x }"),
        ("IF a # AND b THEN\n AND c THEN x.", "if a and c { x }"),
        ("IF and AND then > 1 AND andy THEN x.", "if `and` and `then` > 1 and andy { x }"),
        ("group g = x; IF FORALL d IN g: a AND b[d] THEN x.", "group g = x; if forall d in g: (a and b[d]) { x }"),
        ("IF `a AND b` AND (x > -1 OR x IS MISSING) THEN y.", "if `a AND b` and (x > -1 or x is missing) { y }"),
        ("IF a AND NOT AND AND b THEN y.", "if a and not `AND` and b { y }"),
        ("IF a THEN pass. IF b THEN retry. subtree S { x }", "if a { pass } elif b { retry }"),
    ],
)
def test_two_spellings_of_one_policy(text, same):
    assert xrl.parse(text) == xrl.parse(same)


def test_labels_keep_their_type():
    policy = xrl.parse('actions 1, true, "1", 1.0, -1, b"1"; selector { check false; action = -1; prefer true, 1 }')
    assert [type(label) for label in policy.actions] == [int, bool, str, float, int, bytes]
    assert xrl.parse(xrl.export(policy, "xrl")) == policy
    assert xrl.parse("1") != xrl.parse("true") != xrl.parse("1.0")


def test_notes_survive():
    text = xrl.export(xrl.parse("if x > 1 { a (support 3, purity 0.5, shares 0.5 0.5) } else { b }"), "xrl")
    assert "{ a (support 3, purity 0.5, shares 0.5 0.5) }" in text


def test_every_keyword_of_the_grammars_is_quoted_as_a_name():
    grammars = "".join(
        path.read_text() for path in files("xrl_rules.grammars").iterdir() if path.name.endswith(".lark")
    )
    keywords = "|".join(re.findall(r"/\(?([\w|]+)\)?\\b", grammars)).split("|")
    assert SHAPES.keys() <= set(keywords)
    assert len(keywords) > 30 and not any(map(is_bare, keywords))


HEAD = "actions stop, go; group all = stop, go\nfeature speed: float32; feature mode: {slow, fast}\n"


@pytest.mark.parametrize(
    ("marked", "message"),
    [
        ("when §sped > 1: go", "did you mean 'speed'"),
        ("when speed > 1: §stpo", "did you mean 'stop'"),
        ("when mode == §fats: go", "did you mean 'fast'"),
        ("choose d in §al", "did you mean 'all'"),
        ("selecter §{ go }", "did you mean 'selector'"),
        ("IF speed > 1 §THN action = go", "did you mean 'then'"),
        ("when speed §= 1: go", "'=='"),
        ("when speed > 1 §&& speed < 2: go", "write 'and'"),
        ("when speed > 0§,5: go", "decimal point"),
        ("when Sepal§.Length > 1: go", "backticks"),
        ("selector { go§", "not closed"),
        ("when §speed: go", "not bool"),
        ("when speed > §1e999: go", "too large"),
        ("when speed §/ speed > 1: go", "only numbers can be divided"),
        ("when mode §> slow: go", "no order"),
        ("when §action == go: go", "only a property"),
        ("define moving = action == go; when §moving: go", "only a property"),
        ("forbid go when stop is §allowed; go", "cannot depend"),
        ("define a = §a; go", "unknown feature"),
        ("choose go weight §0", "whole number"),
        ("if speed > 1 { go §stop }", "exactly one"),
        ("sequence { task A; task A }; never ticked(§A)", "A/1, A/2; or any(A)"),
        ("task Drive; never ticked(§Driv)", "did you mean 'Drive'"),
        ("when §once speed > 1: go", "only a spec"),
        ("§retry tims=2 { task A }", "did you mean 'times'"),
        ("§recovery { task A }", "takes 2 children, not 1"),
        ("§invert { go }", "cannot stand beneath invert"),
        ("§parallel { go; stop }", "ticked together"),
        ("§selector { parallel { go; task A }; stop }", "another action could follow"),
        ("subtree S { use §S }; use S", "uses itself"),
        ("set §speed = 1", "only a variable or a key"),
        ("variable n: int in [0, 3] = 0; set n = §4", "outside the domain"),
        ("§variable n: int = 0; go", "has bounds"),
        ("go §stop", "one tree"),
        ("§ELSE go. IF speed > 1 THEN stop.", "last rule"),
        ("feature §true: bool; go", "keyword"),
        ("feature §speed: bool; go", "twice"),
        ("feature x: §flaot32; go", "did you mean 'float32'"),
        ("feature x: int in [§3, 1]; go", "empty"),
        ("feature §`a\\q`: int; go", "escape"),
        ("IF speed > 1 AND §sped > 1 THEN go. IF speed > 2 AND sped > 1 THEN go.", "did you mean 'speed'"),
        ("IF speed > 1 AND §peed > 1 THEN go.", "did you mean 'speed'"),
        ("go (support 1 §2)", "takes one number"),
        ("when speed §speed AND speed THEN go", "unexpected 'speed'"),
        ("IF speed > 1 AND speed §= 2 THEN go.", "'=='"),
        ("IF speed > 1 AND speed > 2 THEN§", "ends too early"),
        ("selector { go (support 1); stop (support 1)§", "not closed"),
        ("selector { go (support 1); stop (§suport 1) }", "did you mean 'support'"),
        ("go (support§) ", "expected a number"),
        ("default go §(support 1)", "unexpected '('"),
        ("when speed > §−1: go", "plain '-'"),
        ("feature x[§-1]: bool; go", "unknown action -1"),
        ("feature x[§7]: bool; go", "unknown action 7"),
        ("go; property p: always true; property §p: always true", "already"),
    ],
)
def test_an_error_gives_the_place_and_a_hint(tmp_path, marked, message):
    (tmp_path / "bad.xrl").write_text(HEAD + marked.replace("§", ""))
    with pytest.raises(xrl.ParseError) as caught:
        xrl.load(tmp_path / "bad.xrl")
    first, _, caret, *_ = str(caught.value).splitlines()
    assert first.startswith(f"{tmp_path / 'bad.xrl'}:3:{marked.index('§') + 1}: ")
    assert caret == "  " + " " * marked.index("§") + "^"
    assert message in str(caught.value)


@given(writers)
def test_rule_text_means_the_same_when_it_is_parsed_word_by_word(writer):
    """A comment within a phrase keeps it from being parsed as a whole."""
    text = xrl.export(xrl.parse(writer.policy(FLOATS)), "rules")
    assert xrl.parse(text) == xrl.parse(text.replace("THEN", "#\nTHEN"))


def test_rules_share_the_tests_and_notes_that_they_repeat():
    first, second = xrl.parse("IF x > 1 AND a THEN b (support 2). IF x > 1 AND c THEN d (support 2).").root.arms
    assert first.test.operands[0] is second.test.operands[0] and first.child.notes is second.child.notes


@pytest.mark.parametrize(
    "text",
    [
        'actions a; group g = a; feature m: {d, e}; when exists d in g: m == "d": a',
        "actions a; group g = a; choose d in g where d == a; define d = true",
        r'actions "a]"; group g = "a]"; key k[g], `\`k`: bool; sequence { set k["a]"] = true; set `\`k` = true }',
        'dialect ""; a',
    ],
)
def test_names_that_meet_survive_saving(text):
    assert xrl.parse(xrl.export(xrl.parse(text), "xrl")) == xrl.parse(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("group g = a; when x > 1: g", "also an action called g"),
        ("define x = true; when `x[a]`: a", "also a feature called x"),
        ("group g = a; selector { choose d in g; d }", "d is the name of a variable"),
        ("group g = a; selector { choose d in g; when d > 1: a }", "d is the name of a variable"),
    ],
)
def test_an_inferred_name_clashes_as_a_declared_one_would(text, message):
    with pytest.raises(xrl.ParseError, match=message):
        xrl.parse(text)


def test_a_world_may_use_the_name_of_a_variable_of_the_policy():
    policy = xrl.parse("actions a; group g = a; feature x: bool; define free[d in g] = x; a")
    assert all(xrl.verify(policy, "always d or not d", "state d: bool"))


@pytest.mark.parametrize("kind", [Choose, Prefer])
def test_a_leaf_without_options_cannot_be_made(kind):
    with pytest.raises(xrl.XrlError, match="at least one option"):
        kind(())


def test_a_slip_in_a_property_does_not_invent_a_feature():
    with pytest.raises(xrl.ParseError, match="did you mean 'speed'"):
        xrl.parse("IF speed > 1 THEN action = 1.\nnever sped > 1 and action == 1")


def test_a_later_format_is_refused_as_such():
    with pytest.raises(xrl.ParseError, match="format version 2"):
        xrl.parse("# saved later\nxrl 2\nsomething new {")


def test_words_for_control_nodes_can_still_be_actions():
    policy = xrl.parse("actions pass, retry, set; selector {\n when x > 0: pass\n retry times=2 { task A }\n set }")
    assert xrl.Runner(policy).act([1]) == "pass" and xrl.parse(xrl.export(policy, "xrl")) == policy
