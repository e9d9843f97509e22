"""Small trees on which a proof is easily false. data/btcpp/README.md says what the library does with each."""

from xml.etree import ElementTree

import pytest
from oracles.recordings import DATA

import xrl_rules as xrl

CASES = DATA / "cases"
IDLE = "assume not running(any(A)); "


def load(name, stable="", **options):
    return xrl.load(CASES / f"{name}.xml", stable=stable.split(), **options)


@pytest.mark.parametrize(
    ("name", "stable", "spec"),
    [
        ("guard_after_skip", "estop ready", "never estop and ticked(Drive) and not previously running(Drive)"),
        ("onhalted_after_skip", "", "never ticked(Alarm)"),
        ("repeat_after_skip", "busy", "always succeeded(Rep) implies previously ticked(Ping)"),
        ("delay_after_skip", "moving", "always ticked(Open) implies previously running(Dl)"),
        ("rate_after_skip", "paused", "assume not succeeded(Plan); always not paused implies ticked(Plan)"),
        ("roundrobin_all_skipped", "off", IDLE + "never ticked(After) and off"),
        ("switch_bool", "", "never ticked(Drive)"),
        ("switch_v3_number", "", IDLE + "never ticked(Other)"),
        ("switch_unset", "m", IDLE + "never ticked(Other)"),
        ("subtree_model_default", "", "never ticked(Fire)"),
        ("timeout_v3_stale", "", "always ticked(TO) and not previously running(TO) implies ticked(Dock)"),
        ("v3_private_underscore", "", IDLE + "never ticked(Cb)"),
        ("subtree_v3_plus_const", "", IDLE + "always ticked(Ca)"),
        ("counter_int", "", "never ticked(Drive) and not previously running(Drive) and battery < 1"),
        ("btcpp_917_ternary", "v i", "never ticked(Work) and v == 42"),
    ],
)
def test_what_the_library_can_do_is_not_proved_impossible(name, stable, spec):
    policy = load(name, stable, dialect="nav2" if name.startswith("roundrobin") else None)
    assert xrl.verify(policy, spec)[0].verdict == "refuted"


def test_a_switch_looks_up_enumerations_on_both_sides():
    policy = load("switch_enum", constants={"IDLE": 1})
    assert xrl.verify(policy, 'never ticked(Idle) and mode == "1"')[0].verdict == "refuted"
    assert xrl.verify(policy, "never ticked(One)")


@pytest.mark.parametrize(
    ("name", "stable", "message"),
    [
        ("setblackboard_braces", "", r"xml:\d+: <SetBlackboard>: .*drop the braces"),
        ("setblackboard_braces_v3", "", r"xml:\d+: <SetBlackboard>: .*drop the braces"),
        ("string_order", "", r"xml:\d+: <ScriptCondition>: .*both as text and as a number"),
        ("setbb_not", "", r"xml:\d+: <\w+>: the key 'stop' is used both as text and as a number"),
        ("stable_output_port", "ok", r"xml:\d+: <Probe>: .*writes 'ok', so that key is not stable"),
    ],
)
def test_an_accident_of_the_library_is_refused_by_name_and_line(name, stable, message):
    with pytest.raises(xrl.XrlError, match=message):
        load(name, stable)


@pytest.mark.parametrize(
    ("name", "stable", "spec", "assumptions"),
    [
        ("assign_undeclared", "", "always ticked(Go)", ["assigned with =", "never missing): tries"]),
        ("nan", "", "never ticked(Drive)", ["no number is NaN"]),
        ("bool_int", "err", "always ticked(Lost) implies once (failed(Stop) or failed(Go))", ["guess", "err: bool"]),
        ("v3_check_badstatus", "", "never ticked(Go) and m > 1.2", ["guess", "m: int"]),
        ("raw_amp", "a b", "never ticked(Go) and a and b < 3 and not previously running(Go)", []),
    ],
)
def test_a_proof_lists_what_it_rests_on(name, stable, spec, assumptions):
    (result,) = xrl.verify(load(name, stable), spec)
    assert result and all(assumption in str(result) for assumption in assumptions)


@pytest.mark.parametrize("path", sorted(CASES.glob("export_*.xml")), ids=lambda path: path.stem)
def test_an_export_keeps_each_node_and_port(path):
    def elements(root):
        for element in root.iter():
            ports = {port: float(text) if port == "hz" else text for port, text in element.attrib.items()}
            yield element.tag, {port: text.replace(" ", "") if port == "code" else text for port, text in ports.items()}

    written = ElementTree.fromstring(xrl.export(xrl.parse(xrl.export(xrl.load(path), "xrl")), "btcpp"))
    assert list(elements(written)) == list(elements(ElementTree.parse(path).getroot()))
