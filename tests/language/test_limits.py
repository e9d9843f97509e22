"""Input past the limits is refused before it is built."""

import resource
import subprocess
import sys
from pathlib import Path

import pytest

import xrl_rules as xrl
from xrl_rules.ir.nodes import descendants
from xrl_rules.language import limits, trees
from xrl_rules.lowering import stateless


def capped(*arguments, gigabytes=2):
    """Runs `xrl` with little memory: gives the exit status and standard error."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (int(gigabytes * 1e9),) * 2)

    command = [sys.executable, "-m", "xrl_rules", *arguments]
    done = subprocess.run(command, preexec_fn=cap, capture_output=True, text=True)
    return done.returncode, done.stderr


def xml(body, more="", version=4):
    main = f'<BehaviorTree ID="M">{body}</BehaviorTree>'
    return f'<root BTCPP_format="{version}" main_tree_to_execute="M">{main}{more}</root>'


def doubling_xml(count, leaf):
    bodies = ["<Sequence>" + f'<SubTree ID="t{at + 1}"/>' * 2 + "</Sequence>" for at in range(count)] + [leaf]
    return xml(
        '<SubTree ID="t0"/>', "".join(f'<BehaviorTree ID="t{at}">{t}</BehaviorTree>' for at, t in enumerate(bodies))
    )


def levels(pattern, count):
    return "".join(pattern.format(at=at, next=at + 1) for at in range(count))


ENTITIES = '<!ENTITY e0 "x">' + levels('<!ENTITY e{next} "&e{at};&e{at};">', 40)
PAST_A_LIMIT = {
    "arms.xrl": ("1,000,000", lambda: "IF x > 1 THEN a.\n" * 2_000_000),
    "brackets.xrl": ("100 levels", lambda: "check " + "(" * 20_000_000),
    "implies.xrl": ("100 levels", lambda: "check " + "x implies " * 2_000_000 + "x"),
    "subtrees.xrl": (
        "1,000,000",
        lambda: (
            "subtree s0 { task A }"
            + levels("subtree s{next} {{ sequence {{ use s{at}; use s{at} }} }}", 40)
            + "use s40"
        ),
    ),
    "itself.xrl": ("uses itself", lambda: "subtree A { use B } subtree B { use A } use A"),
    "foralls.xrl": (
        "5,000,000 steps",
        lambda: "group g = a, b; a;" + levels("forall v{at} in g: ", 40) + "never once true",
    ),
    "deep_foralls.xrl": ("100 levels", lambda: "group g = a; a;" + levels("forall v{at} in g: ", 3000) + "never true"),
    "features.xrl": (
        "more features",
        lambda: f"group g = a{levels(', a{at}', 9999)}; feature f[g]{levels(', f{at}[g]', 9999)}: bool; a",
    ),
    "loop.xrl": ("1,000,000 nodes", lambda: "retry times=2000000000 pace=eager { task A }"),
    "entities.xml": ("declarations are not read", lambda: f"<!DOCTYPE root [{ENTITIES}]><root>&e40;</root>"),
    "defaults.xml": (
        "declarations are not read",
        lambda: f'''<!DOCTYPE root [<!ATTLIST a b CDATA "{"x" * 100_000}">]>''' + xml("<a/>" * 100_000),
    ),
    "subtrees.xml": ("1,000,000 nodes", lambda: doubling_xml(40, "<a/>")),
    "scripts.xml": ("200 MB", lambda: doubling_xml(17, f'''<a _skipIf="{"x+" * 10_000}1 > 0"/>''')),
    "script.xml": ("100 levels", lambda: xml(f'''<a _skipIf="{"!" * 5_000_000}x"/>''')),
    "itself.xml": ("uses itself", lambda: xml('<SubTree ID="M"/>')),
}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the cap")
class TestUnderACap:
    @pytest.mark.parametrize("name", PAST_A_LIMIT)
    def test_input_past_a_limit_is_refused(self, tmp_path, name):
        message, text = PAST_A_LIMIT[name]
        (tmp_path / name).write_text(text())
        status, error = capped("verify", tmp_path / name, "-p", "never false")
        assert status == 2 and message in error and "Traceback" not in error

    @pytest.mark.parametrize(("size", "message"), [(200_000_001, "200 MB"), (199_000_000, "out of memory")])
    def test_a_file_past_the_limit_is_not_even_read(self, tmp_path, size, message):
        with open(tmp_path / "huge.xrl", "wb") as file:
            file.truncate(size)
        status, error = capped("rules", tmp_path / "huge.xrl", gigabytes=0.25)
        assert status == 2 and message in error and "Traceback" not in error


@pytest.mark.parametrize(
    "nested",
    [
        lambda depth: "selector { a; " * depth + "a" + " }" * depth,
        lambda depth: "if x > 0 { " * depth + "a" + " } else { b }" * depth,
        lambda depth: "when x > 0: " * depth + "a",
        lambda depth: "when " + "x > 0 and (x > 1 or (" * (depth // 2) + "x > 2" + "))" * (depth // 2) + ": a",
        lambda depth: (
            "define d0 = x > 0;"
            + "".join(f"define d{i + 1} = d{i};" for i in range(depth - 1))
            + f"when d{depth - 1}: a"
        ),
    ],
)
def test_nesting_works_up_to_the_limit_and_is_refused_past_it(nested):
    policy = xrl.parse(nested(100))
    row = [3] * len(policy.features)
    controller = xrl.to_py_trees(policy)
    assert xrl.Runner(policy).act(row) == controller.tick(row) == controller.tick(row) == "a"
    assert xrl.parse(xrl.export(policy, "xrl")) == policy
    assert xrl.diff(xrl.parse(xrl.export(policy, "rules")), xrl.simplify(policy)).equivalent
    for depth in (102, 5000):
        with pytest.raises(xrl.ParseError, match="100 levels"):
            xrl.parse(nested(depth))


@pytest.mark.parametrize(("leaf", "most"), [("<a/>", 100), ('<AlwaysSuccess name="x"/>', 99), ('<a _while="x"/>', 99)])
def test_the_deepest_xml_can_be_saved_as_text(tmp_path, leaf, most):
    def loaded(depth):
        (tmp_path / "deep.xml").write_text(xml("<Inverter>" * depth + leaf + "</Inverter>" * depth))
        return xrl.load(tmp_path / "deep.xml")

    assert xrl.parse(xrl.export(loaded(most), "xrl")) == loaded(most)
    with pytest.raises(xrl.XrlError, match="100 levels"):
        loaded(most + 1)


@pytest.mark.parametrize(
    "pair",
    ["a; a;", "a a (support 1) ", "when x > 1: a;", "invert { task A };", 'retry times=2 pace=eager "r" { task A }'],
)
def test_every_node_counts_once_and_reading_stops_at_the_limit(monkeypatch, pair):
    monkeypatch.setattr(limits, "MAX_NODES", 101)
    monkeypatch.setattr(trees, "MAX_NODES", 101)
    head = "xrl 1; actions a; feature x: int; forbid a when x > 9; forbid a when x < 0; selector {"
    assert len(list(descendants(xrl.parse(head + pair * 50 + "}").root))) == 101
    with pytest.raises(xrl.ParseError, match="more nodes"):
        xrl.parse(head + pair * 51 + "? this is never read")


@pytest.mark.parametrize(
    ("start", "level"),
    [
        ("check ", "("),
        ("check ", "not "),
        ("check ", "-"),
        ("check ", "x > 1 implies "),
        ("check ", "exists d in g: "),
        ("set k = ", "x ? 1 : "),
        ("", "when x > 1: "),
        ("", "selector {"),
    ],
)
def test_reading_stops_within_endless_nesting(start, level):
    with pytest.raises(xrl.ParseError, match="100 levels"):
        xrl.parse(start + level * 6000 + "@ this is never read")


@pytest.mark.parametrize(
    "text",
    [
        "check " + "not x and " * 6000 + "x",
        "check " + "(x implies x) or " * 6000 + "x",
        "check " + "x - -" * 6000 + "x > 1",
        "selector {" + "when not x: a " * 6000 + "}",
    ],
    ids=["not", "implies", "signs", "when"],
)
def test_length_is_not_taken_for_nesting(text):
    assert xrl.parse(text)


def test_reading_stops_after_too_many_statements(monkeypatch):
    monkeypatch.setattr(limits, "MAX_NODES", 100)
    assert xrl.parse("a " + "never false " * 100)
    with pytest.raises(xrl.ParseError, match="more statements"):
        xrl.parse("a " + "never false " * 101 + "@ this is never read")


@pytest.mark.parametrize("chain", ["check x{}", "IF x{} THEN a.", "a; never x{}"])
def test_reading_stops_within_an_endless_test(monkeypatch, chain):
    monkeypatch.setattr(limits, "MAX_WORDS", 1000)
    assert xrl.parse("selector {" + "check x and x;" * 1000 + "}")
    with pytest.raises(xrl.ParseError, match="more words and signs"):
        xrl.parse(chain.format(" and x" * 50_000))


@pytest.mark.parametrize(
    "text",
    [
        "define d0 = x > 0;" + levels("define d{next} = d{at} and d{at};", 40) + "check d40",
        "retry times=1000 pace=eager {" * 4 + "task A" + "}" * 4,
    ],
    ids=["defines", "loops"],
)
def test_what_doubles_when_it_is_written_out_is_refused(monkeypatch, text):
    monkeypatch.setattr(stateless, "MAX_STEPS", 10_000)
    with pytest.raises(xrl.LimitError, match="written out"):
        xrl.Runner(xrl.parse(text))


def test_nested_loops_are_refused_before_they_are_unrolled(monkeypatch):
    monkeypatch.delattr(stateless.Lowering, "add")
    with pytest.raises(xrl.LimitError, match="5,000,000 steps"):
        xrl.Runner(xrl.parse("retry times=1000 pace=eager {" * 3 + "task A" + "}" * 3))


def test_a_message_does_not_grow_with_the_input():
    with pytest.raises(xrl.ParseError, match="unknown feature") as caught:
        xrl.parse("feature x: bool; check " + "y" * 1_000_000)
    assert len(str(caught.value)) < 3000


@pytest.mark.parametrize(("last", "message"), [(3, "0.xml includes itself"), (150, "nested over 100 levels")])
def test_includes_that_go_round_or_on_and_on(cli, last, message):
    for at in range(last):
        Path(f"{at}.xml").write_text(xml("<a/>", f'<include path="{(at + 1) % last}.xml"/>'))
    status, _, error = cli("rules", "0.xml")
    assert status == 2 and message in error
