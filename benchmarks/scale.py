"""Wall time of each kind of job on one worker and on two, as whole commands. Prints a Markdown table.

The times include starting Python and the workers. The two runs must give the same output.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import seconds, table

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
JOBS = {
    "evaluate, path finding": "evaluate teacher --count 500 --runs 8",
    "record, path finding": "record teacher --count 200",
    "distill, path finding": "distill --rounds 2 --tuning 20",
    "rule search": "distill --words route --steps 40",
    "evaluate, Gymnasium": "evaluate lunarlander.xrl --env LunarLander-v3 --episodes 1000",
    "distill, Gymnasium": "distill lunarlander.xrl --env LunarLander-v3 --leaves 6 --rounds 4 --tuning 40",
}


def run(job, workers, folder):
    words = (EXAMPLES / "gym" / word if word.endswith(".xrl") else word for word in job.split())
    command, outputs = [sys.executable, "-m", "xrl_rules", *words, f"--workers={workers}"], []
    time = seconds(lambda: outputs.append(subprocess.run(command, cwd=folder, check=True, capture_output=True)), 1)
    return time, outputs[0].stdout


def row(name, folder):
    (one, first), (two, second) = (run(JOBS[name], workers, folder) for workers in (1, 2))
    assert first == second
    return name, one, two, one / two


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        run("evaluate teacher --count 1", 1, folder)  # so that no row pays for compiling
        table(["job", "one worker, s", "two, s", "speed-up"], (row(name, folder) for name in JOBS))
