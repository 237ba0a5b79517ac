"""Files in which 0.2.0 stored a 0.58 m car behave as they did, although such a car has other defaults today.

In small-cars.zip, 0.2.0 trained each run NAME for two generations, and the run that NAME.csv is from for four.
"""

import csv
import shutil
from pathlib import Path

import pytest
from release.fingerprints import HERE, PROCESSOR, read
from support import sampled

import neurocar
import trainers

CAR = {"length": 0.58, "width": 0.31, "wheelbase": 0.33}


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    shutil.unpack_archive(HERE / "small-cars.zip", tmp_path)
    monkeypatch.chdir(tmp_path)


def metrics(path):
    return [{**row, "seconds": None} for row in csv.DictReader(Path(path).read_text().splitlines())]


@pytest.mark.parametrize("run", sampled(["small", "forces", "ranges", "pixels"], 2))
def test_a_run_scores_and_carries_on_as_it_did(run):
    champion = trainers.load_champion(run)
    assert ("mass" in champion.env.options["car"]) == (run in ("forces", "ranges"))
    for generations in (3, 4):
        neurocar.train(resume=run, generations=generations)
    if read("0.2.0")[0] == PROCESSOR:
        assert metrics(f"{run}/metrics.csv") == metrics(f"{run}.csv")


def test_a_comparison_carries_on_with_its_look_ahead():
    env = {"track_scale": 0.2, "time_limit": 6, "car": CAR, "observe": ["distance", "speed", "lookahead"]}
    assert len(neurocar.compare(["ga"], settings={"env": env}, seeds=2, max_steps=3000, out="cmp").runs) == 2
    assert {trainers.load_champion(run).env.options["lookahead_range"] for run in Path("cmp/runs").iterdir()} == {95}
