"""Work gives the same results in this process, in other processes and on a Dask cluster."""

import logging
import os
import random
import signal
import socket
import subprocess
import sys
import threading
import time
from dataclasses import astuple
from itertools import count
from pathlib import Path

import cloudpickle
import gymnasium
import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster
from threadpoolctl import threadpool_limits

import xrl_rules as xrl
from xrl_rules import executors, gym, mapf, parallel
from xrl_rules.envs.mapf import episodes
from xrl_rules.ir.nodes import Option
from xrl_rules.learn.mapf import rules
from xrl_rules.learn.mapf.dataset import generate_grid
from xrl_rules.learn.rule_lists import RuleSearch, Stage
from xrl_rules.parallel import parallel_map, workers

EXAMPLES = Path(__file__).parents[2] / "examples"
TEACHER, ROUTE, POLE = mapf.load_teacher(), xrl.load(EXAMPLES / "mapf/route.xrl"), EXAMPLES / "gym/cartpole.xrl"
MAPS = mapf.generate(12, 10, (0.1, 0.3), 4, seed=5)
CODE = """
import os, pathlib, signal, time, gymnasium

def broken():
    return gymnasium.wrappers.TransformReward(gymnasium.make("CartPole-v1"), lambda reward: 1 / 0)

def balance(seen):
    return int(seen[2] + 0.3 * seen[3] > 0)

def endless(seen):
    pathlib.Path(f"{os.getpid()}.pid").touch()
    time.sleep(600)

broken.repeatable = balance.repeatable = endless.repeatable = True
"""

cloudpickle.register_pickle_by_value(sys.modules[__name__])


@pytest.fixture
def eager(monkeypatch):
    """Small jobs come in several parts, and go to the workers."""
    for name in ("WARM_UP_SECONDS", "START_UP_SECONDS", "HANDOVER_SECONDS"):
        monkeypatch.setattr(parallel, name, 0)
    monkeypatch.setattr(episodes, "AGENTS_PER_BATCH", 32)


def local_cluster(size):
    options = {
        "host": "127.0.0.1",
        "scheduler_port": 0,
        "dashboard_address": "127.0.0.1:0",
        "silence_logs": logging.CRITICAL,
    }
    return LocalCluster(n_workers=size, threads_per_worker=1, **options)


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(2) as started:
        yield started


def balance(seen):
    return int(seen[2] + 0.3 * seen[3] > 0)


def searched():
    """A search that keeps many of its changes, so that workers often try the wrong ones ahead."""
    search, kept = RuleSearch(mapf.template("window"), 4, 50, seed=0), []

    def trial(policy, number):
        return random.Random(xrl.export(policy, "xrl") + str(number)).random() / 100 + xrl.size(policy).rules

    search.climb(((Option(search.each),),), trial, [Stage(1, 0.005), Stage(2, 0)], 40, 0, kept.append)
    assert len(kept) > 3
    return repr(kept), search.random.random()


def every_job(folder):
    dataset = mapf.record(TEACHER, generate_grid(10, [10], [0.2], [4, 8]), folder / "dataset.npz", seed=1)
    with np.load(dataset.path) as arrays:
        recorded = dict(arrays)
    tree = gym.distill(balance, "CartPole-v1", leaves=3, terms=2, rounds=2, rows=60, tuning=3, horizon=30)
    curve = mapf.learn_rules(TEACHER, mapf.template("window"), rules=3, steps=4, seed=1)
    return {
        "record": recorded,
        "sample": dataset.sample("all", 500),
        "evaluate": mapf.evaluate(ROUTE, MAPS, seeds=[3, 4]).episodes,
        "paths": mapf.paths(TEACHER, MAPS, horizon=20),
        "collect": mapf.collect(TEACHER, MAPS, 300),
        "distill": xrl.export(mapf.distill(TEACHER, leaves=4, rounds=1, rows=600, maps=1, tuning=3), "xrl"),
        "rules": [(xrl.export(point.policy, "xrl"), point.completion) for point in curve],
        "search": searched(),
        "play": astuple(gym.play(tree, "CartPole-v1", range(7), noise=0.3, horizon=40))[2:],
        "distill in an environment": xrl.export(tree, "xrl"),
    }


@pytest.fixture(scope="module")
def alone():
    return {}


@pytest.mark.parametrize("where", [2, 3, "cluster"])
def test_every_job_gives_the_results_of_one_worker(eager, monkeypatch, request, tmp_path, alone, where):
    monkeypatch.setattr(rules, "STAGES", (Stage(1, 0.02), Stage(1, 0)))
    monkeypatch.setattr(rules, "JUDGING_TRIALS", 2)
    if not alone:
        with workers(1):
            alone.update(every_job(tmp_path))
    address = request.getfixturevalue("cluster").scheduler_address if where == "cluster" else None
    with workers(None if address else where, cluster=address):
        assert os.getpid() not in parallel_map(lambda _: os.getpid(), range(4))
        np.testing.assert_equal(every_job(tmp_path), alone)


def test_results_do_not_depend_on_the_threads_of_matrix_products():
    maps, found = mapf.generate(100, 10, 0.2, 8), []
    for threads in (1, 2):
        with threadpool_limits(threads):
            found.append(mapf.collect(TEACHER, maps, 2000).probabilities)
    assert np.array_equal(*found)


def test_a_cluster_loses_a_worker_midway(cluster, eager, tmp_path):
    killed, parent = tmp_path / "killed", os.getpid()

    class Doomed(mapf.Teacher):
        """It kills the first worker that is in the fourth step of a batch."""

        steps = count()

        def act(self, observations, draws):
            if os.getpid() != parent and next(self.steps) == 3 and not killed.exists():
                killed.write_text(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGKILL)
            return super().act(observations, draws)

    with Client(cluster, set_as_default=False) as client, workers(cluster=cluster.scheduler_address):
        before = client.run(os.getpid).values()
        survived = mapf.evaluate(Doomed(TEACHER.layers), MAPS, seeds=range(4))
    assert int(killed.read_text()) in before
    with workers(1):
        np.testing.assert_equal(survived.episodes, mapf.evaluate(TEACHER, MAPS, seeds=range(4)).episodes)


class Tiring(gymnasium.Wrapper):
    """Each episode pays less than the one before."""

    def __init__(self):
        super().__init__(gymnasium.make("CartPole-v1"))
        self.episodes = 0

    def reset(self, **options):
        self.episodes += 1
        return super().reset(**options)

    def step(self, action):
        seen, reward, *rest = super().step(action)
        return seen, reward / self.episodes, *rest


def test_code_with_state_plays_in_order_in_this_process(eager, caplog):
    with workers(2):
        draws = random.Random(0)
        taken = gym.play(lambda seen: draws.randrange(2), "CartPole-v1", range(6)).taken
        returns = gym.evaluate(xrl.load(POLE), Tiring, range(4), horizon=12).returns
    draws.seed(0)
    assert taken.tolist() == [draws.randrange(2) for _ in taken]
    assert returns.tolist() == pytest.approx([12, 6, 4, 3])
    assert ["teacher may carry" in caplog.messages[0], "environment may carry" in caplog.messages[1]] == [True, True]


def test_named_code_and_ids_of_this_process_reach_the_workers(eager, cli):
    Path("repeatable_code.py").write_text(CODE)
    gymnasium.register("ShortPole-v0", "gymnasium.envs.classic_control:CartPoleEnv", max_episode_steps=7)
    for name in ("repeatable_code:balance", "repeatable_code.py:balance"):
        status, out, err = cli("record", name, "--env", "ShortPole-v0", "--episodes", 4, "--workers", 2)
        assert (status, out, err) == (0, "4 episodes: 28 steps, mean return 7\n", "wrote dataset.npz\n")


def test_commands_run_on_a_cluster(cluster, cli):
    Path("mine.py").write_text(CODE)
    assert (
        cli("record", "mine.py:balance", "--env", "CartPole-v1", "--episodes", 6, "--steps", 30, "--noise", 0.2)[0] == 0
    )
    for command in (
        ("evaluate", EXAMPLES / "mapf/tree.xrl", "--count", 2, "--runs", 2, "--json"),
        ("mine", "dataset.npz", "--scorer", "jump", "--env", "CartPole-v1", "--episodes", 3, "--steps", 20),
        ("evaluate", "random", "--env", "mine.py:broken"),
    ):
        before = cluster.scheduler.n_tasks
        assert cli(*command, "--cluster", cluster.scheduler_address) == (result := cli(*command, "--workers", 1))
        assert cluster.scheduler.n_tasks > before
    assert result == (
        2,
        "",
        "error: the episode with seed 0: the environment failed: ZeroDivisionError: division by zero\n",
    )


def test_a_small_job_starts_nothing():
    assert set(parallel_map(lambda _: os.getpid(), range(50))) == {os.getpid()}


def test_a_long_job_moves_to_the_workers(monkeypatch):
    monkeypatch.setattr(parallel, "perf_counter", count().__next__)  # each job takes a second
    with workers(2):
        places = list(parallel_map(lambda _: os.getpid(), range(6)))
    assert [place == os.getpid() for place in places] == [True] + [False] * 5


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_workers_end_at_once_and_quietly_after_results_were_left_unread(eager):
    start = time.monotonic()
    with workers(2):
        for _ in range(6):
            assert next(parallel_map(lambda seconds: time.sleep(seconds), [0, 0.05, 0.05, 0.05])) is None
        assert next(parallel_map(lambda seconds: time.sleep(seconds), [0, 600, 600, 600, 600])) is None
    assert time.monotonic() - start < 300


def test_failures_of_processes_name_their_cause(eager):
    lock = threading.Lock()
    with workers(2):
        for job, cause in [
            (lambda item: 1 / item, "a worker failed: ZeroDivisionError"),
            (lambda item: lock, "sending a job to the workers failed: TypeError: cannot pickle"),
            (lambda item: os._exit(1), "a worker failed: TerminatedWorkerError"),
        ]:
            with pytest.raises(xrl.XrlError, match=cause):
                list(parallel_map(job, range(3)))


def test_failures_of_a_cluster_name_their_cause(cli, monkeypatch):
    def error(*options):
        status, _, message = cli("evaluate", "teacher", "--count", 1, *options)
        assert status == 2 and "Traceback" not in message
        return message

    assert "cannot reach a Dask scheduler" in error("--cluster", "127.0.0.1:port")
    monkeypatch.setattr(executors, "NO_WORKERS_SECONDS", 0.1)
    with local_cluster(0) as empty:
        assert "the cluster failed" in error("--cluster", empty.scheduler_address)
        assert "not both" in error("--cluster", empty.scheduler_address, "--workers", 2)
    monkeypatch.setattr(executors, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*unused.getsockname())
        assert f"cannot reach a Dask scheduler at '{address}'" in error("--cluster", address)
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert "pip install '.[dask]'" in error("--cluster", address)


def test_ctrl_c_ends_the_command_and_its_workers(tmp_path):
    (tmp_path / "mine.py").write_text(CODE)
    start = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"  # a background job ignores it
    start += "from xrl_rules import cli, parallel;"
    start += "parallel.WARM_UP_SECONDS = parallel.START_UP_SECONDS = parallel.HANDOVER_SECONDS = 0;"
    start += "cli.main()"
    command = [sys.executable, "-c", start, "record", "mine.py:endless", "--env", "CartPole-v1", "--workers", "2"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, start_new_session=True) as run:
        while len(busy := [int(path.stem) for path in tmp_path.glob("*.pid")]) < 2:
            assert run.poll() is None
            time.sleep(0.05)
        os.killpg(run.pid, signal.SIGINT)
        try:
            assert (run.communicate(timeout=60)[1].strip(), run.returncode) == ("", 130)
        finally:
            if run.poll() is None:
                os.killpg(run.pid, signal.SIGKILL)
    assert not any(map(psutil.pid_exists, busy)) and not (tmp_path / "dataset.npz").exists()
