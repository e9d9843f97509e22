"""Reading BehaviorTree.CPP XML, and writing it back."""

import math
import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles.recordings import OUTCOMES, scripted
from oracles.semantics import Oracle, every_input

import xrl_rules as xrl
from xrl_rules.testing.strategies.inputs import writers
from xrl_rules.testing.strategies.policy_text import SMALL


def through_xml(policy, path):
    """To text, to XML, and back."""
    xrl.save(xrl.parse(xrl.export(policy, "xrl")), path)
    return xrl.load(path, policy.dialect)


def elements(path):
    root = ElementTree.parse(path).getroot()
    plain = ((e.attrib.pop("ID") if e.tag in ("Action", "Condition") else e.tag, e.attrib) for e in root.iter())
    return Counter((tag, port, value) for tag, ports in plain for port, value in {**ports, "": ""}.items())


def test_public_trees_are_drawn_run_and_survive_a_round_trip(cli, shared):
    unknown = {}
    for path in sorted((shared / "data/bt_xml").glob("*.xml")):
        code, _, err = cli("convert", path, "-o", "tree.svg")
        if path.name == "nav2__application_example.xml":
            assert code == 2 and re.search(r"xml:22: <inverter>: .*<Inverter>", err)
            continue
        assert code == 0 and ElementTree.parse("tree.svg")
        dialects = {"nav2humble": "nav2-humble", "groot": "btcpp3", "nav2": "nav2"}
        policy = xrl.load(path, dialects.get(path.name.partition("__")[0]))
        again = through_xml(policy, "again.xml")
        assert (again.root, again.features, again.models) == (policy.root, policy.features, policy.models)
        lost = {(tag, port) for tag, port, _ in elements(path) - elements("again.xml")}
        assert {port for _, port in lost} <= {"hz", "_skipIf"}, path
        try:
            assert xrl.Runner(policy).tick({}, scripted({})).status in OUTCOMES.values()
        except xrl.UnsupportedError as error:
            unknown[str(error).split()[0]] = path
    assert unknown.keys() == {"TickAfterTimeout", "GoalUpdater", "PathLongerOnApproach"}
    policy = xrl.load(unknown["TickAfterTimeout"], nodes={"TickAfterTimeout": "RateController"}, dialect="nav2")
    assert xrl.verify(
        policy, "always ticked(TurnOnFunAtStartup/EnableFan) implies not previously once succeeded(TurnOnFunAtStartup)"
    )
    assert "<TickAfterTimeout " in xrl.export(policy, "btcpp")


def test_properties_of_nav2s_default_tree(shared):
    policy = xrl.load(shared / "data/bt_xml/nav2__navigate_to_pose_w_replanning_and_recovery.xml", "nav2")
    spec = "never running(FollowPath/FollowPath) and ticked(BackUp) and not failed(NavigateWithReplanning)"
    proved, refuted = xrl.verify(policy, spec + "; always succeeded(BackUp) implies not failed(NavigateRecovery)")
    assert proved and "dialect nav2" in proved.assumptions[0] and refuted.verdict == "refuted"
    with pytest.raises(xrl.ParseError, match="NavigateWithReplanning/FollowPath, FollowPath/FollowPath"):
        xrl.verify(policy, "never ticked(FollowPath)")


@pytest.fixture
def tree(tmp_path):
    def load(body, more="", version=' BTCPP_format="4"', **options):
        main = f'<root{version} main_tree_to_execute="M">\n<BehaviorTree ID="M">{body}</BehaviorTree>{more}</root>'
        (tmp_path / "tree.xml").write_text(main)
        return xrl.load(tmp_path / "tree.xml", **options)

    return load


def played(policy, outcomes, *observations):
    """Ticks as in `a b -c =R`: the tasks ticked, those halted, and the status."""
    runner, tasks = xrl.Runner(policy), scripted(outcomes)
    ticks = (runner.tick(observation, tasks) for observation in observations)
    return [" ".join([*t.ticked, *(f"-{name}" for name in t.halted), f"={t.status}"]) for t in ticks]


ON, OFF = {"x": True}, {"x": False}
SUBTREE = """<BehaviorTree ID="S"><ScriptCondition code="{}"/></BehaviorTree>"""


@pytest.mark.parametrize(
    ("body", "outcomes", "observations", "expected"),
    [
        ('<Fallback><a _skipIf="x"/><b/></Fallback>', {"b": "F"}, [ON], ["b =failure"]),
        ('<Sequence><a _skipIf="x"/><b/></Sequence>', {}, [ON], ["b =success"]),
        ('<Inverter><Sequence><a _skipIf="x"/><b _while="!x"/></Sequence></Inverter>', {}, [ON], ["=skipped"]),
        ('<a _successIf="x" _failureIf="x"/>', {}, [ON], ["=failure"]),
        ('<a _failureIf="x"/>', {"a": "R"}, [OFF, ON], ["a =running", "a =running"]),
        ('<a _while="x"/>', {"a": "R"}, [ON, OFF], ["a =running", "-a =skipped"]),
        ('<Sequence><a _successIf="x" _onSuccess="y:=2"/><b _skipIf="y!=2"/></Sequence>', {}, [ON], ["b =success"]),
        ("<Sequence><RunOnce><a/></RunOnce><b/></Sequence>", {"a": "F"}, [{}, {}], ["a =failure", "b =success"]),
        (
            '<ReactiveSequence><g/><Precondition if="x" else="FAILURE"><a/></Precondition></ReactiveSequence>',
            {"g": "SFS", "a": "R"},
            [ON, OFF, OFF],
            ["g a =running", "g -a =failure", "g a =running"],
        ),
        ('<ScriptCondition code="v == 1"/>', {}, [{"v": 1.0000001}, {"v": 1.0000002}], ["=success", "=failure"]),
        ('<ScriptCondition code="v == 0 &amp;&amp; v > 0"/>', {}, [{"v": 1e-8}], ["=success"]),
        (
            '<ScriptCondition code="v == w"/>',
            {},
            [{"v": 1, "w": 1.0000001}, {"v": 1, "w": 2}],
            ["=success", "=failure"],
        ),
        ('<ScriptCondition code="0 &lt; 2*v - 1 &lt; 3"/>', {}, [{"v": 1}, {"v": 2}], ["=success", "=failure"]),
        ("""<ScriptCondition code="m != 'on'"/>""", {}, [{"m": "on"}, {"m": "odd"}], ["=failure", "=success"]),
        (
            '<Sequence><Script code="n += 1"/><a _skipIf="n &lt; 2"/></Sequence>',
            {},
            [{"n": 0}, {}],
            ["=success", "a =success"],
        ),
        (
            '<ParallelAll max_failures="2"><a/><b/></ParallelAll>',
            {"a": "F", "b": "RS"},
            [{}, {}],
            ["a b =running", "b =success"],
        ),
        ('<Repeat num_cycles="0"><a/></Repeat>', {}, [{}], ["=success"]),
        ('<Timeout msec="1500"><Delay delay_msec="5"><a/></Delay></Timeout>', {}, [{}], ["=running"]),
        (
            '<Switch2 variable="{v}" case_1="1" case_2="2.5"><a/><b/><c/></Switch2>',
            {"a": "R"},
            [{"v": 1}, {"v": 2.5}, {"v": 3}],
            ["a =running", "b -a =success", "c =success"],
        ),
    ],
)
def test_a_node_of_version_4(tree, tmp_path, body, outcomes, observations, expected):
    policy = tree(body)
    assert played(policy, outcomes, *observations) == expected
    assert played(through_xml(policy, tmp_path / "again.xml"), outcomes, *observations) == expected


@pytest.mark.parametrize(
    ("ports", "code", "key"),
    [
        ('p="{x}"', "p", "x"),
        ("", "x", "S/x"),
        ('_autoremap="true"', "x", "x"),
        ("", "@x", "x"),
        ('x="{=}"', "x", "x"),
        ('__shared_blackboard="true"', "x", "S/x"),
    ],
)
def test_a_subtree_has_a_blackboard_of_its_own(tree, tmp_path, ports, code, key):
    policy = tree(f'<SubTree ID="S" {ports}/>', SUBTREE.format(code))
    assert [feature.name for feature in policy.features] == [key] and through_xml(
        policy, tmp_path / "again.xml"
    ) == policy


def test_each_use_of_a_subtree_has_its_own_ports(tree, tmp_path):
    body = '<Sequence><SubTree ID="S" p="{x}"/><SubTree ID="S" p="7"/><a/></Sequence>'
    policy = tree(body, SUBTREE.format("p > 5"))
    assert played(policy, {}, {"x": 6}, {"x": 5}) == ["a =success", "=failure"]
    assert through_xml(policy, tmp_path / "again.xml") == policy


def test_version_3_remaps_without_braces(tree, tmp_path):
    check = (
        '<BehaviorTree ID="S"><BlackboardCheckInt value_A="{p}" value_B="7"><a/></BlackboardCheckInt></BehaviorTree>'
    )
    body = '<Sequence><SetBlackboard output_key="x" value="7"/><SubTree ID="S" p="x"/></Sequence>'
    policy = tree(body, check, version="", dialect="btcpp3")
    assert played(policy, {}, {}) == ["a =success"] and through_xml(policy, tmp_path / "again.xml") == policy


def test_a_dialect_is_asked_for_only_where_it_matters(tree):
    assert (
        tree("<Sequence><a/></Sequence>", version="")
        and tree("<SequenceStar><a/></SequenceStar>", version="").dialect == "btcpp3"
    )
    with pytest.raises(xrl.XrlError, match="--dialect btcpp4 or --dialect btcpp3"):
        tree('<Repeat num_cycles="2"><a/></Repeat>', version="")
    robin = "<RoundRobin><a/><b/></RoundRobin>"
    releases = ("nav2", "nav2-kilted", "nav2-jazzy", "nav2-humble")
    results = [played(tree(robin, version="", dialect=name), {"a": "F"}, {}) for name in releases]
    assert results == [["a b =failure"]] + [["a b =success"]] * 3
    with pytest.raises(xrl.XrlError, match="--dialect nav2 or --dialect nav2-kilted or --dialect nav2-jazzy"):
        tree(robin)
    assert tree('<RoundRobin wrap_around="false"><a/></RoundRobin>').dialect == "nav2"
    assert tree("<RecoveryNode><a/><b/></RecoveryNode>").dialect == "nav2"


def test_an_unknown_control_runs_only_once_it_is_explained(tree):
    policy = tree('<Mine speed="2"><a/></Mine>')
    assert "Mine" in xrl.export(policy, "dot") and "Mine" in xrl.export(policy, "rules")
    for job in (xrl.Runner, xrl.to_py_trees, lambda policy: xrl.verify(policy, "never ticked(a)")):
        with pytest.raises(xrl.UnsupportedError, match="--node Mine="):
            job(policy)
    explained = tree('<Mine speed="2"><a/></Mine>', nodes={"Mine": "Inverter"})
    assert played(explained, {}, {}) == ["a =failure"] and '<Mine speed="2">' in xrl.export(explained, "btcpp")


def test_a_loop_without_end_in_one_tick_is_refused(tree):
    with pytest.raises(xrl.UnsupportedError, match="for ever within one tick"):
        xrl.Runner(tree('<Repeat num_cycles="-1"><a/></Repeat>', version="", dialect="btcpp3"))


@pytest.mark.parametrize(
    ("body", "more", "message"),
    [
        ('<a _skipIf="x/>', "", r"tree.xml:2:\d+: not XML.*quotes"),
        ("\n<Sequence/>", "", "tree.xml:3: <Sequence>: it needs children"),
        ("<Inverter><a/><b/></Inverter>", "", "takes 1 child, not 2"),
        ("<SequenceStar><a/></SequenceStar>", "", "btcpp4 has no such node"),
        ('<Parallel success_threshold="1"><a/></Parallel>', "", "no port success_threshold"),
        ('<Switch2 varable="{v}"><a/><b/><c/></Switch2>', "", "did you mean 'variable'"),
        ('<a _skipif="x"/>', "", "did you mean _skipIf"),
        ('<Repeat num_cycles="many"><a/></Repeat>', "", "not a number"),
        ('<a _skipIf="x &amp; y"/>', "", "_skipIf: '&' at this point is not supported"),
        ('<Script code="x := y / 3"/>', "", "dividing a key by other than a power of two"),
        ('<a _skipIf="x / y > 1"/>', "", "dividing by a key"),
        ("""<a _skipIf="x == 1 || x == '1'"/>""", "", "both as text and as a number"),
        ("""<a _skipIf="x > 'a'"/>""", "", "both as text and as a number"),
        ("""<a _skipIf="x == '(other)'"/>""", "", "reserved"),
        ('<Script code="n := 0; n += 0.5"/>', "", "'n' is an int.*write 0.0"),
        ('<Script code="n := 0; n = r" _skipIf="r > 0.5"/>', "", "'r' is a real number here, but meets the int 'n'"),
        ('<Sequence><SetBlackboard output_key="n" value="1"/><a _post="n += 1"/></Sequence>', "", "both as text"),
        ("""<SetBlackboard output_key="m" value="x" _post="m := 'y'"/>""", "", "cannot write a text to 'm'"),
        (
            '<Sequence><SetBlackboard output_key="a" value="x"/><SetBlackboard output_key="b" value="{a}"/></Sequence>',
            "",
            "cannot write a text to 'a'",
        ),
        (
            '<SubTree ID="S" n="{n}"/>',
            '<BehaviorTree ID="S"><UnsetBlackboard key="n"/></BehaviorTree>',
            "does not unset 'n'",
        ),
        ('<Timeout msec="1.5"><a/></Timeout>', "", "not a number of the right kind"),
        (f'<a _skipIf="{" + ".join(["(x ? 1 : 2)"] * 30)} > 1"/>', "", "so many branches"),
        (
            '<Sequence><SubTree ID="S"/><SubTree ID="S"/></Sequence>',
            SUBTREE.format("x") + '<BehaviorTree ID="S #2"><a/></BehaviorTree>',
            "rename the tree",
        ),
        ("<a/>", f'<include path="{"x" * 300}"/>', "no file"),
        ('<SubTree ID="M"/>', "", "uses itself"),
        ('<SubTree ID="N"/>', "", "no tree 'N'"),
        ("<Inverter>" * 200 + "<a/>" + "</Inverter>" * 200, "", "100 levels"),
        ("<a/>", '<include path="tree.xml"/>', "includes itself"),
        ("<a/>", '<include path="absent.xml"/>', "no file"),
    ],
    ids=lambda text: text[:20],
)
def test_a_fault_is_named_with_its_line(tree, body, more, message):
    with pytest.raises(xrl.XrlError, match=message):
        tree(body, more)


def test_includes_are_relative_and_entities_are_refused(cli, tree):
    Path("parts").mkdir()
    Path("parts/s.xml").write_bytes(
        b'\xef\xbb\xbf\r\n<?xml version="1.0"?>\r\n<root><BehaviorTree ID="S"><a/></BehaviorTree></root>'
    )
    assert played(tree('<SubTree ID="S"/>', '<include path="parts/s.xml"/>'), {}, {}) == ["a =success"]
    Path("grows.xml").write_text('<!DOCTYPE root [<!ENTITY a "aaaa">]><root>&a;</root>')
    assert "grows.xml:1: entity" in cli("rules", "grows.xml")[2]


@given(writers)
def test_a_policy_without_state_calls_its_action_from_xml(tmp_path_factory, writer):
    text = re.sub(r" weight \d", "", writer.policy(SMALL.replace(" or missing", "")).replace("choose", "prefer"))
    policy, path = xrl.parse(text), tmp_path_factory.getbasetemp() / "rules.xml"
    xrl.save(policy, path)
    runner = xrl.Runner(xrl.load(path))
    for inputs in every_input(policy):
        keys = {name.replace("[", "_").replace("]", "_"): value for name, value in inputs.items()}
        (action,) = Oracle(policy, inputs).outcome()[1]
        assert runner.tick(keys, scripted({})).ticked == ([] if action == -1 else [str(policy.actions[action])])


def test_a_float32_threshold_is_exact_in_xml_and_what_cannot_be_is_refused(tmp_path):
    xrl.save(xrl.parse('feature `a<b`: float32; if `a<b` <= 1.9 { "x&y" } else { other }'), tmp_path / "t.xml")
    assert played(xrl.load(tmp_path / "t.xml"), {}, {"a_b": 1.90000003}, {"a_b": 1.90000004}) == [
        "x&y =running",
        "other =running",
    ]
    for text, message in {
        "choose a, b": "random",
        "feature x: int or missing; check x > 0": "missing",
        "parallel { task A }": "no node",
    }.items():
        with pytest.raises(xrl.UnsupportedError, match=message):
            xrl.export(xrl.parse(text), "btcpp")


def test_a_write_counts_however_late_its_key_turns_out_to_matter(tree):
    copy = '<Script code="a := 5"/><SetBlackboard output_key="b" value="{a}"/>'
    policy = tree(f'<Sequence>{copy}<ScriptCondition code="b == 5"/><Go/></Sequence>', stable=["a", "b"])
    assert xrl.verify(policy, "always previously running(Go) or ticked(Go)")
    assert xrl.verify(tree('<Sequence><Script code="c := d; b := c; a := b; a += 1"/><Go/></Sequence>'), "never false")
    runner = xrl.Runner(tree('<Sequence><SetBlackboard output_key="goal" value="dock"/><Go to="{goal}"/></Sequence>'))
    assert runner.tick({}, scripted({})).ticked == ["Go"] and runner.blackboard == {"goal": "dock"}


@pytest.mark.parametrize(
    ("code", "same"),
    [
        ("1 * x > 1", "x > 1"),
        ("1 + 2 > x", "x < 3"),
        ("1 + 2 + x > y", "3 + x > y"),
        ("x > true", "x > 1"),
        ("1e16 + 1 + 1 > 1e16", "false"),
        ("x &amp;&amp; x > 2", "require(x >= 0) and x != 0 and x > 2"),
        ("a || b && !c", "a or (b and not c)"),
        ("x / 4 + 1 < (y - 2) * 2", "0.25 * x + 1 < 2 * y - 4"),
        ("battery / 100 >= 0.25", "battery >= 25"),
    ],
)
def test_a_script_gives_the_test_that_text_gives(tree, code, same):
    assert tree(f'<ScriptCondition code="{code}"/>').root == xrl.parse(f"check {same}").root


def test_a_node_succeeds_when_its_guard_says_so(tree):
    policy = tree('<Sequence name="S" _successIf="done"><Drive/></Sequence>')
    assert not xrl.verify(policy, "always succeeded(S) implies succeeded(Drive)")


def test_the_values_of_an_enumeration_can_be_given(tree):
    body = '<Sequence><Script code="state := IDLE"/><A _skipIf="state == DOCKED"/></Sequence>'
    assert xrl.verify(tree(body, constants={"IDLE": 0, "DOCKED": 1}), "always ticked(A)")


def test_remarks_and_comparisons_survive_and_no_input_is_overwritten(cli, tree):
    Path("s.xml").write_text('<root><BehaviorTree ID="S"><a/></BehaviorTree></root>')
    text = xrl.export(tree('<ScriptCondition _description="why" code="p == q"/>', '<include path="s.xml"/>'), "btcpp")
    assert 'code="p == q" _description="why"' in text
    assert "would lose it" in cli("convert", "tree.xml", "-o", "s.xml")[2]


def test_a_model_that_is_not_xml_is_refused_on_export():
    with pytest.raises(xrl.UnsupportedError, match="does not hold an XML element"):
        xrl.export(xrl.parse('task a; model "<plain words"'), "btcpp")


def test_run_takes_the_options_of_xml(cli, tree):
    tree('<Mine><ScriptCondition code="x"/></Mine>')
    Path("rows.csv").write_text("x\n1\n")
    assert "--node Mine=" in cli("run", "tree.xml", "rows.csv")[2]
    assert "--node" not in cli("run", "tree.xml", "rows.csv", "--node", "Mine=pass")[2]


NUMBERS = st.sampled_from([0.1, 0.3, 3.0, 7.0, 100.0, -0.7, -9.0])


@given(
    st.lists(st.tuples(st.sampled_from("+-*/"), NUMBERS), max_size=4), st.sampled_from(["<", "<=", ">", ">="]), NUMBERS
)
def test_a_formula_of_one_key_changes_where_floats_say_it_does(tmp_path_factory, steps, sign, bound):
    code = "(" * len(steps) + "x" + "".join(f" {step} {number})" for step, number in steps) + f" {sign} {bound}"
    path = tmp_path_factory.getbasetemp() / "formula.xml"
    path.write_text(
        f'<root BTCPP_format="4"><BehaviorTree ID="M"><ScriptCondition code="{code}"/></BehaviorTree></root>'
    )
    runner, edge = xrl.Runner(xrl.load(path)), bound
    for step, number in reversed(steps):
        edge = {"+": edge - number, "-": edge + number, "*": edge / number, "/": edge * number}[step]
    for x in [edge + distance * math.ulp(edge) for distance in range(-8, 9)] + [edge - 1, edge + 1]:
        assert (runner.tick({"x": x}).status == "success") == eval(code, {"x": x})


def test_a_proof_says_when_the_tree_can_throw(tree):
    switch = '<Switch2 variable="{m}" case_1="go" case_2="stop"><a/><b/><c _skipIf="%s"/></Switch2>'
    (throws,) = xrl.verify(tree(switch % "m == 'wait'"), "never ticked(a) and ticked(b)")
    (safe,) = xrl.verify(tree(switch % "idle"), "never ticked(a) and ticked(b)")
    assert throws and "the tree can throw" in throws.warnings[0] and safe and not safe.warnings


def test_a_count_is_read_from_the_blackboard(tree):
    policy = tree('<Repeat name="R" num_cycles="{n}"><a/></Repeat>', stable=["n"])
    assert played(policy, {}, {"n": 2}, {}, {"n": 0}) == ["a =running", "a =success", "=success"]
    assert xrl.verify(policy, "assume n == 2; always succeeded(R) implies previously ticked(a)")


def test_a_switch_takes_numbers_and_bools_for_their_texts(tree):
    body = '<Switch2 variable="{v}" case_1="1" case_2="true"><a/><b/><c/></Switch2>'
    policy = tree(body, version="", dialect="btcpp3")
    assert played(policy, {}, {}, {"v": 1}, {"v": True}) == ["c =success", "a =success", "b =success"]


def test_an_export_adds_no_version_and_no_port(tree):
    text = xrl.export(tree("<Parallel><a/></Parallel>", version="", dialect="btcpp4"), "btcpp")
    assert "BTCPP_format" not in text and "<Parallel>" in text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("key n: int; set require(n > 5), n = 1", "can require only"),
        ("key a: bool or missing; key b: bool; check require(a is not missing) and b", "can require only"),
        ("key f: bool; switch case (f == true) case (f == false) { set f = true; task b; task c }", "Switch"),
        ('key m: {"1", "01"}; switch case (m == "1") case (m == "01") { task a; task b; task c }', "Switch"),
        ("timeout seconds=0.0005 { task a }", "whole number"),
    ],
)
def test_what_would_mean_something_else_to_the_library_is_not_exported(text, message):
    with pytest.raises(xrl.UnsupportedError, match=message):
        xrl.export(xrl.parse(text), "btcpp")
