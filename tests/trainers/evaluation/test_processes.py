"""Signals, kills and Ray, on real processes."""

import importlib.util
import ipaddress
import os
import re
import signal
import subprocess
import time

import numpy as np
import psutil
import pytest
from support import command, fingerprint, neurocar, python, sampled, sized

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
needs_ray = pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs the ray extra")


def generations(folder):
    return len((folder / "metrics.csv").read_text().splitlines()) - 1 if (folder / "metrics.csv").exists() else -1


def started(folder, generation, *arguments):
    """A training process that has reached this generation."""
    process = psutil.Popen(command("train", *arguments), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    deadline = time.monotonic() + 180
    while generations(folder) < generation:
        assert process.poll() is None and time.monotonic() < deadline, process.kill() or process.stderr.read()
        time.sleep(0.005)
    return process


def same_as_a_plain_run(folder, *arguments):
    neurocar("train", *arguments, "--generations", generations(folder), "--out", folder.with_name("plain"))
    return fingerprint(folder) == fingerprint(folder.with_name("plain"))


@pytest.mark.parametrize("number", sampled([signal.SIGINT, signal.SIGTERM], quick=1))
def test_a_signal_saves_the_run(tmp_path, number):
    run = tmp_path / "run"
    process = started(run, 3, "--out", run, "--generations", 10**6)
    process.send_signal(number)
    assert process.wait(60) == 130 and "Traceback" not in process.stderr.read()
    neurocar("train", "--resume", run, "--generations", generations(run) + 2)
    assert same_as_a_plain_run(run)


@pytest.mark.parametrize("algo", sized(["neat"], ["ga", "es", "cma", "neat"]))
def test_a_killed_run_always_resumes_to_the_same_result(tmp_path, algo):
    run, rng = tmp_path / "run", np.random.default_rng(0)
    settings = ["--algo", algo, "--population", 60, "--set", "checkpoint_seconds=0"]
    for kill in range(sized(1, 3, 20)):
        how = ["--resume", run] if kill else ["--out", run, *settings]
        process = started(run, generations(run) + 1, *how, "--generations", 10**6)
        time.sleep(rng.uniform(0, 0.1))
        process.kill()
        process.wait()
    neurocar("train", "--resume", run, "--generations", generations(run) + 2)
    assert same_as_a_plain_run(run, *settings) and not list(run.rglob("*.partial*"))


@pytest.mark.slow
@needs_ray
def test_ray_is_private_survives_a_dead_worker_and_leaves_nothing(tmp_path):
    run, settings = (
        tmp_path / "run",
        ["--set", "env.random_start=true", "--set", "env.time_limit=10", "--population", 51],
    )
    process = started(run, 2, "--out", run, "--generations", 10**6, "--workers", 2, *settings)
    try:
        family = process.children(recursive=True)
        listening = [
            socket.laddr.ip
            for one in [process, *family]
            for socket in one.net_connections()
            if socket.status == "LISTEN"
        ]
        assert listening and all(ipaddress.ip_address(ip.removeprefix("::ffff:")).is_loopback for ip in listening), (
            listening
        )
        next(child for child in family if re.match("ray::(_play_shard|IDLE)", " ".join(child.cmdline()))).kill()
        target, deadline = generations(run) + 3, time.monotonic() + 120
        while generations(run) < target and time.monotonic() < deadline:
            time.sleep(0.05)
        family += process.children(recursive=True)
    finally:
        process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130 and generations(run) >= target
    assert not [child for child in psutil.wait_procs(family, timeout=20)[1] if child.status() != psutil.STATUS_ZOMBIE]
    neurocar("train", "--resume", run, "--generations", generations(run) + 1)
    assert same_as_a_plain_run(run, *settings)


@pytest.mark.slow
@needs_ray
@pytest.mark.parametrize(
    "settings",
    [
        ["--preset", "mirror", "--algo", "neat", "--population", 9],
        ["--set", "env.cars=4", "--set", "env.action_repeat=2", "--set", "env.time_limit=8", "--population", 10],
    ],
    ids=["groups and graphs", "self-play"],
)
def test_ray_gives_the_local_result_and_count_of_steps(tmp_path, settings):
    subprocess.run(
        command("train", *settings, "--generations", 3, "--workers", 2, "--out", tmp_path / "run"),
        check=True,
        capture_output=True,
    )
    assert same_as_a_plain_run(tmp_path / "run", *settings)


@pytest.mark.slow
def test_training_works_under_spawn_after_pygame_and_torch():
    code = """
import contextlib, functools, multiprocessing, pygame, trainers
with contextlib.suppress(ImportError):
    import torch
    torch.ones(300, 300) @ torch.ones(300, 300)
pygame.init()
work = functools.partial(trainers.train, "neurocar_env:NeuroCar-Figure8-v0", generations=2, population=2000)
with multiprocessing.get_context("spawn").Pool(1) as pool:
    print(work().best_return == pool.apply(work).best_return)
    pool.close(), pool.join()
"""
    assert python(code, SDL_AUDIODRIVER="dummy").endswith("True")


@pytest.mark.parametrize(
    ("missing", "arguments", "extra"),
    sampled([("stable_baselines3", ["--algo", "ppo"], "rl"), ("ray", ["--workers", "2"], "ray")], quick=1),
)
def test_a_missing_extra_says_how_to_get_it(tmp_path, missing, arguments, extra):
    code = f"""
import sys
from neurocar.cli import main
sys.modules["{missing}"], sys.stderr = None, sys.stdout
try:
    main()
except SystemExit as stop:
    print(stop.code)
"""
    assert python(code, "train", *arguments, cwd=tmp_path).endswith(f"'.[{extra}]'\n2") and not list(tmp_path.iterdir())
