"""A write that is cut off loses nothing."""

import signal
import subprocess
import sys

import pytest


@pytest.mark.parametrize("name", ["policy.xrl", "policy.py"])
def test_a_kill_during_a_write_leaves_the_old_file_whole(tmp_path, name):
    """The system kills a process that writes past its limit on the size of files."""
    (tmp_path / "source.xrl").write_text("selector {" + "".join(f"when x > {bound}: a\n" for bound in range(500)) + "}")
    (tmp_path / name).write_text("the old file")
    steps = "signal.signal(signal.SIGXFSZ, signal.SIG_DFL); resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"
    steps += "; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))"
    program = f"import resource, signal; from xrl_rules.cli import main; {steps}; main()"
    command = [sys.executable, "-B", "-c", program, "convert", "source.xrl", "-o", name]
    assert subprocess.run(command, cwd=tmp_path).returncode == -signal.SIGXFSZ
    assert (tmp_path / name).read_text() == "the old file"
    assert [draft.stat().st_size for draft in tmp_path.glob(".*.part")] == [1000]
