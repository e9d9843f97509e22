"""The `xrl` command from the start of its process: on small policies, and `xrl run` on a million rows."""

import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from shutil import copytree

from timing import table
from trees import NARROW, WIDE, rows, tree

import xrl_rules as xrl

ROWS = 1_000_000
XRL = Path(sys.executable).with_name("xrl")
SMALL = [
    "--help",
    "rules warehouse.xrl",
    "convert warehouse.xrl -o out.py -o out.c -o out.smt2",
    "convert navigate.xml -o out.xml",
    "convert warehouse.xrl -o out.svg",
    "convert warehouse.xrl --check --to python -o out.py",
    "run gym/cartpole.xrl few.csv",
    "verify warehouse.xrl",
    "verify mapf/route.xrl --world mapf",
    "lint warehouse.xrl",
    "repair warehouse.xrl -o out.xrl",
    "diff warehouse.xrl out.xrl",
    "report warehouse.xrl -o out.html",
    "evaluate mapf/route.xrl --size 10 --agents 4 --count 5",
    "evaluate gym/cartpole.xrl --env CartPole-v1 --episodes 5",
]
# A process starts with its parent's peak of memory, so a small one has to launch the job.
LAUNCHER = """import resource, subprocess, sys, time
start = time.perf_counter()
assert subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).returncode in (0, 1)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000)"""
CSV_MODULE = "import csv\nfor row in csv.reader(open('rows.csv', newline=''), delimiter={separator!r}): pass"
PANDAS = "import pandas; pandas.read_csv('rows.csv', sep={separator!r}, decimal={mark!r})"


def cost(*command, repeats=3):
    """The seconds and peak megabytes of the fastest run."""
    runs = (subprocess.check_output([sys.executable, "-c", LAUNCHER, *command]) for _ in range(repeats))
    return min(tuple(map(float, output.split())) for output in runs)


def plain_table(features):
    xrl.save(xrl.from_sklearn(tree(1_000, features)), "policy.xrl")
    lines = (",".join(f"{value:.4f}" for value in row) for row in rows(1_000, 3, features))
    return ",".join(f"feat{at}" for at in range(features)), lines


def spreadsheet():
    """For the warehouse policy, with decimal commas, gaps, words, and a column that it does not read."""
    xrl.save(xrl.load("warehouse.xrl"), "policy.xrl")
    lines = (
        f"2.1.2027;{2 * a:.2f};{'' if b < 0.1 else f'{10 * b:.1f}'};{'dock' if c < 0.5 else 'aisle'};".replace(".", ",")
        + ";".join(str(value < 0.2).upper() for value in rest)
        for a, b, c, *rest in rows(1_000, 3, 6)
    )
    return "Date;Speed;Range;Zone;occupied[ahead];occupied[left];occupied[right]", lines


def large(name, header, lines):
    block, marks = "\n".join(lines) + "\n", {"separator": ";", "mark": ","} if ";" in header else {}
    with open("rows.csv", "w") as file:
        file.writelines([header + "\n", *[block] * (ROWS // 1_000)])
    ours, memory = cost(XRL, "run", "policy.xrl", "rows.csv")
    scripts = (script.format(**{"separator": ",", "mark": "."} | marks) for script in (CSV_MODULE, PANDAS))
    (plain, _), (peer, peer_memory) = (cost(sys.executable, "-c", script, repeats=2) for script in scripts)
    return (
        name,
        Path("rows.csv").stat().st_size / 1e6,
        ours,
        plain,
        peer,
        ours / plain,
        ours / peer,
        memory,
        peer_memory,
    )


def large_tables():
    for features in (NARROW, WIDE):
        yield large(f"{features} numbers", *plain_table(features))
    yield large("a spreadsheet's 7 columns", *spreadsheet())


if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its byte code
    with tempfile.TemporaryDirectory() as folder:
        copytree(Path(__file__).parents[1] / "examples", folder, dirs_exist_ok=True)
        with chdir(folder):
            Path("few.csv").write_text("0,0,0.1,0\n" * 100)
            table(["command", "seconds"], ((f"xrl {line}", cost(XRL, *line.split())[0]) for line in SMALL))
            header = ["a million rows of", "MB", "xrl run, s", "csv.reader", "pandas.read_csv"]
            table([*header, "our time over csv's", "over pandas'", "xrl run, peak MB", "pandas"], large_tables())
