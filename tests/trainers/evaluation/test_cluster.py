"""Workers that cannot start, users' code in workers, and clusters that lose a node. All on loopback."""

import contextlib
import csv
import importlib.util
import os
import shutil
import socket
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
from support import ROOT, command, fingerprint

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs the ray extra"),
    pytest.mark.skipif(os.name == "nt", reason="Ray has no clusters on Windows"),
]

# Every Python process of these tests notes, and refuses, a connection or a look-up that would leave the machine.
STAY_HOME = """
import os, sys

def watch(event, arguments):
    host = None
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    if host not in (None, "127.0.0.1", "::1", "localhost"):
        with open(os.path.join(os.path.dirname(__file__), "left"), "a") as file:
            print(host, sys.argv[0], file=file)
        raise ConnectionRefusedError(host)

sys.addaudithook(watch)
if os.environ.get("BREAK_WORKERS") and "default_worker.py" in " ".join(sys.orig_argv):
    exec(os.environ["BREAK_WORKERS"])
"""
OWN_CODE = """
import os, pathlib, sys, time
import gymnasium as gym, neurocar, neurocar_env, trainers

IN_WORKER = "default_worker.py" in " ".join(sys.orig_argv)

class Halved(gym.vector.VectorRewardWrapper):
    def rewards(self, rewards):
        return rewards / 2

class Refusing(Halved):
    def rewards(self, rewards):
        if IN_WORKER:
            raise neurocar.InputError("no rewards here")
        return rewards

class Held(Halved):
    '''While the file `hold` exists, each worker signs in and waits, so that a kill finds both at work.'''
    def rewards(self, rewards):
        while IN_WORKER and os.path.exists("hold"):
            pathlib.Path(f"held-{os.getpid()}").touch()
            time.sleep(0.05)
        return rewards

class Car(neurocar_env.DrivingEnv):
    pass

class Search(trainers.GA):
    pass

gym.register("Mine-v0", Car, kwargs={"track": "oval", "time_limit": 2})
"""


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    (site := tmp_path / "site").mkdir()
    (site / "sitecustomize.py").write_text(STAY_HOME)
    (tmp_path / "mine.py").write_text(OWN_CODE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(site), str(ROOT)]))
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", "a" * 64)
    yield
    assert not (site / "left").exists(), (site / "left").read_text()


@contextlib.contextmanager
def two_nodes(head_processors=1):
    script = [sys.executable, ROOT / "tests" / "two_nodes.py", str(head_processors)]
    with subprocess.Popen(script, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        address = next(line for line in process.stdout if line.startswith("address ")).split()[1]
        yield SimpleNamespace(address=address, kill_second=lambda: print(file=process.stdin, flush=True))


@contextlib.contextmanager
def running(*arguments, **variables):
    with subprocess.Popen(
        command(*arguments), env=os.environ | variables, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def succeeds(*arguments, **variables):
    with running(*arguments, **variables) as process:
        errors = process.communicate(timeout=300)[1]
    assert process.returncode == 0, errors


def error_of(process):
    errors = process.communicate(timeout=120)[1]
    assert process.returncode == 2 and errors.startswith("error: ") and errors.count("\n") == 1, errors
    return errors


def refusal(*arguments, **variables):
    with running("train", *arguments, **variables) as process:
        return error_of(process)


def wait_for(condition, process):
    deadline = time.monotonic() + 240
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline, process.kill() or process.stderr.read()
        time.sleep(0.01)


def kill_while_working(cluster, process, folder, workers=2):
    (folder / "hold").touch()
    wait_for(lambda: len(list(folder.glob("held-*"))) >= workers, process)
    cluster.kill_second()
    time.sleep(1)
    (folder / "hold").unlink()


def test_code_in_the_current_folder_works_in_workers():
    own = ["--env", "mine:Mine-v0", "--wrapper", "mine:Halved", "--algo", "mine:Search"]
    arguments = ["train", *own, "--population", 8, "--generations", 2]
    succeeds(*arguments, "--workers", 1, "--out", "there")
    succeeds(*arguments, "--out", "here")
    assert fingerprint("there") == fingerprint("here")


def test_an_input_error_in_a_worker_arrives_as_itself():
    assert refusal("--wrapper", "mine:Refusing", "--workers", 1) == "error: no rewards here\n"


@pytest.mark.skipif(not shutil.which("uv"), reason="needs uv")
def test_workers_start_under_uv_run(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[project]\nname = "mine"\nversion = "1"\n')
    arguments = command("train", "--workers", 1, "--generations", 1)
    subprocess.run(["uv", "run", "--offline", "--python", sys.executable, *arguments], check=True, timeout=300)


def test_a_worker_that_cannot_import_neurocar_is_one_line():
    assert "cannot start NeuroCar" in refusal("--workers", 1, BREAK_WORKERS="sys.modules['trainers'] = None")


def test_a_worker_that_cannot_import_the_users_code_is_one_line():
    assert "mine" in refusal("--env", "mine:Mine-v0", "--workers", 1, BREAK_WORKERS="sys.modules['mine'] = None")


def test_a_worker_that_dies_as_it_starts_is_an_error():
    code = "from trainers.evaluation import cluster; cluster._START_SECONDS = 3; cluster.Cluster(1)"
    variables = os.environ | {"BREAK_WORKERS": "os._exit(1)"}
    done = subprocess.run([sys.executable, "-c", code], env=variables, capture_output=True, text=True, timeout=120)
    assert "InputError: no worker started" in done.stderr


@pytest.mark.parametrize("listens", [False, True])
def test_an_address_with_no_ray_is_one_line(listens):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        if listens:
            reserved.listen()
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        assert f"cannot join Ray at {address}" in refusal("--ray-address", address)


def test_a_cluster_that_cannot_do_the_work_is_one_line(tmp_path):
    with two_nodes(head_processors=0) as cluster:
        there = ["--ray-address", cluster.address]
        assert "workers need 2, and the cluster has 1" in refusal(*there, "--workers", 2)
        assert "cannot join Ray" in refusal(*there, RAY_AUTH_TOKEN="b" * 64)
        with running("train", *there, "--wrapper", "mine:Held", "--generations", 10**6) as process:
            kill_while_working(cluster, process, tmp_path, workers=1)
            assert "lost all its processors" in error_of(process)


def test_training_survives_a_lost_node_with_the_local_result(tmp_path):
    arguments = ["train", "--wrapper", "mine:Held", "--population", 51, "--generations", 40]
    arguments += ["--set", "env.random_start=true", "--set", "env.time_limit=10"]
    metrics = tmp_path / "there" / "metrics.csv"
    with two_nodes() as cluster, running(*arguments, "--ray-address", cluster.address, "--out", "there") as process:
        wait_for(lambda: metrics.exists() and metrics.read_text().count("\n") > 2, process)
        kill_while_working(cluster, process, tmp_path)
        assert process.wait(240) == 0, process.stderr.read()
    succeeds(*arguments, "--out", "here")
    assert fingerprint("there") == fingerprint("here")


def test_a_comparison_survives_a_lost_node_with_the_local_result(tmp_path):
    arguments = ["compare", "--wrapper", "mine:Held", "--algos", "ga,es", "--seeds", 2, "--episodes", 2]
    arguments += ["--max-steps", 20_000, "--set", "population=20"]
    (tmp_path / "hold").touch()
    with two_nodes() as cluster, running(*arguments, "--ray-address", cluster.address, "--out", "there") as process:
        kill_while_working(cluster, process, tmp_path)
        assert process.wait(240) == 0, process.stderr.read()
    succeeds(*arguments, "--out", "here")

    def results(folder):
        with open(tmp_path / folder / "results.csv", newline="") as file:
            rows = [(row["error"], row["mean_return"], row["env_steps"]) for row in csv.DictReader(file)]
        return rows, [fingerprint(run.parent) for run in sorted((tmp_path / folder).glob("runs/*/metrics.csv"))]

    assert results("there") == results("here") and len(results("there")[1]) == 4
