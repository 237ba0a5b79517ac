"""Every example runs, and learns or drives as it says."""

import contextlib
import importlib
import inspect
import io
import json
import pkgutil
import re
import runpy
import shutil
import subprocess

import gymnasium as gym
import numpy as np
import pytest
from support import ROOT, command, fingerprint, neurocar, python, sized

import neurocar_env  # noqa: F401  (registers the ids)
import trainers

FIGURE8 = "NeuroCar-Figure8-v0"
EXAMPLES = ROOT / "examples"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
API = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")


def printed_by(name, folder):
    with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()) as out:
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    return out.getvalue()


@pytest.mark.parametrize("name", ["gym_make.py", "train_ga.py"])
def test_the_example_finishes_a_lap(tmp_path, name):
    assert 25 < float(re.search(r"lap in ([\d.]+) s", printed_by(name, tmp_path))[1]) < 60


@pytest.mark.slow
def test_the_stable_baselines_example_learns(tmp_path):
    pytest.importorskip("stable_baselines3")
    assert float(re.search(r"progress (\d+)%", printed_by("plain_sb3.py", tmp_path))[1]) > 25


@pytest.mark.slow
def test_the_supersuit_example_learns(tmp_path):
    pytest.importorskip("stable_baselines3")
    pytest.importorskip("supersuit")
    before, after = map(int, re.findall(r"progress (\d+)%", printed_by("supersuit_self_play.py", tmp_path)))
    assert before < 10 and after > 40


@pytest.mark.parametrize(
    "algo", [pytest.param("my_learner:HillClimber", marks=pytest.mark.slow), "my_optimiser:CrossEntropy"]
)
def test_a_users_own_algorithm_learns(tmp_path, monkeypatch, algo):
    monkeypatch.chdir(EXAMPLES)
    assert (
        neurocar("train", "--algo", algo, "--generations", 40, "--out", tmp_path, "--json").json["test"]["success_rate"]
        == 1
    )


@pytest.mark.slow
def test_the_reward_example_moves_the_car_left(tmp_path, monkeypatch):
    monkeypatch.chdir(EXAMPLES)
    wrapper = "--wrapper", "my_reward:KeepLeft"
    neurocar("train", *wrapper, "--generations", 30, "--out", tmp_path)
    neurocar("eval", tmp_path, *wrapper, "--episodes", 1, "--trace", tmp_path / "trace.csv")
    assert 1 < np.median(np.genfromtxt(tmp_path / "trace.csv", delimiter=",", names=True)["offset"]) < 3


def test_following_the_gap_finishes_most_small_tracks(monkeypatch):
    monkeypatch.chdir(EXAMPLES)
    task = "--env", "NeuroCar-F1Tenth-v0", "--episodes", sized(1, 10, 100)
    assert neurocar("eval", "follow_the_gap:policy", *task, "--json").json["success_rate"] >= 0.9


def test_the_docs_show_the_reward_example_as_it_is():
    code = (EXAMPLES / "my_reward.py").read_text(encoding="utf-8").partition("\n\n")[2]
    assert code in (ROOT / "docs" / "own-task.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_driver_example_drives_as_its_model_does(tmp_path):
    model = pytest.importorskip("stable_baselines3").PPO("MlpPolicy", gym.make(FIGURE8), seed=0, device="cpu")
    model.save(tmp_path / "model.zip")
    assert "examples/sb3_driver.py" in neurocar("eval", tmp_path / "model.zip", status=2).err
    shutil.copy(EXAMPLES / "sb3_driver.py", tmp_path)
    done = subprocess.run(command("eval", "sb3_driver:model", "--json"), cwd=tmp_path, check=True, capture_output=True)
    expected = trainers.play(model, gym.make(FIGURE8), trainers.TEST_SEED)
    [result] = json.loads(done.stdout)["results"]
    assert (result["steps"], result["total_reward"]) == (expected.steps, pytest.approx(expected.total_reward))


@pytest.mark.parametrize("package", ["neurocar", "trainers", "neurocar_env"])
def test_the_api_reference_lists_every_public_name(package):
    section = API.partition(f"\n## `{package}`\n")[2].partition("\n## ")[0]
    first_cells = " ".join(re.findall(r"^\| (.*?) \|", section, re.MULTILINE))
    assert set(importlib.import_module(package).__all__) <= set(re.findall(r"`(\w+)[`(]", first_cells))


@pytest.mark.parametrize(
    "name",
    [
        "trainers:Result",
        "neurocar.training:TrainResult",
        "neurocar.scoring:Score",
        "neurocar.scoring:EpisodeResult",
        "neurocar.comparison.summary:Comparison",
        "neurocar.comparison.entries:Entry",
        "neurocar.drivers:Driver",
        "neurocar.exporting.exporter:Export",
        "neurocar.media.filming:Film",
        "neurocar.races:RaceResult",
        "neurocar.viewer.windows:DriveResult",
        "neurocar.viewer.windows:Drawing",
    ],
)
def test_the_api_reference_lists_every_field_of_a_result(name):
    kind = pkgutil.resolve_name(name)
    row = re.search(rf"^\| `{kind.__name__}` \|.*", API, re.MULTILINE)[0]
    assert set(inspect.get_annotations(kind)) <= set(re.findall(r"`(\w+)`", row))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    assert [link for link, _ in links if not (page.parent / link).exists()] == []
    assert [anchor for link, anchor in links if anchor and anchor not in anchors_of(page.parent / (link or page))] == []


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def code_of(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=() if page == PAGES[0] else pytest.mark.slow) for page in PAGES if code_of(page)],
    ids=lambda page: page.name,
)
def test_a_pages_python_runs(tmp_path, page):
    if "stable_baselines3" in code_of(page):
        pytest.importorskip("stable_baselines3")
    python(code_of(page), cwd=tmp_path)


@pytest.mark.slow
def test_map_elites_laps_and_resumes_exactly(tmp_path, monkeypatch):
    pytest.importorskip("ribs")
    monkeypatch.chdir(EXAMPLES)
    algo = "--algo", "map_elites:MapElites"
    whole = neurocar("train", *algo, "--generations", 12, "--out", tmp_path / "whole", "--json")
    neurocar("train", *algo, "--generations", 5, "--out", tmp_path / "parts")
    neurocar("train", *algo, "--generations", 12, "--resume", tmp_path / "parts")
    assert whole.json["test"]["success_rate"] == 1 and fingerprint(tmp_path / "whole") == fingerprint(
        tmp_path / "parts"
    )


@pytest.mark.slow
def test_the_robustness_study_finds_that_varied_cars_pay(tmp_path):
    one, varied = map(int, re.findall(r"(\d+)% over", printed_by("robustness.py", tmp_path)))
    assert varied > one + 5 and (tmp_path / "robustness.png").exists()
