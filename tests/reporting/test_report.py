"""What the report says. What it does in a browser is in test_report_browser.py."""

import html
import json
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import xrl_rules as xrl

EXAMPLES = Path(__file__).parents[2] / "examples"
WAREHOUSE = EXAMPLES / "warehouse.xrl"


def words(page):
    """The text that a reader sees."""
    return " ".join(html.unescape(re.sub(r"(?s)<(style|script)>.*?</\1>|<[^>]*>", " ", page)).split())


def marks(page):
    return [list(json.loads(text).values()) for text in re.findall(r"data-marks='(.*?)'", page)]


def test_the_command_writes_verdicts_assumptions_and_the_hash_of_the_exports(cli):
    assert cli("report", WAREHOUSE) == (0, "", "wrote report.html: 2 proved, 1 refuted\n")
    page, policy = Path("report.html").read_text(encoding="utf-8"), xrl.load(WAREHOUSE)
    assert page == xrl.report(policy).html
    assert re.search(r'id="hash">([0-9a-f]{64})<', page)[1] in xrl.export(policy, "dot")
    for result, card in zip(xrl.verify(policy), page.split("<article")[1:], strict=True):
        assert all(text in words(card) for text in (result.verdict, result.name, result.claim, *result.assumptions))
    assert not re.search(r"""(src|href)=["'](?!#)|url\(|@import""", page)


@pytest.mark.parametrize(
    ("spec", "tone", "text"),
    [
        (None, "unknown", "Nothing is proved."),
        ("never x > 5 and action == stop", "proved", "Every property is proved. 1 proved."),
        (
            "never x > 5 and action == stop; never action == go",
            "refuted",
            "Not every property is proved. 1 proved, 1 ref",
        ),
        ("assume x > 1 and x < 0; never action == go", "unknown", "Not every property is proved. 1 vacuous."),
        ("always x > 99 implies action == stop", "unknown", "1 proved; 1 with a warning."),
    ],
)
def test_the_summary_is_green_only_if_all_is_proved_without_a_warning(spec, tone, text):
    made = xrl.report(xrl.parse("feature x: int in [0, 9]; if x > 2 { go } else { stop }"), spec=spec)
    assert f'id="outcome" class="{tone}"' in made.html and text in words(made.html)
    assert bool(made) == ("Every property is proved" in words(made.html))


def test_many_assumptions_are_listed_once():
    policy = xrl.parse("feature a, b, c, d, e, f, g: int in [0, 7]; go; never a > 8; never b > 8")
    text = words(xrl.report(policy).html)
    assert text.count("The 8 that every property has") == 2 and text.count(" g: int in [0, 7]") == 2  # and declared


def test_a_world_is_shown_with_what_it_proves():
    text = words(xrl.report(xrl.load(EXAMPLES / "lift.xrl"), world=EXAMPLES / "lift_world.xrl").html)
    assert "proved arrives" in text and "sense gap = wanted - floor" in text


def test_a_tree_that_cannot_be_run_still_gets_its_report(cli):
    Path("tree.xml").write_text('<root BTCPP_format="4"><BehaviorTree ID="T"><Odd><Go/></Odd></BehaviorTree></root>')
    assert cli("report", "tree.xml")[2] == "wrote report.html: no properties\n"
    assert "Odd, whose behavior is not known" in Path("report.html").read_text(encoding="utf-8")


FLAGS = st.sampled_from("abc")
NODES = st.recursive(
    st.sampled_from([("act", "go"), ("act", "banned")]) | st.tuples(st.just("check"), FLAGS),
    lambda below: (
        st.tuples(st.sampled_from(["selector", "sequence"]), st.lists(below, min_size=1, max_size=3))
        | st.tuples(st.just("when"), st.lists(st.tuples(FLAGS, below), min_size=1, max_size=1))
        | st.tuples(st.just("if"), st.lists(st.tuples(FLAGS, below), min_size=1, max_size=3))
    ),
    max_leaves=10,
)


def written(node):
    kind, inside = node
    if kind in ("act", "check"):
        return inside if kind == "act" else f"check {inside}"
    if kind == "when":
        return f"when {inside[0][0]}: {written(inside[0][1])}"
    if kind == "if":
        return "if " + " elif ".join(f"{flag} {{ {written(child)} }}" for flag, child in inside)
    return f"{kind} {{ {'; '.join(map(written, inside))} }}"


def ticked(node, values):
    """The status, and in reading order what each test and each node with a row of its own gave."""
    kind, inside = node
    if kind in ("act", "check"):
        status = {"go": "running", "banned": "failed"}.get(inside) or ("succeeded" if values[inside] else "failed")
        return status, ["acts" if status == "running" else status]
    log = []
    if kind in ("if", "when"):
        for flag, child in inside:
            log.append(str(values[flag]).lower())
            if values[flag]:
                status, below = ticked(child, values)
                return status, log + below
        return "failed", log
    for child in inside:
        status, below = ticked(child, values)
        log += below
        if status != ("failed" if kind == "selector" else "succeeded"):
            break
    return status, [status, *log]


@settings(max_examples=settings.default.max_examples // 2)
@given(NODES, st.fixed_dictionaries(dict.fromkeys("abc", st.booleans())))
def test_the_marks_are_what_a_tick_asks_and_finds(node, values):
    policy = xrl.parse(f"actions go, banned; feature a, b, c: bool; forbid banned when true; {written(node)}")
    spec = "never " + " and ".join(f"{'not ' * (not value)}{flag}" for flag, value in values.items())
    (rows,) = marks(xrl.report(policy, spec=spec).html)
    assert [word for row in rows for word in row] == ticked(node, values)[1]


def test_a_halted_arm_is_not_marked_as_taken():
    policy = xrl.parse("feature a: bool; if a { task Left } else { task Right }; never halted(Left) and running(Right)")
    assert marks(xrl.report(policy).html) == [[["true", "running"]], [["false", "halted"], ["taken", "running"]]]


def test_a_long_chain_is_counted_in_the_excerpt_and_whole_in_the_tree():
    arms = " elif ".join(f"x <= {at} {{ {at} }}" for at in range(300))
    page = xrl.report(xrl.parse(f"feature x: int; if {arms}; never action == 200")).html
    assert "199 more rows whose test is false" in page and "98 more rows not reached" in page
    assert page.count('id="leaf-') == page.count('id="rule-') - 2 == 300 and len(marks(page)[0]) == 201


def test_a_path_finding_report_has_the_figures_of_evaluate_and_the_features_that_are_read(cli):
    Path("policy.xrl").write_text("feature `goal[east]`: bool; if `goal[east]` { east } else { choose north, west }")
    Path("open.map").write_text("type octile\nheight 4\nwidth 5\nmap\n" + ".....\n" * 4)
    maps = ["--instances", "open.map", "--agents", 2, "--count", 20, "--seed", 3]
    Path("figures.json").write_text(cli("evaluate", "policy.xrl", *maps, "--json")[1])
    assert cli("report", "policy.xrl", *maps, "--evaluation", "figures.json")[0] == 0
    text, figures = words(Path("report.html").read_text(encoding="utf-8")), json.loads(Path("figures.json").read_text())
    own, given = re.findall(r"instances 20 seeds 1 completion (\S+) \(.*? bumps \S+", text)
    assert own == given and float(own) == pytest.approx(figures["completion"], abs=0.01)
    assert "20 given maps of 4x5" in text and "matter most goal[east] 100.0% Declarations" in text


def test_a_map_with_an_agent_walled_in_is_made_small():
    policy = xrl.load(EXAMPLES / "mapf/route.xrl")
    scene = xrl.verify(policy, "always distance > 0 implies action != wait", world="mapf")[-1].scene
    assert scene.obstacles.size <= 9


def test_a_policy_that_gets_stuck_is_not_measured_and_says_why():
    from xrl_rules import mapf

    policy = xrl.parse("feature distance: int; when distance > 1000: north")
    made = xrl.report(policy, instances=mapf.generate(2, 6, 0, 1))
    assert "Not measured: in an episode: no rule gives an action" in words(made.html)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o report.pdf", "ends in .html"),
        ("-o missing/report.html", "there is no folder missing"),
        ("-p never", "--property:1:"),
        ("--evaluation broken.json", "broken.json:1:7: not JSON"),
        ("--evaluation list.json", "list.json: expected an object of named figures"),
        ("--evaluation deep.json", "deep.json: the figures are nested more than"),
        ("--evaluation absent.json", "absent.json: cannot read it"),
        ("--evaluation report.html", "this is an input"),
        ("--agents 3", "go with --instances"),
        ("--world mapf", "'speed' is not in the game's observation"),
    ],
)
def test_bad_input_is_named_and_leaves_the_old_report(cli, arguments, message):
    files = {
        "broken.json": '{"a": }',
        "list.json": "[1]",
        "deep.json": '{"a":' * 20 + "1" + "}" * 20,
        "report.html": "old",
    }
    for name, text in files.items():
        Path(name).write_text(text)
    code, _, error = cli("report", WAREHOUSE, *arguments.split())
    assert code == 2 and message in error and Path("report.html").read_text() == "old"


def test_a_notebook_gets_a_picture_a_table_and_a_frame():
    policy = xrl.parse('feature `<b>`: int; if `<b>` > 1 { "<i>" } else { stop }; never action == "<i>"; never false')
    picture = ElementTree.fromstring(policy._repr_mimebundle_()["image/svg+xml"])
    assert {"`<b>` > 1", '"<i>"', "stop"} <= set(picture.itertext())
    results = xrl.verify(policy)
    for value, verdicts in ((results, ["refuted", "proved"]), (results[0], ["refuted"])):
        table = ElementTree.fromstring(value._repr_mimebundle_(include=None, exclude=None)["text/html"])
        assert [row.findtext("td/b") for row in table.find("tbody")] == verdicts
        assert "inputs: <b> = 2" in table.findtext(".//pre")
    frame = ElementTree.fromstring(xrl.report(policy)._repr_mimebundle_()["text/html"])
    assert frame.get("srcdoc").split() == xrl.report(policy).html.split()


def test_without_graphviz_a_notebook_gets_the_text_and_the_remedy(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    text = words(xrl.load(WAREHOUSE)._repr_mimebundle_()["text/html"])
    assert "when too_close: stop" in text and "SVG needs Graphviz" in text


def test_the_function_outlasts_the_package_and_loads_nothing_early():
    script = (
        "import sys, xrl_rules as xrl; assert 'jinja2' not in sys.modules;"
        "import xrl_rules.reporting.page, xrl_rules.cli;"
        "xrl.report(xrl.parse('feature x: int; when x > 1: go; never action == go'));"
        "assert callable(xrl.report) and not {'numpy', 'z3', 'pydot'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_every_link_has_a_target():
    page = xrl.report(xrl.parse("feature x, y: bool; if x { check y } else { go }"), spec="never action == go").html
    assert set(re.findall(r'href="#(.*?)"', page)) <= set(re.findall(r'id="(.*?)"', page))


def test_maps_that_would_not_be_played_are_refused():
    with pytest.raises(xrl.XrlError, match="measure=False"):
        xrl.report(xrl.parse("go"), instances=[], measure=False)


def test_a_proof_of_eventually_is_not_said_to_hold_in_every_tick():
    world = "world w; state x: int in [0, 1]; next x = 1 - x"
    html = xrl.report(xrl.parse("go"), spec="eventually x == 1", world=world).html
    eventually, ranges = html.split("<article")[1:]
    assert "at least once in every run" in eventually and "nothing about later" in eventually
    assert "in every tick" not in eventually and "in every tick" in ranges


def test_each_kind_of_property_over_time_is_put_into_its_own_words():
    world = "world w; state x: int in [0, 1]; start x == 0; next x = 1"
    spec = """eventually always x == 1; whenever x == 0 then x == 1 within 1
        eventually always x == 0 within 1; whenever x == 1 then x == 0"""
    settles, responds, lapses, loops, _ = xrl.report(xrl.parse("go"), spec=spec, world=world).html.split("<article")[1:]
    assert "holds for good" in settles and "stop holding" not in settles
    assert "in that tick or a later one" in responds and "at most 1 tick." in responds
    assert "broken here" in lapses and "broken here" not in loops


def test_a_report_in_the_mapf_world_says_what_that_is_and_leaves_unproved():
    policy = xrl.parse("actions wait, north; wait")
    html = xrl.report(policy, world="mapf", measure=False).html
    assert "any map" in html and "arrive at their goals is not proved" in html
    assert "arrive at their goals" not in xrl.report(policy).html


def test_the_summary_is_not_green_while_an_own_property_is_left_out(cli):
    Path("p.xrl").write_text("actions a, b; a; property broken: never action == a")
    code, _, err = cli("report", "p.xrl", "-p", "always action == a")
    outcome = Path("report.html").read_text().partition('<p id="outcome"')[2].partition("</p>")[0]
    assert code == 0 and "not checked  the policy's own property broken" in err
    assert 'class="unknown"' in outcome and "broken" in outcome and "Every property is proved" not in outcome
    assert "own property broken" in cli("verify", "p.xrl", "-p", "always action == a")[1]
    assert "own property broken" in cli("verify", "p.xrl", "-p", "always action == a", "--json")[2]


def test_a_long_counterexample_is_shown_without_its_middle():
    world = "state n: int in [0, 1200]; start n == 0; next n = n + 1 when n < 1200; never n == 1200"
    html = xrl.report(xrl.parse("go"), world=world).html
    assert "ticks, without its middle" in html and html.count('class="step"') == 100
    assert '<h5>Tick 1201 <span class="broken">' in html and "n = 600" not in html
