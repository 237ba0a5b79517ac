import csv
import importlib.util
import subprocess

import pytest
from support import command, neurocar

from neurocar_env import load_track

FLAKY = """
import trainers
class Flaky(trainers.GA):
    def breed(self, population, fitness):
        if self.config.seed == 1:
            raise RuntimeError("<script>boom</script>")
        return super().breed(population, fitness)
"""
SMALL = ["--max-steps", 150_000, "--episodes", 2, "--set", "population=30"]


def rows(folder):
    return list(csv.DictReader((folder / "results.csv").read_text().splitlines()))


def test_a_comparison_survives_a_failure_and_carries_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flaky.py").write_text(FLAKY)
    load_track("oval").save("<i>$x^.csv")
    arguments = ["compare", "--algos", "es,flaky:Flaky", "--track", "<i>$x^.csv", "--out", "out", *SMALL]
    assert "(1 failed)" in neurocar(*arguments, "--seeds", 2).out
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
    assert "3 runs to train" in neurocar(*arguments, "--seeds", 3).out and rows(tmp_path / "out")[:2] == first[:2]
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
