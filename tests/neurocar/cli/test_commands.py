import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import REAL_TRACKS, fingerprint, neurocar, sized

import trainers
from neurocar import describe_track
from neurocar.experiments import PRESETS
from neurocar_env import load_track
from trainers.policies.champion import SHIPPED


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_train_writes_a_run_that_eval_agrees_with(tmp_path):
    trained = neurocar("train", "--generations", 25, "--json")
    run = tmp_path / trained.json["out"]
    assert trained.json["generations"] == 25 and trained.json["first_success"].keys() == {
        "generation",
        "env_steps",
        "seconds",
    }
    assert "lap time" in trained.err and "video" in trained.err
    assert {"config.toml", "metrics.csv", "champion.npz", "checkpoint.npz", "learning_curve.png", "lineage.png"} <= {
        file.name for file in run.iterdir()
    }
    scored = neurocar("eval", run, "--json").json
    assert (scored["success_rate"], scored["progress"]) == (1, 1) and scored["mean_return"] == pytest.approx(
        trained.json["best_return"], abs=0.2
    )
    assert 25 < scored["reference_lap_time"] < scored["lap_time"]
    assert neurocar("eval", run, "--set", "env.laps=2", "--json").json["lap_time"] == scored["lap_time"]
    assert neurocar("train", "--generations", 1, "--json").json["out"] != trained.json["out"]


def test_a_run_and_its_champion_outlive_the_track_file(tmp_path):
    np.savetxt(
        "my [track].csv",
        np.column_stack([load_track("oval").centerline / 10, np.full(len(load_track("oval").centerline), 1.4)]),
        delimiter=";",
    )
    assert (
        "enlarged 7.5 times" in neurocar("train", "--track", "my [track].csv", "--generations", 4, "--out", "first").out
    )
    (tmp_path / "my [track].csv").unlink()
    shutil.move("first", "moved")
    neurocar("train", "--resume", "moved", "--generations", 8)
    neurocar("train", "--preset", "moved/config.toml", "--out", "again")
    assert fingerprint("moved") == fingerprint("again")
    shutil.copy("moved/champion.npz", "alone.npz")
    shutil.rmtree("moved")
    assert "my [track]: 1 of 1" in neurocar("eval", "alone.npz").out
    assert "on circuit" in neurocar("eval", "alone.npz", "--track", "circuit").out


def test_a_resume_may_change_what_the_viewer_may(tmp_path):
    neurocar("train", "--generations", 2, "--population", 20, "--out", "run")
    neurocar("train", "--resume", "run", "--generations", 4, "--set", "ga.elites=0")
    assert trainers.RunFolder("run").read_config().changes[0].set == {"ga.elites": 0}
    before = (tmp_path / "run" / "config.toml").read_text()
    for change in (["--set", "env.laps=2"], ["--track", "oval"], ["--seed", 5], ["--algo", "es"]):
        assert "cannot change" in neurocar("train", "--resume", "run", "--generations", 9, *change, status=2).err
    assert (tmp_path / "run" / "config.toml").read_text() == before


def test_other_peoples_environments_train_and_evaluate():
    assert (
        neurocar("train", "--env", "CartPole-v1", "--population", 40, "--out", "run", "--json").json["best_return"]
        >= 475
    )
    scored = neurocar("eval", "run", "--json").json
    assert scored["mean_return"] >= 475 and scored["lap_time"] is scored["progress"] is None
    assert "NeuroCar's environments" in neurocar("video", "run", "-o", "a.mp4", status=2).err


def test_a_file_cannot_make_a_command_import_code(trained_run, tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("open('imported', 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)
    champion = trainers.load_champion(trained_run)
    champion.about["env_id"] = "planted:NeuroCar-Figure8-v0"
    champion.save("c.npz")
    (tmp_path / "env.toml").write_text('[env]\nid = "planted:CartPole-v1"')
    (tmp_path / "algo.toml").write_text('algo = "planted:Agent"')
    for arguments in (
        ["eval", "c.npz"],
        ["train", "--start-from", "c.npz"],
        ["train", "--preset", "env.toml"],
        ["train", "--preset", "algo.toml"],
    ):
        assert "imports code" in neurocar(*arguments, status=2).err
    assert not (tmp_path / "imported").exists()
    assert neurocar("eval", "c.npz", "--env", "planted:NeuroCar-Figure8-v0", "--json").json["success_rate"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "--set", "ga.elite=1"], "did you mean 'ga.elites'"),
        (["train", "--set", "env.lap=1"], "did you mean 'laps'"),
        (["train", "--set", "laps"], "KEY=VALUE"),
        (["train", "--set", "env.laps={}"], "'laps'"),
        (["train", "--algo", "es", "--set", "ga={}"], "ga has no effect"),
        (["train", "--set", "env.car=kart", "--set", "env.car.grip=1"], "car.name"),
        (["train", "--population", 0], "'population'"),
        (["train", "--algo", "cma", "--population", 3], "at least 7"),
        (["train", "--algo", "cmaes"], "did you mean 'cma'"),
        (["train", "--algo", "no_such_module:X"], "cannot load"),
        (["train", "--preset", "highwey"], "did you mean 'highway'"),
        (["train", "--env", "NeuroCar-Figure9-v0"], "did you mean 'NeuroCar-Figure8-v0'"),
        (["train", "--env", "FrozenLake-v1"], "FlattenObservation"),
        (["train", "--env", "CartPole-v1", "--set", "env.laps=2"], "laps"),
        (["train", "--track", "gone.csv"], "gone.csv"),
        (["train", "--resume", "gone"], "not a run folder"),
        (["eval", "gone"], "'gone'"),
        (["eval", "racer", "--set", "env.rays=0,10"], "inputs"),
        (["eval", "racer", "--set", "ga.elites=1"], "environment's options"),
        (["video", "racer", "-o", "a.avi"], ".mp4"),
        (["video", "racer", "-o", "gone/a.mp4"], "cannot write"),
        (["video", "racer", "-o", "a.mp4", "--size", "641x360"], "even"),
        (["track", "oval", "-o", "gone/a.png"], "cannot write"),
        (["compare", "--algos", "ga,nope"], "nope"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(tmp_path, arguments, message):
    error = neurocar(*arguments, status=2).err
    assert message in error and error.count("\n") == 1 and not list(tmp_path.iterdir())


def test_track_lists_describes_and_draws():
    assert "NeuroCar-Highway-v0" in neurocar("track").out
    described = neurocar("track", "Figure8", "-o", "a.png").out
    assert (
        all(fact in described for fact in ("531 m", "10.5", "radius", "scale", "25."))
        and np.array(Image.open("a.png")).std() > 5
    )


def test_help_needs_no_heavy_import():
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "neurocar", "--help"], capture_output=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert "typer" in imported and not imported & {"numpy", "gymnasium", "numba", "pydantic"}


@pytest.mark.slow
def test_the_checkpoints_preset_learns():
    tested = neurocar("train", "--preset", "checkpoints", "--out", "run", "--json").json["test"]
    history = trainers.RunFolder("run").read_metrics()
    assert tested["success_rate"] == 1 and history[-1].mean_return > 3 * history[0].mean_return


@pytest.mark.slow
def test_the_highway_preset_learns_to_pass():
    assert neurocar("train", "--preset", "highway", "--generations", 500, "--json").json["test"]["cars_passed"] >= 5


@pytest.mark.slow
def test_one_mirror_champion_laps_both_tracks():
    tested = neurocar("train", "--preset", "mirror", "--set", "stop_on_success=true", "--out", "run", "--json").json[
        "test"
    ]
    assert (tested["episodes"], tested["success_rate"]) == (2, 1) and trainers.load_champion("run").layout.inputs == 93


@pytest.mark.parametrize("preset", SHIPPED)
def test_the_presets_of_the_shipped_champions_fit_them(preset):
    config, champion = trainers.read_config(PRESETS[preset]), trainers.load_champion(preset)
    assert config.algo == champion.about["algo"] and config.env.id == champion.env.id
    assert tuple(config.tables.get("ppo", {}).get("hidden", config.network.hidden)) == champion.layout.hidden
    with config.env.changed({"pool_size": 1}).single() as env:
        assert list(env.unwrapped.observation_labels) == list(champion.about["observation_labels"])


def test_the_shipped_champions_drive_well():
    racer = neurocar("eval", "racer", "--json").json
    assert 1 < racer["lap_time"] / racer["reference_lap_time"] <= 1.08
    generalist, overtaker, rival = (
        neurocar("eval", name, "--episodes", sized(2, 10, 10), "--json").json
        for name in ("generalist", "overtaker", "rival")
    )
    assert generalist["success_rate"] == 1
    assert overtaker["success_rate"] >= 0.9 and overtaker["lap_time"] <= 1.1 * overtaker["reference_lap_time"]
    small = neurocar("eval", "f1tenth", "--episodes", sized(1, 10, 10), "--json").json
    assert small["success_rate"] == 1 and small["lap_time"] <= 1.2 * small["reference_lap_time"]
    assert rival["win_rate"] >= 0.9 and rival["lap_time"] <= 1.13 * rival["reference_lap_time"]


@pytest.mark.slow
@pytest.mark.skipif(not (REAL_TRACKS / "tum").is_dir(), reason="no folder of real tracks; see NEUROCAR_TRACKS")
def test_the_generalist_finishes_real_circuits():
    scores = [
        neurocar("eval", "generalist", "--track", path, "--json").json for path in (REAL_TRACKS / "tum").glob("*.csv")
    ]
    assert all(score["success_rate"] == 1 for score in scores)
    assert np.median([score["lap_time"] / score["reference_lap_time"] for score in scores]) <= 1.3


def test_a_road_between_two_files_is_saved_and_nothing_is_written_over():
    angles = np.linspace(0, 2 * np.pi, 90)
    for name, radius in (("left.csv", 55), ("right.csv", 65)):
        np.savetxt(name, radius * np.column_stack([np.cos(angles), np.sin(angles)]), delimiter=",")
    both = ["track", "left.csv", "--other-edge", "right.csv"]
    assert "two edges" in neurocar(*both, "--save", "ring.csv", "-o", "ring.png").out
    ring = load_track("ring.csv")
    assert (ring.length, ring.width) == pytest.approx((2 * np.pi * 60, 10), rel=0.01)
    before = Path("left.csv").read_bytes()
    with pytest.raises(ValueError, match="did not save it"):
        describe_track("ring.csv", save="left.csv")
    assert Path("left.csv").read_bytes() == before
