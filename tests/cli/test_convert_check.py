"""`xrl convert --check`, which compares an export with the runner before it writes the file."""

import re
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_convert_says_what_it_compared(cli):
    code, _, err = cli("convert", EXAMPLES / "lift.xrl", "--check", "-o", "a.c", "-o", "a.py", "-o", "a.dot")
    assert code == 0 and "py_trees" in Path("a.py").read_text()
    assert len(re.findall(r"same action, status in [\d,]+ ticks, which reach 3 of 3 rules", err)) == 2
    assert "not checked: dot" in err
    assert cli("convert", EXAMPLES / "lift.xrl", "--check", "--to", "smt2")[0] == 2


def test_convert_writes_nothing_if_the_export_differs(cli, monkeypatch):
    monkeypatch.setattr("xrl_rules.exporters.codegen.python_tick.cut32", lambda threshold: threshold)
    Path("p.xrl").write_text("feature x: float32; if x <= 1.9 { a } else { b }")
    code, _, err = cli("convert", "p.xrl", "--check", "--to", "python", "-o", "p.py")
    assert code == 1 and "x = 1.9\n" in err and not Path("p.py").exists()
    monkeypatch.setenv("CC", "no-such-compiler")
    code, _, err = cli("convert", "p.xrl", "--check", "--to", "c")
    assert code == 2 and "needs a C compiler" in err


def test_checks_and_vectors_need_no_hypothesis(tmp_path):
    script = f"""if True:
        import sys; sys.modules["hypothesis"] = None
        from xrl_rules import testing; from xrl_rules.cli import main
        try: testing.observations
        except ValueError as error: print(error)
        sys.argv = ["xrl", "convert", {str(EXAMPLES / "lift.xrl")!r}, "--check", "-o", "a.xrl", "-o", "a.csv"]
        main()"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "[testing]" in done.stdout and "checked xrl" in done.stderr
