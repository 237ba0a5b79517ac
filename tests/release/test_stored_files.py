"""What each release stored still opens and resumes, and what its docs show still runs."""

import csv
import importlib.util
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from release.fingerprints import HERE, PROCESSOR, read
from support import command, neurocar, sampled

import trainers
from neurocar_env import load_track

RELEASES = {1: "0.1.0", 2: "0.2.0"}  # by format
HAS_RL = importlib.util.find_spec("stable_baselines3")
RL = ["ppo", "sac", "dqn", "convolutional"]
# The runs that each release carried on for three more generations.
CARRIED_ON = {1: ["ga", "es", "cma", "neat", "own-track", "sized-track", "groups", "pool", "cartpole", "changed"]}
CARRIED_ON[2] = [
    *CARRIED_ON[1],
    *("cma-diagonal", "recurrent", "pixels", "self-play", "opponents", "varied", "validations"),
    *("small-car", "small-car-fitted", "wrapper", "own-id", "own-optimiser"),
]
OTHERS = ["started", "started-sized", "from-python"]
# What a command must name again to open one of the runs of the user's own code.
OWN_CODE = {
    "wrapper": ["--wrapper", "my_task:Scaled"],
    "own-id": ["--env", "my_task:Mine-v0"],
    "own-optimiser": ["--algo", "my_optimiser:CrossEntropy"],
}
# The columns of metrics.csv that a fix has changed, by run.
FIXED_COLUMNS = {
    "pool": ("champion_return", "env_steps"),  # validation was held to as few tracks as training
    # Cars that were out counted as steps, and a touch put out only one of two cars.
    "self-play": ("env_steps", "best_return", "mean_return", "diversity", "families", "champion_return"),
}


def of_each_format(runs, quick=None):
    cases = [(number, run) for number in RELEASES for run in (runs[number] if isinstance(runs, dict) else runs)]
    return pytest.mark.parametrize(("stored", "run"), sampled(cases, quick or len(cases)), indirect=["stored"])


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    for number in RELEASES:
        shutil.unpack_archive(HERE / f"format-{number}.zip", folder / str(number))
    return folder


@pytest.fixture(params=RELEASES)
def stored(request, unpacked, tmp_path, monkeypatch):
    """Work in a copy of one format's files. The value says whether this type of processor made them."""
    monkeypatch.chdir(shutil.copytree(unpacked / str(request.param), tmp_path / "stored"))
    monkeypatch.syspath_prepend(Path.cwd())
    sys.modules.pop("my_optimiser", None)  # today's examples have one too
    yield read(RELEASES[request.param])[0] == PROCESSOR
    sys.modules.pop("my_optimiser", None)


def metrics(path, without=()):
    rows = csv.DictReader(Path(path).read_text().splitlines())
    return [{key: float(value) for key, value in row.items() if key not in ("seconds", *without)} for row in rows]


def skip_cma_on_another_numpy(run):
    if run.startswith("cma") and not np.__version__.startswith("2.4."):
        pytest.skip("CMA-ES repeats exactly only with one NumPy's linear algebra, and 2.4 gives the stored run")


@of_each_format(CARRIED_ON, quick=6)
def test_a_run_carries_on_as_the_release_would(stored, run):
    before = metrics(f"{run}/metrics.csv")
    neurocar("train", "--resume", run, "--generations", 8, *OWN_CODE.get(run, ()))
    neurocar("train", "--resume", run, "--generations", 9, *OWN_CODE.get(run, ()))
    found = metrics(f"{run}/metrics.csv")
    assert len(found) == 9 and found[:6] == before
    if stored:
        fixed = FIXED_COLUMNS.get(run, ())
        assert metrics(f"{run}/metrics.csv", fixed) == metrics(f"{run}-carried-on.csv", fixed)


@of_each_format({number: [*runs, *OTHERS] for number, runs in CARRIED_ON.items()}, quick=2)
def test_a_config_repeats_its_run(stored, run):
    if not stored:
        pytest.skip("runs repeat exactly only on one type of processor")
    skip_cma_on_another_numpy(run)
    neurocar("train", "--preset", f"{run}/config.toml", "--out", "again", *OWN_CODE.get(run, ()))
    fixed = FIXED_COLUMNS.get(run, ())
    assert metrics("again/metrics.csv", fixed) == metrics(f"{run}/metrics.csv", fixed)


@of_each_format({1: [*OTHERS, *RL[:3]], 2: [*OTHERS, "small-car", "small-car-fitted", *RL]}, quick=3)
def test_a_run_resumes_on_its_own_road(stored, run):
    before, score = trainers.load_champion(run), neurocar("eval", run, "--json").json["mean_return"]
    assert score == pytest.approx(before.about["score"], abs=1e-3)
    if run not in RL or HAS_RL:
        count = len(metrics(f"{run}/metrics.csv")) + 1
        resumed = trainers.train(resume=run, generations=count)
        assert resumed.generations == count and resumed.best_return >= before.about["score"]
        assert resumed.champion.env.single().unwrapped.track == before.env.single().unwrapped.track


def test_every_champion_opens_with_its_environment(stored):
    files = [*Path().rglob("champion.npz"), *Path().rglob("hall_of_fame/*.npz")]
    assert len(files) > 30
    for file in files:
        about = trainers.load_champion(file).about
        assert about["env_id"] and "env_options" in about and np.isfinite(about["score"]), file


@pytest.mark.parametrize("stored", [2], indirect=True)
def test_a_champion_of_the_hall_of_fame_has_the_road_that_is_held_once_for_all(stored):
    early, last = map(trainers.load_champion, ["small-car/hall_of_fame/generation-000001.npz", "small-car"])
    track = early.env.single().unwrapped.track
    assert track == last.env.single().unwrapped.track and track.scale == 1


@pytest.mark.parametrize("stored", [2], indirect=True)
def test_a_convolutional_champion_acts_as_it_did(stored):
    recorded = np.load("convolutional-actions.npz")
    actions = trainers.load_champion("convolutional")(recorded["observations"])
    assert np.ptp(recorded["actions"], axis=0).all() and actions == pytest.approx(recorded["actions"], rel=1e-5)


@pytest.mark.parametrize("file", ["mine.csv", "own-track/tracks/mine.csv"])
def test_a_saved_track_loads_as_its_run_knew_it(stored, file):
    assert load_track(file) == trainers.load_champion("own-track").env.single().unwrapped.track


@pytest.mark.parametrize("stored", sampled(RELEASES, quick=1), indirect=True)
def test_a_comparison_carries_on(stored):
    before = Path("comparison/results.csv").read_text().splitlines()
    options = ["--max-steps", 20_000, "--episodes", 2, "--track", "mine.csv", "--out", "comparison"]
    assert "2 kept" in neurocar("compare", "--algos", "ga,es,cma", "--seeds", 1, *options).out
    after = Path("comparison/results.csv").read_text().splitlines()
    assert all(new.startswith(old) for new, old in zip(after[:3], before[:3], strict=True))


PROGRAMS = {1: ["page_readme", "page_environments", "page_tracks", "page_training", "gym_make", "train_ga"]}
PROGRAMS[2] = [*PROGRAMS[1], "page_development", "page_own-task", "page_racing", "page_viewer"]


@pytest.mark.slow
@of_each_format(PROGRAMS)
def test_a_program_of_the_docs_runs(stored, run):
    done = subprocess.run([sys.executable, f"programs/{run}.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout or "print(" not in Path(f"programs/{run}.py").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["my_learner:HillClimber", "my_optimiser:CrossEntropy"])
def test_an_algorithm_of_the_docs_learns(stored, algo):
    arguments = command("train", "--algo", algo, "--generations", 40, "--json")
    done = subprocess.run(arguments, cwd="programs", capture_output=True, text=True)
    assert json.loads(done.stdout)["test"]["success_rate"] == 1, done.stderr
