"""Trees that a random generator does not make. What each does was seen in BehaviorTree.CPP 3.8.8 and 4.10."""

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
