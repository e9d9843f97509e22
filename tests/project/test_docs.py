"""The examples in the README and the docs run, and print what they show."""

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
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page(cli, page):
    text, names = page.read_text(encoding="utf-8"), {}
    shutil.copytree(ROOT / "examples", "examples")
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists()
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if language == "xrl":
            assert xrl.parse(xrl.export(xrl.parse(block), "xrl")) == xrl.parse(block)
        elif language == "pycon":
            test, report = doctest.DocTestParser().get_doctest(block, names, page.name, None, 0), []
            doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test, out=report.append, clear_globs=False)
            assert not report, "".join(report)
            names = test.globs
        elif language == "c":
            Path("main.c").write_text(block)
            subprocess.run(["cc", *FLAGS, "main.c", *re.findall(r'#include "(.*)"', block), "-o", "main"], check=True)
            subprocess.run(["./main"], check=True)
        elif language == "console":
            for command, shown in re.findall(r"^\$ xrl (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
                _, out, err = cli(*shlex.split(command))
                out = out.replace("\r\n", "\n")
                assert doctest.OutputChecker().check_output(shown, err + out, doctest.ELLIPSIS), err + out
