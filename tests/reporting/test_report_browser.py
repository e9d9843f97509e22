"""The report in headless Chromium, opened as a file."""

import base64
import os
import re
import shutil
import subprocess
import time

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import xrl_rules as xrl

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
DRIVER = shutil.which("chromedriver")
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --window-size=1100,900""".split()  # noqa: SIM905
DOOR = """feature near: bool
sequence memory "enter" { check not near; task Drive }
property gentle: never ticked(Drive) and near"""

pytestmark = pytest.mark.skipif(not (CHROMIUM and DRIVER), reason="chromium and chromedriver are not both on the PATH")


class Page:
    def __init__(self, driver, folder):
        self.driver, self.folder = driver, folder

    def open(self, text):
        path = self.folder / f"{len(list(self.folder.iterdir()))}.html"
        path.write_text(text, encoding="utf-8")
        self.driver.get(path.as_uri())

    def one(self, selector):
        return self.driver.find_element("css selector", selector)

    def click(self, selector):
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element := self.one(selector))
        element.click()

    def shown(self, selector):
        """The text of each element that is not hidden or folded away."""
        script = """const all = [...document.querySelectorAll(arguments[0])];
            return all.filter((element) => element.checkVisibility()).map((element) => element.textContent)"""
        return [" ".join(text.split()) for text in self.driver.execute_script(script, selector)]

    def painted(self):
        self.driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium does not start as root with its sandbox
    for flag in [*FLAGS, f"--user-data-dir={tmp_path_factory.mktemp('profile')}", *["--no-sandbox"] * as_root]:
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as driver:
        yield driver


@pytest.fixture
def page(browser, tmp_path):
    yield Page(browser, tmp_path)
    assert browser.get_log("browser") == []


def grown(leaves):
    random = np.random.default_rng(0)
    model = DecisionTreeClassifier(max_leaf_nodes=leaves, splitter="random", random_state=0)
    return model.fit(random.random((4 * leaves, 12)), random.integers(0, 5, 4 * leaves))


def test_the_tree_folds_and_a_search_unfolds_each_match(page):
    page.open(xrl.report(xrl.from_sklearn(model := grown(200))).html)
    at_first = len(page.shown("#rows .row"))
    page.click("#unfold")
    assert at_first <= 60 and len(page.shown("#rows .leaf")) == 200
    page.click("#fold")
    assert page.shown("#rows details details .row, #rows details > div") == []
    page.one("#tree-search").send_keys("FEAT7 ")
    count, seen = (model.tree_.feature == 7).sum(), set()
    for at in (1, 2, 3):
        (row,) = page.shown("#rows .current")
        assert page.shown("#tree-count") == [f"{at} of {count}"] and "feat7 " in row
        seen.add(row)
        page.one("#tree-search").send_keys("\n")
    page.one("#tree-search").send_keys("nothing")
    assert len(seen) == 3 and page.shown("#tree-count") == ["no match"] and not page.shown("#rows .match")


def test_the_rules_have_the_model_s_support_and_lead_to_their_leaves(page):
    page.open(xrl.report(policy := xrl.from_sklearn(model := grown(200))).html)
    supports = model.tree_.n_node_samples[model.tree_.feature < 0]
    assert sorted(map(int, page.shown(".batch .bar"))) == sorted(supports)
    page.one("#rule-search").send_keys("action = 3")
    numbers = re.findall(r"action = 3 .*# rule (\d+)", xrl.export(policy, "rules"))
    assert page.shown(".batch a") == numbers and page.shown("#rule-count") == [f"{len(numbers)} of 200 rules"]
    page.click("#fold")
    page.click(f"#rule-{numbers[0]} a")
    assert f"action = 3 rule {numbers[0]}," in page.shown(".row:target")[0]


def test_a_counterexample_steps_in_its_card_and_on_the_whole_tree(page):
    page.open(xrl.report(xrl.parse(DOOR)).html)
    assert page.shown(".step dd")[0] == "near = false" and not page.one(".run [data-move='-1']").is_enabled()
    page.click(".run [data-move='1']")
    assert (
        page.shown(".step h5") == ["Tick 2 the property is broken here"] and page.shown(".step dd")[0] == "near = true"
    )
    page.click("#fold")
    page.click(".mark")
    assert page.shown("#rows .marked > span") == ['sequence memory "enter"', "task Drive"]  # memory skips the check
    page.click("#marking [data-move='-1']")
    assert page.shown("#rows mark") == page.shown(".step mark") == ["running", "succeeded", "running"]
    assert page.shown("#marking output, .run output") == ["tick 1 of 2"] * 2
    page.click("#unmark")
    assert page.shown("#rows mark, #marking") == []


def test_a_path_finding_counterexample_moves_on_the_grid(page):
    policy = xrl.parse("feature distance: int; if last_action == east { north } else { east }")
    made = xrl.report(policy, world="mapf", spec="never action == north", measure=False)
    scene = made.results[-1].scene
    page.open(made.html)
    assert scene.actions.tolist() == [[4], [1]]
    for at, (down, right) in enumerate([(0, 1), (-1, 0)]):
        page.click(f"#property-3 .ticks tbody tr:nth-child({at + 1})")
        floor, agent, arrow = (box(page, f"#property-3 .step.current {name}") for name in (".floor", "circle", ".move"))
        cell = floor[2] / scene.obstacles.shape[1]
        middle = [agent[1] + agent[3] / 2, agent[0] + agent[2] / 2]
        assert [(middle[0] - floor[1]) // cell, (middle[1] - floor[0]) // cell] == scene.positions[at, 0].tolist()
        towards = np.array([arrow[1] + arrow[3] / 2, arrow[0] + arrow[2] / 2]) - middle
        assert np.round(towards / cell).tolist() == [down, right]
        assert len(page.shown("#property-3 circle.faulty")) == at


def box(page, selector):
    script = "const box = arguments[0].getBoundingClientRect(); return [box.x, box.y, box.width, box.height]"
    return page.driver.execute_script(script, page.one(selector))


def test_names_stay_text(page):
    names = ["<script>", "</script><img src=x>", "*/", '"""', "=1+1", "a|b", "{{ 7 }}", "' x='", "&lt;", "<!--"]
    rows = np.eye(len(names))
    policy = xrl.from_sklearn(DecisionTreeClassifier().fit(rows, names), feature_names=names)
    spec = "; ".join(f"property `{name}`: never `{name}` > 0.5" for name in names)
    figures = {name: {name: name} for name in names}
    page.open(xrl.report(policy, spec=spec, evaluation=figures, title="</title>\u202e<b>").html)
    assert page.driver.title == "</title>\ufffd<b>: policy report" and page.shown(".property .name") == names
    assert page.shown(".figures caption") == page.shown(".figures th") == page.shown(".figures td") == names
    labels = sorted('"' + name.replace('"', '\\"') + '"' for name in names)
    assert sorted(page.shown("#rows .leaf")) == labels
    assert sorted(page.shown(".batch code + code")) == [f"action = {label}" for label in labels]
    page.click("#property-2 .mark")
    assert page.shown("#marked-name") == [names[1]]
    assert len(page.driver.find_elements("css selector", "script, img, [x]")) == 1


def test_the_deepest_tree_keeps_its_nesting(page):
    page.open(xrl.report(xrl.parse("feature a: bool;" + "selector { " * 98 + "go" + " }" * 98 + "; never a")).html)
    page.click(".mark")
    assert page.shown("#rows " + "details " * 98 + ".leaf") == ["go"]


def test_print_shows_every_tick_row_and_rule_and_then_folds_back(page, tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext, from poppler, is not on the PATH")
    spec = "never action == 1 and previously action == 2"
    page.open(xrl.report(xrl.from_sklearn(grown(70)), spec=spec).html)
    page.one("#rule-search").send_keys("nothing")
    page.click("#fold")
    before = page.shown("#rows .row")
    (tmp_path / "report.pdf").write_bytes(base64.b64decode(page.driver.print_page()))
    text = subprocess.check_output(["pdftotext", "-layout", tmp_path / "report.pdf", "-"], text=True)
    rules, tree = text.split("The first rule that matches")[1].split("in order of priority")
    assert (
        re.findall(r"rule (\d+),", tree) == [str(number) for number in range(1, 71)] and rules.count("action =") == 70
    )
    assert "Tick 1" in text and "Tick 2" in text and "Unfold" not in text
    assert (
        all(page.one("#hash").text in sheet for sheet in text.split("\f")[:-1]) and page.shown("#rows .row") == before
    )


def test_a_notebook_s_frame_steps_and_keeps_its_links_inside(page):
    page.open(xrl.report(xrl.parse(DOOR))._repr_mimebundle_()["text/html"])
    page.driver.switch_to.frame(0)
    page.one("nav a[href='#properties']").send_keys("\n")
    page.one(".run [data-move='1']").send_keys("\n")
    assert page.shown(".run output") == ["tick 2 of 2"]
    page.driver.switch_to.default_content()


def test_ten_thousand_nodes_stay_usable(page):
    """With `-s` this prints the times. The limits leave room for a busy machine."""
    policy, seconds = xrl.from_sklearn(grown(7600)), {}

    def timed(name, action):
        start = time.perf_counter()
        result = action()
        page.painted()
        seconds[name] = round(time.perf_counter() - start, 2)
        return result

    def typed(selector, text):
        script = "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input'))"
        return lambda: page.driver.execute_script(script, page.one(selector), text)

    made = timed("write", lambda: xrl.report(policy, spec="never feat3 > 0.9 and action == 2"))
    timed("open", lambda: page.open(made.html))
    timed("search", typed("#tree-search", "rule 6543,"))
    assert "rule 6543," in page.shown("#rows .current")[0]
    timed("filter", typed("#rule-search", "action = 4"))
    timed("mark", lambda: page.click(".mark"))
    assert page.shown("#rows mark")[-1] == "acts"
    timed("unfold", lambda: page.click("#unfold"))
    rows = len(page.shown("#rows .row"))
    print(f"\n{page.shown('header dd')[1]}; {rows:,} rows; {len(made.html) / 1e6:.1f} MB; seconds: {seconds}")
    assert rows >= 10_000 and max(seconds.values()) < 20 and max(seconds[n] for n in ("search", "filter", "mark")) < 5
