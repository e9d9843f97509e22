"""What the `xrl` command does when its output cannot be written, and what its help shows."""

import inspect
import os
import subprocess
import sys
from pathlib import Path

import pytest

from xrl_rules.cli import app

LIFT = Path(__file__).parents[2] / "examples/lift.xrl"
COMMANDS = [
    ["--help"],
    ["verify", LIFT, "-p", "never door_open and action != hold"],
    ["verify", LIFT, "-p", "never action == up", "--json"],
    ["convert", LIFT, "--to", "python"],
    ["run", LIFT, "rows.csv"],
]


def xrl_into(stdout, arguments, folder, stderr=subprocess.PIPE):
    (folder / "rows.csv").write_text("gap,door_open\n" + "1,0\n" * 10_000)
    command = [sys.executable, "-m", "xrl_rules", *arguments]
    done = subprocess.run(command, cwd=folder, stdout=stdout, stderr=stderr, text=True)
    return done.returncode, done.stderr


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        yield pipe


@pytest.fixture
def full_disk():
    if not Path("/dev/full").exists():
        pytest.skip("this system has no /dev/full")
    with open("/dev/full", "w") as device:
        yield device


@pytest.mark.parametrize("arguments", COMMANDS, ids=lambda arguments: arguments[0])
def test_a_closed_pipe_ends_a_command_quietly(closed_pipe, arguments, tmp_path):
    assert xrl_into(closed_pipe, arguments, tmp_path) == (141, "")


@pytest.mark.parametrize("arguments", COMMANDS, ids=lambda arguments: arguments[0])
def test_a_full_disk_is_named(full_disk, arguments, tmp_path):
    assert xrl_into(full_disk, arguments, tmp_path) == (2, "error: cannot write the output: No space left on device\n")


@pytest.mark.parametrize("arguments", [["verify"], ["rules", "absent.xrl"], ["convert", LIFT, "-o", "lift.txt"]])
def test_a_message_that_cannot_be_written_never_reads_as_refuted(closed_pipe, full_disk, arguments, tmp_path):
    assert xrl_into(None, arguments, tmp_path, stderr=full_disk)[0] == 2
    assert xrl_into(None, arguments, tmp_path, stderr=closed_pipe)[0] in (2, 141)


def test_help_shows_each_summary_whole(cli):
    shown = "".join(cli("--help")[1].split())
    for command in app.commands.values():
        assert "".join(inspect.getdoc(command.callback).split("\n\n")[0].split()) in shown
