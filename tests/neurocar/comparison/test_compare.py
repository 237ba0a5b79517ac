import csv
import importlib.util
import subprocess
import sys

import pytest
from matplotlib.figure import Figure
from support import QUICK, command, contents, neurocar, sized

from neurocar_base.locking import locked
from neurocar_env import load_track
from trainers import RunFolder

FLAKY = """
import trainers
class Flaky(trainers.GA):
    def breed(self, population, fitness):
        if self.config.seed == 1:
            raise RuntimeError("<script>boom</script>")
        return super().breed(population, fitness)
"""
SMALL = ["--max-steps", 150_000, "--episodes", 2, "--set", "population=30"]


@pytest.fixture(autouse=True)
def with_blank_figures(monkeypatch, request):
    """Drawing takes most of a small comparison's time, so a quick run leaves it to one test."""
    if QUICK and "survives_a_failure" not in request.node.name:
        for name in ("returns_figure", "lines_figure"):
            monkeypatch.setattr(f"neurocar.comparison.publishing.{name}", lambda *_: Figure(figsize=(0.1, 0.1)))


def rows(folder):
    return list(csv.DictReader((folder / "results.csv").read_text().splitlines()))


def test_a_comparison_survives_a_failure_and_carries_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flaky.py").write_text(FLAKY)
    load_track("oval").save("<i>$x^.csv")
    arguments = ["compare", "--algos", "es,flaky:Flaky", "--track", "<i>$x^.csv", "--out", "out", *SMALL]
    assert "(1 failed)" in neurocar(*arguments, "--seeds", 2, status=1).out
    first, report = rows(tmp_path / "out"), (tmp_path / "out" / "report.html").read_text()
    assert [row["algo"] for row in first] == [
        "es",
        "es",
        "flaky:Flaky",
        "flaky:Flaky",
        "random driver",
        "rule-based driver",
        "reference lap",
    ]
    assert (
        "boom" in first[3]["error"]
        and first[5]["success_rate"] == "1.0"
        and all(int(row["env_steps"]) < 300_000 for row in first[:3])
    )
    assert (
        "&lt;script&gt;boom" in report
        and "<script" not in report
        and "<i>" not in report
        and "http" not in report.split("base64")[0]
    )
    monkeypatch.setattr("neurocar.comparison.publishing.lines_figure", lambda *_: None)
    assert (
        "3 runs to train" in neurocar(*arguments, "--seeds", 3, status=1).out
        and rows(tmp_path / "out")[:2] == first[:2]
    )
    assert "other settings" in neurocar(*arguments, "--seeds", 3, "--threads", 2, status=2).err


def test_spreadsheets_see_names_as_text():
    from neurocar.comparison.entries import Entry
    from neurocar.comparison.summary import Comparison

    assert "\n'=1+1,0," in Comparison("", "", [Entry("=1+1", 0, mean_return=-2.0)], [], [], None).csv()


@pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs the ray extra")
def test_workers_give_the_same_comparison(tmp_path):
    arguments = [
        "compare",
        "--env",
        "CartPole-v1",
        "--algos",
        "ga,neat",
        "--seeds",
        1,
        "--max-steps",
        20_000,
        "--set",
        "population=20",
    ]
    neurocar(*arguments, "--out", tmp_path / "here")
    subprocess.run(command(*arguments, "--workers", 2, "--out", tmp_path / "there"), check=True, capture_output=True)
    here, there = (
        [(row["error"], row["mean_return"], row["env_steps"]) for row in rows(tmp_path / name)]
        for name in ("here", "there")
    )
    assert here == there


TINY = ["--max-steps", 5000, "--episodes", 1, "--seeds", 1, "--set", "population=8", "--set", "env.time_limit=2"]


def algos_in(folder):
    return [row["algo"] for row in rows(folder) if row["seed"]]


def test_an_edited_track_is_another_comparison_and_a_moved_one_is_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    load_track("oval").save("mine.csv")
    neurocar("compare", "--algos", "ga", "--track", "mine.csv", "--out", "out", *TINY)
    (tmp_path / "moved").mkdir()
    (tmp_path / "mine.csv").rename("moved/mine.csv")
    load_track("circuit").save("mine.csv")
    before = contents("out")
    assert (
        "env.track" in neurocar("compare", "--algos", "es", "--track", "mine.csv", "--out", "out", *TINY, status=2).err
    )
    assert contents("out") == before
    assert "1 kept" in neurocar("compare", "--algos", "es", "--track", "moved/mine.csv", "--out", "out", *TINY).out
    assert algos_in(tmp_path / "out") == ["ga", "es"]


def test_other_peoples_files_are_left_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    neurocar("train", "--generations", 1, "--out", "runs/ga-0")
    (tmp_path / "runs" / "ga-0" / "result.json").write_text("[1]")
    before = contents(".")
    neurocar("compare", "--algos", "ga", "--out", ".", *TINY)
    assert before.items() <= contents(".").items() and algos_in(tmp_path) == ["ga"]
    (tmp_path / "runs" / "results.csv").write_text("the user's")
    assert "did not make" in neurocar("compare", "--algos", "ga", "--out", "runs", *TINY, status=2).err


def test_the_default_folder_is_shared_only_with_the_same_comparison(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for options in (["ga"], ["ga", "--track", "oval"], ["es"], ["ga,cma", "--track", "oval"]):
        neurocar("compare", "--algos", *options, *TINY)
    found = {folder.name: algos_in(folder) for folder in (tmp_path / "runs").iterdir()}
    assert found == {"compare": ["ga"], "compare-2": ["ga", "cma"], "compare-3": ["es"]}


def test_an_interrupted_comparison_carries_on_with_no_lock_file(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("trainers.ES.breed", interrupt)
        neurocar("compare", "--algos", "ga,es", "--out", tmp_path, *TINY, status=130)
    for lock in tmp_path.rglob("*.lock"):
        lock.unlink()
    (notes := tmp_path / "runs" / "es-0" / "notes.txt").write_text("the user's")
    assert "1 kept" in neurocar("compare", "--algos", "ga,es", "--out", tmp_path, *TINY).out
    assert (
        [row["error"] for row in rows(tmp_path)[:2]] == ["", ""]
        and notes.with_name("result.json").exists()
        and notes.exists()
    )


def test_all_are_validated_alike_with_settings_for_the_budget(tmp_path):
    options = ["--algos", "ga,cma", "--seeds", sized(1, 2, 2), "--episodes", 2, "--track", "oval", "--json"]
    found = neurocar("compare", *options, "--max-steps", 300_000, "--out", tmp_path / "steps").json
    neurocar("compare", *options, "--max-seconds", 0.05, "--out", tmp_path / "seconds")
    steps, seconds = (RunFolder(tmp_path / kind / "runs" / "ga-0").read_config() for kind in ("steps", "seconds"))
    assert steps.population != seconds.population
    assert steps.evaluation.validations == seconds.evaluation.validations == found["runs"][-1]["validations"]
    reliable = [run for run in found["runs"] if run["reliable_steps"]]
    assert reliable and all(run["first_success_steps"] <= run["reliable_steps"] <= 300_000 for run in reliable)
    assert found["chances"]["ga"]["cma"]["value"] + found["chances"]["cma"]["ga"]["value"] == 1
    assert "do not rank" in (tmp_path / "steps" / "report.html").read_text()


OWN = """
import gymnasium as gym
import trainers
from own_constants import BONUS, SPREAD, THROTTLE

class Bonus(gym.vector.VectorWrapper):
    def step(self, actions):
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        return observations, rewards + BONUS * info["is_success"], terminated, truncated, info

class Jitter(trainers.Optimiser):
    def first(self):
        return self.unrelated(self.starting_weights(self.size))

    def breed(self, population, fitness):
        best = population.networks.weights[fitness.argmax()]
        return self.unrelated(best + SPREAD * self.rng.normal(size=(self.size, len(best))))

def straight(observation):
    return [0, THROTTLE]
"""


def test_wrappers_algorithms_and_drivers_are_judged_by_their_behaviour(tmp_path, monkeypatch):
    def compare(header="", status=0, bonus=1, spread=0.1, throttle=1):
        (tmp_path / "own.py").write_text(header + OWN)
        (tmp_path / "own_constants.py").write_text(f"BONUS, SPREAD, THROTTLE = {bonus}, {spread}, {throttle}")
        for module in ("own", "own_constants"):
            monkeypatch.delitem(sys.modules, module, raising=False)
        options = ["--wrapper", "own:Bonus", "--track", "oval", "--out", "out", "--max-steps", 40_000, *TINY[2:8]]
        return neurocar("compare", "--algos", "own:Jitter,own:straight", *options, status=status)

    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    compare()
    first, before = rows(tmp_path / "out"), contents("out")
    assert "the task has changed" in compare(bonus=2, status=2).err and contents("out") == before
    assert "1 runs to train" in compare(spread=0.2, throttle=0.5).out
    assert rows(tmp_path / "out")[1]["mean_return"] != first[1]["mean_return"]
    assert "0 runs to train" in compare('"""A docstring."""').out and rows(tmp_path / "out") == first


def test_a_default_folder_that_another_comparison_is_writing_to_is_passed_over(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with locked(tmp_path / "runs" / "compare", ".compare.lock"):
        neurocar("compare", "--algos", "ga", *TINY)
    assert algos_in(tmp_path / "runs" / "compare-2") == ["ga"]
