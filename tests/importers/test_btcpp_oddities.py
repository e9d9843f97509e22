"""Trees that a random generator does not make. What each does was seen in BehaviorTree.CPP 3.8.8 and 4.10."""

import time

import pytest

import xrl_rules as xrl


@pytest.fixture
def tree(tmp_path):
    def load(body, more="", dialect="btcpp4", **options):
        main = f'<BehaviorTree ID="M"><Sequence>{body}</Sequence></BehaviorTree>'
        (tmp_path / "tree.xml").write_text(f'<root main_tree_to_execute="M">{main}{more}</root>')
        return xrl.load(tmp_path / "tree.xml", dialect, **options)

    return load


def switch(key):
    return f'<Switch2 variable="{{{key}}}" case_1="x" case_2="y"><X/><Y/><Other/></Switch2>'


def subtree(body, model=""):
    return (
        f'<BehaviorTree ID="S">{body}</BehaviorTree><TreeNodesModel><SubTree ID="S">{model}</SubTree></TreeNodesModel>'
    )


def ticked(policy, **keys):
    return xrl.Runner(policy).tick(keys, lambda _: "success").ticked


@pytest.mark.parametrize(
    ("ports", "model", "name", "expected"),
    [
        ("", '<input_port name="p" default="{=}"/>', "p", "Other"),
        ('p=" {=}"', "", "p", "Other"),
        ('a.b="{p}"', "", "a.b", "Other"),
        ('é="{p}"', "", "é", "Other"),
        ('_p="y"', '<input_port name="_p" default="x"/>', "_p", "X"),
        ("", '<output_port name="p" default="x"/><input_port name="p" default="y"/>', "p", "X"),
    ],
)
def test_a_subtree_connects_only_the_ports_that_the_library_does(tree, ports, model, name, expected):
    policy = tree(f'<SubTree ID="S" {ports}/><A _skipIf="p == \'x\'"/>', subtree(switch(name), model))
    assert ticked(policy, p="x") == [expected]


def test_a_key_with_a_slash_keeps_its_name_and_is_not_taken_for_a_private_one(tree):
    body = '<SubTreePlus ID="S" __autoremap="true"/>' + switch("arm/mode")
    assert xrl.export(tree(body, subtree(switch("arm/mode")), "btcpp3"), "btcpp").count('"{arm/mode}"') == 2
    with pytest.raises(xrl.UnsupportedError, match=r"tree.xml:1: .*'S/p'"):
        tree('<SubTree ID="S"/>' + switch("S/p"), subtree(switch("p")))


def test_version_3_has_no_way_to_name_a_key_of_the_root():
    text = "dialect btcpp3; key n: int; subtree S { set n = 1 }; use S"
    with pytest.raises(xrl.UnsupportedError, match="no port of the subtree leads to the key 'n'"):
        xrl.export(xrl.parse(text), "btcpp")


@pytest.mark.parametrize(
    ("value", "reader", "dialect"),
    [
        ("1e1", '<Repeat num_cycles="{k}"><A/></Repeat>', "btcpp4"),
        ("IDLE", '<Repeat num_cycles="{k}"><A/></Repeat>', "btcpp4"),
        ("true", '<BlackboardCheckInt value_A="{k}" value_B="1"><A/></BlackboardCheckInt>', "btcpp3"),
        ("true", '<BlackboardCheckDouble value_A="{k}" value_B="1"><A/></BlackboardCheckDouble>', "btcpp3"),
        ("1.0", '<BlackboardCheckBool value_A="{k}" value_B="1"><A/></BlackboardCheckBool>', "btcpp3"),
    ],
)
def test_a_text_that_a_port_would_read_as_another_value_is_refused(tree, value, reader, dialect):
    with pytest.raises(xrl.UnsupportedError, match=f"which '{value}' is not"):
        tree(f'<SetBlackboard output_key="k" value="{value}"/>{reader}', dialect=dialect, constants={"IDLE": 2})


def test_version_3_takes_a_bool_with_a_capital(tree):
    check = '<BlackboardCheckBool value_A="{k}" value_B="true"><A/></BlackboardCheckBool>'
    assert ticked(tree('<SetBlackboard output_key="k" value="True"/>' + check, dialect="btcpp3")) == ["A"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('<Repeat num_cycles="1_0"><A/></Repeat>', "not a number"),
        ('<SetBlackboard output_key="k" value="{=}"/>', "name the key"),
        ('<Script code="x := 2.0; x := 3"/><ScriptCondition code="x"/>', "may be an int or a real"),
    ],
)
def test_what_the_library_reads_in_its_own_way_is_refused(tree, body, message):
    with pytest.raises(xrl.XrlError, match=message):
        tree(body)


def test_a_line_break_in_a_port_is_kept(tree):
    policy = tree('<Say text="one\n\ttwo"/>')
    assert 'text="one&#10;&#09;two"' in xrl.export(policy, "btcpp")
    with pytest.raises(xrl.XrlError, match=r"tree.xml:3: <Inverter>"):
        tree('<Say text="one\n\ntwo"/><Inverter/>')


def test_many_keys_that_are_tied_together_load_quickly(tree):
    copies = "".join(
        f'<SetBlackboard output_key="k{at}" value="{{k{at + 1}}}"/><SetBlackboard output_key="k{at}" value="1"/>'
        for at in range(5000)
    )
    cases = "".join(
        f'<Switch2 variable="{{m}}" case_1="a{at}" case_2="{at}"><A/><B/><C/></Switch2>' for at in range(2000)
    )
    start = time.process_time()
    tree(copies + '<BlackboardCheckInt value_A="{k0}" value_B="1"><A/></BlackboardCheckInt>', dialect="btcpp3")
    tree(cases)
    assert time.process_time() - start < 10


@pytest.mark.parametrize("value", ["y * 1.0", "y + 0"])
def test_a_real_that_is_made_from_an_int_is_still_a_real_in_the_export(tree, value):
    assert "x := y * 1.0;" in xrl.export(tree(f'<Script code="y := 1; x := {value}; x += 0.5"/>'), "btcpp")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("key n: int = 3; check n > 2", "first value"),
        ('key `S/n`: int = 3; subtree S { check `S/n` > 2 }; use S with n = "1"', "first value"),
        ("key n: int; check require(n >= 0 and n <= 1) and n > -5", "can require only"),
        ("key n: int; check require(n >= 0) and n != 0", "can require only"),
        ("key x: float64; check require(x >= 0 and x <= 1) and x != 0", "can require only"),
        ("key n: int or missing; key b: bool; check require(b implies n is not missing) and (b or n > 0)", "missing"),
        ("key n: int or missing; key k: int; set require(n is not missing), k = (k > 0) ? n : 1", "can require only"),
        ('key m: {"{a}", b}; switch case (m == "{a}") case (m == b) { task x; task y; task z }', "Switch"),
        ('key m: {a, "(other)"}; key k: {a, "(other)"}; check m == k', "other"),
        ('quorum with success_count = "1" { task a; task b }', "success_count"),
    ],
)
def test_a_policy_is_not_exported_with_another_meaning(text, message):
    with pytest.raises(xrl.UnsupportedError, match=message):
        xrl.export(xrl.parse(text), "btcpp")


def test_a_flag_may_be_given_both_bools_and_numbers_up_to_one(tree):
    body = '<Script code="f := false; f := %d"/><ScriptCondition code="f"/><A/>'
    assert ticked(tree(body % 1)) == ["A"]
    with pytest.raises(xrl.UnsupportedError, match="may be an int or a real"):
        tree(body % 2)


@pytest.mark.parametrize(
    ("ports", "port"),
    [("", '<output_port name="out" default="{x}"/>'), ('out="{x}"', '<bidirectional_port name="out"/>')],
)
def test_no_output_of_a_task_is_stable(tree, ports, port):
    model = f'<TreeNodesModel><Action ID="Go">{port}</Action></TreeNodesModel>'
    with pytest.raises(xrl.XrlError, match="writes 'x'"):
        tree(f'<Go {ports}/><ScriptCondition code="x"/>', model, stable=["x"])


def test_a_proof_lists_what_a_custom_node_was_said_to_do(tree):
    policy = tree('<Mine><SetBlackboard output_key="k" value="x"/></Mine>', nodes={"Mine": "Inverter"})
    (result,) = xrl.verify(policy, "never succeeded(Mine)")
    assert result and [text for text in result.assumptions if "like" in text] == ["Mine behaves like the node invert"]


@pytest.mark.parametrize("value", [float("nan"), float("inf"), "one"])
def test_a_constant_is_a_finite_number(tree, value):
    with pytest.raises(xrl.XrlError, match="the constant IDLE is"):
        tree('<ScriptCondition code="x == IDLE"/>', constants={"IDLE": value})


def test_a_precondition_without_its_test_says_so(tree):
    with pytest.raises(xrl.XrlError, match="it needs the port if"):
        tree("<Precondition><A/></Precondition>")
