"""The examples in the README and the docs run and print what they show, and every link leads somewhere."""

import doctest
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

import xrl_rules as xrl
from xrl_rules.testing.subjects.compiled import FLAGS

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]

CODE_BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND_AND_OUTPUT = re.compile(r"^\$ xrl (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
SLOW_COMMAND_NOTICE = re.compile(r"^\d+ s: .*\n", re.MULTILINE)  # a busy machine adds these to standard error
LOCAL_LINK = re.compile(r"\]\((?!http)([^)#]*)#?([^)]*)\)")

# The first pattern that starts a line of a command's shown output gives its exit status.
EXIT_STATUSES = {"error:": 2, "refuted|skipped guard": 1, "bounded|unknown|vacuous": 3}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def prose(page):
    return CODE_BLOCK.sub("", page.read_text(encoding="utf-8"))


def links(page):
    """The file and the anchor of each local link. The anchor is empty if the link has none."""
    for path, anchor in LOCAL_LINK.findall(prose(page)):
        target = (page.parent / path).resolve() if path else page
        yield target, anchor


def anchors(page):
    """The anchors that GitHub makes from the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def expected_exit_status(shown):
    for pattern, status in EXIT_STATUSES.items():
        if re.search(f"^({pattern})", shown, re.MULTILINE):
            return status
    return 0


def check_policy(text):
    policy = xrl.parse(text)
    assert xrl.parse(xrl.export(policy, "xrl")) == policy


def check_python(session, names, page):
    """Run a doctest with the given global names, and return the names as it leaves them."""
    test = doctest.DocTestParser().get_doctest(session, names, page.name, None, 0)
    failures = []
    doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test, out=failures.append, clear_globs=False)
    assert not failures, "".join(failures)
    return test.globs


def check_c(program):
    Path("main.c").write_text(program)
    included = re.findall(r'#include "(.*)"', program)
    subprocess.run(["cc", *FLAGS, "main.c", *included, "-o", "main"], check=True)
    subprocess.run(["./main"], check=True)


def check_commands(session, cli):
    for command, shown in COMMAND_AND_OUTPUT.findall(session):
        status, out, err = cli(*shlex.split(command))
        printed = SLOW_COMMAND_NOTICE.sub("", err) + out.replace("\r\n", "\n")
        assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed
        assert status == expected_exit_status(shown), command


@each_page
def test_examples_print_what_they_show(cli, page):
    shutil.copytree(ROOT / "examples", "examples")
    names = {}
    for language, block in CODE_BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "xrl":
            check_policy(block)
        elif language == "pycon":
            names = check_python(block, names, page)
        elif language == "c":
            check_c(block)
        elif language == "console":
            check_commands(block, cli)


@each_page
def test_links_lead_to_files_and_headings(page):
    for target, anchor in links(page):
        assert target.exists()
        if anchor:
            assert anchor in anchors(target), target


def test_the_readme_links_to_every_page():
    linked = {target for target, _ in links(README)}
    assert {page.resolve() for page in PAGES if page != README} <= linked
