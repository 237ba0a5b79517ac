"""What release 0.1.0 stored still opens and resumes, and what its docs show still runs."""

import csv
import importlib.util
import json
import shutil
import subprocess
import sys
from pathlib import Path

import llvmlite.binding
import numpy as np
import pytest
from support import neurocar

import trainers
from neurocar_env import load_track

HERE = Path(__file__).parent
SAME_PROCESSOR = (
    json.loads((HERE / "fingerprints.json").read_text())["processor"] == llvmlite.binding.get_host_cpu_name()
)
EXACT = ["ga", "es", "cma", "neat", "own-track", "sized-track", "groups", "pool", "cartpole", "changed"]
HAS_RL = importlib.util.find_spec("stable_baselines3")


@pytest.fixture(autouse=True)
def among_the_stored_files(tmp_path, monkeypatch):
    shutil.unpack_archive(HERE / "format-1.zip", tmp_path)
    monkeypatch.chdir(tmp_path)


def metrics(path):
    rows = csv.DictReader(Path(path).read_text().splitlines())
    return [[float(value) for key, value in row.items() if key != "seconds"] for row in rows]


@pytest.mark.parametrize("run", EXACT)
def test_a_run_carries_on_as_the_release_would(run):
    neurocar("train", "--resume", run, "--generations", 8)
    trainers.train(resume=run, generations=9)
    found, expected = metrics(f"{run}/metrics.csv"), metrics(f"{run}-carried-on.csv")
    assert len(found) == 9 and found[:6] == expected[:6]
    if SAME_PROCESSOR:
        assert found == expected


@pytest.mark.skipif(not SAME_PROCESSOR, reason="runs repeat exactly only on one type of processor")
@pytest.mark.parametrize("run", [*EXACT, "started", "started-sized", "from-python"])
def test_a_config_repeats_its_run(run):
    if run == "cma" and not np.__version__.startswith("2.4."):
        pytest.skip("CMA-ES repeats exactly only with one NumPy's linear algebra, and 2.4 gives the stored run")
    neurocar("train", "--preset", f"{run}/config.toml", "--out", "again")
    assert metrics("again/metrics.csv") == metrics(f"{run}/metrics.csv")


@pytest.mark.parametrize("run", ["started", "started-sized", "from-python", "ppo", "sac", "dqn"])
def test_a_run_resumes_on_its_own_road(run):
    before, score = trainers.load_champion(run), neurocar("eval", run, "--json").json["mean_return"]
    assert score == pytest.approx(before.about["score"], abs=1e-3)
    if before.about["algo"] == "ga" or HAS_RL:
        count = len(metrics(f"{run}/metrics.csv")) + 1
        resumed = trainers.train(resume=run, generations=count)
        assert resumed.generations == count and resumed.best_return >= before.about["score"]
        assert resumed.champion.env.single().unwrapped.track == before.env.single().unwrapped.track


def test_a_saved_track_loads_as_its_run_knew_it():
    assert load_track("mine.csv") == trainers.load_champion("own-track").env.single().unwrapped.track


def test_a_comparison_carries_on():
    before = Path("comparison/results.csv").read_text().splitlines()
    options = ["--max-steps", 20_000, "--episodes", 2, "--track", "mine.csv", "--out", "comparison"]
    assert "2 kept" in neurocar("compare", "--algos", "ga,es,cma", "--seeds", 1, *options).out
    after = Path("comparison/results.csv").read_text().splitlines()
    assert all(new.startswith(old) for new, old in zip(after[:3], before[:3], strict=True))


@pytest.mark.parametrize(
    "program", ["page_readme", "page_environments", "page_tracks", "page_training", "gym_make", "train_ga"]
)
def test_a_program_of_the_docs_runs(program):
    done = subprocess.run([sys.executable, f"programs/{program}.py"], capture_output=True, text=True)
    assert done.returncode == 0 and done.stdout, done.stderr


@pytest.mark.parametrize("algo", ["my_learner:HillClimber", "my_optimiser:CrossEntropy"])
def test_an_algorithm_of_the_docs_learns(algo):
    arguments = [sys.executable, "-m", "neurocar", "train", "--algo", algo, "--generations", "40", "--json"]
    done = subprocess.run(arguments, cwd="programs", capture_output=True, text=True)
    assert json.loads(done.stdout)["test"]["success_rate"] == 1
